"""Search, topics and link suggestions."""

from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import polars as pl

from siteanalysis.front.checking import Checking

if TYPE_CHECKING:
    from siteanalysis.retrieval.embedder import Floats
    from siteanalysis.retrieval.retriever import Retriever


class Questions(Checking):
    @cached_property
    def _retriever(self) -> "Retriever":
        from siteanalysis.retrieval.retriever import Retriever

        return Retriever(self._capture, self._content, lambda: self._analysis)

    @property
    def chunks(self) -> pl.DataFrame:
        """A row for each distinct piece of text that is searched, cut at headings to fit the model."""
        return self._retriever.chunks

    def search(self, query: str, k: int = 5, where: pl.Expr | None = None) -> pl.DataFrame:
        """A row for each of the k passages that match best, among the pages that `where` keeps of `pages`."""
        return self._retriever.search(query, k, where)

    def use_model(self, model: Any) -> Self:
        """Choose the embedding model of later calls, without embedding anything yet.

        `model` is a sentence-transformers name or folder, "openai/<model>", "ollama/<model>", a dict of `model`,
        `api_key` and `base_url`, an object with `encode(texts)`, or a function from texts to vectors.
        """
        self._retriever.use(model)
        return self

    def index(self, model: Any = None, *, executor: Executor | None = None, progress: bool = True) -> Self:
        """Embed every chunk for later calls to use, on `executor` if one is given. `model` is as in `use_model`.

        What was finished before an interrupt is kept, in the crawl's store too if it has one.
        """
        self._retriever.build_index(model, executor, progress)
        return self

    def embeddings(self, *, progress: bool = True) -> "Floats":
        """A unit vector for each row of `chunks`, read-only. This indexes the whole site."""
        return self._retriever.build_index(progress=progress).vectors

    def embed(self, queries: str | Iterable[str]) -> "Floats":
        """The unit vector of a query, or a row for each of several: `site.embeddings() @ vector` gives cosines."""
        return self._retriever.embed(queries)

    def topics(self, n: int | None = None) -> pl.DataFrame:
        """A row for each page with content: its `topic` (0 is the largest of at most n), `label`, and `x` and `y`."""
        return self._retriever.topics(n)

    def similar(self, url: str, k: int = 10) -> pl.DataFrame:
        """A row for each of the k pages closest in meaning to this URL or path."""
        return self._retriever.similar(url, k)

    def suggest_links(self, k: int = 20) -> pl.DataFrame:
        """A row for each of k links to add: to a weakly linked page, from a passage on the same subject."""
        return self._retriever.suggest_links(k)


def search(
    sites: Iterable[Questions] | Mapping[str, Questions], query: str, k: int = 5, where: pl.Expr | None = None
) -> pl.DataFrame:
    """A row for each of the k best passages of each site, best first. `site` is its key in a dict, or its seed URL."""
    from siteanalysis.retrieval.retriever import compare

    return compare(sites, query, k, where)
