"""How pages sit in the link graph."""

import polars as pl

from siteanalysis.auditing.check import category, hits
from siteanalysis.auditing.evidence import Evidence

rule = category("structure")

MAX_CLICKS = 4


@rule(
    "warning",
    "No path of links leads to the page, so visitors miss it and it gets no rank.",
    "Link to it from a related page, or retire it.",
)
def orphan_page(seen: Evidence) -> pl.LazyFrame:
    rows = seen.indexable.join(seen.analysis.orphans.lazy().select("id", "reason"), on="id")
    return hits(rows, "No path of links leads here: {reason}.")


@rule(
    "notice",
    f"A page over {MAX_CLICKS} clicks from the start is seldom visited or crawled.",
    "Link to it from a hub, a category or a related page.",
)
def deep_page(seen: Evidence) -> pl.LazyFrame:
    rows = seen.indexable.filter(pl.col("depth") > MAX_CLICKS, ~pl.col("paginated"))
    return hits(rows, "{depth} clicks from the start.")


@rule("notice", "The page leads nowhere else on the site.", "Add navigation, or links to related pages.")
def dead_end(seen: Evidence) -> pl.LazyFrame:
    # The graph has no edge for a nofollow link or a link to a page that was not crawled, but a visitor can click it.
    stuck = pl.col("audited") & (pl.col("out_links") == 0) & (pl.col("word_count") > 0) & (seen.live_count > 1)
    onward = seen.scan("links").filter(
        pl.col("source").is_in(seen.ids(stuck).implode()),
        pl.col("source") != pl.col("target"),
        pl.lit(seen.capture.urls["internal"]).gather(pl.col("target")),
    )
    rows = seen.pages.filter(stuck).join(onward, left_on="id", right_on="source", how="anti")
    return hits(rows, "No link to another page of the site.")


@rule(
    "warning",
    "Endless URLs with nothing new on them use up the time that crawlers give the site.",
    "Stop linking to them, or disallow the pattern in robots.txt.",
)
def crawl_trap(seen: Evidence) -> pl.LazyFrame:
    rows = seen.pages.filter("trap").with_columns(kind=pl.col("trap_type").str.replace("_", " "))
    return hits(rows, "{trap_pattern} is a {kind}.", cause="trap_pattern")
