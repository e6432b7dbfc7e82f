"""The crawler among event loops, kernels and processes."""

import asyncio
import os
import subprocess
import sys
import threading

import pytest
from jupyter_client.manager import run_kernel
from polars.testing import assert_frame_equal
from serving import page, slow, stable

import siteanalysis as sa
from siteanalysis import workers
from siteanalysis.crawling import reader


def python(script):
    return subprocess.run([sys.executable, "-c", script], check=True, capture_output=True, text=True)


def test_a_crawl_loads_nothing_heavy_and_prints_one_summary():
    heavy = "{'torch', 'ipywidgets', 'igraph', 'pydantic', 'onnxruntime', 'bs4', 'altair'}"
    done = python(f"import sys, siteanalysis as sa; sa.crawl(sa.demo_site()).links; print({heavy} & set(sys.modules))")
    assert done.stdout == "set()\n"
    assert done.stderr.count("\n") == 1
    assert "fetched" in done.stderr


def test_inside_a_running_loop_and_from_async_code(serve):
    url = serve({"/": page("/a"), "/a": page()}).url
    crawler = sa.Crawler(progress=False)

    async def cell():
        return [crawler.crawl(url), *await asyncio.gather(crawler.acrawl(url), crawler.acrawl(url))]

    first, *others = asyncio.run(cell())
    for other in others:
        assert_frame_equal(stable(other.pages), stable(first.pages))


def test_cancelling_acrawl_frees_the_store(serve, tmp_path):
    server = serve({"/": page("/a"), "/a": slow(page(), 60)})
    crawler = sa.Crawler(store=tmp_path, progress=False)
    with pytest.raises(TimeoutError):
        asyncio.run(asyncio.wait_for(crawler.acrawl(server.url), 1))
    server.routes["/a"] = page()
    assert crawler.crawl(server.url).stats.pages_fetched == 2


def test_a_kernel_crawls_twice_and_an_interrupt_returns_what_it_has(serve):
    stuck = threading.Event()
    server = serve(
        {"/": page("/a"), "/a": slow(page("/stall"), 0.3), "/stall": lambda r: stuck.set() or slow("", 100)(r)}
    )
    outputs = []

    def note(message):
        if "data" in message["content"] or "text" in message["content"]:
            outputs.append((message["msg_type"], message["content"].get("data") or message["content"]["text"]))

    with run_kernel() as kernel:

        def run(code):
            outputs.clear()
            assert kernel.execute_interactive(code, output_hook=note, timeout=60)["content"]["status"] == "ok"

        for _ in range(2):
            run(f"import siteanalysis as sa; site = sa.crawl({server.url!r}, depth=1)")
            assert [kind for kind, _ in outputs if kind != "update_display_data"] == ["display_data"]
            assert any("<progress" in data.get("text/html", "") for _, data in outputs)
            assert "<progress" not in outputs[-1][1].get("text/html", "")
        threading.Thread(target=lambda: stuck.wait(60) and kernel.parent.interrupt_kernel()).start()
        run(f"site = sa.crawl({server.url!r}, timeout=100); print(site.pages.height, site.stats.stop_reason)")
        assert outputs[-1] == ("stream", "2 interrupted\n")


@pytest.mark.skipif(os.cpu_count() == 1, reason="needs a second core")
def test_workers_give_the_same_frames_as_one_process(serve, monkeypatch):
    routes = {f"/{n}": slow(page(f"/{n + 1}", "/0#top", body=f"Page {n}"), 0.02) for n in range(40)}
    url = serve(routes | {"/": page("/0")}).url
    alone, sent = sa.crawl(url, progress=False), []
    start, submit = reader.Reader.__init__, workers._Worker.submit

    def start_with_workers(self):
        start(self)
        self._workers.start()
        assert self._workers._workers[0]._up.wait(30)

    def submit_and_kill_the_tenth(self, arguments):
        sent.append(arguments)
        if len(sent) == 10:
            self._process.kill()
        return submit(self, arguments)

    monkeypatch.setattr(reader.Reader, "__init__", start_with_workers)
    monkeypatch.setattr(workers._Worker, "submit", submit_and_kill_the_tenth)
    shared = sa.crawl(url, progress=False)
    assert len(sent) >= 10
    assert_frame_equal(stable(shared.pages), stable(alone.pages))
    assert_frame_equal(shared.links, alone.links)


def test_workers_need_no_main_guard_after_polars_has_run(tmp_path):
    script = tmp_path / "unguarded.py"
    script.write_text(
        "import time, polars as pl\n"
        "from siteanalysis.workers import map_batches\n"
        "pl.int_range(10**6, eager=True).sort()\n"
        "print(len(list(map_batches(time.sleep, [(0.01,)] * 50, parallel=True))))"
    )
    assert subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=60).stdout == "50\n"
