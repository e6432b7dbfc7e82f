"""Who gets the user's headers, cookies and password, and keeping them out of everything else."""

import json
from base64 import b64encode
from http.cookies import Morsel
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from siteanalysis import urls
from siteanalysis.crawling.options import Options
from siteanalysis.crawling.source import Source

# Any other header of the user's may be a key.
_HARMLESS = ("accept", "accept-language", "user-agent", "from")


class Credentials:
    """What identifies the user. It goes to the sites that were given, and never from https down to http."""

    def __init__(self, options: Options, source: Source) -> None:
        self._options = options
        self._logins = source.logins
        self._given = {urls.origin(seed) for seed in source.seeds}
        self.state = _read_state(options.storage_state) if options.storage_state else {}
        self._private = {name: value for name, value in options.headers.items() if name.lower() not in _HARMLESS}
        self.in_use = bool(self._private or options.cookies or options.auth or source.logins or self.state)
        self.unrecorded = {"set-cookie", "set-cookie2", "cookie", "authorization", *map(str.lower, self._private)}

    def headers(self, origin: str) -> dict[str, str]:
        """The headers for every request to an origin, with lower-case names."""
        options = self._options
        headers = {"user-agent": options.user_agent, "accept": "text/html,application/xhtml+xml,*/*;q=0.8"}
        given = self._given_as(origin)
        headers |= {name.lower(): text for name, text in options.headers.items() if given or name not in self._private}
        if given and (login := self._logins.get(given) or options.auth):
            headers["authorization"] = f"Basic {b64encode(':'.join(login).encode()).decode()}"
        return headers

    def cookies(self, origin: str) -> list[tuple[str, "Morsel[str]"]]:
        """The cookies that an origin starts with."""
        host = urls.host_and_port(origin)[0]
        given = self._given_as(origin)
        same_host = any(urls.host_and_port(each)[0] == host for each in self._given)
        saved = [
            cookie
            for cookie in self.state.get("cookies", ())
            if (
                host == cookie["domain"] or (cookie["domain"].startswith(".") and f".{host}".endswith(cookie["domain"]))
            )
            and (given or not same_host)  # a cookie names no port, but another port is another site
            and (origin.startswith("https") or not cookie.get("secure"))
        ]
        own = [{"name": name, "value": value} for name, value in self._options.cookies.items() if given]
        return [(cookie["name"], _morsel(cookie)) for cookie in saved + own]

    def scrub(self, message: str, proxy: str | None = None) -> str:
        """An error message without any secret that a library put in it."""
        options = self._options
        secrets = [*self._private.values(), *options.cookies.values(), *(options.auth or ())[1:]]
        secrets += [password for _, password in self._logins.values()]
        for address in (proxy, options.render):
            if isinstance(address, str):
                parts = urlsplit(address)
                secrets += [parts.password or "", unquote(parts.password or ""), parts.query]
        for secret in secrets:
            if len(secret) > 3:
                message = message.replace(secret, "***")
        return message

    def _given_as(self, origin: str) -> str | None:
        key = urls.site_key(f"{origin}/")
        schemes = ("https", "http") if origin.startswith("https") else ("http",)
        spellings = (f"{scheme}://{www}{key}" for scheme in schemes for www in ("", "www."))
        return next((each for each in (origin, *spellings) if each in self._given), None)


def _morsel(cookie: dict[str, Any]) -> "Morsel[str]":
    # Morsel.set refuses names that browsers take, such as "version" and "user[id]".
    morsel: Any = Morsel()
    morsel.__setstate__({"key": cookie["name"], "value": cookie["value"], "coded_value": cookie["value"]})
    morsel["path"] = cookie.get("path", "/")
    return morsel  # type: ignore[no-any-return]


def _read_state(path: Any) -> dict[str, Any]:
    try:
        state: dict[str, Any] = json.loads(Path(path).read_bytes())
        if all({"name", "value", "domain"} <= cookie.keys() for cookie in state["cookies"]):
            return state
    except (ValueError, TypeError, KeyError, AttributeError):
        pass
    raise ValueError(f"storage_state={str(path)!r} is not the JSON that Playwright's context.storage_state() saves")
