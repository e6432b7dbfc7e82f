"""One URL to a parsed page, by way of robots.txt, the network or a folder, and the browser."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AsyncExitStack
from typing import Self

from siteanalysis import urls
from siteanalysis.crawling import blocks, robots
from siteanalysis.crawling.client import Client, Want
from siteanalysis.crawling.credentials import Credentials
from siteanalysis.crawling.folder import ORIGIN
from siteanalysis.crawling.options import Options
from siteanalysis.crawling.reader import Reader
from siteanalysis.crawling.robots import Robots
from siteanalysis.crawling.source import Source
from siteanalysis.parsing.directives import from_headers
from siteanalysis.records import MAX_REDIRECTS, Outcome, Visit

Fetch = Callable[[str], Awaitable[Visit]]


async def follow(url: str, fetch: Fetch, may_go_to: Callable[[str], bool] = urls.is_web) -> Visit:
    """The last visit of a chain of redirects."""
    seen = {url}
    while (visit := await fetch(url)).location and visit.outcome is Outcome.FETCHED and may_go_to(visit.location):
        if visit.location in seen or len(seen) > MAX_REDIRECTS:
            visit.outcome = Outcome.REDIRECT_LOOP if visit.location in seen else Outcome.REDIRECT_LIMIT
            visit.error = "its redirects never end"
            break
        seen.add(url := visit.location)
    return visit


class Visitor:
    """Owns the connections, worker processes and browser of one crawl."""

    def __init__(self, options: Options, source: Source, credentials: Credentials) -> None:
        self._options = options
        self._folder = source.folder
        self.client = Client(options, source, credentials)
        self._reader = Reader()
        self._page = Want(options.max_bytes, html_only=True, statuses=(200,))
        self._page_or_error = Want(options.max_bytes, html_only=True, statuses=(200, 404, 410))
        self._robots: dict[str, asyncio.Future[Robots]] = {}
        self._render: Callable[[Visit], Awaitable[None]] | None = None
        self._exits = AsyncExitStack()

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as exits:
            exits.push_async_callback(self.client.close)
            exits.callback(self._reader.close)
            if self._options.render:
                from siteanalysis.crawling.browser import open_browser

                browser = open_browser(self._options, self.client.credentials, self.fetch)
                self._render = (await exits.enter_async_context(browser)).render
            self._exits = exits.pop_all()
        return self

    async def __aexit__(self, *exception: object) -> None:
        for task in self._robots.values():
            task.cancel()
        await self._exits.aclose()

    async def fetch(
        self, url: str, want: Want, headers: Mapping[str, str] | None = None, data: bytes | None = None
    ) -> Visit:
        """The response as it came, whatever robots.txt says."""
        if self._folder and url.startswith(f"{ORIGIN}/"):
            return self._folder.visit(url, want.limit, any_type=not want.html_only)
        return self.client.refusal(url) or await self.client.get(url, want, headers, data)

    async def fetch_politely(self, url: str, want: Want, headers: Mapping[str, str] | None = None) -> Visit:
        """The response as it came, if robots.txt allows the request."""
        if self._options.robots and not url.startswith(f"{ORIGIN}/"):
            refusal = self.client.refusal(url) or (await self.robots(urls.origin(url))).refusal(url)
            return refusal or await self.client.get(url, want, headers)
        return await self.fetch(url, want, headers)

    async def fetch_robots(self, url: str) -> Visit:
        """The answer for a robots.txt, at the end of its redirects."""
        return await follow(url, lambda hop: self.fetch(hop, Want(robots.MAX_BYTES, cut=True)))

    def robots(self, origin: str, fetch: Fetch | None = None) -> Awaitable[Robots]:
        """The rules of an origin, fetched once."""
        if origin not in self._robots:
            self._robots[origin] = asyncio.ensure_future(self._load_robots(origin, fetch or self.fetch_robots))
        return self._robots[origin]

    async def visit(self, url: str, validators: Mapping[str, str] | None = None, *, errors: bool = False) -> Visit:
        """The response with its page parsed. `validators` make the request conditional; `errors` reads a 404 too."""
        visit = await self.fetch_politely(url, self._page_or_error if errors else self._page, validators)
        if visit.status == 304 and validators:
            visit.outcome = Outcome.CACHED
        elif visit.body is not None:
            if self._render:
                await self._render(visit)
            if visit.body is not None:
                visit = await self._reader.read(visit)
                blocks.judge_page(visit)
        elif visit.status == 200:
            visit.page = from_headers(url, visit.headers)
        if page := visit.page:
            if self._folder:
                page.links.targets = list(map(self._folder.locate, page.links.targets))
                page.canonical = page.canonical and self._folder.locate(page.canonical)
                page.refresh = page.refresh and self._folder.locate(page.refresh)
                page.hreflang = [(code, self._folder.locate(target)) for code, target in page.hreflang]
            visit.location = visit.location or page.refresh
        return visit

    async def _load_robots(self, origin: str, fetch: Fetch) -> Robots:
        rules = Robots(await fetch(f"{origin}/robots.txt"), self._options.user_agent)
        if self._options.robots:
            pace = self.client.pace(origin)
            pace.delay = max(pace.delay, rules.delay)
        return rules
