"""Containing traps: a family of URLs is held back once its pages have stopped showing anything new."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from siteanalysis import urls
from siteanalysis.crawling import trap_patterns as patterns
from siteanalysis.crawling.trap_patterns import CALENDAR, FACETS, NESTING, PAGINATION, SESSION
from siteanalysis.parsing.document import parse_html
from siteanalysis.parsing.page import own_text, prepare
from siteanalysis.records import Page

# How many pages in a row must show nothing new.
_PATIENCE = {SESSION: 5, NESTING: 5, PAGINATION: 8, CALENDAR: 12, FACETS: 15}
_NEW_PHRASES = 5  # fewer could be just a month's name or a "showing 41-50"
_PROVEN = 24  # new pages in a row, after which only a sample is inspected
_TOKENS = re.compile(r"\w+")
_MASKED_NAME = re.compile(r"[?&;/][^?&;/]*\{id\}")


@dataclass(slots=True)
class Family:
    """The URLs of one pattern."""

    kind: str
    pattern: str
    pending: int = 0  # requested, and not yet committed
    seen: int = 0
    fresh: int = 0  # pages in a row that showed something new
    stale: int = 0  # pages in a row that did not
    is_trap: bool = False
    known: set[int] = field(default_factory=set)
    members: list[int] = field(default_factory=list)
    held: list[int] = field(default_factory=list)

    @property
    def has_room(self) -> bool:
        """Requests run only so far ahead of the evidence, or a trap would have eaten the budget before it showed."""
        return self.pending < _PATIENCE[self.kind] + 4 * self.fresh


@dataclass(frozen=True, slots=True)
class Suspicion:
    """A URL's place in a family. One that is exempt teaches the family what is known, but is never held back."""

    family: Family
    is_exempt: bool
    marks: tuple[int, ...]  # become known once the URL is requested


class Traps:
    """Every decision rests on committed pages alone, so that the same site gives the same crawl."""

    def __init__(self) -> None:
        self._families: dict[tuple[str, str], Family] = {}
        self._requested: set[int] = set()
        self._folders: dict[str, str] = {}  # the content hash of each URL that ends in a slash
        self._echoed: dict[str, Family] = {}

    def suspect(self, url: str) -> list[Suspicion]:
        """The families that a URL belongs to."""
        if family := self._echoed.get(url):
            return [Suspicion(family, False, ())]
        origin, path = urls.origin(url), urls.path_and_query(url)
        found = []
        for kind, pattern in patterns.suspicions(path).items():
            marks: tuple[int, ...] = ()
            is_exempt = False
            if kind == SESSION:  # each page is fetched once, under whichever id comes first
                marks = (hash(origin + pattern),)
                is_exempt = marks[0] not in self._requested
                pattern = f"/**{''.join(_MASKED_NAME.findall(pattern))}"
            elif kind == FACETS:  # a new value may be a new product, and a listing that was let in keeps its pages
                chosen = patterns.filters(patterns.session_pattern(path) or path)[1]
                marks = (hash((origin, pattern, chosen)), *(hash((origin, pattern, each)) for each in chosen))
                is_next_page = marks[0] in self._requested and patterns.pagination_pattern(path) is not None
                is_exempt = is_next_page or not self._requested.issuperset(marks[1:])
            found.append(Suspicion(self._family(kind, origin + pattern), is_exempt, marks))
        return found

    def holder(self, id: int, suspicions: list[Suspicion]) -> Family | None:
        """The trap that holds a URL back, if any."""
        for each in suspicions:
            if each.family.is_trap and not each.is_exempt:
                each.family.held.append(id)
                return each.family
        return None

    def request(self, suspicions: list[Suspicion]) -> None:
        """Note that a URL is about to be requested."""
        for each in suspicions:
            each.family.pending += not each.is_exempt
            self._requested.update(each.marks)

    def commit(
        self, id: int, url: str, page: Page | None, suspicions: list[Suspicion], html: Callable[[], bytes | str]
    ) -> None:
        """Weigh what a requested URL showed."""
        for each in suspicions:
            family = each.family
            family.pending -= not each.is_exempt
            family.seen += 1
            if page is None or page.content_hash is None:
                family.fresh += 1  # an error or a file leads nowhere, so it is no reason to go slowly
                continue
            # Most families have one member, such as a dated post, and are not worth a second parse.
            is_skipped = (family.seen == 1 and family.kind != SESSION) or (family.fresh > _PROVEN and family.seen % 8)
            is_new = bool(is_skipped) or _shows_something_new(family, url, page, html())
            if is_new and not (each.is_exempt and family.kind == SESSION):
                family.fresh, family.stale = family.fresh + 1, 0
            elif not each.is_exempt:
                family.fresh, family.stale = 0, family.stale + 1
                family.is_trap |= family.stale >= _PATIENCE[family.kind]
            if not each.is_exempt and not (is_new and family.kind in (PAGINATION, SESSION)):
                family.members.append(id)

    def note_echo(self, url: str, page: Page, discovered: list[str]) -> None:
        """Hold back what lies under a folder that only repeats its parent: its relative links nest without end."""
        if not url.endswith("/") or page.content_hash is None:
            return
        self._folders[url] = page.content_hash
        parent = url[:-1].rpartition("/")[0] + "/"
        grandparent = parent[:-1].rpartition("/")[0] + "/"
        if self._folders.get(parent) == self._folders.get(grandparent) == page.content_hash:
            family = self._family(NESTING, f"{grandparent}*/*/**")
            family.is_trap = True
            self._echoed.update((target, family) for target in discovered if target.startswith(url))

    def marks(self) -> Iterator[tuple[int, str, str]]:
        """The id, type and pattern of every page of each trap that held a URL back."""
        traps = [family for family in self._families.values() if family.held]
        yield from ((id, family.kind, family.pattern) for family in traps for id in family.held)
        yield from ((id, family.kind, family.pattern) for family in traps for id in family.members)

    def _family(self, kind: str, pattern: str) -> Family:
        if (kind, pattern) not in self._families:
            self._families[kind, pattern] = Family(kind, pattern)
        return self._families[kind, pattern]


