"""What the pages say."""

from functools import cached_property
from typing import TYPE_CHECKING

import polars as pl

from siteanalysis.frames import scraping
from siteanalysis.frames.content import Content
from siteanalysis.front.tables import Tables

if TYPE_CHECKING:
    from bs4 import BeautifulSoup


class Reading(Tables):
    @cached_property
    def _content(self) -> Content:
        return Content(self._capture)

    def content(self, format: scraping.Format = "text") -> pl.DataFrame:
        """A row for each HTML page that answered 200: `url`, `title` and a column named as the format.

        "text" and "markdown" are the main content, without navigation or the site's template. "html" is the whole page.
        """
        return scraping.content_as(self._capture, self._content, format)

    def soup(self, url: str) -> "BeautifulSoup":
        """A crawled page, given its URL or its path. Nothing is fetched, and each call gives a new soup."""
        return scraping.soup_of(self._capture, url)

    def select(self, /, **columns: scraping.Column) -> pl.DataFrame:
        """A row for each HTML page that answered 200: `url`, and a column for each keyword.

        `".price"` is the text of the first match, or null, and `[".tag"]` lists every match. A selector that ends in
        `::attr(name)` takes an attribute, in `::url(name)` an attribute as an absolute URL, and in `::html` the markup.
        A function is called with each page's BeautifulSoup.
        """
        return scraping.select_columns(self._capture, columns)

    @property
    def headings(self) -> pl.DataFrame:
        """A row for each `<h1>` to `<h6>` on a page."""
        return self._capture.with_urls(self._content.headings)

    @property
    def images(self) -> pl.DataFrame:
        """A row for each `<img>` on a page. `alt` is null where the attribute is missing."""
        return self._capture.with_urls(self._content.images)

    @property
    def structured_data(self) -> pl.DataFrame:
        """A row for each JSON-LD or microdata item on a page, and for each JSON-LD script that does not parse."""
        return self._capture.with_urls(self._content.structured_data)
