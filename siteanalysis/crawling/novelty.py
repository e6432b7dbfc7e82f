"""What a page shows, in a form that tells new content from a trap's endless variations."""

import re
from itertools import pairwise

from selectolax.lexbor import LexborHTMLParser

from siteanalysis import urls
from siteanalysis.crawling import trap_patterns as patterns
from siteanalysis.crawling.trap_patterns import CALENDAR, FACETS, NESTING, PAGINATION, SESSION
from siteanalysis.parsing.document import parse_html
from siteanalysis.parsing.page import own_text, prepare
from siteanalysis.records import Page

_NEW_PHRASES = 5  # fewer could be just a month's name or a "showing 41-50"
_TOKENS = re.compile(r"\w+(?:[.:]\d+)*")
_LONG_TOKEN = re.compile(r"\b(?=[a-z]*\d)\w{12,}")


def shows_something_new(known: set[int], kind: str, url: str, page: Page, html: bytes | str) -> bool:
    """Whether a page has a link, an image or wording that is not known from its family. All become known."""
    if kind == PAGINATION and not any(map(patterns.pagination_pattern, page.links.targets)):
        return True  # without a pager it leads to no further page
    tree = parse_html(html)
    images = {hash((image.attrs.get("src") or "").partition("?")[0]) for image in tree.tags("img")}
    text, path = _text(tree), urls.path_and_query(url)
    phrases, enough, others = set(), _NEW_PHRASES, set()
    if kind != SESSION:
        near = None if kind == FACETS else [int(number) for number in re.findall(r"\d{1,11}", path)]
        phrases = _phrases(text, near)
        links = [_shapes(kind, path, target) for target in page.links.targets if urls.is_web(target)]
        things = images | {min(shapes) for shapes in links if known.isdisjoint(shapes)}
        others = {shape for shapes in links for shape in shapes}
    elif patterns.SESSION_ID.search(path):
        # Under a name that means a session, a timestamp or a rotating teaser does not make another page.
        things, phrases = {hash(page.title)}, _phrases(text, None)
        enough = max(len(phrases) // 2, _NEW_PHRASES)
    else:
        things = images | {hash((page.title, _LONG_TOKEN.sub("", text)))}
    is_new = not things <= known or len(phrases - known) >= enough
    known.update(things, others, phrases)
    return is_new


def text_without(html: bytes | str, words: str) -> int:
    """A hash of a page's text, less some words: those of its own address, which breadcrumbs repeat."""
    left_out = set(_TOKENS.findall(words.lower()))
    return hash(tuple(word for word in _TOKENS.findall(_text(parse_html(html))) if word not in left_out))


def _text(tree: LexborHTMLParser) -> str:
    return own_text(tree, prepare(tree), "\0").lower()


def _shapes(kind: str, source: str, target: str) -> set[int]:
    """The ways in which a family may know a link. All that lead deeper into the same sort of trap look alike."""
    path = urls.path_and_query(target)
    found = patterns.suspicions(path)
    if kind == NESTING and kind in found:
        return {hash(path.partition("?")[0].rstrip("/").rpartition("/")[2])}
    if kind == PAGINATION and kind in found:
        # A pager leads the same steps onward, or to the same ends. Pages that are merely numbered link at will.
        return {hash(target), hash((found[kind], patterns.page_number(path) - patterns.page_number(source)))}
    shape = found.get(kind) or found.get(SESSION) or path
    if kind == CALENDAR and re.search(r"(?<!\d)(19|20)\d\d", shape.replace("{date}", "2000")):
        shape = re.sub(r"\d+", "", shape)  # the month's export, a day's time slots
    # A link that only carries the page's own address along, such as /login?next=..., is the same on every page.
    return {hash(urls.origin(target) + re.sub(r"=(?:/|%2F|https?(?::|%3A)).*", "=", shape))}


def _phrases(text: str, numbers_in_url: list[int] | None) -> set[int]:
    """Pairs of neighbouring words, without the numbers that any pager or calendar prints. None leaves out all."""

    def is_telling(word: str) -> bool:
        if numbers_in_url is None:
            return not word[0].isdecimal()
        if not word.isdecimal() or len(word) > 11:
            return True
        return int(word) > 31 and all(abs(int(word) - number) > 12 for number in numbers_in_url)

    runs = ([word for word in _TOKENS.findall(run) if is_telling(word)] for run in text.split("\0"))
    return {hash(pair) for words in runs for pair in pairwise(["", *words])}
