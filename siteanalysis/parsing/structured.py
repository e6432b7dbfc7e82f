"""What a page declares about itself for machines: JSON-LD and microdata."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from selectolax.lexbor import LexborNode

from siteanalysis import urls
from siteanalysis.parsing.elements import opening_text

Item = tuple[str, str | None, str, str | None]  # format, type, data, error

MAX_ITEM_DEPTH = 32

_WRAPPER = re.compile(r"^\s*(?:/[/*]\s*)?(?:<!\[CDATA\[|<!--)(?:\s*\*/)?|(?:/[/*]\s*)?(?:\]\]>|-->)(?:\s*\*/)?\Z")
_SCHEMA_ORG = re.compile(r"^https?://(?:www\.)?schema\.org/")
_URL_ATTRIBUTE = {"object": "data"} | dict.fromkeys(("a", "area", "link"), "href")
_URL_ATTRIBUTE |= dict.fromkeys(("audio", "embed", "iframe", "img", "source", "track", "video"), "src")
_VALUE_ATTRIBUTE = {"data": "value", "meter": "value", "time": "datetime"}


def json_ld(source: str) -> list[Item]:
    """The items of one script: each member of a top-level array or `@graph`, or one row that tells the error."""
    source = source.strip()
    try:
        # Search engines accept raw line breaks in strings, and many sites rely on that.
        return [
            ("json-ld", _type_name(item.get("@type")), _dump(item), None)
            for item in _members(json.loads(_WRAPPER.sub("", source), strict=False))
        ]
    except (ValueError, RecursionError) as error:
        return [("json-ld", None, source, str(error))]


def microdata(scopes: Iterable[LexborNode], base: str) -> list[Item]:
    """The items of the elements with `itemscope` that are no property of another, spelled as JSON-LD would."""
    seen: set[int] = set()
    items = [_item(scope, base, MAX_ITEM_DEPTH, seen) for scope in scopes if scope.mem_id not in seen]
    return [("microdata", item.get("@type"), _dump(item), None) for item in items]


def _members(data: object) -> Iterator[dict[str, Any]]:
    for item in data if isinstance(data, list) else [data]:
        if not isinstance(item, dict):
            raise ValueError(f"Expecting an object, not {json.dumps(item)[:40]}")
        if "@graph" in item and "@type" not in item:
            context = {"@context": item["@context"]} if "@context" in item else {}
            yield from (context | member for member in _members(item["@graph"]))
        else:
            yield item


def _type_name(types: object) -> str | None:
    names = types if isinstance(types, list) else [types]
    return ", ".join(_SCHEMA_ORG.sub("", _encodable(name)) for name in names if isinstance(name, str)) or None


def _dump(item: dict[str, Any]) -> str:
    return _encodable(json.dumps(item, ensure_ascii=False))


def _encodable(text: str) -> str:
    # JSON can spell half of a surrogate pair, which UTF-8 cannot hold.
    return text.encode(errors="replace").decode()


def _item(scope: LexborNode, base: str, depth: int, seen: set[int]) -> dict[str, Any]:
    seen.add(scope.mem_id)
    properties: dict[str, list[Any]] = {}
    pending = list(scope.iter())[::-1] if depth else []
    while pending:
        node = pending.pop()
        attributes = node.attributes
        nested = "itemscope" in attributes
        if names := (attributes.get("itemprop") or "").split():
            value = _item(node, base, depth - 1, seen) if nested else _value(node, attributes, base)
            # An item under several names is listed once, or nesting would multiply the output.
            for name in names[:1] if nested else dict.fromkeys(names[:8]):
                properties.setdefault(name, []).append(value)
        if not nested:
            pending += list(node.iter())[::-1]
    item = {name: values[0] if len(values) == 1 else values for name, values in properties.items()}
    item.pop("@type", None)
    type_name = _type_name((scope.attributes.get("itemtype") or "").split())
    return {"@type": type_name} | item if type_name else item


def _value(node: LexborNode, attributes: dict[str, str | None], base: str) -> str:
    tag = node.tag or ""
    if "content" in attributes:
        return attributes["content"] or ""
    if href := attributes.get(_URL_ATTRIBUTE.get(tag, "")):
        return urls.resolve(base, href) or href
    return attributes.get(_VALUE_ATTRIBUTE.get(tag, "")) or opening_text(node)
