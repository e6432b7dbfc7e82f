"""Items that several pages mention, such as a product on a listing and on its own page, made into one.

When in doubt two items stay two: a repeated row is easier to mend than a lost one.
"""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from siteanalysis import urls

_NAME = re.compile(r"(.+_)?(name|title)")
_ADDRESS = re.compile(r"url|link|href")
_IDENTIFIER = re.compile(rf"id|sku|isbn|gtin|upc|ean|mpn|slug|{_ADDRESS.pattern}")
_PROSE = re.compile(r"(.+_)?(description|summary|overview|details)")  # a model words these anew on each page
_COMPARED = 50  # an item is compared with this many earlier ones of its name, so that time stays linear


@dataclass
class Item:
    value: Any  # a model's instance, or a plain value
    pages: list[str]  # where it was found, the best source first


def merge(found: Iterable[tuple[Any, str]], key: Sequence[str] | None = None) -> list[Item]:
    """Distinct items in order of first appearance, from pairs of a value and its page's URL. Blank ones are dropped.

    With `key`, items are one when those fields are equal. Without it, when they have the same name and nothing
    tells them apart.
    """
    pairs = [(value, url) for value, url in found if not is_blank(value)]
    per_page = Counter(url for _, url in pairs)
    groups: list[_Group] = []
    named: dict[Hashable, list[_Group]] = {}
    exact: dict[Hashable, _Group] = {}
    for value, url in pairs:
        facts = _facts(value, url, alone=per_page[url] == 1)
        whole = tuple(facts.items())
        label = tuple(facts.get(name) for name in key or _label(value))
        rivals = named.setdefault(label, []) if any(part is not None for part in label) else []
        group = exact.get(whole) or next((g for g in rivals[-_COMPARED:] if key or g.matches(facts, url)), None)
        if group is None:
            group = _Group()
            groups.append(group)
            rivals.append(group)
        exact[whole] = group
        group.add(value, url, facts)
    return [group.item() for group in groups]


def combine(values: Sequence[Any], pages: Sequence[str]) -> Any:
    """One value from several accounts of it, best first: blanks are filled in and lists are joined."""
    given = [(value, url) for value, url in zip(values, pages, strict=True) if not is_blank(value)]
    if not given:
        return values[0]
    first = given[0][0]
    given = [(value, url) for value, url in given if type(value) is type(first)]
    if isinstance(first, BaseModel):
        sources = [url for _, url in given]
        names = type(first).model_fields
        return first.model_copy(update={n: combine([getattr(v, n) for v, _ in given], sources) for n in names})
    if isinstance(first, list) and len({_plain(value) for value, _ in given}) > 1:
        return [item.value for item in merge((each, url) for value, url in given for each in value)]
    return first


def is_blank(value: Any) -> bool:
    """Whether the value holds nothing but nulls, empty text and empty lists."""
    return _plain(value) is None


class _Group:
    """The accounts of one item."""

    def __init__(self) -> None:
        self._accounts: list[tuple[tuple[bool, int], Any, str]] = []
        self._facts: dict[str, Hashable] = {}
        self._pages: set[str] = set()

    def add(self, value: Any, url: str, facts: dict[str, Hashable]) -> None:
        own_page = any(_ADDRESS.fullmatch(name) and fact == url for name, fact in facts.items())
        self._accounts.append(((own_page, len(str(facts))), value, url))
        self._facts = facts | self._facts
        self._pages.add(url)

    def matches(self, facts: dict[str, Hashable], url: str) -> bool:
        shared = {name for name in facts.keys() & self._facts.keys() if not _NAME.fullmatch(name)}
        shared = {name for name in shared if not isinstance(facts[name], tuple)}  # each page may add to a list
        differing = {name for name in shared if facts[name] != self._facts[name]}
        if not differing:
            return True
        if url in self._pages or any(map(_IDENTIFIER.fullmatch, differing)):
            return False
        agreeing = shared - differing
        return any(map(_IDENTIFIER.fullmatch, agreeing)) or bool(agreeing and all(map(_PROSE.fullmatch, differing)))

    def item(self) -> Item:
        _, values, pages = zip(*sorted(self._accounts, key=lambda account: account[0], reverse=True), strict=True)
        return Item(combine(values, pages), list(dict.fromkeys(pages)))


def _label(value: Any) -> list[str]:
    """The fields that name an item: its name or title, or else an identifier, or else all that it must have."""
    fields = type(value).model_fields if isinstance(value, BaseModel) else {}
    names = [name for name in fields if _NAME.fullmatch(name)]
    identifiers = [name for name in fields if _IDENTIFIER.fullmatch(name)]
    required = [name for name, field in fields.items() if field.is_required()]
    return [name for name in names if name in required] or names or identifiers[:1] or required


def _facts(value: Any, url: str, alone: bool) -> dict[str, Hashable]:
    """An item's fields that are not blank, in a form to compare."""
    if not isinstance(value, BaseModel):
        return {"": _plain(value)}
    facts = {}
    for name, field in value:
        fact = _plain(field)
        if fact and _ADDRESS.fullmatch(name):
            fact = urls.resolve(url, str(field))
            fact = fact if alone or fact != url else None  # a listing's own address is not that of each item
        if fact is not None:
            facts[name] = fact
    return facts


def _plain(value: Any) -> Hashable:
    """The value without regard to case and spacing, or None if it is blank."""
    if isinstance(value, BaseModel | dict):
        return frozenset((k, plain) for k, v in dict(value).items() if (plain := _plain(v)) is not None) or None
    if isinstance(value, list | tuple | set | frozenset):
        return tuple(plain for plain in map(_plain, value) if plain is not None) or None
    if isinstance(value, str):
        return " ".join(value.casefold().split()) or None
    return value if isinstance(value, Hashable) else repr(value)
