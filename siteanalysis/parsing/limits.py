"""Pages that are refused because reading them would take too long."""

from siteanalysis.parsing.document import parse_html

MAX_LINKS = 200_000

_SLICE = 1 << 16
_USUAL_DEPTH = 64
_MAX_STEPS = 200_000_000  # tags times the depth they stand at; about half a second


class OversizedError(ValueError):
    """A page is past one of the stated limits."""


def check_nesting(html: bytes) -> None:
    """Refuse a page nested so deeply that parsing, which walks all open elements for each tag, would be quadratic.

    Slices are too short to be slow, and parsing them shows how many elements each leaves open.
    """
    if len(html) < _SLICE or html.count(b"<") ** 2 < 2 * _MAX_STEPS:
        return
    depth = steps = 0
    for start in range(0, len(html), _SLICE):
        piece = html[start : start + _SLICE]
        node, opened = parse_html(piece).body, -_USUAL_DEPTH
        while node is not None:
            node, opened = node.last_child, opened + 1
        depth += max(opened, 0)
        if depth and (steps := steps + depth * piece.count(b"<")) > _MAX_STEPS:
            raise OversizedError(f"elements are nested more than {depth // 1000 * 1000 or depth:,} deep")
