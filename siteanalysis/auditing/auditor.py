"""The audit of one crawl, with the built-in checks run once."""

from functools import cached_property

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
        self._built_in: dict[bool, Findings] = {}

    def findings(self, checks: Selection = None, per_page: bool = False) -> Findings:
        """What the checks find. The full audit is kept, because a crawl never changes."""
        if checks is not None:
            return Findings(self._seen, choose(checks), per_page)
        if per_page not in self._built_in:
            self._built_in[per_page] = Findings(self._seen, built_in(), per_page)
        return self._built_in[per_page]

    @cached_property
    def health(self) -> Health:
        """The score that the built-in checks give."""
        return score(self._seen, self.findings().pages_hit)
