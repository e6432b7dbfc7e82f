"""All that follows from one state of a graph, each part computed on first use."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import polars as pl

from siteanalysis.frames.capture import Capture
from siteanalysis.graph import broken, likeness, linkage, ranking, reach, scores, soft_errors, structure
from siteanalysis.graph.schemas import NODES
from siteanalysis.graph.terms import IS_PAGE, attach, look_up

if TYPE_CHECKING:
    import igraph


@dataclass(frozen=True, eq=False)
class Analysis:
    """The graph of a crawl. It never changes, and `id`, `source` and `target` are the capture's URL ids."""

    capture: Capture = field(repr=False)
    texts: likeness.Texts = field(repr=False)

    @property
    def pages(self) -> pl.DataFrame:
        """The nodes as the crawl recorded them. `depths`, `degrees`, `ranks` and `hits` match it row for row."""
        return self.capture.pages

    @cached_property
    def edges(self) -> pl.DataFrame:
        """`schemas.EDGES`, whose ends are row numbers."""
        return linkage.crawled_edges(self.capture)

    @cached_property
    def igraph(self) -> "igraph.Graph":
        """Shared by the analyses here, so not to be changed."""
        graph = structure.build(self.pages.height, self.edges)
        graph.vs["name"] = self.pages["url"].to_list()
        graph.es["weight"] = self.edges["weight"].to_list()
        return graph

    @property
    def depths(self) -> pl.Series:
        """The fewest clicks from a seed, by the edges."""
        return self.pages["depth"]

    @cached_property
    def degrees(self) -> pl.DataFrame:
        return self._keyed(linkage.degrees(self.pages.height, self.edges))

    @cached_property
    def ranked(self) -> pl.DataFrame:
        """PageRank and HITS as the edges have them, whatever was stated."""
        return ranking.rank(self.pages.height, self.edges)

    @cached_property
    def ranks(self) -> pl.DataFrame:
        return self._keyed(self.ranked.select("pagerank", "pagerank_score"))

    @cached_property
    def hits(self) -> pl.DataFrame:
        return self._keyed(self.ranked.select("authority_score", "hub_score", "link_role"))

    @cached_property
    def nodes(self) -> pl.DataFrame:
        """`schemas.NODES`."""
        # Ranks come first, so that igraph's memory is free again before the text is read.
        aligned = [self.ranks, self.hits, self.degrees, self._soft404_scores]
        duplicates = self.duplicates.select(
            "id",
            duplicate_cluster_id="cluster",
            duplicate_type="type",
            is_cluster_primary=pl.col("url") == pl.col("representative"),
        )
        nodes = attach(
            self.pages.hstack([column for table in aligned for column in table.drop("id")]),
            self.texts.measures,
            linkage.external_ratios(self.capture),
            broken.by_source(self.capture, self.broken),
            duplicates,
            self.clusters.select("id", cluster_id="cluster"),
        ).with_columns(
            *scores.trap_marks(self.pages, self.traps),
            pl.col("duplicate_type").fill_null("none"),
            pl.col("is_cluster_primary").fill_null(False),
            pl.col("broken_links").fill_null([]),
            pl.col("external_link_ratio").fill_null(pl.when(pl.col("word_count").is_not_null()).then(0.0)),
            depth=self.depths,
            is_collapsed=False,
            collapse_into=None,
        )
        nodes = nodes.with_columns(
            thin_content_score=scores.thin_content(),
            orphan_score=scores.orphanhood(self.pages, self.edges, self.orphans["id"]),
        )
        return self._as_stated(nodes.select(NODES.names()).cast(NODES))

    @cached_property
    def _reach(self) -> reach.Reach:
        return reach.survey(self.capture, self.edges, self.depths.is_not_null(), self.degrees["in_links"])

    @cached_property
    def unlinked(self) -> pl.DataFrame:
        """The orphans, and the pages that would be but for an `unread` page that may link to them."""
        unlinked = self._reach.unlinked
        if unlinked.is_empty():
            return unlinked
        # An error page is no working page. Probes and headings show that without the cost of main text.
        errors = self._score_soft404s(pl.DataFrame(schema={"id": pl.UInt32, "text": pl.String, "words": pl.Int32}))
        return unlinked.join(errors.filter(soft_errors.IS_SOFT_404), on="id", how="anti", maintain_order="left")

    @cached_property
    def orphans(self) -> pl.DataFrame:
        return self.unlinked.filter(pl.col("unread").is_null()).drop("unread")

    @property
    def doubt(self) -> str | None:
        """Why some pages that nothing is known to link to are not called orphans."""
        unread = self.unlinked["unread"].drop_nulls()
        if unread.is_empty():
            return None
        return (
            f"Not counted as orphans: {len(unread):,} of the pages that no known link reaches, because pages that "
            f"were not read, such as {unread[0]}, may link to them. orphans(doubtful=True) lists them."
        )

    @property
    def nofollow_only(self) -> pl.DataFrame:
        """The `id` of each working page that only a path through a nofollow link reaches."""
        return self._reach.nofollow_only

    @cached_property
    def dead_ends(self) -> pl.DataFrame:
        """Working pages with no followable link to another page of the site, crawled or not."""
        internal = pl.lit(self.capture.urls["internal"]).gather(pl.col("target"))
        pages = attach(self.pages, self.degrees).with_columns(depth=self.depths).filter(IS_PAGE, out_links=0)
        links = self.capture.scan("links").filter(pl.col("source").is_in(pages["id"].implode()))
        onward = links.filter(internal, linkage.followable(self.capture), pl.col("source") != pl.col("target"))
        linking = onward.select(id="source").unique().collect()
        return pages.join(linking, on="id", how="anti", maintain_order="left").select("id", "url", "depth", "in_links")

    @cached_property
    def broken(self) -> pl.DataFrame:
        return broken.broken_links(self.capture, lambda: self.texts.content.ids)

    @cached_property
    def _soft404_scores(self) -> pl.DataFrame:
        content = self.texts.content
        short = content.texts.filter(pl.col("words") <= soft_errors.VERY_SHORT).select("id", "text")
        return self._score_soft404s(attach(content.sizes, short))

    def _score_soft404s(self, texts: pl.DataFrame) -> pl.DataFrame:
        return self._keyed(soft_errors.score(self.capture, texts, self.degrees["out_links"]))

    @cached_property
    def soft404s(self) -> pl.DataFrame:
        return (
            self._soft404_scores.with_columns(self.pages["url"])
            .filter(soft_errors.IS_SOFT_404)
            .select("id", "url", score="soft404_score", signals=pl.col("soft404_signals"))
            .sort("score", descending=True, maintain_order=True)
        )

    @cached_property
    def traps(self) -> pl.DataFrame:
        return scores.traps(self.pages)

    @cached_property
    def _compared(self) -> pl.DataFrame:
        # Error pages and the pages of a trap are alike too, but have findings of their own.
        pages = self.pages.with_columns(self.degrees["in_links"]).filter(
            IS_PAGE, pl.col("trap_type").is_null(), ~pl.col("id").is_in(self.soft404s["id"].implode())
        )
        columns = ["id", "url", "title", "h1", "canonical", "noindex", "content_hash", "html_bytes", "in_links"]
        return likeness.compare(pages.select(columns), self.texts)

    @cached_property
    def duplicates(self) -> pl.DataFrame:
        return likeness.duplicates(self._compared, self.capture.scan("hreflang"))

    @cached_property
    def duplicate_clusters(self) -> pl.DataFrame:
        return likeness.duplicate_clusters(self.duplicates)

    @cached_property
    def clusters(self) -> pl.DataFrame:
        return likeness.clusters(self._compared)

    @cached_property
    def content_clusters(self) -> pl.DataFrame:
        return likeness.content_clusters(self.clusters)

    @cached_property
    def communities(self) -> pl.DataFrame:
        return self.pages.select("id", "url").with_columns(structure.communities(self.igraph))

    @cached_property
    def components(self) -> pl.DataFrame:
        return self.pages.select("id", "url").hstack(structure.components(self.igraph))

    @cached_property
    def betweenness(self) -> pl.DataFrame:
        return self._keyed(structure.betweenness(self.igraph).to_frame())

    def path(self, start: int, end: int) -> pl.DataFrame:
        """`step`, `url`, and the `anchor` of the link that leads there, for a shortest path between two rows."""
        rows = structure.shortest_path(self.igraph, self.pages["redirect_to"].is_not_null(), start, end)
        steps = self.pages.select("url", target="id")[rows].with_columns(source=pl.col("target").shift())
        links = self.capture.scan("links").filter(linkage.followable(self.capture))
        taken = links.join(steps.lazy(), on=["source", "target"], maintain_order="left").collect()
        anchor = look_up(pl.col("target"), taken.unique("target", keep="first"), "target", "anchor")
        return steps.select(pl.int_range(pl.len()).alias("step"), "url", anchor=anchor)

    def _keyed(self, columns: pl.DataFrame) -> pl.DataFrame:
        return self._as_stated(self.pages.select("id").hstack(columns))

    def _as_stated(self, columns: pl.DataFrame) -> pl.DataFrame:
        """The hook through which an edited graph puts stated values in place of computed ones."""
        return columns
