"""Findings as an analyst reads them: grouped, ranked and scored."""

import pickle

import polars as pl
import pytest
from audited import alternates, canonical, clean, disallow, doc, link, many, prose, robots, sitemap
from serving import Reply, redirect

import siteanalysis as sa

COLUMNS = ["url", "check", "severity", "detail", "fix", "category", "pages", "target", "finding"]


def found(site, *arguments, **options):
    """Each finding as (check, path, pages)."""
    path = pl.col("url").str.replace("^https?://[^/]+", "")
    return site.audit(*arguments, **options).select("check", path, "pages").rows()


def test_a_clean_site_has_no_findings(crawl):
    site = crawl(clean() | sitemap("/", "/a", "/b"))
    assert site.audit().is_empty()
    assert site.audit().columns == site.audit(per_page=True).columns == COLUMNS
    assert site.audit_summary().is_empty()
    assert (site.health, site.health.note) == (100, None)


def test_the_demo_site_shows_what_was_planted_and_no_more(demo):
    assert sorted((check, path) for check, path, _ in found(demo) if check != "crawl_trap") == [
        ("blocked_by_robots", "/account/"),
        ("broken_fragment", "/docs/placement/"),
        ("broken_link", "/docs/gateway/"),
        ("broken_link", "/products/tank-gauge-t1/"),
        ("deep_page", "/guides/winter-storage/"),
        ("description_duplicate", "/products/air-sensor-a1/"),
        ("description_duplicate", "/products/air-sensor-a2/"),
        ("description_missing", "/docs/firmware/"),
        ("duplicate_content", "/start/"),
        ("image_alt_missing", "/blog/2024/07/09/reading-a-dry-down-curve/"),
        ("near_duplicate", "/solutions/cucumbers/"),
        ("noindex_page", "/newsletter/"),
        ("orphan_page", "/offers/spring-bundle/"),
        ("orphan_page", "/partners/"),
        ("orphan_page", "/partners/apply/"),
        ("redirect_chain", "/docs/tokens/"),
        ("soft_404", "/help/transfer-a-device/"),
        ("thin_content", "/press/"),
        ("title_duplicate", "/products/air-sensor-a1/"),
        ("title_duplicate", "/products/air-sensor-a2/"),
        ("title_missing", "/docs/export/"),
    ]
    assert demo.audit("crawl_trap").height == 1


@pytest.mark.parametrize(
    ("check", "parts"),
    [
        ("broken_link", {"footer": link("/") + link("/terms")}),
        ("image_alt_missing", {"body": '<img src="/logo.png">'}),
        ("description_missing", {"description": None}),
        ("title_duplicate", {"title": "Our company"}),
        ("site_not_indexable", {"head": robots("noindex")}),
    ],
)
@pytest.mark.parametrize("count", [3, 12])
def test_a_fault_of_the_template_is_one_finding(crawl, check, parts, count):
    site = crawl(many(count, **parts))
    assert found(site) == [(check, "/", count)]
    assert f"On {count} pages" in site.audit()["detail"][0]
    pages = site.audit(per_page=True).filter(finding=1)
    assert sorted(pages["url"]) == sorted(site.pages.filter(status=200)["url"])


def test_a_fault_of_most_pages_is_one_finding_though_its_evidence_differs(crawl):
    routes = many(12) | {f"/{n}": doc(f"item {n}", title=f"Item {n} | {prose(0, 12)}") for n in range(1, 12)}
    site = crawl(routes)
    assert found(site) == [("title_too_long", "/1", 11)]
    assert site.audit(per_page=True)["detail"].n_unique() == 11


def test_a_few_pages_with_the_same_slip_are_each_a_finding(crawl):
    site = crawl(many(12) | {f"/{n}": doc(f"item {n}", description=None) for n in (1, 2, 3)})
    assert found(site) == [("description_missing", f"/{n}", 1) for n in (1, 2, 3)]


def test_a_linked_logo_without_alt_is_one_finding(crawl):
    site = crawl(many(4, footer=link("/", '<img src="/logo.png">')))
    assert found(site) == [("image_alt_missing", "/", 4)]


def test_titles_made_too_long_by_the_name_of_the_site_are_one_finding(crawl):
    titles = {f"/{n}": f"{prose(n, 8)} | A company with a long name" for n in (1, 2, 3)}
    site = crawl(many(12) | {path: doc(path, title=title) for path, title in titles.items()})
    assert found(site) == [("title_too_long", "/1", 3)]
    assert 'fits without "| A company with a long name"' in site.audit()["detail"][0]


