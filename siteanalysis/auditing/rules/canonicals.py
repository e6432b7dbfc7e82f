"""Canonicals that search engines cannot use, or should not."""

import polars as pl

from siteanalysis.auditing.check import category, hits
from siteanalysis.auditing.evidence import Evidence
from siteanalysis.auditing.spelling import ORIGIN, series
from siteanalysis.auditing.standing import answer

rule = category("canonicals")

canonical = pl.col("canonical")
verdict = pl.format("The canonical {canonical} {}.", answer("to_"))
on_web = canonical.str.contains(ORIGIN)


@rule("error", "Search engines ignore a canonical that is no web address.", "Name the page's full https URL.")
def canonical_invalid(seen: Evidence) -> pl.LazyFrame:
    scheme = canonical.str.extract(r"^(\w+):").fill_null("")
    return hits(seen.canonicals.filter(~on_web), "The canonical is {canonical}.", target=canonical, cause=scheme)


@rule("error", "The page asks to be replaced by one that does not work.", "Name a URL that answers 200.")
def canonical_broken(seen: Evidence) -> pl.LazyFrame:
    rows = seen.canonicals.filter(pl.col("to_dead") | pl.col("to_failed") | pl.col("to_soft_404"))
    return hits(rows, verdict, target=canonical)


@rule("warning", "The canonical and the redirect disagree on the page's URL.", "Name the URL where the redirect ends.")
def canonical_redirect(seen: Evidence) -> pl.LazyFrame:
    rows = seen.canonicals.filter(pl.col("to_redirect_to").is_not_null(), ~pl.col("to_dead"), ~pl.col("to_failed"))
    # Canonicals that lead back to their own pages are all misspelled by one rule, such as a missing slash.
    cause = pl.when(pl.col("to_final_url") == pl.col("url")).then(pl.lit("itself")).otherwise(canonical)
    return hits(rows, verdict, target=canonical, cause=cause)


@rule(
    "warning",
    "The canonical cannot be indexed either, so neither page may appear in search results.",
    "Name an indexable page that is its own canonical.",
)
def canonical_not_indexable(seen: Evidence) -> pl.LazyFrame:
    rows = seen.canonicals.filter("to_excluded", ~pl.col("noindex"))
    return hits(rows, verdict, target=canonical)


@rule("warning", "Search engines ignore canonicals that disagree.", "Keep one.")
def canonical_conflict(seen: Evidence) -> pl.LazyFrame:
    named = pl.col("canonicals")
    rows = seen.on_live(seen.content.facts).filter(named.list.len() > 1)
    return hits(rows, pl.format("The canonicals are {}.", named.list.head(3).list.join(" and ")))


@rule(
    "warning",
    "The page hands its place in search results to another site.",
    "Name the page's own URL, unless it is a copy of that site's page.",
)
def canonical_offsite(seen: Evidence) -> pl.LazyFrame:
    # A preview on the author's machine rightly names the published site.
    rows = seen.canonicals.filter("offsite", ~(pl.col("mirror") & seen.local))
    return hits(rows, "The canonical is {canonical}.", target=canonical, cause=canonical.str.extract(ORIGIN, 0))


@rule(
    "error",
    "The page calls itself a copy of the home page, and drops out of search results.",
    "Name each page's own URL.",
)
def canonical_to_home(seen: Evidence) -> pl.LazyFrame:
    other = (series(pl.col("url")) != series(canonical)) & (pl.col("content_hash") != pl.col("to_content_hash"))
    rows = seen.canonicals.filter(pl.col("to_path") == "/", ~pl.col("path").str.starts_with("/?"), other)
    return hits(rows, "The canonical is the home page, {canonical}, whose text differs.", target=canonical)
