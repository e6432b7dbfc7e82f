"""Parsing during the crawl, in batches, shared with the other cores once that pays."""

import asyncio
from functools import partial
from time import perf_counter

from siteanalysis.parsing.page import read_pages
from siteanalysis.records import Visit
from siteanalysis.workers import Workers

_BATCH_BYTES = 250_000
_WORTH_A_WORKER = 0.03  # seconds spent parsing, which must also be a fifth of all the time so far


class Reader:
    """Parses the pages that arrive within a millisecond together."""

    def __init__(self) -> None:
        self._workers = Workers(read_pages)
        self._batch: dict[asyncio.Future[Visit], Visit] = {}
        self._bytes = 0
        self._busy = 0.0
        self._started = perf_counter()

    def read(self, visit: Visit) -> asyncio.Future[Visit]:
        """The visit with its page parsed."""
        loop = asyncio.get_running_loop()
        future: asyncio.Future[Visit] = loop.create_future()
        if not self._batch:
            loop.call_later(0.001, self._flush)  # by then the next requests are on their way
        self._batch[future] = visit
        self._bytes += len(visit.body or b"")
        if self._bytes >= _BATCH_BYTES:
            self._flush()
        return future

    def close(self) -> None:
        """End the workers."""
        self._batch = {}
        self._workers.close()

    def _flush(self) -> None:
        batch, self._batch, self._bytes = self._batch, {}, 0
        if not batch:
            return
        before = perf_counter()
        result = asyncio.wrap_future(self._workers.submit(list(batch.values())))
        result.add_done_callback(partial(_deliver, list(batch)))
        self._busy += perf_counter() - before
        if self._busy > max(_WORTH_A_WORKER, (before - self._started) / 5):
            self._workers.start()


def _deliver(futures: list[asyncio.Future[Visit]], result: asyncio.Future[list[Visit]]) -> None:
    for row, future in enumerate(futures):
        if future.done() or result.cancelled():
            future.cancel()
        elif error := result.exception():
            future.set_exception(error)
        else:
            future.set_result(result.result()[row])
