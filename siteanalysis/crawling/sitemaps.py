"""The URLs that a site lists in its sitemaps."""

import html
import re
import zlib
from collections import deque
from collections.abc import Awaitable, Callable, Iterable, Iterator
from dataclasses import dataclass, field

from w3lib.encoding import html_to_unicode

from siteanalysis import urls
from siteanalysis.records import Visit

MAX_BYTES = 52_428_800  # of one file, unpacked: the protocol's own limit
MAX_FILES = 5_000
MAX_ENTRIES = 5_000_000
_ENOUGH_FILES = 20

# Read by pattern, because a strict XML parser gives up on the bare ampersands and stray text of real sitemaps.
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.S)
_ROOT = re.compile(r"<((?:\w+:)?)(sitemapindex|urlset|rss|feed|html|!doctype html)\b", re.I)
_VALUE = r"\s*+(?:<!\[CDATA\[([^<>]*)\]\]>|([^<]*))"
_ATOM_LINK = re.compile(r"""<link\b(?![^<>]*rel=["'](?!alternate))[^<>]*href=["']([^"'<>]*)""")
_ENTITY = re.compile(r"&#?\w{1,8};")


@dataclass
class Sitemaps:
    """What was read."""

    entries: dict[str, tuple[str, str | None]] = field(default_factory=dict)  # URL to its sitemap and lastmod
    is_whole: bool = True
    notes: list[str] = field(default_factory=list)


async def read_sitemaps(
    declared: Iterable[str],
    guessed: Iterable[str],
    fetch: Callable[[str], Awaitable[Visit]],
    is_internal: Callable[[str], bool],
    max_pages: int | None,
) -> Sitemaps:
    """Read each sitemap once, following indexes. One that was only guessed at may be missing without a note."""
    found = Sitemaps()
    queue = deque(dict.fromkeys(declared))
    optional = [url for url in guessed if url not in queue]
    queue += optional
    seen, files = set(queue), 0
    while queue:
        # A crawl that cannot even visit what is known gains nothing from hundreds of further files.
        is_enough = max_pages is not None and len(found.entries) > max_pages and files >= _ENOUGH_FILES
        if is_enough or files >= MAX_FILES or len(found.entries) >= MAX_ENTRIES:
            found.is_whole = False
            found.notes.append(f"Read {files:,} sitemaps with {len(found.entries):,} URLs; {len(queue):,} more remain.")
            break
        url = queue.popleft()
        if not is_internal(url):
            found.notes.append(f"The sitemap {url} was not fetched: it is outside the site's hosts.")
            continue
        visit = await fetch(url)
        files += 1
        try:
            is_index, entries = parse_sitemap(visit)
        except ValueError as error:
            found.is_whole &= not visit.may_pass or url in optional
            if url not in optional or visit.status == 200:
                found.notes.append(f"The sitemap {url} was skipped: {error}.")
            continue
        for href, lastmod in entries:
            if (target := urls.resolve(visit.url, href)) is None or not urls.is_web(target):
                continue
            if not is_index:
                found.entries.setdefault(target, (visit.url, lastmod))
            elif target not in seen:
                seen.add(target)
                queue.append(target)
    return found


def parse_sitemap(visit: Visit) -> tuple[bool, Iterable[tuple[str, str | None]]]:
    """Whether a response is an index, and its addresses with their dates. Raises ValueError if it is no sitemap."""
    if visit.status != 200 or visit.body is None:
        raise ValueError(visit.error or f"it answered {visit.status}")
    text = _COMMENT.sub("", html_to_unicode(visit.header("content-type"), _unzip(visit.body))[1])
    root = _ROOT.search(text, 0, 4096)
    kind = root[2].lower() if root else None
    if root and kind in ("sitemapindex", "urlset"):
        return kind == "sitemapindex", _entries(text, f"{root[1]}loc", f"{root[1]}lastmod")
    if kind == "rss":
        return False, _entries(text[max(text.find("<item"), 0) :], "link", "pubDate")
    if kind == "feed":
        return False, [(_unescape(href), None) for href in _ATOM_LINK.findall(text.partition("<entry")[2])]
    lines = [line.strip() for line in text.splitlines() if urls.is_web(line.strip())]
    if root or not lines:
        raise ValueError("it is an HTML page" if root else "it lists no URLs")
    return False, [(line, None) for line in lines]


def _unzip(body: bytes) -> bytes:
    if not body.startswith(b"\x1f\x8b"):
        return body
    try:
        body = zlib.decompressobj(wbits=31).decompress(body, MAX_BYTES + 1)
    except zlib.error as error:
        raise ValueError(f"its gzip data is damaged ({error})") from None
    if len(body) > MAX_BYTES:
        raise ValueError(f"it unpacks to more than the limit of {MAX_BYTES:,} bytes")
    return body


def _entries(text: str, address_tag: str, date_tag: str) -> Iterator[tuple[str, str | None]]:
    values: dict[str, str] = {}
    for match in re.finditer(rf"<({address_tag}|{date_tag})>{_VALUE}|</(?:\w+:)?(?:url|sitemap|item)>|\Z", text):
        if match[1] is None or match[1] in values:
            if address := values.get(address_tag):
                yield address, values.get(date_tag)
            values = {}
        if match[1]:
            values[match[1]] = (match[2] or _unescape(match[3] or "")).strip()


def _unescape(text: str) -> str:
    # Only entities that end in a semicolon: `&copy=1` is a parameter.
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text) if "&" in text else text
