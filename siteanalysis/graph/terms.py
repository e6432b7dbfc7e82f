"""Expressions on `pages` that several analyses share."""

import polars as pl

from siteanalysis.records import WORKING

# A node added by hand need not state its status or type, and is then taken to be a working page.
IS_PAGE = (
    pl.col("status").is_between(200, 299).fill_null(True)
    & pl.col("crawl_status").is_in(WORKING).fill_null(True)
    & pl.col("content_type").str.contains("html").fill_null(True)
    & pl.col("redirect_to").is_null()
)

# A bare `p` with a long number is a product or a post.
PAGINATION = (
    r"(?i)(/((page|seite|pagina)[/-]?\d+|p[/-]?\d\d?)(/|\.html?)?$|[?&](page|paged|pg|offset|start)=\d+|\b\?p=\d\d?$)"
)

_ORIGIN = r"^[a-z]+://[^/]*"


def path_of(url: pl.Expr) -> pl.Expr:
    """The path, without the query."""
    return url.str.replace(_ORIGIN, "").str.replace(r"\?.*", "")


def address(url: pl.Expr) -> pl.Expr:
    """What a URL has in common with its usual aliases: no scheme, `www.`, query, index file or trailing slash."""
    bare = url.str.replace(r"^https?://(www\.)?", "").str.replace(r"\?.*", "")
    return bare.str.replace(r"(?i)/((index|default)\.\w{2,5})?$", "")


def look_up(key: pl.Expr, table: pl.DataFrame, by: str, value: str) -> pl.Expr:
    """The `value` of the table's row whose distinct column `by` holds the key, or null."""
    return key.replace_strict(table[by], table[value], default=None, return_dtype=table.schema[value])


def attach(left: pl.DataFrame, *tables: pl.DataFrame) -> pl.DataFrame:
    """The left frame with the columns of tables that have at most one row for each `id`."""
    for table in tables:
        left = left.join(table, on="id", how="left", maintain_order="left")
    return left
