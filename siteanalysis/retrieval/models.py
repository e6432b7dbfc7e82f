"""From what a user calls a model to an `Embedder`."""

from collections.abc import Mapping
from os import PathLike, fspath
from typing import Any

from siteanalysis.retrieval.embedder import Embedder, OwnEmbedder
from siteanalysis.retrieval.local import LocalEmbedder
from siteanalysis.retrieval.remote import PROVIDERS, RemoteEmbedder

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_PROMPTS = ("query_prompt", "passage_prompt")
_SETTINGS = ("model", "api_key", "base_url", *_PROMPTS)


def default_model(language: str) -> str:
    """The model for a site in this language."""
    return ENGLISH if language == "en" else MULTILINGUAL


def choose(model: Any) -> Embedder:
    """The embedder for a name, a folder, a dict of settings or an object. Nothing is loaded or requested yet."""
    settings = dict(model) if isinstance(model, Mapping) else {"model": model}
    if unknown := [key for key in settings if key not in _SETTINGS]:
        raise ValueError(f"unknown embedder setting {unknown[0]!r}; the settings are {', '.join(_SETTINGS)}")
    model = settings.pop("model", None)
    prompts = {key: settings.get(key) for key in _PROMPTS}
    for key, value in prompts.items():
        if not isinstance(value, str | None):
            raise TypeError(f"the embedder's {key} must be a string, not {type(value).__name__}")
    if isinstance(model, PathLike):
        return LocalEmbedder(fspath(model), **prompts)
    if model is None or (isinstance(model, str) and model.strip(" /") in ("", *PROVIDERS)):
        raise ValueError(f"the embedder names no model; give one such as {ENGLISH!r} or 'ollama/nomic-embed-text'")
    if not isinstance(model, str):
        return OwnEmbedder(model, **prompts)
    if model.partition("/")[0] in PROVIDERS:
        return RemoteEmbedder(model, **settings)
    if settings.get("base_url"):
        raise ValueError(f"base_url needs a provider: write 'openai/{model}' or 'ollama/{model}'")
    return LocalEmbedder(model.removeprefix("huggingface/"), **prompts)
