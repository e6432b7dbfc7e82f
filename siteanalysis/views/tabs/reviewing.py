"""The tabs about what is wrong and what has changed."""

from functools import cache, partial
from threading import Lock
from typing import Any

import ipywidgets as widgets
import polars as pl

from siteanalysis.frames.changes import DIFF
from siteanalysis.views import queries
from siteanalysis.views.markup import words
from siteanalysis.views.palette import SEVERITIES
from siteanalysis.views.panel import Table, on_change, text_box
from siteanalysis.views.tabs.base import Context, Tab


class Audit(Tab):
    title = "Audit"
    panel: Table

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.text = text_box("Filter by URL or detail")
        self.severity = widgets.Dropdown(
            options={"Any severity": ""} | {f"{words(name)}s": name for name in SEVERITIES}
        )
        self.check = widgets.Dropdown(options={"Any check": ""})
        self._listing = Lock()
        self.per_page = widgets.Checkbox(description="A row for each page", indent=False)
        self.controls = [self.text, self.severity, self.check, self.per_page]
        self.panel = Table("findings.html", context.actions, 8, home=self.digest.home, stats=self.digest.site.stats)
        on_change(self._filter, *self.controls)
        self._filter()

    @property
    def selection(self) -> pl.DataFrame:
        return self.panel.frame

    def go(self, check: str = "") -> None:
        self._list_checks()
        self.text.value, self.severity.value, self.check.value = "", "", check

    def _filter(self) -> None:
        self.panel.load(partial(self._findings, *(each.value for each in self.controls)))

    def _findings(self, *filters: Any) -> pl.DataFrame:
        self._list_checks()
        return queries.filter_findings(self.digest, *filters)

    def _list_checks(self) -> None:
        checks = self.digest.summary.select("check", "findings").rows()
        with self._listing:  # new options reset the choice, so they must be in place before `go` makes one
            if len(self.check.options) <= len(checks):
                self.check.options = {"Any check": ""} | {f"{words(name)} ({found:,})": name for name, found in checks}


class Changes(Tab):
    title = "Changes"
    panel: Table

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        capture = self.digest.site._capture
        baselines = {"The earlier crawl": context.earlier} if context.earlier else queries.earlier_snapshots(capture)
        self._since = cache(partial(queries.changes_since, capture))
        self.baseline = widgets.Dropdown(options=baselines)
        self.text = text_box("Filter by URL, field or text")
        kinds = {words(name): name for name in ("new", "changed", "deleted", "missing")}
        self.change = widgets.Dropdown(options={"Any change": "", **kinds})
        self.controls = [self.text, self.change, self.baseline] if baselines else []
        self.panel = Table("changes.html", context.actions, 10, home=self.digest.home, has_baseline=bool(baselines))
        on_change(self._filter, *self.controls)
        self._filter()

    @property
    def selection(self) -> pl.DataFrame:
        return self.panel.frame

    def _filter(self) -> None:
        baseline, text, change = self.baseline.value, self.text.value, self.change.value
        self.panel.load(
            lambda: queries.filter_changes(self._since(baseline) if baseline else DIFF.to_frame(), text, change)
        )
