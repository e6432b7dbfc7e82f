"""The main content of a page as Markdown."""

import re
from functools import cache
from itertools import accumulate, compress
from typing import Any

from selectolax.lexbor import LexborNode

from siteanalysis.parsing.document import base_url, parse_html, unpack
from siteanalysis.parsing.elements import absolute, gather
from siteanalysis.parsing.inventory import image_href
from siteanalysis.parsing.outline import BREAK, Outline, outline

_MAX_DEPTH = 200  # the converter recurses, and leaves out what lies deeper than its own limit
_CODE_OR_TAG_IN_TEXT = re.compile(r"(<(pre|code)\b.*?</\2>)|&lt;(?=[A-Za-z/!?])", re.DOTALL)
_WRAPPERS = frozenset({"article", "body", "div", "main", "section"})


def to_markdown(ids: list[int], addresses: list[str], bodies: list[bytes], mains: list[list[bool] | None]) -> list[str]:
    """For each stored page, the blocks that its entry of `mains` marks."""
    pages = zip(addresses, bodies, mains, strict=True)
    return [_convert(url, unpack(body), main) if main else "" for url, body, main in pages]


def _convert(url: str, html: bytes, main: list[bool]) -> str:
    from html_to_markdown import convert

    tree = parse_html(html)
    base = base_url(tree, url)
    page = outline(tree, gather(tree))
    plain = "\n\n".join(compress(page.texts, main))
    root = _prune(page, main) or tree.body
    if root is None or _is_too_deep(root):
        return plain
    for node in root.css("a[href], img"):
        _make_absolute(node, base)
    # The converter would write a tag that the page only mentions as a live one.
    source = _CODE_OR_TAG_IN_TEXT.sub(lambda match: match[1] or "&amp;lt;", (root.html or "").replace(BREAK, ""))
    try:
        return (convert(source, _options()).content or plain).strip()
    except Exception:  # the text without its formatting is better than no page
        return plain


@cache
def _options() -> Any:
    from html_to_markdown import ConversionOptions, PreprocessingOptions

    return ConversionOptions(
        bullets="-",
        compact_tables=True,
        extract_metadata=False,
        hidden_content="all",
        preprocessing=PreprocessingOptions(enabled=False),
    )


def _prune(page: Outline, main: list[bool]) -> LexborNode | None:
    """Take all other blocks out of the tree. Returns the smallest wrapper around the rest, if there is one."""
    kept = [0, *accumulate(main)]
    for nodes, is_main in zip(page.nodes, main, strict=True):
        for node in () if is_main else nodes:
            node.decompose(recursive=False)
    root = None
    for node, start, end in page.regions:
        if kept[start] == kept[end]:
            node.decompose(recursive=False)
        elif root is None and kept[end] - kept[start] == kept[-1] and node.tag in _WRAPPERS:
            root = node
    return root


def _is_too_deep(root: LexborNode) -> bool:
    level = [root]
    for _ in range(_MAX_DEPTH):
        level = [child for node in level for child in node.iter()]
    return bool(level)


def _make_absolute(node: LexborNode, base: str) -> None:
    name, href = ("src", image_href(node.attributes)) if node.tag == "img" else ("href", node.attributes["href"])
    target = href and absolute(base, href)
    if name == "href" and node.first_child is None:
        node.decompose()
    elif target and not target.startswith(("data:", "javascript:")):
        node.attrs[name] = target
    elif name == "src":
        node.decompose()
    else:
        del node.attrs[name]
