"""Orphans, broken links, duplicates and soft 404s: where each fires, and where it must not."""

import random
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from generated_sites import Planted
from serving import Reply, page, redirect

import siteanalysis as sa
from siteanalysis.graph import fingerprints, matching


def paths(frame, column="url"):
    return sorted(frame[column].str.replace(r"^http://[^/]+", ""))


def sitemap(*listed):
    def reply(request):
        entries = "".join(f"<url><loc>{request.server.origin}{path}</loc></url>" for path in listed)
        return Reply(f"<urlset>{entries}</urlset>", type="application/xml")

    return reply


def prose(seed, words=200):
    draw = random.Random(seed)
    return " ".join("".join(draw.choices("abcdefghijklmnop", k=5)) for _ in range(words))


def article(seed, *links, words=200, **options):
    return page(*links, body=f"<p>{prose(seed, words)}</p>", **{"title": f"Article {seed}"} | options)


def canonical(href):
    return f'<link rel="canonical" href="{href}">'


def test_the_demo_site(demo):
    graph = demo.graph
    assert paths(graph.orphans()) == ["/offers/spring-bundle/", "/partners/", "/partners/apply/"]
    assert sorted(graph.broken_links()["kind"]) == ["http_error", "missing_fragment", "redirect_to_error"]
    assert paths(graph.soft404s()) == ["/help/transfer-a-device/"]
    clusters = [("near", 2, "high"), ("exact", 2, "high"), ("exact", 2, "low")]
    assert graph.duplicate_clusters.select("type", "size", "severity").rows() == clusters
    assert graph.traps().select("type", "count").rows() == [("calendar_trap", graph.nodes["crawl_trap_flag"].sum())]
    assert graph.nodes.filter("crawl_trap_flag")["crawl_trap_risk"].min() >= 0.5
    scores = [
        graph.node(path)["orphan_score"]
        for path in ("/offers/spring-bundle/", "/partners/", "/guides/winter-storage/", "/")
    ]
    assert scores == [90, 80, 70, 0]
    assert graph.node("/press/")["thin_content_score"] > graph.node("/docs/api/")["thin_content_score"]


def test_versions_of_a_linked_page_are_no_orphans(crawl):
    home = article(0, "/c/x/p/y", head='<link rel="alternate" hreflang="de" href="/de/">')
    product = article(1, head=canonical("/p/y"))
    routes = {"/": home, "/index.html": home, "/c/x/p/y": product, "/p/y": product, "/print/y": product}
    routes |= {"/de/": article(2, "/de/a"), "/de/a": article(3), "/lost": article(4, head=canonical("/"))}
    routes |= {"/moved": redirect("/"), "/error": page(title="Page not found")}
    assert paths(crawl(routes | {"/sitemap.xml": sitemap(*routes, "/gone")}).graph.orphans()) == ["/lost"]


def test_a_nofollow_link_is_a_link(crawl):
    routes = {"/": page(body='<a rel="nofollow" href="/a">a</a>'), "/a": page("/b"), "/b": page(), "/c": page()}
    site = crawl(routes | {"/sitemap.xml": sitemap(*routes)})
    assert (paths(site.graph.orphans()), site._analysis.nofollow_only.height) == (["/c"], 2)


def test_a_crawl_cut_short_says_so_and_invents_nothing(crawl):
    routes = {"/": page(*(f"/{n}" for n in range(9)))} | {f"/{n}": page(f"/{n}/leaf#x") for n in range(9)}
    graph = crawl(routes | {"/sitemap.xml": sitemap("/8", "/8/leaf")}, max_pages=4).graph
    with pytest.warns(UserWarning, match="Saw 4 of about"):
        assert graph.orphans().is_empty()
    assert graph.broken_links().is_empty()
    assert graph.limit_reached and sa.Graph.from_json(graph.to_json()).limit_reached


