"""PageRank, HITS and link roles."""

import warnings

import numpy as np
import polars as pl
from numpy.typing import NDArray

from siteanalysis.graph import structure

DAMPING = 0.85
_NOISE = 1e-12


def rank(size: int, edges: pl.DataFrame) -> pl.DataFrame:
    """`pagerank`, `pagerank_score`, `authority_score`, `hub_score` and `link_role` of each row.

    They share one bare graph that is then let go: twenty million edges take a gigabyte in igraph.
    """
    graph = structure.build(size, edges)
    weights = None if (edges["weight"] == 1).all() else edges["weight"].to_list()
    ranks = pl.Series("pagerank", graph.pagerank(damping=DAMPING, weights=weights), pl.Float64)
    authorities = np.zeros(size)
    if edges["weight"].sum():
        with structure.seeded(), warnings.catch_warnings():
            warnings.simplefilter("ignore", RuntimeWarning)  # that many scores are zero, as on any site with leaves
            authorities, again = (_unit(np.abs(graph.authority_score(weights=weights))) for _ in range(2))
        if not np.allclose(authorities, again, atol=1e-7):
            authorities = _evened(authorities, edges)
    del graph
    # Hubs follow from these authorities. Solved apart, the two could pick different ones of several equal sections.
    passed = authorities[edges["target"].to_numpy()] * edges["weight"].to_numpy()
    hubs = _unit(np.bincount(edges["source"].to_numpy(), passed, size))
    value = pl.col("pagerank")
    spread = value.max() - value.min()
    score = pl.when(spread > _NOISE).then((value - value.min()) / spread * 100).otherwise(100.0)
    scaled = ranks.to_frame().with_columns(pagerank_score=score.round(10))
    return scaled.hstack(_with_roles(pl.DataFrame({"authority_score": authorities, "hub_score": hubs})))


def _evened(authorities: NDArray[np.float64], edges: pl.DataFrame) -> NDArray[np.float64]:
    """Where separate sections tie, igraph mixes them at random. Mix them as iterating from equal hubs would."""
    size = len(authorities)
    sides = structure.build(2 * size, edges.with_columns(pl.col("source") + size))
    section = np.array(sides.connected_components("weak").membership[:size])
    start = np.bincount(edges["target"].to_numpy(), edges["weight"].to_numpy(), size)
    along, squares = (np.bincount(section, authorities * other) for other in (start, authorities))
    return _unit(authorities * np.divide(along, squares, out=np.zeros(len(along)), where=squares > _NOISE)[section])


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


def _unit(vector: NDArray[np.number]) -> NDArray[np.float64]:
    length = np.linalg.norm(vector)
    return np.where(vector > length * _NOISE, vector / (length or 1), 0.0)
