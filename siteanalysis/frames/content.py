"""What is derived from the stored pages, on first use."""

from collections.abc import Iterable, Iterator
from functools import cached_property

import polars as pl

from siteanalysis.frames import template
from siteanalysis.frames.batches import Batches
from siteanalysis.frames.bodies import concat_columns, map_bodies
from siteanalysis.frames.capture import Capture
from siteanalysis.frames.schemas import Id, Position
from siteanalysis.parsing import outline
from siteanalysis.parsing.main_content import MARKED
from siteanalysis.parsing.markdown import to_markdown
from siteanalysis.parsing.reading import Columns, read_bodies

BATCH_BLOCKS = 300_000  # worked on at a time

# What the second parse finds on an HTML page that answered 200.
SCHEMAS = {
    # A heading, paragraph, list item, term, listing or table row. Only here are they judged by their page alone.
    "blocks": pl.Schema(
        {
            "id": Id,
            "kind": pl.Int8(),  # a constant of `parsing.outline`
            "fragment": pl.String(),
            "text": pl.String(),
            "linked": pl.Int32(),  # characters inside links
            "words": pl.Int32(),
            "main": pl.UInt8(),
        }
    ),
    "ids": pl.Schema({"id": Id, "name": pl.String()}),
    "headings": pl.Schema({"id": Id, "level": pl.Int8(), "text": pl.String()}),
    "images": pl.Schema(
        {
            "id": Id,
            "src": pl.String(),  # resolved; of a data: URL only the part before the data
            "alt": pl.String(),  # null if the attribute is missing, empty if the image is marked as decoration
            "width": pl.Int32(),  # as the tag states it in pixels
            "height": pl.Int32(),
            "loading": pl.String(),
            "position": Position,
        }
    ),
    "assets": pl.Schema({"id": Id, "kind": pl.String(), "src": pl.String()}),
    "structured_data": pl.Schema(
        {
            "id": Id,
            "format": pl.String(),  # json-ld or microdata
            "type": pl.String(),  # several are joined by ", "
            "data": pl.String(),  # JSON, or the script as written if it does not parse
            "error": pl.String(),
        }
    ),
    "facts": pl.Schema(
        {
            "id": Id,
            "titles": pl.Int32(),
            "descriptions": pl.Int32(),
            "canonicals": pl.List(pl.String),  # distinct and resolved
            "viewport": pl.Boolean(),
        }
    ),
}

_KIND_NAMES = dict.fromkeys(range(1, 7), "heading") | {
    outline.PARAGRAPH: "paragraph",
    outline.ITEM: "item",
    outline.TERM: "term",
    outline.CODE: "code",
    outline.ROW: "row",
}


