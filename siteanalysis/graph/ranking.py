"""PageRank, HITS and link roles.

These work on the edge arrays themselves. Every audit needs them, and an igraph copy of twenty million edges alone takes
over a gigabyte to build.
"""

from collections.abc import Callable

import numpy as np
import polars as pl
from numpy.typing import NDArray

Vector = NDArray[np.float64]

DAMPING = 0.85
_TOLERANCE = 1e-12
_EDGES_AT_ONCE = 1 << 20
_KRYLOV_SIZE = 20
_RESTARTS = 50


class Matrix:
    """The weighted adjacency matrix of `schemas.EDGES`."""

    def __init__(self, size: int, edges: pl.DataFrame) -> None:
        self.size = size
        self._sources, self._targets = edges["source"].to_numpy(), edges["target"].to_numpy()
        self._weights = None if (edges["weight"] == 1).all() else edges["weight"].to_numpy()

    def forward(self, values: Vector) -> Vector:
        """For each node, the weighted sum of the values of those that link to it."""
        return self._carry(values, self._sources, self._targets)

    def backward(self, values: Vector) -> Vector:
        """For each node, the weighted sum of the values of those that it links to."""
        return self._carry(values, self._targets, self._sources)

    def _carry(self, values: Vector, starts: NDArray[np.uint32], ends: NDArray[np.uint32]) -> Vector:
        sums = np.zeros(self.size)
        for first in range(0, len(starts), _EDGES_AT_ONCE):
            part = slice(first, first + _EDGES_AT_ONCE)
            carried = values.take(starts[part])
            if self._weights is not None:
                carried *= self._weights[part]
            sums += np.bincount(ends[part], carried, self.size)
        return sums


def pagerank(matrix: Matrix) -> pl.DataFrame:
    """`pagerank` and `pagerank_score` of each row. A node without links shares its rank among all."""
    size = max(matrix.size, 1)
    totals = matrix.backward(np.ones(matrix.size))
    shares = np.divide(DAMPING, totals, out=np.zeros(matrix.size), where=totals > 0)
    ranks, change = np.full(matrix.size, 1 / size), 1.0
    while change > _TOLERANCE:  # it shrinks by the damping factor, or faster
        passed = matrix.forward(ranks * shares)
        passed += (1 - passed.sum()) / size
        ranks, change = passed, np.abs(passed - ranks).sum()
    rank = pl.col("pagerank")
    spread = rank.max() - rank.min()
    score = pl.when(spread > _TOLERANCE).then((rank - rank.min()) / spread * 100).otherwise(100.0)
    return pl.DataFrame({"pagerank": ranks}).with_columns(pagerank_score=score.round(10))


def hits(matrix: Matrix) -> pl.DataFrame:
    """`authority_score`, `hub_score` and `link_role` of each row."""
    authorities = _unit(matrix.forward(np.ones(matrix.size)))
    if authorities.any():
        authorities = _unit(_leading_eigenvector(lambda v: matrix.forward(matrix.backward(v)), authorities))
    scores = pl.DataFrame({"authority_score": authorities, "hub_score": _unit(matrix.backward(authorities))})
    # Pages with the same links must fall on the same side of the median, whatever the rounding errors.
    authority, hub = (pl.col(name).round(9) for name in scores.columns)
    cited, citing = authority > authority.median(), hub > hub.median()
    role = (
        pl.when(cited & citing)
        .then(pl.lit("power"))
        .when(cited)
        .then(pl.lit("authority"))
        .when(citing)
        .then(pl.lit("hub"))
        .when((authority > 0) & (hub > 0))
        .then(pl.lit("balanced"))
        .otherwise(pl.lit("peripheral"))
    )
    return scores.with_columns(link_role=role)


def _unit(vector: Vector) -> Vector:
    length = np.linalg.norm(vector)
    return np.where(vector > length * _TOLERANCE, vector / (length or 1), 0.0)


def _leading_eigenvector(multiply: Callable[[Vector], Vector], vector: Vector) -> Vector:
    """Lanczos's method: repeated multiplication alone needs thousands of steps when two sections are about as dense."""
    for _ in range(_RESTARTS):
        basis = np.empty((_KRYLOV_SIZE + 1, len(vector)))
        basis[0] = vector
        projected = np.zeros((_KRYLOV_SIZE, _KRYLOV_SIZE))
        for size in range(1, _KRYLOV_SIZE + 1):
            product, known = multiply(basis[size - 1]), basis[:size]
            projected[size - 1, :size] = known @ product
            product -= projected[size - 1, :size] @ known
            product -= (known @ product) @ known  # the first pass leaves rounding errors
            values, vectors = np.linalg.eigh(projected[:size, :size])
            rest = np.linalg.norm(product)
            if converged := rest * abs(vectors[-1, -1]) <= values[-1] * _TOLERANCE:
                break
            basis[size] = product / rest
        vector = vectors[:, -1] @ known
        if converged:
            break
    return vector if vector.sum() > 0 else -vector
