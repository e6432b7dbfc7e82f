"""Committed visits to tables, a batch at a time."""

from array import array
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from msgspec.structs import replace

from siteanalysis.frames import schemas
from siteanalysis.frames.registry import Registry
from siteanalysis.records import NOFOLLOW, PAGE_COLUMNS, POSITIONS, SEPARATOR, Outcome, Page, Visit

_BATCH_PAGES, _BATCH_LINKS, _BATCH_BYTES = 10_000, 250_000, 32 << 20
_KEEP_BYTES = 128 << 20  # held in memory before batches go to the scratch folder, if there is one

_FROM_VISIT = ["status", "error", "content_type", "bytes_received", "retries", "response_ms", "security_error"]
# The columns of PAGES that need no other page.
_ROW = ["id", "url", "depth", "crawl_status", "redirect_to", *_FROM_VISIT, *PAGE_COLUMNS]
_SCHEMAS = {
    "pages": pl.Schema({name: schemas.PAGES[name] for name in _ROW}),
    **{name: schemas.TABLES[name] for name in ("links", "bodies", "headers", "hreflang")},
}
_NO_PAGE = Page()


class Builder:
    """Collects the rows of a crawl. A 304 leaves only its row of `pages`: `Earlier` supplies the rest."""

    def __init__(self, scratch: Path | None = None) -> None:
        self.registry = Registry()
        self._scratch = scratch
        self._parts: dict[str, list[pl.DataFrame | pl.LazyFrame]] = {name: [] for name in _SCHEMAS}
        self._kept_bytes = 0
        self._redirects: dict[int, int] = {}  # how many headers each had
        self._replaced: dict[int, int] = {}
        self._start_batch()

    def add(self, id: int, depth: int | None, visit: Visit, targets: list[int]) -> None:
        """Add a visit. `targets` are the ids of its page's distinct link targets."""
        self._visits.append((id, depth, visit))
        if id in self._redirects:  # asked again after a detour for a cookie
            self._replaced[id] = self._redirects[id]
        if visit.location:
            self._redirects[id] = len(visit.headers)
        if visit.page and (links := visit.page.links).index:
            self._linking.append((id, len(links.index), len(self._targets), links.fragments, links.anchors))
            self._targets.extend(targets)
            self._places.extend(links.index)
            self._flags += links.flags
        visit.page = visit.page and replace(visit.page, links=_NO_PAGE.links)
        self._bytes += len(visit.body or b"")
        if len(self._visits) >= _BATCH_PAGES or len(self._flags) >= _BATCH_LINKS or self._bytes >= _BATCH_BYTES:
            self._end_batch()

    def tables(self) -> dict[str, pl.DataFrame | pl.LazyFrame]:
        """The tables so far. `pages` lacks the columns that `frames.pages.complete` adds."""
        self._end_batch()
        tables: dict[str, pl.DataFrame | pl.LazyFrame] = {}
        for name, parts in self._parts.items():
            table = pl.concat(part.lazy() for part in parts)
            if self._replaced and name in ("pages", "headers"):
                dropped = self._replaced if name == "headers" else dict.fromkeys(self._replaced, 1)
                table = table.filter(
                    pl.int_range(pl.len()).over("id") >= pl.col("id").replace_strict(dropped, default=0)
                )
            tables[name] = table.collect() if all(isinstance(part, pl.DataFrame) for part in parts) else table
        return tables

    def _start_batch(self) -> None:
        self._visits: list[tuple[int, int | None, Visit]] = []
        self._linking: list[tuple[int, int, int, str, str]] = []
        self._targets, self._places, self._flags = array("I"), array("I"), bytearray()
        self._bytes = 0

    def _end_batch(self) -> None:
        fresh = [(id, visit) for id, _, visit in self._visits if visit.outcome is not Outcome.CACHED]
        alternates = [(id, *each) for id, visit in fresh if visit.page for each in visit.page.hreflang]
        batch = {
            "pages": self._pages(),
            "links": self._links(),
            "bodies": _frame("bodies", [(id, visit.body) for id, visit in fresh if visit.body is not None]),
            "headers": _frame("headers", [(id, *header) for id, visit in fresh for header in visit.headers]),
            "hreflang": _frame("hreflang", [(id, code, self.registry.id_of(url)) for id, code, url in alternates]),
        }
        self._start_batch()
        for name, frame in batch.items():
            self._kept_bytes += int(frame.estimated_size()) + 16 * frame.height * frame.dtypes.count(pl.String())
            parts = self._parts[name]
            if self._scratch and self._kept_bytes > _KEEP_BYTES and name != "pages":
                path = self._scratch / f"{name}-{len(parts)}.parquet"
                frame.write_parquet(path, compression="lz4", statistics=False)
                parts.append(pl.scan_parquet(path, glob=False))
            else:
                parts.append(frame)

    def _pages(self) -> pl.DataFrame:
        visits = [visit for _, _, visit in self._visits]
        pages = [visit.page or _NO_PAGE for visit in visits]
        columns: dict[str, Any] = {
            "id": [id for id, _, _ in self._visits],
            "url": [visit.url for visit in visits],
            "depth": [depth for _, depth, _ in self._visits],
            "crawl_status": [visit.outcome.value for visit in visits],
            "redirect_to": [visit.location for visit in visits],
            **{name: [getattr(visit, name) for visit in visits] for name in _FROM_VISIT},
            **{name: [getattr(page, name) for page in pages] for name in PAGE_COLUMNS},
        }
        return pl.DataFrame(columns, schema=_SCHEMAS["pages"])

    def _links(self) -> pl.DataFrame:
        if not self._linking:
            return schemas.LINKS.to_frame()
        sources, counts, offsets, fragments, anchors = zip(*self._linking, strict=True)
        places = np.frombuffer(self._places, np.uint32) + np.repeat(offsets, counts)
        flags = np.frombuffer(self._flags, np.uint8)
        fragment = _unpack(fragments).str.strip_chars_end()
        columns = {
            "source": np.repeat(np.array(sources, np.uint32), counts),
            "target": np.frombuffer(self._targets, np.uint32)[places],
            "fragment": fragment.set(fragment == "", None),
            "anchor": _unpack(anchors),
            "nofollow": flags >= NOFOLLOW,
            "position": pl.Series(POSITIONS, dtype=schemas.Position).gather(flags % NOFOLLOW),
        }
        return pl.DataFrame(columns, schema=schemas.LINKS)


def _unpack(joined: tuple[str, ...]) -> pl.Series:
    return pl.Series(joined, dtype=pl.String).str.split(SEPARATOR).explode()


def _frame(name: str, rows: list[tuple[Any, ...]]) -> pl.DataFrame:
    schema = _SCHEMAS[name]
    return pl.DataFrame(dict(zip(schema, zip(*rows, strict=True), strict=False)) if rows else None, schema=schema)