def test_the_links_into_a_missing_folder_are_one_finding(crawl):
    routes = {
        "/a": doc("a", "/gone", *[f"/old/{n}" for n in range(6)]),
        "/b": doc("b", *[f"/old/b{n}" for n in range(6)]),
    }
    site = crawl(clean() | routes)
    assert found(site) == [("broken_link", "/a", 2), ("broken_link", "/a", 1)]
    assert "/old/ works. 12 such cases on 2 pages" in site.audit()["detail"][0]
    assert site.audit(per_page=True).filter(finding=1)["target"].n_unique() == 12


def test_many_faults_of_a_kind_on_one_page_are_one_finding(crawl):
    site = crawl(clean() | {"/a": doc("a", body="".join(f'<img src="/{n}.png">' for n in range(10)))})
    assert found(site) == [("image_alt_missing", "/a", 1)]
    assert "10 such cases on this page" in site.audit()["detail"][0]
    assert site.audit(per_page=True).height == 10


def test_a_heading_of_the_template_is_one_finding(crawl):
    site = crawl(
        many(25) | {f"/{n}": doc(f"item {n}", body=f"<h1>Our shop</h1><h3>Part {n}</h3>") for n in range(1, 11)}
    )
    assert found(site) == [("h1_multiple", "/1", 10), ("heading_skip", "/1", 10)]


def test_a_table_of_contents_is_not_thin(crawl):
    paths = [f"/{n}" for n in range(1, 6)]
    contents = "".join(f"<li>{link(path, 'Part')}</li>" for path in paths)
    assert found(crawl(many(6) | {"/": doc("home", text=None, body=f"<ul>{contents}</ul>")})) == []


def test_a_diagram_is_not_thin(crawl):
    drawing = "<svg>" + '<path d="M 0 0 L 10 10"/>' * 100 + "</svg>"
    assert found(crawl(clean() | {"/a": doc("a", text=None, body=drawing)})) == []


def test_an_alternate_named_by_an_old_url_is_one_finding(crawl):
    routes = {"/a": doc("a", head=alternates(en="/a", de="/b")), "/b": doc("b", head=alternates(en="/old", de="/b"))}
    assert found(crawl(clean() | routes | {"/old": redirect("/a")})) == [("hreflang_broken", "/b", 1)]


def test_a_redirect_to_a_dead_page_of_another_site_is_a_broken_link(crawl, serve):
    other = serve({})
    routes = clean() | {"/a": doc("a", "/go"), "/go": redirect(f"{other.origin}/gone")}
    assert found(crawl(routes, check_external=True, allow_hosts=[other.host])) == [("broken_external_link", "/a", 1)]


def test_a_redirect_to_no_url_fails(crawl):
    assert found(crawl(clean() | {"/a": redirect("http://[host")})) == [("unreachable", "/a", 1)]


def test_a_file_canonical_on_every_page_is_one_finding_and_other_checks_still_work(crawl):
    routes = {f"/{n}": doc(n, head=canonical(f"file:///doc/{n}.html"), h1=None if n == "b" else n) for n in "ab"}
    site = crawl(routes | {"/": doc("home", "/a", "/b", head=canonical("file:///doc/index.html"))})
    assert found(site) == [("canonical_invalid", "/", 3), ("h1_missing", "/b", 1)]


def test_a_preview_whose_canonicals_name_the_published_site_is_audited(tmp_path):
    for name, hrefs in {"index": ["a.html"], "a": []}.items():
        head = canonical(f"https://example.com/{name.removesuffix('index')}")
        (tmp_path / f"{name}.html").write_text(doc(name, *hrefs, head=head, h1=None if name == "a" else name))
    assert found(sa.crawl(tmp_path, progress=False)) == [("h1_missing", "/a.html", 1)]


def test_a_shop_variant_is_no_orphan_and_no_duplicate(crawl):
    product = doc("tent", head=canonical("/products/y"))
    routes = {"/": doc("home", "/collections/x/products/y"), "/collections/x/products/y": product}
    assert found(crawl(routes | {"/products/y": product} | sitemap("/", "/products/y"))) == []


def test_index_html_is_the_home_page_and_its_faults_count_once(crawl):
    home = doc("home", "/a", "/gone", "/index.html", description=None)
    assert found(crawl({"/": home, "/index.html": home, "/a": doc("a")})) == [
        ("broken_link", "/", 1),
        ("description_missing", "/", 1),
        ("duplicate_url", "/index.html", 1),
    ]


