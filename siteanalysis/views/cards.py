"""What a site and a graph show under a cell."""

from typing import TYPE_CHECKING

from siteanalysis.views.digest import Digest
from siteanalysis.views.markup import standalone

if TYPE_CHECKING:
    from siteanalysis.graph.analysis import Analysis

MOST_AUDITED = 5000  # pages; the card of a larger site does not start an audit that nobody asked for


def site_html(digest: Digest) -> str:
    """What was crawled, why it stopped, its health, its top findings and what to try next."""
    site = digest.site
    is_quick = site.pages.height <= MOST_AUDITED or "_auditor" in vars(site)
    return standalone("site.html", **digest.headline(audited=is_quick))


def graph_html(analysis: "Analysis") -> str:
    """The size of a graph, and its leading nodes."""
    nodes = analysis.pages.select("url", "title").with_columns(
        analysis.ranks["pagerank"], *analysis.degrees.select("in_links", "out_links")
    )
    return standalone(
        "graph.html",
        home=next(iter(nodes["url"]), ""),
        nodes=nodes.height,
        edges=analysis.edges.height,
        unlinked=(nodes["in_links"] == 0).sum(),
        ends=(nodes["out_links"] == 0).sum(),
        leaders=nodes.sort("pagerank", descending=True, nulls_last=True, maintain_order=True).head(5).to_dicts(),
        coverage=analysis.capture.stats.coverage,
    )
