"""URLs that fail, or answer badly."""

import polars as pl

from siteanalysis.auditing.check import category, hits
from siteanalysis.auditing.evidence import Evidence
from siteanalysis.records import Outcome

rule = category("responses")

SLOW_MS = 3000
LARGE_BYTES = 2_000_000
COMPRESSIBLE_BYTES = 20_000

outcome, status = pl.col("crawl_status"), pl.col("status")


@rule("error", "The server fails to make the page.", "Find the cause in the server's error log.")
def server_error(seen: Evidence) -> pl.LazyFrame:
    return hits(seen.with_referrers(pl.col("failed") & (status >= 500)), "Answers {status}.{referrers}")


@rule("error", "The URL gives no answer that a browser can use.", "Check the host name, the server and its timeouts.")
def unreachable(seen: Evidence) -> pl.LazyFrame:
    silent = (outcome == Outcome.NETWORK_ERROR) & pl.col("security_error").is_null()
    garbled = (outcome == Outcome.FETCHED_ERROR) & (status < 400)
    return hits(seen.with_referrers(silent | garbled), "Fails: {error}.{referrers}")


@rule(
    "error",
    "A URL that no checked link, tag or sitemap names, such as one that you gave, answers 4xx.",
    "Restore the page, or redirect to its replacement.",
)
def client_error(seen: Evidence) -> pl.LazyFrame:
    # A dead URL that is named somewhere is reported there, which is where it is mended.
    dead = pl.col("dead")
    named = [
        seen.links_to(seen.ids(dead)).select("target").unique(),
        seen.scan("sitemap").select(target="id"),
        seen.on_indexable(seen.scan("hreflang")).select("target"),
        seen.canonicals.select(target="to_id"),
    ]
    explained = pl.concat(named).select(id=seen.of_page("final_id", "target"))
    rows = seen.with_referrers(dead & (status >= 400) & ~pl.col("retired")).join(explained, on="id", how="anti")
    return hits(rows, "Answers {status}.{referrers}")


@rule(
    "warning",
    "A missing page answers 200, so search engines and link checkers take it for content.",
    "Answer 404 or 410 for what does not exist, and mend the links to it.",
)
def soft_404(seen: Evidence) -> pl.LazyFrame:
    rows = seen.with_referrers(pl.col("soft_404"))
    return hits(rows, "Answers {status}, but looks like a missing page: {signals}.{referrers}")


@rule(
    "notice", f"The page took over {SLOW_MS // 1000} seconds to arrive.", "Cache the page, or speed up what makes it."
)
def slow_response(seen: Evidence) -> pl.LazyFrame:
    return hits(seen.live.filter(pl.col("response_ms") > SLOW_MS), "Took {response_ms:,.0f} ms.")


@rule(
    "warning",
    f"HTML of over {LARGE_BYTES // 10**6} MB loads slowly, and crawlers may not read to its end.",
    "Split the page, and move inline data, scripts and styles to files.",
)
def page_too_large(seen: Evidence) -> pl.LazyFrame:
    large = (pl.col("live") & (pl.col("html_bytes") > LARGE_BYTES)) | (outcome == Outcome.OVERSIZED)
    rows = seen.pages.filter(large & status.is_not_null())
    return hits(rows, pl.coalesce(pl.format("Not read: {error}."), pl.format("{html_bytes:,} bytes of HTML.")))


@rule("notice", "Uncompressed HTML takes several times as long to send.", "Turn on gzip or Brotli in the server.")
def uncompressed(seen: Evidence) -> pl.LazyFrame:
    # Without a body, as in a 304, servers leave the header out.
    large = seen.live.filter(pl.col("bytes_received") > COMPRESSIBLE_BYTES, pl.lit(not seen.local))
    rows = seen.without_header(large, "content-encoding")
    return hits(rows, "{bytes_received:,} bytes of HTML, with no Content-Encoding.", cause=pl.lit("server"))
