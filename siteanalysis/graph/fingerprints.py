"""Words, shingles, MinHash and simhash of many texts at once.

Every hash is plain arithmetic on code points, so it is the same in every process and with every library version.
"""

import re
import unicodedata
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from siteanalysis.graph.linkage import distinct
from siteanalysis.workers import usable_cores

Array = NDArray[Any]

BINS = 128
BAND = 4  # bins, of one byte each, so that a band reads as one integer
_BIN_SHIFT = 25  # the top seven bits of a hash choose its bin
_BATCH_CHARACTERS = 1 << 18  # the arrays of a batch stay in the processor's cache
_ALONE = 1 << 31  # marks a character that is a word by itself
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff]")


class Fingerprints(NamedTuple):
    """A row for each text."""

    tokens: Array
    distinct_tokens: Array
    simhash: Array  # of the distinct words
    shingles: Array  # MinHash of the runs of three words
    vocabulary: Array  # MinHash of the distinct words


def blank(size: int) -> Fingerprints:
    """Room for the fingerprints of that many texts."""
    counts, sketches = np.zeros((2, size), np.int64), np.zeros((2, size, BINS), np.uint8)
    return Fingerprints(counts[0], counts[1], np.zeros(size, np.uint64), sketches[0], sketches[1])


def fingerprint(texts: pl.Series) -> Fingerprints:
    """The fingerprints of texts. Letter case and punctuation make no difference."""
    found = blank(len(texts))

    def fill(part: slice) -> None:
        for column, values in zip(found, _fingerprint(texts[part]), strict=True):
            column[part] = values

    with ThreadPoolExecutor(min(usable_cores(), 4)) as threads:
        list(threads.map(fill, _batches(texts.str.len_bytes().to_numpy())))
    return found


def jaccard(texts: pl.Series, left: Array, right: Array) -> Array:
    """The exact share of shingles that each pair of texts has in common."""
    shares = np.zeros(len(left))
    for part in _batches(texts.gather(left).str.len_bytes().to_numpy()):
        size = part.stop - part.start
        sets = [_sets(*_shingles(*_words(texts.gather(side[part])))) for side in (left, right)]
        both = np.concatenate(sets)
        total, union = (np.bincount((keys >> 32).astype(np.intp), minlength=size) for keys in (both, distinct(both)))
        shares[part] = (total - union) / np.maximum(union, 1)
    return shares


def _batches(lengths: Array) -> Iterator[slice]:
    # A sketch takes room even when its text is empty.
    groups = np.cumsum(lengths + BINS, dtype=np.int64) // _BATCH_CHARACTERS
    starts = np.flatnonzero(np.diff(groups, prepend=-1)).tolist()
    return map(slice, starts, [*starts[1:], len(lengths)])


def _fingerprint(texts: pl.Series) -> Fingerprints:
    size = len(texts)
    owners, words = _words(texts)
    keys = _sets(owners, words)
    holders, vocabulary = (keys >> 32).astype(np.intp), keys.astype(np.uint32)
    counts = np.bincount(holders, minlength=size)
    return Fingerprints(
        np.bincount(owners, minlength=size),
        counts,
        _simhash(counts, vocabulary),
        _minhash(size, *_shingles(owners, words)),
        _minhash(size, holders, vocabulary),
    )


def _words(texts: pl.Series) -> tuple[Array, Array]:
    """For each word, the number of its text and its hash. In scripts without spaces each character is a word."""
    codes = np.frombuffer(" ".join(["", *texts.to_list(), ""]).encode("utf-32-le"), np.uint32)
    table = np.zeros(max(int(codes.max()) + 1, 128), np.uint32)
    present = [*range(128), *distinct(codes[codes > 127]).tolist()]
    table[present] = list(map(_character, present))
    values = table.take(codes)
    before, current = values[:-1], values[1:]
    starts = np.flatnonzero((current != 0) & ((before == 0) | ((before | current) >= _ALONE)))
    # A word is the sum of its pairs of neighbours, which tells anagrams apart without a loop. Gaps add nothing.
    sums = np.add.reduceat(((before ^ 0x9E3779B8) | 1) * current, starts, dtype=np.uint32)
    ends = np.searchsorted(starts, (texts.str.len_chars() + 1).cum_sum().to_numpy())
    return np.repeat(np.arange(len(texts)), np.diff(ends, prepend=0)), _mix(sums)


@lru_cache(maxsize=1 << 16)
def _character(code: int) -> int:
    """A hash of a letter, mark or digit, whatever its case; 0 for anything else."""
    character = chr(code)
    if unicodedata.category(character)[0] not in "LMN":
        return 0
    value = pow(48271, ord(character.casefold()[0]) + 1000, _ALONE - 1)
    return value | _ALONE if _UNSPACED.match(character) else value


def _mix(values: Array) -> Array:
    """Spread every bit of 32-bit values over all their bits."""
    for factor in (0x85EBCA6B, 0xC2B2AE35):
        values = (values ^ (values >> 15)) * factor
    return values ^ (values >> 16)  # type: ignore[no-any-return]


def _shingles(owners: Array, words: Array) -> tuple[Array, Array]:
    whole = owners[:-2] == owners[2:]
    return owners[2:][whole], (words[:-2] * 0x9E3779B1 + words[1:-1] * 0x7FEB352D + words[2:])[whole]


def _sets(owners: Array, hashes: Array) -> Array:
    """Each distinct pair, with the owner in the upper half of an integer."""
    return distinct((owners.astype(np.uint64) << 32) | hashes)


def _minhash(size: int, owners: Array, hashes: Array) -> Array:
    """One-permutation MinHash: the last byte of the least hash in each bin. Equal bytes estimate Jaccard."""
    empty = np.iinfo(np.uint32).max
    least = np.full((size, BINS), empty, np.uint32)
    np.minimum.at(least.ravel(), owners * BINS + (hashes >> _BIN_SHIFT), hashes)
    # A short text leaves bins empty. Each borrows from the last filled one before it, going round.
    lender = np.maximum.accumulate(np.where(least == empty, -1, np.arange(BINS, dtype=np.int8)), axis=1)
    filled = np.take_along_axis(least, np.where(lender < 0, lender[:, -1:], lender), axis=1).astype(np.uint8)
    # Neighbours may hold the same borrowed value, so a band is made of bins that lie far apart.
    return filled.reshape(size, BAND, -1).transpose(0, 2, 1).reshape(size, BINS)


def _simhash(counts: Array, words: Array) -> Array:
    """For each text, the bits that are set in most of its words' 64-bit hashes."""
    wide = (words.astype(np.uint64) << 32) | _mix(~words)
    worded = counts > 0
    starts, halves = (np.cumsum(counts) - counts)[worded], counts[worded, None] // 2
    lanes = np.arange(0, 64, 16, dtype=np.uint64)
    hashes = np.zeros(len(counts), np.uint64)
    # Four bits are counted at a time, each in its own quarter of an integer.
    for shift in range(16):
        votes = (np.add.reduceat((wide >> shift) & 0x0001000100010001, starts)[:, None] >> lanes) & 0xFFFF
        hashes[worded] |= ((votes > halves) << (lanes + shift)).sum(axis=1)
    return hashes
