"""Opening, listing and comparing snapshots."""

import os
from datetime import datetime

import polars as pl

from siteanalysis.frames.changes import differences
from siteanalysis.site import Site
from siteanalysis.store.shelf import Store
from siteanalysis.store.snapshot import read_manifest, read_snapshot

SNAPSHOTS = pl.Schema(
    {
        "snapshot": pl.Int64(),
        "started": pl.Datetime("ms", "UTC"),
        "source": pl.String(),
        "pages": pl.Int64(),
        "stop_reason": pl.String(),
        "duration": pl.Float64(),
    }
)


def load(path: str | os.PathLike[str], snapshot: int | None = None) -> Site:
    """Open the latest snapshot of a store, or a numbered one. Negative numbers count back: -2 is the one before."""
    store = _existing(path)
    numbers = store.numbers()
    if not numbers:
        remedy = "its crawl has not finished; run it again to resume" if store.journal.exists() else "crawl with store="
        raise FileNotFoundError(f"the store {store.path} has no snapshot: {remedy}")
    number = -1 if snapshot is None else snapshot
    if number in range(-len(numbers), 0):
        number = numbers[number]
    if number not in numbers:
        raise ValueError(f"the store {store.path} has no snapshot {snapshot!r}; it has {numbers[0]} to {numbers[-1]}")
    return Site(read_snapshot(store.folder(number)))


def snapshots(path: str | os.PathLike[str]) -> pl.DataFrame:
    """A row for each snapshot of a store, oldest first."""
    store, rows = _existing(path), []
    for number in store.numbers():
        stats = read_manifest(store.folder(number)).stats
        pages = stats.total_found - stats.pages_left
        rows.append(
            (number, datetime.fromisoformat(stats.started), stats.source, pages, stats.stop_reason, stats.duration)
        )
    return pl.DataFrame(rows, schema=SNAPSHOTS, orient="row")


def diff(old: Site, new: Site) -> pl.DataFrame:
    """A row for each difference between two crawls: `url`, `change`, `field`, `before` and `after`.

    `change` is `new`, `changed`, `deleted` (was 200, now 404 or 410) or `missing` (a whole crawl no longer finds it).
    A page that a limit kept either crawl from reaching has no row.
    """
    for site in (old, new):
        if not isinstance(site, Site):
            raise TypeError(f"diff compares two Sites, not {site!r}; open one with sa.load(path, snapshot=number)")
    return differences(old._capture, new._capture)


def _existing(path: str | os.PathLike[str]) -> Store:
    store = Store(path)
    if not store.path.is_dir():
        raise FileNotFoundError(f"there is no store at {store.path}; make one with sa.crawl(url, store=path)")
    return store
