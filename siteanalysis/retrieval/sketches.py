"""Rough vectors that need no run of the model: weighted sums of the vectors of a text's tokens."""

from collections.abc import Sequence
from functools import cache
from itertools import chain
from zlib import crc32

import numpy as np
from scipy.sparse import csr_array

from siteanalysis.retrieval.embedder import Embedder, Floats, unit
from siteanalysis.retrieval.keywords import bm25
from siteanalysis.retrieval.words import Terms, counts, tokenize

BUCKETS = 1 << 15


@cache
def _random_table() -> Floats:
    return np.random.default_rng(0).standard_normal((BUCKETS, 256), dtype=np.float32)


class Sketches:
    """`vectors` has a unit row for each text, given how often each `held` each of the `words`.

    If the model's token vectors cannot be had, each term gets a random vector. Sketches are then close when their texts
    share rare terms.
    """

    def __init__(self, held: csr_array, words: Sequence[str], embedder: Embedder, terms: Terms) -> None:
        self._terms = terms
        table, limit = embedder.token_vectors, embedder.limit
        self._tokenizer = limit.tokenizer if limit and table is not None else None
        self._table = _random_table() if table is None else table
        weights, self._rarity = bm25(held @ self._tokens(words))
        self.vectors = unit(weights @ self._table[: weights.shape[1]])

    def of(self, query: str) -> Floats:
        """The sketch of one more text."""
        tokens = self._tokens(query.split()).indices
        return unit(self._rarity[tokens] @ self._table[tokens])

    def _tokens(self, words: Sequence[str]) -> csr_array:
        if self._tokenizer:
            return tokenize(words, self._tokenizer)
        held = [[crc32(term.encode()) % BUCKETS for term in self._terms.of(word)] for word in words]
        return counts([len(terms) for terms in held], list(chain.from_iterable(held)), BUCKETS)
