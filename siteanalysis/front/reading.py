"""What the pages say."""

from siteanalysis.front.tables import Tables


class Reading(Tables):
    pass
