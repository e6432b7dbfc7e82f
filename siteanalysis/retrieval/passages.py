"""Scored chunks into the passages that a search returns."""

import polars as pl

from siteanalysis.retrieval.chunking import MAX_CHARS

CHUNK = pl.Schema(
    {
        "url": pl.String,
        "fragment": pl.String,  # of the section, without the #; null if it has no anchor
        "title": pl.String,
        "heading": pl.String,  # the nearest one above
        "text": pl.String,
    }
)
PASSAGE = pl.Schema([*CHUNK.items(), ("score", pl.Float64())])
SAME_PAGE = 0.02  # taken off for each better chunk of the page, so that a near tie goes to another page


def best(places: pl.DataFrame, hits: pl.DataFrame, k: int) -> pl.DataFrame:
    """The k best of the hits (`place`, `score`), each with as much of the section around it as fits.

    `places` has every chunk in reading order, repeats too. A passage keeps the `chunk` that was hit.
    """
    hits = hits.with_columns(places[hits["place"]].select("id", "chunk")).sort(
        "score", "place", descending=[True, False]
    )
    hits = hits.with_columns(pl.col("score") - SAME_PAGE * pl.int_range(pl.len()).over("id"))
    scores = dict(hits.select("chunk", "score").iter_rows())
    chunks, sections, texts = places["chunk"], places["section"], places["text"]
    shown: set[int] = set()
    found = []
    for place, score in hits.sort("score", descending=True, maintain_order=True).select("place", "score").iter_rows():
        if chunks[place] in shown:
            continue
        shown.add(chunks[place])
        first, last, text = place, place, texts[place]
        while options := [
            near
            for near in (last + 1, first - 1)
            if 0 <= near < len(places)
            and sections[near] == sections[place]
            and chunks[near] not in shown
            and len(text) + len(texts[near]) < MAX_CHARS
        ]:
            near = max(options, key=lambda near: scores.get(chunks[near], -1))
            shown.add(chunks[near])
            first, last = min(first, near), max(last, near)
            text = "\n".join(texts[first : last + 1])
        found.append((place, text, score))
        if len(found) == k:
            break
    picked = pl.DataFrame(found, {"place": pl.UInt32, "text": pl.String, "score": pl.Float64}, orient="row")
    return places[picked["place"]].with_columns(picked["text"], picked["score"])
