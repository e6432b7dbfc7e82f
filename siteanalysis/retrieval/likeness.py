"""A vector for each page."""

from functools import cached_property

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from siteanalysis.retrieval import themes
from siteanalysis.retrieval.embedder import Floats, unit
from siteanalysis.retrieval.searcher import Searcher
from siteanalysis.retrieval.sketches import Sketches
from siteanalysis.retrieval.vectors import top
from siteanalysis.retrieval.words import Terms, split_words

SCHEMA = pl.Schema({"url": pl.String, "title": pl.String, "similarity": pl.Float64})
LEAD_CHARS = 3000
TITLE_REPEATS = 3


class Likeness:
    """Pages by meaning: the mean of their chunks' embeddings if the site has an index, and otherwise sketches."""

    def __init__(self, searcher: Searcher) -> None:
        self._searcher = searcher
        self._topics: dict[int | None, pl.DataFrame] = {}

    @cached_property
    def pages(self) -> pl.DataFrame:
        """The searchable pages that have text and are not in a trap, with the `lead` of that text and a `summary`."""
        corpus = self._searcher.corpus
        leads = corpus.content.text.filter(pl.col("text") != "")
        leads = leads.select("id", "words", lead=pl.col("text").str.head(LEAD_CHARS))
        pages = corpus.pages.filter(~pl.col("trap")).join(leads, on="id", maintain_order="left")
        return pages.with_columns(summary=pl.concat_str(*["topic"] * TITLE_REPEATS, "lead", separator=" "))

    @cached_property
    def vectors(self) -> Floats:
        """A unit row for each of `pages`."""
        if self.pages.is_empty():
            return np.empty((0, 0), np.float32)
        if (index := self._searcher.index) is None:
            sketches = self.sketch(self.pages["summary"])
            return unit(sketches - sketches.mean(axis=0))  # what all pages share makes no two of them alike
        rows = self.pages.select("id").with_row_index("row")
        places = self._searcher.places.filter("main").join(rows, on="id", maintain_order="left")
        weights = places["text"].str.len_chars().to_numpy().astype(np.float32)
        shares = csr_array((weights, (places["row"], places["chunk"])), shape=(len(rows), len(index)))
        return unit(shares @ index.vectors)

    def sketch(self, texts: pl.Series) -> Floats:
        """A rough unit vector for each text."""
        texts = texts.str.replace_all(r"\d+", " ")  # or all tables of figures would be alike
        return Sketches(*split_words(texts), self._searcher.cache.embedder, Terms(self._searcher.language)).vectors

    def topics(self, n: int | None) -> pl.DataFrame:
        """`themes.SCHEMA`."""
        if n not in self._topics:
            self._topics[n] = themes.group(self.pages, self.vectors, n, self._searcher.language)
        return self._topics[n].clone()

    def similar(self, aliases: list[str], k: int) -> pl.DataFrame:
        """`SCHEMA` for the k pages closest to the first of these URLs that is among `pages`."""
        row = next((row for url in aliases if (row := self.pages["url"].index_of(url)) is not None), None)
        if row is None:
            raise ValueError(f"{aliases[0]!r} has no text to compare: it is empty, an error, a trap's page or not HTML")
        near = self.vectors @ self.vectors[row]
        rows = top(near, k, np.arange(len(near)) != row)
        return self.pages[rows].select("url", "title", similarity=near[rows].clip(-1, 1)).cast(SCHEMA)
