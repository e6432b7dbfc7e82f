"""The audit."""

from functools import cached_property
from typing import TYPE_CHECKING

import polars as pl

from siteanalysis.front.linking import Linking

if TYPE_CHECKING:
    from siteanalysis.auditing import Auditor, Health, Selection


class Checking(Linking):
    def audit(self, checks: "Selection" = None, *, per_page: bool = False) -> pl.DataFrame:
        """A row for each finding, worst first: `url`, `check`, `severity`, `detail` (the evidence) and `fix`.

        A fault that many pages share is one finding: `pages` counts them and `url` is the highest-ranked. With
        `per_page`, each of them has a row, under the same `finding` number. `target` is the other URL concerned.

        `checks` is one of these, or a list: a name, category or severity from `sa.checks()`; "all"; or a check of your
        own, as an `sa.Check`, a Polars expression on `graph.nodes`, or a function from the site to a frame with `url`.
        """
        return self._auditor.findings(checks, per_page).table()

    def audit_summary(self, checks: "Selection" = None) -> pl.DataFrame:
        """A row for each check that fired, by severity and then by `pagerank`, the share held by the pages hit."""
        return self._auditor.findings(checks).summary()

    @property
    def health(self) -> "Health":
        """A float from 0 to 100: the mean score of the pages, each lowered by the checks that hit it.

        Its `note` says so if the crawl was cut short, or if no page could be read, which scores 0.
        """
        return self._auditor.health

    @cached_property
    def _auditor(self) -> "Auditor":
        from siteanalysis.auditing import Auditor

        return Auditor(self, self._capture, self._content, self._analysis)
