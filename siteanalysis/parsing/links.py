"""The links of a page. This is the crawl's innermost loop, so it works a column at a time."""

import re
from functools import lru_cache

from selectolax.lexbor import LexborHTMLParser, LexborNode

from siteanalysis import urls
from siteanalysis.parsing.limits import MAX_LINKS, OversizedError
from siteanalysis.records import MALFORMED, NOFOLLOW, POSITIONS, SEPARATOR, Links

MAX_ANCHOR_LENGTH = 1000
_MAX_HREF = 2 * urls.MAX_URL_LENGTH  # still too long to request, but a data: URL no longer fills memory

_ROLES = {"navigation": "nav", "banner": "header", "contentinfo": "footer", "complementary": "aside"}
_CODES = {name: code for code, name in enumerate(POSITIONS)}
_NEEDS_PAGE = re.compile(r"[\0- ?#]|$|[a-zA-Z]+:(?!//)").match  # such as "" and "?page=2"
_UNFOLLOWED = frozenset({"nofollow", "ugc", "sponsored"})


def find_regions(tree: LexborHTMLParser) -> list[tuple[LexborNode, str]]:
    """The outermost elements that the markup sets apart from the content, each with its position."""
    regions: list[tuple[LexborNode, str]] = []
    inside: dict[int, str] = {}
    for node in tree.css("nav, header, footer, aside, [role]"):
        role = node.attrs.get("role") or ""
        position = _ROLES.get(role) or node.tag or ""
        if position not in _CODES or position == "content" or role.startswith("doc-foot") or role == "note":
            continue
        context = _context(node, inside)
        # A header or footer within an article is that article's own.
        if context != "region" and (context != "article" or position in ("nav", "aside")):
            regions.append((node, position))
            inside[node.mem_id] = "region"
    return regions


def _context(node: LexborNode, known: dict[int, str]) -> str:
    path, context, parent = [], "", node.parent
    while parent is not None and parent.mem_id not in known:
        path.append(parent)
        parent = parent.parent
    if parent is not None:
        context = known[parent.mem_id]
    for ancestor in reversed(path):
        if not context and ancestor.tag in ("article", "main"):
            context = "article"
        known[ancestor.mem_id] = context
    return context


def read_links(
    tree: LexborHTMLParser, base: str, regions: list[tuple[LexborNode, str]], *, nofollow: bool = False
) -> Links:
    """Every <a> and <area> that has an href, in the order of the page."""
    selector = "a[href], area[href]" if tree.tags("area") else "a[href]"
    nodes = tree.css(selector)
    if not nodes:
        return Links()
    if len(nodes) > MAX_LINKS:
        raise OversizedError(f"{len(nodes):,} links, past the limit of {MAX_LINKS:,} a page")

    attributes = [node.attributes for node in nodes]
    parts = [(each["href"] or "")[:_MAX_HREF].partition("#") for each in attributes]
    addresses = [part[0] + part[1] for part in parts]
    folder = base.partition("?")[0].rpartition("/")[0] + "/" if urls.is_web(base) else base
    targets: dict[str, int] = {}
    places = {
        href: targets.setdefault(_target(base if _NEEDS_PAGE(href) else folder, href), len(targets))
        for href in dict.fromkeys(addresses)
    }

    codes = {link.mem_id: _CODES[position] for region, position in regions for link in region.css(selector)}
    flags = bytearray([codes.get(node.mem_id, 0) for node in nodes] if codes else len(nodes))
    for row in range(len(nodes)) if nofollow else [row for row, each in enumerate(attributes) if "rel" in each]:
        if nofollow or not _UNFOLLOWED.isdisjoint((attributes[row]["rel"] or "").lower().replace(",", " ").split()):
            flags[row] |= NOFOLLOW

    anchors = [node.text().strip()[:MAX_ANCHOR_LENGTH] or _label(node) for node in nodes]
    return Links(
        targets=list(targets),
        index=list(map(places.__getitem__, addresses)),
        flags=bytes(flags),
        fragments=SEPARATOR.join([part[2] for part in parts]),
        anchors=" ".join(SEPARATOR.join(anchors).split()),
    )


@lru_cache(maxsize=1 << 15)
def _target(base: str, href: str) -> str:
    """Keyed by folder rather than page where that makes no difference, so that neighbours share their navigation."""
    if href[-1:] == "#" and href[-2:-1] > " ":  # the mark matters only in keeping a space before it
        href = href[:-1]
    return urls.resolve(base, href) or MALFORMED + href


def _label(link: LexborNode) -> str:
    """What a screen reader would call a link that has no text."""
    for name in ("aria-label", "alt", "title", "aria-labelledby"):
        for node in link.css(f"[{name}]"):  # the link itself, then what it holds
            if label := (node.attrs.get(name) or "").strip():
                return label[:MAX_ANCHOR_LENGTH]
    return ""
