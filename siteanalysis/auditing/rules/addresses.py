"""The URLs of indexable pages."""

import polars as pl

from siteanalysis.auditing.check import category, hits
from siteanalysis.auditing.evidence import Evidence

rule = category("urls")

MAX_LENGTH = 200

path = pl.col("path")


@rule(
    "notice",
    "One page answers at several spellings of its URL, such as / and /index.html, which split its links.",
    "Link to one spelling, and redirect the others or name it as canonical.",
)
def duplicate_url(seen: Evidence) -> pl.LazyFrame:
    aliases = seen.pages.filter("indexable", pl.col("original") != pl.col("id"))
    rows = aliases.with_columns(seen.capture.url_of("original"))
    # An http twin is reported as not_https.
    rows = rows.filter(pl.col("url").str.head(5) == pl.col("original").str.head(5))
    return hits(rows, "The same page as {original}.", target="original", cause=pl.lit("spelling"))


@rule(
    "notice",
    "A space or a doubled slash is a slip, and breaks when the URL is pasted or tidied.",
    "Use hyphens and single slashes, and redirect the old URL.",
)
def url_untidy(seen: Evidence) -> pl.LazyFrame:
    slip = path.str.extract(r"^[^?:]*?(//|%20)").replace({"//": "a doubled slash", "%20": "a space"})
    rows = seen.indexable.filter(path.str.contains_any(["//", "%20"])).with_columns(slip=slip).drop_nulls("slip")
    return hits(rows, "The path {path} has {slip}.", cause="slip")


@rule("notice", f"A URL of over {MAX_LENGTH} characters is hard to share.", "Shorten it, and redirect the old URL.")
def url_too_long(seen: Evidence) -> pl.LazyFrame:
    # Browsers show an escaped letter of another script as that one letter.
    shown = pl.col("url").str.replace_all("%[89AB][0-9A-F]", "").str.replace_all("%[0-9A-F]{2}", "_").str.len_chars()
    long = seen.indexable.filter(pl.col("url").str.len_bytes() > MAX_LENGTH).with_columns(length=shown)
    return hits(long.filter(pl.col("length") > MAX_LENGTH), "The URL has {length} characters.")
