"""Pictures, widgets and the report."""

import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, cast

from siteanalysis.front.asking import Asking

if TYPE_CHECKING:
    import altair as alt

    from siteanalysis.answers.models import Llm
    from siteanalysis.site import Site
    from siteanalysis.views.digest import Digest
    from siteanalysis.views.explorer import Explorer
    from siteanalysis.views.picture import Picture


class Showing(Asking):
    def __repr__(self) -> str:
        return f"Site {self.stats}"

    def _repr_html_(self) -> str:
        from siteanalysis.views.cards import site_html

        return site_html(self._digest)

    def plot(
        self,
        kind: str = "links",
        around: str | None = None,
        *,
        size: str = "pagerank",
        color: str | None = None,
        group: str | None = "auto",
        navigation: bool = False,
        max_nodes: int = 150,
        height: int = 520,
    ) -> "Picture":
        """Draw the "links", the crawl "tree", the "folders", or the neighbourhood `around` a page's URL or path.

        `size` is a numeric column of `graph.nodes`. `color` is "folder", "status", "depth", "community", "topic" or
        another column; by default the folder, unless the site has only one. The link graph leaves out site-wide
        `navigation`, and past `max_nodes` pages it draws a node for each `group`: "folder" or "community", or None
        for the highest-ranked pages. The picture says what it left out.
        """
        from siteanalysis.views.picture import draw

        return draw(
            self._analysis,
            kind,
            around,
            size=size,
            color=color,
            group=group,
            navigation=navigation,
            topics=self.topics,
            max_nodes=max_nodes,
            height=height,
        )

    def chart(self, name: str) -> "alt.Chart":
        """An Altair chart of "depth", "status", "response_time", "pagerank", "findings" or "topics"."""
        from siteanalysis.views.charts import build

        return build(self._digest, name)

    def explore(
        self, tab: str | None = None, *, url: str | None = None, llm: "Llm | None" = None, earlier: "Site | None" = None
    ) -> "Explorer":
        """Widgets for Jupyter. The result's `selection` is a frame of the rows that the open tab shows.

        `tab` shows one alone: "overview", "pages", "page", "graph", "audit", "ask" or "changes". `url` is the page to
        open, `llm` the model that answers, and `earlier` the crawl to compare with in place of the store's snapshots.
        """
        from siteanalysis.views.explorer import Explorer

        return Explorer(self._digest, tab, url, llm, earlier)

    def report(self, path: str | os.PathLike[str], *, earlier: "Site | None" = None) -> Path:
        """Write one HTML file that needs no network: the summary, findings, link graph and leading pages.

        It lists the changes since `earlier`, or since the previous snapshot if the site has a store.
        """
        from siteanalysis.views.reporting import write_report

        return write_report(self._digest, path, earlier)

    @cached_property
    def _digest(self) -> "Digest":
        from siteanalysis.views.digest import Digest

        return Digest(cast("Site", self))
