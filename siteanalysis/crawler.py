"""From a source to a Site."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from siteanalysis.background import Background
from siteanalysis.crawling.job import Job
from siteanalysis.crawling.options import Options
from siteanalysis.crawling.source import SourceLike, read_source
from siteanalysis.progress import Progress
from siteanalysis.site import Site


class Crawl:
    """A crawl that runs in the background."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._background = Background(job.run())
        self._site: Site | None = None

    @property
    def progress(self) -> tuple[int, int]:
        """How many URLs are done, and how many are expected so far."""
        return self._job.progress()

    def done(self) -> bool:
        """Whether `result` would return at once."""
        return self._background.future.done()

    def stop(self) -> None:
        """End the crawl soon. Its result is what it has, marked as interrupted."""
        self._job.stop()

    def result(self) -> Site:
        """Wait for the crawl to end, and return the site or raise what went wrong."""
        if self._site is None:
            self._site = Site(self._background.wait())
        return self._site


class Crawler:
    """A set of options, checked at once, that can crawl any number of sources. `crawl` lists the options."""

    def __init__(self, **options: Any) -> None:
        self.options = Options.of(options)
        self._given = {name: getattr(self.options, name) for name in options}

    def __repr__(self) -> str:
        return f"Crawler({', '.join(f'{name}=...' for name in self._given)})"

    def start(self, source: SourceLike) -> Crawl:
        """Begin a crawl and return at once. Nothing is drawn."""
        checked = read_source(source)
        defaults = {"depth": 0, "max_pages": None} if checked.kind == "list" else {}
        return Crawl(Job(Options.of(defaults | self._given), checked))

    def crawl(self, source: SourceLike) -> Site:
        """Crawl a source. An interrupt returns what has been crawled so far."""
        running = self.start(source)
        with _shown(running, self.options.progress) as draw:
            try:
                running._background.wait(draw)
            except KeyboardInterrupt:
                running.stop()
            return running.result()

    async def acrawl(self, source: SourceLike) -> Site:
        """`crawl` for async code. Cancelling it stops the crawl."""
        running = self.start(source)
        with _shown(running, self.options.progress) as draw:
            ended = asyncio.wrap_future(running._background.future)
            try:
                while not (await asyncio.wait([ended], timeout=0.1))[0]:
                    draw()
            except asyncio.CancelledError:
                running.stop()
                await asyncio.wait([ended])  # so that the store is free again
                raise
            ended.result()
            return running.result()


@contextmanager
def _shown(running: Crawl, enabled: bool) -> Iterator[Callable[[], None]]:
    bar = Progress(enabled=enabled)
    try:
        yield lambda: bar.update(*running.progress)
    except BaseException:
        running.stop()
        bar.close("")
        raise
    site = running.result()
    # The card runs the audit, which nobody who has just interrupted wants to wait for.
    bar.close(str(site.stats), None if site.stats.stop_reason == "interrupted" else site)


def crawl(source: SourceLike, **options: Any) -> Site:
    """Crawl a URL, a bare host, a local folder of HTML or a list of URLs.

    A list is checked, not spidered: it defaults to `depth=0` and no page limit. A page that fails is a row; only a
    seed that cannot be reached at all raises. An interrupt returns what has been crawled so far.

    Options:
        depth: most clicks from the seed. None, the default, is no limit.
        max_pages, max_seconds: most URLs requested (500) and most time (None).
        include, exclude: regular expressions, searched for in the path with its query and in the whole URL.
        scope: "host" (the default), "folder", "subdomains" or "any".
        delay, concurrency: for each host. By default 0.2 s and 4 connections; on loopback, none and 32.
        robots, sitemaps, traps: obey robots.txt, read sitemaps, contain traps. All True.
        extra_urls: URLs known from elsewhere, treated like sitemap entries.
        allow_hosts: further private `host:port`s that may be requested.
        follow_nofollow, check_external, check_assets: all False.
        headers, cookies, auth: sent to the given site only. `auth` is (user, password).
        proxy, user_agent, timeout (20 s), retries (6), max_bytes (20 MB).
        render: True for a real browser, or the CDP address of a remote one.
        storage_state: the file of a Playwright session, for sites behind a login.
        store: a folder of snapshots, to resume from, revalidate against and write to.
        progress: show a progress bar, then a summary. True.
    """
    return Crawler(**options).crawl(source)
