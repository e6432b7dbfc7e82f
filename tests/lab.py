"""A real JupyterLab on loopback, driven in Chromium."""

import itertools
import json
import os
import re
import secrets
import shutil
import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import urlsplit

import nbformat

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
PATIENCE = 120_000  # milliseconds; every wait is on a condition, so only a failure takes this long
_OFFLINE = [
    "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
]
_SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "apputils-extension/themes": {"adaptive-theme": True},
    "notebook-extension/tracker": {"windowingMode": "none"},
}


@contextmanager
def chromium():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=CHROMIUM) as browser:
        yield browser


def new_page(browser, **options):
    """A page that records its `errors` and `requests`, and that finds no host but this machine."""
    page = browser.new_context(**{"viewport": {"width": 1280, "height": 1000}, **options}).new_page()
    page.set_default_timeout(PATIENCE)
    page.errors, page.requests = [], []
    page.on("pageerror", lambda error: page.errors.append(str(error)))
    page.on("console", lambda message: message.type == "error" and page.errors.append(message.text))
    page.on("request", lambda request: page.requests.append(request.url))
    page.context.route(re.compile(r"^https?://(?!127\.0\.0\.1[:/])"), lambda route: route.abort())
    return page


def outside(requests):
    """The requests that were meant for another machine."""
    return [url for url in requests if url.startswith("http") and urlsplit(url).hostname != "127.0.0.1"]


class Lab:
    """A server whose notebooks and settings are all in `folder`. Its theme follows the browser's."""

    def __init__(self, folder):
        self.folder, self._token, self._numbers = folder, secrets.token_hex(), itertools.count()
        for name, values in _SETTINGS.items():
            file = folder / "settings" / "@jupyterlab" / f"{name}.jupyterlab-settings"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(json.dumps(values))
        homes = {"JUPYTERLAB_SETTINGS_DIR": "settings", "JUPYTERLAB_WORKSPACES_DIR": "workspaces"}
        homes |= {"JUPYTER_CONFIG_DIR": "config", "JUPYTER_RUNTIME_DIR": "runtime", "IPYTHONDIR": "ipython"}
        command = [sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--expose-app-in-browser"]
        command += ["--ip=127.0.0.1", "--port=0", f"--IdentityProvider.token={self._token}", *_OFFLINE]
        environment = os.environ | {variable: str(folder / name) for variable, name in homes.items()}
        self._log = folder / "server.log"
        with self._log.open("w") as log:
            self._server = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._server.terminate()
        self._server.wait()

    def notebook(self, page):
        """Open a new notebook in the page, and wait for its kernel."""
        name = f"notebook-{next(self._numbers)}"
        kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
        nbformat.write(nbformat.v4.new_notebook(metadata=kernel), self.folder / f"{name}.ipynb")
        page.goto(f"{self._origin()}/lab/workspaces/{name}/tree/{name}.ipynb?token={self._token}")
        page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.connectionStatus == 'connected'"
        )
        page.evaluate("jupyterapp.restored.then(() => jupyterapp.shell.collapseLeft())")
        page.locator("#jupyterlab-splash").wait_for(state="detached")
        return Notebook(page)

    def _origin(self):
        while not (found := re.search(r"http://127\.0\.0\.1:[1-9]\d*(?=/)", self._log.read_text())):
            try:
                self._server.wait(0.1)
            except subprocess.TimeoutExpired:
                continue
            raise RuntimeError(f"JupyterLab did not start:\n{self._log.read_text()}")
        return found[0]


class Notebook:
    def __init__(self, page):
        self.page = page

    def run(self, code):
        """Run code in a new last cell, and return the locator of its output."""
        place = self.page.evaluate(
            """async (source) => {
                const notebook = jupyterapp.shell.currentWidget.content, place = notebook.widgets.length;
                notebook.model.sharedModel.insertCell(place, {cell_type: "code", source, metadata: {trusted: true}});
                notebook.activeCellIndex = place;
                await notebook.activeCell.ready;
                await jupyterapp.commands.execute("notebook:run-cell");
                return place;
            }""",
            code,
        )
        output = self.page.locator(".jp-Notebook .jp-Cell").nth(place).locator(".jp-OutputArea")
        assert "Traceback" not in (text := output.text_content()), text
        return output

    def clear(self):
        """Remove every output."""
        self.page.evaluate("jupyterapp.commands.execute('notebook:clear-all-cell-outputs')")
