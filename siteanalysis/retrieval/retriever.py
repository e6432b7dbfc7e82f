"""One site's chunks, model and indexes, each made on first use."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import polars as pl

from siteanalysis.frames.capture import Capture
from siteanalysis.frames.content import Content
from siteanalysis.retrieval import chunking, corpus, models
from siteanalysis.retrieval.cache import Cache
from siteanalysis.retrieval.keywords import bm25
from siteanalysis.retrieval.vectors import VectorIndex, top
from siteanalysis.retrieval.words import Terms, split_words


class Retriever:
    def __init__(self, capture: Capture, content: Content, soft_404s: Callable[[], pl.Series], model: Any = None):
        self._capture, self._content, self._soft_404s = capture, content, soft_404s
        self.language = corpus.site_language(capture.pages)
        self.embedder = models.choose(models.default_model(self.language) if model is None else model)
        self.cache = Cache(self.embedder, capture.folder and capture.folder.parent)
        self.index: VectorIndex | None = None

    @cached_property
    def pages(self) -> pl.DataFrame:
        return corpus.searchable_pages(self._capture.pages, self._content.text, self._soft_404s())

    @cached_property
    def table(self) -> pl.DataFrame:
        chunks = chunking.cut(corpus.searchable_blocks(self.pages, self._content.blocks), self.embedder.limit)
        return (
            chunks.filter(pl.col("text").is_first_distinct())
            .join(self.pages, on="id", maintain_order="left")
            .with_columns(input=pl.concat_str("context", "text", separator=" ").str.replace_all(r"\s+", " "))
        )

    @property
    def chunks(self) -> pl.DataFrame:
        return self.table.select("url", "fragment", "title", "heading", "text")

    @cached_property
    def _keywords(self) -> Any:
        terms = Terms(self.language)
        held, words = split_words(self.table["input"])
        return terms, bm25(held @ terms.number(words)).tocsc()

    def build_index(self, executor: Any, progress: bool) -> VectorIndex:
        self.index = self.index or VectorIndex(self.cache.vectors(self.table["input"].to_list(), executor, progress))
        return self.index

    def search(self, query: str, k: int = 5, where: pl.Expr | None = None) -> pl.DataFrame:
        if not query.strip():
            raise ValueError("the query is blank")
        if self.table.is_empty():
            return self.chunks.with_columns(score=pl.lit(0.0))
        terms, weights = self._keywords
        allowed = (
            None
            if where is None
            else self.table["id"].is_in(self._capture.pages.filter(where)["id"].implode()).to_numpy()
        )
        scores = weights[:, [terms.numbers[t] for t in terms.of(query) if t in terms.numbers]].sum(axis=1)
        rows = top(scores, max(k, 60), allowed)
        if not len(rows):
            return self.chunks.clear().with_columns(score=pl.lit(0.0))
        near = self.cache.vectors(self.table["input"][rows].to_list()) @ self.embedder.embed([query], query=True)[0]
        fused = near + 0.2 * scores[rows] / max(scores.max(), 1e-9)
        best = top(fused, k)
        return self.chunks[rows[best]].with_columns(score=pl.Series(fused[best], dtype=pl.Float64))

    def quote(self, question: str, k: int = 5, where: pl.Expr | None = None) -> "Quote":
        found = self.search(question, k, where)
        if found.is_empty() or found["score"][0] < 0.5:
            return Quote(False, "", found.clear())
        return Quote(True, found["text"][0], found)


class Quote(NamedTuple):
    found: bool
    text: str
    sources: pl.DataFrame
