"""The second parse of stored pages, a batch at a time."""

import re
from typing import Any

from selectolax.lexbor import LexborHTMLParser

from siteanalysis.parsing.document import parse_html, unpack
from siteanalysis.parsing.inventory import Rows, inventory

_KINDS = {"li": "item", "dt": "term", "pre": "code", "tr": "row"} | {f"h{n}": "heading" for n in range(1, 7)}
_BLOCKS = {*_KINDS, *re.findall(r"\w+", "p div dd dl ul ol table section article main blockquote figcaption br")}
_CHROME = {"nav", "footer", "aside"}


def _blocks(tree: LexborHTMLParser) -> list[tuple[Any, ...]]:
    tree.strip_tags(["script", "style", "noscript", "svg", "template"])
    root = tree.css_first("main,[role=main]")
    rows: list[tuple[Any, ...]] = []
    parts: list[str] = []
    linked, fragment = 0, None
    pending: list[Any] = [(tree.body, "p", root is None, False)] if tree.body else []
    while pending:
        node, block, main, link = pending.pop()
        tag = node.tag if node else None
        if tag == "-text":
            parts.append(node.text_content)
            linked += link * len(parts[-1])
            continue
        if node is None or tag in _BLOCKS or tag in _CHROME:
            raw = "".join(parts)
            if text := raw.strip("\n").rstrip() if block == "pre" else " ".join(raw.split()).rstrip("¶"):
                kind = _KINDS.get(block, "paragraph")
                rows.append(
                    (kind, int(block[1]) if kind == "heading" else None, fragment, text, linked / len(raw), main)
                )
            parts, linked = [], 0
            if node is None:
                continue
            block = block if tag in ("p", "br") else tag
            main = (main or (root is not None and node.mem_id == root.mem_id)) and tag not in _CHROME
            fragment = node.id or fragment
            pending.append((None, block, main, link))
        elif tag in ("td", "th"):
            parts.append(" ")
        pending += [(child, block, main, link or tag == "a") for child in node.iter(include_text=True)][::-1]
    return rows


def read_pages(ids: list[int], urls: list[str], bodies: list[bytes]) -> Rows:
    """The rows of every table for these pages."""
    tables: Rows = {}
    for id, url, body in zip(ids, urls, bodies, strict=True):
        tree = parse_html(unpack(body))
        for name, rows in (inventory(tree, url) | {"blocks": _blocks(tree)}).items():
            tables.setdefault(name, []).extend((id, *row) for row in rows)
    return tables
