"""Scores from 0 to 100 that rank pages by how much they need attention, and the traps that a crawl contained."""

import polars as pl

from siteanalysis.graph.terms import IS_PAGE, PAGINATION

_ENOUGH_WORDS = 300
_ENOUGH_TEXT = 0.2  # of the HTML
_LONG = 800  # words
_DUPLICATE = pl.col("duplicate_type") != "none"


def thin_content() -> pl.Expr:
    """From `words`, `text_bytes`, `html_bytes` and `duplicate_type`; null without text."""
    few = 1 - pl.coalesce("words", "word_count") / _ENOUGH_WORDS
    sparse = (1 - pl.col("text_bytes") / pl.col("html_bytes") / _ENOUGH_TEXT).fill_nan(1).fill_null(0)
    return (40 * few.clip(0, 1) + 35 * sparse.clip(0, 1) + 25 * _DUPLICATE).round(1)


def orphanhood(pages: pl.DataFrame, edges: pl.DataFrame, orphans: pl.Series) -> pl.Expr:
    """From `in_links`, `duplicate_type` and the columns of `pages`, given the ids of the orphans."""
    strong = pages.select(~(pl.col("noindex").fill_null(False) | pl.col("url").str.contains(PAGINATION))).to_series()
    endorsed = edges.lazy().filter(pl.lit(strong).gather(pl.col("source"))).select(pl.col("target").unique())
    links = pl.col("in_links")
    orphan = pl.col("id").is_in(orphans.implode())
    base = (
        pl.when(orphan)
        .then(pl.when(links == 0).then(90).otherwise(80))
        .when(~IS_PAGE | (pl.col("depth") == 0).fill_null(False) | (links == 0))
        .then(None)
        .when(links <= 2)
        .then(80 - 10 * links)
        .when(~pl.int_range(pl.len()).is_in(endorsed.collect(engine="streaming")["target"].implode()))
        .then(50)
    )
    long = (pl.col("word_count") >= _LONG).fill_null(False)
    unwanted = pl.col("noindex").fill_null(False) | _DUPLICATE
    # No raise lifts a page that is linked into the range of the orphans.
    return (base + long * pl.when(orphan).then(10).otherwise(5) - 20 * unwanted).fill_null(0).cast(pl.Float64)


def traps(pages: pl.DataFrame) -> pl.DataFrame:
    """A row for each URL pattern that the crawl judged a trap, the largest first."""
    fetched = pl.col("status").is_not_null().sum()
    # Half the risk is the verdict itself, and the rest is the share of URLs that brought no new text.
    risk = 1 - 0.5 * pl.col("content_hash").drop_nulls().n_unique() / pl.len()
    return (
        pages.drop_nulls("trap_type")
        .group_by(pattern=pl.coalesce("trap_pattern", "url"), type="trap_type", maintain_order=True)
        .agg(count=pl.len(), fetched=fetched, held_back=pl.len() - fetched, risk=risk.round(2), example=pl.first("url"))
        .cast(dict.fromkeys(["count", "fetched", "held_back"], pl.Int64))
        .sort("count", descending=True, maintain_order=True)
    )


def trap_marks(pages: pl.DataFrame, traps: pl.DataFrame) -> pl.DataFrame:
    """`crawl_trap_flag` and `crawl_trap_risk` of each row."""
    keys = pages.select(pattern=pl.coalesce("trap_pattern", "url"), type="trap_type")
    risk = pl.col("risk")
    marked = keys.join(traps, on=["pattern", "type"], how="left", maintain_order="left")
    return marked.select(crawl_trap_flag=risk.is_not_null(), crawl_trap_risk=risk.fill_null(0))
