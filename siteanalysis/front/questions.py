"""Search, topics and link suggestions."""

from siteanalysis.front.checking import Checking


class Questions(Checking):
    pass
