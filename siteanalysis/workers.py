"""Parsing on the other cores.

`multiprocessing` either forks, which can hang once Polars has started threads, or imports the user's script again,
which needs a `__main__` guard. These workers are fresh interpreters that import only the function they are sent.
"""

import asyncio
import os
import pickle
import socket
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any, Self, TypeVar

T = TypeVar("T")


def map_batches(function: Callable[..., T], batches: Iterable[tuple[Any, ...]], *, parallel: bool) -> Iterator[T]:
    """`function(*batch)` for each batch, in order. The function must be importable, from a module quick to import."""
    for batch in batches:
        yield function(*batch)
