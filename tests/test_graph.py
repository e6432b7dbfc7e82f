"""Ranks, structure and editing."""

import math
import random

import networkx as nx
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from serving import page, redirect

import siteanalysis as sa

METHODS = "orphans broken_links duplicates clusters soft404s traps dead_ends communities components hubs centrality"


def build(*edges, nodes=()):
    graph = sa.Graph()
    for url in [*nodes, *(end for edge in edges for end in edge[:2])]:
        graph.add_node(url)
    for edge in edges:
        graph.add_edge(*edge)
    return graph


def column(frame, name):
    return dict(frame.select("url", name).rows())


def as_networkx(graph):
    other = nx.DiGraph()
    other.add_nodes_from(graph.nodes["url"])
    other.add_weighted_edges_from(graph.edges.rows())
    return other


def tangle(seed, size=60):
    draw = random.Random(seed)
    names = [f"n{index}" for index in range(size)]
    return build(*((*draw.sample(names, 2), draw.choice([0.5, 1, 3])) for _ in range(2 * size)), nodes=names)


@pytest.mark.parametrize("seed", [None, 1, 2, 3])
def test_ranks_agree_with_networkx(demo, seed):
    graph = tangle(seed) if seed else demo.graph
    other = as_networkx(graph)
    assert column(graph.nodes, "pagerank") == pytest.approx(nx.pagerank(other, tol=1e-14, max_iter=500), abs=1e-10)
    for name, scores in zip(["hub_score", "authority_score"], nx.hits(other, tol=1e-14), strict=True):
        unit = {url: score / math.hypot(*scores.values()) for url, score in scores.items()}
        assert column(graph.nodes, name) == pytest.approx(unit, abs=1e-8)
    assert column(graph.centrality(), "betweenness") == pytest.approx(
        nx.betweenness_centrality(other, normalized=False)
    )
    assert graph.igraph.pagerank(weights="weight") == pytest.approx(graph.nodes["pagerank"].to_list())
    assert column(graph.nodes, "in_links") == dict(other.in_degree)
    assert graph.nodes.select(pl.min("pagerank_score"), top=pl.max("pagerank_score")).row(0) == (0, 100)


def test_hits_separates_two_sections_of_nearly_equal_density():
    graph = build(*((hub, f"{hub}{n}") for hub, size in (("a", 1000), ("b", 999)) for n in range(size)))
    assert graph.hubs(2)["hub_score"].to_list() == pytest.approx([1, 0], abs=1e-6)


def test_link_roles():
    graph = build(("hub", "a"), ("hub", "both"), ("both", "a"), nodes=["x", "y"])
    roles = {"hub": "hub", "a": "authority", "both": "power", "x": "peripheral", "y": "peripheral"}
    assert column(graph.nodes, "link_role") == roles
    assert set(build(("a", "b"), ("b", "a")).nodes["link_role"]) == {"balanced"}
    assert set(build(*((str(n), str((n + 1) % 7)) for n in range(7))).nodes["link_role"]) == {"balanced"}
    assert graph.authorities(1)["url"].to_list() == ["a"]


def test_edges_are_distinct_followable_links_and_redirects(crawl):
    home = page("/a", "/a#x", "/", "/old", "http://elsewhere.invalid/", body='<a rel="nofollow" href="/b">b</a>')
    site = crawl({"/": home, "/a": page(), "/old": redirect("/b"), "/b": page()})
    edges = site.graph.edges.with_columns(pl.col("source", "target").str.strip_prefix(site.stats.seed_url))
    assert edges.rows() == [("", "a", 1), ("", "old", 1), ("old", "b", 1)]
    assert site.graph.node("/")["external_link_ratio"] == pytest.approx(1 / 6)
    assert site.graph.dead_ends()["url"].str.tail(2).to_list() == ["/a", "/b"]


