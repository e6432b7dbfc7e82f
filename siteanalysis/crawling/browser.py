"""Pages built by JavaScript, in a real browser that has no network of its own.

Every request of a page is answered through the crawler's client, so the address guard, the pacing and the rules on
credentials and action URLs are the same code as without a browser.
"""

import asyncio
import re
import shutil
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from time import monotonic
from typing import Any

from siteanalysis import urls
from siteanalysis.crawling.client import Want
from siteanalysis.crawling.credentials import Credentials
from siteanalysis.crawling.options import Options
from siteanalysis.records import MAX_REDIRECTS, Outcome, Visit

try:
    from playwright.async_api import BrowserContext, Error, Page, Route, async_playwright
except ImportError:
    raise ImportError("render= needs Playwright: install siteanalysis with its [render] extra") from None

Fetch = Callable[[str, Want, Mapping[str, str] | None, bytes | None], Awaitable[Visit]]

_TABS = 4
_QUIET = 0.5  # seconds without a request or a change to the page, after which it counts as built
_MAX_SETTLING = 8.0
_CACHE_BYTES = 200_000_000
_BROWSERS = ("chromium", "chromium-browser", "google-chrome", "chrome", "msedge")
# Whatever slips past the routes, such as a preconnect or WebRTC, finds no host and no proxy.
_FLAGS = [
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
]
_NO_SIDE_CHANNELS = (
    "for (const n of ['RTCPeerConnection', 'webkitRTCPeerConnection', 'WebTransport', 'SharedWorker']) delete self[n]"
)
_NEEDED = ("document", "script", "stylesheet", "xhr", "fetch")
_OWN_HEADERS = ("host", "cookie", "user-agent", "accept-encoding", "content-length", "connection")
_SPENT_HEADERS = ("content-encoding", "content-length", "transfer-encoding", "refresh", "link")
_GRAPHQL_QUERY = re.compile(rb'"query"\s*:\s*"(\s|\\n)*(query\b|fragment\b|\{)')


@asynccontextmanager
async def open_browser(options: Options, credentials: Credentials, fetch: Fetch) -> AsyncIterator["Browser"]:
    """Start Chromium, or connect to the browser at the CDP address that `render` gives."""
    async with async_playwright() as playwright:
        try:
            if isinstance(options.render, str):
                browser = await playwright.chromium.connect_over_cdp(options.render)
            else:
                installed = next(filter(None, map(shutil.which, _BROWSERS)), None)
                browser = await playwright.chromium.launch(executable_path=installed, args=_FLAGS, handle_sigint=False)
        except Error as error:
            reason = credentials.scrub(error.message.splitlines()[0])
            remedy = "check its address" if isinstance(options.render, str) else "run `playwright install chromium`"
            raise ConnectionError(f"no browser to render with ({reason}); {remedy}") from None
        try:
            state: Any = credentials.state or None
            context = await browser.new_context(
                user_agent=options.user_agent,
                storage_state=state,
                service_workers="block",
                accept_downloads=False,
                proxy={"server": "http://nowhere.invalid", "bypass": "<-loopback>"},
            )
            await context.add_init_script(_NO_SIDE_CHANNELS)
            yield Browser(context, options, fetch)
        finally:
            with suppress(Error):
                await browser.close()


class Browser:
    """Renders pages that the crawler has already fetched."""

    def __init__(self, context: BrowserContext, options: Options, fetch: Fetch) -> None:
        self._context, self._options, self._fetch = context, options, fetch
        self._tabs = asyncio.Semaphore(_TABS)
        self._cache: dict[str, Visit] = {}
        self._cached_bytes = 0

    async def render(self, visit: Visit) -> None:
        """Replace the visit's body with the page as its scripts leave it. Leaving for another page is a redirect."""
        async with self._tabs:
            try:
                page = await self._context.new_page()
                try:
                    async with asyncio.timeout(self._options.timeout + _MAX_SETTLING):
                        html = (await _Tab(page, visit, self._load).build()).encode(errors="replace")
                finally:
                    await page.close()
            except (Error, TimeoutError) as error:
                reason = error.message.splitlines()[0] if isinstance(error, Error) else "its scripts did not finish"
                visit.outcome, visit.error, visit.body = Outcome.RENDER_ERROR, f"rendering failed: {reason}", None
                return
        if len(html) > self._options.max_bytes:
            visit.outcome, visit.error, visit.body = Outcome.OVERSIZED, "the rendered page is past max_bytes", None
        else:
            visit.body = b"\xef\xbb\xbf" + html  # the mark overrules whatever encoding the page declares

    async def _load(self, url: str, headers: dict[str, str], data: bytes | None, *, shared: bool) -> Visit:
        if url in self._cache:
            return self._cache[url]
        hop = url
        for _ in range(MAX_REDIRECTS):
            visit = await self._fetch(hop, Want(self._options.max_bytes), headers, data)
            if not visit.location or not urls.is_web(visit.location):
                break
            if urls.origin(visit.location) != urls.origin(hop):
                headers = {}
            hop, data = visit.location, None
        if shared and visit.status == 200 and self._cached_bytes < _CACHE_BYTES:
            self._cache[url] = visit
            self._cached_bytes += visit.bytes_received
        return visit


class _Tab:
    def __init__(self, page: Page, visit: Visit, load: Callable[..., Awaitable[Visit]]) -> None:
        self._page, self._visit, self._load = page, visit, load
        self._is_opened = False
        self._pending = 0
        self._last_activity = monotonic()

    async def build(self) -> str:
        page = self._page
        await page.route("**/*", self._answer)
        await page.goto(self._visit.url, wait_until="commit", timeout=0)
        size, deadline = -1, monotonic() + _MAX_SETTLING
        while not self._visit.location and (self._pending or min(self._last_activity + _QUIET, deadline) > monotonic()):
            await asyncio.sleep(0.05)
            if size != (size := await page.evaluate("document.getElementsByTagName('*').length")):
                self._last_activity = monotonic()
            if self._pending and monotonic() > deadline + _MAX_SETTLING:
                break  # a long poll never ends
        return await page.content()

    async def _answer(self, route: Route) -> None:
        self._pending += 1
        try:
            with suppress(Error):  # the tab has closed
                await self._route(route)
        finally:
            self._pending -= 1
            self._last_activity = monotonic()

    async def _route(self, route: Route) -> None:
        request, visit = route.request, self._visit
        url, data = urls.normalize(request.url) or "", request.post_data_buffer
        if request.is_navigation_request():
            if request.frame is self._page.main_frame and not self._is_opened:
                self._is_opened = True
                return await _fulfill(route, visit)
            if request.frame is self._page.main_frame and url != visit.url and urls.is_web(url):
                visit.location = url
            return await route.fulfill(status=204)  # stays on the page
        only_reads = request.method == "GET" or (
            request.method == "POST" and data and _GRAPHQL_QUERY.search(data) and b"mutation" not in data
        )
        if not (urls.is_web(url) and request.resource_type in _NEEDED and only_reads):
            return await route.abort()
        headers = {name: value for name, value in request.headers.items() if name not in _OWN_HEADERS}
        answer = await self._load(url, headers, data, shared=request.resource_type in ("script", "stylesheet"))
        await (route.abort() if answer.body is None or answer.location else _fulfill(route, answer))


async def _fulfill(route: Route, visit: Visit) -> None:
    headers = {name: value for name, value in visit.headers if name not in _SPENT_HEADERS}
    await route.fulfill(
        status=visit.status, headers={"content-type": visit.content_type or ""} | headers, body=visit.body
    )
