"""Where the site lets traffic be read or altered on its way."""

import polars as pl

from siteanalysis.auditing.check import category, hits
from siteanalysis.auditing.evidence import Evidence
from siteanalysis.records import Outcome

rule = category("security")

kind, src = pl.col("kind"), pl.col("src")
secure = pl.col("url").str.starts_with("https:")


def _plain(column: str) -> pl.Expr:
    return pl.col(column).str.starts_with("http:")


def _loaded_over_http(seen: Evidence) -> pl.LazyFrame:
    assets = seen.content.assets.lazy().filter(_plain("src"))
    return assets.join(seen.live.filter(secure), on="id", how="semi")


@rule(
    "error",
    "Browsers mark a page that comes over http as not secure. Local and private hosts are exempt.",
    "Serve it over https, and redirect http there.",
)
def not_https(seen: Evidence) -> pl.LazyFrame:
    rows = seen.pages.filter("html", ~secure, ~pl.col("local"))
    return hits(rows, "Served over http.", cause=pl.lit("server"))


@rule("error", "Browsers refuse the connection.", "Install a current certificate for this host, with its full chain.")
def tls_error(seen: Evidence) -> pl.LazyFrame:
    failed = pl.col("security_error").is_not_null() & (pl.col("crawl_status") != Outcome.PRIVATE)
    return hits(seen.pages.filter(failed), pl.coalesce("error", "security_error"), cause="security_error")


@rule("error", "Browsers block, or warn of, what an https page loads over http.", "Load it over https.")
def mixed_content(seen: Evidence) -> pl.LazyFrame:
    rows = _loaded_over_http(seen).filter(kind != "form")
    return hits(rows, "Loads the {kind} {src} over http.", target=src)


@rule("error", "What visitors type is sent unencrypted.", "Send the form to an https URL.")
def insecure_form(seen: Evidence) -> pl.LazyFrame:
    rows = _loaded_over_http(seen).filter(kind == "form")
    return hits(rows, "A form is sent to {src}.", target=src)


@rule("warning", "The link takes visitors from https to the site's http address.", "Link to the https URL.")
def http_link(seen: Evidence) -> pl.LazyFrame:
    sources = seen.ids(pl.col("live") & secure)
    plain = seen.collect(seen.urls.filter("internal", _plain("url"), pl.lit(not sources.is_empty())))["id"]
    rows = seen.links_to(plain, pl.col("source").is_in(sources.implode()))
    return hits(rows, "Links to {to_url}.", target="to_url")


@rule("warning", "The redirect takes visitors from https to http.", "Redirect to the https URL.")
def https_downgrade(seen: Evidence) -> pl.LazyFrame:
    rows = seen.pages.filter(secure, _plain("redirect_to")).join(
        seen.urls.filter("internal"), left_on="redirect_to", right_on="url", how="semi"
    )
    return hits(rows, "Redirects to {redirect_to}.", target="redirect_to", cause=pl.lit("server"))


@rule(
    "notice",
    "Without HSTS, a visit that starts with http can be intercepted.",
    "Send Strict-Transport-Security: max-age=31536000.",
)
def hsts_missing(seen: Evidence) -> pl.LazyFrame:
    # The header holds for the whole host once a browser has seen it, so the start page stands for the rest.
    start = seen.live.filter(secure, pl.col("url") == seen.stats.seed_url, pl.col("crawl_status") == Outcome.FETCHED)
    rows = seen.without_header(start, "strict-transport-security")
    return hits(rows, "No Strict-Transport-Security header.")
