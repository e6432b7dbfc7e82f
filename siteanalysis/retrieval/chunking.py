"""Blocks into chunks that follow the headings and fit the model."""

from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from siteanalysis.retrieval.embedder import TokenLimit
from siteanalysis.retrieval.words import count_tokens

MAX_CHARS = 1200
LABEL_CHARS = 80
CONTEXT_SHARE = 0.25  # of the token limit, for the title and headings that lead to a chunk
TERM_LEVEL = 7  # a defined term ranks below every heading
SENTENCE = r"(?s).+?(?:[.!?]\s+|[。！？]\s*|\n\s*?\n|\z)"
# A block that is too long is cut at the first of these that is enough: lines, sentences, words, anywhere.
_CUTS = (r"[^\n]*\n+|[^\n]+", SENTENCE, r"\S*\s+|\S+", r"(?s).{1,16}")


class Label(NamedTuple):
    """A title, heading or term above some text."""

    level: int
    text: str
    tokens: int


def cut(blocks: pl.DataFrame, limit: TokenLimit | None) -> pl.DataFrame:
    """A row for each chunk: `id`, `section`, `fragment`, `heading`, `text`, `context`, `link_share` and `main`.

    A section starts at each heading, and at each term that has an anchor. `context` is what the model reads before
    `text`: the page's topic and the headings above.
    """
    room = limit.tokens if limit else MAX_CHARS
    pieces = _pieces(_sections(blocks, limit), limit, room - int(room * CONTEXT_SHARE))
    starts = pl.DataFrame(list(_pack(pieces, room)), {"start": pl.UInt32, "context": pl.String}, orient="row")
    size = pl.col("text").str.len_chars()
    return (
        pieces.with_row_index("start")
        .join(starts, on="start", how="left", maintain_order="left")
        .group_by(pl.col("context").is_not_null().cum_sum().alias("chunk"), maintain_order=True)
        .agg(
            pl.first("id", "section", "fragment", "heading", "context", "main"),
            pl.col("text").str.join(""),
            link_share=(pl.col("link_share") * size).sum() / size.sum(),
        )
        .with_columns(pl.col("text").str.strip_chars_end())
        .filter(pl.col("text") != "")
        .drop("chunk")
    )


def _tokens(column: str, limit: TokenLimit | None) -> pl.Expr:
    if limit is None:
        return pl.lit(0, pl.Int64)
    return pl.col(column).map_batches(lambda texts: count_tokens(texts, limit.tokenizer), pl.Int64)


def _sections(blocks: pl.DataFrame, limit: TokenLimit | None) -> pl.DataFrame:
    kind, fragment = pl.col("kind"), pl.col("fragment")
    part = pl.struct("id", "main").rle_id()
    names = (kind == "heading") | ((kind == "term") & fragment.ne_missing(fragment.shift()))
    # A heading with nothing under it but another one opens that one's section.
    opens = (pl.col("part") != pl.col("part").shift()) | (pl.col("names") & ~pl.col("names").shift())
    level = pl.when(kind == "term").then(TERM_LEVEL).otherwise("level")
    return (
        blocks.with_columns(part=part, names=names, level=level)
        .with_columns(
            section=opens.fill_null(True).cum_sum(),
            heading=pl.when(kind == "heading").then("text").forward_fill().over("part"),
            label=pl.when(pl.col("level").is_not_null()).then(_shortened("text")).otherwise(pl.lit("")),
            topic=_shortened("topic"),
        )
        .with_columns(
            pl.when(~pl.col("names"))
            .then(column)
            .backward_fill()
            .over("section")
            .fill_null(pl.col(column))
            .alias(column)
            for column in ("heading", "fragment")
        )
        .with_columns(
            pl.col("text") + "\n",
            label_tokens=_tokens("label", limit),
            topic_tokens=_tokens("topic", limit),
        )
    )


def _shortened(column: str) -> pl.Expr:
    return pl.col(column).str.head(LABEL_CHARS)


def _pieces(blocks: pl.DataFrame, limit: TokenLimit | None, most_tokens: int) -> pl.DataFrame:
    """The blocks, cut until each piece fits in a chunk. Only the first piece of a heading keeps its level."""
    fits = (pl.col("tokens") <= most_tokens) & (pl.col("text").str.len_chars() <= MAX_CHARS)
    blocks = blocks.with_row_index("block").with_columns(
        tokens=_tokens("text", limit), place=pl.lit([], pl.List(pl.UInt32))
    )
    done = []
    for pattern in _CUTS:
        done.append(blocks.filter(fits))
        blocks = (
            blocks.filter(~fits)
            .with_columns(pl.col("text").str.extract_all(pattern))
            .explode("text", empty_as_null=False)
            .with_columns(tokens=_tokens("text", limit), place=pl.concat_list("place", pl.row_index()))
        )
    pieces = pl.concat([*done, blocks]).sort("block", "place")
    return pieces.with_columns(pl.when(pl.col("block").is_first_distinct()).then("level"))


def _pack(pieces: pl.DataFrame, room: int) -> Iterator[tuple[int, str]]:
    """The row that starts each chunk, and the chunk's context."""
    rows = (
        pieces.select("part", "section", "level", "label", "label_tokens", "topic", "topic_tokens", "tokens")
        .with_columns(pieces["text"].str.len_chars())
        .iter_rows()
    )
    above: list[Label] = []
    last_part = last_section = None
    tokens_left = chars_left = 0
    for row, (part, section, level, label, label_tokens, topic, topic_tokens, tokens, chars) in enumerate(rows):
        if part != last_part:
            above = [Label(0, topic, topic_tokens)]
        if level:
            above = [outer for outer in above if outer.level < level]
        # A term belongs with its definition, so do not let it end a chunk that is nearly full.
        crowded = level and (tokens_left < room * CONTEXT_SHARE or chars_left < MAX_CHARS * CONTEXT_SHARE)
        if section != last_section or tokens > tokens_left or chars > chars_left or crowded:
            context = _context(above, int(room * CONTEXT_SHARE))
            yield row, " > ".join(outer.text for outer in context)
            tokens_left, chars_left = room - sum(outer.tokens + 2 for outer in context), MAX_CHARS
        if level:
            above.append(Label(level, label, label_tokens))
        tokens_left -= tokens
        chars_left -= chars
        last_part, last_section = part, section


def _context(above: list[Label], room: int) -> list[Label]:
    """The page's topic, then as many of the nearest headings as fit, outermost first."""
    kept: list[Label] = []
    for label in (above[0], *above[:0:-1]):
        if label.tokens + 2 <= room and label.text and not any(label.text == other.text for other in kept):
            kept.append(label)
            room -= label.tokens + 2
    return sorted(kept)
