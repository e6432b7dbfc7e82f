"""Changes to a graph: kept as a log, so that each costs the same however large the graph, and applied on reading."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import msgspec
import polars as pl

from siteanalysis.frames import schemas
from siteanalysis.frames.capture import Capture
from siteanalysis.frames.content import Content
from siteanalysis.frames.stats import Stats
from siteanalysis.graph import likeness, linkage, structure
from siteanalysis.graph.analysis import Analysis
from siteanalysis.graph.schemas import EDGES, FROM_CONTENT, FROM_LINKS, NODES
from siteanalysis.graph.terms import look_up
from siteanalysis.parsing.document import pack

Fields = dict[str, Any]

_FIELDS = {name: dtype for name, dtype in NODES.items() if name not in ("id", "url")} | {"html": pl.String()}
# Without underscores and case, a field has one name in snake case and in all of Crawlith's versions.
_NAMES = {name.replace("_", ""): name for name in _FIELDS} | {"authscore": "authority_score"}
_TYPES = {name: (list[str] if dtype == pl.List else dtype.to_python()) | None for name, dtype in _FIELDS.items()}
_ENDS = ["source", "target"]
_RECORDED = [name for name in schemas.PAGES if name in _FIELDS]


def field_name(name: str) -> str | None:
    """The column that a name in snake case or camel case stands for."""
    return _NAMES.get(name.replace("_", "").lower())


def checked(url: str, fields: Mapping[str, Any]) -> Fields:
    """A node's fields under their column names. Raises ValueError for an unknown name or a value of the wrong type."""
    clean = {}
    for key, given in fields.items():
        if (name := field_name(key)) is None:
            raise ValueError(f"{key!r} is not a field that can be set on {url!r}; choose from {', '.join(_FIELDS)}")
        value = given.item() if hasattr(given, "item") else given  # a NumPy scalar
        try:
            value = msgspec.convert(
                str(value) if name == "simhash" and type(value) is int else value, _TYPES[name], strict=False
            )
        except msgspec.ValidationError as error:
            raise ValueError(f"{key} of {url!r} cannot be {given!r}: {error}") from None
        if isinstance(value, int | float) and not 0 <= value < 2 ** (31 if _FIELDS[name] == pl.Int32 else 63):
            raise ValueError(f"{key} of {url!r} cannot be {given!r}: give a finite number, 0 or more")
        clean[name] = None if name == "status" and value == 0 else value
    return clean


def checked_weight(source: str, target: str, weight: Any) -> float:
    """Raises ValueError unless the weight is a finite number, zero or more."""
    with suppress(TypeError, ValueError, OverflowError):
        if 0 <= (number := float(weight)) < math.inf:
            return number
    raise ValueError(f"the edge from {source!r} to {target!r} has weight {weight!r}; give a number, 0 or more")


@dataclass
class Edits:
    """What was changed, by URL."""

    nodes: dict[str, Fields] = field(default_factory=dict)  # added or updated
    edges: dict[tuple[str, str], float] = field(default_factory=dict)
    metrics: dict[str, Fields] = field(default_factory=dict)  # stated values that last until the links change
    clusters: dict[str, pl.DataFrame] = field(default_factory=dict)  # the cluster tables of a file

    def __bool__(self) -> bool:
        return bool(self.nodes or self.edges or self.clusters)

    def update(self, url: str, fields: Fields) -> None:
        lasting = self.nodes.setdefault(url, {})
        if fields.keys() & {"status", "collapse_into"}:
            self.metrics.clear()
        for name, value in fields.items():
            self.metrics.get(url, {}).pop(name, None)
            (self.metrics.setdefault(url, {}) if name in FROM_LINKS else lasting)[name] = value

    def link(self, source: str, target: str, weight: float) -> None:
        if source != target:
            self.edges[source, target] = max(weight, self.edges.get((source, target), 0.0))

    def copy(self) -> "Edits":
        nodes, metrics = ({url: dict(fields) for url, fields in log.items()} for log in (self.nodes, self.metrics))
        return Edits(nodes, dict(self.edges), metrics, dict(self.clusters))


