"""One spelling for each URL, so that equal strings mean the same resource."""

import re
from functools import lru_cache

from ada_url import join_url

MAX_URL_LENGTH = 8192

_TRACKING = re.compile(r"(utm_\w+|gclid|gbraid|wbraid|dclid|fbclid|msclkid|yclid|igshid|mc_cid|mc_eid|_ga|_gl)(=|$)")
_ESCAPE = re.compile(r"%[0-9a-fA-F]{2}")
_ABSOLUTE = re.compile(r"https?://[^/\s]")
_PLAIN_RELATIVE = re.compile(r"((?:\.\./)*)((?:[\w-][\w.-]*/)*[\w-][\w.-]*/?)", re.ASCII).fullmatch
_WEB = ("http://", "https://")


def is_web(url: str) -> bool:
    """Whether a resolved URL is one that could be fetched."""
    return url.startswith(_WEB)


def normalize(url: str) -> str | None:
    """The one spelling of an absolute URL, or None if it is malformed. See `resolve`."""
    return _join("about:blank", url)


def resolve(base: str, href: str) -> str | None:
    """Where a browser at `base` goes for `href`, or None if that is malformed.

    A web URL loses its fragment, user name, password and tracking parameters, and its escapes get one spelling.
    Letter case, trailing slashes and the order of parameters are kept, because servers may tell them apart.
    """
    # Most links need none of the URL standard's subtleties, and joining strings is several times faster.
    if (plain := _PLAIN_RELATIVE(href)) and base.startswith(_WEB):
        return _ancestor(base, len(plain[1]) // 3) + plain[2]
    if _ABSOLUTE.match(href):
        return _join("about:blank", href)
    if href.startswith("/") and base.startswith(_WEB):
        return _join(origin(base), href)
    return _join(base, href)


def origin(url: str) -> str:
    """The scheme, host and port of a normalized web URL, with no trailing slash."""
    return url[: url.index("/", 8)]


def path_and_query(url: str) -> str:
    """All of a normalized web URL that follows its origin."""
    return url[url.index("/", 8) :]


@lru_cache(maxsize=4096)
def host_and_port(origin: str) -> tuple[str, int]:
    """The host of an origin, with no brackets, and the port that a request goes to."""
    scheme, _, authority = origin.partition("://")
    host, colon, port = authority.rpartition(":")
    if colon and port.isdecimal():
        return host.strip("[]"), int(port)
    return authority.strip("[]"), 443 if scheme == "https" else 80


def site_key(url: str) -> str:
    """The host and port of a normalized web URL, where `www.` and http or https make no difference."""
    return origin(url).partition("://")[2].removeprefix("www.")


@lru_cache(maxsize=64)
def _ancestor(base: str, levels: int) -> str:
    folder = base.partition("?")[0].rpartition("/")[0]
    return folder.rsplit("/", min(levels, folder.count("/") - 2))[0] + "/"


@lru_cache(maxsize=16384)
def _join(base: str, href: str) -> str | None:
    try:
        url = join_url(base, href).partition("#")[0]
    except ValueError:
        return None
    if not url.startswith(_WEB):
        return url
    start = url.index("//") + 2
    if (at := url.rfind("@", start, url.index("/", start))) >= 0:
        url = url[:start] + url[at + 1 :]
    if "%" in url:
        url = _ESCAPE.sub(_respell, url)
    address, mark, query = url.partition("?")
    if not mark:
        return url
    query = "&".join(pair for pair in query.split("&") if not _TRACKING.match(pair))
    return f"{address}?{query}" if query else address


def _respell(escape: re.Match[str]) -> str:
    # Escaped letters stay escaped: servers that redirect between the two spellings would otherwise seem to loop.
    return escape[0].upper()
