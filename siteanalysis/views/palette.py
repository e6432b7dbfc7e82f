"""Colours that read on light and dark backgrounds alike, and the classes of pages that they stand for."""

import polars as pl

from siteanalysis.records import BLOCKED, REFUSED, WORKING

BLUE, GREEN, AMBER, RED, PURPLE, GREY = "#3b82d6", "#2e9e6b", "#e69f24", "#dc4c4c", "#9a6fd0", "#949ca6"
CATEGORIES = [BLUE, "#f08536", GREEN, PURPLE, "#e2619f", "#35b8c4", "#d4b820", "#a9744f", "#8fbf4d"]
RAMP = ["#7b4fc0", "#4a6fd4", "#2b9bc7", "#2bb39a", "#7cc455", "#d9c22e", "#f0923a", "#dc5a4c"]
SEVERITIES = {"error": RED, "warning": AMBER, "notice": BLUE}
CHANGES = {"new": GREEN, "changed": BLUE, "deleted": RED, "unchanged": GREY}
STATUSES = {"OK": GREEN, "Redirect": BLUE, "Broken": RED, "Blocked": AMBER, "Not requested": GREY}

_OUTCOME = pl.col("crawl_status")
STATUS = (
    pl.when(_OUTCOME.is_in(REFUSED))
    .then(pl.lit("Not requested"))
    .when(_OUTCOME.is_in(BLOCKED))
    .then(pl.lit("Blocked"))
    .when(~_OUTCOME.is_in(WORKING) | (pl.col("status") >= 400))
    .then(pl.lit("Broken"))
    .when(pl.col("redirect_to").is_not_null())
    .then(pl.lit("Redirect"))
    .otherwise(pl.lit("OK"))
)
