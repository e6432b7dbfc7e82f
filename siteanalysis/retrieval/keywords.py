"""Scores that cost no run of a model: BM25, and sums of a model's token vectors."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from siteanalysis.retrieval.embedder import Floats, unit

SATURATION = 1.2  # BM25's k1
LENGTH_WEIGHT = 0.75  # and its b


def rarity(counts: csr_array) -> Floats:
    """The inverse document frequency of each column."""
    holders = np.bincount(counts.indices, minlength=counts.shape[1])
    return np.log1p((counts.shape[0] - holders + 0.5) / (holders + 0.5)).astype(np.float32)


def bm25(counts: csr_array) -> csr_array:
    """What each term adds to each text's score."""
    lengths = counts.sum(axis=1)
    damping = SATURATION * (1 - LENGTH_WEIGHT + LENGTH_WEIGHT * lengths / max(lengths.sum() / max(len(lengths), 1), 1))
    saturated = counts.data / (counts.data + np.repeat(damping, np.diff(counts.indptr)))
    return with_values(counts, saturated * rarity(counts)[counts.indices])


def with_values(matrix: csr_array, values: NDArray[Any]) -> csr_array:
    """A matrix with other values in the same places."""
    return csr_array((values.astype(np.float32), matrix.indices, matrix.indptr), shape=matrix.shape)


def sketches(counts: csr_array, table: Floats) -> Floats:
    """A unit vector for each text: the vectors of its tokens, weighted by how telling they are."""
    return unit(bm25(counts) @ table)
