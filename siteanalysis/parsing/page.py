"""The one parse of the crawl: a page's metadata, links and fingerprint."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode
from w3lib.encoding import html_to_unicode

from siteanalysis.parsing import directives
from siteanalysis.parsing.document import base_url, pack, parse_html
from siteanalysis.parsing.limits import OversizedError, check_nesting
from siteanalysis.parsing.links import find_regions, read_links
from siteanalysis.parsing.words import count_words, hash_words
from siteanalysis.records import Outcome, Page, Visit

# Closed in XML, but to an HTML parser they would swallow the rest of the page.
_SELF_CLOSED = re.compile(rb"<(script|style|title|textarea|iframe|a)(\s[^<>]*)?/>")


def read_pages(visits: list[Visit]) -> list[Visit]:
    """The visits with `page` filled in and `body` packed, or with the reason why that could not be done."""
    for visit in visits:
        body, visit.body = visit.body or b"", None
        try:
            html = html_to_unicode(visit.header("content-type"), body)[1].encode()
            if visit.content_type == "application/xhtml+xml":
                html = _SELF_CLOSED.sub(rb"<\1\2></\1>", html)
            visit.page = read_page(visit.url, html, visit.headers)
            visit.body = pack(html)
        except OversizedError as error:
            visit.outcome, visit.error = Outcome.OVERSIZED, str(error)
    return visits


def read_page(url: str, html: bytes, headers: list[tuple[str, str]]) -> Page:
    """What UTF-8 HTML and its response headers say about the page at `url`."""
    check_nesting(html)
    tree = parse_html(html)
    base = base_url(tree, url)
    page = directives.from_headers(url, headers)
    page.html_bytes = len(html)
    _read_metadata(page, tree, url, base)
    regions = prepare(tree)
    page.links = read_links(tree, base, regions, nofollow=page.nofollow)

    text = own_text(tree, regions)
    page.word_count, page.content_hash = count_words(text), hash_words(text)
    return page


def prepare(tree: LexborHTMLParser) -> list[tuple[LexborNode, str]]:
    """Remove scripts and styles, and find the regions."""
    tree.strip_tags(["script", "style"])
    return find_regions(tree)


def own_text(tree: LexborHTMLParser, regions: list[tuple[LexborNode, str]], separator: str = " ") -> str:
    """The visible text outside the regions, which are removed from the tree."""
    for region, _ in regions:
        region.decompose(recursive=False)
    tree.strip_tags(["noscript"])
    return tree.body.text(separator=separator) if tree.body else ""


def _read_metadata(page: Page, tree: LexborHTMLParser, url: str, base: str) -> None:
    for node in tree.css("title, meta, link, h1"):
        tag, attributes = node.tag, node.attributes
        if tag == "link":
            rel, href = attributes.get("rel") or "", attributes.get("href") or ""
            directives.apply_link(page, rel, href, attributes.get("hreflang"), base)
        elif tag == "meta":
            name, content = (attributes.get("name") or "").strip().lower(), attributes.get("content") or ""
            if name == "description":
                page.description = page.description or _tidy(content)
            elif name in directives.AGENTS:
                directives.apply_robots(page, content)
            elif (attributes.get("http-equiv") or "").lower() == "refresh" and not _within(node, "noscript"):
                directives.apply_refresh(page, content, url, base)
        elif tag == "h1":
            page.h1 = page.h1 or _tidy(node.text().strip().removesuffix("¶"))
        elif page.title is None and not _within(node, "svg"):
            page.title = _tidy(node.text())
    if tree.root:
        page.lang = _tidy(tree.root.attrs.get("lang") or tree.root.attrs.get("xml:lang") or "")


def _within(node: LexborNode, tag: str) -> bool:
    parent = node.parent
    for _ in range(4):
        if parent is None or parent.tag == tag:
            return parent is not None
        parent = parent.parent
    return False


def _tidy(text: str) -> str | None:
    return " ".join(text.split()) or None
