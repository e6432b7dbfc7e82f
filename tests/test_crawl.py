import threading
import time
from itertools import pairwise
from urllib.parse import urldefrag, urljoin

import polars as pl
import pytest
from bs4 import BeautifulSoup
from polars.testing import assert_frame_equal
from serving import Reply, by_path, page, redirect, slow, stable

import siteanalysis as sa
from siteanalysis.frames import schemas


def test_a_page_and_its_links(crawl):
    html = """<html lang=en><title> The
        title </title><meta name=Description content="About it"><link rel=canonical href="/">
        <header><a href="/a#top">Top</a></header><nav><a href="/a"><img alt="Logo"></a></nav>
        <main><header><h1>Head <b>line</b></h1><a href="/a" rel="NoFollow">by line</a></header>
        <p>Two words<script>ignored()</script><map><area href="/a" alt="Area"></map><a name=x>no href</a></main>
        <div role=complementary><a href="https://example.org/">  Far\n away </a></div>
        <footer><a href="">Me</a></footer>"""
    site = crawl({"/": html, "/a": page()})
    home = by_path(site)["/"]
    assert (home["title"], home["description"], home["h1"], home["lang"]) == (
        "The title",
        "About it",
        "Head line",
        "en",
    )
    assert (home["word_count"], home["indexable"], home["canonical"]) == (8, True, site.stats.seed_url)
    assert site.links.select("anchor", "fragment", "position", "nofollow", "internal").rows() == [
        ("Top", "top", "header", False, True),
        ("Logo", None, "nav", False, True),
        ("by line", None, "content", True, True),
        ("Area", None, "content", False, True),
        ("Far away", None, "aside", False, False),
        ("Me", None, "footer", False, True),
    ]


def test_links_agree_with_beautifulsoup(demo):
    expected = []
    for url, html in demo.content("html").select("url", "html").rows():
        for link in BeautifulSoup(html, "html.parser").select("a[href], area[href]"):
            expected.append((url, urldefrag(urljoin(url, link["href"])).url))
    assert demo.links.select("source", "target").rows() == expected


def test_max_pages_is_exact_and_repeatable(serve):
    routes = {"/": page(*(f"/{n}" for n in range(30)))} | {f"/{n}": slow(page(), n % 3 / 100) for n in range(30)}
    server = serve(routes)
    first, second = (sa.crawl(server.url, max_pages=10, progress=False) for _ in range(2))
    assert list(by_path(first)) == ["/", *(f"/{n}" for n in range(9))]
    assert {path for path in server.paths if path in routes} == set(by_path(first))
    assert_frame_equal(stable(first.pages), stable(second.pages))
    assert (first.stats.stop_reason, first.stats.limit_reached, first.stats.total_found) == ("max_pages", True, 31)
    assert "10 of about 31 URLs" in str(first.stats)


def test_a_site_of_exactly_max_pages_is_complete(crawl):
    site = crawl({"/": page("/a", "/b"), "/a": page(), "/robots.txt": "User-agent: *\nDisallow: /b"}, max_pages=2)
    assert site.stats.stop_reason == "complete"


def test_a_page_is_fetched_once_and_keeps_every_link(serve):
    server = serve({"/": page("/a", "/b"), "/a": page("/c"), "/b": page("/c#x"), "/c": page()})
    site = sa.crawl(server.url, progress=False)
    assert server.paths.count("/c") == 1
    assert site.links.filter(target=f"{server.url}c").height == 2


def test_depth_is_the_fewest_clicks_however_slow(crawl):
    routes = {"/": page("/fast", "/slow"), "/slow": slow(page("/c"), 0.2), "/fast": page("/2"), "/2": page("/c")}
    site = crawl(routes | {"/c": page("/d"), "/d": page("/e")}, depth=3)
    assert by_path(site, "depth") == {"/": 0, "/fast": 1, "/slow": 1, "/2": 2, "/c": 2, "/d": 3}
    assert (site.stats.stop_reason, site.stats.max_depth, site.stats.pages_left) == ("depth", 3, 1)