def test_path_counts_clicks_and_not_redirects(crawl):
    hops = {"/r1": redirect("/r2"), "/r2": redirect("/end")}
    graph = crawl({"/": page("/a", "/r1"), "/a": page("/end"), "/end": page(), **hops}).graph
    assert graph.path("/", "/end")["anchor"].to_list() == [None, "/r1", None, None]
    assert graph.path("/end", "/").is_empty()
    assert graph.path("/a", "/a").height == 1
    with pytest.raises(KeyError, match="/nowhere"):
        graph.path("/", "/nowhere")


def test_communities_and_components_repeat_and_leave_randomness_alone():
    cliques = [(f"{name}{i}", f"{name}{j}") for name, n in (("a", 6), ("b", 5)) for i in range(n) for j in range(n)]
    graph, state = build(*cliques, ("a0", "b0"), nodes=["z"]), random.getstate()
    expected = {"z": 2} | {url: "ab".index(url[0]) for url, _ in cliques}
    assert column(graph.communities(), "community") == column(graph.components(), "strong_component") == expected
    assert set(graph.components()["component"]) == {0, 1}
    assert random.getstate() == state
    assert_frame_equal(tangle(1).communities(), tangle(1).communities())


def test_sampled_betweenness_is_close(monkeypatch):
    exact = tangle(1, 400).centrality()["betweenness"]
    monkeypatch.setattr("siteanalysis.graph.structure._EDGE_VISITS", 150_000)
    sampled = tangle(1, 400).centrality()["betweenness"]
    assert 0.85 < pl.select(pl.corr(exact, sampled)).item() < 1
    assert sampled.sum() == pytest.approx(exact.sum(), rel=0.2)


@pytest.mark.parametrize("nodes", [[], ["a"], ["a", "b"]])
def test_graphs_without_edges_keep_their_columns(demo, nodes, tmp_path):
    graph = build(nodes=nodes)
    for name in METHODS.split():
        assert getattr(graph, name)().schema == getattr(demo.graph, name)().schema, name
    for name in ("nodes", "edges", "duplicate_clusters", "content_clusters"):
        assert getattr(graph, name).schema == getattr(demo.graph, name).schema, name
    assert graph.nodes["pagerank"].sum() == bool(nodes)
    assert nx.read_graphml(graph.to_graphml(tmp_path / "g.graphml")).number_of_nodes() == len(nodes)
    assert graph.to_excel(tmp_path / "g.xlsx").exists()
    assert (graph.limit_reached, graph.session_stats.pages_fetched) == (False, 0)


def test_adding_again_keeps_depth_and_the_higher_weight():
    graph = sa.Graph()
    for arguments in [("a", 0, 200), ("b", 3), ("b", 1, 404), ("b", 2, 0)]:
        graph.add_node(*arguments)
    for weight in (2, 5, 3):
        graph.add_edge("a", "b", weight)
    assert graph.nodes.select("depth", "status").rows() == [(0, 200), (3, 404)]
    assert graph.edges.rows() == [("a", "b", 5)]
    assert graph.node("a")["broken_links"] == ["b"]


def test_metrics_follow_changes():
    graph = build(("a", "b"), ("b", "c"), nodes=["a", "d"])
    assert (graph.node("c")["depth"], graph.orphans()["url"].to_list()) == (2, ["d"])
    graph.update_node("c", {"pageRank": 0.85}, word_count=1500)
    assert (graph.node("c")["pagerank"], graph.igraph.ecount()) == (0.85, 2)
    graph.add_edge("a", "c")
    graph.add_edge("a", "d")
    assert (graph.node("c")["depth"], graph.node("c")["word_count"], graph.igraph.ecount()) == (1, 1500, 4)
    assert graph.nodes["pagerank"].sum() == pytest.approx(1)
    assert graph.orphans().is_empty()


def test_a_large_graph_is_built_one_call_at_a_time():
    graph = build(*((f"/{n // 2}", f"/{n}") for n in range(1, 100_000)))
    assert graph.nodes.select(pl.len(), pl.max("depth")).row(0) == (100_000, 17)


