"""Links that fail. A target that was never requested, or that blocked the crawler, is not known to fail."""

from collections.abc import Callable
from urllib.parse import unquote

import polars as pl

from siteanalysis.frames.capture import Capture
from siteanalysis.graph.terms import IS_PAGE, look_up
from siteanalysis.records import BLOCKED, REFUSED, Outcome

_LOOPS = [Outcome.REDIRECT_LOOP, Outcome.REDIRECT_LIMIT]
_ASKS_FOR_MORE = [401, 407, 429]
_TURNS_ROBOTS_AWAY = [403, 405, 406, 451, 999]  # from other sites, which show the same page to a browser
# The top of the page, or what a script handles: a placeholder, a route, some state or a range of lines.
_NAMES_NO_ELEMENT = r"(?i)^(top|0|_|L?\d+-L?\d+|)$|^([!/?]|%2[1F])|=|%3D|://"
# A link within a page that serves as a button.
_CONTROL = r"(?i)modal|popup|toggle|^(show|hide|open|close)([-_]|$)|^(print|share|search|menu|login|nolink|none|null)$"
_COLUMNS = ["source", "target", "fragment", "anchor", "position", "status", "kind", "reason"]


def broken_links(capture: Capture, ids: Callable[[], pl.DataFrame]) -> pl.DataFrame:
    """Each distinct link that fails, in the order of the crawl. `ids` is called only if a link has a fragment."""
    links = capture.scan("links")
    failures = _failures(capture)
    failing = links.filter(pl.col("target").is_in(failures["target"].implode())).collect(engine="streaming")
    found = [failing.join(failures, on="target", maintain_order="left"), _missing_fragments(capture, ids)]
    return (
        pl.concat(part.select(_COLUMNS) for part in found)
        .unique(["source", "target", "fragment", "anchor"], keep="first", maintain_order=True)
        .sort(
            look_up(pl.col("source"), capture.pages.select("id").with_row_index(), "id", "index"), maintain_order=True
        )
        .with_columns(internal=pl.lit(capture.urls["internal"]).gather(pl.col("target")))
    )


def by_source(capture: Capture, broken: pl.DataFrame) -> pl.DataFrame:
    """`id` and `broken_links` of each page that has any."""
    fragment = pl.when(pl.col("kind") == "missing_fragment").then("fragment")
    target = pl.concat_str(capture.url_of("target"), fragment, separator="#", ignore_nulls=True)
    listed = broken.select(id="source", broken_links=target).unique(maintain_order=True)
    return listed.group_by("id").agg("broken_links")


def _failures(capture: Capture) -> pl.DataFrame:
    """`target`, `status`, `kind` and `reason` of each URL that fails."""
    status, outcome = pl.col("status"), pl.col("crawl_status")
    columns = ["id", "url", "status", "crawl_status", "error", "final_url"]
    outside = (
        capture.with_urls(capture.scan("resources").with_columns(key="id"))
        .rename({"key": "id"})
        .filter(~status.is_in(_TURNS_ROBOTS_AWAY).fill_null(False))
    )
    asked = pl.concat([capture.pages.select(columns), outside.select(columns)]).unique("id", keep="first")
    refused = outcome.is_in([*BLOCKED, *REFUSED]).fill_null(False) | status.is_in(_ASKS_FOR_MORE).fill_null(False)
    kind = (
        pl.when(outcome.is_in(_LOOPS))
        .then(pl.lit("redirect_loop"))
        .when(status >= 400)
        .then(pl.lit("http_error"))
        # A page that began to arrive is there, though it was slow or cut off.
        .when((outcome == Outcome.NETWORK_ERROR) & status.is_null())
        .then(pl.lit("no_answer"))
    )
    reason = (
        pl.when(kind == "http_error")
        .then(pl.format("HTTP {}", status))
        .otherwise(pl.concat_str(kind.str.replace("_", " "), "error", separator=": ", ignore_nulls=True))
    )
    asked = asked.filter(~refused).with_columns(kind=kind, reason=reason)
    direct = asked.drop_nulls("kind")
    onward = (
        asked.filter(pl.col("kind").is_null())
        .select("id", "final_url")
        .join(direct.select("status", "reason", final_url="url"), on="final_url")
        .with_columns(kind=pl.lit("redirect_to_error"), reason=pl.format("redirects to {}: {}", "final_url", "reason"))
    )
    malformed = (
        capture.urls.with_row_index("id")
        .filter("malformed")
        .select("id")
        .with_columns(kind=pl.lit("malformed"), reason=pl.lit("malformed URL"))
    )
    failures = pl.concat([direct, onward, malformed], how="diagonal")
    return failures.select("status", "kind", "reason", target="id")


def _missing_fragments(capture: Capture, ids: Callable[[], pl.DataFrame]) -> pl.DataFrame:
    links = capture.scan("links").drop_nulls("fragment")
    name = pl.col("fragment").str.replace(":~:.*", "")  # what follows selects text, not an element
    wanted = (
        links.select("target", "fragment")
        .unique()
        .collect(engine="streaming")
        .with_columns(name=name)
        .filter(~pl.col("name").str.contains(_NAMES_NO_ELEMENT))
        .join(_landings(capture), on="target")
    )
    if wanted.height:
        wanted = wanted.join(ids(), on=["id", "name"], how="anti")
        names = ids().filter(pl.col("id").is_in(wanted["id"].implode()))
        # Browsers try the decoded name next, and rendered Markdown has a script that adds a prefix.
        wanted = wanted.with_columns(name=pl.Series([unquote(name) for name in wanted["name"]], dtype=pl.String))
        for prefix in ("", "user-content-"):
            wanted = wanted.join(names, left_on=["id", prefix + pl.col("name")], right_on=["id", "name"], how="anti")
    reason = pl.format("missing fragment: the page has no anchor #{}", "name")
    missing = wanted.select("target", "fragment", "status", reason=reason).with_columns(kind=pl.lit("missing_fragment"))
    suspects = links.filter(pl.col("target").is_in(missing["target"].implode()))
    found = suspects.join(missing.lazy(), on=["target", "fragment"], maintain_order="left").collect(engine="streaming")
    return found.filter((pl.col("source") != pl.col("target")) | ~pl.col("fragment").str.contains(_CONTROL))


def _landings(capture: Capture) -> pl.DataFrame:
    """For each `target` whose fragments can be judged, the `id` and `status` of the page that it ends at."""
    pages = capture.pages
    # A page with no text is filled in by a script, along with its anchors.
    read = pages.filter(IS_PAGE, pl.col("word_count") > 0).select("id", "status", final_url="url")
    # A browser keeps the fragment through redirects, unless one of them names its own, or is a meta refresh.
    own_fragment = (pl.col("name") == "location") & pl.col("value").str.contains("#", literal=True)
    naming = capture.scan("headers").filter(own_fragment).select("id").collect()["id"]
    redirects = pages.drop_nulls("redirect_to")
    replacing = redirects.filter(pl.col("id").is_in(naming.implode()) | (pl.col("status") < 300))["url"].implode()
    replaced = (
        pl.col("url").is_in(replacing) | pl.col("redirect_chain").list.eval(pl.element().is_in(replacing)).list.any()
    )
    return pages.filter(~replaced).select("final_url", target="id").join(read, on="final_url")
