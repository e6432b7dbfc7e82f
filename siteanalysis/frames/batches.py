"""A table that may be too large to keep in memory."""

import weakref
from collections.abc import Iterable, Iterator
from io import BytesIO
from tempfile import TemporaryFile
from threading import Lock
from typing import IO

import polars as pl

KEEP_BYTES = 128 << 20


class Batches:
    """Frames in order. The first stay in memory, and the rest go to a temporary file that ends with this object."""

    def __init__(self, frames: Iterable[pl.DataFrame] = ()) -> None:
        self._items: list[pl.DataFrame | tuple[int, int]] = []
        self._bytes = 0
        self._file: IO[bytes] | None = None
        self._reading = Lock()
        for frame in frames:
            self.append(frame)

    def append(self, frame: pl.DataFrame) -> None:
        """Add the next batch."""
        self._bytes += int(frame.estimated_size())
        if self._bytes <= KEEP_BYTES:
            self._items.append(frame)
            return
        if self._file is None:
            self._file = TemporaryFile()  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        frame.write_ipc(packed := BytesIO(), compression="lz4")
        self._items.append((self._file.seek(0, 2), self._file.write(packed.getbuffer())))

    def read(self, columns: list[str] | None = None) -> Iterator[pl.DataFrame]:
        """Each batch in turn, with all its columns or the given ones."""
        for item in self._items:
            if isinstance(item, pl.DataFrame):
                yield item.select(columns or item.columns)
            elif self._file:
                with self._reading:
                    self._file.seek(item[0])
                    packed = self._file.read(item[1])
                yield pl.read_ipc(packed, columns=columns)

    def filter(self, condition: pl.Expr) -> pl.DataFrame:
        """The rows that meet a condition."""
        # Filtered strings would keep their whole batch alive, and concatenating a string copies them out of it.
        return pl.concat(batch.filter(condition).with_columns(pl.col(pl.String) + "") for batch in self.read())
