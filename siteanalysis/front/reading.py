"""What the pages say."""

from functools import cached_property

import polars as pl

from siteanalysis.frames.content import Content
from siteanalysis.front.tables import Tables


class Reading(Tables):
    @cached_property
    def _content(self) -> Content:
        return Content(self._capture)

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
