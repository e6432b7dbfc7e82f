"""Integer ids for URLs."""

from collections.abc import Callable

import polars as pl

from siteanalysis.frames import schemas
from siteanalysis.records import MALFORMED


class Registry:
    """Numbers URLs in the order in which they are first seen."""

    def __init__(self) -> None:
        self.urls: list[str] = []
        self._ids: dict[str, int] = {}

    def id_of(self, url: str) -> int:
        """The id of a URL, which is new if the URL is."""
        id = self._ids.setdefault(url, len(self.urls))
        if id == len(self.urls):
            self.urls.append(url)
        return id

    def ids_of(self, urls: list[str]) -> list[int]:
        """`id_of` for many URLs, most of which are known."""
        known = self._ids.get
        return [known(url) or self.id_of(url) for url in urls]

    def frame(self, is_internal: Callable[[str], bool]) -> pl.DataFrame:
        """`schemas.URLS`."""
        url = pl.Series(self.urls, dtype=pl.String)
        columns = [url.str.strip_prefix(MALFORMED), list(map(is_internal, self.urls)), url.str.starts_with(MALFORMED)]
        return pl.DataFrame(dict(zip(schemas.URLS, columns, strict=True)), schema=schemas.URLS)
