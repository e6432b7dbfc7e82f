"""A stored page: UTF-8 HTML compressed with Zstandard, and its parsed tree."""

import sys

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser

from siteanalysis import urls

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


def pack(html: bytes) -> bytes:
    """Compress a page for keeping."""
    return zstd.compress(html, 1)


def unpack(body: bytes) -> bytes:
    """The UTF-8 HTML of a kept page."""
    return zstd.decompress(body)


def parse_html(html: bytes | str) -> LexborHTMLParser:
    """The tree that a browser without scripts would build."""
    return LexborHTMLParser(html, options=LexborDocumentOptions.WO_EVENTS)


def base_url(tree: LexborHTMLParser, url: str) -> str:
    """What the page's relative URLs resolve against."""
    for node in tree.tags("base"):
        if (href := node.attrs.get("href")) is not None:
            return urls.resolve(url, href) or url
    return url
