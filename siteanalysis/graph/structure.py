"""Reachability, paths, centrality and communities, on igraph. Nodes are row numbers."""

import random
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

if TYPE_CHECKING:
    import igraph

# Betweenness visits every edge once for each source, so larger graphs get a sample of sources.
_EDGE_VISITS = 200_000_000
_FEWEST_SOURCES = 32
_RANDOMNESS = threading.RLock()


@contextmanager
def seeded() -> Iterator[None]:
    """Make igraph repeatable. It draws from the `random` module, whose state is put back afterwards."""
    with _RANDOMNESS:
        state = random.getstate()
        random.seed(0)
        try:
            yield
        finally:
            random.setstate(state)


def build(size: int, edges: pl.DataFrame) -> "igraph.Graph":
    """A directed graph of `source` and `target` rows."""
    import igraph  # slow to import, and broken links and edges do without it

    # Given an array, igraph would first make a list of all its rows.
    parts = edges.select("source", "target").iter_slices(1 << 16)
    pairs = chain.from_iterable(zip(*(column.to_list() for column in part), strict=True) for part in parts)
    return igraph.Graph(size, pairs, directed=True)


def clicks(size: int, links: pl.DataFrame, free: pl.DataFrame, seeds: Sequence[int]) -> pl.Series:
    """The fewest `links` from any seed to each row, or null. Steps in `free` cost nothing."""
    start = pl.DataFrame({"source": [size] * len(seeds), "target": seeds}, free.schema)
    graph = build(size + 1, pl.concat([links.select(free.columns), free, start]))
    costs = [1] * links.height + [0] * (free.height + start.height)
    return pl.Series("depth", graph.distances(size, weights=costs)[0][:size], pl.Float64).cast(pl.Int32, strict=False)


def shortest_path(graph: "igraph.Graph", redirecting: pl.Series, start: int, end: int) -> list[int]:
    """The rows on a path with the fewest clicks, or none. Leaving a row that redirects is not a click."""
    if end not in graph.subcomponent(start, mode="out"):
        return []
    costs = np.repeat(~redirecting.to_numpy(), graph.outdegree()).tolist()  # edges are sorted by source
    return list(graph.get_shortest_path(start, end, weights=costs))


def betweenness(graph: "igraph.Graph") -> pl.Series:
    """How many shortest paths between other nodes pass through each node."""
    size = graph.vcount()
    count = max(_EDGE_VISITS // (graph.ecount() + size + 1), _FEWEST_SOURCES)
    if count >= size:
        return pl.Series("betweenness", graph.betweenness(), pl.Float64)
    sources = random.Random(0).sample(range(size), count)
    return pl.Series("betweenness", np.multiply(graph.betweenness(sources=sources), size / count))


def components(graph: "igraph.Graph") -> pl.DataFrame:
    """`component`, joined by links in either direction, and `strong_component`, whose pages all reach each other."""
    modes = {"component": "weak", "strong_component": "strong"}
    return pl.DataFrame({name: _by_size(graph.connected_components(mode).membership) for name, mode in modes.items()})


def communities(graph: "igraph.Graph") -> pl.Series:
    """The Leiden community of each row, by modularity. A link counts for both its ends."""
    if not any(graph.es["weight"]):
        return _by_size(range(graph.vcount())).alias("community")
    with seeded():
        found = graph.as_undirected(combine_edges="sum").community_leiden("modularity", "weight", n_iterations=4)
    return _by_size(found.membership).alias("community")


def _by_size(labels: Sequence[int]) -> pl.Series:
    """Renumber groups from 0, the largest first, and then in order of appearance."""
    _, first, inverse, sizes = np.unique(labels, return_index=True, return_inverse=True, return_counts=True)
    return pl.Series(np.lexsort((first, -sizes)).argsort()[inverse], dtype=pl.Int64)
