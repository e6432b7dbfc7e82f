"""What is derived from the stored pages, on first use."""

from functools import cached_property

import polars as pl

from siteanalysis import workers
from siteanalysis.frames.capture import Capture
from siteanalysis.frames.schemas import Id, Position
from siteanalysis.parsing.reading import read_pages

S = pl.String
SCHEMAS = {
    "blocks": pl.Schema(
        {"id": Id, "kind": S, "level": pl.Int8, "fragment": S, "text": S, "link_share": pl.Float32, "main": pl.Boolean}
    ),
    "ids": pl.Schema({"id": Id, "name": S}),
    "headings": pl.Schema({"id": Id, "level": pl.Int8, "text": S}),
    "images": pl.Schema(
        {"id": Id, "src": S, "alt": S, "width": pl.Int32, "height": pl.Int32, "loading": S, "position": Position}
    ),
    "assets": pl.Schema({"id": Id, "kind": S, "src": S}),
    "structured_data": pl.Schema({"id": Id, "format": S, "type": S, "data": S, "error": S}),
    "facts": pl.Schema(
        {
            "id": Id,
            "titles": pl.Int32,
            "descriptions": pl.Int32,
            "canonicals": pl.List(S),
            "viewport": pl.Boolean,
            "has_password": pl.Boolean,
        }
    ),
}


class Content:
    """Frames keyed by `id`, in crawl order, for the HTML pages that answered 200."""

    def __init__(self, capture: Capture) -> None:
        self._capture = capture

    @cached_property
    def _tables(self) -> dict[str, pl.DataFrame]:
        batches = (tuple(column.to_list() for column in batch) for batch in self._capture.body_batches())
        parts = list(workers.map_batches(read_pages, batches, parallel=False))
        return {
            name: pl.DataFrame([row for part in parts for row in part[name]], schema, orient="row")
            for name, schema in SCHEMAS.items()
        }

    @cached_property
    def text(self) -> pl.DataFrame:
        words = pl.col("text").str.count_matches(r"\w+").cast(pl.Int32)
        own = pl.col("id").n_unique().over("text") == 1
        texts = (
            self.blocks.filter("main")
            .with_columns(words=words, own=own)
            .group_by("id")
            .agg(pl.col("text").str.join("\n"), pl.col("words").sum(), own_words=pl.col("words").filter("own").sum())
        )
        return (
            self.facts.select("id").join(texts, on="id", how="left", maintain_order="left").fill_null(0).fill_null("")
        )

    @property
    def blocks(self) -> pl.DataFrame:
        return self._tables["blocks"]

    @property
    def ids(self) -> pl.DataFrame:
        return self._tables["ids"]

    @property
    def headings(self) -> pl.DataFrame:
        return self._tables["headings"]

    @property
    def images(self) -> pl.DataFrame:
        return self._tables["images"]

    @property
    def assets(self) -> pl.DataFrame:
        return self._tables["assets"]

    @property
    def structured_data(self) -> pl.DataFrame:
        return self._tables["structured_data"]

    @property
    def facts(self) -> pl.DataFrame:
        return self._tables["facts"]
