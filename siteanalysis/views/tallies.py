"""Counts of pages by class: a few rows whatever the size of the site. Each has `label`, `pages` and `color`."""

from bisect import bisect_right
from itertools import pairwise

import polars as pl

from siteanalysis.views.palette import BLUE, GREY, STATUSES

DEEPEST = 7
IN_TRAP, NO_PATH = "In a trap", "No path"
_MILLISECONDS = [0, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000]
_TIMES = ["under 5 ms", *(f"{low:,}–{high:,} ms" for low, high in pairwise(_MILLISECONDS[1:])), "over 5 s"]
_SCHEMA = pl.Schema({"label": pl.String, "pages": pl.Int64, "color": pl.String})

DEPTH = (
    pl.when(pl.col("trap_type").is_not_null())
    .then(pl.lit(IN_TRAP))
    .when(pl.col("depth") >= DEEPEST)
    .then(pl.lit(f"{DEEPEST}+"))
    .otherwise(pl.col("depth").cast(pl.String))
    .fill_null(NO_PATH)
)


def depth(pages: pl.DataFrame) -> pl.DataFrame:
    """By clicks from the start page. A trap is as deep as it was followed, so its pages are counted apart."""
    counts = pages.group_by(label=DEPTH).len("pages").sort("label")
    color = pl.when(pl.col("label").is_in([IN_TRAP, NO_PATH])).then(pl.lit(GREY)).otherwise(pl.lit(BLUE))
    return counts.with_columns(color=color).cast(_SCHEMA)


def status(pages: pl.DataFrame) -> pl.DataFrame:
    """By how the request ended."""
    counts = dict(pages["outcome"].value_counts().rows())
    rows = [(name, counts[name], color) for name, color in STATUSES.items() if name in counts]
    return pl.DataFrame(rows, _SCHEMA, orient="row")


def response_time(pages: pl.DataFrame) -> pl.DataFrame:
    """By the time that the server took, in steps that grow as the times do."""
    times = pages["response_ms"].drop_nulls().sort()
    if times.is_empty():
        return _SCHEMA.to_frame()
    starts = [*times.search_sorted(pl.Series(_MILLISECONDS, dtype=pl.Float64), "left"), len(times)]
    rows = [(label, end - start, BLUE) for label, (start, end) in zip(_TIMES, pairwise(starts), strict=True)]
    first, last = (bisect_right(_MILLISECONDS, times[end]) for end in (0, -1))
    return pl.DataFrame(rows[first - 1 : last], _SCHEMA, orient="row")
