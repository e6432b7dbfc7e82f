"""The order of a crawl: breadth first, and then the URLs that no link leads to."""

from collections import deque
from collections.abc import Iterable

from siteanalysis.crawling.scope import Scope
from siteanalysis.frames.registry import Registry
from siteanalysis.records import MAX_REDIRECTS

_UNSEEN, _OUTSIDE, _QUEUED, _TAKEN, _DONE = range(5)


class Frontier:
    """A level holds the URLs of one depth. The next starts when all are committed, so depths are the fewest clicks."""

    def __init__(self, registry: Registry, scope: Scope, max_depth: int | None) -> None:
        self._urls = registry.urls
        self._scope = scope
        self._max_depth = max_depth
        self._states = bytearray()
        self._level: deque[int] = deque()
        self._next: deque[int] = deque()
        self._unlinked: list[int] = []  # from sitemaps, canonicals and the like
        self._rechecks: list[int] = []
        self._chains: dict[int, tuple[tuple[int, ...], bool]] = {}  # the redirects that lead to a URL
        self.depth: int | None = 0
        self._queued = 0

    @property
    def found(self) -> int:
        """How many URLs within the depth limit have been queued so far."""
        is_last = self._max_depth is not None and self.depth in (None, self._max_depth)
        return self._queued - len(self._next) * is_last

    def peek(self) -> int | None:
        """The next URL of this level."""
        level = self._level
        while level and self._states[level[0]] != _QUEUED:
            level.popleft()
        return level[0] if level else None

    def take(self) -> None:
        """Remove what `peek` returned."""
        self._states[self._level.popleft()] = _TAKEN

    def done(self, id: int) -> None:
        """Note that a URL has its row."""
        self._states[id] = _DONE

    def add_links(self, ids: Iterable[int]) -> list[int]:
        """Queue the URLs in scope that lie one click further, and return those that are new."""
        states = self._grown()
        new = [id for id in ids if not states[id] and self._admit(id)]
        (self._level if self.depth is None and self._max_depth is None else self._next).extend(new)
        return new

    def add_now(self, id: int, *, exempt: bool = False) -> None:
        """Queue a seed or the target of a redirect, neither of which takes a click. `exempt` ignores the scope."""
        states = self._grown()
        if states[id] == _QUEUED or (states[id] < _QUEUED and self._admit(id, exempt)):
            self._level.append(id)

    def add_redirect(self, id: int, target: int, *, sets_cookie: bool, exempt: bool) -> bool:
        """Queue where a URL redirects, unless its chain has grown too long."""
        chain, has_cookie = self._chains.pop(id, ((), False))
        chain, has_cookie = (*chain, id), has_cookie or sets_cookie
        if len(chain) > MAX_REDIRECTS:
            return False
        if has_cookie and target != id and chain.count(target) == 1:
            self._states[target] = _QUEUED  # it sent its visitor to get a cookie, and may now let it in
        self._chains.setdefault(target, (chain, has_cookie))
        self.add_now(target, exempt=exempt)
        return True

    def add_unlinked(self, ids: Iterable[int]) -> None:
        """Remember URLs to visit after all that links lead to."""
        self._unlinked.extend(ids)

    def add_rechecks(self, ids: Iterable[int]) -> None:
        """Remember URLs of an earlier crawl, to visit last of all."""
        self._rechecks.extend(ids)

    def advance(self) -> bool:
        """Start the next level, and say whether there is one."""
        if self.depth is not None and self._next and self.depth != self._max_depth:
            self.depth += 1
            self._level, self._next = self._next, deque()
            return True
        self.depth = None
        waiting = self._unlinked if self._unlinked and self._max_depth is None else self._rechecks
        states = self._grown()
        self._level.extend(id for id in waiting if not states[id] and self._admit(id))
        has_more = bool(waiting)
        waiting.clear()
        return has_more

    def count_left(self) -> int:
        """How many URLs in scope have no row."""
        states = self._grown()
        unlinked = {id for id in self._unlinked if not states[id] and self._urls[id] in self._scope}
        return states.count(_QUEUED) + states.count(_TAKEN) + len(unlinked)

    def _admit(self, id: int, exempt: bool = False) -> bool:
        is_inside = exempt or self._urls[id] in self._scope
        self._states[id] = _QUEUED if is_inside else _OUTSIDE
        self._queued += is_inside
        return is_inside

    def _grown(self) -> bytearray:
        if missing := len(self._urls) - len(self._states):
            self._states.extend(bytes(missing))
        return self._states
