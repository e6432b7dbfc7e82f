"""An answer without a language model: the sentences that match best, if the site seems to say at all."""

import re
from typing import NamedTuple

import numpy as np
import polars as pl

from siteanalysis.retrieval.chunking import SENTENCE
from siteanalysis.retrieval.keywords import Keywords
from siteanalysis.retrieval.passages import PASSAGE
from siteanalysis.retrieval.ranking import KEYWORDS
from siteanalysis.retrieval.searcher import Searcher, embeddable
from siteanalysis.retrieval.words import Terms

EVIDENCE = 5  # passages that decide whether the site says
PASSAGES = 3  # to choose sentences from
QUOTE_CHARS = 200  # a quote ends with the sentence that reaches this length
# The site says when the best cosine, plus the share of the question's terms in that passage, less the share that is
# nowhere on the site, comes to ENOUGH.
HELD, UNKNOWN, ENOUGH = 0.25, 0.5, 0.38
# What a model makes of these shows which cosine it gives to text that is beside the point.
UNRELATED = (
    "The moth rested on the lampshade until it grew dark.",
    "Nobody remembered who had wound the clock.",
    "Seven is a prime number, and nine is not.",
    "He hummed an old tune while the ferry left the harbour.",
)


class Quote(NamedTuple):
    """`text` comes from the first row of `sources`. Both are empty unless `found`."""

    found: bool
    text: str
    sources: pl.DataFrame


def quote(searcher: Searcher, question: str, passages: pl.DataFrame, k: int) -> Quote:
    """The best run of sentences in the first few of the passages that were found for the question."""
    nothing = Quote(False, "", PASSAGE.to_frame())
    if passages.is_empty():
        return nothing
    runs = [(row, run) for row, text in enumerate(passages["text"][:PASSAGES]) for run in _runs(text)]
    rows, texts = (list(column) for column in zip(*runs, strict=True))
    vectors = searcher.cache.vectors([*UNRELATED, *pl.select(embeddable(pl.lit(pl.Series(texts)))).to_series()])
    cosines = vectors @ searcher.query_vector(question)
    floor = max(float(np.median(cosines[: len(UNRELATED)])), 0.0)
    cosines = cosines[len(UNRELATED) :]

    keywords = searcher.signals.keywords
    match = keywords.match(question)
    closest = (max(cosines.max(), *passages["cosine"][:EVIDENCE]) - floor) / max(1 - floor, 1e-6)
    # The smaller a site, the more often it answers in other words than the question's.
    unknown = match.unknown * max(1 - 5 * keywords.novelty, 0)
    if closest + HELD * match.held[passages["chunk"][:EVIDENCE]].max() - UNKNOWN * unknown < ENOUGH:
        return nothing

    terms = Terms(searcher.language)
    fit = cosines + KEYWORDS * Keywords(terms.number(texts), terms).match(question).scores
    choice = int(np.argmax(fit + passages["score"].to_numpy()[rows]))
    order = sorted(range(len(passages)), key=lambda row: row != rows[choice])
    return Quote(True, texts[choice], passages[order[:k]].select(PASSAGE.names()))


def _runs(text: str) -> list[str]:
    """From each sentence or line on, as many as make a quote. A heading or a question thus brings what follows it."""
    pieces = [piece for line in text.splitlines(keepends=True) for piece in _SENTENCES(line)]
    runs: list[str] = []
    for start in range(len(pieces)):
        run = ""
        for piece in pieces[start:]:
            run += piece
            if len(run) >= QUOTE_CHARS and not run.rstrip().endswith((":", "?")):
                break
        else:  # the end of the passage: later runs would only be shorter
            return [*runs, run.strip()]
        runs.append(run.strip())
    return runs


_SENTENCES = re.compile(SENTENCE.replace(r"\z", r"\Z")).findall