def test_a_redirect_is_not_a_click(crawl):
    routes = {"/": page("/a", "/old"), "/a": page("/new"), "/old": redirect("/mid", 302), "/mid": redirect("/new")}
    site = crawl(routes | {"/new": page("/deep"), "/deep": page()})
    assert by_path(site, "depth") == {"/": 0, "/a": 1, "/old": 1, "/mid": 1, "/new": 1, "/deep": 2}
    old, root = by_path(site)["/old"], site.stats.seed_url
    assert (old["status"], old["final_status"], old["final_url"]) == (302, 200, f"{root}new")
    assert (old["redirect_chain"], old["indexability_reason"]) == ([f"{root}mid", f"{root}new"], "redirect")


def test_scope_robots_and_sitemaps_follow_the_seed(serve):
    new = serve({"/": page("/a", "/no"), "/a": page(), "/b": page(), "/robots.txt": "User-agent: *\nDisallow: /no"})
    new.routes["/sitemap.xml"] = f"{new.url}b"
    site = sa.crawl(serve({"/": redirect(new.url)}).url, progress=False)
    assert site.stats.seed_url == new.url
    assert site.pages["crawl_status"].to_list() == ["fetched", "fetched", "fetched", "blocked_by_robots", "fetched"]


def test_a_redirect_off_the_site_is_a_row(serve, crawl):
    other = serve({"/": page()})
    site = crawl({"/": page("/go?id=1"), "/go?id=1": redirect(other.url)})
    assert by_path(site, "redirect_to") == {"/": None, "/go?id=1": other.url}
    assert other.paths == []


def test_siblings_of_the_seed_are_followed_unless_the_scope_is_its_folder(serve):
    server = serve({"/wiki/Topic": page("Other", "Topic/Sub"), "/wiki/Other": page(), "/wiki/Topic/Sub": page()})
    seed = f"{server.url}wiki/Topic"
    assert sa.crawl(seed, progress=False).pages.height == 3
    assert list(by_path(sa.crawl(seed, scope="folder", progress=False))) == ["/wiki/Topic", "/wiki/Topic/Sub"]


def test_patterns_see_path_and_query(crawl):
    routes = {"/": page("/blog/a", "/blog/a?print=1", "/blog/é", "/shop/blog/")}
    assert list(by_path(crawl(routes, include=["^/blog/"], exclude=["print=", "é"]))) == ["/", "/blog/a"]
    assert list(by_path(crawl(routes, include=r"^http://127.*/shop/"))) == ["/", "/shop/blog/"]


def test_relative_links_resolve_where_the_redirect_landed(crawl):
    site = crawl({"/": page("/dev/repo"), "/dev/repo": redirect("/dev/repo/"), "/dev/repo/": page("scripts/")})
    assert "/dev/repo/scripts/" in by_path(site)


def test_a_malformed_link_is_listed_and_the_others_survive(crawl):
    site = crawl({"/": page("/a", "http://[host", "/b")})
    assert site.links.filter("malformed")["target"].to_list() == ["http://[host"]
    assert list(by_path(site)) == ["/", "/a", "/b"]


def test_urls_go_out_as_encoded(crawl):
    site = crawl({"/": page("/a&b"), "/a&b": redirect("/a%26b"), "/a%26b": page()})
    assert by_path(site, "final_status") == {"/": 200, "/a&b": 200, "/a%26b": 200}


def test_other_schemes_are_neither_fetched_nor_broken(crawl):
    site = crawl({"/": page("mailto:a@example.org", "tel:1", "javascript:x()", "data:,x", "file:///etc/hosts")})
    assert (site.pages.height, site.links.height, site.graph.broken_links().height) == (1, 5, 0)


