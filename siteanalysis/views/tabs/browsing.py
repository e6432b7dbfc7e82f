"""The tabs about pages: the overview, the list, one page, and the graph."""

from collections.abc import Callable
from functools import partial

import ipywidgets as widgets
import polars as pl
from markupsafe import Markup

from siteanalysis.views import queries, tallies
from siteanalysis.views.markup import short
from siteanalysis.views.palette import STATUSES
from siteanalysis.views.panel import Panel, Step, Table, button, on_change, text_box
from siteanalysis.views.tabs.base import Context, Tab


def _stages(tab: Tab, draw: Callable[[bool], Markup]) -> list[Step]:
    """While the audit has yet to run, what needs none is shown first."""
    return [partial(draw, audited) for audited in ([True] if tab.digest.is_audited else [False, True])]


class Overview(Tab):
    title = "Overview"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.controls, self.panel = [], Panel(context.actions)
        self.panel.show(*_stages(self, self._draw))

    def _draw(self, audited: bool) -> Markup:
        return self.context.render("overview.html", **self.digest.overview(audited=audited))


class Pages(Tab):
    title = "Pages"
    panel: Table

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        depths = tallies.depth(self.digest.site.pages)["label"]
        self.text = text_box("Filter by URL or title")
        self.outcome = widgets.Dropdown(options={"Any status": ""} | {name: name for name in STATUSES})
        self.depth = widgets.Dropdown(
            options={"Any depth": ""} | {f"Depth {name}" if name[0].isdecimal() else name: name for name in depths}
        )
        self.controls = [self.text, self.outcome, self.depth]
        self.panel = Table("pages.html", context.actions, 12, home=self.digest.home)
        on_change(self._filter, *self.controls)
        self._filter()

    @property
    def selection(self) -> pl.DataFrame:
        return self.panel.frame

    def go(self, outcome: str = "", depth: str = "", text: str = "") -> None:
        self.text.value, self.outcome.value, self.depth.value = text, outcome, depth

    def _filter(self) -> None:
        self.panel.load(partial(queries.filter_pages, self.digest, *(each.value for each in self.controls)))


class Page(Tab):
    title = "Page"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.address = text_box("URL or path of a page", self._open)
        self.controls, self.panel = [self.address, button("Open", self._open)], Panel(context.actions)
        self.go(context.url or next(iter(self.digest.site.pages["url"]), ""))

    @property
    def selection(self) -> pl.DataFrame:
        return queries.find_page(self.digest, self._url)

    def go(self, url: str) -> None:
        self._url = self.address.value = url
        self.panel.show(*_stages(self, partial(self._draw, url)))

    def _open(self) -> None:
        self.go(self.address.value)

    def _draw(self, url: str, audited: bool) -> Markup:
        return self.context.render("page.html", **queries.page_details(self.digest, url, audited=audited))


class Graph(Tab):
    title = "Graph"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        kinds = {"Link graph": "links", "Crawl tree": "tree", "Folder tree": "folders", "Neighbourhood": "neighborhood"}
        sizes = {"PageRank": "pagerank", "links in": "in_links", "links out": "out_links", "words": "word_count"}
        colors = {f"Colour by {name}": name for name in ("folder", "status", "depth", "community", "topic")}
        self.kind = widgets.Dropdown(options=kinds)
        self.size = widgets.Dropdown(options={f"Size by {label}": name for label, name in sizes.items()})
        self.color = widgets.Dropdown(options={"Automatic colour": "", **colors})
        self.navigation = widgets.Checkbox(description="Navigation links", indent=False)
        self.around = text_box("URL or path of a page", self._redraw, context.url or self.digest.home)
        self.controls = [self.kind, self.size, self.color, self.navigation, self.around]
        self.panel = Panel(context.actions)
        self._drawn = pl.DataFrame()
        on_change(self._redraw, *self.controls[:-1])
        self._redraw()

    @property
    def selection(self) -> pl.DataFrame:
        self.panel.wait()
        return self._drawn

    def go(self, url: str) -> None:
        self.around.value, self.kind.value = short(url, self.digest.home), "neighborhood"
        self._redraw()

    def _redraw(self) -> None:
        kind = self.kind.value
        self.navigation.layout.display = None if kind == "links" else "none"
        self.around.layout.display = None if kind == "neighborhood" else "none"
        self.panel.show(self._draw)

    def _draw(self) -> Markup:
        kind = self.kind.value
        picture = self.digest.site.plot(
            kind,
            self.around.value if kind == "neighborhood" else None,
            size=self.size.value,
            color=self.color.value or None,
            navigation=self.navigation.value,
        )
        self._drawn = picture.nodes
        return self.context.render("picture.html", picture=picture)