class Content:
    """Frames keyed by `id`, in crawl order, for the HTML pages that answered 200. One parse fills them all."""

    def __init__(self, capture: Capture) -> None:
        self._capture = capture

    @cached_property
    def text(self) -> pl.DataFrame:
        """A page: its main `text`, the `words` in that, and the `own_words` of those that are no template anywhere."""
        pages = self.facts.select("id").join(pl.concat(self.texts.read()), on="id", how="left", maintain_order="left")
        return pages.fill_null(0).fill_null("")

    @cached_property
    def texts(self) -> Batches:
        """`text` without the pages that have none, in batches, for work that must fit in memory on any site."""
        words = pl.col("words")
        return Batches(
            blocks.filter("kept")
            .group_by("id", maintain_order=True)
            .agg(pl.col("text").str.join("\n"), words.sum(), own_words=(words * pl.col("own")).sum())
            for _, blocks in self._judged()
        )

    @cached_property
    def sizes(self) -> pl.DataFrame:
        """`text`, with `text_bytes` in place of the text itself."""
        sizes = pl.concat(
            batch.select(pl.exclude("text"), text_bytes=pl.col("text").str.len_bytes()) for batch in self.texts.read()
        )
        return self.facts.select("id").join(sizes, on="id", how="left", maintain_order="left").fill_null(0)

    @cached_property
    def blocks(self) -> pl.DataFrame:
        """A block of text anywhere on a page: `kind`, `level`, `fragment`, `text`, `link_share` and `main`."""
        kind = pl.col("kind")
        return pl.concat(
            blocks.select(
                "id",
                kind.replace_strict(_KIND_NAMES, return_dtype=pl.String),
                pl.when(kind.is_between(1, 6)).then(kind).alias("level"),
                *("fragment", "text", "link_share", "main"),
            )
            for blocks in self._all_blocks()
        )

    def markdown(self, ids: Iterable[int] | None = None) -> pl.DataFrame:
        """A page, of all or of those given: its main content as `markdown`. It is made anew on each call."""
        pages = self.facts.select("id")
        if ids is not None:
            pages = pages.filter(pl.col("id").is_in(pl.Series(list(ids), dtype=Id).implode()))
        verdicts = pl.concat(blocks.group_by("id").agg("main") for blocks in self._all_blocks())
        parts = map_bodies(self._capture, to_markdown, only=pages.join(verdicts, on="id", how="left"))
        return pages.with_columns(markdown=concat_columns(parts, pl.String()))

    @property
    def ids(self) -> pl.DataFrame:
        """A `name` that a fragment can point to: an id, or the name of an `<a>`."""
        return self._parsed[0]["ids"]

    @property
    def headings(self) -> pl.DataFrame:
        """An `<h1>` to `<h6>`, empty ones included."""
        return self._parsed[0]["headings"]

    @property
    def images(self) -> pl.DataFrame:
        """An `<img>`."""
        return self._parsed[0]["images"]

    @property
    def assets(self) -> pl.DataFrame:
        """A distinct URL that a page loads or submits to. `kind` is image, script, style, iframe, media or form."""
        return self._parsed[0]["assets"]

    @property
    def structured_data(self) -> pl.DataFrame:
        """A JSON-LD or microdata item."""
        return self._parsed[0]["structured_data"]

    @property
    def facts(self) -> pl.DataFrame:
        """A page: what the audit needs to know of its head."""
        return self._parsed[0]["facts"]

    @cached_property
    def _parsed(self) -> tuple[dict[str, pl.DataFrame], Batches]:
        """The small tables, and the blocks, which outweigh all else together."""
        parts: dict[str, list[pl.DataFrame]] = {name: [] for name in SCHEMAS if name != "blocks"}
        blocks = Batches()
        for tables in _in_batches(map_bodies(self._capture, read_bodies)):
            blocks.append(_with_keys(tables.pop("blocks")))
            for name, table in tables.items():
                parts[name].append(table)
        return {name: pl.concat(frames) for name, frames in parts.items()}, blocks

    @cached_property
    def _repeated(self) -> pl.DataFrame:
        columns = ["id", "key", "kind", "words", "main", "marked"]
        return template.repeated_blocks(lambda: (batch.filter("main") for batch in self._parsed[1].read(columns)))

    def _judged(self) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
        """Each batch, and those of its blocks that are main by their page alone, with the site's verdict."""
        for blocks in self._parsed[1].read():
            yield blocks, template.without_template(blocks.filter("main"), self._repeated)

    def _all_blocks(self) -> Iterator[pl.DataFrame]:
        for blocks, judged in self._judged():
            yield blocks.with_columns(blocks["main"].clone().scatter(blocks["main"].arg_true(), judged["kept"]))


def _in_batches(results: Iterable[Columns]) -> Iterator[dict[str, pl.DataFrame]]:
    """The results as frames, of about BATCH_BLOCKS rows in all. There is at least one batch."""

    def frames() -> dict[str, pl.DataFrame]:
        return {name: pl.DataFrame(gathered.get(name), schema, orient="col") for name, schema in SCHEMAS.items()}

    gathered: Columns = {}
    for result in results:
        if sum(len(columns[0]) for columns in gathered.values()) >= BATCH_BLOCKS:
            yield frames()
            gathered = {}
        for name, columns in result.items():
            for column, values in zip(gathered.setdefault(name, [[] for _ in columns]), columns, strict=True):
                column += values
    yield frames()


def _with_keys(blocks: pl.DataFrame) -> pl.DataFrame:
    text = pl.col("text")
    return blocks.drop("linked").with_columns(
        pl.col("main").cast(pl.Boolean),
        marked=pl.col("main") == MARKED,
        key=text.hash() ^ (pl.col("kind") == 1).cast(pl.UInt64),  # a page's title is not its mention elsewhere
        link_share=(blocks["linked"] / text.str.len_chars()).cast(pl.Float32),
    )
