"""The user's choice of language model, checked. Nothing here opens a connection or needs the `llm` extra."""

import asyncio
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from siteanalysis.endpoints import PROVIDERS, endpoint, is_official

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
        return is_official(self.provider, self.base_url)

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

    base_url, key = endpoint(provider, name, config.get("base_url"), config.get("api_key"))
    return {"provider": provider, "name": name, "base_url": base_url, "api_key": key}