@pytest.mark.parametrize(
    ("change", "error", "named"),
    [
        (lambda graph: graph.add_edge("a", "nowhere"), KeyError, "nowhere"),
        (lambda graph: graph.add_edge("a", "b", -1), ValueError, "-1"),
        (lambda graph: graph.add_edge("a", "b", math.nan), ValueError, "nan"),
        (lambda graph: graph.add_node("c", depth="deep"), ValueError, "deep"),
        (lambda graph: graph.add_node("c", depth=2**40), ValueError, "depth"),
        (lambda graph: graph.add_node(7), TypeError, "7"),
        (lambda graph: graph.update_node("a", title="x", colour="red"), ValueError, "colour"),
        (lambda graph: graph.what_if(("a", "b")), ValueError, "not a link"),
        (lambda graph: graph.hubs(-1), ValueError, "-1"),
        (lambda graph: graph.parse_edge_key('["a"]'), ValueError, "edge key"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(change, error, named):
    graph = build(("a", "b"))
    with pytest.raises(error, match=named):
        change(graph)
    assert graph.to_json() == build(("a", "b")).to_json()


def test_editing_leaves_the_site_and_copies_alone():
    site = sa.crawl(sa.demo_site(), progress=False)
    pages, audit, copy, nodes = site.pages.clone(), site.audit(), site.graph.copy(), site.graph.nodes
    site.graph.igraph.delete_vertices(0)
    site.graph.add_node("/new", status=200)
    site.graph.add_edge("/", "/new")
    site.graph.update_node("/", title="Changed")
    assert site.graph.nodes["depth"].to_list() == [*nodes["depth"], 1]
    assert_frame_equal(site.graph.broken_links(), copy.broken_links())
    assert_frame_equal(site.pages, pages)
    assert_frame_equal(site.audit(), audit)
    assert_frame_equal(copy.nodes, nodes)
    assert copy.igraph.vcount() == pages.height


def test_what_if(demo):
    graph, orphan = demo.graph, demo.graph.node("/partners/")
    result = graph.what_if("/", "/partners/")
    first = result.row(0, named=True)
    assert (first["url"], first["depth_before"], first["depth_after"]) == (orphan["url"], None, 1)
    other = as_networkx(graph)
    other.add_edge(demo.stats.seed_url, orphan["url"])
    assert column(result, "pagerank_after") == pytest.approx(nx.pagerank(other, tol=1e-14, max_iter=500))
    assert graph.node("/partners/") == orphan
    assert_frame_equal(graph.what_if(pl.DataFrame({"source": ["/"], "target": ["/partners/"]})), result)
    assert graph.what_if([("/", "/guides/winter-storage/")])["depth_change"].min() == -4


def test_collapsing_moves_inbound_edges():
    graph = build(("home", "a"), ("x", "a"), ("home", "x"), ("home", "y"), ("y", "copy"), ("copy", "leaf"))
    for url in ("a", "copy"):
        graph.update_node(url, html="<p>The very same words stand on both of these pages.</p>")
    assert graph.collapse_duplicates() is graph
    node = graph.node("copy")
    assert (node["in_links"], node["is_collapsed"], node["collapse_into"]) == (0, True, "a")
    assert (graph.node("a")["in_links"], graph.node("a")["is_cluster_primary"]) == (3, True)
    assert graph.orphans().is_empty()
    assert_frame_equal(graph.copy().collapse_duplicates().nodes, graph.nodes)


def test_ranks_and_orphans_need_no_text(crawl, monkeypatch):
    site = crawl({"/": page("/a"), "/a": page(), "/b": page()}, extra_urls=["/b"])
    monkeypatch.setattr("siteanalysis.frames.content.read_bodies", None)
    assert (site.graph.orphans().height, site.graph.centrality().height, site.graph.broken_links().height) == (1, 3, 0)


def test_the_card_keeps_urls_as_text():
    graph = build(("<script>", "b"))
    assert repr(graph) == "<Graph: 2 nodes, 1 edges>"
    assert "&lt;script&gt;" in graph._repr_html_()