def test_the_pages_of_a_list_may_share_a_title(crawl):
    paths = ["/blog/", "/blog/page/2/", "/blog/page/3/", "/blog/?page=4"]
    routes = {path: doc("the blog", text=prose(path)) for path in paths}
    assert found(crawl(routes | {"/": doc("home", *paths)})) == []


def test_products_told_apart_by_a_parameter_may_not(crawl):
    routes = {f"/item?id={n}": doc(f"item {n}", title="Our shop") for n in (1, 2)}
    assert [check for check, *_ in found(crawl(routes | {"/": doc("home", *routes)}))] == ["title_duplicate"] * 2


def test_a_copy_of_a_near_duplicate_names_its_twin(crawl):
    story = prose(1, 300)
    edited = doc("b", text=f"{story} and more")
    site = crawl({"/": doc("home", "/a", "/b", "/c"), "/a": doc("a", text=story), "/b": edited, "/c": edited})
    assert found(site) == [("duplicate_content", "/c", 1), ("near_duplicate", "/b", 1)]
    assert [target[-2:] for target in site.audit()["target"]] == ["/b", "/a"]


def test_a_redirect_to_a_dead_page_is_one_finding(crawl):
    site = crawl(clean() | {"/a": doc("a", "/old"), "/old": redirect("/older"), "/older": redirect("/gone")})
    assert found(site) == [("broken_link", "/a", 1)]
    assert "404" in site.audit()["detail"][0]


def test_pages_in_the_sitemap_that_link_only_to_each_other_are_orphans(crawl):
    routes = {"/x": doc("x", "/y"), "/y": doc("y", "/x")} | sitemap("/", "/a", "/b", "/x", "/y")
    assert found(crawl(clean() | routes)) == [("orphan_page", "/x", 1), ("orphan_page", "/y", 1)]


def test_a_soft_404_gets_no_other_findings(crawl):
    routes = clean() | {"/a": doc("a", "/x", "/y")}
    lost = "<title>Hoppla</title><p>Hier gibt es nichts.</p>"
    site = crawl(lambda request: routes.get(request.path, lost))
    assert found(site) == [("soft_404", "/x", 1), ("soft_404", "/y", 1)]


def test_a_list_has_no_orphans_and_reports_its_dead_urls(serve):
    origin = serve(clean() | {"/old": redirect("/lost")}).origin
    site = sa.crawl([origin + path for path in ("/a", "/b", "/gone", "/old")], progress=False)
    assert sorted(found(site)) == [("client_error", "/gone", 1), ("client_error", "/lost", 1)]


def test_a_crawl_cut_short_says_so_and_invents_nothing(crawl):
    routes = many(12) | {"/1": doc("first", "/11#part", footer=None)} | sitemap("/", *[f"/{n}" for n in range(1, 12)])
    site = crawl(routes, max_pages=3)
    assert found(site) == [("crawl_incomplete", "/", 1)]
    assert site.health == 100
    assert "3 of about 12" in site.audit()["detail"][0]
    assert "3 of about 12" in site.health.note
    assert "3 of about 12" in repr(site.health)


def test_a_page_retired_since_the_last_snapshot_is_no_fault(serve, tmp_path):
    server = serve(clean())
    sa.crawl(server.url, store=tmp_path, progress=False)
    server.routes |= {"/": doc("home", "/a"), "/b": Reply("", 410)}
    for _ in range(2):
        site = sa.crawl(server.url, store=tmp_path, progress=False)
        assert (found(site), site.health) == ([], 100)


def test_blocked_is_not_broken(crawl):
    walls = {"/x": Reply("", 429), "/y": Reply("", 401), "/z": Reply("<title>Just a moment...</title>", 503)}
    site = crawl(clean() | walls | {"/a": doc("a", *walls)} | sitemap("/", "/a", "/b", *walls), retries=0)
    assert set(site.audit()["check"]) == {"crawl_blocked"}
    assert site.health == 100


def test_the_summary_ranks_by_severity_and_then_by_pagerank(crawl):
    routes = many(6) | {
        "/": doc("home", *[f"/{n}" for n in range(1, 6)], h1=None, lang=None),
        "/1": doc("one", description=None),
        "/2": doc("two", description=None, title=None),
    }
    site = crawl(routes)
    summary = site.audit_summary()
    assert summary.select("check", "severity", "findings", "pages").rows() == [
        ("title_missing", "error", 1, 1),
        ("h1_missing", "warning", 1, 1),
        ("description_missing", "warning", 2, 2),
        ("lang_missing", "notice", 1, 1),
    ]
    assert summary["pagerank"][1] == pytest.approx(site.graph.nodes["pagerank"][0])
    assert site.audit()["check"].unique(maintain_order=True).to_list() == summary["check"].to_list()


