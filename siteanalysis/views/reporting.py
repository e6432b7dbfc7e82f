"""The report: one HTML file to send to a colleague."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl
from markupsafe import Markup

from siteanalysis.frames.capture import Capture
from siteanalysis.version import __version__
from siteanalysis.views import queries
from siteanalysis.views.digest import Digest
from siteanalysis.views.markup import render, save
from siteanalysis.views.picture import draw

if TYPE_CHECKING:
    from siteanalysis.site import Site

MOST_EXAMPLES = 25
MOST_ROWS = 100


def write_report(digest: Digest, path: str | os.PathLike[str], earlier: "Site | None") -> Path:
    """See `Site.report`."""
    return save(path, f"Report on {digest.name}", lambda: _body(digest, queries.capture_of(earlier)))


def _body(digest: Digest, earlier: Capture | None) -> Markup:
    capture = digest.site._capture
    baseline = earlier or next(iter(queries.earlier_snapshots(capture).values()), None)
    changes = None if baseline is None else queries.changes_since(capture, baseline)
    examples = digest.findings().filter(pl.int_range(pl.len()).over("check") < MOST_EXAMPLES)
    return render(
        "report.html",
        **digest.overview(),
        examples={check: rows.to_dicts() for (check,), rows in examples.group_by("check")},
        picture=draw(digest.site._analysis),
        pages=digest.pages.head(MOST_ROWS).to_dicts(),
        changes=None if changes is None else {"total": changes.height, "rows": changes.head(MOST_ROWS).to_dicts()},
        version=__version__,
    )
