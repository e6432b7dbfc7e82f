"""The health score."""

import math
from typing import Self

import polars as pl

from siteanalysis.auditing.evidence import Evidence
from siteanalysis.records import BLOCKED, REFUSED

# The share of its score that a page keeps, for each check that hits it.
KEPT = {"error": 0.6, "warning": 0.9, "notice": 0.98}


class Health(float):
    """A score from 0 to 100. `note` is None, or says that the crawl was cut short or read nothing."""

    note: str | None

    def __new__(cls, score: float, note: str | None = None) -> Self:
        health = super().__new__(cls, score)
        health.note = note
        return health

    def __str__(self) -> str:
        return str(float(self))

    def __repr__(self) -> str:
        return f"{self} ({self.note})" if self.note else str(self)


def score(seen: Evidence, by_page: pl.LazyFrame) -> Health:
    """The mean score of the URLs that could be judged, weighted half equally and half by PageRank."""
    kept = pl.col("severity").replace_strict(KEPT, return_dtype=pl.Float64)
    # What limited the crawl is no fault of the site.
    faults = by_page.filter(pl.col("category") != "crawl").group_by("id").agg(score=kept.product())
    pages = (
        seen.pages.filter(~pl.col("crawl_status").is_in(BLOCKED + REFUSED))
        .join(faults, on="id", how="left")
        .select("pagerank", score=pl.when(pl.col("failed") | pl.col("soft_404")).then(0.0).otherwise("score"))
        .fill_null(1.0)
        .collect()
    )
    if pages.is_empty():
        return Health(0.0, "No page could be read, so there is nothing to score.")
    scores, ranks = pages["score"], pages["pagerank"]
    mean = (scores.sum() / len(scores) + (scores * ranks).sum() / ranks.sum()) / 2  # type: ignore[operator]
    tenths = math.floor(round(1000 * float(mean), 6))
    # However large the site, 100 means that nothing was found.
    return Health(min(tenths, 1000 if (scores == 1).all() else 999) / 10, seen.stats.coverage)
