"""What the crawl learns about one URL: the record that passes from crawling and parsing to frames and journal."""

from enum import StrEnum

from msgspec import Struct, field

REDIRECTS = frozenset({301, 302, 303, 307, 308})
MAX_REDIRECTS = 20


class Outcome(StrEnum):
    """The values of `crawl_status`."""

    FETCHED = "fetched"  # answered below 400
    CACHED = "cached"  # answered 304; all else comes from the earlier snapshot
    FETCHED_ERROR = "fetched_error"  # answered 400 or above
    NETWORK_ERROR = "network_error"
    OVERSIZED = "oversized"  # past a limit on body size, URL length, links or nesting
    REDIRECT_LOOP = "redirect_loop"
    REDIRECT_LIMIT = "redirect_limit_exceeded"
    RENDER_ERROR = "render_error"
    RATE_LIMITED = "rate_limited"
    CHALLENGE = "blocked_by_challenge"
    LOGIN = "blocked_by_login"
    ROBOTS = "blocked_by_robots"
    PRIVATE = "blocked_internal_ip"
    ACTION = "skipped_action"
    TRAP = "skipped_trap"


WORKING = (Outcome.FETCHED, Outcome.CACHED)
# The server answered, but not with the page: neither a broken link nor content.
BLOCKED = (Outcome.RATE_LIMITED, Outcome.CHALLENGE, Outcome.LOGIN)
UNREAD = (*BLOCKED, Outcome.NETWORK_ERROR, Outcome.RENDER_ERROR)
# The crawler chose not to ask.
REFUSED = (Outcome.ROBOTS, Outcome.PRIVATE, Outcome.ACTION, Outcome.TRAP)


class Links(Struct, array_like=True, gc=False):
    """A page's links, packed by column, because millions of small objects would cost more than parsing does."""

    targets: list[str] = []  # distinct
    index: list[int] = []  # each link's place in `targets`
    flags: bytes = b""  # each link's position, as an index of POSITIONS, plus NOFOLLOW
    fragments: str = ""  # joined by SEPARATOR
    anchors: str = ""


POSITIONS = ("content", "nav", "header", "footer", "aside")
NOFOLLOW = 8
SEPARATOR = "\0"  # an HTML parser never yields it
MALFORMED = "\0"  # put before an href that does not resolve


class Page(Struct, array_like=True, gc=False):
    """What an HTML page says about itself."""

    title: str | None = None
    description: str | None = None
    h1: str | None = None
    lang: str | None = None
    canonical: str | None = None
    noindex: bool = False
    nofollow: bool = False
    word_count: int | None = None
    content_hash: str | None = None
    html_bytes: int | None = None
    refresh: str | None = None
    hreflang: list[tuple[str, str]] = []
    links: Links = field(default_factory=Links)


# The leading fields of Page, in its order, each of which is a column of `pages`.
PAGE_COLUMNS = Page.__struct_fields__[: Page.__struct_fields__.index("refresh")]


class Visit(Struct, array_like=True, gc=False):
    """The end of all attempts at one URL."""

    url: str
    outcome: Outcome
    status: int | None = None
    error: str | None = None
    security_error: str | None = None
    content_type: str | None = None
    location: str | None = None  # where it redirects, resolved
    headers: list[tuple[str, str]] = []  # names in lower case
    bytes_received: int = 0
    retries: int = 0
    response_ms: float | None = None
    body: bytes | None = None  # as received until the page is parsed, then as in `schemas.BODIES`
    page: Page | None = None
    sets_cookie: bool = False

    @property
    def may_pass(self) -> bool:
        """Whether it is a failure that says nothing about the page, and may be gone on another try."""
        return self.outcome in UNREAD or (self.status or 0) >= 500

    def header(self, name: str) -> str | None:
        """The first header of that lower-case name."""
        for key, value in self.headers:
            if key == name:
                return value
        return None
