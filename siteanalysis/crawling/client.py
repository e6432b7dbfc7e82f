"""One URL to one response: guarded, paced and retried. Redirects are left to the caller."""

import asyncio
import math
import socket
import ssl
import urllib.request
from collections.abc import Container, Mapping
from dataclasses import dataclass
from functools import cached_property
from time import perf_counter
from urllib.parse import quote

import aiohttp
from ada_url import join_url
from yarl import URL

from siteanalysis import urls
from siteanalysis.crawling import blocks
from siteanalysis.crawling.actions import is_action
from siteanalysis.crawling.credentials import Credentials
from siteanalysis.crawling.guard import Guard, PrivateAddressError, is_loopback
from siteanalysis.crawling.options import Options
from siteanalysis.crawling.pacing import MAX_RETRY_AFTER, Pace, retry_after_seconds
from siteanalysis.crawling.source import Source
from siteanalysis.records import REDIRECTS, Outcome, Visit

HTML_TYPES = ("text/html", "application/xhtml+xml")

_MAX_HEADER = 1 << 17
_MAX_CONNECTIONS = 128  # over all hosts
_ERROR_PAGE = 1 << 16  # enough to recognize a challenge
_ASCII = bytes(range(32, 127))
_ALWAYS = 1000
# The most retries that each status is worth, if `retries` allows as many.
_RETRIES = {408: _ALWAYS, 429: _ALWAYS, 500: 4, 502: _ALWAYS, 503: _ALWAYS, 504: 4}


@dataclass(frozen=True, slots=True)
class Want:
    """Which body to download."""

    limit: int = 0  # bytes after decompression; 0 asks for the status alone
    html_only: bool = False
    statuses: Container[int] = range(1000)
    cut: bool = False  # whether a longer body is cut at the limit, rather than an error


@dataclass(slots=True)
class _Host:
    session: aiohttp.ClientSession
    pace: Pace
    proxy: str | None
    tls: ssl.SSLContext | bool


