"""What tags and headers tell a crawler: robots directives, refreshes and the Link header."""

import re
from collections.abc import Iterator

from siteanalysis import urls
from siteanalysis.records import Page

# Directives addressed to Googlebot count, because it is what an analyst means by "indexable".
AGENTS = ("robots", "googlebot", "siteanalysis")
MAX_REFRESH_SECONDS = 10  # a longer wait is a page that is meant to be read

_WITH_VALUE = ("max-snippet", "max-image-preview", "max-video-preview", "unavailable_after")
_REFRESH = re.compile(r"""\s*(\d{1,9})[\d.]*\s*[;,\s]\s*(?:url\s*=\s*)?(?:'([^']*)|"([^"]*)|(.*))""", re.I | re.S)
_LINK = re.compile(r"<([^<>]*)>([^<]*)")
_PARAMETER = re.compile(r""";\s*(rel|hreflang)\s*=\s*(?:"([^"]*)"|([^\s;,]*))""", re.I)


def apply_robots(page: Page, value: str) -> None:
    """Take in a robots meta tag or X-Robots-Tag header, such as `noindex, otherbot: nofollow`."""
    addressed = True
    for directive in value.lower().split(","):
        name, colon, rest = directive.partition(":")
        if colon and name.strip() in _WITH_VALUE:
            continue
        if colon and name.strip().replace("-", "").isalpha():
            addressed, directive = name.strip() in AGENTS, rest
        if addressed:
            words = set(directive.replace(";", " ").split())
            page.noindex |= bool(words & {"noindex", "none"})
            page.nofollow |= bool(words & {"nofollow", "none"})


def apply_refresh(page: Page, value: str, url: str, base: str) -> None:
    """Take in a meta refresh or Refresh header. One that reloads the same page is no redirect."""
    match = _REFRESH.match(value)
    if match and int(match[1]) <= MAX_REFRESH_SECONDS and (href := match[2] or match[3] or match[4]):
        target = urls.resolve(base, href)
        if target and target != url and urls.is_web(target):
            page.refresh = page.refresh or target


def apply_link(page: Page, rel: str, href: str, hreflang: str | None, base: str) -> None:
    """Take in a <link> tag or one entry of a Link header."""
    kinds = rel.lower().split()
    if "canonical" in kinds and page.canonical is None and href.strip():
        page.canonical = urls.resolve(base, href) or href
    if "alternate" in kinds and hreflang and (target := urls.resolve(base, href)):
        page.hreflang.append((hreflang.strip(), target))


def from_headers(url: str, headers: list[tuple[str, str]]) -> Page:
    """A page of which only the response headers are known yet."""
    page = Page()
    for name, value in headers:
        if name == "x-robots-tag":
            apply_robots(page, value)
        elif name == "refresh":
            apply_refresh(page, value, url, url)
        elif name == "link":
            for href, parameters in _link_entries(value):
                apply_link(page, parameters.get("rel", ""), href, parameters.get("hreflang"), url)
    return page


def _link_entries(header: str) -> Iterator[tuple[str, dict[str, str]]]:
    for href, rest in _LINK.findall(header):
        yield href, {name.lower(): quoted or bare for name, quoted, bare in _PARAMETER.findall(rest)}