def test_pages_that_were_not_read_cast_doubt(crawl):
    routes = {
        "/": page("/hub/", "/cart", "/?sort=new"),
        "/hub/": page("/hub/leaf"),
        "/hub/leaf": page(),
        "/lost": page(),
    }
    routes["/sitemap.xml"] = sitemap("/hub/leaf", "/lost")
    assert paths(crawl(routes, exclude=["/cart", "sort="]).graph.orphans()) == ["/lost"]
    excluded = crawl(routes, exclude=["^/hub/$"]).graph
    with pytest.warns(UserWarning, match="/hub/, may link"):
        assert excluded.orphans().is_empty()
    assert paths(excluded.orphans(doubtful=True), "unread") == ["/hub/", "/hub/"]
    forbidden = crawl(routes | {"/robots.txt": Reply("User-agent: *\nDisallow: /hub/$", type="text/plain")}).graph
    with pytest.warns(UserWarning, match="/hub/, may link"):
        assert paths(forbidden.orphans()) == ["/lost"]


def test_a_list_has_no_orphans(serve):
    server = serve({"/a": page("/unvisited"), "/b": page()})
    graph = sa.crawl([f"{server.url}a", f"{server.url}b"], progress=False).graph
    assert graph.orphans().is_empty() and graph.broken_links().is_empty()


def test_broken_and_blocked(crawl):
    routes = {"/500": Reply(status=500), "/hop": redirect("/404"), "/loop": redirect("/loop"), "/fine": redirect("/")}
    routes |= {"/401": Reply(status=401), "/429": Reply(status=429), "/to-429": redirect("/429")}
    routes["/"] = page(*routes, "/404", "/404", "/secret", "http://[host", "mailto:a@b.c", "http://elsewhere.invalid/")
    routes["/robots.txt"] = Reply("User-agent: *\nDisallow: /secret", type="text/plain")
    graph = crawl(routes, retries=0).graph
    assert graph.broken_links().select("anchor", "kind").rows() == [
        ("/500", "http_error"),
        ("/hop", "redirect_to_error"),
        ("/loop", "redirect_loop"),
        ("/404", "http_error"),
        ("http://[host", "malformed"),
    ]
    assert graph.node("/")["broken_links"] == graph.broken_links()["target"].to_list()


def test_checked_outside_links(crawl, serve):
    other = serve({"/fine": page(), "/bots": Reply(status=403)})
    home = page(*(other.url + name for name in ("fine#x", "bots", "gone")))
    broken = crawl({"/": home}, check_external=True, allow_hosts=[other.host]).graph.broken_links()
    assert broken.select("target", "status", "internal").rows() == [(other.url + "gone", 404, False)]


def test_fragments(crawl):
    fine = [
        "here",
        "named",
        "caf%C3%A9",
        "café",
        "50%25",
        "TOP",
        "",
        ":~:text=x",
        "here:~:text=x",
        "/route",
        "!x",
        "L1-L9",
    ]
    others = ["/b", "/old#here", "/own#anything", "/file#page=2", "/file#x", "#open-menu"]
    routes = {
        "/": page("/a", *(f"/a#{name}" for name in fine), *others, "/old#lost"),
        "/a": page(body='<p id="here">Text</p><a name="named"></a><i id="café"></i><i id="50%25"></i>'),
        "/b": page("/a#gone", "/a#Here", "#nothing"),
        "/old": redirect("/a"),
        "/own": redirect("/a#here"),
        "/file": Reply("%PDF", type="application/pdf"),
    }
    assert crawl(routes).graph.broken_links()["anchor"].to_list() == ["/old#lost", "/a#gone", "/a#Here", "#nothing"]


