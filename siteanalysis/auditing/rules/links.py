"""Links that lead nowhere, or do not say where they lead. The page hit is the one that holds the link."""

import polars as pl

from siteanalysis.auditing.check import category, hits
from siteanalysis.auditing.evidence import Evidence
from siteanalysis.auditing.spelling import ORIGIN

rule = category("links")

_LOST = 10  # missing URLs in a folder, or ids on a page, that have one cause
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


def _unexplained(seen: Evidence, unclear: pl.Expr) -> pl.LazyFrame:
    """Links with unclear text, unless another on the page names the target, as a headline does for "Read more"."""
    # A link to a place on its own page is a permalink icon or a line number.
    links = seen.collect(seen.links(unclear, onward))
    same = seen.links_to(links["target"].unique(), pl.col("source").is_in(links["id"].unique().implode()))
    named = same.filter(anchor != "", ~anchor.is_in(_VAGUE)).select("id", "target")
    return links.lazy().join(named, on=["id", "target"], how="anti")


def _lost_folders(seen: Evidence) -> pl.LazyFrame:
    """`target` and `folder` of the dead URLs in a top folder that has many and nothing else: one thing is missing."""
    dead = pl.col("dead")
    pages = seen.pages.filter(dead.sum() >= _LOST).select(
        dead, target="id", folder=pl.col("url").str.extract(ORIGIN + "/[^/?]+/", 0)
    )
    return pages.filter(dead.all().over("folder"), pl.len().over("folder") >= _LOST).drop("dead")


@rule("error", "Visitors and crawlers who follow the link meet an error.", "Correct the link, or restore the page.")
def broken_link(seen: Evidence) -> pl.LazyFrame:
    # A server error or a loop is mended at the target, and is reported there.
    rows = seen.broken(seen.of_page("dead", "target")).join(_lost_folders(seen), on="target", how="left")
    lost = pl.format(" No URL under {folder} works.").fill_null("")
    detail = pl.format("{} leads to {to_url}: {reason}.{}", link, lost)
    return hits(rows, detail, target="to_url", cause=pl.coalesce("folder", "to_url"))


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
    target = pl.format("{to_url}#{fragment}")
    # A page that lacks many of the ids asked for was rewritten or split.
    cause = pl.when(pl.col("fragment").n_unique().over("target") >= _LOST).then("to_url").otherwise(target)
    return hits(seen.broken(kind == "missing_fragment"), detail, target=target, cause=cause)


@rule("warning", "The other site no longer has the page. Needs check_external.", "Replace the link, or remove it.")
def broken_external_link(seen: Evidence) -> pl.LazyFrame:
    uncrawled = seen.of_page("final_id", "target").is_null()
    rows = seen.broken(uncrawled, ~kind.is_in(["malformed", "missing_fragment"]))
    return hits(rows, pl.format("{} leads to {to_url}: {reason}.", link), target="to_url")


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
    # Where an image lacks alt text, that is the likely cause, and has its own finding.
    images = seen.content.images.lazy().filter(pl.col("alt").is_null())
    rows = _unexplained(seen, anchor.fill_null("") == "").join(images, on=["id", "position"], how="anti")
    return hits(rows, "A link to {to_url} has no text.", target="to_url")


@rule("notice", 'Link text such as "click here" says nothing of the target.', "Name the target in the link's text.")
def vague_anchor(seen: Evidence) -> pl.LazyFrame:
    rows = _unexplained(seen, anchor.is_in(_VAGUE)).filter(seen.of_page("audited", "target"))
    return hits(rows, pl.format("{} leads to {to_url}.", link), target="to_url", cause=anchor.str.to_lowercase())
