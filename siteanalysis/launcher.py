"""`sa.explore()`: from a URL form, through a crawl that can be stopped, to the explorer."""

import time
from functools import partial
from threading import Event
from typing import Any

import ipywidgets as widgets
import polars as pl
from markupsafe import Markup

from siteanalysis.crawler import Crawler
from siteanalysis.demo import demo_site
from siteanalysis.site import Site
from siteanalysis.views.explorer import Explorer, Frame
from siteanalysis.views.markup import render
from siteanalysis.views.panel import Panel, button, styled, text_box, toolbar


class Launcher(Frame):
    """A form that crawls. Once it has, `site` is the result and the explorer appears under it."""

    def __init__(self, source: str = "", llm: Any = None, **options: Any) -> None:
        limit = Crawler(**options).options.max_pages
        self.explorer: Explorer | None = None
        self._options, self._llm, self._stopping = options, llm, Event()
        self.address = text_box("https://example.com, or a folder of HTML", self.start, source)
        limits = sorted({100, 500, 2000, 10_000, limit or 500})
        self.limit = widgets.Dropdown(options={f"Up to {n:,} pages": n for n in limits} | {"Every page": 0})
        self.limit.value = limit or 0
        self._start = button("Crawl", self.start, button_style="primary")
        self._stop = button("Stop", self.stop, disabled=True)
        self.panel = Panel({"demo": self._try_demo})
        self._result = widgets.VBox()
        form = toolbar(self.address, self.limit, self._start, self._stop)
        super().__init__(styled(widgets.VBox([form, self.panel]), "sa-form"), self._result)
        self.panel.show(partial(render, "crawling.html", progress=None))

    def __repr__(self) -> str:
        return "A form that crawls a site and explores it. Run this cell in Jupyter to use it."

    @property
    def site(self) -> Site | None:
        """The latest crawl, or None before the first has ended."""
        return self.explorer.site if self.explorer else None

    @property
    def selection(self) -> pl.DataFrame:
        """The rows of the explorer's open tab."""
        if self.explorer is None:
            raise RuntimeError("nothing has been crawled yet; enter a URL and press Crawl")
        return self.explorer.selection

    def start(self) -> None:
        """Crawl what the form names, in the background, unless a crawl is running."""
        if not self._start.disabled:
            self._start.disabled, self._stop.disabled = True, False
            self._stopping.clear()
            self.panel.show(partial(self._crawl, self.address.value, self.limit.value or None))

    def stop(self) -> None:
        """End the crawl, and explore what it has."""
        self._stop.disabled = True
        self._stopping.set()

    def _try_demo(self) -> None:
        self.address.value = demo_site()
        self.start()

    def _crawl(self, source: str, limit: int | None) -> Markup:
        try:
            began = time.monotonic()
            crawl = Crawler(**self._options | {"max_pages": limit}).start(source)
            while not crawl.done():
                if is_stopping := self._stopping.is_set():
                    crawl.stop()
                seconds = time.monotonic() - began
                self.panel.put(render("crawling.html", progress=crawl.progress, seconds=seconds, stopping=is_stopping))
                time.sleep(0.15)
            self.explorer = crawl.result().explore(llm=self._llm)
            self._result.children = [self.explorer]
        finally:
            self._start.disabled, self._stop.disabled = False, True
        return Markup()


def explore(site: Site | str | None = None, **options: Any) -> Explorer | Launcher:
    """Explore a site in Jupyter. With none, or with a URL, start from a form that crawls.

    The options are those of `Site.explore` for a site. For the form they are those of `crawl`, and `llm`.
    """
    if isinstance(site, Site):
        return site.explore(**options)
    if not isinstance(site, str | None):
        raise TypeError(f"explore takes a Site, a URL or nothing, not {site!r}; crawl it first with sa.crawl(source)")
    return Launcher(site or "", **options)
