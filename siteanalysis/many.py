"""Many sites at once, on any `concurrent.futures` executor."""

import multiprocessing
import os
import pickle
import re
import warnings
from collections.abc import Iterable
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from threading import Event
from typing import Any
from uuid import uuid4

import polars as pl
from xxhash import xxh32_hexdigest

from siteanalysis import urls
from siteanalysis.crawler import Crawler
from siteanalysis.crawling.source import Source, SourceLike, read_source
from siteanalysis.frames import schemas
from siteanalysis.frames.capture import Capture
from siteanalysis.frames.stats import Stats
from siteanalysis.progress import Progress
from siteanalysis.site import Site
from siteanalysis.workers import call_apart

_THREADS = 8

Task = tuple[SourceLike, dict[str, Any]]


def crawl_many(
    sources: Iterable[SourceLike],
    *,
    store: str | os.PathLike[str] | None = None,
    executor: Executor | None = None,
    **options: Any,
) -> list[Site]:
    """Crawl several sources side by side with the options of `crawl`, and return a Site for each, in order.

    `store` is a folder that gets a store for each source. `executor` is, for example, a Dask client's
    `get_executor()`; the default is threads. Sources on one host go to one worker, in turn, so that politeness holds.
    A source that fails gives a warning and an empty Site, with `stats.stop_reason` "failed" and the cause in
    `stats.notes`. An interrupt returns what is done.
    """
    if isinstance(sources, str | os.PathLike):
        raise TypeError("sources must be a list; for a single site, call sa.crawl")
    bar = Progress(enabled=Crawler(**options).options.progress, unit="hosts")
    given = [each if isinstance(each, str | os.PathLike) else list(each) for each in sources]
    checked = [read_source(each) for each in given]
    hosts: dict[str, dict[int, Task]] = {}
    for row, source in enumerate(checked):
        own = options | {"store": store and Path(store).expanduser().absolute() / _store_name(source)}
        hosts.setdefault(source.name if source.folder else urls.site_key(source.seeds[0]), {})[row] = given[row], own

    stop = Event()
    with ThreadPoolExecutor(_THREADS) as threads:
        # The random argument keeps Dask from answering with the result of an earlier, equal call.
        futures: list[Future[Any]] = [
            executor.submit(_crawl_remotely, tasks, uuid4()) if executor else threads.submit(_crawl_all, tasks, stop)
            for tasks in hosts.values()
        ]
        with suppress(KeyboardInterrupt):
            while waiting := wait(futures, timeout=0.1).not_done:
                bar.update(len(futures) - len(waiting), len(futures))
        stop.set()
        for future in futures:
            future.cancel()

    results: dict[int, Capture | str] = {}
    for tasks, future in zip(hosts.values(), futures, strict=True):
        results |= _results(future, tasks)
    sites = []
    for row, source in enumerate(checked):
        if isinstance(result := results[row], str):
            warnings.warn(f"{source.name} was not crawled: {result}", stacklevel=2)
            result = _failed(source, result)
        sites.append(Site(result))
    bar.close("\n".join(str(site.stats) for site in sites))
    return sites


def _crawl_all(tasks: dict[int, Task], stop: Event | None = None) -> dict[int, Capture | str]:
    results: dict[int, Capture | str] = {}
    stop = stop or Event()
    for row, (source, options) in tasks.items():
        try:
            running = Crawler(**options).start(source)
            while not running.done() and not stop.wait(0.02):
                pass
            running.stop()
            results[row] = running.result()._capture
        except Exception as error:
            results[row] = str(error)
    return results


def _crawl_remotely(tasks: dict[int, Task], _: object) -> bytes:
    # A forked copy of a process that has run Polars hangs as soon as it touches a frame.
    is_forked = multiprocessing.parent_process() and multiprocessing.get_start_method() == "fork"
    return call_apart(_crawl_all, tasks) if is_forked else pickle.dumps(_crawl_all(tasks))


def _results(future: Future[Any], tasks: dict[int, Task]) -> dict[int, Capture | str]:
    if future.cancelled() or not future.done():
        return dict.fromkeys(tasks, "interrupted")
    if error := future.exception():
        return dict.fromkeys(tasks, f"its worker failed ({type(error).__name__})")
    result = future.result()
    results: dict[int, Capture | str] = pickle.loads(result) if isinstance(result, bytes) else result
    return results


def _store_name(source: Source) -> str:
    readable = re.sub(r"[^\w.]+", "-", source.name.rpartition("://")[2]).strip("-.")[:80]
    return f"{readable}-{xxh32_hexdigest(source.name.encode())}"


def _failed(source: Source, reason: str) -> Capture:
    started = datetime.now(UTC).isoformat(timespec="milliseconds")
    stats = Stats(
        source=source.name,
        kind=source.kind,
        seed_url=source.seeds[0],
        started=started,
        total_found=len(source.seeds),
        pages_left=len(source.seeds),
        stop_reason="failed",
        notes=(reason,),
    )
    seeds = pl.DataFrame([(seed, True, False) for seed in source.seeds], schemas.URLS, orient="row")
    return Capture(stats, schemas.empty_tables() | {"urls": seeds})
