"""Where the nodes of a picture stand, with x and y from 0 to 1."""

import igraph
import numpy as np
import polars as pl
from numpy.typing import NDArray

from siteanalysis.graph.structure import seeded

Points = NDArray[np.float64]

_CANVAS = np.array([860.0, 440.0])  # a typical picture, in pixels
_MOST_UPRIGHT = 15  # nodes of a tree that is drawn from the top down
_MOST_SPREAD = 400  # nodes; spreading compares every pair


def arrange(shape: str, nodes: pl.DataFrame, edges: pl.DataFrame) -> pl.DataFrame:
    """The nodes with `x` and `y`, as a "web", a "tree" or a "star". Edges join rows; a tree's point outwards."""
    if nodes.height < 2:
        return nodes.with_columns(x=0.5, y=0.5)
    graph = igraph.Graph(nodes.height, edges.select("source", "target").rows(), directed=True)
    if shape == "star":
        points = _star(graph)
    else:
        points = _fitted(_tree(graph) if shape == "tree" else _web(graph))
        if nodes.height <= _MOST_SPREAD:
            points = _spread(points * _CANVAS, nodes["radius"].to_numpy()) / _CANVAS
    return nodes.with_columns(x=points[:, 0].round(4), y=points[:, 1].round(4))


def _web(graph: igraph.Graph) -> Points:
    # Islands are tied to the best-linked node, or they would drift off and squeeze the rest into a corner.
    graph = graph.as_undirected()
    hub = int(np.argmax(graph.degree()))
    graph.add_edges([(hub, part[0]) for part in graph.connected_components() if hub not in part])
    with seeded():
        start = graph.layout_kamada_kawai()
        points = np.array(graph.layout_fruchterman_reingold(seed=start.coords, niter=300, start_temp=0.5).coords)
    points -= points.mean(axis=0)
    points = points @ np.linalg.svd(points, full_matrices=False)[2].T  # the long way lies across
    # Halfway to even spacing, so that a few long chains do not take most of the room.
    evened: Points = _fitted(points) + _fitted(points.argsort(axis=0).argsort(axis=0).astype(float)) * (
        len(points) > 12
    )
    return evened


def _tree(graph: igraph.Graph) -> Points:
    roots = graph.vs.select(_indegree=0).indices
    points = np.array(graph.layout_reingold_tilford(root=roots).coords)
    if graph.vcount() <= _MOST_UPRIGHT:
        return points
    # Bent into rings whose room follows their number of nodes, so that one long chain does not squeeze the rest.
    _, levels, sizes = np.unique(points[:, 1], return_inverse=True, return_counts=True)
    radii = np.cumsum(np.sqrt(sizes - 0.9)) * (sizes.cumsum() > 1)
    angles = 2 * np.pi * points[:, 0] / (np.ptp(points[:, 0]) + 1)
    return np.column_stack([radii[levels] * np.cos(angles), radii[levels] * np.sin(angles)])


def _star(graph: igraph.Graph) -> Points:
    """Node 0 in the middle, what links to it on the left, and what it links to on the right."""
    before, after = set(graph.predecessors(0)), set(graph.successors(0))
    left, right = sorted(before - after), sorted(after - before)
    for node in sorted(before & after):
        min(left, right, key=len).append(node)
    points = np.full((graph.vcount(), 2), 0.5)
    for side, sign in ((left, -1), (right, 1)):
        heights = (np.arange(len(side)) + 0.5) / max(len(side), 1)
        points[side] = np.column_stack([0.5 + sign * (0.3 - 0.3 * (heights - 0.5) ** 2), heights])
    return points


def _fitted(points: Points) -> Points:
    spans = np.ptp(points, axis=0)
    fitted: Points = np.divide(points - points.min(axis=0), spans, out=np.full_like(points, 0.5), where=spans > 1e-3)
    return fitted


def _spread(points: Points, radii: Points) -> Points:
    """Push apart the nodes that are too close. The fewer they are, the more room each gets for its label."""
    points = points + np.random.default_rng(0).normal(0, 0.01, points.shape)
    needed = radii[:, None] + radii + np.clip(1300 / len(points), 8, 80)
    for _ in range(60):
        offsets = points[:, None] - points
        distances = np.hypot(offsets[..., 0], offsets[..., 1]) + 1e-9
        overlaps = np.maximum(needed - distances, 0)
        np.fill_diagonal(overlaps, 0)
        if overlaps.max() < 1:
            break
        points = np.clip(points + (offsets * (overlaps / distances / 2)[..., None]).sum(axis=1), 0, _CANVAS)
    return points