def blank(*, limit_reached: bool = False) -> Analysis:
    """The graph of no crawl."""
    reason = "max_pages" if limit_reached else "complete"
    stats = Stats(source="", kind="graph", seed_url="", started="", total_found=0, pages_left=0, stop_reason=reason)
    capture = Capture(stats, schemas.empty_tables())
    return Analysis(capture, likeness.Texts(Content(capture)))


def apply(base: Analysis, edits: Edits) -> Analysis:
    """The graph after the edits. Neither argument is changed, and the result does not follow later edits."""
    edits, old = edits.copy(), base.capture
    urls, pages = _with_nodes(old, edits.nodes)
    numbered = pages.select("url", "id", "redirect_to").with_row_index("row")
    rows = [(*ends, weight) for ends, weight in edits.edges.items()]
    edges = pl.DataFrame(rows, {"source": pl.String, "target": pl.String, "weight": pl.Float64}, orient="row")
    tables = {**old.tables, "urls": urls, "pages": pages, "links": _with_links(old.scan("links"), edges, numbered)}
    html = {url: fields["html"].encode() for url, fields in edits.nodes.items() if fields.get("html") is not None}
    if html:
        sizes = {url: {"html_bytes": len(page)} for url, page in html.items()}
        tables["pages"] = _restated(pages, pages["url"], sizes, ["html_bytes"])
        tables["bodies"] = _with_bodies(old.scan("bodies"), html, numbered)
    capture = Capture(old.stats, tables)
    added = edges.with_columns(look_up(pl.col(end), numbered, "url", "row") for end in _ENDS)
    return Edited(capture, likeness.Texts(Content(capture)) if html else base.texts, base, edits, added)


def _with_nodes(old: Capture, nodes: Mapping[str, Fields]) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The `urls` and `pages` tables, with new nodes at their ends."""
    named = pl.Series("url", list(nodes), pl.String).to_frame()
    new_urls = named.join(old.urls, on="url", how="anti", maintain_order="left")
    urls = pl.concat([old.urls, new_urls.with_columns(internal=True, malformed=False)])
    added = (
        named.join(old.pages, on="url", how="anti", maintain_order="left")
        .join(urls.select("url").with_row_index("id"), on="url", maintain_order="left")
        .with_columns(noindex=False, nofollow=False, in_sitemap=False, redirect_chain=pl.lit([], pl.List(pl.String)))
    )
    pages = pl.concat([old.pages, added], how="diagonal")
    return urls, _restated(pages, pages["url"], nodes, _RECORDED).with_columns(pl.coalesce("final_url", "url"))


def _with_links(links: pl.LazyFrame, edges: pl.DataFrame, numbered: pl.DataFrame) -> pl.LazyFrame:
    """An added edge is a link without an anchor, unless it is a redirect or the page has that link already."""
    redirect = look_up(pl.col("source"), numbered, "url", "redirect_to").eq_missing(pl.col("target"))
    new = edges.filter(~redirect).select(look_up(pl.col(end), numbered, "url", "id") for end in _ENDS)
    known = links.filter(~pl.col("nofollow"), pl.col("source").is_in(new["source"].implode())).select(_ENDS).collect()
    new = new.join(known, on=_ENDS, how="anti", maintain_order="left").with_columns(nofollow=False)
    return pl.concat([links, new.lazy()], how="diagonal")


def _with_bodies(bodies: pl.LazyFrame, html: Mapping[str, bytes], numbered: pl.DataFrame) -> pl.LazyFrame:
    packed = pl.DataFrame({"url": list(html), "body": list(map(pack, html.values()))})
    new = packed.join(numbered, on="url", maintain_order="left").select("id", "body").lazy()
    return pl.concat([bodies.join(new, on="id", how="anti", maintain_order="left"), new])


def comparison(before: Analysis, after: Analysis) -> pl.DataFrame:
    """PageRank and depth in two graphs of the same nodes, as their edges have it, whatever was stated."""
    columns = {"url": before.pages["url"]}
    for name, graph in (("before", before), ("after", after)):
        columns[f"pagerank_{name}"] = graph.ranked["pagerank"]
    change = (pl.col("pagerank_after") - pl.col("pagerank_before")).round(12)
    return (
        pl.DataFrame(columns)
        .with_columns(pagerank_change=change, depth_before=before.depths, depth_after=after.depths)
        .with_columns(depth_change=pl.col("depth_after") - pl.col("depth_before"))
        .sort("pagerank_change", descending=True, maintain_order=True)
    )


def _restated(frame: pl.DataFrame, urls: pl.Series, log: Mapping[str, Fields], names: list[str]) -> pl.DataFrame:
    """The frame, whose rows are `urls`, with the log's values in those of the named columns that it has."""
    for name in set().union(*log.values()).intersection(names, frame.columns):
        given = {url: fields[name] for url, fields in log.items() if name in fields}
        values = pl.Series(list(given.values()), dtype=frame.schema[name])
        places = urls.replace_strict(list(given), pl.int_range(len(given), eager=True), default=None)
        frame = frame.with_columns(
            pl.when(places.is_not_null()).then(values.gather(places)).otherwise(name).alias(name)
        )
    return frame


