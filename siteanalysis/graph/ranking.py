"""PageRank, HITS and link roles."""

import warnings

import numpy as np
import polars as pl
from numpy.typing import NDArray

from siteanalysis.graph import structure

Vector = NDArray[np.float64]

DAMPING = 0.85
_STEPS = 200
_NOISE = 1e-12


def rank(size: int, edges: pl.DataFrame) -> pl.DataFrame:
    """`pagerank`, `pagerank_score`, `authority_score`, `hub_score` and `link_role` of each row.

    They share one bare graph that is then let go: twenty million edges take a gigabyte in igraph.
    """
    graph = structure.build(size, edges)
    weights = None if (edges["weight"] == 1).all() else edges["weight"].to_list()
    ranks = pl.Series("pagerank", graph.pagerank(damping=DAMPING, weights=weights), pl.Float64)
    authorities = again = np.zeros(size)
    if edges["weight"].sum():
        with structure.seeded(), warnings.catch_warnings():
            warnings.simplefilter("ignore", RuntimeWarning)  # that many scores are zero, as on any site with leaves
            authorities, again = (_unit(np.abs(graph.authority_score(weights=weights))) for _ in range(2))
    del graph
    authorities = _without_ties(authorities, again, edges)
    hubs = _unit(_carry(authorities, edges, "target", "source"))
    value = pl.col("pagerank")
    spread = value.max() - value.min()
    score = pl.when(spread > _NOISE).then((value - value.min()) / spread * 100).otherwise(100.0)
    scaled = ranks.to_frame().with_columns(pagerank_score=score.round(10))
    return scaled.hstack(_with_roles(pl.DataFrame({"authority_score": authorities, "hub_score": hubs})))


def _without_ties(found: Vector, again: Vector, edges: pl.DataFrame) -> Vector:
    """Where separate sections tie, as in a ring, igraph favours some at random. Iterating from equal hubs is fair."""

    def step(authorities: Vector) -> Vector:
        return _carry(_carry(authorities, edges, "target", "source"), edges, "source", "target")

    equal = np.ones(len(found))
    # No section's eigenvalue exceeds its largest row sum, so most sections that scored nothing cannot tie.
    rivals = (found == 0) & (step(equal) >= np.linalg.norm(step(found)) * (1 - 1e-9))
    if rivals.any() or not np.allclose(found, again, atol=1e-7):
        fair = _unit(_carry(equal, edges, "source", "target"))
        for _ in range(_STEPS):
            fair, before = _unit(step(fair)), fair
            if np.allclose(fair, before, rtol=0, atol=_NOISE):
                return fair
    return found


def _carry(values: Vector, edges: pl.DataFrame, start: str, end: str) -> Vector:
    """For each node at the `end` of edges, the weighted sum of the values at their `start`."""
    carried = values[edges[start].to_numpy()] * edges["weight"].to_numpy()
    return np.bincount(edges[end].to_numpy(), carried, len(values)).astype(np.float64)


def _with_roles(scores: pl.DataFrame) -> pl.DataFrame:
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
    return np.where(vector > length * _NOISE, vector / (length or 1), 0.0)
