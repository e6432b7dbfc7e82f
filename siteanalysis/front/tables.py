"""The frames of a crawl."""

from functools import cached_property

import polars as pl

from siteanalysis.frames.capture import Capture
from siteanalysis.frames.stats import Stats


class Tables:
    def __init__(self, capture: Capture) -> None:
        self._capture = capture

    @property
    def stats(self) -> Stats:
        """The counts of the crawl, and why it ended."""
        return self._capture.stats

    @cached_property
    def pages(self) -> pl.DataFrame:
        """A row for each URL in scope that was requested or refused, in the order of the crawl."""
        return self._capture.pages.drop("id")

    @property
    def links(self) -> pl.DataFrame:
        """A row for each `<a>` or `<area>` on a page."""
        capture = self._capture
        links = capture.scan("links").collect()
        targets = capture.urls[links["target"]]
        return links.with_columns(
            capture.url_of("source"), targets["url"].alias("target"), targets["internal"], targets["malformed"]
        ).select("source", "target", "fragment", "anchor", "nofollow", "internal", "position", "malformed")

    @property
    def headers(self) -> pl.DataFrame:
        """A row for each response header of each page. Cookies are left out."""
        return self._capture.with_urls(self._capture.scan("headers"))

    @property
    def hreflang(self) -> pl.DataFrame:
        """A row for each alternate version that a page names."""
        return self._capture.with_urls(self._capture.scan("hreflang")).with_columns(self._capture.url_of("target"))

    @property
    def sitemap(self) -> pl.DataFrame:
        """A row for each entry of the site's sitemaps."""
        return self._capture.with_urls(self._capture.scan("sitemap"))

    @property
    def resources(self) -> pl.DataFrame:
        """A row for each outside link or asset that `check_external` or `check_assets` asked about."""
        return self._capture.with_urls(self._capture.scan("resources"))
