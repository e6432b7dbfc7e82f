"""Pictures, widgets and the report."""

from siteanalysis.front.asking import Asking


class Showing(Asking):
    pass
