"""Texts as sparse counts. Whatever is slow, such as stemming or tokenizing, is done once for each distinct word."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any

import numpy as np
import polars as pl
import Stemmer
from numpy.typing import NDArray
from scipy.sparse import csr_array
from tokenizers import Tokenizer

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul: words are not set apart, or have their endings attached.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_INDIC = "\u0900-\u0963\u0966-\u0dff"  # their vowel signs are not \w
_RUN = re.compile(f"([{UNSPACED}]+)|((?:(?![{UNSPACED}])[\\w{_INDIC}])+)")
_SEAM = re.compile(r"_+|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_ACCENT = re.compile("[\u0300-\u036f]")


def split_words(texts: pl.Series) -> tuple[csr_array, list[str]]:
    """How often each text holds each word, and those words: whatever stands between white space."""
    lists = texts.str.extract_all(r"\S+")
    words = lists.explode(empty_as_null=False)
    distinct = words.unique(maintain_order=True)
    columns = words.cast(pl.Enum(distinct)).to_physical().to_numpy()
    return counts(lists.list.len().to_numpy(), columns, len(distinct)), distinct.to_list()


def counts(lengths: NDArray[Any] | list[int], columns: NDArray[Any] | list[int], width: int) -> csr_array:
    """A matrix whose rows count the next so many of `columns`."""
    starts = np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64)
    entries = np.ones(len(columns), np.float32), np.array(columns, np.int32), starts
    return csr_array(entries, shape=(len(lengths), width))


def tokenize(words: Sequence[str], tokenizer: Tokenizer) -> csr_array:
    """How often each word holds each of a model's tokens."""
    ids: list[list[int]] = []
    for start in range(0, len(words), 10_000):
        spaced = [f" {word}" for word in words[start : start + 10_000]]
        ids += (word.ids for word in tokenizer.encode_batch_fast(spaced, add_special_tokens=False))
    return counts([len(word) for word in ids], list(chain.from_iterable(ids)), tokenizer.get_vocab_size())


def count_tokens(texts: pl.Series, tokenizer: Tokenizer) -> pl.Series:
    """The number of tokens in each text, once its white space is collapsed."""
    distinct = texts.unique()
    held, words = split_words(distinct)
    totals = pl.Series(held @ np.diff(tokenize(words, tokenizer).indptr)).cast(pl.Int64)
    return texts.replace_strict(distinct, totals).cast(pl.Int64)


class Terms:
    """The terms that keyword search matches, numbered as they are met."""

    def __init__(self, language: str) -> None:
        self.numbers: dict[str, int] = {}
        self._of_word = lru_cache(1 << 16)(self._split)
        try:
            self._stem = Stemmer.Stemmer(language, 0).stemWord
        except KeyError:
            self._stem = str

    def of(self, text: str) -> list[str]:
        """Stems without case or accents; an identifier whole and in parts; in unspaced scripts, letters and pairs."""
        terms: list[str] = []
        for unspaced, word in _RUN.findall(unicodedata.normalize("NFKC", text)):
            if unspaced:
                terms += [*unspaced, *(unspaced[i : i + 2] for i in range(len(unspaced) - 1))]
            else:
                terms += self._of_word(word)
        return terms

    def number(self, words: Iterable[str]) -> csr_array:
        """How often each word holds each term."""
        held = [[self.numbers.setdefault(term, len(self.numbers)) for term in self.of(word)] for word in words]
        return counts([len(terms) for terms in held], list(chain.from_iterable(held)), len(self.numbers))

    def _split(self, word: str) -> list[str]:
        parts = _SEAM.split(word)
        return [self._plain(part) for part in ([word, *parts] if len(parts) > 1 else parts) if part]

    def _plain(self, word: str) -> str:
        stem = str(self._stem(word.casefold()))
        return stem if stem.isascii() else _ACCENT.sub("", unicodedata.normalize("NFD", stem))
