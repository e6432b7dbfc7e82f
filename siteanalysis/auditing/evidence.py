"""What the checks read: one crawl, seen in the ways that several of them need."""

from collections.abc import Sequence
from functools import cached_property

import polars as pl

from siteanalysis import urls
from siteanalysis.auditing.spelling import is_local
from siteanalysis.auditing.standing import standing
from siteanalysis.frames.capture import Capture
from siteanalysis.frames.content import Content
from siteanalysis.frames.schemas import Id
from siteanalysis.graph.analysis import Analysis
from siteanalysis.graph.linkage import row_of

Frame = pl.DataFrame | pl.LazyFrame

_LARGE = 20_000  # pages


class Evidence:
    """Lazy frames in which `id` is a page, and columns that start with `to_` describe a URL that it names."""

    def __init__(self, site: object, capture: Capture, content: Content, analysis: Analysis) -> None:
        self.site = site  # only handed on, to the user's own checks
        self.capture = capture
        self.content = content
        self.analysis = analysis
        self.stats = capture.stats
        self.scan = capture.scan
        self.local = urls.is_web(self.stats.seed_url) and is_local(urls.origin(self.stats.seed_url))
        self._columns: dict[str, pl.Series] = {}

    @cached_property
    def _pages(self) -> pl.DataFrame:
        return standing(self.capture, self.analysis)

    @cached_property
    def pages(self) -> pl.LazyFrame:
        """Every crawled URL, with the columns of `standing`."""
        return self._pages.lazy()

    @cached_property
    def live(self) -> pl.LazyFrame:
        """The pages that a visitor can read, each under one URL."""
        return self.pages.filter("live")

    @cached_property
    def indexable(self) -> pl.LazyFrame:
        """Those of them that are meant for search results."""
        return self.pages.filter("audited")

    @cached_property
    def live_count(self) -> int:
        return int(self._pages["live"].sum())

    @cached_property
    def urls(self) -> pl.LazyFrame:
        """Every URL that the crawl came across, with its `id`."""
        return self.capture.urls.with_row_index("id").lazy()

    @cached_property
    def targets(self) -> pl.LazyFrame:
        """`pages`, with `to_` before each name."""
        return self._pages.select(pl.all().name.prefix("to_")).lazy()

    @cached_property
    def canonicals(self) -> pl.LazyFrame:
        """The pages whose canonical is not their own URL, with what is known of that canonical."""
        canonical = pl.col("canonical")
        pages = self.pages.filter("html", canonical != pl.col("url"))
        distinct = pages.filter(pl.struct("original", canonical).is_first_distinct())
        return distinct.join(self.targets, left_on="canonical", right_on="to_url", how="left").collect().lazy()

    @cached_property
    def duplicates(self) -> pl.LazyFrame:
        """The graph's exact and near duplicates, each with the `text_hash` of its main text."""
        members = self.analysis.duplicates.lazy().filter(pl.col("type") != "template_heavy")
        return members.join(self.analysis.texts.measures.lazy().select("id", "text_hash"), on="id")

    @cached_property
    def translations(self) -> pl.LazyFrame:
        """`id`, and a `translation` that is equal for the pages of one hreflang set."""
        first = self.scan("hreflang").group_by("id").agg(pl.col("target").min())
        translation = pl.min_horizontal("id", "target")
        return self.indexable.select("id").join(first, on="id", how="left").select("id", translation=translation)

    @cached_property
    def ranks(self) -> pl.Series:
        """The PageRank of each URL id, rounded so that floating-point noise breaks no tie."""
        return self._by_id("pagerank").fill_null(0).round(12)

    def collect(self, rows: Frame) -> pl.DataFrame:
        """Run a plan. Streaming keeps a large crawl's links out of memory, but doubles a small crawl's time."""
        return rows.lazy().collect(engine="streaming" if self.capture.pages.height > _LARGE else "in-memory")

    def of_page(self, column: str, ids: str | pl.Expr = "id") -> pl.Expr:
        """A column of `pages`, for a column of URL ids. Null where the URL was not crawled."""
        return pl.lit(self._by_id(column)).gather(pl.col(ids) if isinstance(ids, str) else ids)

    def landing(self, ids: str) -> pl.Expr:
        """The ids of the pages that URLs stand for, whether they redirect there or are another spelling."""
        return self.of_page("original", self.of_page("final_id", ids))

    def ids(self, where: pl.Expr) -> pl.Series:
        """The ids of the pages that an expression keeps."""
        return self._pages.select(pl.col("id").filter(where)).to_series()

    def on_live(self, rows: Frame) -> pl.LazyFrame:
        """The rows that belong to `live` pages."""
        return rows.lazy().filter(self.of_page("live"))

    def on_indexable(self, rows: Frame) -> pl.LazyFrame:
        """The rows that belong to `indexable` pages."""
        return rows.lazy().filter(self.of_page("audited"))

    def links(self, *where: pl.Expr) -> pl.LazyFrame:
        """Chosen links of `live` pages: `id` for the source, `target`, `to_url` and the columns of `schemas.LINKS`."""
        return self._named(self.scan("links").filter(*where))

    def links_to(self, ids: pl.Series, *where: pl.Expr) -> pl.LazyFrame:
        """`links` to those URLs."""
        return self._named(self._scan_to(ids).filter(True, *where))

    def broken(self, *where: pl.Expr) -> pl.LazyFrame:
        """Like `links`, for the broken ones, with the graph's `kind` and `reason`."""
        return self._named(self.analysis.broken.lazy().filter(*where))

    def with_referrers(self, where: pl.Expr) -> pl.LazyFrame:
        """Chosen `pages` with `referrers`: a sentence on the links to each, or an empty string."""
        source, count = pl.col("source"), pl.col("count")
        inbound = (
            self._scan_to(self.ids(where))
            .filter(source != pl.col("target"))
            .group_by(id="target")
            .agg(source.min(), count=source.n_unique())
        )
        first = self.capture.url_of("source")
        sentence = pl.when(count > 1).then(pl.format(" Linked from {count:,} pages, such as {}.", first))
        referrers = pl.coalesce(sentence, pl.format(" Linked from {}.", first), pl.lit(""))
        return self.pages.filter(where).join(inbound, on="id", how="left").with_columns(referrers=referrers)

    def without_header(self, pages: pl.LazyFrame, name: str) -> pl.LazyFrame:
        """The pages that were sent with no such header."""
        return pages.join(self.scan("headers").filter(pl.col("name") == name).select("id"), on="id", how="anti")

    def about_site(self, notes: Sequence[str]) -> pl.LazyFrame:
        """A row for each `note` on the site as a whole, with the `id` of the start page."""
        start = self.capture.urls["url"].index_of(self.stats.seed_url) or 0
        return pl.LazyFrame({"id": [start] * len(notes), "note": notes}, {"id": Id, "note": pl.String})

    def _scan_to(self, ids: pl.Series) -> pl.LazyFrame:
        links = self.scan("links")
        return links.clear() if ids.is_empty() else links.filter(pl.col("target").is_in(ids.implode()))

    def _named(self, links: pl.LazyFrame) -> pl.LazyFrame:
        return self.on_live(links.rename({"source": "id"})).with_columns(to_url=self.capture.url_of("target"))

    def _by_id(self, column: str) -> pl.Series:
        if column not in self._columns:
            self._columns[column] = self._pages[column].gather(self._rows)
        return self._columns[column]

    @cached_property
    def _rows(self) -> pl.Series:
        return self.urls.select(row_of(self.capture, pl.col("id"))).collect().to_series()
