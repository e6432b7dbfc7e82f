"""Crawlith's JSON, GraphML, CSV and Excel."""

import csv
import json

import networkx as nx
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import siteanalysis as sa

HOME, CAFE, COPY, LOST = (f"https://example.com/{path}" for path in ("", "café", "copy", "lost"))
CRAWLITH = {
    "nodes": [
        {"url": LOST, "depth": 0, "status": 200, "somethingNew": 1},
        {"url": HOME, "depth": 0, "status": 200, "pagerankScore": 12.5, "authScore": 0.25, "simhash": str(2**64 - 1)},
        {"url": CAFE, "depth": 1, "status": 200, "duplicateClusterId": "d", "duplicateType": "near", "clusterId": 4},
        {"url": COPY, "depth": 1, "status": 0, "inLinks": 99, "duplicateClusterId": "d", "duplicateType": "near"},
    ],
    "edges": [{"source": HOME, "target": CAFE}, {"source": HOME, "target": COPY, "weight": 2}],
    "duplicateClusters": [{"id": "d", "type": "near", "size": 2, "representative": CAFE, "severity": "high"}],
    "contentClusters": [{"id": 4, "count": 1, "primaryUrl": CAFE, "risk": "low"}],
}
TITLES = ["=1+1", "{=1+1}", "+1", "-1", "@SUM(A1)", "\t=1", 'a "b" <c> & d\x01', "日本語", "x" * 40_000]


@pytest.fixture
def titled():
    graph = sa.Graph()
    for index, title in enumerate(TITLES):
        graph.add_node(f"/?a={index}&b", title=title, h1="after")
        graph.add_edge("/?a=0&b", f"/?a={index}&b", 2)
    return graph


def test_reading_crawlith():
    graph = sa.Graph.from_json(CRAWLITH)
    home, copy = graph.node("/"), graph.node(COPY)
    assert (home["pagerank_score"], home["authority_score"], home["simhash"]) == (12.5, 0.25, str(2**64 - 1))
    assert (copy["status"], copy["in_links"]) == (None, 1)
    assert graph.edges["weight"].to_list() == [1, 2]
    assert graph.orphans()["url"].to_list() == [LOST]
    assert graph.clusters()["url"].to_list() == [CAFE]
    written = graph.to_json()
    assert written.keys() == CRAWLITH.keys()
    assert all(written[key] == CRAWLITH[key] for key in ("duplicateClusters", "contentClusters"))
    assert written["nodes"][3]["status"] == 0 and "canonical" not in written["nodes"][3]
    assert graph.collapse_duplicates().edges.rows() == [(HOME, CAFE, 2)]
    assert graph.node(HOME)["authority_score"] == 0


def test_a_crawl_survives_the_round_trip(demo, tmp_path):
    graph = demo.graph
    written = graph.to_json(tmp_path / "graph.json")
    read = sa.Graph.from_json(tmp_path / "graph.json")
    assert read.to_json() == written == json.loads(json.dumps(written, allow_nan=False))
    assert {"pageRank", "pageRankScore", "soft404Score", "inLinks", "crawlTrapFlag"} <= written["nodes"][0].keys()
    assert_frame_equal(read.nodes, graph.nodes)
    for name in ("orphans", "soft404s", "traps", "hubs"):
        assert_frame_equal(getattr(read, name)(), getattr(graph, name)())
    assert sorted(read.duplicates()[:, :5].rows()) == sorted(graph.duplicates()[:, :5].rows())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_files_as_editors_save_them(encoding, tmp_path):
    text, path = json.dumps(CRAWLITH, indent=2, ensure_ascii=False).replace("\n", "\r\n"), tmp_path / "graph.json"
    path.write_bytes(text.encode(encoding))
    for source in (str(path), path.read_bytes(), f"\ufeff\n{text}"):
        assert sa.Graph.from_json(source).nodes["url"].to_list() == [LOST, HOME, CAFE, COPY]


@pytest.mark.parametrize(
    ("source", "named"),
    [
        ('{"nodes": [', "line 1"),
        ("", "not valid JSON"),
        ("[]", "JSON object"),
        ("[" * 100_000, "not valid JSON"),
        ('{"nodes": [{"url": "é"}]}'.encode("cp1252"), "save it as UTF-8"),
        ({"nodes": 3}, "'nodes' must be a list"),
        ({"nodes": [{"depth": 1}]}, r"nodes\[0\] needs a string 'url'"),
        ({"nodes": [{"url": "a", "depth": "deep"}]}, "depth of 'a' cannot be 'deep'"),
        ({"nodes": [{"url": "a"}], "edges": [{"source": "a", "target": "b"}]}, r"edges\[0\] names 'b'"),
        ({"nodes": [], "contentClusters": [{"id": "x"}]}, "contentClusters"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_malformed_json_is_named(source, named):
    with pytest.raises(ValueError, match=named):
        sa.Graph.from_json(source)


@given(st.text(), st.text())
def test_edge_keys(source, target):
    assert sa.Graph.parse_edge_key(sa.Graph.edge_key(source, target)) == (source, target)
    assert sa.Graph.edge_key("a", "é") == '["a","é"]'


def test_graphml(titled, tmp_path):
    read = nx.read_graphml(titled.to_graphml(tmp_path / "graph.graphml"))
    assert [title for _, title in read.nodes(data="label")] == [title.replace("\x01", "") for title in TITLES]
    assert list(read.edges(data="weight")) == titled.edges.rows()
    home = read.nodes["/?a=0&b"]
    assert (home["pagerank"], home["noindex"], "status" in home) == (titled.nodes["pagerank"][0], False, False)


def test_csv_keeps_formulas_as_text(titled, tmp_path):
    with (titled.to_csv(tmp_path / "out") / "nodes.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [row["title"] for row in csv.DictReader(file)] == [f"'{title}" for title in TITLES[:6]] + TITLES[6:]
    assert (tmp_path / "out" / "edges.csv").exists()


def test_excel_keeps_formulas_as_text(titled, tmp_path):
    book = openpyxl.load_workbook(titled.to_excel(tmp_path / "graph.xlsx"))
    columns = {head.value: cells for head, *cells in book["nodes"].columns}
    assert [(cell.value, cell.data_type) for cell in columns["title"][:5]] == [(title, "s") for title in TITLES[:5]]
    assert {cell.value for cell in columns["h1"]} == {"after"}
    assert columns["pagerank"][0].data_type == "n" and "broken_links" in book.sheetnames
