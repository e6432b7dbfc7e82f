"""How fast one host is asked, and when a failed request is tried again."""

import asyncio
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from time import monotonic

POLITE_DELAY, POLITE_CONNECTIONS, LOOPBACK_CONNECTIONS = 0.2, 4, 32
MAX_RETRY_AFTER = 120  # seconds; a longer wait is not worth holding a notebook for
_HOPELESS = 8  # URLs in a row that failed all their attempts


class Pace:
    """The connections of one host and the gap between its requests, which widens as the server struggles."""

    def __init__(self, delay: float | None, concurrency: int | None, *, loopback: bool) -> None:
        self.connections = asyncio.Semaphore(concurrency or (LOOPBACK_CONNECTIONS if loopback else POLITE_CONNECTIONS))
        self.delay = delay if delay is not None else 0 if loopback else POLITE_DELAY
        self._follows_latency = delay is None and not loopback
        self._unit = 0.01 if loopback else 0.25
        self._latency = self._penalty = self._last_start = self._paused_until = 0.0
        self._given_up = 0
        self._turn = asyncio.Lock()

    async def wait(self) -> None:
        """Return when the next request may start."""
        if self._gap() or self._paused_until:
            async with self._turn:
                while (left := max(self._last_start + self._gap(), self._paused_until) - monotonic()) > 0:
                    await asyncio.sleep(max(left, 0.001))
                self._paused_until = 0
        self._last_start = monotonic()

    def answered(self, seconds: float) -> None:
        """Note a healthy answer."""
        self._latency += (seconds - self._latency) / 4
        self._penalty = self._penalty / 2 if self._penalty > self._unit else 0
        self._given_up = 0

    def struggled(self, attempt: int, status: int | None, retry_after: float | None) -> float:
        """Note a failure that may pass, and return the seconds before that URL is tried again."""
        if attempt == 0:  # one lastingly broken page says little about its host
            most = (20 if status in (429, 503) else 4) * self._unit
            self._penalty = max(self._penalty, min(max(2 * self._penalty, self._unit), most))
        if retry_after and retry_after <= MAX_RETRY_AFTER:
            self._paused_until = max(self._paused_until, monotonic() + retry_after)
        return retry_after or self._unit * 2.0 ** min(attempt, 7)

    def gave_up(self) -> None:
        """Note a URL that failed all its attempts."""
        self._given_up += 1

    @property
    def is_hopeless(self) -> bool:
        """Whether nothing has worked for so long that retrying would only add to the host's trouble."""
        return self._given_up >= _HOPELESS

    def _gap(self) -> float:
        return max(self.delay, self._latency / 2 if self._follows_latency else 0) + self._penalty


def retry_after_seconds(header: str | None) -> float | None:
    """The wait that a Retry-After header asks for, given in seconds or as a date."""
    if not header:
        return None
    try:
        if header.replace(".", "", 1).isdecimal():
            return float(header)
        moment = parsedate_to_datetime(header)
        return max(0, (moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.now(UTC)).total_seconds())
    except (ValueError, OverflowError):
        return None
