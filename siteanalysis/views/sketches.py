"""Which nodes and edges each kind of picture shows, and what it leaves out.

Each function takes `pages`: a row for each node of the graph, with its `row` number, `value` (size) and `shade`.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import polars as pl

from siteanalysis.views.folders import Folders, parent
from siteanalysis.views.markup import count

if TYPE_CHECKING:
    from siteanalysis.graph.analysis import Analysis

MOST_GROUPS = 30
MOST_NEIGHBORS = 26
_EDGES_PER_NODE = 3
_FEW_EDGES = 100
_SITE_WIDE_FROM = 20  # pages; in a smaller graph, a node that most others link to is the point of the picture
_GROUP_NOTES = {
    "folder": "A page counts for the nearest folder shown.",
    "community": "Each is named for its leading page.",
}


@dataclass(frozen=True)
class Sketch:
    """`nodes` have a `row`, and a `group` name if they stand for several pages. `edges` join those rows."""

    shape: str
    nodes: pl.DataFrame
    edges: pl.DataFrame
    notes: list[str]


def link_graph(analysis: "Analysis", pages: pl.DataFrame, group: str | None, navigation: bool, limit: int) -> Sketch:
    """Pages or groups of pages, and the links between them."""
    edges, notes = _links(analysis, navigation)
    if group == "auto":
        group = None if pages.height <= limit else _best_grouping(analysis, pages, limit)
    if group:
        keys = _group_keys(analysis, pages, group, limit)
        nodes = _merged(pages, keys).sort("pages", descending=True, maintain_order=True)
        groups = count(nodes.height, group, "communities" if group == "community" else "")
        notes.insert(0, f"{count(pages.height, 'page')} are grouped into {groups}.")
        notes.insert(1, _GROUP_NOTES[group])
        if nodes.height > (most := min(limit, MOST_GROUPS)):
            notes.append(f"Left out the {nodes.height - most:,} smallest, with {nodes['pages'][most:].sum():,} pages.")
            nodes = nodes.head(most)
        homes = pl.lit(keys.replace_strict(nodes["key"], nodes["row"], default=None))
        edges = edges.select(homes.gather(pl.col(end)).alias(end) for end in ("source", "target"))
        edges = edges.filter(pl.col("source") != pl.col("target")).group_by("source", "target").len("links")
    else:
        ranking = [pl.col("row") != _start(analysis), -pl.col("pagerank")]
        nodes = pages.sort(ranking, maintain_order=True).head(limit).sort("row")
        if nodes.height < pages.height:
            notes.insert(0, f"Shows {limit:,} of {pages.height:,} pages: the start, then the highest PageRank.")
        edges = edges.filter(pl.col("source").is_in(rows := nodes["row"].implode()), pl.col("target").is_in(rows))
    kept = _strongest(edges, pages, nodes.height)
    if kept.height < edges.height:
        notes.append(f"Drew the strongest {kept.height:,} of {edges.height:,} connections.")
    return Sketch("web", nodes, kept, notes)


def crawl_tree(analysis: "Analysis", pages: pl.DataFrame, limit: int) -> Sketch:
    """Each page under the one that first leads to it."""
    tree = _first_links(analysis)
    below = dict.fromkeys([_start(analysis), *tree["target"]], 1)
    for source, target in reversed(tree.rows()):
        below[source] += below[target]
    weights = pl.DataFrame({"row": list(below), "below": list(below.values())}, {"row": pl.UInt32, "below": pl.Int64})
    # A page has more under it than any of those have, so the heaviest pages are always joined to the root.
    reached = pages.join(weights, "row", maintain_order="left")
    nodes = reached.sort("below", "pagerank", descending=True, maintain_order=True).head(limit).sort("row")
    notes = []
    if nodes.height < reached.height:
        notes.append(f"Shows the {limit:,} of {reached.height:,} pages that lead to the most others.")
    if unreached := pages.height - reached.height:
        notes.append(f"Left out {count(unreached, 'page')} that no link path from the start reaches.")
    return Sketch("tree", nodes, tree.filter(pl.col("target").is_in(nodes["row"].implode())), notes)


def folder_tree(pages: pl.DataFrame, limit: int) -> Sketch:
    """Folders under folders, and the pages too if there is room."""
    folders = Folders(pages["url"])
    has_room = pages.height + len(folders.sizes) <= limit
    chosen = list(folders.sizes)[: limit if has_room else min(limit, MOST_GROUPS)]
    keys = folders.assign(chosen)
    inside = pl.DataFrame({"group": chosen}).join(
        _merged(pages, keys).drop("group"), how="cross", maintain_order="left"
    )
    nodes = (
        inside.filter(pl.col("key").str.starts_with(pl.col("group")))
        .group_by("group", maintain_order=True)
        .agg(pl.col("pages", "value").sum(), pl.col("shade").sort_by(pl.col("key").str.len_chars(), "key").first())
        .with_columns(row=pl.int_range(pl.len(), dtype=pl.UInt32) + pages.height, url="group", title=None)
    )
    rows = dict(nodes.select("group", "row").rows())
    pairs = [(rows[above], rows[folder]) for folder in chosen if (above := parent(folder))]
    notes = []
    if has_room:
        leaves = pages.filter(pl.col("url") != keys)
        pairs += zip(keys.gather(leaves["row"]).replace_strict(rows), leaves["row"], strict=True)
        nodes = pl.concat([nodes, leaves], how="diagonal_relaxed")
    else:
        notes.append(f"The {pages.height:,} pages are not drawn; a folder counts all that are under it.")
        if hidden := len(folders.sizes) - len(chosen):
            notes.append(f"Left out {count(hidden, 'smaller folder')}.")
    return Sketch("tree", nodes, pl.DataFrame(pairs, {"source": pl.UInt32, "target": pl.UInt32}, orient="row"), notes)


def neighborhood(analysis: "Analysis", pages: pl.DataFrame, row: int, limit: int) -> Sketch:
    """One page, what links to it and what it links to. Links in the content come before navigation."""
    edges = _marked(analysis, analysis.edges.filter((pl.col("source") == row) | (pl.col("target") == row)))
    ends = edges.select("navigation", row=pl.col("source") + pl.col("target") - row, inward=pl.col("target") == row)
    ranked = ends.join(pages, "row").sort("navigation", -pl.col("pagerank"), "row", "inward")
    # Taking turns keeps a thousand links in from crowding out the few links out.
    others = ranked.sort(pl.int_range(pl.len()).over("inward"), maintain_order=True)["row"].unique(maintain_order=True)
    rows = [row, *others.head(min(limit - 1, MOST_NEIGHBORS))]
    inward = int(ends["inward"].sum())
    notes = [f"{count(inward, 'link')} in, {ends.height - inward:,} out."]
    if len(rows) <= len(others):
        notes.append(f"Shows {len(rows) - 1} of {len(others):,} neighbours: content links first, then by PageRank.")
    return Sketch("star", pages[rows], edges.filter(pl.col("source").is_in(rows), pl.col("target").is_in(rows)), notes)


def _links(analysis: "Analysis", navigation: bool) -> tuple[pl.DataFrame, list[str]]:
    edges = _marked(analysis, analysis.edges)
    first = _first_links(analysis).with_columns(first=True)
    edges = edges.join(first, ["source", "target"], "left").with_columns(pl.col("first").fill_null(False))
    kept = edges if navigation else edges.filter(~pl.col("navigation") | pl.col("first"))
    if kept.height == edges.height:
        return kept, []
    dropped = count(edges.height - kept.height, "navigation link")
    return kept, [f"Left out {dropped}, keeping the first to each page."]


def _marked(analysis: "Analysis", edges: pl.DataFrame) -> pl.DataFrame:
    """The edges with `navigation`: only in a menu, header or footer, or to a page that most pages link to."""
    ids, degrees = pl.lit(analysis.pages["id"]), analysis.degrees
    keyed = edges.select("source", "target", **{f"{end}_id": ids.gather(pl.col(end)) for end in ("source", "target")})
    # A link that was added by hand has no position.
    position = pl.col("position").fill_null("content")
    links = analysis.capture.scan("links").select(position, source_id="source", target_id="target")
    links = links.join(keyed.lazy(), ["source_id", "target_id"])
    menus = links.group_by("source", "target").agg(in_menu=(pl.col("position") != "content").all()).collect()
    linking = (degrees["out_links"] > 0).sum()
    is_common = pl.lit(degrees["in_links"] > max(linking / 2, _SITE_WIDE_FROM)).gather(pl.col("target"))
    marked = keyed.join(menus, ["source", "target"], "left", maintain_order="left")
    return marked.select("source", "target", navigation=pl.col("in_menu").fill_null(False) | is_common)


def _start(analysis: "Analysis") -> int:
    return analysis.depths.index_of(0) or 0


def _first_links(analysis: "Analysis") -> pl.DataFrame:
    """The edges of a breadth-first walk from the start page, in its order."""
    order, _, parents = analysis.igraph.bfs(_start(analysis))
    ends = {"source": [parents[row] for row in order[1:]], "target": order[1:]}
    return pl.DataFrame(ends, dict.fromkeys(ends, pl.UInt32))


def _group_keys(analysis: "Analysis", pages: pl.DataFrame, group: str, limit: int) -> pl.Series:
    if group == "community":
        return analysis.communities["community"]
    return Folders(pages["url"]).sections(share=0.4, limit=min(limit, MOST_GROUPS) - 1)


def _best_grouping(analysis: "Analysis", pages: pl.DataFrame, limit: int) -> str | None:
    """The first grouping that really divides the site. A flat site has no folders to speak of."""
    for group in ("folder", "community"):
        sizes = _group_keys(analysis, pages, group, limit).unique_counts().sort(descending=True)
        if len(sizes) >= 5 and sizes[0] <= 0.75 * pages.height <= sizes.head(MOST_GROUPS).sum():
            return group
    return None


def _merged(pages: pl.DataFrame, keys: pl.Series) -> pl.DataFrame:
    """A node for each key, with the `row` of its leading page and the most common shade."""
    ranked = pages.with_columns(key=keys).sort("pagerank", descending=True, maintain_order=True)
    nodes = ranked.group_by("key", maintain_order=True).agg(
        pl.col("row", "url", "title").first(),
        pl.col("pagerank", "value").sum(),
        pl.col("shade").mode().min(),
        pages=pl.len(),
    )
    return nodes.with_columns(group="key" if keys.dtype == pl.String else "url")


def _strongest(edges: pl.DataFrame, pages: pl.DataFrame, nodes: int) -> pl.DataFrame:
    """Few enough edges to tell apart. Every node keeps its best before any has its second best."""
    if "links" in edges.columns:
        order, budget = [-pl.col("links").cast(pl.Int64)], 2 * nodes
    else:
        # A link from a page that has few says more than one from an index.
        order = [~pl.col("first"), pl.lit(pages["out_links"]).gather(pl.col("source"))]
        budget = max(_EDGES_PER_NODE * nodes, _FEW_EDGES)
    place = pl.int_range(pl.len())
    turn = pl.min_horizontal(place.over("source"), place.over("target"))
    return edges.sort(*order, "source", "target").sort(turn, maintain_order=True).head(budget).sort("source", "target")
