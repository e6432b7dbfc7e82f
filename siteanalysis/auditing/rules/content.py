"""What pages say, and whether they say it twice."""

import polars as pl

from siteanalysis.auditing.check import category, hits
from siteanalysis.auditing.evidence import Evidence

rule = category("content")

THIN_WORDS = 30
_FILLER = "Lorem ipsum dolor sit amet, consect"  # pages about filler text quote less of it

url = pl.col("url")


def _copies(seen: Evidence) -> pl.LazyFrame:
    """Indexable pages of duplicate clusters, with the `original` of the cluster and the `twin` that has their text."""
    members = seen.duplicates.join(seen.translations, on="id").sort(url != pl.col("representative"), "id")
    members = members.filter(pl.struct("cluster", "translation").is_first_distinct())
    return members.with_columns(original=url.first().over("cluster"), twin=url.first().over("text_hash"))


@rule(
    "warning",
    "Pages with the same text compete in search results and split their links.",
    "Redirect the copy, or give it a canonical that names the original.",
)
def duplicate_content(seen: Evidence) -> pl.LazyFrame:
    return hits(_copies(seen).filter(url != pl.col("twin")), "Has the same main text as {twin}.", target="twin")


@rule(
    "notice",
    "Of pages with almost the same text, search engines tend to show one.",
    "Merge the pages, set them apart, or name one as canonical.",
)
def near_duplicate(seen: Evidence) -> pl.LazyFrame:
    rows = _copies(seen).filter(url == pl.col("twin"), url != pl.col("original"))
    closest = pl.format(
        "Its main text is {:.0%} like that of {similar_to}.", (100 * pl.col("similarity")).floor() / 100
    )
    detail = pl.when(pl.col("type") == "near").then(closest).otherwise(pl.format("Is much like {original}."))
    return hits(rows, detail, target="original")


@rule(
    "notice",
    f"A page with under {THIN_WORDS} words of main text gives a visitor little.",
    "Add to it, merge it with another page, or mark it noindex.",
)
def thin_content(seen: Evidence) -> pl.LazyFrame:
    words, links = pl.col("words"), pl.col("out_links")
    texts = seen.content.sizes.lazy().select("id", words, "text_bytes")
    pages = seen.indexable.filter(pl.col("word_count") > 0).join(texts, on="id")
    # A table of contents has more links than most pages, and a drawing or a widget more markup.
    markup = pl.col("html_bytes") - pl.col("text_bytes")
    short = pages.filter(words < THIN_WORDS, links <= links.median() + 1, markup <= 1.25 * markup.median() + 1000)
    # A form, a player or a gallery is content without words.
    shown = seen.content.assets.lazy().filter(pl.col("kind").is_in(["form", "media", "iframe", "image"]))
    rows = short.join(shown.filter(pl.col("src").is_unique()), on="id", how="anti")
    return hits(rows, "{words} words of main text.")


@rule(
    "warning",
    "The HTML has no text, so a client that runs no JavaScript sees nothing.",
    "Send the content in the HTML. To audit what a browser shows, crawl with render=True.",
)
def empty_page(seen: Evidence) -> pl.LazyFrame:
    shown = seen.content.assets.lazy().filter(pl.col("kind").is_in(["media", "iframe", "image"]))
    rows = seen.indexable.filter(pl.col("word_count") == 0).join(shown, on="id", how="anti")
    return hits(rows, "No text in {html_bytes:,} bytes of HTML.", cause=pl.lit("empty"))


@rule("warning", "Filler text was published.", "Replace it with the real text.")
def placeholder_text(seen: Evidence) -> pl.LazyFrame:
    text = pl.col("text")
    # In quotes it is an example.
    rows = seen.content.texts.filter(text.str.contains(_FILLER, literal=True) & ~text.str.contains(f"[\"'“]{_FILLER}"))
    return hits(seen.on_indexable(rows), f'The text has "{_FILLER}…".')


@rule(
    "warning",
    "Phones show the page as a shrunken desktop.",
    'Add <meta name="viewport" content="width=device-width, initial-scale=1">.',
)
def viewport_missing(seen: Evidence) -> pl.LazyFrame:
    rows = seen.on_indexable(seen.content.facts).filter(~pl.col("viewport"))
    return hits(rows, "No viewport meta tag.", cause=pl.lit("template"))
