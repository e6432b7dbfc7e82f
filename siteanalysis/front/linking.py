"""The link graph."""

from siteanalysis.front.reading import Reading


class Linking(Reading):
    pass
