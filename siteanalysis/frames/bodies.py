"""Running a function over the stored pages."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import polars as pl

from siteanalysis import workers
from siteanalysis.frames.capture import Capture

T = TypeVar("T")

TASK_BYTES = 1 << 19  # of HTML in one call of a worker
PARALLEL_BYTES = 4 << 20  # less HTML than this is read before a worker has started


def map_bodies(
    capture: Capture, function: Callable[..., T], *shared: Any, only: pl.DataFrame | None = None
) -> Iterator[T]:
    """`function(ids, urls, bodies, *shared)` for the stored pages, some at a time and in order, on all cores.

    `only` limits that to the pages in its `id` column, and its other columns follow `bodies`.
    """
    sizes = capture.pages.select("id", "html_bytes")
    if only is not None:
        sizes = sizes.join(only, on="id")

    def tasks() -> Iterator[tuple[Any, ...]]:
        for batch in capture.body_batches():
            batch = batch.join(sizes, on="id", maintain_order="left")
            lengths = (batch["html_bytes"].cum_sum() // TASK_BYTES).rle().struct.field("len")
            columns, start = [column.to_list() for column in batch.drop("html_bytes")], 0
            for length in lengths:
                yield *(column[start : start + length] for column in columns), *shared
                start += length

    return workers.map_batches(function, tasks(), parallel=sizes["html_bytes"].sum() > PARALLEL_BYTES)


def concat_columns(parts: Iterable[Sequence[Any]], dtype: pl.DataType) -> pl.Series:
    """One column from the lists that workers return, of which only one at a time is held as Python objects."""
    return pl.concat([pl.Series(dtype=dtype), *(pl.Series(part, dtype=dtype) for part in parts)])
