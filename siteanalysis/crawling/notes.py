"""What a reader should be told about a crawl, above all why it found so little."""

import re

import polars as pl

from siteanalysis.crawling.options import Options
from siteanalysis.frames.capture import Capture
from siteanalysis.records import Outcome

_REMEDIES = {
    Outcome.ROBOTS: "if the site is yours, pass robots=False",
    Outcome.LOGIN: "pass cookies=, auth= or storage_state=",
    Outcome.CHALLENGE: "ask the site's owner to let the crawler in",
    Outcome.RATE_LIMITED: "pass a longer delay=",
    Outcome.OVERSIZED: "max_bytes sets the limit on size",
}
_BLOCKS = {
    Outcome.LOGIN: "behind a login",
    Outcome.CHALLENGE: "behind a bot challenge",
    Outcome.RATE_LIMITED: "rate-limited",
}


def explain(capture: Capture, options: Options) -> list[str]:
    """Sentences for the summary."""
    pages = capture.pages
    if capture.stats.kind != "list" and not capture.stats.limit_reached and not pages.is_empty():
        read = pages.filter(pl.col("status").is_not_null(), pl.col("redirect_to").is_null(), pl.col("depth") >= 0)
        if read.height <= 1:
            return [_why_so_few(capture, options)]
    counts = dict(pages["crawl_status"].value_counts().rows())
    return [
        f"{counts[outcome]:,} of the URLs could not be read: {state}; {_REMEDIES[outcome]}."
        for outcome, state in _BLOCKS.items()
        if outcome in counts
    ]


def _why_so_few(capture: Capture, options: Options) -> str:
    seed = capture.pages.filter(pl.col("depth") == 0).row(-1, named=True)
    if seed["content_hash"] is None:
        reason = seed["error"] or (
            f"it is {seed['content_type']}, not HTML" if seed["status"] == 200 else f"it answered {seed['status']}"
        )
        remedy = _REMEDIES.get(seed["crawl_status"], "check the address, or try another user_agent=")
        return f"The seed could not be crawled: {reason}; {remedy}."
    return f"Only one page was reached by links: {_why_no_links(capture, options, seed['id'])}."


def _why_no_links(capture: Capture, options: Options, seed: int) -> str:
    links = capture.scan("links").filter(pl.col("source") == seed, pl.col("target") != seed).collect()
    targets = capture.urls[links["target"]]
    internal = links.filter(targets["internal"])
    if Outcome.ROBOTS in capture.pages["crawl_status"]:
        return f"robots.txt disallows the others; {_REMEDIES[Outcome.ROBOTS]}"
    if internal.height and internal["nofollow"].all() and not options.follow_nofollow:
        return "its links are nofollow; pass follow_nofollow=True"
    if internal.height and (options.include or options.exclude):
        return "the include and exclude patterns leave out all its links; they are matched against path and query"
    if internal.height and options.scope == "folder":
        return "its links lead out of the folder; pass scope='host'"
    if internal.height:
        return "its links were not requested; see crawl_status and error in site.pages"
    if re.search("<script", capture.html(seed) or "", re.I) and not options.render:
        return "it has no links to the site and may be built by JavaScript; pass render=True"
    if targets["url"].str.starts_with("http").any():
        return "its links all lead to other hosts; pass scope='subdomains' or scope='any'"
    return "it has no links; pass other URLs as extra_urls="
