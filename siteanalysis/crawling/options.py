"""The options of a crawl, checked before anything is requested."""

import math
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from difflib import get_close_matches
from typing import Any, Self

from siteanalysis import urls
from siteanalysis.version import __version__

SCOPES = ("host", "folder", "subdomains", "any")

_TOKEN = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
# Each number's least value, whether it must be whole, and whether it may be None.
_NUMBERS = {
    "depth": (0, True, True),
    "max_pages": (1, True, True),
    "max_seconds": (0.001, False, True),
    "delay": (0, False, True),
    "concurrency": (1, True, True),
    "timeout": (0.001, False, False),
    "retries": (0, True, False),
    "max_bytes": (1, True, False),
}


@dataclass(kw_only=True)
class Options:
    """See `siteanalysis.crawl`. Fields that may hold a secret stay out of the repr and out of error messages."""

    depth: int | None = None
    max_pages: int | None = 500
    max_seconds: float | None = None
    include: tuple[re.Pattern[str], ...] = ()
    exclude: tuple[re.Pattern[str], ...] = ()
    scope: str = "host"
    delay: float | None = None
    concurrency: int | None = None
    robots: bool = True
    sitemaps: bool = True
    extra_urls: tuple[str, ...] = field(default=(), repr=False)
    traps: bool = True
    allow_hosts: tuple[str, ...] = ()
    follow_nofollow: bool = False
    check_external: bool = False
    check_assets: bool = False
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    cookies: Mapping[str, str] = field(default_factory=dict, repr=False)
    auth: tuple[str, str] | None = field(default=None, repr=False)
    proxy: str | None = field(default=None, repr=False)
    user_agent: str = f"siteanalysis/{__version__} (website analysis crawler)"
    timeout: float = 20
    retries: int = 6
    max_bytes: int = 20_000_000
    render: bool | str = field(default=False, repr=False)
    storage_state: str | os.PathLike[str] | None = None
    store: str | os.PathLike[str] | None = None
    progress: bool = True

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        """Options from keyword arguments, with a hint for a name that is not one."""
        names = [each.name for each in fields(cls)]
        for name in given.keys() - set(names):
            close = get_close_matches(name.lower().replace("max_depth", "depth"), names, n=1, cutoff=0.5)
            hint = f"did you mean {close[0]!r}?" if close else f"the options are {', '.join(names)}"
            raise TypeError(f"{name!r} is not a crawl option; {hint}")
        return cls(**given)

    def __post_init__(self) -> None:
        for name, rule in _NUMBERS.items():
            setattr(self, name, _number(name, getattr(self, name), *rule))
        for each in fields(self):
            if each.type is bool and not isinstance(value := getattr(self, each.name), bool):
                raise TypeError(f"{each.name}={value!r} must be True or False")
        if self.scope not in SCOPES:
            raise ValueError(f"scope={self.scope!r} must be one of {', '.join(map(repr, SCOPES))}")
        self.include, self.exclude = _patterns("include", self.include), _patterns("exclude", self.exclude)
        self.extra_urls = tuple(texts("extra_urls", self.extra_urls))
        self.allow_hosts = tuple(map(_allowed_host, texts("allow_hosts", self.allow_hosts)))
        self.headers, self.cookies = _pairs("headers", self.headers), _pairs("cookies", self.cookies)
        if not isinstance(self.user_agent, str) or not self.user_agent.strip() or _CONTROL.search(self.user_agent):
            raise ValueError(f"user_agent={self.user_agent!r} must be one line of text, such as 'mybot/1.0'")
        if self.auth is not None and not (
            isinstance(self.auth, tuple | list) and [type(part) for part in self.auth] == [str, str]
        ):
            raise TypeError("auth must be a pair of strings: (user, password)")
        if self.proxy is not None and not urls.is_web(urls.normalize(str(self.proxy)) or ""):
            raise ValueError("proxy must be an http or https URL, such as 'http://user:password@proxy:8080'")
        if not isinstance(self.render, bool) and not re.match("(ws|http)s?://", str(self.render)):
            raise ValueError("render must be True, False or the ws:// or http:// CDP address of a running browser")
        if self.storage_state is not None and not os.path.isfile(self.storage_state):
            raise FileNotFoundError(f"storage_state={self.storage_state!r} must be a file that Playwright saved")
        if not isinstance(self.store, str | os.PathLike | None) or self.store == "":
            raise TypeError(f"store={self.store!r} must be the path of a folder")


def texts(name: str, values: Any) -> list[str]:
    """One string or many, without stray spaces, byte order marks and blanks."""
    if values is None or isinstance(values, str):
        values = [values]
    if hasattr(values, "columns") or isinstance(values, bytes | Mapping) or not isinstance(values, Iterable):
        raise TypeError(f"{name} must be a string, or a list or Series of strings, not {type(values).__name__}")
    kept = []
    for value in values:
        if isinstance(value, str):
            kept.append(value.lstrip("\ufeff").strip())
        elif value is not None and not (isinstance(value, float) and math.isnan(value)):
            raise TypeError(f"{name} holds {value!r}, which is not a string")
    return [text for text in kept if text]


def _number(name: str, value: Any, least: float, whole: bool, optional: bool) -> float | None:
    if value is None and optional:
        return None
    wanted = f"{'a whole number' if whole else 'a number of seconds'}, {least} or more{', or None' * optional}"
    if isinstance(value, bool) or not hasattr(value, "__index__" if whole else "__float__"):
        raise TypeError(f"{name}={value!r} must be {wanted}")
    if not least <= value < math.inf:
        raise ValueError(f"{name}={value!r} must be {wanted}")
    return int(value) if whole else float(value)


def _patterns(name: str, values: Any) -> tuple[re.Pattern[str], ...]:
    compiled = []
    for value in values if isinstance(values, Iterable) and not isinstance(values, str) else [values] * bool(values):
        if not isinstance(value, str | re.Pattern):
            raise TypeError(f"{name} holds {value!r}; it takes regular expressions, such as ['^/blog/']")
        try:
            compiled.append(re.compile(value))
        except re.error as error:
            raise ValueError(
                f"{name} pattern {value!r} is not a regular expression ({error}); "
                "write .* for any text, and put \\ before a literal ?, * or bracket"
            ) from None
    return tuple(compiled)


def _allowed_host(text: str) -> str:
    url = urls.normalize(text if "://" in text else f"http://{text}")
    if url is None or not urls.is_web(url):
        raise ValueError(f"allow_hosts holds {text!r}; it takes host:port, such as '10.0.0.5:8080'")
    return urls.origin(url)


def _pairs(name: str, values: Any) -> dict[str, str]:
    if not isinstance(values, Mapping | None):
        raise TypeError(f"{name} must be a dict of names and values, not {type(values).__name__}")
    for key, value in (values or {}).items():
        if not isinstance(key, str) or not _TOKEN.fullmatch(key):
            raise ValueError(f"{name} has a name that is not one word; write {{'name': 'value'}}")
        if not isinstance(value, str) or _CONTROL.search(value.strip()):
            raise ValueError(f"the value of {key!r} in {name} must be one line of text")
    return {key: value.strip() for key, value in (values or {}).items()}
