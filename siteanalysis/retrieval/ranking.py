"""A chunk's score for a query: its cosine by the model, plus signals that cost almost nothing.

The weights are in units of that cosine.
"""

from collections.abc import Callable

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from siteanalysis.retrieval.embedder import Embedder, Floats
from siteanalysis.retrieval.keywords import Keywords
from siteanalysis.retrieval.sketches import Sketches
from siteanalysis.retrieval.vectors import Mask, Rows, top
from siteanalysis.retrieval.words import Terms, split_words

KEYWORDS = 0.75
PAGE_KEYWORDS = 0.15
SKETCH = 0.2
LENGTH = 0.02  # for each factor of e: a line that repeats the question is close to it, but holds no answer
LINKS = 0.2  # an index or a table of contents only points at answers
USUAL_VARIANCE = 0.6  # of the default model's vectors among the candidates, for which the weights were chosen

ROUNDS = (0.4, 0.3, 0.3)  # shares of the candidates
SAME_PAGE = 0.1  # how much more alike two chunks are for being on one page
NOISE = 0.3
EXAMPLES = 200  # the most to learn from: the work grows as their cube


class Signals:
    """All that can be known about chunks with `id`, `input`, `text` and `link_share` without running the model."""

    def __init__(self, chunks: pl.DataFrame, embedder: Embedder, language: str) -> None:
        self.terms = Terms(language)
        held, words = split_words(chunks["input"])
        counts = held @ self.terms.number(words)
        self._page = chunks["id"].rank("dense").to_numpy().astype(np.intp) - 1
        on_page = csr_array((np.ones(len(chunks), np.float32), (self._page, np.arange(len(chunks)))))
        self.keywords = Keywords(counts, self.terms)
        self._page_keywords = Keywords(on_page @ counts, self.terms)
        self._sketches = Sketches(held, words, embedder, self.terms)
        size = pl.col("text").str.len_chars()
        self._prior = chunks.select(LENGTH * (size / size.max()).log() - LINKS * pl.col("link_share")).to_series()

    def scores(self, query: str) -> Floats:
        """The part of each chunk's score that needs no model."""
        return np.asarray(
            KEYWORDS * self.keywords.match(query).scores
            + PAGE_KEYWORDS * self._page_keywords.match(query).scores[self._page]
            + SKETCH * (self._sketches.vectors @ self._sketches.of(query))
            + self._prior.to_numpy(),
            dtype=np.float32,
        )

    def explore(self, scores: Floats, allowed: Mask, budget: int, measure: Callable[[Rows], Floats]) -> Rows:
        """The chunks most worth embedding. `measure` embeds some, and gives their cosines with the query.

        After each round, kernel ridge regression from sketches to the cosines measured so far predicts the cosine of
        every other chunk. So the search moves toward the site's own words for what was asked.
        """
        rows, unseen, expected = np.empty(0, np.intp), allowed.copy(), scores
        for share in ROUNDS:
            if len(rows):
                expected = scores + self._predict(rows[:EXAMPLES], measure(rows[:EXAMPLES]))
            rows = np.concatenate([rows, top(expected, round(share * budget), unseen)])
            unseen[rows] = False
        return rows

    def _predict(self, rows: Rows, cosines: Floats) -> Floats:
        sketches, pages = self._sketches.vectors[rows], self._page[rows]
        kernel = sketches @ sketches.T + SAME_PAGE * (pages[:, None] == pages) + NOISE * np.eye(len(rows))
        weights = np.linalg.solve(kernel, cosines - cosines.mean()).astype(np.float32)
        by_page = np.bincount(pages, weights, minlength=self._page.max() + 1)
        return np.asarray(self._sketches.vectors @ (weights @ sketches) + SAME_PAGE * by_page[self._page], np.float32)


def spread(vectors: Floats) -> float:
    """How far cosines vary under this model, from 0 to 1. Some models put every pair of texts between 0.7 and 0.9."""
    if len(vectors) < 2:
        return 1.0
    return float(np.clip(vectors.var(axis=0, ddof=1).sum() / USUAL_VARIANCE, 0.1, 1))
