"""The health score."""

import math
from collections.abc import Mapping
from typing import Self

import polars as pl

from siteanalysis.auditing.check import Check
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


def score(seen: Evidence, pages_hit: Mapping[Check, pl.Series]) -> Health:
    """The mean score of the URLs that could be judged, weighted half equally and half by PageRank."""
    kept = pl.lit(1.0)
    for check, ids in pages_hit.items():
        # What limited the crawl is no fault of the site.
        if check.category != "crawl":
            kept *= pl.when(pl.col("id").is_in(ids.implode())).then(KEPT[check.severity]).otherwise(1.0)
    judged = seen.pages.filter(~pl.col("crawl_status").is_in(BLOCKED + REFUSED), ~pl.col("retired"))
    scored = judged.select("pagerank", score=pl.when(pl.col("failed") | pl.col("soft_404")).then(0.0).otherwise(kept))
    each, rank = pl.col("score"), pl.col("pagerank")
    totals = scored.select(mean=(each.mean() + each.dot(rank) / rank.sum()) / 2, flawless=(each == 1).all())
    mean, flawless = totals.collect().row(0)
    if mean is None:
        return Health(0.0, "No page could be read, so there is nothing to score.")
    # However large the site, 100 means that nothing was found.
    return Health(100.0 if flawless else min(math.floor(round(1000 * mean, 6)), 999) / 10, seen.stats.coverage)
