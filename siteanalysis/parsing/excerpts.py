"""The place where two versions of a page part ways."""

from siteanalysis.parsing.document import parse_html, unpack
from siteanalysis.parsing.page import own_text, prepare

_CONTEXT, _LENGTH = 6, 40  # words


def first_difference(old_body: bytes, new_body: bytes) -> tuple[str, str]:
    """The stretch of each stored page's text that differs, with a few words around it."""
    old, new = (own_text(tree := parse_html(unpack(body)), prepare(tree)).split() for body in (old_body, new_body))
    head = _shared(old, new)
    tail = _shared(old[head:][::-1], new[head:][::-1])

    def excerpt(words: list[str]) -> str:
        start = max(head - _CONTEXT, 0)
        end = min(len(words) - tail + _CONTEXT, start + _LENGTH)
        return " ".join(["…"] * (start > 0) + words[start:end] + ["…"] * (end < len(words)))[:500]

    return excerpt(old), excerpt(new)


def _shared(first: list[str], second: list[str]) -> int:
    return next(
        (n for n, (a, b) in enumerate(zip(first, second, strict=False)) if a != b), min(len(first), len(second))
    )
