"""The crawl loop: requests run ahead in a bounded window, and results are committed in the order of the queue."""

import asyncio
from collections import deque
from typing import NamedTuple

from siteanalysis import urls
from siteanalysis.crawling import sitemaps
from siteanalysis.crawling.client import Want
from siteanalysis.crawling.frontier import Frontier
from siteanalysis.crawling.options import Options
from siteanalysis.crawling.robots import Robots
from siteanalysis.crawling.scope import Scope
from siteanalysis.crawling.source import Source
from siteanalysis.crawling.trap_patterns import SESSION_ID
from siteanalysis.crawling.traps import Suspicion, Traps
from siteanalysis.crawling.visitor import Fetch, Visitor, follow
from siteanalysis.frames.builder import Builder
from siteanalysis.frames.earlier import Earlier
from siteanalysis.parsing.document import unpack
from siteanalysis.records import MAX_REDIRECTS, NOFOLLOW, REFUSED, WORKING, Outcome, Page, Visit
from siteanalysis.store.journal import Journal

WINDOW = 256


class _Slot(NamedTuple):
    id: int
    result: Visit | asyncio.Task[Visit]
    suspicions: list[Suspicion]
    is_request: bool


class Walk:
    """One pass over a site. Given the same answers it makes the same decisions, which is what lets a journal resume."""

    def __init__(
        self, options: Options, source: Source, builder: Builder, earlier: Earlier | None, journal: Journal | None
    ) -> None:
        self._options, self._source = options, source
        self._builder, self._earlier, self._journal = builder, earlier, journal
        self._registry = builder.registry
        self.scope = Scope(options, source.seeds)
        self.frontier = Frontier(self._registry, self.scope, options.depth)
        self.traps = Traps()
        self.sitemaps = sitemaps.Sitemaps()
        self.seed = source.seeds[0]  # where it has landed so far
        self.requested = 0
        self.committed = 0
        self.is_out_of_budget = self.is_unreachable = False
        self._rules: dict[str, Robots] = {}  # of the seed's origins, known before any of their URLs is taken
        self._seeds: set[int] = set()  # and the URLs that they redirect to
        self._window: deque[_Slot] = deque()

    @property
    def in_flight(self) -> int:
        """How many URLs are taken but not committed."""
        return len(self._window)

    async def run(self, visitor: Visitor) -> None:
        """Crawl until nothing is left or `max_pages` is reached. Cancelling leaves what was committed intact."""
        self._visitor = visitor
        try:
            if self._source.guessed_https and not visitor.client.credentials.in_use:
                await self._settle_scheme()
            for id in self._registry.ids_of(self._source.seeds if self._source.kind == "list" else [self.seed]):
                self._seeds.add(id)
                self.frontier.add_now(id, exempt=True)
            await self._run_level()
            await self._gather_unlinked()
            while not self.is_out_of_budget and self.frontier.advance():
                await self._run_level()
        except asyncio.CancelledError:
            # Pages that arrived behind a slow one are kept too. The journal holds only what came in order.
            for slot in list(self._window):
                if isinstance(task := slot.result, asyncio.Task) and task.done() and not task.cancelled():
                    self._commit(slot, task.result())
            raise
        finally:
            tasks = [slot.result for slot in self._window if isinstance(slot.result, asyncio.Task)]
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _run_level(self) -> None:
        window, frontier = self._window, self.frontier
        size = max(WINDOW, 4 * (self._options.concurrency or 0))
        while True:
            if frontier.depth == 0 and self._source.kind == "site" and self._options.robots:
                await self._load_rules(self.seed)
            while len(window) < size and (id := frontier.peek()) is not None and self._launch(id):
                frontier.take()
            if not window:
                self.is_out_of_budget = frontier.peek() is not None
                return
            slot = window[0]
            visit = slot.result if isinstance(slot.result, Visit) else await slot.result
            window.popleft()
            if self._journal and isinstance(slot.result, asyncio.Task):
                self._journal.append(visit.url, visit)
            if slot.id in self._seeds:
                if slot.result is visit and visit.sets_cookie:  # a resumed crawl needs its session again
                    await self._visitor.fetch(visit.url, Want())
                await self._land(visit)
            self._commit(slot, visit)
            if self.committed % WINDOW == 0:
                await asyncio.sleep(0)  # a replay waits for nothing, and would not notice an interrupt

    def _launch(self, id: int) -> bool:
        """Put a URL in the window, unless it has to wait for earlier commits."""
        url = self._registry.urls[id]
        rules = self._rules.get(urls.origin(url))
        refusal = self._visitor.client.refusal(url) or (rules and rules.refusal(url))
        suspicions = []
        if not refusal and self._options.traps and not self._source.folder and id not in self._seeds:
            suspicions = [] if url in self.sitemaps.entries else self.traps.suspect(id, url)
            if trap := self.traps.holder(id, suspicions):
                refusal = Visit(url, Outcome.TRAP, error=f"held back: {trap.pattern} shows nothing new")
        if refusal:
            self._window.append(_Slot(id, refusal, [], False))
            return True
        if self.requested == self._options.max_pages or not all(each.family.has_room for each in suspicions):
            return False
        self.requested += 1
        self.traps.request(suspicions)
        replayed = self._journal.replay(url) if self._journal else None
        self._window.append(_Slot(id, replayed or asyncio.create_task(self._visit(url)), suspicions, True))
        return True

    async def _visit(self, url: str) -> Visit:
        visit = await self._visitor.visit(url, self._earlier.validators(url) if self._earlier else None)
        if visit.outcome is Outcome.CACHED and self._earlier:
            if self._earlier.contradicts(visit):
                return await self._visitor.visit(url)
            visit.headers = []  # the stored ones stand
        return visit

    async def _land(self, visit: Visit) -> None:
        """The scope, and the trust in a private seed, follow the seed's redirects."""
        if (
            self.committed == 0
            and self._source.kind == "site"
            and visit.status is None
            and visit.outcome not in REFUSED
        ):
            self.is_unreachable = True
            raise ConnectionError(f"{visit.url} could not be reached: {visit.error}")
        target = visit.location
        if not target or not urls.is_web(target) or visit.outcome not in WORKING:
            return
        if self._source.folder and not self.scope.is_internal(target):
            return
        guard, origin = self._visitor.client.guard, urls.origin(visit.url)
        if urls.origin(target) != origin and await guard.is_private(origin):
            guard.trust(urls.origin(target))
        self._seeds.add(self._registry.id_of(target))
        if self._source.kind == "site":
            self.seed = target
            self.scope.add(target)

    def _commit(self, slot: _Slot, visit: Visit) -> None:
        id, frontier, earlier = slot.id, self.frontier, self._earlier
        self.committed += 1
        self.requested -= slot.is_request and visit.outcome in REFUSED
        frontier.done(id)
        if visit.outcome is Outcome.CACHED and earlier:
            visit = earlier.recall(visit)
        page = visit.page
        targets = self._registry.ids_of(page.links.targets) if page else []
        if visit.location and visit.outcome in WORKING and urls.is_web(visit.location):
            self._redirect(id, visit, visit.location)
        self._builder.add(id, frontier.depth, visit, targets)
        if slot.suspicions:
            self.traps.commit(id, visit.url, page, slot.suspicions, lambda: self._html(visit))
        new = self._follow(visit, page, targets) if page else []
        if slot.suspicions:
            self.traps.note_spawned([*new, *self._registry.ids_of([visit.location] if visit.location else [])])

    def _html(self, visit: Visit) -> bytes | str:
        return self._earlier.html(visit.url) if self._earlier and visit.body is None else unpack(visit.body or b"")

    def _redirect(self, id: int, visit: Visit, location: str) -> None:
        target = self._registry.id_of(location)
        visit.security_error = self._visitor.client.guard.refusal(urls.origin(location))
        if not self.frontier.add_redirect(id, target, sets_cookie=visit.sets_cookie, exempt=target in self._seeds):
            visit.outcome, visit.error = Outcome.REDIRECT_LIMIT, f"more than {MAX_REDIRECTS} redirects in a row"

    def _follow(self, visit: Visit, page: Page, targets: list[int]) -> list[int]:
        """Queue what a page leads to, and return the links that are new."""
        url, links, registry = visit.url, page.links, self._registry
        if not self._options.follow_nofollow and max(links.flags, default=0) >= NOFOLLOW:
            targets = [targets[place] for place, flag in zip(links.index, links.flags, strict=True) if flag < NOFOLLOW]
        new = self.frontier.add_links(targets)
        if self._options.traps and new:
            self.traps.note_echo(url, page, [registry.urls[id] for id in new], lambda: self._html(visit))
        named = [target for _, target in page.hreflang]
        if page.canonical and page.canonical != url and urls.normalize(page.canonical):
            named.append(page.canonical)
        if named:
            self.frontier.add_unlinked(registry.ids_of(named))
        return new

    async def _gather_unlinked(self) -> None:
        options, source, registry = self._options, self._source, self._registry
        if source.kind == "site" and options.sitemaps:
            await self._read_sitemaps()
        extra = filter(None, (urls.resolve(self.seed, text) for text in options.extra_urls))
        known = [*self.sitemaps.entries, *(source.folder.pages if source.folder else ()), *extra]
        self.frontier.add_unlinked(registry.ids_of([url for url in known if url in self.scope]))
        if self._earlier:
            known = [url for url in self._earlier.working_urls(options.depth) if not SESSION_ID.search(url)]
            self.frontier.add_rechecks(registry.ids_of(known))

    async def _read_sitemaps(self) -> None:
        if self._visitor.client.refusal(self.seed):
            return
        rules = await self._load_rules(self.seed)
        want = Want(sitemaps.MAX_BYTES)

        async def fetch(url: str) -> Visit:
            return await follow(url, lambda hop: self._visitor.fetch_politely(hop, want), self.scope.is_internal)

        places = ["/sitemap.xml", "sitemap.xml"] if self._options.scope == "folder" else ["/sitemap.xml"]
        self.sitemaps = await sitemaps.read_sitemaps(
            filter(None, (urls.resolve(self.seed, href) for href in rules.sitemaps)),
            dict.fromkeys(filter(None, (urls.resolve(self.seed, href) for href in places))),
            self._journaled(fetch),
            self.scope.is_internal,
            self._options.max_pages,
        )

    async def _load_rules(self, url: str) -> Robots:
        origin = urls.origin(url)
        rules = await self._visitor.robots(origin, self._journaled(self._visitor.fetch_robots))
        if self._options.robots:
            self._rules[origin] = rules
        return rules

    async def _settle_scheme(self) -> None:
        """A bare host is asked over https, and over http only if it has no https at all."""
        answer = await self._journaled(self._visitor.fetch_robots)(f"{urls.origin(self.seed)}/robots.txt")
        if answer.status is None and not answer.security_error:
            self.seed = "http" + self.seed.removeprefix("https")

    def _journaled(self, fetch: Fetch) -> Fetch:
        """The same fetch, replayed on resuming: what robots.txt and the sitemaps said has shaped the queue."""
        journal = self._journal
        if journal is None:
            return fetch

        async def logged(url: str) -> Visit:
            if (visit := journal.replay(url)) is None:
                journal.append(url, visit := await fetch(url))
            return visit

        return logged