class Client:
    """The HTTP side of a crawl. Each origin has its own headers and cookies, so none can reach another."""

    def __init__(self, options: Options, source: Source, credentials: Credentials) -> None:
        self._options = options
        self.credentials = credentials
        self.guard = Guard()
        for origin in {*map(urls.origin, source.seeds), *options.allow_hosts}:
            self.guard.trust(origin)
        self._connector = aiohttp.TCPConnector(limit=0, resolver=self.guard, ttl_dns_cache=300, keepalive_timeout=5)
        self._connections = asyncio.Semaphore(max(_MAX_CONNECTIONS, options.concurrency or 0))
        self._hosts: dict[str, _Host] = {}
        self._paces: dict[str, Pace] = {}

    async def close(self) -> None:
        """Drop every connection."""
        for host in self._hosts.values():
            await host.session.close()
        await self._connector.close()

    def pace(self, origin: str) -> Pace:
        """The pace of an origin, which it shares with its `www.` and http or https twins."""
        key = urls.site_key(f"{origin}/")
        if key not in self._paces:
            loopback = is_loopback(urls.host_and_port(origin)[0])
            self._paces[key] = Pace(self._options.delay, self._options.concurrency, loopback=loopback)
        return self._paces[key]

    def refusal(self, url: str) -> Visit | None:
        """The row of a URL that is never requested, whatever its server allows."""
        if len(url) > urls.MAX_URL_LENGTH:
            return Visit(url, Outcome.OVERSIZED, error=f"the URL is longer than {urls.MAX_URL_LENGTH:,} characters")
        if reason := self.guard.refusal(urls.origin(url)):
            return Visit(url, Outcome.PRIVATE, error=reason, security_error=reason)
        if is_action(url, signed_in=self.credentials.in_use):
            return Visit(url, Outcome.ACTION, error="requesting it would change something")
        return None

    async def get(
        self, url: str, want: Want, headers: Mapping[str, str] | None = None, data: bytes | None = None
    ) -> Visit:
        """Request a URL that `refusal` has passed. Every failure is in the result. `data` makes it a POST."""
        origin = urls.origin(url)
        host = self._hosts.get(origin) or self._open(origin)
        pace, attempt = host.pace, 0
        while True:
            async with pace.connections:
                await pace.wait()
                async with self._connections:
                    visit = Visit(url, Outcome.FETCHED, retries=attempt)
                    worth = await self._attempt(host, visit, want, headers, data)
            if not worth:
                pace.answered((visit.response_ms or 0) / 1000)
                return visit
            wait = pace.struggled(attempt, visit.status, retry_after_seconds(visit.header("retry-after")))
            if attempt >= min(worth, self._options.retries) or pace.is_hopeless or wait > MAX_RETRY_AFTER:
                pace.gave_up()
                return visit
            await asyncio.sleep(wait)
            attempt += 1

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        """Made for each crawl, so that setting SSL_CERT_FILE in a running notebook takes effect."""
        context = ssl.create_default_context()
        context.set_alpn_protocols(["http/1.1"])
        return context

    def _open(self, origin: str) -> _Host:
        proxy = self._options.proxy
        scheme, _, authority = origin.partition("://")
        if proxy is None and (proxies := urllib.request.getproxies()) and not urllib.request.proxy_bypass(authority):
            proxy = proxies.get(scheme)
        if proxy:
            proxy = proxy if "://" in proxy else f"http://{proxy}"
            self.guard.trust(urls.origin(urls.normalize(proxy) or f"{origin}/"))
        jar = aiohttp.CookieJar(unsafe=True, quote_cookie=False)
        if self.credentials.in_use:
            jar.update_cookies(self.credentials.cookies(origin), URL(origin, encoded=True))
        session = aiohttp.ClientSession(
            connector=self._connector,
            connector_owner=False,
            headers=self.credentials.headers(origin),
            cookie_jar=jar,
            timeout=aiohttp.ClientTimeout(total=self._options.timeout, ceil_threshold=math.inf),
            max_line_size=_MAX_HEADER,
            max_field_size=_MAX_HEADER,
            max_headers=512,
        )
        host = self._hosts[origin] = _Host(session, self.pace(origin), proxy, scheme == "http" or self._tls)
        return host

    async def _attempt(
        self, host: _Host, visit: Visit, want: Want, headers: Mapping[str, str] | None, data: bytes | None
    ) -> int:
        """Fill in the visit, and return how many retries its result is worth."""
        started = perf_counter()
        try:
            await self.guard.check(urls.origin(visit.url), proxied=bool(host.proxy))
            address = visit.url
            for _ in range(2):
                async with host.session.request(
                    "GET" if data is None else "POST",
                    URL(address, encoded=True),
                    headers=headers,
                    data=data,
                    proxy=host.proxy,
                    ssl=host.tls,
                    allow_redirects=False,
                ) as response:
                    location = await self._read(response, visit, want)
                if visit.location != visit.url:
                    break
                # A redirect to itself is no loop if it only sets a cookie or adds a tracking parameter.
                address = urls.origin(visit.url) + URL(join_url(visit.url, location), encoded=True).raw_path_qs
        except PrivateAddressError as error:
            visit.outcome, visit.error, visit.security_error = Outcome.PRIVATE, str(error), str(error)
            return 0
        except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError, ValueError) as error:
            reason, worth = _explain(error, self._options.timeout)
            visit.outcome, visit.error = Outcome.NETWORK_ERROR, self.credentials.scrub(reason, host.proxy)
            if isinstance(error, aiohttp.ClientConnectorCertificateError):
                visit.security_error = visit.error
            return worth
        visit.response_ms = round((perf_counter() - started) * 1000, 2)
        return 0 if visit.outcome is Outcome.CHALLENGE else _RETRIES.get(visit.status or 0, 0)

    async def _read(self, response: aiohttp.ClientResponse, visit: Visit, want: Want) -> str:
        """Fill in the visit from a response, and return its Location header as written."""
        status = visit.status = response.status
        unrecorded = self.credentials.unrecorded
        visit.headers = [
            (name, value.decode(errors="replace"))
            for raw, value in response.raw_headers
            if (name := raw.decode("latin-1").lower()) not in unrecorded and name != "date"
        ]
        visit.sets_cookie = "set-cookie" in response.headers
        visit.content_type = (visit.header("content-type") or "").partition(";")[0].strip().lower() or None
        visit.location, location, start_of_body = None, "", b""
        if status in REDIRECTS:
            location = quote(response.headers.get("location", "").encode(errors="surrogateescape"), safe=_ASCII)
            visit.location = urls.resolve(visit.url, location) if location else None
            if visit.location is None:
                visit.outcome, visit.error = Outcome.FETCHED_ERROR, f"redirects to {location!r}, which is no URL"
        elif status >= 400:
            visit.outcome = Outcome.FETCHED_ERROR
            if status in (403, 429, 503) and visit.content_type in HTML_TYPES:
                start_of_body = await _download(response, _ERROR_PAGE)
        if status != 200:
            blocks.judge_response(visit, start_of_body)
        if want.limit and status in want.statuses and (not want.html_only or visit.content_type in (*HTML_TYPES, None)):
            await self._read_body(response, visit, want, start_of_body)
        return location

    async def _read_body(self, response: aiohttp.ClientResponse, visit: Visit, want: Want, body: bytes) -> None:
        if want.html_only and visit.content_type is None:
            body = await _download(response, 512)
            if not body.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
                return
            visit.content_type = "text/html"
        if want.cut or (response.content_length or 0) <= want.limit:
            body += await _download(response, want.limit - len(body))
            visit.bytes_received = min(len(body), want.limit)
            if want.cut or len(body) <= want.limit:
                visit.body = body[: want.limit]
                return
        visit.outcome, visit.error = Outcome.OVERSIZED, f"the body is larger than the limit of {want.limit:,} bytes"


