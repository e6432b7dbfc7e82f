"""What search needs from a model, and the adapter for a user's own object."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer
from xxhash import xxh3_64_hexdigest

Floats = NDArray[np.float32]

# Families that were trained with a query and a passage prompt, but whose settings do not say so.
_PROMPTS = {
    r"\be5-(small|base|large)(?!-instruct)": ("query: ", "passage: "),
    r"\bbge-\w+-en|mxbai-embed-large": ("Represent this sentence for searching relevant passages: ", ""),
    r"nomic-embed-text": ("search_query: ", "search_document: "),
}


def unit(vectors: NDArray[Any]) -> Floats:
    """Rows of length 1; a row of zeros stays as it is."""
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12), dtype=np.float32)


@dataclass(frozen=True)
class TokenLimit:
    """How a model counts tokens, and how many of a passage's it reads."""

    tokenizer: Tokenizer
    tokens: int

    @classmethod
    def of(cls, tokenizer: str, length: int, prompt: str) -> "TokenLimit":
        """The room that the prompt and special tokens leave in `length`, given a tokenizer as JSON."""
        counter = Tokenizer.from_str(tokenizer)
        counter.no_padding()
        counter.no_truncation()
        return cls(counter, length - len(counter.encode(prompt)))


class Embedder(ABC):
    """A model that turns texts into vectors. It can be pickled, to be sent to an executor."""

    batch = 32  # texts at a time: the work that an interrupt can lose

    def __init__(self, name: str, query_prompt: str | None = None, passage_prompt: str | None = None) -> None:
        self.name = name
        self._chosen_prompts = (query_prompt, passage_prompt)

    def __repr__(self) -> str:
        return f"Embedder({self.name!r})"

    def same_as(self, other: "Embedder") -> bool:
        """Whether the two give a passage the same vector."""
        return type(self) is type(other) and self.key == other.key

    def embed(self, texts: Sequence[str], query: bool = False) -> Floats:
        """A unit vector for each passage, or each query."""
        prompt = self.prompts[0 if query else 1]
        reply = self._encode([prompt + text for text in texts], query)
        try:
            vectors = np.asarray(reply, dtype=np.float32)
        except (TypeError, ValueError):
            vectors = np.empty(0, np.float32)
        if vectors.ndim != 2 or len(vectors) != len(texts) or not vectors.size or not np.isfinite(vectors).all():
            raise ValueError(f"{self.name} did not return one vector of finite numbers for each of {len(texts)} texts")
        return unit(vectors)

    @cached_property
    def prompts(self) -> tuple[str, str]:
        """What goes before a query, and before a passage."""
        (query, passage), usual = self._chosen_prompts, self._usual_prompts()
        return usual[0] if query is None else query, usual[1] if passage is None else passage

    @cached_property
    def key(self) -> str:
        """A folder name that is the same exactly when passages get the same vectors."""
        digest = xxh3_64_hexdigest(f"{self._identity()}\n{self.prompts[1]}".encode())
        return f"{'-'.join(re.findall('[A-Za-z0-9]+', self.name.rpartition('/')[2]))[:60]}-{digest}"

    @property
    def limit(self) -> TokenLimit | None:
        """The most that a passage can hold, if that is known."""
        return None

    @property
    def token_vectors(self) -> Floats | None:
        """The model's input vector for each token of `limit.tokenizer`, if they can be had."""
        return None

    def _usual_prompts(self) -> tuple[str, str]:
        return next((prompts for family, prompts in _PROMPTS.items() if re.search(family, self.name)), ("", ""))

    @abstractmethod
    def _encode(self, texts: list[str], query: bool) -> Any: ...

    @abstractmethod
    def _identity(self) -> str: ...


class OwnEmbedder(Embedder):
    """An object in the manner of sentence-transformers or LangChain, or a function from texts to vectors."""

    def __init__(self, model: Any, **prompts: str | None) -> None:
        methods = ("encode_document", "embed_documents", "encode", "__call__")
        self._method = next((name for name in methods if callable(getattr(model, name, None))), "")
        if not self._method or isinstance(model, bytes | type):
            raise TypeError(
                f"cannot embed with a {type(model).__name__}; give a model name, a dict, "
                "an object with encode(texts), or a function from a list of texts to their vectors"
            )
        names = (getattr(model, attribute, None) for attribute in ("name", "model_name", "model"))
        self._stated_name = next((name for name in names if isinstance(name, str)), None)
        super().__init__(self._stated_name or getattr(model, "__name__", type(model).__name__), **prompts)
        self._model = model

    def same_as(self, other: Embedder) -> bool:
        return isinstance(other, OwnEmbedder) and self._model is other._model and self.prompts == other.prompts

    @cached_property
    def limit(self) -> TokenLimit | None:
        tokenizer = getattr(getattr(self._model, "tokenizer", None), "backend_tokenizer", None)
        length = getattr(self._model, "max_seq_length", None)
        if tokenizer is None or not isinstance(length, int):
            return None
        own_prompt = max(getattr(self._model, "prompts", {}).values(), key=lambda p: len(p or ""), default="") or ""
        return TokenLimit.of(tokenizer.to_str(), length, own_prompt + self.prompts[1])

    def _usual_prompts(self) -> tuple[str, str]:
        return "", ""  # the object applies its own

    def _encode(self, texts: list[str], query: bool) -> Any:
        if query and hasattr(self._model, "encode_query"):
            return self._model.encode_query(texts)
        if query and hasattr(self._model, "embed_query"):
            return [self._model.embed_query(text) for text in texts]
        return getattr(self._model, self._method)(texts)

    def _identity(self) -> str:
        if self._stated_name:
            return f"{type(self._model).__name__} {self._stated_name} {getattr(self._model, 'dimensions', None)}"
        # Two nameless objects of one class can be different models, so tell them apart by what they return.
        return str(self.embed(["Which model is this? It gets 1 sentence to show it."]).round(4).tolist())
