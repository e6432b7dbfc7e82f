"""Robots directives that keep pages out of search results."""

import polars as pl

from siteanalysis.auditing.check import category, hits
from siteanalysis.auditing.evidence import Evidence
from siteanalysis.records import Outcome

rule = category("directives")

forbidden = pl.col("crawl_status") == Outcome.ROBOTS


@rule(
    "error",
    "The start page, or the whole site, is closed to crawlers.",
    "Remove the noindex or the Disallow rule, which is often left over from staging.",
)
def site_not_indexable(seen: Evidence) -> pl.LazyFrame:
    detail = pl.when(forbidden).then(pl.format("Not crawled: {error}.")).otherwise(pl.lit("Marked noindex."))
    return hits(seen.pages.filter("closed"), detail, cause=pl.lit("site"))


@rule("notice", "The page is kept out of search results.", "Remove the noindex if the page should be found.")
def noindex_page(seen: Evidence) -> pl.LazyFrame:
    rows = seen.live.filter("noindex", ~pl.col("closed"), ~pl.col("in_sitemap"))
    return hits(rows, "Marked noindex by a meta tag or X-Robots-Tag.")


@rule("warning", "Crawlers follow none of the page's links.", "Remove nofollow from the robots tag or header.")
def nofollow_page(seen: Evidence) -> pl.LazyFrame:
    return hits(seen.indexable.filter("nofollow"), "Indexable, but marked nofollow by a meta tag or X-Robots-Tag.")


@rule(
    "notice",
    "The site links to a URL that crawlers may not read.",
    "Lift the rule in robots.txt if the page should be found.",
)
def blocked_by_robots(seen: Evidence) -> pl.LazyFrame:
    rows = seen.with_referrers(forbidden & ~pl.col("closed") & ~pl.col("in_sitemap"))
    section = pl.col("path").str.extract(r"^/[^/?]*", 0)
    return hits(rows, "Disallowed by robots.txt.{referrers}", cause=section)
