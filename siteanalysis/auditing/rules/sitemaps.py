"""Sitemaps that list what they should not, or leave out what they should list."""

import re

import polars as pl

from siteanalysis.auditing.check import category, hits
from siteanalysis.auditing.evidence import Evidence
from siteanalysis.auditing.spelling import ORIGIN
from siteanalysis.auditing.standing import answer

rule = category("sitemaps")

# The W3C profile of ISO 8601, which the sitemap protocol asks for. Search engines also take a time with no zone.
_DATE = r"^\d{4}(-(0[1-9]|1[0-2])(-(0[1-9]|[12]\d|3[01])(T\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:?\d\d)?)?)?)?$"

broken = pl.col("dead") | pl.col("failed")


def _listed(seen: Evidence, faulty: pl.Expr) -> pl.LazyFrame:
    entries = seen.scan("sitemap").join(seen.pages.filter(faulty), on="id")
    return hits(entries, pl.format("Listed in {sitemap}, but {}.", answer()))


@rule("error", "The sitemap sends crawlers to a page that is gone.", "Remove the entry, or restore the page.")
def sitemap_broken(seen: Evidence) -> pl.LazyFrame:
    return _listed(seen, pl.col("dead"))


@rule("warning", "The sitemap lists an old URL.", "List the URL where the redirect ends.")
def sitemap_redirect(seen: Evidence) -> pl.LazyFrame:
    return _listed(seen, pl.col("redirect_to").is_not_null() & ~broken)


@rule(
    "warning",
    "The sitemap offers a page that noindex, a canonical or robots.txt takes back.",
    "Remove the entry, or make the page indexable.",
)
def sitemap_not_indexable(seen: Evidence) -> pl.LazyFrame:
    return _listed(seen, pl.col("excluded") & ~pl.col("closed"))


@rule("notice", "Search engines learn later of a page that the sitemap leaves out.", "Add the page to the sitemap.")
def not_in_sitemap(seen: Evidence) -> pl.LazyFrame:
    # Only a sitemap that was read to its end shows what it lacks.
    whole = not seen.capture.pages["in_sitemap"].has_nulls()
    listed = seen.pages.filter("in_sitemap").select(id=seen.landing("id"))
    # A sitemap is not expected to list each filter and page of a list.
    plain = ~pl.col("paginated") & ~pl.col("path").str.contains("?", literal=True)
    rows = seen.pages.filter(pl.col("in_sitemap").any() & whole, "audited", plain)
    return hits(rows.join(listed, on="id", how="anti"), "Indexable, but in no sitemap.")


@rule("warning", "Search engines ignore sitemap entries for another host.", "List the site's own URLs.")
def sitemap_offsite(seen: Evidence) -> pl.LazyFrame:
    outside = seen.scan("sitemap").join(seen.urls.filter(~pl.col("internal")), on="id")
    # On the author's machine, a sitemap that lists only the published site is right.
    preview = seen.local and seen.ids(pl.col("in_sitemap")).is_empty()
    rows = outside.filter(pl.lit(not preview))
    return hits(rows, "Listed in {sitemap}, but not on this site.", cause=pl.col("url").str.extract(ORIGIN, 0))


@rule("notice", "Search engines ignore a lastmod that is no date.", "Write it as 2025-01-31 or 2025-01-31T09:30:00Z.")
def sitemap_lastmod_invalid(seen: Evidence) -> pl.LazyFrame:
    rows = seen.scan("sitemap").filter(~pl.col("lastmod").str.contains(_DATE))
    return hits(rows, 'Has the lastmod "{lastmod}" in {sitemap}.', cause="sitemap")


@rule("warning", "Search engines cannot read the sitemap either.", "Serve valid XML there, or stop naming the sitemap.")
def sitemap_unreadable(seen: Evidence) -> pl.LazyFrame:
    skipped = [note for note in seen.stats.notes if note.startswith("The sitemap ") and " was skipped: " in note]
    # A server that has a page for every URL has one for /sitemap.xml too, though nobody calls that a sitemap.
    if 200 in seen.scan("probes").select("status").collect()["status"]:
        skipped = [note for note in skipped if not re.search(r"/sitemap\S* was skipped: .*(HTML page|no URLs)", note)]
    return hits(seen.about_site(skipped), "{note}")
