import json
import shutil
from pathlib import Path

import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from serving import Reply, by_path, page, redirect, stable, with_etags

import siteanalysis as sa
from siteanalysis.frames import builder
from siteanalysis.store import snapshot


@pytest.fixture
def shop(serve, tmp_path):
    """The routes of a small site with ETags, and a function that crawls it into a store."""
    routes = {
        "/": page("/a", "/b", "/c", "/old", "http://[bad", head="<link rel=alternate hreflang=de href=/de>"),
        "/a": page("/b#part", "https://example.org/", title="A", body="It costs 10 euros"),
        "/b": '<a href="/hidden" rel=nofollow>no</a>',
        "/c": page("/d"),
        "/d": page(title="D"),
        "/de": page(title="Deutsch"),
        "/old": redirect("/a"),
    }
    server = serve(with_etags(routes))
    return routes, lambda **options: sa.crawl(server.url, **{"store": tmp_path / "s", "progress": False} | options)


def assert_same_content(first, second):
    for name in ("links", "hreflang", "headers"):
        assert_frame_equal(getattr(first, name), getattr(second, name))
    assert_frame_equal(first.content("html"), second.content("html"))


def test_save_load_and_list(demo, tmp_path):
    demo.save(tmp_path)
    demo.save(tmp_path)
    loaded = sa.load(tmp_path, snapshot=1)
    assert sa.snapshots(tmp_path).select("snapshot", "pages").rows() == [(1, demo.pages.height), (2, demo.pages.height)]
    assert {path.suffix for path in (tmp_path / "snapshot-0001").iterdir()} == {".parquet", ".json"}
    with pytest.raises(ValueError, match="no snapshot 3; it has 1 to 2"):
        sa.load(tmp_path, snapshot=3)
    shutil.rmtree(tmp_path)
    assert loaded.stats == demo.stats
    assert_frame_equal(loaded.pages, demo.pages)
    assert_frame_equal(loaded.audit(), demo.audit())
    assert_same_content(loaded, demo)


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.text(max_size=20), max_size=5))
def test_any_page_survives_the_round_trip(serve, tmp_path_factory, texts):
    store = tmp_path_factory.mktemp("store")
    server = serve({"/": page(*(f"#{text}" for text in texts), title="".join(texts), body="".join(texts))})
    site = sa.crawl(server.url, store=store, progress=False)
    assert_frame_equal(sa.load(store).pages, site.pages)
    assert_same_content(sa.load(store), site)


def test_a_304_keeps_status_links_and_text(shop):
    _, crawl = shop
    first, second, third = crawl(), crawl(), crawl()
    assert first.pages["incremental_status"].is_null().all()
    for site in (second, third):
        assert set(site.pages.filter(status=200)["crawl_status"]) == {"cached"}
        assert set(site.pages["incremental_status"]) == {"unchanged"}
        changing = ["crawl_status", "incremental_status", "bytes_received"]
        assert_frame_equal(stable(site.pages).drop(changing), stable(first.pages).drop(changing))
        assert_same_content(site, first)
    assert (second.stats.pages_cached, sa.diff(first, third).height) == (6, 0)
    assert "/hidden" in by_path(crawl(follow_nofollow=True))


def test_changes_are_found_and_described(shop):
    routes, crawl = shop
    old = crawl()
    routes["/a"] = page("/b#part", "https://example.org/", title="A2", body="It costs 12 euros")
    routes["/c"] = routes["/c"].replace('"/d"', '"/new"')
    routes["/b"] += "<script>nonce = 7</script>"
    routes["/new"], routes["/d"] = page(), Reply("", 410)
    new = crawl()
    changes = {path: status for path, status in by_path(new, "incremental_status").items() if status != "unchanged"}
    assert changes == {"/a": "changed", "/c": "changed", "/new": "new", "/d": "deleted"}
    assert_same_content(new, crawl(store=None, extra_urls="/d"))
    rows = sa.diff(old, new).with_columns(pl.all().str.replace(old.stats.seed_url, "/", literal=True)).rows()
    assert rows == [
        ("/a", "changed", "title", "A", "A2"),
        ("/a", "changed", "content", *(f"It costs {n} euros /b#part https://example.org/" for n in (10, 12))),
        ("/c", "changed", "link", "/d", None),
        ("/c", "changed", "link", None, "/new"),
        ("/d", "deleted", "status", "200", "410"),
        ("/new", "new", "status", None, "200"),
    ]


def test_a_limit_or_a_failure_deletes_nothing(shop):
    routes, crawl = shop
    whole, cut = crawl(), crawl(max_pages=2)
    assert sa.diff(whole, cut).is_empty()
    routes["/a"] = Reply("", 429)
    assert by_path(crawl(retries=0), "incremental_status")["/a"] is None


def test_pages_that_a_cut_crawl_never_reached_are_not_new_to_diff(shop):
    _, crawl = shop
    assert sa.diff(crawl(max_pages=2), crawl()).is_empty()


