"""The front of retrieval: checks the arguments, and holds the site's current model."""

import shutil
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Executor
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from siteanalysis.frames.capture import Capture
from siteanalysis.frames.content import Content
from siteanalysis.retrieval import likeness, models, quoting
from siteanalysis.retrieval.cache import FOLDER, replacing
from siteanalysis.retrieval.corpus import Corpus
from siteanalysis.retrieval.embedder import Floats
from siteanalysis.retrieval.passages import CHUNK, PASSAGE
from siteanalysis.retrieval.searcher import Searcher
from siteanalysis.retrieval.vectors import VectorIndex

if TYPE_CHECKING:
    from siteanalysis.graph.analysis import Analysis

MAX_QUERY_CHARS = 100_000


class Retriever:
    """Search and likeness for one crawl. Making one costs nothing; each part is built on first use."""

    def __init__(self, capture: Capture, content: Content, graph: Callable[[], "Analysis"]) -> None:
        self._capture = capture
        self._graph = graph
        self._store = capture.folder.parent if capture.folder else None
        self._corpus = Corpus(capture.pages, content, lambda: graph().soft404s["id"])
        self._searchers: list[Searcher] = []  # one for each model that was used, so that going back costs nothing
        self._searcher = self._for(models.default_model(self._corpus.language))
        self._likeness = likeness.Likeness(self._searcher)

    def __repr__(self) -> str:
        return f"Retriever({self._capture.stats.seed_url!r}, model={self._searcher.cache.embedder.name!r})"

    @property
    def chunks(self) -> pl.DataFrame:
        """`passages.CHUNK`."""
        return self._searcher.chunks.select(CHUNK.names())

    @property
    def index(self) -> VectorIndex | None:
        """The full index, if searches use one."""
        return self._searcher.index

    def use(self, model: Any) -> None:
        """Make this the model of later calls."""
        self._switch(self._for(model))

    def build_index(self, model: Any = None, executor: Executor | None = None, progress: bool = True) -> VectorIndex:
        """Embed every chunk. A model that fails does not replace the current one."""
        if executor is not None and not hasattr(executor, "submit"):
            raise TypeError(f"executor must be a concurrent.futures executor, not a {type(executor).__name__}")
        searcher = self._searcher if model is None else self._for(model)
        index = searcher.build_index(executor, progress)
        self._switch(searcher)
        return index

    def embed(self, queries: str | Iterable[str]) -> Floats:
        """The unit vector of a query, or a row for each of several."""
        if isinstance(queries, str):
            return np.asarray(self.embed([queries])[0])
        texts, embedder = [_checked(query) for query in queries], self._searcher.cache.embedder
        if not texts:
            raise ValueError("there is nothing to embed; give a string or a list of strings")
        starts = range(0, len(texts), embedder.batch)
        return np.concatenate([embedder.embed(texts[start : start + embedder.batch], query=True) for start in starts])

    def search(self, query: str, k: int = 5, where: pl.Expr | None = None) -> pl.DataFrame:
        """`passages.PASSAGE`, best first."""
        return self._find(query, k, where).select(PASSAGE.names()).cast(PASSAGE)

    def quote(self, question: str, k: int = 5, where: pl.Expr | None = None) -> quoting.Quote:
        """The sentences that answer the question best, with up to k sources."""
        _check_count("k", k)
        question = _checked(question)
        return quoting.quote(self._searcher, question, self._find(question, max(k, quoting.EVIDENCE), where), k)

    def topics(self, n: int | None = None) -> pl.DataFrame:
        """`themes.SCHEMA`."""
        if n is not None:
            _check_count("n", n)
        return self._likeness.topics(n)

    def similar(self, url: str, k: int = 10) -> pl.DataFrame:
        """`likeness.SCHEMA`."""
        _check_count("k", k)
        page = self._capture.pages.row(by_predicate=pl.col("id") == self._capture.id_of(url), named=True)
        final = self._capture.pages.filter(pl.col("url") == page["final_url"])
        return self._likeness.similar([page["url"], *final["url"], *final["canonical"].drop_nulls()], k)

    def suggest_links(self, k: int = 20) -> pl.DataFrame:
        """`suggestions.SCHEMA`."""
        from siteanalysis.retrieval.suggestions import suggest

        _check_count("k", k)
        return suggest(self._likeness, self._corpus.content.blocks, self._graph(), k)

    def save(self, store: str | PathLike[str]) -> None:
        """Add to a store the embeddings of every model that this crawl has been used with."""
        store = Path(store).expanduser()
        for path in self._store.glob(f"{FOLDER}/*/*") if self._store else ():
            copy = store / FOLDER / path.parent.name / path.name  # files are named after what they hold
            if path.suffix in (".parquet", ".hnsw") and not copy.exists():
                with replacing(copy) as draft:
                    shutil.copyfile(path, draft)
        for searcher in self._searchers:
            searcher.save(store)

    def _find(self, query: str, k: int, where: pl.Expr | None) -> pl.DataFrame:
        _check_count("k", k)
        ids = None if where is None else self._capture.pages_where(where)["id"]
        return self._searcher.search(_checked(query), k, ids)

    def _for(self, model: Any) -> Searcher:
        embedder = models.choose(model)
        for searcher in self._searchers:
            if searcher.cache.embedder.name == embedder.name and searcher.cache.embedder.same_as(embedder):
                searcher.cache.embedder = embedder  # its key or its query prompt may be new
                return searcher
        self._searchers.append(Searcher(self._corpus, embedder, self._store))
        return self._searchers[-1]

    def _switch(self, searcher: Searcher) -> None:
        self._searcher, self._likeness = searcher, likeness.Likeness(searcher)


def compare(sites: Any, query: str, k: int, where: pl.Expr | None) -> pl.DataFrame:
    """The k best passages of each site, with its name or seed URL as `site`, best first."""
    if not isinstance(sites, Mapping):
        sites = list(sites) if isinstance(sites, Iterable) and not isinstance(sites, str) else [sites]
    found = [pl.Schema([("site", pl.String()), *PASSAGE.items()]).to_frame()]
    for name, site in sites.items() if isinstance(sites, Mapping) else ((None, site) for site in sites):
        if not hasattr(site, "stats"):
            raise TypeError(f"sites must be what sa.crawl returns, in a list or a dict by name, not {site!r:.80}")
        label = site.stats.seed_url if name is None else str(name)
        found.append(site.search(query, k, where).with_columns(site=pl.lit(label)).select(found[0].columns))
    return pl.concat(found).sort("score", descending=True, maintain_order=True)


def _checked(query: object) -> str:
    if not isinstance(query, str):
        raise TypeError(f"the query must be a string, not {query!r}")
    if not query.strip():
        raise ValueError("the query is blank; give some words to look for")
    if len(query) > MAX_QUERY_CHARS:
        raise ValueError(f"the query has {len(query):,} characters; shorten it to {MAX_QUERY_CHARS:,} or fewer")
    return query.encode(errors="replace").decode()  # tokenizers refuse half of a surrogate pair


def _check_count(name: str, value: object) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    if int(value) < 1:
        raise ValueError(f"{name} must be at least 1, not {value}")
