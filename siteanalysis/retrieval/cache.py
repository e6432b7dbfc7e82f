"""Each text is embedded once: the vectors of one model, in memory and in a store."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future
from contextlib import contextmanager, suppress
from pathlib import Path
from time import monotonic
from uuid import uuid4

import numpy as np
import polars as pl
from xxhash import xxh3_128_hexdigest

from siteanalysis.progress import Progress
from siteanalysis.retrieval.embedder import Embedder, Floats

FOLDER = "embeddings"
WRITE_SECONDS = 5  # the most work that a kill loses
MOST_FILES = 32
BATCHES_IN_FLIGHT = 256


def digest(text: str) -> str:
    """What a text is known by."""
    return xxh3_128_hexdigest(text.encode())


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path to write to, which then becomes `path` in one step."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{uuid4().hex}.draft")
    try:
        yield draft
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


class Cache:
    """Vectors by the digest of their text. In a store they are Parquet files of `hash` and `vector`."""

    def __init__(self, embedder: Embedder, store: Path | None) -> None:
        self.embedder = embedder
        self._store = store
        self._vectors: dict[str, Floats] = {}
        self._unwritten: dict[str, Floats] = {}
        self._files: set[Path] = set()

    @property
    def folder(self) -> Path | None:
        """Where the vectors are written as they are made."""
        return self.folder_in(self._store) if self._store else None

    def folder_in(self, store: Path) -> Path:
        """Where a store keeps this model's vectors."""
        return store / FOLDER / self.embedder.key

    def vectors(self, texts: Sequence[str], executor: Executor | None = None, progress: bool = False) -> Floats:
        """A row for each text. Whatever is finished is kept, even if this ends in an error or an interrupt."""
        keys = [digest(text) for text in texts]
        if any(key not in self._vectors for key in keys):
            self._read()
        if missing := {key: text for key, text in zip(keys, texts, strict=True) if key not in self._vectors}:
            self._fill(list(missing.values()), executor, Progress(enabled=progress, unit="chunks"))
        return np.stack([self._vectors[key] for key in keys]) if keys else np.empty((0, 0), np.float32)

    def save(self, store: Path) -> None:
        """Add to a store every vector that it lacks."""
        if self._vectors:
            other = Cache(self.embedder, store)
            other._read()
            if lacking := {key: vector for key, vector in self._vectors.items() if key not in other._vectors}:
                _write(self.folder_in(store), lacking)

    def check_size(self, kept: int, fresh: int) -> None:
        """Refuse vectors of two sizes, which cannot come from one model."""
        if kept != fresh:
            raise ValueError(
                f"{self.embedder.name} now gives vectors of {fresh} numbers, but earlier ones have {kept}; "
                + (f"delete {self.folder} and load the site again" if self.folder else "give the new model a new name")
            )

    def _fill(self, texts: list[str], executor: Executor | None, bar: Progress) -> None:
        batches = [texts[start : start + self.embedder.batch] for start in range(0, len(texts), self.embedder.batch)]
        done, written = 0, monotonic()

        def keep(batch: list[str], vectors: Floats) -> None:
            nonlocal done, written
            self.check_size(len(next(iter(self._vectors.values()), vectors[0])), vectors.shape[1])
            fresh = dict(zip(map(digest, batch), vectors, strict=True))
            self._unwritten.update(fresh)
            self._vectors.update(fresh)
            done += len(batch)
            bar.update(done, len(texts))
            if monotonic() - written > WRITE_SECONDS:
                self._flush()
                written = monotonic()

        try:
            bar.update(0, len(texts))
            if executor is None:
                for batch in batches:
                    keep(batch, self.embedder.embed(batch))
            else:
                _spread(self.embedder, batches, executor, keep)
        finally:
            self._flush()
            part = "" if done >= len(texts) else f" of {len(texts):,}"
            bar.close(f"Embedded {done:,}{part} chunks with {self.embedder.name}")

    def _read(self) -> None:
        for path in sorted(set(self.folder.glob("*.parquet")) - self._files) if self.folder else ():
            # Another process may have merged the file away. What a damaged one held is embedded again.
            with suppress(OSError, pl.exceptions.PolarsError):
                part = pl.read_parquet(path, glob=False)
                self._vectors.update(zip(part["hash"], part["vector"].to_numpy(), strict=True))
                self._files.add(path)

    def _flush(self) -> None:
        if self.folder and self._unwritten:
            with suppress(OSError):  # a store that is read-only can still be searched
                merged = set(self._files) if len(self._files) >= MOST_FILES else set()
                written = _write(self.folder, self._vectors if merged else self._unwritten)
                self._files = (self._files - merged) | {written}
                self._unwritten = {}
                for path in merged - {written}:
                    path.unlink(missing_ok=True)


def _write(folder: Path, vectors: dict[str, Floats]) -> Path:
    path = folder / f"{digest(''.join(vectors))}.parquet"
    with replacing(path) as draft:
        pl.DataFrame({"hash": list(vectors), "vector": np.stack(list(vectors.values()))}).write_parquet(draft)
    return path


def _embed(embedder: Embedder, texts: list[str]) -> Floats:
    return embedder.embed(texts)


def _spread(
    embedder: Embedder, batches: list[list[str]], executor: Executor, keep: Callable[[list[str], Floats], None]
) -> None:
    running: deque[tuple[list[str], Future[Floats]]] = deque()

    def finish_first() -> None:
        keep(running[0][0], running[0][1].result())
        running.popleft()

    try:
        for batch in batches:
            running.append((batch, executor.submit(_embed, embedder, batch)))
            if len(running) >= BATCHES_IN_FLIGHT:
                finish_first()
        while running:
            finish_first()
    finally:
        for batch, future in running:
            if not future.done():
                future.cancel()
            elif not future.cancelled() and future.exception() is None:
                keep(batch, future.result())
