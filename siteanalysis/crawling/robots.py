"""What a robots.txt allows (RFC 9309)."""

from protego import Protego

from siteanalysis.records import Outcome, Visit

MAX_BYTES = 512_000  # the rest is ignored, as the standard permits


class Robots:
    """The rules of one origin for one user agent."""

    def __init__(self, answer: Visit, user_agent: str) -> None:
        self._answer = answer
        self._agent = user_agent
        status = answer.status or 0
        is_found = 200 <= status < 300 and answer.body is not None
        self._rules = Protego.parse((answer.body or b"").decode("utf-8-sig", "replace")) if is_found else None
        self.is_unreachable = answer.outcome is Outcome.NETWORK_ERROR or status == 429 or 500 <= status < 600
        self.delay = (self._rules and self._rules.crawl_delay(user_agent)) or 0.0
        self.sitemaps = list(self._rules.sitemaps) if self._rules else []

    def refusal(self, url: str) -> Visit | None:
        """The row of a URL that may not be requested."""
        answer = self._answer
        if answer.outcome is Outcome.NETWORK_ERROR:
            error = f"{answer.error} (asking for robots.txt)"
            return Visit(url, Outcome.NETWORK_ERROR, error=error, security_error=answer.security_error)
        if self.is_unreachable:
            return Visit(url, Outcome.ROBOTS, error=f"robots.txt answered {answer.status}, which allows nothing")
        if self._rules and not self._rules.can_fetch(url, self._agent):
            return Visit(url, Outcome.ROBOTS, error="robots.txt disallows it")
        return None
