"""One snapshot: a Parquet file for each table, and a manifest. docs/snapshots.md states the format."""

import hashlib
import os
from pathlib import Path
from typing import Any

import msgspec
import polars as pl
from xxhash import xxh3_64

from siteanalysis.frames import schemas
from siteanalysis.frames.capture import Capture
from siteanalysis.frames.stats import Stats
from siteanalysis.version import __version__

FORMAT = 1
MANIFEST = "manifest.json"
_IN_MEMORY = {"bodies": 256 << 20, "links": 32 << 20, "headers": 8 << 20}  # a larger file is scanned when needed


class File(msgspec.Struct):
    """What a table's file must be like to be undamaged."""

    bytes: int
    xxh3: str


class Manifest(msgspec.Struct):
    """The contents of manifest.json."""

    format: int
    written_by: str
    stats: Stats
    files: dict[str, File]


class _Versioned(msgspec.Struct):
    format: int


def check_format(format: int, path: Path) -> None:
    """Refuse what a later release wrote."""
    if format > FORMAT:
        raise ValueError(
            f"{path} has store format {format}, newer than the {FORMAT} that siteanalysis {__version__} reads; "
            "upgrade siteanalysis"
        )


def read_manifest(folder: Path) -> Manifest:
    """The manifest of a snapshot."""
    try:
        text = (folder / MANIFEST).read_bytes()
        check_format(msgspec.json.decode(text, type=_Versioned).format, folder)
        return msgspec.json.decode(text, type=Manifest)
    except (FileNotFoundError, msgspec.DecodeError) as error:
        raise _damaged(folder, f"its {MANIFEST} cannot be read ({error})") from None


def read_snapshot(folder: Path) -> Capture:
    """A snapshot whose files have all been checked against its manifest."""
    manifest = read_manifest(folder)
    for name in schemas.TABLES:
        path = folder / f"{name}.parquet"
        if not path.is_file():
            raise _damaged(folder, f"{path.name} is missing")
        if _describe(path) != manifest.files.get(path.name):
            raise _damaged(folder, f"{path.name} is not the file that was written")
    return Capture(manifest.stats, {name: open_table(folder, name) for name in schemas.TABLES}, folder)


def open_table(folder: Path, name: str) -> pl.DataFrame | pl.LazyFrame:
    """A table of a snapshot: read now, so that it outlives its folder, unless it is very large."""
    path = folder / f"{name}.parquet"
    table = pl.scan_parquet(path, glob=False, hive_partitioning=False)
    return table if name in _IN_MEMORY and path.stat().st_size > _IN_MEMORY[name] else table.collect()


def write_snapshot(folder: Path, capture: Capture) -> None:
    """Write a crawl into an empty folder, and see it onto the disk."""
    files = {}
    for name in schemas.TABLES:
        path, table = folder / f"{name}.parquet", capture.tables[name]
        # Bodies are compressed already, and small row groups let one be read alone.
        settings: dict[str, Any] = {"compression": "zstd", "compression_level": 1}
        if name == "bodies":
            settings = {"compression": "uncompressed", "row_group_size": 2048, "statistics": False}
        with path.open("wb") as file:
            if isinstance(table, pl.DataFrame):
                table.write_parquet(file, **settings)
            else:
                table.sink_parquet(file, **settings)
            _sync(file)
        files[path.name] = _describe(path)
    manifest = Manifest(FORMAT, f"siteanalysis {__version__}", capture.stats, files)
    with (folder / MANIFEST).open("wb") as file:
        file.write(msgspec.json.format(msgspec.json.encode(manifest)))
        _sync(file)


def _sync(file: Any) -> None:
    file.flush()
    os.fsync(file.fileno())


def _describe(path: Path) -> File:
    with path.open("rb") as file:
        return File(path.stat().st_size, hashlib.file_digest(file, xxh3_64).hexdigest())


def _damaged(folder: Path, reason: str) -> ValueError:
    return ValueError(
        f"the snapshot {folder} is damaged: {reason}. Restore it, or move that folder away; "
        "other snapshots still open with sa.load(path, snapshot=number)"
    )
