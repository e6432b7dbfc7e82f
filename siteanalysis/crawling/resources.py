"""The statuses of outside links and of assets, with no crawling beyond them."""

import asyncio

import polars as pl

from siteanalysis import urls
from siteanalysis.crawling.client import Want
from siteanalysis.crawling.options import Options
from siteanalysis.crawling.visitor import Visitor, follow
from siteanalysis.frames.capture import Capture
from siteanalysis.records import Visit

_AT_ONCE = 256


def list_resources(capture: Capture, options: Options) -> dict[str, str]:
    """The URLs to check, each with its kind."""
    found: dict[str, str] = {}
    if options.check_external:
        linked = capture.urls[
            capture.scan("links").select(pl.col("target").unique(maintain_order=True)).collect()["target"]
        ]
        outside = pl.concat([linked.filter(~pl.col("internal"), ~pl.col("malformed"))["url"], _exits(capture)])
        found |= dict.fromkeys(outside.filter(~outside.is_in(capture.pages["url"].implode())), "link")
    if options.check_assets:
        from siteanalysis.frames.content import Content

        assets = Content(capture).assets.filter(pl.col("kind").is_in(["image", "script", "style"]))
        found |= dict(assets.select("src", "kind").drop_nulls().rows())
    return {url: kind for url, kind in found.items() if urls.is_web(url) and urls.normalize(url) == url}


def _exits(capture: Capture) -> pl.Series:
    """Where redirects leave the site."""
    targets = capture.pages.select(url="redirect_to").join(capture.urls, on="url", maintain_order="left")
    return targets.filter(~pl.col("internal"))["url"]


async def check_resources(wanted: list[str], visitor: Visitor, results: dict[str, Visit]) -> None:
    """Put each URL's last answer in `results` as it comes, so that an interrupt keeps them. No body is downloaded."""
    queue = iter(wanted)

    async def work() -> None:
        for url in queue:
            results[url] = await follow(url, lambda hop: visitor.fetch_politely(hop, Want()))

    await asyncio.gather(*(work() for _ in range(min(_AT_ONCE, len(wanted)))))
