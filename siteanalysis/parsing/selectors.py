"""CSS selectors, with an ending that says what to take from each match."""

import re
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from siteanalysis.parsing.document import base_url, parse_html, unpack
from siteanalysis.parsing.elements import BLOCKS, HEADINGS, absolute

Value = str | list[str] | None

_ENDING = re.compile(r"::(?:(text|html)|(attr|url)\(\s*['\"]?([^\s()'\"]+)['\"]?\s*\))\s*$")
_QUOTED = re.compile(r"""\\.|"[^"]*"|'[^']*'""")
_APART = ",".join(f"{BLOCKS} {HEADINGS} br option td th script style".split())


class Selector(NamedTuple):
    css: str
    take: str  # text, html, attr or url
    attribute: str
    every: bool


def parse_selector(column: str, source: str, *, every: bool) -> Selector:
    """Raises ValueError unless `source` is a selector."""
    css, take, attribute = source, "text", ""
    if ending := _ENDING.search(source):
        css, take, attribute = source[: ending.start()], ending[1] or ending[2], ending[3] or ""
    if not _is_css(css):
        raise ValueError(
            f"{column}={source!r} is not a CSS selector; write one such as '.price', "
            "which may end in ::attr(name), ::url(name) or ::html"
        )
    return Selector(css, take, attribute, every)


def select_bodies(
    ids: list[int], addresses: list[str], bodies: list[bytes], selectors: list[Selector]
) -> list[list[Value]]:
    """For each stored page, the value of each selector."""
    return [_select(parse_html(unpack(body)), url, selectors) for url, body in zip(addresses, bodies, strict=True)]


def _is_css(css: str) -> bool:
    try:
        parse_html("").css(css)
    except SelectolaxError:
        return False
    bare = _QUOTED.sub("", css)  # CSS forgives what is left open at the end, and pseudo-elements match nothing
    return "::" not in bare and all(bare.count(left) == bare.count(right) for left, right in ("[]", "()"))


def _select(tree: LexborHTMLParser, url: str, selectors: list[Selector]) -> list[Value]:
    values: list[Value] = []
    for selector in selectors:
        # An element is listed once for each part of a selector list that it matches.
        nodes = {node.mem_id: node for node in tree.css(selector.css)}.values()
        base = base_url(tree, url) if selector.take == "url" else url
        found = (value for node in nodes if (value := _take(node, selector, base)) is not None)
        values.append(list(found) if selector.every else next(found, None))
    return values


def _take(node: LexborNode, selector: Selector, base: str) -> str | None:
    if selector.take == "text":
        return _text(node)
    if selector.take == "html":
        return node.html
    if selector.attribute not in node.attrs:
        return None
    value = node.attrs[selector.attribute] or ""
    return (absolute(base, value) or value) if selector.take == "url" else value


def _text(node: LexborNode) -> str:
    if next(node.iter(), None) is not None:
        node = node.clone()  # other selectors must see the page unchanged
        for inner in node.css(_APART):
            if inner.tag in ("script", "style"):
                inner.decompose()
            elif inner.mem_id != node.mem_id:
                inner.insert_before(" ")
                inner.insert_after(" ")
    return " ".join(node.text().split())
