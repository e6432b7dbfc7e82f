"""Which text of a site is worth searching."""

from collections.abc import Callable
from functools import cached_property

import polars as pl

from siteanalysis.frames.content import Content
from siteanalysis.records import WORKING
from siteanalysis.retrieval.words import UNSPACED

SMALL_CHARS = 250_000  # of main text: a site this small is embedded whole in a few seconds
MOSTLY = 0.5
_CONTACT = r"\w@\w|(\d[ ()./-]{0,2}){7}"  # an address or a phone number, which are often links
_TITLE_SEPARATOR = r"\s[-–—|·•:»/]+\s"


class Corpus:
    """The pages and blocks to search, whatever the model."""

    def __init__(self, pages: pl.DataFrame, content: Content, soft_404s: Callable[[], pl.Series]) -> None:
        self.content = content
        self.language = _language(pages)
        self._pages = pages
        self._soft_404s = soft_404s

    @cached_property
    def pages(self) -> pl.DataFrame:
        """`id`, `url`, `title`, `topic` (the title without the site's name) and `trap` of each page with content."""
        return _pages(self._pages, self.content.text, self._soft_404s())

    @cached_property
    def is_small(self) -> bool:
        """Whether to embed everything without being asked."""
        return int(self.content.text["text"].str.len_chars().cast(pl.Int64).sum()) <= SMALL_CHARS

    def blocks(self) -> pl.DataFrame:
        """The blocks of those pages in their order, main text first, with each page's `topic`."""
        return _blocks(self.pages, self.content.blocks)


def _language(pages: pl.DataFrame) -> str:
    """The two-letter code that most pages state. Otherwise "en", unless the titles are not in Latin letters."""
    titles = pages["title"].drop_nulls().str
    foreign = int(titles.count_matches(rf"[\p{{L}}&&\P{{Latin}}{UNSPACED}]").sum())
    stated = pages["lang"].str.extract(r"^\s*([A-Za-z]{2,3})\b").drop_nulls().str.to_lowercase()
    language = str(stated.mode().min() or "en")
    return "und" if language == "en" and foreign > int(titles.count_matches(r"\p{Latin}").sum()) else language


def _pages(pages: pl.DataFrame, text: pl.DataFrame, soft_404s: pl.Series) -> pl.DataFrame:
    """Soft 404s are left out, and so is a page whose text is mostly on the page that it names as canonical.

    Any other canonical is ignored: sites point whole sections at the home page, or at a file on their build machine.
    """
    pages = pages.filter(pl.col("crawl_status").is_in(WORKING), pl.col("redirect_to").is_null())
    pages = pages.filter(pl.col("id").is_in(text["id"].implode()))
    pages = pages.filter(~pl.col("id").is_in(soft_404s.implode()))
    return (
        pages.filter(~pl.col("id").is_in(_variants(pages, text).implode()))
        .select("id", "url", "title", topic=_without_site_name(), trap=pl.col("trap_type").is_not_null())
        .sort("trap", maintain_order=True)
    )


def _variants(pages: pl.DataFrame, text: pl.DataFrame) -> pl.Series:
    pairs = pages.select("id", "canonical").join(pages.select(main="id", canonical="url"), on="canonical")
    pairs = pairs.filter(pl.col("id") != pl.col("main"))
    # Pages that name each other must not all vanish.
    pairs = pairs.filter(~pl.col("main").is_in(pairs["id"].implode()) | (pl.col("main") < pl.col("id")))
    lines = (
        text.filter(pl.col("id").is_in(pl.concat([pairs["id"], pairs["main"]]).implode()))
        .select("id", line=pl.col("text").str.split("\n"))
        .explode("line", empty_as_null=False)
        .unique()
    )
    size = pl.col("line").str.len_chars()
    shares = (
        pairs.join(lines, on="id")
        .join(lines.select("line", main="id", shared=True), on=["main", "line"], how="left")
        .group_by("id")
        .agg(copied=size.filter("shared").sum() >= MOSTLY * size.sum())
    )
    return shares.filter("copied")["id"]


def _without_site_name() -> pl.Expr:
    title = pl.coalesce("title", "h1", pl.lit(""))
    for pattern in (rf"^.*({_TITLE_SEPARATOR}.*?)$", rf"^(.*?{_TITLE_SEPARATOR})"):
        part = title.str.extract(pattern)
        common = part.is_not_null() & (pl.len().over(part) > pl.max_horizontal(2, MOSTLY * pl.len()))
        title = pl.when(common).then(title.str.strip_suffix(part).str.strip_prefix(part)).otherwise(title)
    return title


def _blocks(pages: pl.DataFrame, blocks: pl.DataFrame) -> pl.DataFrame:
    """Outside the main text a block is kept where it first stands, unless it is navigation.

    A trap's pages keep only the words that no earlier page has in the same order.
    """
    blocks = pages.select("id", "topic", "trap").join(blocks, on="id", maintain_order="left_right")
    text = pl.col("text")
    links = pl.col("link_share")
    navigation = (links >= MOSTLY) | ((links > 0) & (pl.col("kind") == "row"))
    prose = ~navigation | text.str.contains(_CONTACT)
    blocks = pl.concat([blocks.filter("main"), blocks.filter(~pl.col("main")).filter(prose)])
    blocks = blocks.filter(pl.col("main") | text.is_first_distinct())
    if blocks["trap"].any():
        news = text.str.replace_all(r"\P{L}+", "").is_first_distinct() & text.str.contains(r"\p{L}")
        blocks = blocks.filter(~pl.col("trap") | (news & prose & (pl.col("kind") != "heading")))
    return blocks.drop("trap")