def test_redirect_loops_and_endless_redirects_end(crawl):
    def routes(request):
        fixed = {
            "/": page("/a", "/r/0", "/self"),
            "/a": redirect("/b"),
            "/b": redirect("/a"),
            "/self": redirect("/self"),
        }
        hop = request.path.removeprefix("/r/")
        return redirect(f"/r/{int(hop) + 1}") if hop.isdecimal() else fixed.get(request.path)

    statuses = by_path(crawl(routes), "crawl_status")
    assert [statuses[path] for path in ("/a", "/b", "/self")] == ["redirect_loop"] * 3
    assert statuses["/r/0"] == "redirect_limit_exceeded"
    assert len(statuses) == 25


def test_a_redirect_that_only_sets_a_cookie_is_no_loop(crawl):
    def gate(request):
        return page(title="In") if request.headers["Cookie"] else Reply("", 302, {"Location": "/", "Set-Cookie": "a=1"})

    assert crawl({"/": gate}).pages["title"].to_list() == ["In"]


def test_nofollow(crawl):
    routes = {
        "/": '<a href=/a rel="ugc">a</a><a href=/b>b</a>',
        "/b": page("/c", head="<meta name=robots content=none>"),
    }
    assert list(by_path(crawl(routes))) == ["/", "/b"]
    assert list(by_path(crawl(routes, follow_nofollow=True))) == ["/", "/a", "/b", "/c"]


def test_directives_from_headers_and_tags(crawl):
    link = '</canon>; rel="canonical", </de>; rel=alternate; hreflang=de'
    routes = {
        "/": page("/h", "/other", "/file", "/meta", "/timed", "/noscript"),
        "/h": Reply(page(), headers={"X-Robots-Tag": "max-snippet: 5, noindex", "Link": link}),
        "/other": Reply(page(), headers={"X-Robots-Tag": "otherbot: noindex, nofollow"}),
        "/file": Reply("%PDF", headers={"X-Robots-Tag": "noindex"}, type="application/pdf"),
        "/meta": page(head="""<meta http-equiv=Refresh content="0; URL='/target'">"""),
        "/timed": page(head='<meta http-equiv=refresh content="300">'),
        "/noscript": page(head='<noscript><meta http-equiv=refresh content="0;url=/nojs"></noscript>'),
    }
    site = crawl(routes | {"/target": page(), "/canon": page(), "/de": page()})
    reasons = {path: reason for path, reason in by_path(site, "indexability_reason").items() if reason}
    assert reasons == {"/h": "noindex", "/file": "noindex", "/meta": "redirect"}
    assert list(by_path(site, "depth").items())[-3:] == [("/target", 1), ("/de", None), ("/canon", None)]
    assert site.hreflang.select("hreflang", "target").rows() == [("de", f"{site.stats.seed_url}de")]


def test_only_a_web_canonical_makes_a_page_unindexable(crawl):
    routes = {
        "/": page("/a", head="<link rel=canonical href=file:///x>"),
        "/a": page(head="<link rel=canonical href=/>"),
    }
    assert by_path(crawl(routes), "indexability_reason") == {"/": None, "/a": "canonicalized"}


@pytest.mark.parametrize(
    ("routes", "options", "hint"),
    [
        ({"/": page("/a"), "/robots.txt": "User-agent: *\nDisallow: /"}, {}, "robots=False"),
        ({"/": page("/a"), "/robots.txt": "User-agent: *\nDisallow: /a"}, {}, "robots=False"),
        ({"/": page("/a")}, {"include": "^/blog"}, "include and exclude"),
        ({"/": Reply("", 403)}, {}, "answered 403"),
        ({"/": Reply("{}", type="application/json")}, {}, "not HTML"),
        ({"/": '<div id="app"></div><script src="/app.js"></script>'}, {}, "render=True"),
        ({"/": page("https://example.org/")}, {}, "scope="),
        ({"/": redirect("/login?next=/", 302)}, {}, "cookies="),
    ],
)
def test_a_crawl_of_one_page_says_why(crawl, routes, options, hint):
    assert hint in str(crawl(routes, **options).stats)


