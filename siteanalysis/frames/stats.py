"""How a crawl went."""

from dataclasses import dataclass

_LIMITS = {
    "max_pages": ("max_pages", "raise max_pages, or pass max_pages=None"),
    "max_seconds": ("max_seconds", "raise max_seconds, or pass max_seconds=None"),
    "depth": ("the depth limit", "raise depth, or pass depth=None"),
    "interrupted": ("an interrupt", "run the crawl again; with store= it resumes where it stopped"),
    "failed": ("an error", "mend its cause and run the crawl again"),
}


@dataclass(frozen=True, kw_only=True)
class Stats:
    """The counts of one crawl, and why it ended."""

    source: str  # what was asked for: a URL, a folder, or the size and digest of a list
    kind: str  # "site", "folder" or "list"
    seed_url: str  # where the seed landed, after redirects; the first URL of a list
    started: str  # UTC, in ISO 8601
    duration: float = 0.0  # seconds
    pages_fetched: int = 0  # answered with a page, a file or a redirect
    pages_cached: int = 0  # answered 304
    pages_skipped: int = 0  # not requested: robots.txt, private addresses, action URLs and traps
    pages_failed: int = 0  # an error status, no answer, a block, or past a limit
    total_found: int  # distinct URLs in scope, reached or not
    pages_left: int  # those of them that a limit left unvisited
    max_depth: int = 0
    stop_reason: str  # "complete", "max_pages", "max_seconds", "depth", "interrupted" or "failed"
    follow_nofollow: bool = False
    rendered: bool = False
    notes: tuple[str, ...] = ()  # what a reader should know, such as a sitemap that could not be read

    @property
    def limit_reached(self) -> bool:
        """Whether the crawl ended with URLs in scope still unvisited."""
        return self.stop_reason != "complete"

    @property
    def coverage(self) -> str | None:
        """How much of the site was seen and how to go on, or None if nothing was cut short."""
        if not self.limit_reached:
            return None
        cause, remedy = _LIMITS[self.stop_reason]
        seen = self.total_found - self.pages_left
        return f"Saw {seen:,} of about {self.total_found:,} URLs: stopped by {cause}. To go on, {remedy}."

    def __str__(self) -> str:
        counts = {
            "fetched": self.pages_fetched,
            "unchanged (304)": self.pages_cached,
            "failed": self.pages_failed,
            "skipped": self.pages_skipped,
        }
        parts = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count) or "nothing fetched"
        name = self.seed_url if self.kind == "site" else self.source
        return "\n".join(filter(None, [f"{name}: {parts}, in {self.duration:.1f} s.", self.coverage, *self.notes]))
