"""Point it at a website: get Polars frames, a link graph, an audit and cited answers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from siteanalysis.version import __version__

if TYPE_CHECKING:
    from siteanalysis.answers import Answer
    from siteanalysis.auditing import Check, checks
    from siteanalysis.crawler import Crawler, crawl
    from siteanalysis.demo import demo_site
    from siteanalysis.depth_search import DepthSearchGraph
    from siteanalysis.graph import Graph
    from siteanalysis.history import diff, load, snapshots
    from siteanalysis.launcher import explore
    from siteanalysis.many import crawl_many
    from siteanalysis.site import Site, search
    from siteanalysis.views.picture import plot

# Names load on first use, so that a parsing process starts without Polars, and a script without widgets.
_HOMES = {
    "Answer": "answers",
    "Check": "auditing",
    "Crawler": "crawler",
    "DepthSearchGraph": "depth_search",
    "Graph": "graph",
    "Site": "site",
    "checks": "auditing",
    "crawl": "crawler",
    "crawl_many": "many",
    "demo_site": "demo",
    "diff": "history",
    "explore": "launcher",
    "load": "history",
    "plot": "views.picture",
    "search": "site",
    "snapshots": "history",
}

__all__ = [
    "Answer",
    "Check",
    "Crawler",
    "DepthSearchGraph",
    "Graph",
    "Site",
    "__version__",
    "checks",
    "crawl",
    "crawl_many",
    "demo_site",
    "diff",
    "explore",
    "load",
    "plot",
    "search",
    "snapshots",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'siteanalysis' has no attribute {name!r}")
    return getattr(import_module(f"siteanalysis.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
