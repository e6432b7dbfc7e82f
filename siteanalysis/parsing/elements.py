"""A page's elements by kind, gathered in one walk, which costs less than a CSS query with many tag names."""

from itertools import islice
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from siteanalysis import urls

_OPENING_NODES, _OPENING_LENGTH = 200, 5000
_BLANK = LexborHTMLParser("")


def tag_ids(names: str) -> list[int]:
    """Lexbor's numbers for standard tag names. Reading a node's number is quicker than reading its name."""
    return [_BLANK.create_node(name).tag_id for name in names.split()]


class Elements(NamedTuple):
    """Each list is in the order of the page."""

    blocks: list[LexborNode]
    links: list[LexborNode]
    breaks: list[LexborNode]
    headings: list[LexborNode]
    others: list[LexborNode]  # metadata, assets, controls and all that holds text which is not for reading


HEADINGS = "h1 h2 h3 h4 h5 h6"
BLOCKS = (
    "address article aside blockquote caption center dd details dialog div dl dt fieldset figcaption figure footer "
    "header hgroup hr legend li main menu nav noscript ol p pre search section summary table tbody tfoot thead tr ul"
)
UNREAD = "audio canvas datalist iframe noembed noframes object rp rt script select style svg textarea title video"
_OTHERS = f"{UNREAD} button embed form img link meta source"
_LIST_OF_TAG = {
    tag: place for place, names in enumerate((BLOCKS, "a", "br", HEADINGS, _OTHERS)) for tag in tag_ids(names)
}


def gather(tree: LexborHTMLParser) -> Elements:
    """The elements that text and inventory are made from."""
    elements = Elements([], [], [], [], [])
    for node in tree.root.traverse() if tree.root else ():
        if (tag := node.tag_id) in _LIST_OF_TAG:
            elements[_LIST_OF_TAG[tag]].append(node)
    return elements


def opening_text(node: LexborNode) -> str:
    """The first few thousand characters of an element. Taking all is quadratic for elements that nest."""
    parts, room = [], _OPENING_LENGTH
    for each in islice(node.traverse(include_text=True), _OPENING_NODES):
        parts.append(part := (each.text_content or "")[:room])
        if not (room := room - len(part)):
            break
    return " ".join("".join(parts).split())


def absolute(base: str, href: str) -> str | None:
    """Where an href leads, fragment included, or None if it is malformed."""
    address, mark, fragment = href.strip().partition("#")
    target = urls.resolve(base, address)
    return target and target + mark + fragment
