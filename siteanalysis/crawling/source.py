"""What to crawl: a URL, a bare host, a local folder or a list of URLs."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urlsplit

from xxhash import xxh3_64_hexdigest

from siteanalysis import urls
from siteanalysis.crawling.folder import Folder
from siteanalysis.crawling.options import texts

SourceLike = str | os.PathLike[str] | Iterable[str | None]

_BARE_HOST = re.compile(r"(localhost|[\w-]+(\.[\w-]+)+\.?|\[[\da-f:.]+\]|[\w-]+(?=:\d))(:\d+)?([/?#].*)?", re.I)
_FILE_NAME = re.compile(r"[^/]*\.(x?html?|csv|txt|xml|json)", re.I)
_PLAIN_HTTP = re.compile(r"(localhost|[\d.]+|\[.*\])([/?#]|$)|[^/?#]*:(?!8?443\b)\d+([/?#]|$)", re.I)
_USERINFO = re.compile(r"(?<=//)[^/]*@|^[^/]*:[^/]*@")


@dataclass(frozen=True)
class Source:
    """A checked source."""

    kind: str  # "site", "folder" or "list"
    name: str  # identifies the source in a store
    seeds: list[str]
    folder: Folder | None = None
    guessed_https: bool = False
    logins: dict[str, tuple[str, str]] = field(default_factory=dict, repr=False)  # by origin, from user:password@


def read_source(source: SourceLike) -> Source:
    """Understand a source, or raise an error that says what is wrong with it."""
    if isinstance(source, str):
        source = source.strip()
    if isinstance(source, os.PathLike) or (isinstance(source, str) and source and _is_folder(source)):
        folder = Folder(Path(source).expanduser())
        return Source("folder", str(folder.root), [folder.seed], folder)

    given = texts("source", source)
    if not given:
        raise ValueError("the source is empty; give a URL such as 'https://example.com', a folder or a list of URLs")
    seeds: dict[str, None] = {}
    logins = {}
    for text in given:
        url, written = _url(text)
        seeds[url] = None
        if "@" in written and (parts := urlsplit(written)).username:
            logins[urls.origin(url)] = unquote(parts.username), unquote(parts.password or "")
    if isinstance(source, str):
        return Source("site", url, [url], guessed_https=written == f"https://{given[0]}", logins=logins)
    digest = xxh3_64_hexdigest("\n".join(sorted(seeds)).encode())
    return Source("list", f"a list of {len(seeds):,} URLs ({digest})", list(seeds), logins=logins)


def _is_folder(text: str) -> bool:
    return "://" not in text and os.path.isdir(os.path.expanduser(text))


def _url(text: str) -> tuple[str, str]:
    written = text
    if _BARE_HOST.fullmatch(text) and not _FILE_NAME.fullmatch(text):
        written = f"{'http' if _PLAIN_HTTP.match(text) else 'https'}://{text}"
    url = urls.normalize(written)
    if url is None or not urls.is_web(url):
        raise ValueError(
            f"{_USERINFO.sub('', text)[:200]!r} is neither a web address nor a folder that exists; "
            "give a URL such as 'https://example.com', a folder of HTML files or a list of URLs"
        )
    return url, written
