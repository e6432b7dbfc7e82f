"""BM25, for chunks and for the pages that they are on."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from siteanalysis.retrieval.embedder import Floats
from siteanalysis.retrieval.words import Terms

SATURATION = 1.2  # BM25's k1
LENGTH_WEIGHT = 0.5  # and its b


def rarity(holders: NDArray[Any], texts: int) -> Floats:
    """The inverse document frequency of terms that so many of the texts hold."""
    return np.asarray(np.log1p((texts - holders + 0.5) / (holders + 0.5)), dtype=np.float32)


def bm25(counts: csr_array) -> tuple[csr_array, Floats]:
    """What each term adds to each text's score, and the most that it could add."""
    counts.sum_duplicates()
    lengths = counts.sum(axis=1)
    damping = SATURATION * (1 - LENGTH_WEIGHT + LENGTH_WEIGHT * lengths * len(lengths) / max(lengths.sum(), 1))
    most = rarity(np.bincount(counts.indices, minlength=counts.shape[1]), counts.shape[0])
    weights = most[counts.indices] * counts.data / (counts.data + np.repeat(damping, np.diff(counts.indptr)))
    return csr_array((weights.astype(np.float32), counts.indices, counts.indptr), shape=counts.shape), most


class Match(NamedTuple):
    """How a query's terms are spread over some texts. Each figure is a share of the terms' rarity, from 0 to 1."""

    scores: Floats  # BM25, for each text
    held: Floats  # the terms that each text holds at all
    unknown: float  # the terms that no text holds


class Keywords:
    """Texts, given as counts of `terms`, ready to be matched."""

    def __init__(self, counts: csr_array, terms: Terms) -> None:
        weights, self._rarity = bm25(counts)
        self._weights = weights.tocsc()
        self._terms = terms
        totals = counts.sum(axis=0)
        # Good and Turing's estimate of how often one more word on the same subject would be a new one.
        self.novelty = float((totals == 1).sum() / max(totals.sum(), 1))

    def match(self, query: str) -> Match:
        """Compare the query with every text."""
        wanted = dict.fromkeys(self._terms.of(query))
        known = [self._terms.numbers[term] for term in wanted if term in self._terms.numbers]
        unknown = (len(wanted) - len(known)) * float(rarity(np.zeros(()), self._weights.shape[0]))
        total = float(self._rarity[known].sum()) + unknown or 1.0
        weights = self._weights[:, known]
        return Match(weights.sum(axis=1) / total, (weights > 0) @ self._rarity[known] / total, unknown / total)
