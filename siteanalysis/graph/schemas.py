"""The columns that a node has beyond those of `pages`."""

from typing import Any

import polars as pl

from siteanalysis.frames.schemas import PAGES

# These follow from the links, so a value that a user or a file states lasts only until the links change.
FROM_LINKS: dict[str, Any] = {
    "in_links": pl.Int32,  # distinct nodes with an edge to this one
    "out_links": pl.Int32,
    "pagerank": pl.Float64,  # damping 0.85; sums to 1
    "pagerank_score": pl.Float64,  # scaled from 0 for the lowest to 100 for the highest
    "authority_score": pl.Float64,  # HITS, with unit Euclidean length
    "hub_score": pl.Float64,
    "link_role": pl.String,  # power, authority, hub, balanced or peripheral
    "broken_links": pl.List(pl.String),  # distinct targets, with the #fragment where that is the fault
    "orphan_score": pl.Float64,  # 0-100
}

FROM_CONTENT: dict[str, Any] = {
    "simhash": pl.String,  # 64 bits, in decimal
    "unique_token_ratio": pl.Float64,  # distinct words over all words of the main text
    "thin_content_score": pl.Float64,  # 0-100
    "external_link_ratio": pl.Float64,  # links to other sites over all links
    "soft404_score": pl.Float64,  # 0-1
    "soft404_signals": pl.List(pl.String),
    "crawl_trap_flag": pl.Boolean,
    "crawl_trap_risk": pl.Float64,  # 0-1
    "duplicate_cluster_id": pl.String,
    "duplicate_type": pl.String,  # exact, near, template_heavy or none
    "is_cluster_primary": pl.Boolean,  # the representative of its duplicate cluster
    "is_collapsed": pl.Boolean,
    "collapse_into": pl.String,
    "cluster_id": pl.Int64,  # of its content cluster
}

NODES = pl.Schema({**PAGES, **FROM_LINKS, **FROM_CONTENT})

# Ends are row numbers of the nodes, which are also igraph's vertex ids. Sorted.
EDGES = pl.Schema({"source": pl.UInt32, "target": pl.UInt32, "weight": pl.Float64})

DUPLICATE_CLUSTERS = pl.Schema(
    {"id": pl.String, "type": pl.String, "size": pl.Int64, "representative": pl.String, "severity": pl.String}
)
CONTENT_CLUSTERS = pl.Schema(
    {"id": pl.Int64, "count": pl.Int64, "primary_url": pl.String, "risk": pl.String, "shared_path_prefix": pl.String}
)
