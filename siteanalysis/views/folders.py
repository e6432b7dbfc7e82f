"""The folders that a site's URLs lie in."""

from collections import Counter
from itertools import accumulate

import polars as pl

_DEEPEST = 12


class Folders:
    """A folder is a URL prefix that ends in a slash and holds two pages or more; a host's root always is one."""

    def __init__(self, urls: pl.Series) -> None:
        self._own = urls.str.extract(rf"^(\w+://[^/]+/(?:[^/?]*/){{0,{_DEEPEST}}})").fill_null("")
        self._chains = {}
        totals: Counter[str] = Counter()
        for folder, pages in self._own.value_counts().rows():
            parts = list(accumulate(f"{part}/" for part in folder.split("/")[:-1]))
            self._chains[folder] = parts[2:] or ["/"]  # a node of a hand-built graph may have any name
            totals.update(dict.fromkeys(self._chains[folder], pages))
        # Sorted so that every folder follows the one that holds it.
        ranked = sorted(totals.items(), key=lambda item: (-item[1], item[0]))
        self.sizes = {folder: pages for folder, pages in ranked if pages > 1 or not parent(folder)}

    def assign(self, chosen: list[str]) -> pl.Series:
        """For each URL, the deepest of the chosen folders that holds it, or else its host's root."""
        wanted = set(chosen)
        homes = {own: max(wanted.intersection(chain) or chain[:1], key=len) for own, chain in self._chains.items()}
        return self._own.replace_strict(homes, return_dtype=pl.String)

    def sections(self, share: float = 0.8, limit: int | None = None) -> pl.Series:
        """For each URL, its top folder, looking inside any such as /docs/en/ that holds that share of the site."""
        trunk = {folder for folder, pages in self.sizes.items() if pages >= share * len(self._own)}
        return self.assign([folder for folder in self.sizes if parent(folder) in trunk][:limit])


def parent(folder: str) -> str | None:
    """The folder that holds a folder, or None for a host's root."""
    return folder[: folder.rindex("/", 0, -1) + 1] if folder.count("/") > 3 else None
