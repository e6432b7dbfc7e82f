"""An answer, with the stored passage behind each citation."""

import re
from typing import TYPE_CHECKING, Any

import polars as pl

from siteanalysis.views.markup import standalone

if TYPE_CHECKING:
    from siteanalysis.answers.answer import Answer

# Code comes first, so that `argv[1]` is not taken for a citation.
_PIECE = re.compile(
    r"```[^\n`]*\n(?P<block>.*?)```\n?|`(?P<code>[^`\n]+)`|\*\*(?P<strong>[^*\n\[]+)\*\*|\[(?P<cite>\d{1,3})\]", re.S
)


def answer_html(answer: "Answer") -> str:
    """The card of an answer."""
    return standalone("answer.html", **answer_values(answer))


def answer_values(answer: "Answer") -> dict[str, Any]:
    """What answer.html shows."""
    is_quote = answer.found and not answer.usage.requests and answer.data is None
    if answer.data is not None:
        pieces = [("block", answer.text)]
    elif is_quote:
        pieces = [("text", f"{answer.text} "), ("cite", "1")]
    else:
        pieces = split_reply(answer.text, answer.sources.height)
    return {"answer": answer, "is_quote": is_quote, "pieces": pieces, "sources": passages(answer.sources)}


def split_reply(text: str, sources: int) -> list[tuple[str, str]]:
    """A model's reply as pieces of `text`, `code`, `block`, `strong` and `cite`. No other markup is honoured."""
    pieces, done = [], 0
    for match in _PIECE.finditer(text):
        kind = str(match.lastgroup)
        if kind != "cite" or 0 < int(match[kind]) <= sources:
            pieces += [("text", text[done : match.start()]), (kind, match[kind])]
            done = match.end()
    return [piece for piece in [*pieces, ("text", text[done:])] if piece[1]]


def passages(sources: pl.DataFrame) -> list[dict[str, Any]]:
    """The rows of a search result, each with the `link` to its section."""
    link = pl.concat_str("url", "fragment", separator="#", ignore_nulls=True)
    text = pl.col("text").str.strip_prefix(pl.col("heading").fill_null("") + "\n")  # it is shown above the passage
    return sources.with_columns(text, link=link).to_dicts()
