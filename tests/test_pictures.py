"""What a picture draws and what it leaves out."""

import polars as pl
import pytest
from hostile import ATTACK, hostile_site, odd_sites, unescaped
from serving import Server, page

import siteanalysis as sa
from siteanalysis.views.folders import Folders
from siteanalysis.views.picture import plot


def pairs(picture):
    labels = picture.nodes["label"]
    return {(labels[source], labels[target]) for source, target in picture.edges["source", "target"].rows()}


def by_hand(*edges):
    graph = sa.Graph()
    for name in sorted(set("".join(edges))):
        graph.add_node(name)
    for source, target in edges:
        graph.add_edge(source, target)
    return graph


@pytest.fixture(scope="module")
def library():
    """Six shelves of forty books. Every book links to the next three, and to the home page from its text."""
    shelves = "abcdef"
    routes = {"/": page(*(f"/{shelf}/" for shelf in shelves))}
    for shelf in shelves:
        routes[f"/{shelf}/"] = page(*(f"/{shelf}/{n}.html" for n in range(40)))
        for n in range(40):
            routes[f"/{shelf}/{n}.html"] = page("/", *(f"/{shelf}/{(n + k) % 40}.html" for k in (1, 2, 3)))
    with Server(routes) as server:
        return sa.crawl(server.url, progress=False, traps=False)


def test_navigation_is_left_out_but_for_the_first_link_to_a_page(crawl):
    menu = '<nav><a href="/">Home</a><a href="/a">A</a><a href="/b">B</a></nav>'
    site = crawl({"/": page(body=menu), "/a": page("/b", body=menu), "/b": page(body=menu)})
    assert pairs(site.plot()) == {("/", "/a"), ("/", "/b"), ("/a", "/b")}
    assert "Left out 3 navigation links" in repr(site.plot())
    assert site.plot(navigation=True).edges.height == 6


def test_a_link_that_most_pages_have_is_navigation_though_unmarked(library):
    picture = library.plot(max_nodes=300)
    assert picture.nodes.height == 247
    assert not [pair for pair in pairs(picture) if pair[1] == "/"]
    assert "Left out 240 navigation links" in repr(picture)
    assert picture.edges.height == 3 * 247 and "Drew the strongest 741 of 966" in repr(picture)


def test_a_large_site_is_grouped_by_folder(library):
    picture = library.plot()
    assert dict(picture.nodes["label", "pages"].rows()) == {"/": 1} | {f"/{shelf}/ (41)": 41 for shelf in "abcdef"}
    assert picture.nodes["size"].sum() == pytest.approx(1)
    assert "247 pages are grouped into 7 folders" in repr(picture)


def test_other_ways_to_shrink_a_large_site(library):
    assert library.plot(group="community").nodes["pages"].sum() == 247
    leading = library.plot(group=None, max_nodes=7)
    assert set(leading.nodes["url"]) == set(library.graph.nodes.top_k(7, by="pagerank")["url"])
    assert "7 of 247 pages" in repr(leading)
    assert "Left out the" in repr(library.plot(group="community", max_nodes=2))


def test_the_crawl_tree_stays_a_tree_when_it_is_cut(demo, library):
    for picture in (demo.plot("tree"), library.plot("tree", max_nodes=20)):
        assert sorted(picture.edges["target"]) == list(range(1, picture.nodes.height))
    assert "Left out 3 pages that no link path" in repr(demo.plot("tree"))


def test_the_folder_tree(crawl, library):
    site = crawl({"/": page("/a/", "/a/b/1", "/a/b/2", "/lone/")})
    assert pairs(site.plot("folders")) == {
        ("/ (5)", "/a/ (3)"),
        ("/ (5)", "/lone/"),
        ("/a/ (3)", "/a/b/ (2)"),
        ("/a/b/ (2)", "/a/b/1"),
        ("/a/b/ (2)", "/a/b/2"),
    }
    assert library.plot("folders").nodes["pages"].to_list() == [247, *[41] * 6]


def test_sections_look_inside_a_folder_that_holds_the_whole_site():
    paths = ["", *(f"docs/en/{part}/{n}" for part in "ab" for n in range(3))]
    sections = Folders(pl.Series([f"http://x/{path}" for path in paths])).sections()
    assert sections.unique(maintain_order=True).to_list() == ["http://x/", "http://x/docs/en/a/", "http://x/docs/en/b/"]


