"""Redirects that loop, wander or are of the wrong kind."""

import polars as pl

from siteanalysis.auditing.check import category, hits
from siteanalysis.auditing.evidence import Evidence
from siteanalysis.records import Outcome

rule = category("redirects")

chain = pl.col("redirect_chain")
hops = pl.concat_list("url", chain)
route = hops.list.head(6).list.join(" → ") + pl.when(hops.list.len() > 6).then(pl.lit(" → …")).otherwise(pl.lit(""))


@rule("error", "The redirects never reach a page.", "Mend the rule that sends the URL back, so that it ends at a page.")
def redirect_loop(seen: Evidence) -> pl.LazyFrame:
    endless = pl.col("crawl_status").is_in([Outcome.REDIRECT_LOOP, Outcome.REDIRECT_LIMIT])
    loops = seen.with_referrers(endless).sort("id").with_columns(route=route)
    # Every URL on a loop is a row. The first one met speaks for those that it leads to.
    later = loops.select(first="id", url=chain).explode("url").group_by("url").agg(pl.col("first").min())
    rows = loops.join(later, on="url", how="left").filter(pl.col("first").is_null() | (pl.col("first") >= pl.col("id")))
    return hits(rows, "Redirects without end: {route}.{referrers}")


@rule("warning", "Each further redirect costs a round trip.", "Redirect straight to the last URL, and link to that.")
def redirect_chain(seen: Evidence) -> pl.LazyFrame:
    chains = seen.with_referrers((chain.list.len() > 1) & pl.col("arrives"))
    rows = chains.join(chains, left_on="url", right_on="redirect_to", how="anti")
    return hits(rows.with_columns(route=route, hops=chain.list.len()), "{hops} redirects: {route}.{referrers}")


@rule(
    "notice",
    "After a 302 or 307, search engines may keep showing the old URL.",
    "Answer 301 or 308 if the move is for good.",
)
def temporary_redirect(seen: Evidence) -> pl.LazyFrame:
    # Choosing a language at the front door, or sending a visitor to a download or another site, is what 302 is for.
    single = pl.col("status").is_in([302, 307]) & (chain.list.len() == 1) & (pl.col("path") != "/")
    rows = seen.with_referrers(single).join(seen.indexable, left_on="final_url", right_on="url", how="semi")
    return hits(rows, "Answers {status} and leads to {final_url}.{referrers}", target="final_url")


@rule(
    "notice",
    "A redirect in a meta tag loads a page first, and not every client follows it.",
    "Have the server answer 301, and link to the new URL.",
)
def meta_refresh(seen: Evidence) -> pl.LazyFrame:
    rows = seen.with_referrers((pl.col("status") == 200) & pl.col("redirect_to").is_not_null())
    return hits(rows, "Refreshes to {redirect_to}.{referrers}", target="redirect_to")