def test_health_follows_its_formula(crawl):
    site = crawl(clean() | {"/a": doc("a", "/gone", "/lost", description=None, lang=None)})
    scores = pl.Series([1, 0.6 * 0.9 * 0.98, 1, 0, 0], strict=False)
    expected = 50 * scores.mean() + 50 * (scores * site.graph.nodes["pagerank"]).sum()
    assert expected - 0.1 < site.health <= expected
    assert pickle.loads(pickle.dumps(site.health)) == site.health


def test_the_same_fault_weighs_less_on_a_larger_site_but_never_nothing(crawl):
    small, large = (crawl(many(count) | {"/1": doc("one", lang=None)}).health for count in (3, 100))
    assert 99 < small < large < 100


@pytest.mark.parametrize(
    ("routes", "check", "scored"),
    [(disallow("/"), "site_not_indexable", False), ({"/": Reply("", 500)}, "server_error", True)],
)
def test_a_crawl_that_read_nothing_scores_zero(crawl, routes, check, scored):
    site = crawl(routes, retries=0)
    assert found(site) == [(check, "/", 1)]
    assert site.health == 0
    assert (site.health.note is None) == scored


def test_a_crawl_without_rows_has_frames_with_columns(demo):
    capture = demo._capture
    empty = {name: table.clear() for name, table in capture.tables.items()}
    site = sa.Site(type(capture)(capture.stats, empty))
    assert site.audit().schema == demo.audit().schema
    assert site.audit_summary().schema == demo.audit_summary().schema
    assert (site.audit().height, site.health) == (0, 0)


def test_a_saved_crawl_gives_the_same_audit(demo, tmp_path):
    demo.save(tmp_path / "store")
    assert sa.load(tmp_path / "store").audit(per_page=True).equals(demo.audit(per_page=True))


def test_checks_are_chosen_by_name_category_or_severity(demo):
    assert set(demo.audit("titles")["check"]) == {"title_missing", "title_duplicate"}
    assert set(demo.audit(["error", "deep_page"])["check"]) == {"title_missing", "broken_link", "deep_page"}
    assert demo.audit("all").equals(demo.audit())
    assert demo.audit([]).columns == COLUMNS


def test_a_check_of_your_own_is_an_expression(demo):
    press = sa.Check(
        "press", pl.col("url").str.ends_with("/press/"), severity="error", fix="Write", detail=pl.col("h1")
    )
    h1 = demo.pages.filter(press.find)["h1"].item()
    assert demo.audit(press).select("check", "severity", "detail", "fix").rows() == [("press", "error", h1, "Write")]
    assert demo.audit(["all", press]).height == demo.audit().height + 1
    assert found(demo, press.find.alias("bare")) == [("bare", "/press/", 1)]


def test_a_check_of_your_own_is_a_function(demo):
    def links_to_pricing(site):
        """Links to the price list."""
        return site.links.filter(pl.col("target").str.ends_with("/pricing/")).select("target", url="source")

    finding = demo.audit(links_to_pricing).row(0, named=True)
    assert (finding["check"], finding["pages"]) == ("links_to_pricing", links_to_pricing(demo)["url"].n_unique())
    assert finding["detail"].startswith("Links to the price list.")
    assert demo.audit_summary([links_to_pricing])["findings"].to_list() == [1]


@pytest.mark.parametrize(
    ("checks", "error", "message"),
    [
        ("titel_missing", ValueError, "did you mean 'title_missing'"),
        ([3], TypeError, "3 is not a check"),
        (sa.Check("mine", pl.col("price") > 1), ValueError, "'mine' cannot run.*price"),
        (sa.Check("mine", lambda site: [1]), TypeError, "frame with a url column"),
        (sa.Check("mine", lambda site: pl.DataFrame({"url": ["/nowhere"]})), ValueError, "'/nowhere'"),
    ],
)
def test_a_wrong_check_is_named(demo, checks, error, message):
    with pytest.raises(error, match=message):
        demo.audit(checks)


def test_a_wrong_severity_is_named():
    with pytest.raises(ValueError, match="'fatal'; use one of error, warning, notice"):
        sa.Check("mine", pl.lit(True), severity="fatal")


def test_your_check_replaces_a_built_in_one_of_its_name_but_not_another_of_yours(demo):
    deep = sa.Check("deep_page", pl.col("depth") > 99)
    assert found(demo, ["structure", deep]) == [row for row in found(demo, "structure") if row[0] != "deep_page"]
    assert demo.audit_summary([pl.col("depth") == 0, pl.col("depth") == 5]).height == 2
