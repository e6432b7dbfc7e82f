"""Links that a site lacks: to its weakly linked pages, from pages on the same subject."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from siteanalysis.graph.ranking import DAMPING
from siteanalysis.graph.terms import PAGINATION
from siteanalysis.retrieval.chunking import MAX_CHARS
from siteanalysis.retrieval.corpus import MOSTLY
from siteanalysis.retrieval.embedder import Floats
from siteanalysis.retrieval.likeness import Likeness
from siteanalysis.retrieval.vectors import top

if TYPE_CHECKING:
    from siteanalysis.graph.analysis import Analysis

SCHEMA = pl.Schema(
    {
        "source": pl.String,  # the page to edit
        "target": pl.String,  # the weakly linked page
        "anchor": pl.String,  # text for the link: the target's title without the site's name
        "passage": pl.String,  # the paragraph of the source that is closest to the target
        "fragment": pl.String,  # where that paragraph's section is
        "similarity": pl.Float64,
        "in_links": pl.Int32,  # pages that link to the target now
        "pagerank_gain": pl.Float64,  # of the target, if this one link is added
    }
)
RELATED = 0.3  # below this cosine a link would be beside the point
TARGETS = 1000  # the weakest pages, among which the closest matches are sought
SHORTEST_PASSAGE = 40
THIN_WORDS = 50
_NEED = ("reached", "thin", "in_links")  # sorted by these, the pages that need a link most come first


def suggest(likeness: Likeness, blocks: pl.DataFrame, graph: "Analysis", k: int) -> pl.DataFrame:
    """`SCHEMA`, a row for each of up to k targets: by need, and then the closest match first."""
    # A copy needs a canonical rather than links, and what page 2 of a list shows moves on.
    copies = graph.duplicates.filter(pl.col("type") != "template_heavy", pl.col("url") != pl.col("representative"))
    lasting = (
        pl.col("indexable") & ~pl.col("id").is_in(copies["id"].implode()) & ~pl.col("url").str.contains(PAGINATION)
    )
    nodes = graph.pages.select("id", "depth", "nofollow", lasting=lasting).with_row_index("node")
    nodes = nodes.with_columns(graph.degrees["in_links"], graph.ranks["pagerank"])
    pages = likeness.pages.with_row_index("row").join(nodes, on="id", maintain_order="left")
    pages = pages.with_columns(reached=pl.col("depth").is_not_null(), thin=pl.col("words") < THIN_WORDS)
    prose = blocks.filter(
        "main",
        pl.col("kind").is_in(["paragraph", "item"]),
        pl.col("link_share") < MOSTLY,
        pl.col("text").str.len_chars() >= SHORTEST_PASSAGE,
    )
    pairs = _pairs(pages, likeness.vectors, pages["id"].is_in(prose["id"].implode()), graph, max(TARGETS, 2 * k))
    pairs = pairs.with_columns(pages[pairs["target"]].select(*_NEED))
    pairs = pairs.sort(*_NEED, -pl.col("similarity"), maintain_order=True).head(k)
    if pairs.is_empty():
        return SCHEMA.to_frame()
    sources, targets = pages[pairs["source"]], pages[pairs["target"]]
    return (
        pairs.with_columns(
            *_passages(sources, targets, prose, likeness.sketch),
            source=sources["url"],
            target=targets["url"],
            anchor=targets["topic"],
            pagerank_gain=_gains(graph, sources["node"].to_numpy(), targets["node"].to_numpy()),
        )
        .select(SCHEMA.names())
        .cast(SCHEMA)
    )


def _pairs(pages: pl.DataFrame, vectors: Floats, has_prose: pl.Series, graph: "Analysis", most: int) -> pl.DataFrame:
    """For each weak page, the most similar one that visitors can reach and that does not link to it yet."""
    depth, in_links = pl.col("depth"), pl.col("in_links")
    weak = pages.filter("lasting", depth.is_null() | ((depth > 0) & (in_links <= in_links.median())))
    weak = weak.sort(*_NEED, "pagerank", maintain_order=True).head(most)
    able = (pages["reached"] & pages["lasting"] & ~pages["nofollow"] & has_prose).to_numpy()
    # A link through a redirect, or to a variant, leads to the page too.
    aliases = pl.concat(graph.pages.select(alias="id", url=name) for name in ("final_url", "canonical"))
    linking = (
        graph.capture.scan("links")
        .join(aliases.join(weak.select("url", "row"), on="url").unique().lazy(), left_on="target", right_on="alias")
        .join(pages.lazy().select(source="id", source_row="row"), on="source")
        .group_by("row")
        .agg(pl.col("source_row").unique())
        .collect()
    )
    linked_from = dict(linking.iter_rows())
    pairs = []
    for targets in weak.select("row").iter_slices(100):
        for target, near in zip(targets["row"], vectors[targets["row"]] @ vectors.T, strict=True):
            allowed = able & (near >= RELATED)
            allowed[[target, *linked_from.get(target, ())]] = False
            pairs += [(source, target, near[source]) for source in top(near, 1, allowed)]
    return pl.DataFrame(pairs, {"source": pl.Int64, "target": pl.Int64, "similarity": pl.Float64}, orient="row")


def _passages(
    sources: pl.DataFrame, targets: pl.DataFrame, prose: pl.DataFrame, sketch: Callable[[pl.Series], Floats]
) -> pl.DataFrame:
    options = sources.select("id").with_row_index("pair").join(prose, on="id", maintain_order="left_right")
    vectors = sketch(pl.concat([targets["summary"], options["text"]]))
    fit = np.einsum("ij,ij->i", vectors[targets.height :], vectors[options["pair"]])
    best = options.with_columns(fit=fit).filter(pl.col("fit").rank("ordinal", descending=True).over("pair") == 1)
    return best.select("fragment", passage=pl.col("text").str.head(MAX_CHARS))


def _gains(graph: "Analysis", sources: NDArray[Any], targets: NDArray[Any]) -> NDArray[np.float64]:
    """The PageRank that each target gains from its link alone.

    PageRank is proportional to the x that solves x = 1 + Mx. A new link changes one column of M, so by the
    Sherman-Morrison formula one more right-hand side for each link gives its exact effect.
    """
    size, links = graph.pages.height, np.arange(len(sources))
    starts, ends = graph.edges["source"].to_numpy(), graph.edges["target"].to_numpy()
    out = np.bincount(starts, minlength=size)
    passing = csr_array((DAMPING / out[starts], (ends, starts)), shape=(size, size))
    change = -passing[:, sources].toarray()
    change[targets, links] += DAMPING
    term = np.column_stack([np.ones(size), change / (out[sources] + 1)])
    solution = term.copy()
    for _ in range(int(np.log(1e-7) / np.log(DAMPING))):
        term = passing @ term
        solution += term
    before, effect = solution[:, 0], solution[:, 1:]
    after = before[:, None] + effect * before[sources] / (1 - effect[sources, links])
    return np.asarray(after[targets, links] / after.sum(axis=0) - before[targets] / before.sum())
