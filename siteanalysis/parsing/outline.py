"""A page as a flat list of text blocks, and the span of blocks that each element holds.

Python visits only the elements that hold blocks. The text of everything below them comes from Lexbor in one call.
"""

from dataclasses import dataclass, field
from itertools import islice

from selectolax.lexbor import LexborHTMLParser, LexborNode

from siteanalysis.parsing.elements import BLOCKS, HEADINGS, UNREAD, Elements, opening_text, tag_ids

# The kinds of block. A heading's kind is its level, 1 to 6.
PARAGRAPH, ITEM, TERM, CODE, ROW = 0, 7, 8, 9, 10

BREAK = "\0"  # stands for <br> until white space is collapsed; an HTML parser never yields it
_TEXT = 2  # the tag id of a text node
_A, _BR, _BUTTON, _DIV, _P, _PRE, _TR = tag_ids("a br button div p pre tr")
_HEADINGS = tag_ids(HEADINGS)
_UNREAD = frozenset(tag_ids(UNREAD))
_KINDS = dict.fromkeys(tag_ids(f"{BLOCKS} form td th"), PARAGRAPH)
_KINDS |= zip(_HEADINGS + tag_ids("li dt pre tr"), range(1, 11), strict=True)
_LAID_OUT = frozenset(tag_ids("article div footer header li nav section"))
_PERMALINKS = frozenset({"¶", "#", "§", "🔗", "⚓", "\u200b", "\uf0c1"})
_CONTENT = "h1, main, [role=main], a[href^=tel], a[href^=mailto]"
_MAX_MENUS = 50
_LABEL_NODES = 8
_LABEL_LENGTH = 25  # a button that says more is the title of something that unfolds


@dataclass(slots=True)
class Outline:
    """The first four lists have an entry for each block."""

    texts: list[str] = field(default_factory=list)
    kinds: list[int] = field(default_factory=list)
    linked: list[int] = field(default_factory=list)  # characters inside links
    nodes: list[list[LexborNode]] = field(default_factory=list)  # one element, or a run of text and inline elements
    regions: list[tuple[LexborNode, int, int]] = field(default_factory=list)  # element, start, end; inner ones first
    headings: list[tuple[int, str]] = field(default_factory=list)  # level and text of each, empty ones included


def outline(tree: LexborHTMLParser, elements: Elements) -> Outline:
    """The page's blocks. Scripts, controls and permalink signs are taken out of the tree."""
    if (body := tree.body) is None:  # a frameset
        return Outline()
    labels = [_label(node) for node in elements.headings]
    _remove_unread(elements.others)
    holders = _holders(body, elements)
    menus = _menus(body, holders)
    in_menus = {link.mem_id for menu in menus.values() for link in menu.css("a")}
    links = [link for link in elements.links if link.mem_id not in in_menus] if menus else elements.links
    page = _walk(body, holders, menus, _link_lengths(links, holders))
    page.headings = [
        (_KINDS[node.tag_id], _line(opening_text(node) if node.mem_id in holders else node.text_lexbor()) or label)
        for node, label in zip(elements.headings, labels, strict=True)
    ]
    return page


def _label(heading: LexborNode) -> str:
    """What a screen reader says for a heading that is a picture."""
    if (first := heading.first_child) is not None and first.is_text_node and not first.is_empty_text_node:
        return ""
    for node in islice(heading.traverse(), _LABEL_NODES):
        get = node.attributes.get
        if label := _line(get("alt") or get("aria-label") or (node.text(deep=False) if node.tag == "title" else "")):
            return label
    return ""


def _remove_unread(nodes: list[LexborNode]) -> None:
    for node in reversed(nodes):
        tag = node.tag_id
        if tag in _UNREAD or (tag == _BUTTON and _is_control(node)):
            node.decompose(recursive=False)


def _is_control(button: LexborNode) -> bool:
    in_heading = (parent := button.parent) is not None and parent.tag_id in _HEADINGS
    return not in_heading and len(button.text(strip=True)) < _LABEL_LENGTH


def _holders(body: LexborNode, elements: Elements) -> set[int]:
    """The elements to walk into: those with blocks inside, save listings and table rows of plain cells."""
    blocks = elements.blocks + elements.headings
    for node in elements.breaks:
        node.insert_child(BREAK)
        before = node.prev
        if before is not None and before.is_empty_text_node:
            before = before.prev
        if before is not None and before.tag_id == _BR:  # two in a row part paragraphs
            blocks.append(node)
    holders = {body.mem_id}
    whole = []
    for block in blocks:
        parent = block.parent
        while parent is not None and (key := parent.mem_id) not in holders:
            holders.add(key)
            if parent.tag_id in (_TR, _PRE):
                whole.append(parent)
            parent = parent.parent
    for node in whole:
        if node.tag_id == _PRE:
            _end_lines(node)
            holders.remove(node.mem_id)
        elif all(_is_plain(cell, holders) for cell in node.iter()):
            holders.difference_update([node.mem_id, *(cell.mem_id for cell in node.iter())])
    return holders


def _menus(body: LexborNode, holders: set[int]) -> dict[int, LexborNode]:
    """Marked navigation that wraps no content. It is often half of a page's blocks, so each counts as just one."""
    marked = body.css("nav, [role=navigation]")
    if len(marked) > _MAX_MENUS:  # they may nest, and looking into each would then be quadratic
        return {}
    return {key: node for node in marked if (key := node.mem_id) in holders and not node.css_first(_CONTENT)}