@dataclass(frozen=True, eq=False)
class Edited(Analysis):
    """A graph after edits. Its capture holds the added nodes and links."""

    base: Analysis = field(repr=False)
    edits: Edits = field(repr=False)
    added: pl.DataFrame = field(repr=False)  # `schemas.EDGES`, in any order

    @cached_property
    def _collapsed(self) -> pl.DataFrame:
        """`source` and `target` rows, from each collapsed node to its representative."""
        into = self.pages.select("url", collapse_into=pl.lit(None, pl.String))
        return linkage.references(_restated(into, into["url"], self.edits.nodes, ["collapse_into"]), "collapse_into")

    @cached_property
    def edges(self) -> pl.DataFrame:
        target = pl.col("target").replace(self._collapsed["source"], self._collapsed["target"])
        moved = (
            pl.concat([self.base.edges, self.added]).with_columns(target).filter(pl.col("source") != pl.col("target"))
        )
        ordered = moved.sort("source", "target", "weight", descending=[False, False, True])
        return ordered.filter(pl.any_horizontal(pl.col(_ENDS).ne_missing(pl.col(_ENDS).shift()))).cast(EDGES)

    @cached_property
    def depths(self) -> pl.Series:
        seeds = (self.pages["depth"] == 0).arg_true().to_list() or list(range(min(self.pages.height, 1)))
        # A collapsed node has lost its links to its representative, and is found wherever that is.
        free = [linkage.references(self.pages, "redirect_to"), self._collapsed.select(source="target", target="source")]
        return structure.clicks(self.pages.height, self.edges, pl.concat(free), seeds)

    @cached_property
    def duplicate_clusters(self) -> pl.DataFrame:
        return self.edits.clusters.get("duplicate_clusters", super().duplicate_clusters)

    @cached_property
    def duplicates(self) -> pl.DataFrame:
        found = super().duplicates
        if "duplicate_clusters" not in self.edits.clusters:
            return found
        kind = pl.coalesce("duplicate_type", "type").alias("type")
        members = self._members("duplicate_clusters", "duplicate_cluster_id", "duplicate_type").with_columns(kind)
        return pl.concat([found.clear(), members], how="diagonal").select(found.columns)

    @cached_property
    def content_clusters(self) -> pl.DataFrame:
        return self.edits.clusters.get("content_clusters", super().content_clusters)

    @cached_property
    def clusters(self) -> pl.DataFrame:
        found = super().clusters
        if "content_clusters" not in self.edits.clusters:
            return found
        return self._members("content_clusters", "cluster_id").select(found.columns)

    def _members(self, table: str, key: str, *others: str) -> pl.DataFrame:
        """The nodes that a file puts in its clusters, in the order of the clusters."""
        unset = (pl.lit(None, FROM_CONTENT[name]).alias(name) for name in (key, *others))
        nodes = self._as_stated(self.pages.select("id", "url").with_columns(unset)).rename({key: "cluster"})
        return (
            self.edits.clusters[table].rename({"id": "cluster"}).join(nodes, on="cluster", maintain_order="left_right")
        )

    def _as_stated(self, columns: pl.DataFrame) -> pl.DataFrame:
        for log in (self.edits.nodes, self.edits.metrics):
            columns = _restated(columns, self.pages["url"], log, ["depth", *FROM_LINKS, *FROM_CONTENT])
        return columns
