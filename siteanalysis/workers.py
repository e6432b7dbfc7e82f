"""Parsing on the other cores.

`multiprocessing` either forks, which can hang once Polars has started threads, or imports the user's script again,
which needs a `__main__` guard. These workers are fresh interpreters that import only the function they are sent.
"""

import os
import pickle
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from threading import Event
from typing import Any, TypeVar

T = TypeVar("T")

_MAX_WORKERS = 3  # one event loop cannot feed more
_BACKLOG = 4  # calls sent ahead to a worker, so that it stays busy while this process does one itself
_BOOT = "import sys; sys.path[:] = sys.argv[2:]; from siteanalysis.workers import serve; serve(sys.argv[1])"
_UP = pickle.dumps(True, 5)


def usable_cores() -> int:
    """How many cores this process may run on."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


class Workers:
    """Runs a module-level function in a worker that has room, or else right here."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._workers: list[_Worker] | None = None

    def start(self) -> None:
        """Start a worker for each spare core, unless that was done. Calls run here until one is up."""
        if self._workers is None:
            self._workers = []
            with suppress(OSError):  # no more processes allowed: this one does all the work
                for _ in range(min(usable_cores() - 1, _MAX_WORKERS)):
                    self._workers.append(_Worker(self._function))

    def submit(self, *arguments: Any) -> Future[Any]:
        """The function's result, now or later."""
        for worker in self._workers or ():
            if worker.has_room():
                return worker.submit(arguments)
        done: Future[Any] = Future()
        try:
            done.set_result(self._function(*arguments))
        except Exception as error:
            done.set_exception(error)
        return done

    def close(self) -> None:
        """End the workers, dropping what they have not finished."""
        for worker in self._workers or ():
            worker.close()


def map_batches(function: Callable[..., T], batches: Iterable[tuple[Any, ...]], *, parallel: bool) -> Iterator[T]:
    """`function(*batch)` for each batch, in order. The function's module should be quick to import."""
    with closing(Workers(function)) as workers:
        if parallel:
            workers.start()
        results: deque[Future[T]] = deque()
        for batch in batches:
            results.append(workers.submit(*batch))
            while results and (results[0].done() or len(results) > 64):
                yield results.popleft().result()
        while results:
            yield results.popleft().result()


def call_apart(function: Callable[..., Any], *arguments: Any) -> bytes:
    """Make one call in a fresh interpreter, and return its result still pickled."""
    done = subprocess.run(
        _command(function), input=pickle.dumps((function, arguments)), capture_output=True, check=True
    )
    return done.stdout.removeprefix(_UP)


def _command(function: Callable[..., Any]) -> list[str]:
    return [sys.executable, "-I", "-S", "-c", _BOOT, function.__module__, *sys.path]


class _Worker:
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._process: Any = subprocess.Popen(
            _command(function),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            pipesize=1 << 20,
            start_new_session=True,  # Ctrl-C is for the parent to handle
        )
        self._up = Event()
        self._sent = self._answered = 0
        self._closed = False
        self._writer, self._reader = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._reader.submit(self._await_start)

    def has_room(self) -> bool:
        return self._up.is_set() and self._sent - self._answered < _BACKLOG

    def submit(self, arguments: tuple[Any, ...]) -> Future[Any]:
        self._sent += 1
        self._writer.submit(_send, self._process.stdin, pickle.dumps((self._function, arguments), 5))
        return self._reader.submit(self._receive, arguments)

    def close(self) -> None:
        self._closed = True
        self._process.kill()
        self._writer.shutdown(cancel_futures=True)
        self._reader.shutdown(cancel_futures=True)
        with suppress(OSError), self._process:
            pass

    def _await_start(self) -> None:
        pickle.load(self._process.stdout)
        self._up.set()

    def _receive(self, arguments: tuple[Any, ...]) -> Any:
        try:
            return pickle.load(self._process.stdout)
        except (EOFError, pickle.UnpicklingError):
            # The worker died. If the call itself is at fault, it now raises where the caller can see it.
            self._up.clear()
            return None if self._closed else self._function(*arguments)
        finally:
            self._answered += 1


def _send(pipe: Any, message: bytes) -> None:
    pipe.write(message)
    pipe.flush()


def serve(module: str) -> None:
    """A worker's life: answer calls until the parent closes the pipe or dies."""
    pipe, sys.stdout = sys.stdout.buffer, sys.stderr
    __import__(module)
    _send(pipe, _UP)
    with suppress(EOFError):
        while True:
            function, arguments = pickle.load(sys.stdin.buffer)
            _send(pipe, pickle.dumps(function(*arguments), 5))
