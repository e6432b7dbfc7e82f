"""Links that lead nowhere, or do not say where they lead. The page hit is the one that holds the link."""

import polars as pl

from siteanalysis.auditing.check import category, hits
from siteanalysis.auditing.evidence import Evidence

rule = category("links")

# Every spelling is listed, because comparing millions of anchors is far cheaper than rewriting them.
_VAGUE = [
    spell(words) + end
    for words in ("click here", "here", "this link", "this page", "read more", "learn more")
    for spell in (str.lower, str.upper, str.capitalize, str.title)
    for end in ("", ".", "...", "…", " »", " →", " >")
]

anchor, kind = pl.col("anchor"), pl.col("kind")
onward = pl.col("source") != pl.col("target")
link = pl.coalesce(pl.format('The link "{}"', anchor.replace("", None).str.head(80)), pl.lit("A link"))


def _failing(links: pl.LazyFrame) -> pl.LazyFrame:
    return hits(links, pl.format("{} leads to {to_url}: {reason}.", link), target="to_url")


@rule("error", "Visitors and crawlers who follow the link meet an error.", "Correct the link, or restore the page.")
def broken_link(seen: Evidence) -> pl.LazyFrame:
    # A server error or a loop is mended at the target, and is reported there.
    return _failing(seen.broken(seen.of_page("dead", "target")))


@rule("error", "No browser can follow the link.", "Correct the href.")
def malformed_link(seen: Evidence) -> pl.LazyFrame:
    rows = seen.broken(kind == "malformed")
    return hits(rows, pl.format('{} has the href "{to_url}".', link), target="to_url")


@rule(
    "warning",
    "The page has no such id, so the visitor lands at its top.",
    "Correct the part after the #, or give the section that id.",
)
def broken_fragment(seen: Evidence) -> pl.LazyFrame:
    detail = pl.format("{} leads to {to_url}, which has no #{fragment}.", link)
    return hits(seen.broken(kind == "missing_fragment"), detail, target=pl.format("{to_url}#{fragment}"))


@rule("warning", "The other site no longer has the page. Needs check_external.", "Replace the link, or remove it.")
def broken_external_link(seen: Evidence) -> pl.LazyFrame:
    uncrawled = seen.of_page("dead", "target").is_null()
    return _failing(seen.broken(uncrawled, ~kind.is_in(["malformed", "missing_fragment"])))


@rule("notice", "Each click on the link costs a needless round trip.", "Link to the new URL.")
def link_to_redirect(seen: Evidence) -> pl.LazyFrame:
    # Chains, temporary redirects and moves from http to https have checks of their own.
    moved = pl.col("status").is_in([301, 308]) & (pl.col("redirect_chain").list.len() == 1) & pl.col("arrives")
    moved &= pl.col("url").str.head(5) == pl.col("final_url").str.head(5)
    notes = seen.pages.filter(moved).select(target="id", note=pl.format("Links to {url}, which moved to {final_url}."))
    return hits(seen.links_to(seen.ids(moved)).join(notes, on="target"), pl.col("note"), target="to_url")


@rule("notice", "A nofollow link passes no rank to the site's own page.", "Remove rel=nofollow from the link.")
def nofollow_link(seen: Evidence) -> pl.LazyFrame:
    # Links to logins, carts and filters are rightly nofollow, so the target must be known to be a real page.
    pages = seen.ids(pl.col("audited") & ~pl.col("path").str.contains("?", literal=True))
    rows = seen.links(pl.col("nofollow"), onward).filter(
        pl.col("target").is_in(pages.implode()), ~seen.of_page("nofollow")
    )
    return hits(rows, pl.format("{} to {to_url} is nofollow.", link), target="to_url")


@rule(
    "warning",
    "Screen readers and search engines cannot tell where a link without text leads.",
    "Give the link text, an aria-label, or an image with alt text.",
)
def empty_anchor(seen: Evidence) -> pl.LazyFrame:
    # A link to a place on its own page is a permalink icon or a line number, hidden from readers as a rule.
    rows = seen.links(anchor.is_null() | (anchor == ""), onward)
    return hits(rows, "A link to {to_url} has no text.", target="to_url")


@rule("notice", 'Link text such as "click here" says nothing of the target.', "Name the target in the link's text.")
def vague_anchor(seen: Evidence) -> pl.LazyFrame:
    vague = seen.links(anchor.is_in(_VAGUE), onward).filter(seen.of_page("audited", "target"))
    # "Read more" beside a linked headline is harmless: the headline names the target.
    named = seen.scan("links").join(vague, left_on=["source", "target"], right_on=["id", "target"], how="semi")
    named = named.filter(~anchor.is_in([*_VAGUE, ""])).select("target", id="source")
    rows = vague.join(named, on=["id", "target"], how="anti")
    return hits(rows, pl.format("{} leads to {to_url}.", link), target="to_url", cause=anchor.str.to_lowercase())