def test_last_modified_is_enough_to_revalidate(serve, tmp_path):
    date = "Fri, 17 May 2024 10:00:00 GMT"
    server = serve({"/": lambda r: Reply("", 304) if r.headers["If-Modified-Since"] == date else fresh})
    fresh = Reply(page(), headers={"Last-Modified": date})
    sites = [sa.crawl(server.url, store=tmp_path, progress=False) for _ in range(2)]
    assert [site.stats.pages_cached for site in sites] == [0, 1]


def test_a_crawl_too_large_for_memory_gives_the_same_frames(shop, monkeypatch, tmp_path):
    routes, crawl = shop
    small = crawl(store=None)
    monkeypatch.setattr(builder, "_BATCH_PAGES", 2)
    monkeypatch.setattr(builder, "_KEEP_BYTES", 0)
    monkeypatch.setattr(snapshot, "_IN_MEMORY", dict.fromkeys(snapshot._IN_MEMORY, 0))
    for site in (crawl(), crawl(), sa.load(tmp_path / "s")):
        assert isinstance(site._capture.tables["links"], pl.LazyFrame)
        assert_same_content(site, small)
    routes["/b"] += "more"
    assert_same_content(crawl(), crawl(store=None))


def test_a_store_holds_one_source(shop, serve, demo, tmp_path):
    shop[1]()
    other = serve({"/": page()})
    for write in (lambda: sa.crawl(other.url, store=tmp_path / "s"), lambda: demo.save(tmp_path / "s")):
        with pytest.raises(ValueError, match="use a folder for each source"):
            write()
    assert (other.paths, sa.snapshots(tmp_path / "s").height) == ([], 1)


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


def from_the_future(path):
    path.write_text(json.dumps({"format": 99, "all else": "differs"}))


@pytest.mark.parametrize(
    ("name", "damage", "words"),
    [
        ("links.parquet", flip_a_bit, "damaged: links.parquet"),
        ("bodies.parquet", Path.unlink, "bodies.parquet is missing"),
        ("manifest.json", lambda path: path.write_text('{"form'), "damaged: its manifest.json"),
        ("manifest.json", from_the_future, "format 99.*upgrade siteanalysis"),
    ],
)
def test_a_damaged_or_newer_snapshot_is_refused_and_left_alone(shop, tmp_path, name, damage, words):
    _, crawl = shop
    crawl(), crawl()
    store = tmp_path / "s"
    damage(store / "snapshot-0002" / name)
    before = {path: path.read_bytes() for path in store.glob("snapshot-*/*")}
    for use in (crawl, lambda: sa.load(store)):
        with pytest.raises(ValueError, match=words):
            use()
    assert {path: path.read_bytes() for path in store.glob("snapshot-*/*")} == before
    assert sa.load(store, snapshot=1).pages.height == 7


def test_what_is_not_a_store(tmp_path):
    with pytest.raises(FileNotFoundError, match="no store at"):
        sa.load(tmp_path / "missing")
    with pytest.raises(FileNotFoundError, match="has no snapshot"):
        sa.load(tmp_path)


def test_a_short_snapshot_does_not_erase_what_came_before(shop):
    routes, crawl = shop
    crawl(), crawl(max_pages=1)
    routes["/c"] = page()
    del routes["/d"]
    statuses = by_path(crawl(), "incremental_status")
    assert [statuses[path] for path in ("/a", "/c", "/d")] == ["unchanged", "changed", "deleted"]


def test_pages_behind_a_failing_one_are_not_missing(shop):
    routes, crawl = shop
    old = crawl(store=None)
    routes["/c"] = Reply("", 503)
    assert sa.diff(old, crawl(store=None, retries=0))["change"].to_list() == ["changed"]
    routes["/c"] = page()
    assert "missing" in sa.diff(old, crawl(store=None))["change"]


def test_a_304_that_brings_a_new_directive_is_fetched_again(serve, tmp_path):
    headers = {"ETag": '"1"'}
    server = serve(
        {"/": lambda r: Reply("", 304, headers) if r.headers["If-None-Match"] else Reply(page(), 200, headers)}
    )
    sa.crawl(server.url, store=tmp_path, progress=False)
    headers["X-Robots-Tag"] = "noindex"
    sites = [sa.crawl(server.url, store=tmp_path, progress=False) for _ in range(2)]
    assert [site.pages.select("noindex", "crawl_status").row(0) for site in sites] == [
        (True, "fetched"),
        (True, "cached"),
    ]


def test_a_store_of_format_1_opens_whole():
    """The files in stores/ are never written again: every release must read them."""
    store = Path(__file__).parent / "stores" / "format-1"
    old, new = sa.load(store, snapshot=1), sa.load(store)
    assert by_path(new, "incremental_status") == {
        "/": "unchanged",
        "/a": "changed",
        "/b": "deleted",
        "/de": "unchanged",
    }
    assert new.content()["text"][1] == "It costs 12 euros"
    assert new.links.select("anchor", "fragment").rows() == [("/a#price", "price"), ("/b", None)]
    assert (new.hreflang.height, new.sitemap.height, new.resources["status"].to_list()) == (1, 1, [404])
    assert (sa.diff(old, new).height, "etag" in new.headers["name"]) == (2, True)
    assert "broken_link" in new.audit()["check"]