def test_a_neighbourhood_has_links_in_on_the_left_and_out_on_the_right(library):
    picture = library.plot(around="/a/5.html")
    assert set(picture.nodes.filter(pl.col("x") < 0.5)["label"]) == {"/a/", "/a/2.html", "/a/3.html", "/a/4.html"}
    assert set(picture.nodes.filter(pl.col("x") > 0.5)["label"]) == {"/", "/a/6.html", "/a/7.html", "/a/8.html"}
    crowded = library.plot(around="/")
    assert {("/", f"/{shelf}/") for shelf in "abcdef"} <= pairs(crowded)
    assert "26 of 246 neighbours" in repr(crowded)


@pytest.mark.parametrize("color", ["folder", "status", "depth", "community", "topic", "pagerank", "link_role"])
def test_the_legend_explains_every_colour(demo, color):
    picture = demo.plot(color=color, size="word_count")
    assert set(picture.legend) == set(picture.nodes["color"])
    assert len(set(picture.legend.values())) == len(picture.legend) > 1
    assert [node["color"] for node in picture.network.nodes] == [picture.legend[c] for c in picture.nodes["color"]]


def test_colour_and_size_follow_the_pages(demo):
    nodes = demo.plot(color="status", size="in_links").nodes.join(demo.graph.nodes, "url")
    assert set(nodes.filter(color="Broken")["status"]) == {404}
    assert (nodes["size"] == nodes["in_links"]).all()


def test_a_picture_is_the_same_each_time_and_self_contained(demo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    html = demo.plot()._repr_html_()
    assert html == demo.plot()._repr_html_()
    assert len(html) < 300_000 and "https://" not in html
    assert [demo.plot().save("graph.html")] == list(tmp_path.iterdir())


def test_a_graph_built_by_hand_keeps_every_edge():
    edges = ["AB", "BC", "CA", "DA", "AC"]
    graph = by_hand(*edges)
    picture = plot(graph)
    assert pairs(picture) == set(map(tuple, edges)) and not picture.notes
    assert picture.nodes["size"].to_list() == graph.nodes["pagerank"].to_list()
    assert pairs(plot(graph, around="D")) == {("D", "A")}
    assert pairs(plot(graph, "tree")) == {("A", "B"), ("A", "C")}
    assert plot(graph, "folders").nodes.height >= 4
    graph.add_edge("B", "D")
    assert ("B", "D") in pairs(plot(graph))


def test_an_edited_or_imported_graph_is_drawn_as_it_now_is(demo):
    edited = demo.graph.copy()
    edited.add_edge("/", "/offers/spring-bundle/")
    assert ("/", "/offers/spring-bundle/") in pairs(plot(edited))
    assert plot(sa.Graph.from_json(demo.graph.to_json())).nodes.height == demo.pages.height


@pytest.mark.parametrize("kind", ["links", "tree", "folders"])
def test_an_empty_graph_says_so(kind):
    assert "no pages to draw" in plot(sa.Graph(), kind)._repr_html_()


@pytest.mark.parametrize("name", odd_sites())
def test_odd_sites_are_drawn(crawl, name):
    site = crawl(odd_sites()[name])
    for picture in (site.plot(), site.plot("tree"), site.plot("folders"), site.plot(around="/", color="topic")):
        assert picture.nodes.height
        assert picture.nodes.select(pl.all_horizontal(pl.col("x", "y").is_between(0, 1)).all()).item()
        assert picture.nodes["label"].str.len_chars().max() < 50


def test_markup_in_a_title_stays_text(crawl):
    picture = crawl(hostile_site()).plot(color="title")
    assert picture.network.nodes[0]["title"].startswith(ATTACK)
    assert not unescaped(picture._repr_html_())


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"kind": "pie"}, ValueError, "'tree'.*not 'pie'"),
        ({"size": "title"}, ValueError, "'pagerank'.*not 'title'"),
        ({"color": "red"}, ValueError, "'folder'.*not 'red'"),
        ({"group": "topic"}, ValueError, "'community'.*not 'topic'"),
        ({"kind": "neighborhood"}, ValueError, "around="),
        ({"max_nodes": 10**6}, ValueError, "2 to 1,000"),
        ({"height": "100%"}, ValueError, "whole number"),
        ({"around": "/nowhere"}, KeyError, "'/nowhere' is not among"),
    ],
)
def test_wrong_arguments_name_the_remedy(demo, options, error, message):
    with pytest.raises(error, match=message):
        demo.plot(**options)
