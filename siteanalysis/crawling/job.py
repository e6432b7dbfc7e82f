"""One crawl from start to end: the walk, the checks after it, the tables and the snapshot."""

import asyncio
import json
from collections.abc import Coroutine
from dataclasses import replace
from datetime import UTC, datetime
from threading import Event
from time import monotonic
from typing import Any

import polars as pl

from siteanalysis.crawling import folder
from siteanalysis.crawling.credentials import Credentials
from siteanalysis.crawling.notes import explain
from siteanalysis.crawling.options import Options
from siteanalysis.crawling.probes import probe
from siteanalysis.crawling.resources import check_resources, list_resources
from siteanalysis.crawling.source import Source
from siteanalysis.crawling.visitor import Visitor
from siteanalysis.crawling.walk import Walk
from siteanalysis.frames import schemas
from siteanalysis.frames.builder import Builder
from siteanalysis.frames.capture import Capture
from siteanalysis.frames.changes import incremental_status
from siteanalysis.frames.earlier import Earlier
from siteanalysis.frames.pages import complete
from siteanalysis.frames.stats import Stats
from siteanalysis.records import REFUSED, Outcome, Visit
from siteanalysis.store.shelf import Recording, Store

_WEB_URL = r"^https?://(\[[\da-f:]+\]|[\w.-]+)(:\d{1,5})?/"


