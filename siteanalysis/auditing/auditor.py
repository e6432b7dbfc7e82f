"""The audit of one crawl, with the built-in checks run once."""

from functools import cached_property

import polars as pl

from siteanalysis.auditing.catalog import Selection, built_in, choose
from siteanalysis.auditing.evidence import Evidence
from siteanalysis.auditing.findings import Findings
from siteanalysis.auditing.scoring import Health, score
from siteanalysis.frames.capture import Capture
from siteanalysis.frames.content import Content
from siteanalysis.graph.analysis import Analysis


class Auditor:
    """The verdicts on one crawl."""

    def __init__(self, site: object, capture: Capture, content: Content, analysis: Analysis) -> None:
        self._seen = Evidence(site, capture, content, analysis)

    def audit(self, checks: Selection, per_page: bool) -> pl.DataFrame:
        """See `Site.audit`."""
        findings = self._findings(checks)
        return findings.per_page() if per_page else findings.table()

    def summary(self, checks: Selection) -> pl.DataFrame:
        """See `Site.audit_summary`."""
        return self._findings(checks).summary()

    @cached_property
    def health(self) -> Health:
        """See `Site.health`."""
        return score(self._seen, self._all.by_page())

    def _findings(self, checks: Selection) -> Findings:
        return self._all if checks is None else Findings(self._seen, choose(checks))

    @cached_property
    def _all(self) -> Findings:
        return Findings(self._seen, built_in())
