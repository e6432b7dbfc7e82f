"""Async work called from ordinary code: a private event loop in a thread, so a notebook's own loop is untouched."""

import asyncio
import sys
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, wait
from contextlib import suppress
from threading import Thread
from typing import Any, Generic, TypeVar

if sys.platform == "win32":
    from asyncio import ProactorEventLoop as new_event_loop
else:
    from uvloop import new_event_loop

T = TypeVar("T")


class Background(Generic[T]):
    """A coroutine that runs on a loop and thread of its own, both of which end with it."""

    def __init__(self, work: Coroutine[Any, Any, T]) -> None:
        self.future: Future[T] = Future()
        self.future.set_running_or_notify_cancel()
        self._loop = new_event_loop()
        self._task = self._loop.create_task(work)
        Thread(target=self._run, name="siteanalysis", daemon=True).start()

    def cancel(self) -> None:
        """Raise CancelledError inside the coroutine. Safe from any thread, at any time."""
        with suppress(RuntimeError):  # the loop has closed
            self._loop.call_soon_threadsafe(self._task.cancel)

    def wait(self, tick: Callable[[], object] = lambda: None) -> T:
        """Block until the coroutine ends, calling `tick` on this thread ten times a second."""
        while not wait([self.future], timeout=0.1).done:
            tick()
        return self.future.result()

    def _run(self) -> None:
        async def result() -> T:
            return await self._task

        try:
            with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
                value = runner.run(result())
        except BaseException as error:
            self.future.set_exception(error)
        else:
            self.future.set_result(value)


def run(work: Coroutine[Any, Any, T], tick: Callable[[], object] = lambda: None) -> T:
    """Run a coroutine to its end from any thread, whether or not a loop runs there. An interrupt cancels it."""
    job = Background(work)
    try:
        return job.wait(tick)
    finally:
        job.cancel()
