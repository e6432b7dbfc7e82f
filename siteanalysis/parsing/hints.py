"""What an element's markup says about its part in the page."""

import re
from functools import lru_cache

from selectolax.lexbor import LexborNode

MAIN, CONTENT, HEADER = "<main>", "<article>", "<header>"


def _set(names: str) -> frozenset[str]:
    return frozenset(names.split())


# Markup that is not used for content.
CERTAIN = _set("<nav> <footer> <dialog> <search>")
# Words in class names and ids that are seldom used for content.
LIKELY = _set(
    "<aside> advert advertisement breadcrumb breadcrumbs consent cookie cookies footer gdpr lightbox mainmenu masthead "
    "menubar minicart modal nav navbar navfooter navheader navigation newsletter offcanvas pager pagination popup "
    "sidebar sidenav skip submenu subnav toc topnav"
)
COMMENTS = _set("comment comments")
# Beside an article these are its byline; on a product or a card they are among the facts.
DETAILS = _set("author byline meta tags")
# Words that some sites use for content: a forum's posts are comments, and a page builder's every part is a widget.
POSSIBLE = (COMMENTS | DETAILS) | _set(
    "<form> <hidden> <noscript> ad ads banner bio controls copyright cta disclaimer dropdown extras facets feedback "
    "filter filters login menu next popular prev promo recommendations recommended related respond share sharing "
    "signup similar social sponsor sponsored subscribe testimonial testimonials toolbar trending widget"
)

_TAGS = {name: f"<{name}>" for name in ("main", "nav", "footer", "dialog", "search", "aside", "form", "noscript")}
_ROLES = {
    "main": MAIN,
    "complementary": "<aside>",
    "contentinfo": "<footer>",
    "banner": HEADER,
    "search": "<search>",
    **dict.fromkeys(("navigation", "menu", "menubar"), "<nav>"),
    **dict.fromkeys(("dialog", "alertdialog"), "<dialog>"),
}
_WEAK_TAGS = {"article": CONTENT, "header": HEADER}
_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])").findall
_CONTENT = re.compile(r"(article|entry|post|blog|story|main|page|markdown)[-_]*(content|body)", re.IGNORECASE).search
_NOTE = re.compile(r"note|callout|admonition|topic|tip\b|warning|caution", re.IGNORECASE).search
# Names that tell a state, a subject or a style, such as has-sidebar, tag-cookies, doc-comment and md:menu.
_INCIDENTAL = re.compile(
    r"(has|with|no|is|tag|category|product_(cat|tag)|admonition|language|highlight)[-_]|.*([:\[]|-comment$)"
).match
_UNDISPLAYED = re.compile(r"display\s*:\s*none").search


def hint(node: LexborNode) -> str | None:
    """MAIN, HEADER, a member of CERTAIN, LIKELY or POSSIBLE, CONTENT followed by any name that says so, or None."""
    tag, attributes = node.tag or "", node.attributes
    if not attributes:
        return _TAGS.get(tag) or _WEAK_TAGS.get(tag)
    get = attributes.get
    found = _by_kind(tag, get("role"), get("class") or "", get("itemprop"))
    if found is None or found.startswith((CONTENT, HEADER)):
        hidden = "hidden" in attributes or ("style" in attributes and _UNDISPLAYED(get("style") or ""))
        if hidden and get("role") not in ("tabpanel", "region"):
            return "<hidden>"
        # The id of a section spells its title, which may well be "Cookies" or "Navigation".
        if (name := get("id")) and tag in ("div", "ul", "table", "td") and "sect" not in (get("class") or ""):
            return (len(_WORDS(name)) <= 3 and _by_names(name)) or found
    return found


@lru_cache(maxsize=4096)
def _by_kind(tag: str, role: str | None, classes: str, itemprop: str | None) -> str | None:
    if tag == "aside" and _NOTE(f"{classes} {role}"):
        return None
    if itemprop == "articleBody":
        return f"{CONTENT} {itemprop}"
    if tag == "pre":
        return None
    return _ROLES.get(role or "") or _TAGS.get(tag) or _by_names(classes) or _WEAK_TAGS.get(tag)


def _by_names(names: str) -> str | None:
    found = list(filter(None, map(_by_name, names.split())))
    return min(found)[1] if found else None


@lru_cache(maxsize=16384)
def _by_name(name: str) -> tuple[int, str] | None:
    """The hint in one class name or id, after its rank among hints."""
    words = " ".join(_WORDS(name)).lower().split()
    for rank, vocabulary in enumerate((LIKELY, POSSIBLE)):
        if not vocabulary.isdisjoint(words):
            return None if _INCIDENTAL(name) else (rank, min(vocabulary.intersection(words)))
    if name.lower().endswith(("content", "body")) or "content" in words or "body" in words:
        return (2, f"{CONTENT} {match[0]}") if (match := _CONTENT(name)) and not _INCIDENTAL(name) else None
    return None
