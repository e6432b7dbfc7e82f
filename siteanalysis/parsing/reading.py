"""The second parse of stored pages: their blocks of text and their inventory."""

from collections import defaultdict
from itertools import compress
from typing import Any

from siteanalysis.parsing.document import base_url, parse_html, unpack
from siteanalysis.parsing.elements import gather
from siteanalysis.parsing.fragments import fragments
from siteanalysis.parsing.inventory import inventory
from siteanalysis.parsing.main_content import main_blocks
from siteanalysis.parsing.outline import CODE, ROW, Outline, outline
from siteanalysis.parsing.words import count_words

Columns = dict[str, list[list[Any]]]  # the columns of each table, `id` first


def main_text(html: str | bytes) -> str:
    """The main text of one page, with no knowledge of its site."""
    tree = parse_html(html)
    page = outline(tree, gather(tree))
    return "\n".join(compress(page.texts, main_blocks(page)))


def read_bodies(ids: list[int], urls: list[str], bodies: list[bytes]) -> Columns:
    """The tables of these stored pages. A table without rows is left out."""
    tables: Columns = defaultdict(list)
    for id, url, body in zip(ids, urls, bodies, strict=True):
        try:
            found = _read(url, unpack(body))
        except Exception:  # a page that cannot be read counts as empty, and the rest of the site is still read
            found = _read(url, b"")
        for name, columns in found.items():
            if columns and columns[0]:
                table = tables[name] = tables[name] or [[] for _ in range(len(columns) + 1)]
                for column, values in zip(table, ([id] * len(columns[0]), *columns), strict=True):
                    column += values
    return dict(tables)


def _read(url: str, html: bytes) -> dict[str, list[Any]]:
    tree = parse_html(html)
    elements = gather(tree)
    rows = inventory(tree, elements, url, base_url(tree, url))
    page = outline(tree, elements)
    tables: dict[str, list[Any]] = {
        name: list(zip(*table, strict=True)) for name, table in (rows | {"headings": page.headings}).items()
    }
    tables["blocks"] = [page.kinds, fragments(page), page.texts, page.linked, _words(page), main_blocks(page)]
    return tables


def _words(page: Outline) -> list[int]:
    # Single spaces part the words of most blocks, and counting those is far quicker than splitting.
    return [
        count_words(text.replace(" | ", " ") if kind == ROW else text)
        if kind >= CODE or "\n" in text
        else count_words(text, text.count(" ") + 1)
        for text, kind in zip(page.texts, page.kinds, strict=True)
    ]
