"""The site's template: blocks that its pages repeat around their own content, with no markup to say so.

Real content recurs too, so repetition alone proves nothing. Copies of one page count once. A page that mostly
consists of repeated text may be a near-duplicate or a list of quoted posts, and needs far more company to be believed.
Code, prices and the headings over a page's own text always stay.

Each function takes the main blocks of whole pages: `id`, `key` (a hash of the block), `kind`, `words`,
`link_share` and `marked` (the page says that this is its main content).
"""

from collections.abc import Callable, Iterable

import polars as pl

from siteanalysis.parsing.outline import CODE, ITEM, PARAGRAPH, ROW, TERM

_MIN_PAGES = 3
_MIN_SHARE = 0.05  # of the site, for the template of one of its sections
_COMMON, _MOST, _NEARLY_ALL = 0.4, 0.6, 0.9
_SMALL = 0.15  # of a page's words
_SENTENCE = 6  # words
_PRICE = r"^\D{0,20}(\p{Sc}\s?\d|\d\s?(\p{Sc}|円|元)|[A-Z]{3}\s?\d+[.,]\d\d|\d[.,]\d\d\s?[A-Z]{3}).{0,20}$"

_id, _kind, _words, _pages = pl.col("id"), pl.col("kind"), pl.col("words"), pl.col("pages")
_heading = _kind.is_between(1, 6)
_own = _pages == 1


def repeated_blocks(batches: Callable[[], Iterable[pl.DataFrame]]) -> pl.DataFrame:
    """A row for each block on several distinct pages: `key`, `pages` (how many) and `share`.

    `share` is the part of the site that has the block as template, and is null for other blocks.
    """
    signature = pl.col("key").unique().bitwise_xor()
    pages = pl.concat(blocks.group_by("id", maintain_order=True).agg(signature) for blocks in batches())
    distinct = pages.filter(pl.col("key").is_first_distinct())["id"]

    def originals() -> Iterable[pl.DataFrame]:
        return (blocks.filter(_id.is_in(distinct.implode())) for blocks in batches())

    # Sorting needs a fraction of the memory of a hash table, and most keys of a large site occur once.
    keys = pl.concat(blocks.select("id", "key").unique()["key"] for blocks in originals()).sort()
    again = keys.filter(keys == keys.shift()).rle().struct.unnest()
    repeated = again.select(key="value", pages=pl.col("len") + 1)

    size = len(distinct)
    least = max(_MIN_PAGES, _MIN_SHARE * size)
    votes = pl.concat(_votes(_with_pages(blocks, repeated), size, least) for blocks in originals())
    shares = votes.group_by("key").agg(pl.col("len").sum()).filter(pl.col("len") >= least)
    return repeated.join(shares.select("key", share=pl.col("len") / size), on="key", how="left")


def without_template(blocks: pl.DataFrame, repeated: pl.DataFrame) -> pl.DataFrame:
    """The blocks, which here also need `text`, with `own` (no part of a template) and `kept`."""
    blocks = _with_pages(blocks, repeated).with_columns(own=pl.col("share").is_null(), kept=True)
    share = pl.col("share")
    if not blocks["share"].is_not_null().any():
        return blocks
    marked = blocks.lazy().with_row_index("row").with_columns(template=share.is_not_null())
    template, row, gone = pl.col("template"), pl.col("row"), pl.col("gone")
    linked, wordy = pl.col("link_share") > 0.5, _words >= _SENTENCE

    # The page's body runs from its first to its last telling block. Dates and breadcrumbs differ, but do not tell.
    telling = ~template & (_heading | (_kind == CODE) | (wordy & ~linked))
    first = pl.coalesce(pl.when(telling).then(row).min().over("id"), pl.when(~template).then(row).min().over("id"))
    last = pl.coalesce(pl.when(telling).then(row).max().over("id"), pl.when(~template).then(row).max().over("id"))
    marked = marked.with_columns(margin=~row.is_between(first, last), group=pl.struct("id", "kind").rle_id())
    margin = pl.col("margin").fill_null(False)

    # An entry of a list or table that also has the page's own entries is one of its facts.
    entry = _kind.is_in([ITEM, ROW]) & ~linked & ~template.all().over("group")
    price = pl.when(template).then("text").str.contains(_PRICE)
    in_margin = margin & (wordy | linked | (share >= _NEARLY_ALL))
    in_body = wordy & (share >= _MOST) & (_kind == PARAGRAPH)
    label = _heading | (_kind == TERM)
    marked = marked.with_columns(
        gone=(template & (_kind != CODE) & ~label & ~entry & ~price & (in_margin | in_body)).fill_null(False)
    )

    # A heading goes with what it introduces, unless it is the site's name over every page.
    follows = pl.when(~(template & label)).then(gone | ((row == first) & _heading)).backward_fill().over("id")
    site_name = (_kind == 1) & (share >= _NEARLY_ALL)
    marked = marked.with_columns(gone=gone | (template & label & margin & (follows.fill_null(True) | site_name)))
    return marked.with_columns(kept=~gone | gone.all().over("id")).select(blocks.columns).collect()


def _with_pages(blocks: pl.DataFrame, repeated: pl.DataFrame) -> pl.DataFrame:
    return blocks.join(repeated, on="key", how="left", maintain_order="left").with_columns(_pages.fill_null(1))


def _votes(blocks: pl.DataFrame, size: int, least: float) -> pl.DataFrame:
    """For each block, the number of these pages that take it for template."""
    common = _pages >= least
    pages = blocks.group_by("id").agg(
        opening=_pages.first(),
        titled=(_heading & ~common).any(),
        headed=_heading.any(),
        marked=pl.col("marked").any(),
        thin=(_words * common).sum() > pl.max_horizontal((_words * _own).sum(), _SMALL * _words.sum()),
    )
    # Pages that open alike above their own headings form a section, which may have a template of its own.
    peers = pl.when("titled", pl.col("opening") >= least).then("opening").otherwise(size)
    # A thin page is taken for a near-duplicate if its headings are not its own, or it marks the shared text as content.
    copy = pl.col("marked") | (pl.col("headed") & ~pl.col("titled"))
    needed = pl.when(~pl.col("thin")).then(_COMMON).when(~copy).then(_NEARLY_ALL)
    candidates = blocks.filter(common).select("id", "key", "pages").unique()
    return candidates.join(pages, on="id").filter(_pages >= needed * peers).group_by("key").len()
