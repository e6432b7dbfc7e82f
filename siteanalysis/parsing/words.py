"""Counting words in any script."""

import re

# Thai, Lao, Myanmar, Khmer, kana and Han are written without spaces.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff]+")
_SOUTHEAST_ASIAN_END = "\u17ff"
_WORD = re.compile(r"\w\S*")


def count_words(text: str, spaced: int | None = None) -> int:
    """Runs of text between spaces. Two Chinese or Japanese characters count as a word, and so do four Thai ones.

    `spaced` is `len(text.split())`, for a caller that has it already.
    """
    if text.isascii() or not (runs := _UNSPACED.findall(text)):
        return len(text.split()) if spaced is None else spaced
    unspaced = sum(len(run) / (4 if run[0] <= _SOUTHEAST_ASIAN_END else 2) for run in runs)
    return max(1, round(unspaced)) + len(_WORD.findall(_UNSPACED.sub(" ", text)))
