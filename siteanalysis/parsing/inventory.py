"""What a page holds besides its text: anchors, images, assets, structured data and a few counts."""

import re
from collections.abc import Iterator
from typing import Any

from selectolax.lexbor import LexborHTMLParser, LexborNode

from siteanalysis import urls
from siteanalysis.parsing import structured
from siteanalysis.parsing.elements import Elements
from siteanalysis.parsing.links import find_regions

Row = tuple[Any, ...]
Attributes = dict[str, str | None]

# The attributes that make a browser load something, and the kind of thing.
_LOADS = {
    "script": {"src": "script"},
    "iframe": {"src": "iframe"},
    "video": {"src": "media", "poster": "image"},
    "audio": {"src": "media"},
    "source": {"src": "media"},
    "embed": {"src": "media"},
    "object": {"data": "media"},
}
_PIXELS = re.compile(r"\s*([0-9]{1,8})(?:\.[0-9]*)?(?:px)?\s*").fullmatch
_CANDIDATES = re.compile(r"([^\s,](?:\S*[^\s,])?)(?:\s[^,]*)?").findall  # of a srcset, whose URLs may hold commas


def inventory(tree: LexborHTMLParser, elements: Elements, url: str, base: str) -> dict[str, list[Row]]:
    """The page's rows of `ids`, `images`, `assets`, `structured_data` and `facts`."""
    found = [(node.tag or "", node.attributes, node) for node in elements.others]
    marked = tree.css("[id], a[name], [itemscope]")
    loads = ((kind, _source(base, href)) for tag, attributes, _ in found for kind, href in _loads(tag, attributes, url))
    return {
        "ids": [(name,) for name in dict.fromkeys(_names(marked)) if name],
        "images": _images(tree, [(attributes, node) for tag, attributes, node in found if tag == "img"], base),
        "assets": [(kind, src) for kind, src in dict.fromkeys(loads) if src and not src.startswith("data:")],
        "structured_data": _structured_data(found, marked, base),
        "facts": [_facts(found, base)],
    }


def _names(marked: list[LexborNode]) -> Iterator[str | None]:
    for node in marked:
        yield node.id
        if node.tag == "a":
            yield node.attributes.get("name")


def _value(attributes: Attributes, name: str) -> str:
    """An attribute whose case and outer spaces make no difference."""
    return (attributes.get(name) or "").strip().lower()


def _source(base: str, href: str | None) -> str | None:
    if not href or not (href := href.strip()):
        return None
    if href[:5].lower() == "data:":
        return href[:100].partition(",")[0]  # the rest is the file itself
    return urls.resolve(base, href) or href


def image_href(attributes: Attributes) -> str | None:
    """Lazy-loading scripts keep the address in `data-src`, with a placeholder or nothing in `src`."""
    src = attributes.get("src")
    if src and not src.startswith("data:"):
        return src
    return attributes.get("data-src") or src or next(iter(_CANDIDATES(attributes.get("srcset") or "")), None)


def _loads(tag: str, attributes: Attributes, url: str) -> Iterator[tuple[str, str | None]]:
    if tag == "link":
        if "stylesheet" in _value(attributes, "rel").split():
            yield "style", attributes.get("href")
    elif tag == "img":
        yield "image", image_href(attributes)
    elif tag == "form":
        yield "form", (attributes.get("action") or "").strip() or url
    elif tag in _LOADS:
        yield from ((kind, attributes.get(name)) for name, kind in _LOADS[tag].items())
    if srcset := attributes.get("srcset"):
        yield from (("image", href) for href in _CANDIDATES(srcset))


def _images(tree: LexborHTMLParser, images: list[tuple[Attributes, LexborNode]], base: str) -> list[Row]:
    regions = find_regions(tree) if images else []
    positions = {image.mem_id: position for region, position in regions for image in region.css("img")}
    return [
        (
            _source(base, image_href(attributes)),
            (attributes["alt"] or "") if "alt" in attributes else None,
            _pixels(attributes.get("width")),
            _pixels(attributes.get("height")),
            _value(attributes, "loading") or None,
            positions.get(node.mem_id, "content"),
        )
        for attributes, node in images
    ]


def _pixels(size: str | None) -> int | None:
    return int(match[1]) if size and (match := _PIXELS(size)) else None


def _structured_data(found: list[tuple[str, Attributes, LexborNode]], marked: list[LexborNode], base: str) -> list[Row]:
    rows: list[Row] = []
    for tag, attributes, node in found:
        if tag == "script" and _value(attributes, "type").startswith("application/ld+json"):
            rows += structured.json_ld(node.text())
    scopes = {node.mem_id: node for node in marked if "itemscope" in node.attributes}
    return rows + structured.microdata(scopes.values(), base)


def _facts(found: list[tuple[str, Attributes, LexborNode]], base: str) -> Row:
    titles = 0
    names = []
    canonicals: dict[str | None, None] = {}
    drawn = {title.mem_id for tag, _, node in found if tag == "svg" for title in node.css("title")}
    for tag, attributes, node in found:
        if tag == "meta":
            names.append(_value(attributes, "name"))
        elif tag == "title":
            titles += node.mem_id not in drawn
        elif tag == "link" and "canonical" in _value(attributes, "rel").split():
            canonicals[_source(base, attributes.get("href"))] = None
    return titles, names.count("description"), [*filter(None, canonicals)], "viewport" in names
