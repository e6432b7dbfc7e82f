"""A site under one model: its chunks, their vectors, and the search among them."""

from collections.abc import Sequence
from concurrent.futures import Executor
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from siteanalysis.retrieval import chunking, passages, ranking
from siteanalysis.retrieval.cache import Cache, digest
from siteanalysis.retrieval.corpus import Corpus
from siteanalysis.retrieval.embedder import Embedder, Floats
from siteanalysis.retrieval.vectors import Mask, Rows, VectorIndex, top

CANDIDATES = 100  # chunks that a search of a large site embeds


class Searcher:
    """Each part is made on first use."""

    def __init__(self, corpus: Corpus, embedder: Embedder, store: Path | None) -> None:
        self.corpus = corpus
        self.language = corpus.language
        self.cache = Cache(embedder, store)
        self._index: VectorIndex | None = None
        self._last_query: tuple[object, Floats] | None = None

    @cached_property
    def places(self) -> pl.DataFrame:
        """Every chunk in reading order, repeats too, with its row of `chunks` as `chunk`."""
        cut = chunking.cut(self.corpus.blocks(), self.cache.embedder.limit)
        return (
            cut.join(self.corpus.pages.select("id", "url", "title"), on="id", maintain_order="left")
            .with_row_index("place")
            .with_columns(chunk=pl.col("place").min().over("text").rank("dense") - 1)
        )

    @cached_property
    def chunks(self) -> pl.DataFrame:
        """Each distinct chunk where it first stands, with the `input` that the model gets."""
        # Tokens were counted without runs of white space.
        whole = pl.concat_str("context", "text", separator=" ").str.replace_all(r"\s+", " ").str.strip_chars()
        return self.places.filter(pl.col("chunk").is_first_distinct()).with_columns(input=whole)

    @cached_property
    def signals(self) -> ranking.Signals:
        return ranking.Signals(self.chunks, self.cache.embedder, self.language)

    @property
    def index(self) -> VectorIndex | None:
        """The full index, if the site is small, or was indexed in this process or in its store."""
        if self._index is None and (self.corpus.is_small or self._was_indexed):
            self.build_index(None, progress=False)
        return self._index

    def build_index(self, executor: Executor | None, progress: bool) -> VectorIndex:
        """Embed whatever is not embedded yet, and index all of it."""
        if self._index is None:
            vectors = self.cache.vectors(self.chunks["input"].to_list(), executor, progress)
            folder = self.cache.folder
            self._index = VectorIndex(vectors, folder and folder / self._index_name)
            if folder:
                with suppress(OSError):  # a store that is read-only can still be searched
                    self._save_index(folder)
        return self._index

    def save(self, store: Path) -> None:
        """Add the vectors and the index to a store."""
        self.cache.save(store)
        if self._index is not None:
            self._save_index(self.cache.folder_in(store))

    def cosines(self, query: str, texts: Sequence[str]) -> Floats:
        """How close each text is to the query."""
        return self.cache.vectors(texts) @ self._query_vector(query)

    def _query_vector(self, query: str) -> Floats:
        """The query's embedding. An answer needs it twice, and a paid model should be asked once."""
        embedder = self.cache.embedder
        if self._last_query is None or self._last_query[0] != (query, embedder):
            self._last_query = (query, embedder), embedder.embed([query], query=True)[0]
        return self._last_query[1]

    def search(self, query: str, k: int, ids: pl.Series | None) -> pl.DataFrame:
        """Rows of `places` on the given pages, with the passage's `text` and `score`, and the chunk's `cosine`."""
        places = self.chunks
        if ids is not None:  # a repeated chunk counts if any of its pages does
            places = self.places.filter(pl.col("id").is_in(ids.implode())).unique("chunk", keep="first")
        if places.is_empty():
            return places.with_columns(score=0.0, cosine=0.0)
        allowed = np.zeros(len(self.chunks), bool)
        allowed[places["chunk"]] = True
        vector, scores = self._query_vector(query), self.signals.scores(query)
        rows = self._candidates(vector, scores, allowed, max(CANDIDATES, 2 * k))
        vectors = self._vectors(rows, vector)
        cosines = (vectors @ vector).astype(np.float64)
        hits = pl.DataFrame(
            {"chunk": rows, "cosine": cosines, "score": cosines + ranking.spread(vectors) * scores[rows]},
            schema_overrides={"chunk": pl.UInt32},
        ).join(places.select("chunk", "place"), on="chunk")
        return passages.best(self.places, hits, k).join(hits["chunk", "cosine"], on="chunk", maintain_order="left")

    def _candidates(self, vector: Floats, scores: Floats, allowed: Mask, budget: int) -> Rows:
        if (index := self.index) is None:
            return self.signals.explore(scores, allowed, budget, lambda rows: self._vectors(rows, vector) @ vector)
        self.cache.check_size(index.vectors.shape[1], len(vector))
        nearest = index.nearest(vector, budget, None if allowed.all() else allowed)
        return np.union1d(nearest, top(scores, budget, allowed))

    def _vectors(self, rows: Rows, query: Floats) -> Floats:
        vectors = self._index.vectors[rows] if self._index else self.cache.vectors(self.chunks["input"][rows].to_list())
        self.cache.check_size(vectors.shape[1], len(query))
        return vectors

    @cached_property
    def _index_name(self) -> str:
        return f"{digest(''.join(map(digest, self.chunks['input'])))}.hnsw"

    @cached_property
    def _was_indexed(self) -> bool:
        folder = self.cache.folder
        return folder is not None and any(folder.glob("*.hnsw")) and (folder / self._index_name).exists()

    def _save_index(self, folder: Path) -> None:
        if self._index and not (self._index.was_read and folder == self.cache.folder):
            # An earlier snapshot's graph can be built again, so only its name is kept, to say that it was indexed.
            for earlier in folder.glob("*.hnsw"):
                earlier.write_bytes(b"")
            self._index.save(folder / self._index_name)