def test_duplicates_with_their_evidence(crawl):
    routes = {"/a": article(1), "/a-copy": article(1), "/a-edit": article(1, words=190), "/half": article(1, words=120)}
    routes |= {"/b": article(2, head=canonical("/b-long")), "/b-long": article(2)}
    graph = crawl(routes | {"/": page(*routes)}).graph
    rows = graph.duplicates().with_columns(pl.col("url", "representative").str.replace(r".*/", ""))
    assert rows.select("url", "type", "representative", "severity", "similarity").rows() == [
        ("a", "exact", "a", "high", 1),
        ("a-copy", "exact", "a", "high", 1),
        ("a-edit", "near", "a", "high", round(188 / 198, 3)),
        ("b-long", "exact", "b-long", "low", 1),
        ("b", "exact", "b-long", "low", 1),
    ]
    assert graph.duplicate_clusters["type"].to_list() == ["near", "exact"]
    a, edit, b = (int(graph.node(path)["simhash"]) for path in ("/a", "/a-edit", "/b"))
    assert (a ^ edit).bit_count() < 12 < (a ^ b).bit_count()


def test_three_exact_copies_are_an_exact_cluster(crawl):
    routes = {f"/{n}": article(1) for n in range(3)} | {f"/x{n}": article(2, words=200 - n // 2) for n in range(4)}
    assert crawl(routes | {"/": page(*routes)}).graph.duplicate_clusters.select("type", "size").rows() == [
        ("near", 4),
        ("exact", 3),
    ]


@pytest.mark.parametrize("language", ["en", "ja"])
@pytest.mark.parametrize("marked_up", [True, False])
def test_pages_in_one_large_template(crawl, language, marked_up):
    site = Planted(language, 1, marked_up)
    text = site.prose(20)
    linked = [site.add(f"/short-{n}", site.prose(1)) for n in range(12)] + [
        site.add(f"/empty-{n}", []) for n in range(3)
    ]
    site.add("/", site.prose(3), [*linked, site.add("/a", text), site.add("/b", site.edited(text, 1))])
    duplicates = crawl(site).graph.duplicates()
    assert paths(duplicates) == ["/a", "/b", "/empty-0", "/empty-1", "/empty-2"]
    assert duplicates["type"].to_list() == ["template_heavy"] * 3 + ["near"] * 2


def test_content_clusters(crawl):
    def shuffled(topic, number):
        words = random.Random(number).sample(prose(topic, 100).split(), 90)
        return page(title="Shoes" if topic == "shoes" else f"Hats {number}", body=" ".join(words))

    routes = {
        f"/shop/{topic}/{n}": shuffled(topic, n) for topic, size in (("shoes", 4), ("hats", 3)) for n in range(size)
    }
    routes |= {"/other": article(1, "/shop/hats/2")}
    graph = crawl(routes | {"/": page(*routes)}).graph
    clusters = graph.content_clusters
    assert clusters.drop("primary_url").rows() == [(1, 4, "high", "/shop/shoes"), (2, 3, "low", "/shop/hats")]
    assert paths(clusters, "primary_url") == ["/shop/hats/2", "/shop/shoes/0"]
    assert graph.duplicates().is_empty() and graph.node("/shop/hats/0")["cluster_id"] == 2


@pytest.mark.parametrize(("own_words", "groups"), [(3, 1), (25, 9_999)])
def test_ten_thousand_alike_pages_are_not_compared_pairwise(own_words, groups):
    shared = prose("all", 100)
    texts = [f"{shared} {prose(n, own_words)}" for n in range(9_999)]
    texts, measured = pl.Series([*texts, texts[77] + " and more"]), []

    def measure(left, right):
        measured.append(len(left))
        return fingerprints.jaccard(texts, left, right)

    found, _ = matching.near_duplicates(fingerprints.fingerprint(texts).shingles, measure)
    assert (len(np.unique(found)), found[-1]) == (groups, found[77])
    assert sum(measured) < 6 * len(texts)


def test_fingerprints_ignore_case_and_are_the_same_in_another_process():
    texts = ["Größe, ЯБЛОКО 日本 one two ONE", "größe яблоко 日本 One two one!", ""]
    prints = fingerprints.fingerprint(pl.Series(texts))
    assert (prints.tokens.tolist(), prints.simhash[0]) == ([7, 7, 0], prints.simhash[1])
    code = (
        f"import polars; from {fingerprints.__name__} import *; print(fingerprint(polars.Series({texts!a})).simhash[0])"
    )
    assert int(subprocess.check_output([sys.executable, "-c", code])) == prints.simhash[0]


def test_every_path_answers_with_the_same_page(crawl):
    site = crawl(lambda request: page("products/", body="<p>Welcome to our shop of many things</p>"))
    assert not site.stats.limit_reached
    assert paths(site.graph.soft404s()) == paths(site.pages.filter(status=200))[1:] != []


def test_unknown_urls_show_the_home_page(crawl):
    routes = {"/": article(0, "/real", "/gone", "/index.html", "/?from=menu", "/?p=99"), "/real": article(1)}
    graph = crawl(lambda request: routes.get(request.path, routes["/"])).graph
    assert paths(graph.soft404s()) == ["/?p=99", "/gone"]
    assert "cannot exist" in graph.node("/gone")["soft404_signals"][0]


def test_unknown_urls_redirect_to_an_error_page(crawl):
    routes = {"/": article(0, "/real", "/gone", "/old"), "/real": article(1), "/old": redirect("/real")}
    routes["/virhe"] = page(title="Hups", body="Tätä emme löytäneet mistään")
    assert paths(crawl(lambda request: routes.get(request.path, redirect("/virhe"))).graph.soft404s()) == [
        "/gone",
        "/virhe",
    ]


def test_the_error_page_with_the_wrong_status(crawl):
    error = page(title="Hups", body="Tätä emme löytäneet mistään")
    routes = {"/": article(0, "/real", "/sold"), "/real": article(1), "/sold": error}
    assert paths(crawl(lambda request: routes.get(request.path, Reply(error, 404))).graph.soft404s()) == ["/sold"]


def test_an_error_page_that_quotes_the_url_under_the_usual_title(crawl):
    routes = {f"/{name}": page(title="Shop", body=prose(name, 6)) for name in "abc"}
    routes["/"] = article(0, *routes, "/old-offer", title="Shop")
    site = crawl(
        lambda request: routes.get(request.path, page(title="Shop", body=f"Ei löydy osoitetta {request.path}"))
    )
    assert paths(site.graph.soft404s()) == ["/old-offer"]


def test_an_app_shell_and_an_ignored_parameter_are_no_soft_404s(crawl):
    assert (
        crawl(lambda request: page(body='<a href="/a"></a><script src="/app.js"></script>')).graph.soft404s().is_empty()
    )
    routes = {"/": article(0, "/list?colour=red", "/list?colour=blue"), "/list": article(1)}
    assert crawl(lambda request: routes.get(request.path.partition("?")[0])).graph.soft404s().is_empty()


WORDINGS = [
    ("Page not found | Acme", "Try the menu.", True),
    ("Acme - 404", "", True),
    ("Oops! That page can’t be found.", "Maybe try a search?", True),
    ("Acme", "Sorry, the page you are looking for does not exist.", True),
    ("Acme", "This product is no longer available.", True),
    ("ページが見つかりません", "", True),
    ("Ошибка 404: страница не найдена", "", True),
    ("Fixing 404 errors", "Check the address first.", False),
    ("Error handling", "If the file is not found, the call raises an error.", False),
    ("Room 404", "Second door on the left.", False),
    ("Lost and not found", "A poem.", False),
    ("404 Not Found", prose(1), False),
]


def test_wording():
    graph = sa.Graph()
    for index, (title, text, _) in enumerate(WORDINGS):
        graph.add_node(f"/{index}", title=title, html=f"<p>{text}</p>")
    assert [score >= 0.5 for score in graph.nodes["soft404_score"]] == [expected for *_, expected in WORDINGS]
