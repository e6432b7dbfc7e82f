"""Pages grouped by meaning, with a label for each group and a place on a map for each page."""

import warnings
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from siteanalysis.retrieval.embedder import Floats, unit
from siteanalysis.retrieval.words import UNSPACED, Terms

SCHEMA = pl.Schema(
    {"url": pl.String, "title": pl.String, "topic": pl.Int32, "label": pl.String, "x": pl.Float64, "y": pl.Float64}
)
MOST_TOPICS = 24
DIMENSIONS = 48
TRIES = 4
LABEL_WORDS = 3
TITLE_WEIGHT = 3
_LABEL_WORD = rf"\p{{Han}}{{2,4}}|[\p{{Katakana}}ー]{{2,}}|\p{{Hangul}}{{2,}}|[\p{{L}}\p{{M}}--{UNSPACED}]{{3,30}}"


def group(pages: pl.DataFrame, vectors: Floats, n: int | None, language: str) -> pl.DataFrame:
    """`SCHEMA` for pages with `url`, `title`, `topic` and `lead`: k-means, then each topic's most telling words."""
    if pages.is_empty():
        return SCHEMA.to_frame()
    points = unit(_principal(vectors, DIMENSIONS))
    topics = _cluster(points, n or min(MOST_TOPICS, max(2, round(np.sqrt(len(points) / 2)))))
    places = _places(points, topics)
    pages = pages.with_columns(name="topic", topic=topics, x=places[:, 0], y=places[:, 1])
    labels = _labels(pages, Terms(language))
    label = pl.col("topic").replace_strict(labels, default=pl.format("topic {}", "topic"), return_dtype=pl.String)
    return pages.with_columns(label=label).select(SCHEMA.names()).cast(SCHEMA)


def _principal(vectors: NDArray[Any], dimensions: int) -> NDArray[np.float64]:
    """Coordinates along the directions of most variance, padded with zeros if there are too few."""
    centred = vectors - vectors.mean(axis=0, dtype=np.float64)
    axes = np.linalg.eigh(centred.T @ centred)[1][:, : -dimensions - 1 : -1]
    return np.pad(centred @ axes, ((0, 0), (0, dimensions - axes.shape[1])))


def _cluster(points: Floats, n: int) -> NDArray[np.intp]:
    """The topic of each point. Topic 0 is the largest."""
    from scipy.cluster.vq import kmeans2

    n = min(n, len(np.unique(points.round(4), axis=0)))
    with warnings.catch_warnings(action="ignore"):  # a cluster that ends up empty is simply left out
        runs = [kmeans2(points, n, iter=20, minit="++", seed=seed) for seed in range(TRIES)]
    clusters = min(runs, key=lambda run: np.square(points - run[0][run[1]]).sum())[1]
    return np.argsort(np.argsort(-np.bincount(clusters), kind="stable")).take(np.asarray(clusters))


def _places(points: Floats, topics: NDArray[np.intp]) -> NDArray[np.float64]:
    """Each topic is a disc, as large as its share of the pages, near the topics that it is like."""
    sizes = np.bincount(topics)
    radii = np.sqrt(sizes / sizes.sum()) / 2
    centres = _principal(np.stack([points[topics == topic].mean(axis=0) for topic in range(len(sizes))]), 2)
    for _ in range(100):  # push apart the discs that overlap
        apart = centres[:, None] - centres
        distances = np.linalg.norm(apart, axis=2) + 1e-9
        overlaps = np.maximum(1.1 * (radii[:, None] + radii) - distances, 0)
        centres += (apart * (overlaps / distances / 4)[..., None]).sum(axis=1)
    places = centres[topics]
    for topic, radius in enumerate(radii):
        within = _principal(points[topics == topic], 2)
        places[topics == topic] += radius * within / max(np.linalg.norm(within, axis=1).max(), 1e-6)
    return places


def _labels(pages: pl.DataFrame, terms: Terms) -> dict[int, str]:
    """The words that many of a topic's pages hold, above all in their titles, and few other pages do."""
    held = pl.concat(
        pages.with_row_index("page")
        .select("page", "topic", word=pl.col(part).str.to_lowercase().str.extract_all(_LABEL_WORD).list.unique())
        .explode("word", empty_as_null=False)
        .with_columns(weight=pl.lit(weight))
        for part, weight in (("name", TITLE_WEIGHT), ("lead", 1))
    )
    best = (
        held.group_by("topic", "word")
        .agg(pl.col("weight").sum(), pages=pl.col("page").n_unique(), best=pl.col("weight").max())
        .with_columns(everywhere=pl.col("pages").sum().over("word"))
        .with_columns(score=pl.col("weight") * pl.col("best") * ((pages.height + 1) / pl.col("everywhere")).log())
        .with_columns(pl.col("score") * (pl.col("pages") / pl.col("everywhere")).sqrt() * pl.col("pages").log1p())
        .sort("score", "word", descending=[True, False])
        .group_by("topic", maintain_order=True)
        .agg(pl.col("word").head(3 * LABEL_WORDS))
    )
    labels = {}
    for topic, words in best.iter_rows():
        by_stem: dict[tuple[str, ...], str] = {}
        for word in words:
            by_stem.setdefault(tuple(terms.of(word)), word)
        labels[topic] = ", ".join(list(by_stem.values())[:LABEL_WORDS])
    return labels
