"""The explorer: tabs that are built when they are first opened."""

from functools import partial
from typing import TYPE_CHECKING, Any

import ipywidgets as widgets
import polars as pl

from siteanalysis.views.digest import Digest
from siteanalysis.views.markup import check_choice, render
from siteanalysis.views.panel import failure, styled, toolbar
from siteanalysis.views.queries import capture_of
from siteanalysis.views.tabs.base import Context, Tab
from siteanalysis.views.tabs.browsing import Graph, Overview, Page, Pages
from siteanalysis.views.tabs.questioning import Ask
from siteanalysis.views.tabs.reviewing import Audit, Changes

if TYPE_CHECKING:
    from siteanalysis.answers.models import Llm
    from siteanalysis.site import Site

TABS: dict[str, type[Tab]] = {
    "overview": Overview,
    "pages": Pages,
    "page": Page,
    "graph": Graph,
    "audit": Audit,
    "ask": Ask,
    "changes": Changes,
}


class Frame(widgets.VBox):  # type: ignore[misc]
    """The outermost box of a widget, which carries the stylesheet."""

    def __init__(self, *children: Any) -> None:
        super().__init__([styled(widgets.HTML(str(render("styled.html", body=""))), "sa-sheet"), *children])
        self.add_class("sa-explorer")


class Explorer(Frame):
    """The tabs of one site. Given one `tab`, it shows that alone, and adds any other that a link leads to."""

    def __init__(
        self,
        digest: Digest,
        tab: str | None = None,
        url: str | None = None,
        llm: "Llm | None" = None,
        earlier: "Site | None" = None,
    ) -> None:
        if tab is not None:
            check_choice("tab", tab, TABS)
        if url is not None:
            digest.site._capture.id_of(url)
        self.site = digest.site
        self._context = Context(digest, {name: partial(self.go, name) for name in TABS}, url, llm, capture_of(earlier))
        self._boxes: dict[str, Any] = {}
        self._built: dict[str, Tab] = {}
        self._strip = widgets.Tab()
        super().__init__(self._strip)
        self._add(*([tab] if tab else TABS))
        self._strip.observe(lambda _: self._build(self._current), "selected_index")
        self.go(tab or ("page" if url else "overview"))

    def __repr__(self) -> str:
        return f"Explorer of {self._context.digest.name}. Run this cell in Jupyter to use it."

    @property
    def selection(self) -> pl.DataFrame:
        """The rows of the open tab, after its filters: pages, findings, passages, changes or the nodes drawn."""
        return self._built[self._current].selection

    @property
    def tab(self) -> Any:
        """The open tab."""
        return self._built[self._current]

    def go(self, tab: str, *what: Any) -> Any:
        """Turn to a tab and return it, as `go("page", url)`, `go("graph", url)` or `go("audit", check)` do."""
        check_choice("tab", tab, TABS)
        if tab not in self._boxes:
            self._add(tab)
        self._strip.selected_index = list(self._boxes).index(tab)
        self._build(tab)
        if what:
            self._built[tab].go(*what)
        return self._built.get(tab)

    def wait(self) -> None:
        """Block until the open tab has finished its work."""
        self.tab.panel.wait()

    @property
    def _current(self) -> str:
        return list(self._boxes)[int(self._strip.selected_index or 0)]

    def _add(self, *names: str) -> None:
        self._boxes |= {name: widgets.VBox() for name in names}
        with self._strip.hold_sync():
            self._strip.children = list(self._boxes.values())
            self._strip.titles = [TABS[name].title for name in self._boxes]
        (self._strip.add_class if len(self._boxes) == 1 else self._strip.remove_class)("sa-alone")

    def _build(self, name: str) -> None:
        if name in self._built:
            return
        try:
            tab = self._built[name] = TABS[name](self._context)
        except (OSError, ValueError) as error:  # such as a store that was damaged after the crawl
            self._boxes[name].children = [widgets.HTML(str(render("panel.html", body=failure(error))))]
        else:
            self._boxes[name].children = [toolbar(*tab.controls), tab.panel] if tab.controls else [tab.panel]
