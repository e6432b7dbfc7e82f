"""Asking the server for URLs that cannot exist, to learn what its "not found" looks like."""

import asyncio
from functools import partial

import polars as pl

from siteanalysis import urls
from siteanalysis.crawling.scope import Scope
from siteanalysis.crawling.visitor import Visitor, follow
from siteanalysis.frames import schemas
from siteanalysis.records import Page

MAX_PROBES = 24
_NAME = "siteanalysis-no-such-page-7f3a9c"
_NUMBER = "987654321098"


async def probe(pages: pl.DataFrame, visitor: Visitor, scope: Scope) -> pl.DataFrame:
    """`schemas.PROBES` for the root, the larger folders and the `?name=value` pages of the site."""
    plan = [(section, url) for section, url in _plan(pages) if scope.is_internal(url) and url in scope]
    delay = visitor.client.pace(urls.origin(plan[0][1])).delay if plan else 0
    plan = plan[: MAX_PROBES if delay < 1 else 4]
    visits = await asyncio.gather(
        *(follow(url, partial(visitor.visit, errors=True), scope.__contains__) for _, url in plan)
    )
    rows = [
        (url, section, visit.status, visit.url, page.title, page.h1, page.word_count, page.content_hash, visit.body)
        for (section, url), visit in zip(plan, visits, strict=True)
        if visit.status and (page := visit.page or Page())
    ]
    return pl.DataFrame(rows, schema=schemas.PROBES, orient="row")


def _plan(pages: pl.DataFrame) -> list[tuple[str, str]]:
    url = pl.col("url")
    working = pages.lazy().filter(pl.col("content_hash").is_not_null(), pl.col("trap_type").is_null())
    shapes = [
        r"^(.+?//[^/]+/)",
        r"^(.+?//[^/]+/[^/?]+/)[^?]",
        r"^([^?]+\?\w+=)[^&]+$",
        r"^(.+?//[^/]+/(?:[^/?]+/){2})[^?]",
    ]
    sections = pl.concat(
        working.select(url, url.str.extract(shape).alias("section"), rank=pl.lit(rank))
        .drop_nulls()
        .group_by("section", maintain_order=True)
        .agg(url.last(), pl.col("rank").first(), pl.len())
        for rank, shape in enumerate(shapes)
    )
    # Subfolders are many, and seldom have a "not found" of their own, so only the largest get a probe.
    chosen = sections.filter(
        (pl.col("rank") < 3)
        | ((pl.col("len") >= 5) & (pl.col("len").rank("ordinal", descending=True).over("rank") <= 4))
    )
    ordered = chosen.sort(pl.col("rank") > 0, -pl.col("len").cast(pl.Int64), maintain_order=True).head(4 * MAX_PROBES)
    return [(section, section + _like(example)) for section, example in ordered.select("section", url).collect().rows()]


def _like(example: str) -> str:
    """A last part that the same handler would get as the example's."""
    last = example.rstrip("/").replace("=", "/").rpartition("/")[2]
    ending = next((each for each in ("/", ".html", ".htm", ".php", ".aspx") if example.endswith(each)), "")
    return (_NUMBER if last.isdecimal() else _NAME) + ending
