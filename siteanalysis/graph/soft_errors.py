"""Soft 404s: URLs that answer with success though there is nothing there."""

import polars as pl

from siteanalysis.frames.capture import Capture
from siteanalysis.graph import wording
from siteanalysis.graph.probing import like_probes
from siteanalysis.graph.terms import IS_PAGE, attach

_THRESHOLD = 0.5
IS_SOFT_404 = pl.col("soft404_score") >= _THRESHOLD
_SHORT = 120  # words: a longer page is about an error, and is not one
VERY_SHORT = 60  # words; only such texts are searched for error wording


def score(capture: Capture, texts: pl.DataFrame, out_links: pl.Series) -> pl.DataFrame:
    """`soft404_score` and `soft404_signals` of each row of `pages`, given the `id`, `text` and `words` that are known.

    Shortness and lack of links count only beside error wording, and wording only on a short page.
    """
    pages = capture.pages.select("id", "url", "final_url", "title", "h1", "word_count", out_links, page=IS_PAGE)
    words = pl.coalesce("words", "word_count")
    pages = attach(pages, texts.select("id", "words", "text"))
    short = pages.select(
        pl.when(pl.col("page") & (words <= _SHORT).fill_null(True)).then(pl.col("title", "h1", "text"))
    )
    headings = wording.error_headings(pl.concat([short["title"], short["h1"]]))
    title, h1 = pl.lit(headings[: pages.height]), pl.lit(headings[pages.height :])
    text = pl.lit(wording.error_texts(short["text"]))
    worded = title | h1 | text
    signals: list[tuple[pl.Expr, pl.Expr | float, pl.Expr]] = [
        (pl.col("score").is_not_null(), pl.col("score"), pl.col("signal")),
        (title, 0.3, pl.format("error title: {}", "title")),
        (h1, 0.3, pl.format("error heading: {}", "h1")),
        (text, 0.3, pl.format("error text: {}", pl.col("text").str.replace_all("\n", " "))),
        (worded & words.is_not_null(), 0.2, pl.format("only {} words", words)),
        (worded & (pl.col("out_links") == 0), 0.1, pl.lit("no links")),
    ]
    total = pl.sum_horizontal(pl.when(holds).then(weight) for holds, weight, _ in signals).clip(0, 1).round(2)
    evidence = pl.concat_list(pl.when(holds).then(signal) for holds, _, signal in signals).list.drop_nulls()
    scored = attach(pages, like_probes(capture)).select("url", "final_url", "page", score=total, signals=evidence)

    ends = scored.filter("page", pl.col("score") >= _THRESHOLD).select(final_url="url", inherited="score")
    inherits = pl.col("inherited").is_not_null() & (pl.col("score") == 0)
    inherited = pl.concat_list(pl.format("redirects to the soft 404 {}", "final_url"))
    return scored.join(ends, on="final_url", how="left", maintain_order="left").select(
        soft404_score=pl.when(inherits).then("inherited").otherwise("score"),
        soft404_signals=pl.when(inherits).then(inherited).otherwise("signals"),
    )