def test_frames_keep_their_schema_when_empty_or_long_null(crawl):
    empty = crawl({"/robots.txt": "User-agent: *\nDisallow: /"})
    routes = {f"/{n}": "<p>" for n in range(1100)}
    late = crawl(
        routes | {"/": page(*routes, "/z"), "/z": page(head="<meta name=description content=d>")}, max_pages=None
    )
    assert late.pages["description"].drop_nulls().to_list() == ["d"]
    assert empty.links.is_empty()
    for name in ("pages", "links", "headers", "hreflang", "sitemap", "resources"):
        assert getattr(empty, name).schema == getattr(late, name).schema
    assert {name: table.schema for name, table in late._capture.tables.items()} == schemas.TABLES


def test_delay_and_crawl_delay_space_the_requests(serve):
    for options, robots in (({"delay": 0.1}, ""), ({"delay": 0.01}, "User-agent: *\nCrawl-delay: 0.1")):
        times = []

        def stamped(request, times=times):
            times.append(time.monotonic())
            return page(*"abcde")

        server = serve({f"/{name}": stamped for name in ["", *"abcde"]} | {"/robots.txt": robots})
        sa.crawl(server.url, progress=False, **options)
        assert sum(later - earlier for earlier, later in pairwise(times)) > 0.4


def test_concurrency_is_a_limit_and_waiting_is_no_timeout(crawl):
    busy = threading.BoundedSemaphore(2)

    def counted(request):
        if not busy.acquire(blocking=False):
            return Reply("", 400)
        time.sleep(0.05)
        busy.release()
        return page()

    routes = {f"/{n}": counted for n in range(60)}
    site = crawl(routes | {"/": page(*routes)}, concurrency=2, timeout=1, retries=0)
    assert site.pages["status"].to_list() == [200] * 61


def test_extra_urls_come_last_and_their_links_are_followed(crawl):
    routes = {"/": page("/a"), "/a": page(), "/x": page("/y"), "/y": page()}
    site = crawl(routes, extra_urls=pl.Series([" /x ", None, "https://example.org/"]))
    assert by_path(site, "depth") == {"/": 0, "/a": 1, "/x": None, "/y": None}


def test_external_links_and_assets_are_checked_and_not_crawled(serve):
    other = serve({"/ok": page("/beyond"), "/moved": redirect("/gone"), "/lib.js": Reply("", type="text/javascript")})
    body = f'<img src="/none.png"><script src="{other.url}lib.js"></script>'
    server = serve({"/": page(f"{other.url}ok", f"{other.url}moved", body=body)})
    options = {"allow_hosts": [other.host], "progress": False}
    assert sa.crawl(server.url, **options).resources.is_empty()
    assert other.paths == []
    site = sa.crawl(server.url, check_external=True, check_assets=True, **options)
    assert sorted(site.resources.select("kind", "status").rows()) == [
        ("image", 404),
        ("link", 200),
        ("link", 404),
        ("script", 200),
    ]
    assert (site.pages.height, "/beyond" in other.paths) == (1, False)
    assert site.graph.broken_links()["target"].to_list() == [f"{other.url}moved"]


def test_a_detour_for_a_cookie_is_no_loop(crawl):
    routes = {
        "/": lambda request: page("/a") if request.headers["Cookie"] else redirect("/init", 302),
        "/init": Reply("", 302, {"Location": "/", "Set-Cookie": "a=1"}),
        "/robots.txt": "",
    }
    site = crawl(routes | {"/a": page()})
    assert by_path(site, "final_status") == {"/init": 200, "/": 200, "/a": 200}
    assert site.headers.filter(name="location").height == 1


def test_a_timed_stop_keeps_the_pages_behind_a_slow_one(crawl):
    site = crawl({"/": page("/stall", "/a"), "/a": page(), "/stall": slow(page(), 60)}, max_seconds=3)
    assert (list(by_path(site)), site.stats.stop_reason, site.stats.pages_left) == (["/", "/a"], "max_seconds", 1)
