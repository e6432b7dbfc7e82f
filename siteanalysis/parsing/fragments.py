"""The fragment that leads to each block: that of its section, or of the term that it defines."""

from selectolax.lexbor import LexborNode

from siteanalysis.parsing.outline import TERM, Outline

_REACH = 12  # nodes to look at around a heading


def fragments(page: Outline) -> list[str | None]:
    """For each block, the last anchor that names a heading or a term. A heading without one takes its section's."""
    found: list[str | None] = []
    sections: list[str | None] = [None] * 7  # the anchor in force at each level of heading
    current = None
    for block, kind in enumerate(page.kinds):
        if 0 < kind <= 6:
            current = _anchor(page.nodes[block][0]) or sections[kind - 1]
            sections[kind:] = [current] * (7 - kind)
        elif kind == TERM:
            current = _anchor(page.nodes[block][0]) or current
        found.append(current)
    return found


def _anchor(node: LexborNode) -> str | None:
    return node.id or _anchor_around(node) or _anchor_inside(node)


def _anchor_around(node: LexborNode) -> str | None:
    """The id of the element that this one opens, or else of an empty one just before it."""
    before = None
    for _ in range(_REACH):
        if (sibling := node.prev) is None:
            parent = node.parent
            if parent is None or parent.tag in ("body", "main"):
                break
            if parent.id:
                return parent.id
            node = parent
        elif sibling.first_child is not None or (sibling.is_text_node and not sibling.is_empty_text_node):
            break
        else:
            before, node = before or _name(sibling), sibling
    return before


def _anchor_inside(node: LexborNode) -> str | None:
    return next(filter(None, map(_name, node.traverse())), None)


def _name(node: LexborNode) -> str | None:
    return node.id or (node.attributes.get("name") if node.tag == "a" else None)
