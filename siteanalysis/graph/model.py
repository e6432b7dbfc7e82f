"""The graph as users handle it."""

import json
import warnings
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import msgspec
import polars as pl

from siteanalysis import urls
from siteanalysis.frames.stats import Stats
from siteanalysis.graph import crawlith, editing, sheets
from siteanalysis.graph.analysis import Analysis
from siteanalysis.graph.terms import attach

if TYPE_CHECKING:
    import igraph


class Graph:
    """A site's pages and the links between them. `Graph()` is empty, and metrics follow every change.

    Wherever a method takes a URL, a path such as "/about" does too.
    """

    def __init__(self, _base: Analysis | None = None, _edits: editing.Edits | None = None) -> None:
        self._base = _base or editing.blank()
        self._edits = _edits or editing.Edits()

    @cached_property
    def _now(self) -> Analysis:
        return editing.apply(self._base, self._edits) if self._edits else self._base

    @cached_property
    def _crawled(self) -> set[str]:
        return set(self._base.pages["url"])

    def _changed(self, *, links: bool) -> None:
        for name in ("_now", "igraph"):
            vars(self).pop(name, None)
        if links:
            self._edits.metrics.clear()

    def _spelled(self, url: str) -> tuple[str, bool]:
        """The URL as this graph spells it, and whether it is a node."""
        if not isinstance(url, str):
            raise TypeError(f"a node is named by its URL as a string, not by {url!r}")
        if url in self._edits.nodes or url in self._crawled:
            return url, True
        seed = self.session_stats.seed_url
        base = seed or urls.normalize(next(iter(self._edits.nodes), "")) or "about:blank"
        resolved = urls.resolve(base, url.strip()) or url
        known = resolved in self._edits.nodes or resolved in self._crawled
        return resolved if known or seed else url, known

    def _known(self, url: str) -> str:
        spelled, known = self._spelled(url)
        if not known:
            raise KeyError(f"{url!r} is not a node; see graph.nodes['url'], or add it with add_node")
        return spelled

    def _row(self, url: str) -> int:
        return int((self._now.pages["url"] == self._known(url)).arg_true()[0])

    @property
    def nodes(self) -> pl.DataFrame:
        """A row for each node: the columns of `site.pages`, then every metric and finding."""
        return self._now.nodes.drop("id")

    @property
    def edges(self) -> pl.DataFrame:
        """A row for each distinct followable link or redirect between two different nodes."""
        edges, names = self._now.edges, self._now.pages["url"]
        return edges.with_columns(source=names.gather(edges["source"]), target=names.gather(edges["target"]))

    @cached_property
    def igraph(self) -> "igraph.Graph":
        """The `igraph.Graph`, with vertices in the order of `nodes`. Changing it does not change this graph."""
        graph = self._now.igraph.copy()
        graph.vs["url"] = graph.vs["name"]
        return graph

    @property
    def session_stats(self) -> Stats:
        """The counts of the crawl; all zero for a graph that was built by hand or read from JSON."""
        return self._base.capture.stats

    @property
    def limit_reached(self) -> bool:
        """Whether the crawl ended with URLs in scope still unvisited."""
        return self.session_stats.limit_reached

    @property
    def duplicate_clusters(self) -> pl.DataFrame:
        """A row for each cluster of `duplicates()`."""
        return self._now.duplicate_clusters.clone()

    @property
    def content_clusters(self) -> pl.DataFrame:
        """A row for each cluster of `clusters()`."""
        return self._now.content_clusters.clone()

    @property
    def trap_clusters(self) -> pl.DataFrame:
        """`traps()`, under Crawlith's name."""
        return self.traps()

    def node(self, url: str) -> dict[str, Any]:
        """One row of `nodes`. Raises KeyError if there is none."""
        return self.nodes.row(self._row(url), named=True)

    def orphans(self, *, doubtful: bool = False) -> pl.DataFrame:
        """Working pages that no link path from the seed reaches, nor any canonical or hreflang of such a page.

        Where a page that was not read may hold the missing link, a warning says so and the page is left out.
        `doubtful=True` lists those too, with that page as `unread`.
        """
        stats = self.session_stats
        cut_short = "The crawl was cut short." if stats.limit_reached and not stats.total_found else stats.coverage
        if caveats := [text for text in (cut_short, None if doubtful else self._now.doubt) if text]:
            warnings.warn(" ".join(caveats), stacklevel=2)
        return (self._now.unlinked if doubtful else self._now.orphans).drop("id")

    def broken_links(self) -> pl.DataFrame:
        """Each distinct link that ends in an error or a missing `#fragment`. Blocked and unvisited are not broken."""
        capture = self._now.capture
        return self._now.broken.select(
            *map(capture.url_of, ("source", "target")),
            "anchor",
            "status",
            "reason",
            "kind",
            "fragment",
            "position",
            "internal",
        )

    def duplicates(self) -> pl.DataFrame:
        """A row for each page whose main text is the same as another's, nearly so, or almost nothing but template."""
        return self._now.duplicates.drop("id")

    def clusters(self) -> pl.DataFrame:
        """A row for each page in a group of three or more that share about half of their words."""
        return self._now.clusters.drop("id")

    def soft404s(self) -> pl.DataFrame:
        """URLs that answer with success though there is nothing there, and the signals that show it."""
        return self._now.soft404s.drop("id")

    def traps(self) -> pl.DataFrame:
        """A row for each pattern of URLs that the crawl found to go on without new content."""
        return self._now.traps.clone()

    def dead_ends(self) -> pl.DataFrame:
        """Working pages with no followable link to another page of the site."""
        return self._now.dead_ends.drop("id")

    def communities(self) -> pl.DataFrame:
        """Each node's group of pages that link mostly to each other (Leiden). Community 0 is the largest."""
        return self._now.communities.drop("id")

    def components(self) -> pl.DataFrame:
        """Each node's weakly and strongly connected component. Component 0 is the largest."""
        return self._now.components.drop("id")

    def hubs(self, k: int | None = None) -> pl.DataFrame:
        """The `k` pages, or all, that best point to authorities (HITS), best first."""
        return self._ranked(k, "hub_score", "out_links", "link_role")

    def authorities(self, k: int | None = None) -> pl.DataFrame:
        """The `k` pages, or all, that the best hubs point to (HITS), best first."""
        return self._ranked(k, "authority_score", "in_links", "link_role")

    def _ranked(self, k: int | None, score: str, *others: str) -> pl.DataFrame:
        if k is not None and k < 0:
            raise ValueError(f"k is {k!r}; give a number of pages, or None for all")
        scored = attach(self._now.pages.select("id", "url", "title"), self._now.hits, self._now.degrees)
        ranked = scored.sort(pl.col(score).round(12), descending=True, maintain_order=True, nulls_last=True)
        return ranked.select("url", "title", score, *others)[:k]

    def centrality(self) -> pl.DataFrame:
        """Each node's PageRank, betweenness, HITS scores and degrees. Betweenness is sampled on large graphs."""
        now = self._now
        return attach(now.pages.select("id", "url"), now.ranks, now.betweenness, now.hits, now.degrees).drop("id")

    def path(self, a: str, b: str) -> pl.DataFrame:
        """The pages on a path from `a` to `b` with the fewest clicks, and the links' text. Empty if there is none."""
        return self._now.path(self._row(a), self._row(b))

    def what_if(self, links: Iterable[tuple[str, str]] | pl.DataFrame | str, target: str | None = None) -> pl.DataFrame:
        """Each node's PageRank and depth before and after adding links, the largest gain first. Changes nothing.

        Give a source and a target, pairs of them, or a frame with `source` and `target` columns.
        """
        if isinstance(links, pl.DataFrame):
            links = links.select("source", "target").rows()
        pairs: Iterable[Any] = [(links, target)] if isinstance(links, str) else links
        after = self.copy()
        for pair in pairs:
            if isinstance(pair, str) or len(pair) != 2 or pair[1] is None:
                raise ValueError(f"{pair!r} is not a link; call what_if(source, target) or what_if([(source, target)])")
            after.add_edge(*pair)
        return editing.comparison(self._now, after._now)

    def add_node(self, url: str, depth: int | None = None, status: int | None = None, **fields: Any) -> None:
        """Add a node, with any other fields. One that exists keeps its depth, and its status unless one is given.

        A depth of 0 makes a seed. Without one, depth follows from the edges, starting at the first node.
        """
        url, known = self._spelled(url)
        if not url.strip():
            raise ValueError(f"a node needs a URL, not {url!r}")
        basics = editing.checked(url, {"depth": None if known else depth, "status": status})
        given = {name: value for name, value in basics.items() if value is not None} | editing.checked(url, fields)
        self._changed(links=not known)
        self._edits.update(url, given)

    def add_edge(self, source: str, target: str, weight: float = 1.0) -> None:
        """Link two nodes. An edge that exists keeps the higher weight, and one from a node to itself is left out."""
        self._edits.link(self._known(source), self._known(target), editing.checked_weight(source, target, weight))
        self._changed(links=True)

    def update_node(self, url: str, data: Mapping[str, Any] | None = None, **fields: Any) -> None:
        """Set fields of a node, or its `html`. A link metric such as `pagerank` stays as set until the links change."""
        self._edits.update(self._known(url), editing.checked(url, {**(data or {}), **fields}))
        self._changed(links=False)

    def collapse_duplicates(self) -> Self:
        """Move the edges into each exact or near duplicate to its representative. Changes this graph and returns it."""
        copies = self._now.duplicates.filter(
            pl.col("type") != "template_heavy", pl.col("url") != pl.col("representative")
        )
        for url, representative in copies.select("url", "representative").iter_rows():
            self.update_node(url, is_collapsed=True, collapse_into=representative)
        return self

    def copy(self) -> Self:
        """A graph that can be changed without changing this one."""
        return type(self)(self._base, self._edits.copy())

    __copy__ = copy

    @staticmethod
    def edge_key(source: str, target: str) -> str:
        """One string for an edge, as Crawlith writes it."""
        return json.dumps([source, target], separators=(",", ":"), ensure_ascii=False)

    @staticmethod
    def parse_edge_key(key: str) -> tuple[str, str]:
        """The source and target of an `edge_key`."""
        try:
            return msgspec.json.decode(key, type=tuple[str, str])
        except msgspec.DecodeError:
            raise ValueError(f'{key!r} is not an edge key, which looks like ["source","target"]') from None

    def to_json(self, path: sheets.Destination | None = None) -> dict[str, Any]:
        """Crawlith's JSON object, which is also written to `path` if there is one."""
        data = crawlith.write(self._now, self.edges)
        if path is not None:
            sheets.prepared(path).write_bytes(msgspec.json.encode(data))
        return data

    @classmethod
    def from_json(cls, source: crawlith.Source) -> Self:
        """Read Crawlith's JSON: the object, its text, or the path of a file."""
        return cls(*crawlith.read(source))

    def to_graphml(self, path: sheets.Destination) -> Path:
        """Write the graph, with every column of `nodes`, for Gephi and other tools."""
        return sheets.write_graphml(self.nodes, self._now.edges, path)

    def to_csv(self, folder: sheets.Destination) -> Path:
        """Write `nodes.csv`, `edges.csv` and a file for each kind of finding. A path ending in .csv gets the nodes."""
        if Path(folder).suffix.lower() == ".csv":
            return sheets.write_csv(self.nodes, folder)
        for name, frame in self._tables().items():
            sheets.write_csv(frame, Path(folder, f"{name}.csv"))
        return Path(folder).expanduser()

    def to_excel(self, path: sheets.Destination) -> Path:
        """Write a workbook with the nodes, the edges and a sheet for each kind of finding."""
        return sheets.write_excel(self._tables(), path)

    def _tables(self) -> dict[str, pl.DataFrame]:
        findings = (self.orphans, self.broken_links, self.duplicates, self.clusters, self.soft404s, self.traps)
        return {"nodes": self.nodes, "edges": self.edges} | {method.__name__: method() for method in findings}

    def __repr__(self) -> str:
        partial = ", crawl cut short" if self.limit_reached else ""
        return f"<Graph: {self._now.pages.height:,} nodes, {self._now.edges.height:,} edges{partial}>"

    def _repr_html_(self) -> str:
        from siteanalysis.views.cards import graph_html

        return graph_html(self._now)
