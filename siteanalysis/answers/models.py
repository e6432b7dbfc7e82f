"""The user's choice of language model, checked. Nothing here opens a connection or needs the `llm` extra."""

import asyncio
import os
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias
from urllib.parse import urlsplit

# The address of each provider, the variables that may replace it, and the variables that may hold its key.
PROVIDERS = {
    "openai": ("https://api.openai.com/v1", ["OPENAI_BASE_URL"], ["OPENAI_API_KEY"]),
    "anthropic": ("https://api.anthropic.com", ["ANTHROPIC_BASE_URL"], ["ANTHROPIC_API_KEY"]),
    "google": (
        "https://generativelanguage.googleapis.com",
        ["GOOGLE_GEMINI_BASE_URL"],
        ["GOOGLE_API_KEY", "GEMINI_API_KEY"],
    ),
    "ollama": ("http://127.0.0.1:11434", ["OLLAMA_BASE_URL", "OLLAMA_HOST"], []),
}
_ALIASES = {"gemini": "google", "google_genai": "google"}
_SETTINGS = {
    *("temperature", "top_p", "top_k", "seed", "max_tokens", "presence_penalty", "frequency_penalty"),
    *("stop_sequences", "thinking", "timeout", "extra_headers", "extra_body"),
}
# `format` and `streaming` are common in ScrapeGraphAI configurations. Here each call decides both.
_KEYS = {"model", "api_key", "base_url", "model_tokens", "concurrency", "rate_limit", "name", "format", "streaming"}


class Pace:
    """Spaces out requests, from one call to the next as well as within one."""

    def __init__(self) -> None:
        self._next = 0.0

    async def wait(self, interval: float) -> None:
        while (delay := self._next - time.monotonic()) > 0:
            await asyncio.sleep(delay)
        self.hold(interval)

    def hold(self, seconds: float) -> None:
        """Let no request start for that long."""
        self._next = max(self._next, time.monotonic() + seconds)


@dataclass(frozen=True, repr=False, kw_only=True)
class LanguageModel:
    """A model and how to reach it. Its repr shows the name alone."""

    provider: str  # "callable" for a function
    name: str
    function: Callable[[str], Any] | None = None
    base_url: str = ""
    api_key: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    model_tokens: int | None = None  # the context window, if the user stated it
    concurrency: int = 1
    interval: float = 0.0  # seconds between requests
    max_retries: int = 3

    def __str__(self) -> str:
        return f"{self.provider}/{self.name or getattr(self.function, '__name__', type(self.function).__name__)}"

    def __repr__(self) -> str:
        return f"LanguageModel({str(self)!r})"

    @property
    def official(self) -> bool:
        """Whether requests go to the provider's own service."""
        return _is_official(self.provider, self.base_url)

    def redact(self, text: str) -> str:
        """The text without the key or the values of extra headers, which servers echo in errors."""
        headers = self.settings.get("extra_headers", {}).values()
        for secret in filter(None, [self.api_key, *(str(value).rpartition(" ")[2] for value in headers)]):
            text = text.replace(secret, "***")
        return text


Llm: TypeAlias = str | Mapping[str, Any] | Callable[[str], Any] | LanguageModel


def language_model(llm: Llm) -> LanguageModel:
    """The model that `llm` names: "provider/model", a function from prompt to reply, or a dict with `model`."""
    if isinstance(llm, LanguageModel):
        return llm
    config = dict(llm) if isinstance(llm, Mapping) else {"model": llm}
    if unknown := config.keys() - _KEYS - _SETTINGS:
        raise ValueError(f"llm has no key {min(unknown)!r}; use {', '.join(sorted(_KEYS | _SETTINGS))}")
    config = {key: value for key, value in config.items() if value is not None}
    limit: Any = config.get("rate_limit", {})
    if not isinstance(limit, Mapping) or limit.keys() - {"requests_per_second", "max_retries"}:
        raise ValueError(f"rate_limit must be a dict of requests_per_second and max_retries, not {limit!r}")
    rate = limit.get("requests_per_second")
    if rate is not None and not (isinstance(rate, int | float) and rate > 0):
        raise ValueError(f"requests_per_second must be a number above 0, not {rate!r}")

    target = _target(config)
    local = target["provider"] in ("callable", "ollama")
    return LanguageModel(
        **target,
        settings={key: value for key, value in config.items() if key in _SETTINGS},
        model_tokens=whole("model_tokens", config["model_tokens"], 512) if "model_tokens" in config else None,
        concurrency=whole("concurrency", config.get("concurrency", 1 if local else 4), 1),
        interval=1 / rate if rate else 0.0,
        max_retries=whole("max_retries", limit.get("max_retries", 3), 0),
    )


def whole(name: str, value: Any, least: int) -> int:
    """The value, if it is an integer of at least `least`."""
    if not isinstance(value, int) or value < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return value


def checked_key(key: Any) -> str:
    """A key that is fit for a header. An HTTP client would quote an unfit one in its error."""
    key = key.get_secret_value() if hasattr(key, "get_secret_value") else key
    if not (isinstance(key, str) and key.isascii() and key.strip().isprintable()):
        raise ValueError("api_key must be one line of ASCII text; copy the key again")
    return key.strip()


def _target(config: dict[str, Any]) -> dict[str, Any]:
    model = config.get("model")
    if callable(model):
        return {"provider": "callable", "name": config.get("name", ""), "function": model}
    if not isinstance(model, str):
        raise TypeError(
            f'llm must be "provider/model", a function, or a dict with one as its "model", not {type(model).__name__}'
        )
    provider, _, name = model.partition("/")
    provider = _ALIASES.get(provider, provider)
    if not name:  # the value is not shown: it may be a key passed in the wrong place
        raise ValueError('the model\'s name lacks a provider; write it like "openai/gpt-4o" or "ollama/llama3.2"')
    if provider not in PROVIDERS and "base_url" not in config:
        raise ValueError(
            f"unknown provider {provider!r}; use {', '.join(PROVIDERS)}, or give the base_url of an OpenAI-style server"
        )

    default, url_variables, key_variables = PROVIDERS.get(provider, ("", [], []))
    base_url = _checked_url(provider, str(config.get("base_url") or _first_set(url_variables) or default))
    key = config.get("api_key")
    official = _is_official(provider, base_url)
    # A key in the environment is meant for the provider, or for the address that the environment gives with it.
    if not key and (official or not config.get("base_url")):
        key = _first_set(key_variables)
    if not key and official and key_variables:
        raise PermissionError(f"{model} needs a key: set {key_variables[0]}, or pass llm={{..., 'api_key': ...}}")
    return {"provider": provider, "name": name, "base_url": base_url, "api_key": checked_key(key) if key else None}


def _checked_url(provider: str, url: str) -> str:
    if provider == "ollama" and "://" not in url:  # OLLAMA_HOST is commonly a bare host
        url = f"http://{url}" if ":" in url else f"http://{url}:11434"
    parts = urlsplit(url)
    if "@" in url or parts.query:
        raise ValueError("base_url must hold no credentials or query; pass api_key or extra_headers instead")
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError(f"base_url must start with http:// or https://, not {url!r}")
    return url.rstrip("/").removesuffix("/v1") if provider == "ollama" else url.rstrip("/")


def _is_official(provider: str, url: str) -> bool:
    return provider in PROVIDERS and urlsplit(url)[:2] == urlsplit(PROVIDERS[provider][0])[:2]


def _first_set(variables: list[str]) -> str | None:
    return next(filter(None, map(os.environ.get, variables)), None)
