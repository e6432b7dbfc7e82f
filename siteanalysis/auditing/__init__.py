"""The audit: checks, their findings and the health score."""

from siteanalysis.auditing.auditor import Auditor
from siteanalysis.auditing.catalog import Selection, checks
from siteanalysis.auditing.check import SEVERITIES, Check
from siteanalysis.auditing.scoring import Health

__all__ = ["SEVERITIES", "Auditor", "Check", "Health", "Selection", "checks"]
