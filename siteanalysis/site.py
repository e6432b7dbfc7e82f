"""The object that a crawl returns."""

from siteanalysis.front.showing import Showing


class Site(Showing):
    """One crawl of a website: its frames, link graph, audit, search and views."""
