"""The audit."""

from siteanalysis.front.linking import Linking


class Checking(Linking):
    pass