def _shows_something_new(family: Family, url: str, page: Page, html: bytes | str) -> bool:
    """Whether a page has a link, an image or wording that its family has not shown. All three become known."""
    tree = parse_html(html)
    text = own_text(tree, prepare(tree), "\0").lower()
    path = urls.path_and_query(url)
    if family.kind == SESSION:
        # A page may print a session id; under a name that means a session, it may print a visit count too.
        noise = r"\b(?=[a-z]*\d)\w+" if patterns.SESSION_NAME.search(path) else r"\b(?=[a-z]*\d)\w{12,}"
        things, phrases = {hash(re.sub(noise, "", text))}, set()
    else:
        things = {hash(_shape(family.kind, target)) for target in page.links.targets if urls.is_web(target)}
        things |= {hash((image.attrs.get("src") or "").partition("?")[0]) for image in tree.tags("img")}
        phrases = _phrases(text, [int(number) for number in re.findall(r"\d{1,11}", path)])
    is_new = not things <= family.known or len(phrases - family.known) >= _NEW_PHRASES
    family.known |= things | phrases
    return is_new


def _shape(kind: str, target: str) -> str:
    """A link as the family sees it: all that lead deeper into the same sort of trap look alike."""
    path = urls.path_and_query(target)
    found = patterns.suspicions(path)
    if kind == NESTING and kind in found:
        return path.rstrip("/").rpartition("/")[2]
    # A link that only carries the page's own address along, such as /login?next=..., is the same on every page.
    path = re.sub(r"=(?:/|%2F|https?(?::|%3A)).*", "=", found.get(kind) or found.get(SESSION) or path)
    return urls.origin(target) + path


def _phrases(text: str, numbers_in_url: list[int]) -> set[int]:
    """Pairs of neighbouring words, without the numbers that any pager or calendar prints."""

    def is_telling(word: str) -> bool:
        if not word.isdecimal() or len(word) > 11:
            return True
        return int(word) > 31 and all(abs(int(word) - number) > 12 for number in numbers_in_url)

    runs = ([word for word in _TOKENS.findall(run) if is_telling(word)] for run in text.split("\0"))
    return {hash(pair) for words in runs for pair in pairwise(["", *words])}
