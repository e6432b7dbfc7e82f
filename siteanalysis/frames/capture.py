"""Everything that one crawl recorded."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path

import polars as pl

from siteanalysis import urls
from siteanalysis.frames.stats import Stats
from siteanalysis.parsing.document import unpack

BATCH_BYTES = 32 << 20


class Capture:
    """The tables of `schemas.TABLES` and the crawl's statistics. It never changes.

    A table is in memory, or is a scan of a snapshot's Parquet file when that is large. Scan `links`, `bodies` and
    `headers` lazily: a million pages have twenty million links.
    """

    def __init__(
        self, stats: Stats, tables: Mapping[str, pl.DataFrame | pl.LazyFrame], folder: Path | None = None
    ) -> None:
        self.stats = stats
        self.tables = dict(tables)
        self.folder = folder  # the snapshot that holds this crawl, if any

    def scan(self, name: str) -> pl.LazyFrame:
        """One of `schemas.TABLES`."""
        return self.tables[name].lazy()

    @cached_property
    def urls(self) -> pl.DataFrame:
        """`schemas.URLS`: the row number is the id."""
        return self.scan("urls").collect()

    @cached_property
    def pages(self) -> pl.DataFrame:
        """`schemas.PAGES`, with its `id` column."""
        return self.scan("pages").collect()

    def url_of(self, ids: str) -> pl.Expr:
        """The URLs that a column of ids stands for, under that column's name."""
        return pl.lit(self.urls["url"]).gather(pl.col(ids)).alias(ids)

    def with_urls(self, table: pl.DataFrame | pl.LazyFrame) -> pl.DataFrame:
        """A table as users see it, with `url` in place of `id`."""
        return table.lazy().collect().select(self.url_of("id").alias("url"), pl.exclude("id"))

    def pages_where(self, where: pl.Expr | None) -> pl.DataFrame:
        """The pages that a user's expression keeps; None keeps all."""
        if not isinstance(where, pl.Expr | None):
            raise TypeError(f"where must be a Polars expression on pages, such as pl.col('depth') < 2, not {where!r}")
        try:
            return self.pages if where is None else self.pages.filter(where)
        except pl.exceptions.PolarsError as error:
            raise ValueError(f"where does not work as a filter on site.pages: {error}") from None

    def id_of(self, url: str) -> int:
        """The id of a page, given its URL in any spelling or its path. Raises KeyError if it was not crawled."""
        row = self.pages["url"].index_of(urls.resolve(self.stats.seed_url, url.strip()) or url)
        if row is None:
            raise KeyError(f"{url!r} is not among the crawled pages; see site.pages['url']")
        return int(self.pages["id"][row])

    def html(self, id: int) -> str | None:
        """The stored page, or None unless it is HTML that answered 200."""
        row = self.body_ids.index_of(id)
        if row is None:
            return None
        return unpack(self.scan("bodies").slice(row, 1).collect()["body"][0]).decode()

    def bodies(self, ids: pl.Series) -> pl.Series:
        """The packed bodies of some stored pages, in the order given."""
        found = self.scan("bodies").filter(pl.col("id").is_in(ids.implode())).collect()
        return ids.to_frame("id").join(found, "id", "left", maintain_order="left")["body"]

    def body_batches(self) -> Iterator[pl.DataFrame]:
        """`id`, `url` and `body` of every stored page, in crawl order, some tens of megabytes of HTML at a time."""
        sizes = self.body_ids.to_frame().join(self.pages.select("id", "html_bytes"), on="id", maintain_order="left")
        start = 0
        for length in (sizes["html_bytes"].cum_sum() // BATCH_BYTES).rle().struct.field("len"):
            batch = self.scan("bodies").slice(start, length).collect()
            yield batch.select("id", self.url_of("id").alias("url"), "body")
            start += length

    @cached_property
    def body_ids(self) -> pl.Series:
        """The ids of the stored pages, in crawl order."""
        return self.scan("bodies").select("id").collect()["id"]
