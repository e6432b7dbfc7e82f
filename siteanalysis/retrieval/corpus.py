"""Which text of a site is worth searching."""

import polars as pl

from siteanalysis.retrieval.words import UNSPACED

MOSTLY = 0.5
_CONTACT = r"\w@\w|(\d[ ()./-]{0,2}){7}"  # an address or a phone number, which are often links
_TITLE_SEPARATOR = r"\s[-–—|·•:»/]+\s"


def site_language(pages: pl.DataFrame) -> str:
    """The two-letter code that most pages state. Otherwise "en", unless the titles are not in Latin letters."""
    titles = pages["title"].drop_nulls().str
    foreign = int(titles.count_matches(rf"[\p{{L}}&&\P{{Latin}}{UNSPACED}]").sum())
    stated = pages["lang"].str.extract(r"^\s*([A-Za-z]{2,3})\b").drop_nulls().str.to_lowercase()
    language = str(stated.mode().min() or "en")
    return "und" if language == "en" and foreign > int(titles.count_matches(r"\p{Latin}").sum()) else language


def searchable_pages(pages: pl.DataFrame, text: pl.DataFrame, soft_404s: pl.Series) -> pl.DataFrame:
    """`id`, `url`, `title`, `topic` (the title without the site's name) and `trap` of the pages that have content.

    Soft 404s are left out, and so is a page whose text is mostly on the page that it names as canonical. Any other
    canonical is ignored: sites point whole sections at the home page, or at a file on their build machine.
    """
    pages = pages.join(text.select("id"), on="id", how="semi", maintain_order="left")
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


def searchable_blocks(pages: pl.DataFrame, blocks: pl.DataFrame) -> pl.DataFrame:
    """The blocks of those pages in their order, main text first.

    Outside the main text a block is kept where it first stands, unless it is navigation. A trap's pages keep only
    what no other page says, numbers aside.
    """
    blocks = pages.select("id", "topic", "trap").join(blocks, on="id", maintain_order="left_right")
    text = pl.col("text")
    prose = (pl.col("link_share") < MOSTLY) | text.str.contains(_CONTACT)
    blocks = pl.concat([blocks.filter("main"), blocks.filter(~pl.col("main")).filter(prose)])
    blocks = blocks.filter(pl.col("main") | text.is_first_distinct())
    if blocks["trap"].any():
        news = text.str.replace_all(r"\d+", "0").is_first_distinct() & prose & (pl.col("kind") != "heading")
        blocks = blocks.filter(~pl.col("trap") | news)
    return blocks.drop("trap")
