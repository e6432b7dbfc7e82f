"""Where a model's provider is and which key it gets, for language models and embedders alike."""

import os
from typing import Any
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


def endpoint(provider: str, name: str, base_url: Any, key: Any) -> tuple[str, str | None]:
    """The checked address and key for a model: as given, or else from the environment."""
    default, url_variables, key_variables = PROVIDERS.get(provider, ("", [], []))
    url = _checked_url(provider, str(base_url or _first_set(url_variables) or default))
    official = is_official(provider, url)
    # A key in the environment is meant for the provider, or for the address that the environment gives with it.
    if not key and (official or not base_url):
        key = _first_set(key_variables)
    if not key and official and key_variables:
        raise PermissionError(
            f"{provider}/{name} needs a key: set {key_variables[0]}, or pass {{'model': ..., 'api_key': ...}}"
        )
    return url, checked_key(key) if key else None


def is_official(provider: str, url: str) -> bool:
    """Whether the address is the provider's own service."""
    return provider in PROVIDERS and urlsplit(url)[:2] == urlsplit(PROVIDERS[provider][0])[:2]


def checked_key(key: Any) -> str:
    """A key that is fit for a header. An HTTP client would quote an unfit one in its error."""
    key = key.get_secret_value() if hasattr(key, "get_secret_value") else key
    if not (isinstance(key, str) and key.isascii() and key.strip().isprintable()):
        raise ValueError("api_key must be one line of ASCII text; copy the key again")
    return key.strip()


def _checked_url(provider: str, url: str) -> str:
    if provider == "ollama" and "://" not in url:  # OLLAMA_HOST is commonly a bare host
        url = f"http://{url}" if ":" in url else f"http://{url}:11434"
    parts = urlsplit(url)
    if "@" in url or parts.query:
        raise ValueError("base_url must hold no credentials or query; pass api_key or extra_headers instead")
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError(f"base_url must start with http:// or https://, not {url!r}")
    return url.rstrip("/").removesuffix("/v1") if provider == "ollama" else url.rstrip("/")


def _first_set(variables: list[str]) -> str | None:
    return next(filter(None, map(os.environ.get, variables)), None)