async def _download(response: aiohttp.ClientResponse, limit: int) -> bytes:
    """The body, or a little more than `limit` bytes of it."""
    chunks, size = [], 0
    while size <= limit and (chunk := await response.content.readany()):
        chunks.append(chunk)
        size += len(chunk)
    return b"".join(chunks)


def _explain(error: Exception, timeout: float) -> tuple[str, int]:
    """What went wrong in plain words, and how many retries that is worth."""
    match error:
        case TimeoutError():
            return f"timed out: no complete answer within timeout={timeout:g} s", 4
        case aiohttp.ClientConnectorCertificateError():
            return f"the TLS certificate is not trusted: {error.certificate_error}", 0
        case aiohttp.ClientSSLError():
            return f"the TLS handshake failed: {error.os_error}", 1
        case aiohttp.ClientProxyConnectionError():
            return f"the proxy at {error.host}:{error.port} could not be reached", 1
        case aiohttp.ClientHttpProxyError():
            return f"the proxy answered {error.status} {error.message}", 1
        case aiohttp.ClientConnectorError() if isinstance(error.os_error, socket.gaierror):
            return f"the host name {error.host} was not found", 1
        case aiohttp.ClientConnectorError():
            refused = isinstance(error.os_error, ConnectionRefusedError)
            return f"no connection to {error.host}:{error.port}: {'refused' if refused else error.os_error}", 2
        case aiohttp.ClientPayloadError():
            return f"the body stopped early or could not be decoded: {error}", _ALWAYS
        case aiohttp.ClientResponseError() | aiohttp.http.HttpProcessingError():
            return f"the answer is not valid HTTP: {' '.join(error.message.split())[:200]}", 2
        case ValueError():
            return f"the request could not be made: {error}", 0
    return f"the connection broke ({type(error).__name__})", _ALWAYS
