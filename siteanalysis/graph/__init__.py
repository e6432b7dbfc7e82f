"""The link graph: ranks, paths, orphans, broken links, duplicates, soft 404s and traps."""

from siteanalysis.graph.model import Graph

__all__ = ["Graph"]
