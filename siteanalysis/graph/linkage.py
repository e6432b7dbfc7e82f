"""From the links of a crawl to edges between row numbers, and the counts that follow from them."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from siteanalysis.frames.capture import Capture
from siteanalysis.graph.schemas import EDGES
from siteanalysis.graph.terms import look_up


def row_of(capture: Capture, ids: pl.Expr) -> pl.Expr:
    """The rows of `pages` that URL ids stand for; null for a URL that is not a page."""
    rows = pl.repeat(None, capture.urls.height, dtype=pl.UInt32, eager=True)
    return pl.lit(rows.scatter(capture.pages["id"], pl.int_range(capture.pages.height, eager=True))).gather(ids)


def references(pages: pl.DataFrame, column: str) -> pl.DataFrame:
    """`source` and `target` rows, for each page whose `column` holds the URL of another."""
    numbered = pages.select("url", other=column).with_row_index("source")
    naming = numbered.filter(pl.col("other") != pl.col("url"))
    return naming.select("source", target=look_up(pl.col("other"), numbered, "url", "source")).drop_nulls()


def followable(capture: Capture) -> pl.Expr:
    """Whether the crawl follows a link."""
    return pl.lit(True) if capture.stats.follow_nofollow else ~pl.col("nofollow")


def crawled_edges(capture: Capture) -> pl.DataFrame:
    """`schemas.EDGES`: each distinct followable link or redirect between two different pages."""
    source, target = pl.col("source"), pl.col("target")
    links = (
        capture.scan("links")
        .filter(followable(capture), source != target)
        .select(source=row_of(capture, source), target=row_of(capture, target))
    )
    # One sorted integer for each link takes a fraction of the memory that hashing twenty million pairs would.
    packed = pl.concat([links, references(capture.pages, "redirect_to").lazy()]).select(
        (source.cast(pl.UInt64) * 2**32 + target).drop_nulls()
    )
    keys = distinct(packed.collect(engine="streaming").to_series().to_numpy(writable=True))
    ends = {"source": (keys >> 32).astype(np.uint32), "target": keys.astype(np.uint32)}
    return pl.DataFrame(ends).with_columns(weight=1.0).cast(EDGES)


def distinct(keys: NDArray[Any]) -> NDArray[Any]:
    """The distinct keys, in order. Sorts its argument, which is several times faster than `np.unique`."""
    keys.sort()
    new = np.ones(len(keys), dtype=bool)
    np.not_equal(keys[1:], keys[:-1], out=new[1:])
    return keys[new]


def degrees(size: int, edges: pl.DataFrame) -> pl.DataFrame:
    """`in_links` and `out_links` of each row."""
    ends = {"in_links": "target", "out_links": "source"}
    counts = {name: np.bincount(edges[end].to_numpy(), minlength=size) for name, end in ends.items()}
    return pl.DataFrame(counts).cast(pl.Int32)


def external_ratios(capture: Capture) -> pl.DataFrame:
    """`id` and `external_link_ratio` of each page with links. `mailto:` and the like lead to no other site."""
    external = capture.urls.select(~pl.col("internal") & ~pl.col("malformed") & pl.col("url").str.starts_with("http"))
    return (
        capture.scan("links")
        .select(id="source", external=pl.lit(external.to_series()).gather(pl.col("target")))
        .group_by("id")
        .agg(external_link_ratio=pl.col("external").mean())
        .collect(engine="streaming")
    )
