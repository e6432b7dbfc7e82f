"""Counting and hashing words in any script, without making a string of each."""

import re

from xxhash import xxh3_64_hexdigest

# Thai, Lao, Myanmar, Khmer, kana and Han are written without spaces.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff]+")
_SOUTHEAST_ASIAN_END = "\u17ff"
_WORD = re.compile(r"\w\S*")
_ASCII = bytes(range(128))
_SPACES = b" \t\n\r\f\v"
_SHAPES = bytes(ord(" " if byte in _SPACES else "x") for byte in range(256))


def count_words(text: str, spaced: int | None = None) -> int:
    """Runs of text between spaces. Two Chinese or Japanese characters count as a word, and so do four Thai ones.

    `spaced` is the number of runs between spaces, for a caller that has it already.
    """
    encoded = _encode(text)
    if text.isascii() or not _UNSPACED.search(encoded.translate(None, _ASCII).decode()):
        if spaced is not None:
            return spaced
        shapes = encoded.translate(_SHAPES)
        return shapes.count(b" x") + shapes.startswith(b"x")
    unspaced = sum(len(run) / (4 if run[0] <= _SOUTHEAST_ASIAN_END else 2) for run in _UNSPACED.findall(text))
    return max(1, round(unspaced)) + len(_WORD.findall(_UNSPACED.sub(" ", text)))


def hash_words(text: str) -> str:
    """A fingerprint that spacing and line breaks do not change."""
    return xxh3_64_hexdigest(_encode(text).translate(None, _SPACES))


def _encode(text: str) -> bytes:
    return text.replace("\xa0", " ").encode()
