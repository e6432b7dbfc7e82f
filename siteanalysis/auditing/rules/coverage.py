"""What the audit could not see. These are no faults of the site, and do not lower its health."""

import polars as pl

from siteanalysis.auditing.check import category, hits
from siteanalysis.auditing.evidence import Evidence
from siteanalysis.records import BLOCKED, Outcome

rule = category("crawl")


@rule("notice", "The audit covers only the pages that were crawled.", "Crawl again without the limit.")
def crawl_incomplete(seen: Evidence) -> pl.LazyFrame:
    return hits(seen.about_site([seen.stats.coverage] if seen.stats.coverage else []), "{note}")


@rule(
    "notice",
    "The crawler was kept from the page, which may work well for visitors.",
    "Allow the crawler, pass cookies or auth, or raise delay.",
)
def crawl_blocked(seen: Evidence) -> pl.LazyFrame:
    outcome = pl.col("crawl_status")
    rows = seen.pages.filter(outcome.is_in([*BLOCKED, Outcome.PRIVATE, Outcome.RENDER_ERROR]))
    why = pl.coalesce("error", outcome.str.replace_all("_", " "))
    return hits(rows, pl.format("Not audited: {}.", why), cause=outcome)