class Job:
    """Runs on a private event loop. `stop` and `progress` are for other threads."""

    def __init__(self, options: Options, source: Source) -> None:
        self._options, self._source = options, source
        self._credentials = Credentials(options, source)
        self._began = monotonic()
        self._started = datetime.now(UTC).isoformat(timespec="milliseconds")
        self._stopping = Event()
        self._stopped_by: str | None = None
        self._walk: Walk | None = None
        self._wanted: dict[str, str] = {}
        self._checked: dict[str, Visit] = {}

    def stop(self) -> None:
        """End the crawl soon, keeping what it has."""
        self._stopping.set()

    def progress(self) -> tuple[int, int]:
        """How many URLs are done, and how many are expected so far."""
        if (walk := self._walk) is None:
            return 0, 1
        waiting = max(walk.frontier.found, len(walk.sitemaps.entries) * (self._options.depth is None)) - walk.committed
        if self._options.max_pages is not None:
            waiting = min(waiting, self._options.max_pages - walk.requested + walk.in_flight)
        waiting = len(self._wanted) if self._wanted else max(waiting, 0)
        return walk.committed + len(self._checked), max(walk.committed + waiting, 1)

    async def run(self) -> Capture:
        """Crawl, and write the snapshot if there is a store."""
        options = self._options
        if options.store is None:
            return await self._crawl(None)
        store = Store(options.store)
        patterns = [[pattern.pattern for pattern in each] for each in (options.include, options.exclude)]
        settings = json.dumps([options.scope, *patterns, options.depth, bool(options.render), self._credentials.in_use])
        with store.record(self._source.name, settings, self._started) as recording:
            self._started = recording.header.started
            try:
                return store.finish(recording, await self._crawl(recording))
            except ConnectionError:
                if self._walk and self._walk.is_unreachable:
                    store.abandon(recording)  # or the next crawl would replay the failure
                raise

    async def _crawl(self, recording: Recording | None) -> Capture:
        options, earlier = self._options, None
        if recording and recording.baseline:
            # A rendered page can change while its HTML does not.
            revalidate = not (options.render or recording.baseline.stats.rendered)
            earlier = Earlier(
                recording.baseline, recording.fuller, follow_nofollow=options.follow_nofollow, revalidate=revalidate
            )
        builder = Builder(recording.scratch if recording else None)
        walk = self._walk = Walk(options, self._source, builder, earlier, recording.journal if recording else None)
        async with Visitor(options, self._source, self._credentials) as visitor:
            await self._until_stopped(walk.run(visitor))
            capture = self._assemble(walk, builder, earlier)
            tables = capture.tables
            if self._source.kind != "folder":
                probes = await self._until_stopped(probe(capture.pages, visitor, walk.scope))
                tables["probes"] = tables["probes"] if probes is None else probes
            if not self._stopped_by and (wanted := list_resources(capture, options)):
                self._wanted = wanted
                await self._until_stopped(check_resources(list(wanted), visitor, self._checked))
                tables["resources"] = self._resources(builder)
                tables["urls"] = builder.registry.frame(walk.scope.is_internal)
        if earlier:
            tables["pages"] = capture.pages.with_columns(incremental_status(earlier.history, capture))
        stats = self._stats(walk, capture.pages)
        notes = [*explain(Capture(stats, tables), options), *walk.sitemaps.notes[:20]]
        if unchecked := len(self._wanted) - len(self._checked):
            notes.append(f"{unchecked:,} outside links and assets were not checked before the crawl stopped.")
        return Capture(replace(stats, notes=tuple(notes)), tables)

    async def _until_stopped(self, work: Coroutine[Any, Any, Any]) -> Any:
        """The result of the work, or None if an interrupt or `max_seconds` came first."""
        task = asyncio.ensure_future(work)
        limit = self._options.max_seconds
        while not task.done():
            if self._stopping.is_set() or (limit is not None and monotonic() - self._began > limit):
                self._stopped_by = self._stopped_by or ("interrupted" if self._stopping.is_set() else "max_seconds")
                task.cancel()
                await asyncio.wait([task])
            else:
                await asyncio.wait([task], timeout=0.05)
        return None if task.cancelled() else task.result()

    def _assemble(self, walk: Walk, builder: Builder, earlier: Earlier | None) -> Capture:
        registry, tables = builder.registry, builder.tables()
        if earlier:
            earlier.refill(tables, registry)
        entries = walk.sitemaps.entries
        columns = [registry.ids_of(list(entries)), *([entry[n] for entry in entries.values()] for n in range(2))]
        sitemap = pl.DataFrame(dict(zip(schemas.SITEMAP, columns, strict=True)), schema=schemas.SITEMAP)
        pages = complete(
            tables["pages"].lazy().collect(),
            tables["headers"].lazy(),
            sitemap,
            walk.traps.marks(),
            is_sitemap_whole=walk.sitemaps.is_whole,
            # A built site names its future address as canonical, and that is no reason to call it unindexable.
            canonical_pattern=f"^{folder.ORIGIN}/" if self._source.folder else _WEB_URL,
        )
        tables |= {"pages": pages, "sitemap": sitemap, "urls": registry.frame(walk.scope.is_internal)}
        tables |= {"probes": schemas.PROBES.to_frame(), "resources": schemas.RESOURCES.to_frame()}
        return Capture(self._stats(walk, pages), tables)

    def _resources(self, builder: Builder) -> pl.DataFrame:
        rows = []
        for url, kind in self._wanted.items():
            if visit := self._checked.get(url):
                length = visit.header("content-length") or ""
                size = int(length) if length.isdecimal() and len(length) < 18 else None
                answer = visit.status, visit.outcome.value, visit.error, visit.content_type, size, visit.url
                rows.append((builder.registry.id_of(url), kind, *answer))
        return pl.DataFrame(rows, schema=schemas.RESOURCES, orient="row")

    def _stats(self, walk: Walk, pages: pl.DataFrame) -> Stats:
        counts = dict(pages["crawl_status"].value_counts().rows())
        fetched, cached = counts.get(Outcome.FETCHED, 0), counts.get(Outcome.CACHED, 0)
        skipped = sum(counts.get(outcome, 0) for outcome in REFUSED)
        left = walk.frontier.count_left()
        reason = self._stopped_by or ("max_pages" if walk.is_out_of_budget else "depth" if left else "complete")
        if reason == "depth" and self._source.kind == "list" and self._options.depth == 0:
            reason, left = "complete", 0  # a list is checked, not spidered
        return Stats(
            source=self._source.name,
            kind=self._source.kind,
            seed_url=walk.seed,
            started=self._started,
            duration=round(monotonic() - self._began, 3),
            pages_fetched=fetched,
            pages_cached=cached,
            pages_skipped=skipped,
            pages_failed=pages.height - fetched - cached - skipped,
            total_found=pages.height + left,
            pages_left=left,
            max_depth=pages.select(pl.col("depth").max()).item() or 0,
            stop_reason=reason,
            follow_nofollow=self._options.follow_nofollow,
            rendered=bool(self._options.render),
        )
