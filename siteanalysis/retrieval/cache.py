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
from tqdm.auto import tqdm
from xxhash import xxh3_128_hexdigest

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
        self.folder = self.folder_in(store) if store else None
        self._vectors: dict[str, Floats] = {}
        self._unwritten: list[str] = []
        self._files: set[Path] = set()

    def folder_in(self, store: Path) -> Path:
        """Where a store keeps this model's vectors."""
        return store / FOLDER / self.embedder.key

    def vectors(self, texts: Sequence[str], executor: Executor | None = None, progress: bool = False) -> Floats:
        """A row for each text. Whatever is finished is kept, even if this ends in an error or an interrupt."""
        keys = [digest(text) for text in texts]
        if any(key not in self._vectors for key in keys):
            self._read()
        missing = list({key: text for key, text in zip(keys, texts, strict=True) if key not in self._vectors}.values())
        size = self.embedder.batch
        batches = [missing[start : start + size] for start in range(0, len(missing), size)]
        written = monotonic()
        done = len(texts) - len(missing)
        with tqdm(
            desc="Embedding", total=len(texts), initial=done, unit=" chunks", disable=not (progress and missing)
        ) as bar:

            def keep(batch: list[str], vectors: Floats) -> None:
                nonlocal written
                fresh = dict(zip(map(digest, batch), vectors, strict=True))
                self._vectors.update(fresh)
                self._unwritten += fresh
                bar.update(len(batch))
                if monotonic() - written > WRITE_SECONDS:
                    self._flush()
                    written = monotonic()

            try:
                if executor is None:
                    for batch in batches:
                        keep(batch, self.embedder.embed(batch))
                else:
                    _spread(self.embedder, batches, executor, keep)
            finally:
                self._flush()
        return np.stack([self._vectors[key] for key in keys]) if keys else np.empty((0, 0), np.float32)

    def save(self, store: Path) -> None:
        """Add to a store every vector that it lacks."""
        self._read()
        other = Cache(self.embedder, store)
        other._read()
        self._write(self.folder_in(store), [key for key in self._vectors if key not in other._vectors])

    def _read(self) -> None:
        for path in sorted(set(self.folder.glob("*.parquet")) - self._files) if self.folder else ():
            # Another process may have merged the file away. What a damaged one held is embedded again.
            with suppress(OSError, pl.exceptions.PolarsError):
                part = pl.read_parquet(path, glob=False)
                self._vectors.update(zip(part["hash"], part["vector"].to_numpy(), strict=True))
                self._files.add(path)

    def _flush(self) -> None:
        if not (self.folder and self._unwritten):
            return
        with suppress(OSError):  # a store that is read-only can still be searched
            merged = self._files if len(self._files) >= MOST_FILES else set()
            self._files = self._files - merged | self._write(
                self.folder, list(self._vectors) if merged else self._unwritten
            )
            self._unwritten = []
            for path in merged - self._files:
                path.unlink(missing_ok=True)

    def _write(self, folder: Path, keys: list[str]) -> set[Path]:
        if not keys:
            return set()
        path = folder / f"{digest(''.join(keys))}.parquet"
        with replacing(path) as draft:
            pl.DataFrame({"hash": keys, "vector": np.stack([self._vectors[key] for key in keys])}).write_parquet(draft)
        return {path}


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
