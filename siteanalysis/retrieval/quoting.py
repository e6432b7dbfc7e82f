"""An answer without a language model: the sentences that match best, if the site seems to say at all."""

import re
from typing import NamedTuple

import numpy as np
import polars as pl

from siteanalysis.retrieval.chunking import SENTENCE
from siteanalysis.retrieval.keywords import Keywords
from siteanalysis.retrieval.passages import PASSAGE
from siteanalysis.retrieval.searcher import Searcher
from siteanalysis.retrieval.words import Terms

EVIDENCE = 5  # passages that decide whether the site says
PASSAGES = 3  # to choose sentences from
QUOTE_CHARS = 300  # a quote ends with the sentence that reaches this length
KEYWORDS = 0.3  # the weight of a run's BM25 beside its cosine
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
# The words that make an English sentence a question. Sites seldom use some of them, so they would pass for rare terms.
_ASKING = re.compile(
    r"(?<![\w.-])(?![A-Z]{2})(?i:(i|me|my|myself|we|our|us|you|your|am|is|are|was|were|do|does|did|can|could|would"
    r"|should|how|what|why|when|where|which|who|there|please)(n?['’]\w+)?)(?![\w(-])"
)
_SENTENCES = re.compile(SENTENCE.replace(r"\z", r"\Z")).findall


class Quote(NamedTuple):
    """`text` comes from the first row of `sources`. Both are empty unless `found`."""

    found: bool
    text: str
    sources: pl.DataFrame


def quote(searcher: Searcher, question: str, passages: pl.DataFrame, k: int) -> Quote:
    """The best run of sentences in the first few of the passages that were found for the question."""
    if not passages.is_empty():
        runs = [(row, run) for row, text in enumerate(passages["text"][:PASSAGES]) for run in _runs(text)]
        rows, texts = (list(column) for column in zip(*runs, strict=True))
        cosines = searcher.cosines(question, [" ".join(text.split()) for text in texts])
        if _confidence(searcher, question, passages.head(EVIDENCE), float(cosines.max())) >= ENOUGH:
            terms = Terms(searcher.language)
            fit = cosines + KEYWORDS * Keywords(terms.number(texts), terms).match(question).scores
            choice = int(np.argmax(fit + passages["score"].to_numpy()[rows]))
            order = sorted(range(len(passages)), key=lambda row: row != rows[choice])
            return Quote(True, texts[choice], passages[order[:k]].select(PASSAGE.names()))
    return Quote(False, "", PASSAGE.to_frame())


def _confidence(searcher: Searcher, question: str, passages: pl.DataFrame, best_run: float) -> float:
    floor = max(float(np.median(searcher.cosines(question, UNRELATED))), 0.0)
    closest = (max(best_run, *passages["cosine"]) - floor) / max(1 - floor, 1e-6)
    keywords = searcher.signals.keywords
    english = searcher.language == "en"
    match = keywords.match(_ASKING.sub(" ", question) if english else question)
    # The smaller a site, the more often it answers in other words than the question's. Under a multilingual model
    # even the language may differ.
    unknown = match.unknown * max(1 - 10 * keywords.novelty, 0) if english else 0
    return float(closest + HELD * match.held[passages["chunk"]].max() - UNKNOWN * unknown)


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
