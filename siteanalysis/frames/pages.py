"""The columns of `pages` that follow from other rows: redirect chains, validators, indexability and traps."""

from collections.abc import Iterable

import polars as pl

from siteanalysis.frames import schemas
from siteanalysis.records import MAX_REDIRECTS, WORKING, Outcome


def complete(
    rows: pl.DataFrame,
    headers: pl.LazyFrame,
    sitemap: pl.DataFrame,
    traps: Iterable[tuple[int, str, str]],
    *,
    is_sitemap_whole: bool,
    canonical_pattern: str,
) -> pl.DataFrame:
    """`schemas.PAGES` from the builder's rows. Only a canonical that matches `canonical_pattern` counts."""
    marks = pl.DataFrame(list(traps), {"id": schemas.Id, "trap_type": str, "trap_pattern": str}, orient="row")
    pages = (
        _with_redirects(rows).lazy().join(marks.lazy().unique("id", keep="first"), "id", "left", maintain_order="left")
    )
    for column, header in (("etag", "etag"), ("last_modified", "last-modified")):
        values = headers.filter(name=header).unique("id", keep="first").select("id", pl.col("value").alias(column))
        pages = pages.join(values, "id", "left", maintain_order="left")
    reason = _indexability_reason(canonical_pattern)
    listed = pl.col("id").is_in(sitemap["id"].implode())
    return (
        pages.with_columns(
            in_sitemap=listed if is_sitemap_whole else pl.when(listed).then(True),
            indexability_reason=reason,
            indexable=reason.is_null(),
            incremental_status=pl.lit(None, pl.String),
        )
        .select(schemas.PAGES.names())
        .collect()
    )


def _indexability_reason(canonical_pattern: str) -> pl.Expr:
    canonical = pl.col("canonical")
    return (
        pl.when(~pl.col("crawl_status").is_in([*WORKING, Outcome.FETCHED_ERROR]))
        .then("crawl_status")
        .when(pl.col("redirect_to").is_not_null())
        .then(pl.lit("redirect"))
        .when(pl.col("status") != 200)
        .then(pl.format("status_{}", "status"))
        .when("noindex")
        .then(pl.lit("noindex"))
        .when(canonical.str.contains(canonical_pattern) & (canonical != pl.col("url")))
        .then(pl.lit("canonicalized"))
        .when(pl.col("content_hash").is_null())
        .then(pl.lit("not_html"))
    )


def _with_redirects(rows: pl.DataFrame) -> pl.DataFrame:
    hops = dict(rows.select("url", "redirect_to").drop_nulls().rows())
    chains = pl.DataFrame(
        [(url, *_chain(url, hops)) for url in hops],
        {"url": str, "redirect_chain": pl.List(pl.String), "endless": str},
        orient="row",
    )
    pages = rows.join(chains, "url", "left", maintain_order="left").with_columns(
        pl.col("redirect_chain").fill_null([]),
        final_url=pl.coalesce(pl.col("redirect_chain").list.last(), "url"),
        crawl_status=pl.coalesce("endless", "crawl_status"),
        error=pl.when(pl.col("endless").is_null()).then("error").otherwise(pl.lit("its redirects never end")),
    )
    ends = rows.filter(pl.col("redirect_to").is_null()).select(final_url="url", final_status="status")
    return pages.join(ends, "final_url", "left", maintain_order="left")


def _chain(url: str, hops: dict[str, str]) -> tuple[list[str], str | None]:
    chain = [url]
    while (target := hops.get(chain[-1])) is not None:
        if target in chain:
            return [*chain[1:], target], Outcome.REDIRECT_LOOP.value
        chain.append(target)
        if len(chain) > MAX_REDIRECTS + 1:
            return chain[1:], Outcome.REDIRECT_LIMIT.value
    return chain[1:], None
