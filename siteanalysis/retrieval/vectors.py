"""Nearest neighbours among all of a site's vectors."""

from contextlib import suppress
from pathlib import Path

import hnswlib
import numpy as np
from numpy.typing import NDArray

from siteanalysis.retrieval.cache import replacing
from siteanalysis.retrieval.embedder import Floats

Rows = NDArray[np.intp]
Mask = NDArray[np.bool_]

NEIGHBOURS = 16
BUILD_BREADTH = 100
SEARCH_BREADTH = 800
INSERT_BATCH = 1000  # an interrupt is noticed between batches


def top(scores: NDArray[np.floating], k: int, allowed: Mask | None = None) -> Rows:
    """The rows of the k highest scores, best first; among equals the earlier row wins."""
    rows = np.arange(len(scores)) if allowed is None else np.flatnonzero(allowed)
    if len(rows) > k:
        rows = rows[scores[rows] >= np.partition(scores[rows], -k)[-k]]
    return rows[np.argsort(-scores[rows], kind="stable")[:k]]


class VectorIndex:
    """Unit vectors in an HNSW graph, read from `path` if a usable one is there."""

    def __init__(self, vectors: Floats, path: Path | None = None) -> None:
        self.vectors = vectors
        self.vectors.flags.writeable = False
        saved = _read(path, vectors) if path else None
        self.was_read = saved is not None
        self.hnsw = _build(vectors) if saved is None else saved
        self.hnsw.set_ef(SEARCH_BREADTH)  # not part of a saved index

    def __len__(self) -> int:
        return len(self.vectors)

    def __repr__(self) -> str:
        return f"VectorIndex({len(self):,} vectors of {self.vectors.shape[1]} dimensions)"

    def nearest(self, vector: Floats, k: int, allowed: Mask | None = None) -> Rows:
        """Up to k rows, nearest first."""
        if len(self) > k and allowed is None:
            with suppress(RuntimeError):  # among many identical vectors the graph can reach fewer than k
                rows = np.sort(self.hnsw.knn_query(vector, k, num_threads=1)[0][0].astype(np.intp))
                return rows[top(self.vectors[rows] @ vector, k)]
        # A filter cuts the graph into pieces, and comparing with every vector is quicker than a Python callback.
        return top(self.vectors @ vector, k, allowed) if len(self) else np.empty(0, np.intp)

    def save(self, path: Path) -> None:
        """Write the graph."""
        with replacing(path) as draft:
            self.hnsw.save_index(str(draft))


def _build(vectors: Floats) -> hnswlib.Index:
    graph = hnswlib.Index("ip", vectors.shape[1])
    graph.init_index(len(vectors), M=NEIGHBOURS, ef_construction=BUILD_BREADTH, random_seed=0)
    for start in range(0, len(vectors), INSERT_BATCH):
        graph.add_items(vectors[start : start + INSERT_BATCH], num_threads=1)  # threads would race to link
    return graph


def _read(path: Path, vectors: Floats) -> hnswlib.Index | None:
    if not path.is_file() or path.stat().st_size <= vectors.nbytes:
        return None
    graph = hnswlib.Index("ip", vectors.shape[1])
    try:
        graph.load_index(str(path))
    except RuntimeError:
        return None
    return graph if graph.element_count == len(vectors) else None
