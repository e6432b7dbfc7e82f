"""Models behind the HTTP APIs of OpenAI, servers that imitate it, and Ollama."""

import json
import time
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import numpy as np

from siteanalysis.endpoints import endpoint
from siteanalysis.retrieval.embedder import Embedder

PROVIDERS = ("openai", "ollama")
ATTEMPTS = 5
FIRST_WAIT = 0.5  # seconds, doubled at each attempt
LONGEST_WAIT = 60
TIMEOUT = 300  # Ollama loads its model during the first request


class RemoteEmbedder(Embedder):
    """`openai/<model>` or `ollama/<model>`."""

    batch = 64

    def __init__(self, name: str, api_key: Any = None, base_url: Any = None, **prompts: str | None) -> None:
        super().__init__(name, **prompts)
        provider, _, self._model = name.partition("/")
        self._ollama = provider == "ollama"
        self._server, self._api_key = endpoint(provider, self._model, base_url, api_key)
        self._url = self._server + ("/api/embed" if self._ollama else "/embeddings")

    def _identity(self) -> str:
        return self.name

    def _encode(self, texts: list[str], query: bool) -> Any:
        request: dict[str, Any] = {"model": self._model, "input": texts}
        try:
            reply = self._post(request | ({"truncate": False} if self._ollama else {"encoding_format": "float"}))
        except OverflowError:
            # The model's limit is not published, and cutting a text short would lose its end silently.
            if len(texts) > 1:
                return [self._encode([text], query)[0] for text in texts]
            if (half := len(texts[0]) // 2) < 16:
                raise
            return [np.mean(self._encode([texts[0][:half], texts[0][half:]], query), axis=0)]
        try:
            body = json.loads(reply)
            if self._ollama:
                return body["embeddings"]
            return [item["embedding"] for item in sorted(body["data"], key=lambda item: item.get("index", 0))]
        except (ValueError, LookupError, TypeError, AttributeError):
            raise ValueError(f"{self._server} did not answer with embeddings; check base_url") from None

    def _post(self, body: dict[str, Any], attempt: int = 1) -> bytes:
        request = Request(self._url, json.dumps(body).encode(), {"Content-Type": "application/json"})
        if self._api_key:
            request.add_unredirected_header("Authorization", f"Bearer {self._api_key}")
        wait = FIRST_WAIT * 2 ** (attempt - 1)
        failure: Exception
        try:
            with urlopen(request, timeout=TIMEOUT) as response:
                return bytes(response.read())
        except HTTPError as error:
            with error:
                failure = self._refusal(error.code, error.read(2000).decode(errors="replace"))
            passing = isinstance(failure, ConnectionError)
            if (asked := error.headers.get("Retry-After", "")).isdecimal():
                wait = min(int(asked), LONGEST_WAIT)
        except (OSError, HTTPException) as error:
            cause = getattr(error, "reason", error)
            failure = ConnectionError(f"cannot reach {self._server} for {self.name}: {cause}. Is the server running?")
            passing = isinstance(cause, ConnectionResetError | HTTPException)
        # Raised out here, so that it carries no earlier error that could hold the key.
        if not passing or attempt == ATTEMPTS:
            raise failure
        time.sleep(wait)
        return self._post(body, attempt + 1)

    def _refusal(self, status: int, reply: str) -> Exception:
        if status in (401, 403):  # the reply is left out: servers quote the key, or a part of it
            return PermissionError(f"{self._server} refused the API key for {self.name} (HTTP {status}); check api_key")
        reply = " ".join((reply.replace(self._api_key, "***") if self._api_key else reply).split())[:300]
        if status == 404:
            remedy = f"run `ollama pull {self._model}`" if self._ollama else "check the name and base_url"
            return LookupError(f"{self._server} has no model {self._model!r} (HTTP 404: {reply}); {remedy}")
        message = f"{self._server} answered HTTP {status} for {self.name}: {reply}"
        if "context length" in reply:
            return OverflowError(message)
        busy = status in (408, 429, 500, 502, 503, 504) and "insufficient_quota" not in reply
        return ConnectionError(message) if busy else RuntimeError(message)
