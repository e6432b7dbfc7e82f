"""Crawls that are killed, interrupted or out of disk."""

import random
import shutil
import subprocess
import sys
import threading
import time

import pytest
from polars.testing import assert_frame_equal
from serving import Reply, page, redirect, stable, with_etags

import siteanalysis as sa

PAGES = 60


def make_routes(edition):
    routes = {
        f"/{n}": page(*(f"/{k}" for k in range(3 * n + 1, min(3 * n + 4, PAGES))), body=f"{n} {edition * (n % 2)}")
        for n in range(PAGES)
    }
    routes |= {f"/list?page={n}": page(f"/list?page={n + 1}") for n in range(100)}
    return routes | {"/": page("/old", "/gone", "/list?page=0"), "/old": redirect("/0"), "/orphan": page()}


def assert_same(site, expected):
    assert_frame_equal(stable(site.pages), stable(expected.pages))
    for name in ("links", "headers", "sitemap"):
        assert_frame_equal(getattr(site, name), getattr(expected, name))
    assert_frame_equal(site.content("html"), expected.content("html"))


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("half", range(2))
def test_crawls_killed_at_random_points_resume_to_the_same_frames(serve, tmp_path, half):
    """25 first crawls and 25 recrawls. Most are killed at a request, and some while they write the snapshot."""
    routes, dice, start = make_routes(1), random.Random(half), tmp_path / "start"
    server = serve(with_etags(routes))
    routes["/sitemap.xml"] = f"{server.url}orphan"
    start.mkdir()
    if half:
        sa.crawl(server.url, store=start, progress=False)
        routes |= make_routes(2)
    server.requests.clear()
    expected = sa.crawl(server.url, store=shutil.copytree(start, tmp_path / "whole"), progress=False)
    total, saved, killed = len(server.requests), 0, 0

    for attempt in range(100):
        store = shutil.copytree(start, tmp_path / str(attempt))
        server.requests.clear()
        moment = dice.randint(1, total * 5 // 4)
        script = f"import siteanalysis as sa; sa.crawl({server.url!r}, store={str(store)!r}, progress=False)"
        with subprocess.Popen([sys.executable, "-c", script]) as process:
            while len(server.requests) < min(moment, total) and process.poll() is None:
                time.sleep(0.0005)
            time.sleep(dice.uniform(0, 0.03) if moment > total else 0)
            process.kill()
        if not (store / "crawl.journal").exists():
            continue  # it finished first
        server.requests.clear()
        assert_same(sa.crawl(server.url, store=store, progress=False), expected)
        assert sa.snapshots(store).height == 1 + half
        assert not half or files(store / "snapshot-0001") == files(start / "snapshot-0001")
        saved += total - len(server.requests)
        if (killed := killed + 1) == 25:
            break
    assert killed == 25
    assert saved > 25 * total / 4


@pytest.fixture
def stalled(serve, tmp_path):
    """A crawl into a store that is stuck on one page, its server, and the event that lets that page go."""
    routes, asked, release = make_routes(1), threading.Event(), threading.Event()
    held = routes["/30"]
    routes["/30"] = lambda request: asked.set() or (release.wait(60) and held)
    server = serve(routes)
    running = sa.Crawler(store=tmp_path).start(server.url)
    assert asked.wait(30)
    yield running, server, release
    running.stop()
    release.set()


def test_an_interrupted_crawl_is_a_snapshot_until_it_is_resumed(stalled, tmp_path):
    running, server, release = stalled
    running.stop()
    partial = running.result()
    release.set()
    assert (sa.load(tmp_path).stats.stop_reason, partial.stats.limit_reached) == ("interrupted", True)
    server.requests.clear()
    resumed = sa.crawl(server.url, store=tmp_path, max_pages=1000, progress=False)
    assert not {"/", "/0", "/robots.txt"} & set(server.paths)
    assert sa.snapshots(tmp_path)["stop_reason"].to_list() == ["complete"]
    assert_same(resumed, sa.crawl(server.url, progress=False))


def test_other_settings_start_a_new_snapshot(stalled, tmp_path):
    running, server, release = stalled
    running.stop()
    running.result()
    release.set()
    sa.crawl(server.url, store=tmp_path, exclude="list", progress=False)
    assert sa.snapshots(tmp_path)["stop_reason"].to_list() == ["interrupted", "complete"]


def test_two_crawls_on_one_store(stalled, tmp_path):
    running, server, release = stalled
    with pytest.raises(RuntimeError, match="another crawl is writing"):
        sa.crawl(server.url, store=tmp_path, progress=False)
    release.set()
    assert_same(running.result(), sa.crawl(server.url, progress=False))


@pytest.mark.parametrize("full", ["crawl.journal", "links.parquet", "manifest.json"])
def test_a_full_disk_damages_nothing(serve, tmp_path, monkeypatch, full):
    if sys.platform != "linux":
        pytest.skip("needs /dev/full")
    server = serve(make_routes(1))
    first = sa.crawl(server.url, store=tmp_path, progress=False)
    before, path_type = files(tmp_path / "snapshot-0001"), type(tmp_path)
    real_open = path_type.open

    def open_on_full_disk(path, mode="r", *arguments, **options):
        file = real_open(path, mode, *arguments, **options)
        if path.name == full and mode == "wb":
            file.close()
            return real_open(path_type("/dev/full"), mode)
        if path.name == full and mode == "r+b":
            write = file.write
            file.write = lambda data: (
                write(data[:999]) if file.tell() < 9000 else real_open(path_type("/dev/full"), "wb", 0).write(data)
            )
        return file

    with monkeypatch.context() as patch:
        patch.setattr(path_type, "open", open_on_full_disk)
        with pytest.raises(OSError, match="the disk is full"):
            sa.crawl(server.url, store=tmp_path, progress=False)
    assert (sa.snapshots(tmp_path).height, files(tmp_path / "snapshot-0001")) == (1, before)
    assert_frame_equal(sa.crawl(server.url, store=tmp_path, progress=False).links, first.links)


def test_resuming_gets_its_session_back_and_retries_the_last_failures(serve, tmp_path):
    stuck = threading.Event()
    routes = {"/": Reply(page("/a", "/b"), headers={"Set-Cookie": "s=1"}), "/a": Reply("", 503)}
    server = serve(routes | {"/b": lambda request: stuck.set() or time.sleep(30)})
    running = sa.Crawler(store=tmp_path, retries=0).start(server.url)
    while not (stuck.is_set() and running.progress[0] == 2):
        time.sleep(0.01)
    running.stop()
    assert running.result().pages["status"].to_list() == [200, 503]
    server.routes |= dict.fromkeys(
        ["/a", "/b"], lambda request: page() if request.headers["Cookie"] else Reply("", 403)
    )
    assert sa.crawl(server.url, store=tmp_path, progress=False).pages["status"].to_list() == [200] * 3
