"""Which URLs belong to a crawl."""

import re
from urllib.parse import unquote

from siteanalysis import urls
from siteanalysis.crawling.options import Options


class Scope:
    """The hosts, folders and patterns that a crawl keeps to."""

    def __init__(self, options: Options, seeds: list[str]) -> None:
        self._options = options
        self._folders: dict[str, set[str]] = {}
        self._internal: dict[str, bool] = {}
        for seed in seeds:
            self.add(seed)

    def add(self, seed: str) -> None:
        """Take in a seed, or the place where one landed."""
        self._folders.setdefault(urls.site_key(seed), set()).add(_folder(seed))
        self._internal.clear()

    def is_internal(self, url: str) -> bool:
        """Whether a URL is on the site's own hosts."""
        if not urls.is_web(url):
            return False
        origin = urls.origin(url)
        if (known := self._internal.get(origin)) is None:
            key = urls.site_key(url)
            known = self._internal[origin] = key in self._folders or (
                self._options.scope == "subdomains" and key.endswith(tuple(f".{each}" for each in self._folders))
            )
        return known

    def __contains__(self, url: str) -> bool:
        options = self._options
        if not (self.is_internal(url) or (options.scope == "any" and urls.is_web(url))):
            return False
        if options.scope == "folder":
            path = urls.path_and_query(url).partition("?")[0] + "/"
            if not path.startswith(tuple(self._folders[urls.site_key(url)])):
                return False
        if options.exclude and _matches(options.exclude, url):
            return False
        return not options.include or _matches(options.include, url)


def _matches(patterns: tuple[re.Pattern[str], ...], url: str) -> bool:
    path = urls.path_and_query(url)
    return any(pattern.search(text) for text in {url, path, unquote(url), unquote(path)} for pattern in patterns)


def _folder(seed: str) -> str:
    """`/docs/` for `/docs`, `/docs/` and `/docs/intro.html`."""
    parent, _, name = urls.path_and_query(seed).partition("?")[0].rpartition("/")
    is_file = "." in name and name.rpartition(".")[2][:1].isalpha()
    return f"{parent}/" if is_file or not name else f"{parent}/{name}/"
