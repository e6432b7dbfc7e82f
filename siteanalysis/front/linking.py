"""The link graph."""

from functools import cached_property
from typing import TYPE_CHECKING

from siteanalysis.front.reading import Reading

if TYPE_CHECKING:
    from siteanalysis.graph import Graph
    from siteanalysis.graph.analysis import Analysis


class Linking(Reading):
    @cached_property
    def _analysis(self) -> "Analysis":
        from siteanalysis.graph.analysis import Analysis
        from siteanalysis.graph.likeness import Texts

        return Analysis(self._capture, Texts(self._content))

    @cached_property
    def graph(self) -> "Graph":
        """The pages and links as a graph, with ranks and findings. Changing it leaves the site's frames as they are."""
        from siteanalysis.graph import Graph

        return Graph(self._analysis)
