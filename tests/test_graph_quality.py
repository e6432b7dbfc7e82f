"""Precision and recall on generated sites."""

import polars as pl
import pytest
from generated_sites import LANGUAGES, blog, manual, shop
from serving import Server

import siteanalysis as sa

CASES = [
    (shape, language, 10 * row + column, (row + column) % 2 == 0)
    for row, shape in enumerate([blog, shop, manual])
    for column, language in enumerate(LANGUAGES)
]


def findings(planted):
    """For each kind of finding, what was found and what was planted."""
    with Server(planted) as server:
        site = sa.crawl(server.url, progress=False, max_pages=2000)
    assert not site.stats.limit_reached
    graph = site.graph
    frames = {"duplicates": graph.duplicates(), "soft404s": graph.soft404s(), "orphans": graph.orphans()}
    found = {kind: set(frame["url"].str.strip_prefix(server.origin)) for kind, frame in frames.items()}
    # The first pages of a trap do repeat each other, so calling them duplicates is neither right nor wrong.
    found["duplicates"] = {path for path in found["duplicates"] if not path.startswith(tuple(planted.traps))}
    trapped = graph.nodes.filter("crawl_trap_flag").select(pl.col("url").str.strip_prefix(server.origin), "trap_type")
    traps = {(next(filter(path.startswith, planted.traps), path), kind) for path, kind in trapped.rows()}
    results = {kind: (paths, getattr(planted, kind)) for kind, paths in found.items()}
    return results | {"traps": (traps, set(planted.traps.items()))}


@pytest.fixture(scope="module")
def results():
    return [(shape.__name__, language, findings(shape(language, *options))) for shape, language, *options in CASES]


@pytest.mark.parametrize("kind", ["duplicates", "soft404s", "traps", "orphans"])
@pytest.mark.parametrize("shape", ["blog", "shop", "manual"])
def test_precision_and_recall(results, shape, kind):
    found, planted = (
        {(language, item) for name, language, result in results if name == shape for item in result[kind][side]}
        for side in (0, 1)
    )
    assert len(found & planted) >= 0.95 * len(found), sorted(found - planted)
    assert len(found & planted) >= 0.95 * len(planted) > 0, sorted(planted - found)
