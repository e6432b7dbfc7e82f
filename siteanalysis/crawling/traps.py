"""Containing traps: a family of URLs is held back once its pages have stopped showing anything new."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from siteanalysis import urls
from siteanalysis.crawling import trap_patterns as patterns
from siteanalysis.crawling.novelty import shows_something_new, text_without
from siteanalysis.crawling.trap_patterns import CALENDAR, FACETS, NESTING, PAGINATION, SESSION
from siteanalysis.records import Page

# How many pages in a row must show nothing new.
_PATIENCE = {SESSION: 5, NESTING: 5, CALENDAR: 12, FACETS: 15, PAGINATION: 24}
_EXACT_REPEAT = 3  # what a list's page counts for if it has not even a number of its own
_PROVEN = 24  # new pages in a row, after which only a sample is inspected
_MASKED_NAME = re.compile(r"[?&;/][^?&;/]*\{id\}")
_INDEX = re.compile(r"(?<=/)index\.\w+$")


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
    tired: set[str] = field(default_factory=set)  # the names of filters that showed nothing new
    last_hash: str | None = None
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
    marks: tuple[int, ...] = ()  # become known once the URL is requested
    names: frozenset[str] = frozenset({""})  # of its filters; one script may serve unrelated pages under others


class Traps:
    """Every decision rests on committed pages alone, so that the same site gives the same crawl."""

    def __init__(self) -> None:
        self._families: dict[tuple[str, str], Family] = {}
        self._requested: set[int] = set()
        self._folders: dict[str, tuple[int, int]] = {}  # two fingerprints of each folder's page
        self._spawned: set[int] = set()  # first linked from a suspect
        self._echoed: dict[str, Family] = {}

    def suspect(self, id: int, url: str) -> list[Suspicion]:
        """The families that a URL belongs to."""
        if family := self._echoed.get(url):
            return [Suspicion(family, False)]
        origin, path = urls.origin(url), urls.path_and_query(url)
        found = []
        for kind, pattern in patterns.suspicions(path).items():
            marks: tuple[int, ...] = ()
            is_exempt, names = False, frozenset({""})
            if kind == SESSION:  # each page is fetched once, under whichever id comes first
                marks = (hash(origin + pattern),)
                is_exempt = marks[0] not in self._requested
                pattern = f"/**{''.join(_MASKED_NAME.findall(pattern))}"
            elif kind == FACETS:  # a new value may be a new product, and a listing that was let in keeps its pages
                chosen = patterns.filters(patterns.session_pattern(path) or path)[1]
                marks = (hash((origin, pattern, chosen)), *(hash((origin, pattern, each)) for each in chosen))
                is_next_page = marks[0] in self._requested and patterns.pagination_pattern(path) is not None
                is_exempt = is_next_page or not self._requested.issuperset(marks[1:])
                names = frozenset(each.rpartition("=")[0] for each in chosen)
            elif kind != NESTING:  # an ordinary page links to only so many dates or page numbers
                is_exempt = id not in self._spawned
            found.append(Suspicion(self._family(kind, origin + pattern), is_exempt, marks, names))
        return found

    def holder(self, id: int, suspicions: list[Suspicion]) -> Family | None:
        """The trap that holds a URL back, if any."""
        for each in suspicions:
            if each.family.is_trap and not each.is_exempt and each.names & each.family.tired:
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
            is_new = bool(is_skipped) or shows_something_new(family.known, family.kind, url, page, html())
            if is_new and not (each.is_exempt and family.kind == SESSION):
                family.fresh, family.stale = family.fresh + 1, 0
            elif not each.is_exempt:
                is_repeat = family.kind == PAGINATION and page.content_hash == family.last_hash
                family.fresh, family.stale = 0, family.stale + (_EXACT_REPEAT if is_repeat else 1)
                family.tired |= each.names
                family.is_trap |= family.stale >= _PATIENCE[family.kind]
            family.last_hash = page.content_hash
            if (not each.is_exempt or family.kind == CALENDAR) and not (
                is_new and family.kind in (PAGINATION, SESSION)
            ):
                family.members.append(id)

    def note_spawned(self, ids: list[int]) -> None:
        """Note the URLs that a suspect was the first to lead to."""
        self._spawned.update(ids)

    def note_echo(self, url: str, page: Page, discovered: list[str], html: Callable[[], bytes | str]) -> None:
        """Hold back what lies under a folder that repeats its parent, down to the relative link that led to it."""
        folder = _INDEX.sub("", url)
        if not folder.endswith("/"):
            return
        below = [target.removeprefix(folder) for target in page.links.targets if target.startswith(folder)]
        parent, _, name = url.removesuffix(url[len(folder) - 1 :]).rpartition("/")
        leads_to_itself = name + url[len(folder) - 1 :] in below
        text = text_without(html(), " ".join([url, *below])) if leads_to_itself else 0
        same, alike = self._folders[folder] = hash(page.content_hash), hash((text, *below))
        above = self._folders.get(f"{parent}/")
        if leads_to_itself and above and (above[0] == same or above[1] == alike):
            family = self._family(NESTING, f"{parent}/*/**")
            family.is_trap, family.tired = True, {""}
            self._echoed.update((target, family) for target in discovered if target.startswith(folder))

    def marks(self) -> Iterator[tuple[int, str, str]]:
        """The id, type and pattern of every page of each trap that held a URL back."""
        traps = [family for family in self._families.values() if family.held]
        yield from ((id, family.kind, family.pattern) for family in traps for id in family.held)
        yield from ((id, family.kind, family.pattern) for family in traps for id in family.members)

    def _family(self, kind: str, pattern: str) -> Family:
        if (kind, pattern) not in self._families:
            self._families[kind, pattern] = Family(kind, pattern)
        return self._families[kind, pattern]