def _end_lines(listing: LexborNode) -> None:
    """Highlighters wrap each line of a listing in a <div>, with or without a line break."""
    for child in listing.iter():
        for line in (child, *child.iter()):
            last = line.last_child
            if line.tag_id == _DIV and last is not None and last.tag_id != _DIV:
                while (inner := last.last_child) is not None:
                    last = inner
                if not (last.text_content or "").endswith(("\n", BREAK)):
                    line.insert_child("\n")


def _is_plain(cell: LexborNode, holders: set[int]) -> bool:
    if cell.mem_id not in holders:
        return True
    children = list(cell.iter())
    return len(children) == 1 and children[0].tag_id in (_P, _DIV) and children[0].mem_id not in holders


def _link_lengths(links: list[LexborNode], holders: set[int]) -> dict[int, int]:
    """The characters inside links, for each child of a holder."""
    lengths: dict[int, int] = {}
    tops: dict[int, int] = {}
    for link in links:
        key = link.mem_id
        if key in holders or not (text := link.text_lexbor().strip()) or (href := link.attributes.get("href")) is None:
            continue
        parent = link.parent
        if href.startswith("#") and parent is not None:
            if text in _PERMALINKS and (text != "#" or parent.tag_id in _HEADINGS or link.prev is not None):
                link.decompose(recursive=False)
                continue
            if parent.tag_id in _HEADINGS:
                continue
        path = []
        while parent is not None and (above := parent.mem_id) not in holders:
            if above in tops:
                key = tops[above]
                break
            path.append(key := above)
            parent = parent.parent
        for above in path:
            tops[above] = key
        lengths[key] = lengths.get(key, 0) + len(text)
    return lengths


def _walk(body: LexborNode, holders: set[int], menus: dict[int, LexborNode], link_lengths: dict[int, int]) -> Outline:
    page = Outline()
    texts, kinds, linked, nodes, regions = page.texts, page.kinds, page.linked, page.nodes, page.regions
    opened = [(body, 0)]
    run: list[LexborNode] = []
    in_links = 0

    def add(text: str, kind: int, in_link: int, parts: list[LexborNode]) -> None:
        texts.append(text)
        kinds.append(kind)
        linked.append(len(text) if in_links or in_link > len(text) else in_link)
        nodes.append(parts)

    node = body.first_child
    while opened:
        if node is not None:
            tag = node.tag_id
            if tag == _TEXT:
                if run or not node.is_empty_text_node:
                    run.append(node)
                node = node.next
                continue
            key = node.mem_id
            if tag not in _KINDS and key not in holders:
                if node.is_element_node:
                    run.append(node)
                node = node.next
                continue
        if run:
            for parts in _paragraphs(run):
                if text := _collapse(_run_text(parts)):
                    add(text, PARAGRAPH, sum([link_lengths.get(part.mem_id, 0) for part in parts]), parts)
            run = []
        if node is None:
            node, start = opened.pop()
            tag = node.tag_id
            in_links -= tag == _A
            if start < len(texts):
                regions.append((node, start, len(texts)))
                if not kinds[start] and (kind := _KINDS.get(tag, PARAGRAPH)) != ROW:
                    kinds[start] = kind
        elif key in menus:
            if text := _line(node.text(separator=" ")):
                regions.append((node, len(texts), len(texts) + 1))
                add(text, PARAGRAPH, len(text), [node])
        elif key in holders:
            opened.append((node, len(texts)))
            in_links += tag == _A
            node = node.first_child
            continue
        elif text := _leaf_text(node, tag):
            regions.append((node, len(texts), len(texts) + 1))
            add(text, _KINDS[tag], link_lengths.get(key, 0), [node])
        node = node.next
    return page


def _paragraphs(run: list[LexborNode]) -> list[list[LexborNode]]:
    """A run of inline nodes, cut at each empty line."""
    if len(run) < 3:
        return [run]
    paragraphs: list[list[LexborNode]] = [[]]
    after_break = False
    for node in run:
        paragraphs[-1].append(node)
        if node.tag_id == _BR:
            if after_break:
                paragraphs.append([])
            after_break = True
        elif after_break and not node.is_empty_text_node:
            after_break = False
    return paragraphs


def _run_text(run: list[LexborNode]) -> str:
    # Outside a paragraph, elements that touch are nearly always set apart by style: a label and its value, say.
    text, touching = [], False
    for node in run:
        element = node.tag_id != _TEXT
        text.append(f" {node.text_lexbor()}" if element and touching else node.text_lexbor())
        touching = element
    return "".join(text)


def _leaf_text(node: LexborNode, tag: int) -> str:
    if tag == _TR:
        return " | ".join([text for cell in node.iter() if (text := _line(cell.text_lexbor()))])
    if tag == _PRE:
        return node.text_lexbor().replace(BREAK, "\n").rstrip().lstrip("\n")
    if tag in _HEADINGS:
        return _line(node.text_lexbor())
    text = _collapse(node.text_lexbor())
    if text and tag in _LAID_OUT and _has_touching_children(node):
        return _collapse(_run_text([n for n in node.iter(include_text=True) if not n.is_comment_node]))
    return text


def _has_touching_children(node: LexborNode) -> bool:
    child, touching = node.first_child, False
    while child is not None:
        if (element := child.tag_id != _TEXT) and touching:
            return True
        child, touching = child.next, element
    return False


def _line(text: str) -> str:
    return " ".join(text.replace(BREAK, " ").split())


def _collapse(text: str) -> str:
    if BREAK in text:
        return "\n".join([line for part in text.split(BREAK) if (line := " ".join(part.split()))])
    return " ".join(text.split())
