"""Search, topics and link suggestions."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import polars as pl

from siteanalysis.front.checking import Checking

if TYPE_CHECKING:
    from siteanalysis.retrieval.retriever import Retriever


class Questions(Checking):
    @cached_property
    def _retriever(self) -> Retriever:
        from siteanalysis.retrieval.retriever import Retriever

        return Retriever(self._capture, self._content, lambda: pl.Series([], dtype=pl.UInt32))

    @property
    def chunks(self) -> pl.DataFrame:
        return self._retriever.chunks

    def search(self, query: str, k: int = 5, where: pl.Expr | None = None) -> pl.DataFrame:
        return self._retriever.search(query, k, where)

    def use_model(self, model: Any) -> Self:
        self._retriever = type(self._retriever)(self._capture, self._content, self._retriever._soft_404s, model)
        return self

    def index(self, model: Any = None, *, executor: Any = None, progress: bool = True) -> Self:
        (self if model is None else self.use_model(model))._retriever.build_index(executor, progress)
        return self

    def embeddings(self) -> Any:
        return self._retriever.build_index(None, True).vectors
