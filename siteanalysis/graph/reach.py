"""Which pages no link path reaches, and how sure that is."""

from typing import NamedTuple

import polars as pl

from siteanalysis.frames.capture import Capture
from siteanalysis.graph import linkage, structure
from siteanalysis.graph.terms import IS_PAGE, PAGINATION, address, look_up, path_of
from siteanalysis.records import BLOCKED, Outcome

# A URL that was not read but is unlikely to list pages: a file, a feed, or part of a visitor's own business.
_LISTS_NOTHING = (
    r"(?i)(\.(pdf|zip|gz|tar|jpe?g|png|gif|webp|svg|ico|mp[34]|css|js|json|xml|txt|csv|docx?|xlsx?|pptx?|exe|dmg)$"
    r"|/(cart|basket|checkout|(my-)?account|log-?(in|out)|sign-?(in|out|up)|register|(wp-)?admin|wp-login|search|"
    r"feed|rss|cdn-cgi)([/.]|$))"
)
_HIDES_LINKS = [*BLOCKED, Outcome.ROBOTS, Outcome.NETWORK_ERROR, Outcome.OVERSIZED, Outcome.RENDER_ERROR]


class Reach(NamedTuple):
    """The working pages that no followable link path reaches."""

    unlinked: pl.DataFrame  # id, url, reason, in_links, in_sitemap, and `unread`: a page that may yet link to it
    nofollow_only: pl.DataFrame  # id


def survey(capture: Capture, edges: pl.DataFrame, reached: pl.Series, in_links: pl.Series) -> Reach:
    """Sort out the pages outside `reached`, which flags the rows that followable links lead to."""
    pages = capture.pages.with_columns(in_links, reached=reached)
    nofollow_only, unread = pl.lit(False), pl.lit(None, pl.String)
    if pages.select((IS_PAGE & ~pl.col("reached")).any()).item():
        links = capture.scan("links").filter(~linkage.followable(capture))
        named = _spread(reached, [edges, *_variants(capture, pages)])
        reached = _spread(named, [edges, *_variants(capture, pages), _rows(capture, links, "source", ~named)])
        pages = pages.with_columns(reached=reached)
        nofollow_only, unread = pl.lit(reached & ~named), _unread_gateway(capture, pages)
    reason = (
        pl.when(pl.col("in_links") > 0)
        .then(pl.lit("linked only from pages that no link path reaches either"))
        .when("in_sitemap")
        .then(pl.lit("in the sitemap, but no page links to it"))
        .otherwise(pl.lit("no page links to it"))
    )
    unlinked = pages.filter(IS_PAGE, ~pl.col("reached")).with_columns(reason=reason, unread=unread)
    return Reach(
        unlinked.select("id", "url", "reason", "in_links", "in_sitemap", "unread"),
        pages.filter(IS_PAGE, nofollow_only).select("id"),
    )


def _spread(reached: pl.Series, steps: list[pl.DataFrame]) -> pl.Series:
    """`reached`, and all that the steps lead to from there. Only steps to rows not yet reached are looked at."""
    done = pl.lit(reached)
    onward = pl.concat(step.select("source", "target").filter(~done.gather(pl.col("target"))) for step in steps)
    entries = onward.filter(done.gather(pl.col("source")))["target"].unique().to_list()
    if not entries:
        return reached
    return reached | structure.clicks(len(reached), onward, onward.clear(), entries).is_not_null()


def _rows(capture: Capture, table: pl.LazyFrame, source: str, wanted: pl.Series) -> pl.DataFrame:
    """A table of URL ids as steps between rows, for the targets that are `wanted`."""
    steps = table.select(
        source=linkage.row_of(capture, pl.col(source)), target=linkage.row_of(capture, pl.col("target"))
    )
    return steps.filter(pl.lit(wanted).gather(pl.col("target"))).collect(engine="streaming")


def _variants(capture: Capture, pages: pl.DataFrame) -> list[pl.DataFrame]:
    """Steps between versions of one page: whoever finds one has found the others."""
    canonicals = linkage.references(pages, "canonical")
    # Some sites name the home page as the canonical of every page, which makes none of them a copy of it.
    same = [
        pl.lit(pages[name]).gather(pl.col("source")) == pl.lit(pages[name]).gather(pl.col("target"))
        for name in ("title", "content_hash")
    ]
    copies = canonicals.filter(pl.any_horizontal(same)).select(source="target", target="source")
    aliases = (
        pages.select("url", "content_hash", "reached")
        .with_row_index("target")
        .drop_nulls("content_hash")
        .filter(pl.col("content_hash").is_duplicated())
        .with_columns(source=pl.col("target").filter("reached").first().over(address(pl.col("url")), "content_hash"))
        .drop_nulls("source")
    )
    return [canonicals, copies, aliases, _rows(capture, capture.scan("hreflang"), "id", ~pages["reached"])]


def _unread_gateway(capture: Capture, pages: pl.DataFrame) -> pl.Expr:
    """For a page's `url`, a linked page that was not read and might link to it, or null.

    A limit or a pattern leaves out pages that could link to anything. Nearly every site has a few pages that are
    forbidden or failing, so those cast doubt only on the folder that they head.
    """
    url = pl.col("url")
    reached = pages.filter("reached")
    unrequested = capture.urls.select(pl.col("internal") & ~pl.col("malformed")).to_series().scatter(pages["id"], False)
    targets = (
        capture.scan("links")
        .select("source", "target", followed=linkage.followable(capture))
        .filter(pl.lit(unrequested).gather(pl.col("target")))
        .filter(pl.col("source").is_in(reached["id"].implode()))
        .group_by("target")
        .agg(pl.col("followed").any())
        .sort("target")
        .collect(engine="streaming")
        .select("followed", url=capture.url_of("target"))
    )
    pending = reached.filter(~pl.col("redirect_to").is_in(pages["url"].implode())).select(url="redirect_to")
    pending = pending.filter(url.is_in(capture.urls["url"].filter(unrequested).implode())).with_columns(followed=True)
    failed = reached.filter(pl.col("crawl_status").is_in(_HIDES_LINKS) | (pl.col("status") >= 500))
    unread = pl.concat([targets, pending, failed.select("url", followed=pl.col("depth") == 0)], how="diagonal")
    if not capture.stats.limit_reached:
        view = address(url).is_in(reached.filter(IS_PAGE).select(address(url)).to_series().implode())
        another_page = url.str.contains(PAGINATION) | url.str.contains(r"[?&](p|\w*id|cat)=\d+$")
        unread = unread.filter(~path_of(url).str.contains(_LISTS_NOTHING), ~view | another_page)
    if anywhere := unread.filter("followed")["url"].first():
        return pl.lit(anywhere)
    heads = unread.select("url", folder=address(url.str.replace(PAGINATION, ""))).unique("folder", keep="first")
    parts = address(url).str.split("/")
    deepest = pages.filter(~pl.col("reached")).select(parts.list.len().max()).item() or 0
    above = [look_up(parts.list.head(n).list.join("/"), heads, "folder", "url") for n in range(deepest, 0, -1)]
    return pl.coalesce(*above, pl.lit(None, pl.String))
