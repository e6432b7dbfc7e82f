"""Groups of similar texts, found from their MinHash sketches without comparing all pairs."""

from collections.abc import Callable, Iterator

import numpy as np
import polars as pl

from siteanalysis.graph.fingerprints import BAND, BINS, Array

NEAR = 0.8
_WORTH_CHECKING = 0.68  # over three standard errors of the estimate below NEAR
_RELATED = 0.5
_FEWEST_FOR_COMMON_WORDS = 20
_PAIRS_AT_ONCE = 1 << 16


def near_duplicates(sketches: Array, measure: Callable[[Array, Array], Array]) -> tuple[Array, pl.DataFrame]:
    """A group for each row, and the matches that join them: `row`, `other` and `similarity`, both ways round.

    Sketches only propose pairs: `measure` gives the exact Jaccard of those that would join two groups.
    """
    groups = np.arange(len(sketches))
    # A row is measured again only for a better estimate than one that failed, or a crowd just short of NEAR would
    # be measured once for every band.
    bars = np.full(len(sketches), _WORTH_CHECKING)
    matches = [pl.DataFrame(schema={"row": pl.Int64, "other": pl.Int64, "similarity": pl.Float64})]
    for left, right in _neighbours(sketches):
        left, right = _apart(groups, left, right)
        estimates = _agreement(sketches, left, right)
        promising = estimates > np.minimum(bars[left], bars[right])
        if not promising.any():
            continue
        left, right, estimates = left[promising], right[promising], estimates[promising]
        exact = measure(left, right)
        near = exact >= NEAR
        for one, other in ((left, right), (right, left)):
            np.maximum.at(bars, one[~near], estimates[~near])
            matches.append(pl.DataFrame({"row": one[near], "other": other[near], "similarity": exact[near]}))
        groups = _merge(groups, left[near], right[near])
    return groups, pl.concat(matches)


def related(sketches: Array, groups: Array) -> Array:
    """`groups`, joined further wherever two rows share about half of their words, the site's commonest aside."""
    common = np.full(BINS, -1)
    if len(sketches) >= _FEWEST_FOR_COMMON_WORDS:
        counts = np.array([np.bincount(column, minlength=256) for column in sketches.T])
        common = np.where(counts.max(axis=1) > len(sketches) / 2, counts.argmax(axis=1), -1)
    for left, right in _neighbours(sketches):
        left, right = _apart(groups, left, right)
        alike = _agreement(sketches, left, right, common) >= _RELATED
        groups = _merge(groups, left[alike], right[alike])
    return groups


def _neighbours(sketches: Array) -> Iterator[tuple[Array, Array]]:
    """For each band, a chain through the rows that agree on it: fewer pairs than rows, however many are alike."""
    bands = sketches.view("<u4")
    for band in range(BINS // BAND):
        # Another band breaks ties, which puts the most similar rows of a crowd next to each other.
        keys = (bands[:, band].astype(np.uint64) << 32) | bands[:, band - 1]
        order = np.argsort(keys, kind="stable")
        same = np.diff(keys[order] >> 32) == 0
        yield order[:-1][same], order[1:][same]


def _apart(groups: Array, left: Array, right: Array) -> tuple[Array, Array]:
    apart = groups[left] != groups[right]
    return left[apart], right[apart]


def _agreement(sketches: Array, left: Array, right: Array, ignored: Array | None = None) -> Array:
    """The estimated Jaccard of each pair, leaving out the bins in which both hold the `ignored` value."""
    shares = np.empty(len(left))
    for start in range(0, len(left), _PAIRS_AT_ONCE):
        part = slice(start, start + _PAIRS_AT_ONCE)
        one = sketches[left[part]]
        same = one == sketches[right[part]]
        void = 0 if ignored is None else (same & (one == ignored)).sum(axis=1)
        shares[part] = (same.sum(axis=1) - void) / np.maximum(BINS - void, BINS // 4)
    return shares


def _merge(groups: Array, left: Array, right: Array) -> Array:
    """Union-find on whole arrays. A group goes by its first row."""
    while (groups[left] != groups[right]).any():
        one, other = groups[left], groups[right]
        groups = groups.copy()
        np.minimum.at(groups, np.maximum(one, other), np.minimum(one, other))
        while ((roots := groups[groups]) != groups).any():
            groups = roots
    return groups
