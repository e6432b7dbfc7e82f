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
    # An empty page and a nofollow page have findings of their own.
    pages = seen.indexable.filter(pl.col("word_count") > 0, ~pl.col("nofollow"), pl.lit(seen.live_count > 1))
    rows = pages.join(seen.analysis.dead_ends.lazy(), on="id", how="semi")
    return hits(rows, "No followable link to another page of the site.")


@rule(
    "warning",
    "Endless URLs with nothing new on them use up the time that crawlers give the site.",
    "Stop linking to them, or disallow the pattern in robots.txt.",
)
def crawl_trap(seen: Evidence) -> pl.LazyFrame:
    rows = seen.pages.filter("trap").with_columns(kind=pl.col("trap_type").str.replace("_", " "))
    return hits(rows, "{trap_pattern} is a {kind}.", cause="trap_pattern")
