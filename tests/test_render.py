import json
import os
import shutil
import subprocess
import time

import pytest
from serving import Reply, by_path, page, redirect

import siteanalysis as sa

CHROMIUM = shutil.which("chromium")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on PATH")

APP = {
    "/": '<meta charset="windows-1252"><div id="app"></div><script src="/app.js"></script>',
    "/app.js": Reply(
        """fetch('/data').then(r => r.json()).then(data => setTimeout(() => {
            document.title = data.title; app.innerHTML = '<h1>Built</h1><a href="/next">Next</a><a href="/away">x</a>'
        }, 100))""",
        type="text/javascript",
    ),
    "/data": redirect("/data.json"),
    "/data.json": Reply('{"title": "日本語"}', type="application/json"),
    "/next": page(title="Next"),
    "/away": "<script>location.href = '/landed'</script>",
    "/landed": page(title="Landed"),
}


def test_a_page_built_by_javascript(crawl):
    assert crawl(APP).pages.height == 1
    site = crawl(APP, render=True)
    assert by_path(site, "title") == {"/": "日本語", "/next": "Next", "/away": None, "/landed": "Landed"}
    assert by_path(site, "redirect_to")["/away"].endswith("/landed")


def nosy(other):
    return f"""<link rel=preconnect href="{other.url}"><link rel=prefetch href="{other.url}prefetch">
        <iframe src="{other.url}frame"></iframe><img src="{other.url}img"><script src="{other.url}script"></script>
        <script>
        fetch('{other.url}fetch'); fetch('/hop'); fetch('/cart/add?id=1'); fetch('/write', {{method: 'POST'}});
        new WebSocket('ws://{other.host}/socket'); navigator.sendBeacon('{other.url}beacon'); open('{other.url}popup');
        new Worker(URL.createObjectURL(new Blob([`fetch('{other.url}worker'); new WebSocket('ws://{other.host}/w')`])));
        document.title = 'Ran'
        </script>"""


def assert_the_guard_holds(serve, render):
    other = serve({})
    connections = []
    other.verify_request = lambda request, address: connections.append(address) or True
    server = serve({"/": nosy(other), "/hop": redirect(f"{other.url}hop")})
    assert sa.crawl(server.url, render=render, progress=False).pages["title"].to_list() == ["Ran"]
    assert "/hop" in server.paths
    assert not {"/cart/add?id=1", "/write"} & set(server.paths)
    assert connections == []


def test_the_guard_holds_in_the_browser(serve):
    assert_the_guard_holds(serve, True)


def test_a_remote_browser_over_cdp(serve, tmp_path):
    flags = (
        "--headless --remote-debugging-port=0 --disable-background-networking --disable-component-update --no-first-run"
    )
    command = [CHROMIUM, *flags.split(), "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    command += [f"--user-data-dir={tmp_path}", *["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as browser:
        try:
            ports = tmp_path / "DevToolsActivePort"
            while browser.poll() is None and not (ports.exists() and ports.read_text()):
                time.sleep(0.05)
            assert_the_guard_holds(serve, f"http://127.0.0.1:{ports.read_text().split()[0]}")
        finally:
            browser.terminate()


def test_a_wrong_browser_address_shows_no_key(serve):
    server = serve({})
    with pytest.raises(ConnectionError, match="no browser to render with") as raised:
        sa.crawl(server.url, render=f"ws://{server.host}/?key=sesame", progress=False)
    assert "sesame" not in str(raised.value)


def test_storage_state(serve, tmp_path):
    script = "<script>document.title = localStorage.name</script>"
    server = serve({"/": lambda request: script if request.headers["Cookie"] == "sid=1" else Reply("", 401)})
    cookie = {"name": "sid", "value": "1", "domain": "127.0.0.1", "path": "/"}
    origin = {"origin": server.origin, "localStorage": [{"name": "name", "value": "Member"}]}
    state = tmp_path / "state.json"
    state.write_text(json.dumps({"cookies": [cookie], "origins": [origin]}), "utf-8-sig")
    assert sa.crawl(server.url, storage_state=state, progress=False).pages["status"].item() == 200
    assert sa.crawl(server.url, storage_state=state, render=True, progress=False).pages["title"].item() == "Member"
