"""Models behind an HTTP API, through pydantic-ai. Only this module needs the `llm` extra.

It makes direct requests, without pydantic-ai's agents, which check for updates online and can export traces.
"""

import json
import os
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any, cast

import httpx2
from pydantic_ai import exceptions, messages
from pydantic_ai.direct import model_request, model_request_stream
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings

from siteanalysis.answers.answer import Usage
from siteanalysis.answers.clients import SMALL_WINDOW, Failure, Reply, Stream
from siteanalysis.answers.models import LanguageModel
from siteanalysis.answers.prompts import Prompt, tokens

_LARGE_WINDOW = 100_000  # assumed of a provider's own model that is newer than the price list
_NO_KEY = "none"  # given no key, each SDK would take one from the environment
_FREE_FORM = re.compile(r'"additionalProperties": (true|\{)')


@asynccontextmanager
async def connect(llm: LanguageModel) -> AsyncIterator["ProviderClient"]:
    """A client for the model, until the block ends."""

    async def drop_account_headers(request: httpx2.Request) -> None:
        # The SDKs add these from the environment, whichever server they talk to.
        custom = re.findall(r"^\s*([^:\s]+)\s*:", os.environ.get("ANTHROPIC_CUSTOM_HEADERS", ""), re.M)
        for name in {"OpenAI-Organization", "OpenAI-Project", *custom} - llm.settings.get("extra_headers", {}).keys():
            request.headers.pop(name, None)

    hooks = {"request": [] if llm.official else [drop_account_headers]}
    async with httpx2.AsyncClient(timeout=httpx2.Timeout(600, connect=10), event_hooks=hooks) as http:
        model = _model(llm, http)
        if llm.provider == "ollama" and (loaded := await _ollama_window(llm, http)):
            window = min(loaded, llm.model_tokens or loaded)
        elif llm.provider == "ollama":
            window = llm.model_tokens or SMALL_WINDOW
        else:
            window = llm.model_tokens or model.context_window or (_LARGE_WINDOW if llm.official else SMALL_WINDOW)
        yield ProviderClient(llm, model, window)


class ProviderClient:
    def __init__(self, llm: LanguageModel, model: Model, window: int) -> None:
        self.window = window
        self._llm = llm
        self._model = model
        self._enforces_schemas = bool(model.profile.get("supports_json_schema_output"))

    async def send(self, prompt: Prompt, stream: Stream | None) -> Reply | Failure:
        # Providers enforce only closed objects, and would empty a dict field.
        enforce = self._enforces_schemas and bool(prompt.schema) and not _FREE_FORM.search(json.dumps(prompt.schema))
        result = await self._attempt(prompt, stream, enforce)
        if enforce and isinstance(result, Failure) and result.status in (400, 422):
            # Not every server takes every schema. The instructions state it too, and the reply is validated anyway.
            result = await self._attempt(prompt, stream, enforce=False)
            self._enforces_schemas &= isinstance(result, Failure)
        return result

    async def _attempt(self, prompt: Prompt, stream: Stream | None, enforce: bool) -> Reply | Failure:
        try:
            response = await self._request(prompt, stream, enforce)
        except Exception as error:
            return _failure(self._llm, error)
        if response.finish_reason == "content_filter":
            return Failure(RuntimeError(f"{self._llm} declined to reply: its content filter stopped it"))
        usage = Usage(1, response.usage.input_tokens, response.usage.output_tokens, self._cost(response))
        return Reply(response.text or "", usage, response.finish_reason == "length")

    async def _request(self, prompt: Prompt, stream: Stream | None, enforce: bool) -> messages.ModelResponse:
        history: list[messages.ModelMessage] = [
            messages.ModelResponse([messages.TextPart(turn)])
            if place % 2
            else messages.ModelRequest([messages.UserPromptPart(turn)], instructions=prompt.instructions)
            for place, turn in enumerate(prompt.turns)
        ]
        settings = {**self._llm.settings, "max_retries": 0}  # retries are ours, so that they keep to the rate limit
        if self._llm.provider == "ollama":  # at the end of its window it forgets the prompt and writes on
            settings.setdefault("max_tokens", max(self.window - tokens(prompt.text), self.window // 8))
        output = OutputObjectDefinition(prompt.schema, name="reply") if enforce and prompt.schema else None
        options: dict[str, Any] = {
            "model_settings": cast(ModelSettings, settings),
            "model_request_parameters": ModelRequestParameters(
                output_mode="native" if output else "text", output_object=output, prompted_output_template=False
            ),
            "instrument": False,
        }
        if stream is None:
            return await model_request(self._model, history, **options)
        async with model_request_stream(self._model, history, **options) as events:
            async for event in events:
                match event:
                    case (
                        messages.PartStartEvent(part=messages.TextPart(content=piece))
                        | messages.PartDeltaEvent(delta=messages.TextPartDelta(content_delta=piece))
                    ):
                        stream(piece)
            return events.get()

    def _cost(self, response: messages.ModelResponse) -> float | None:
        if self._llm.provider == "ollama":
            return 0.0
        with suppress(LookupError, ValueError):
            return float(response.cost().total_price)
        return None


def _model(llm: LanguageModel, http: httpx2.AsyncClient) -> Model:
    """Each SDK takes about a second to import, so only the one in use is."""
    access: dict[str, Any] = {"api_key": llm.api_key or _NO_KEY, "base_url": llm.base_url, "http_client": http}
    if llm.provider == "anthropic":
        from pydantic_ai.models.anthropic import AnthropicModel
        from pydantic_ai.providers.anthropic import AnthropicProvider

        return AnthropicModel(llm.name, provider=AnthropicProvider(**access))
    if llm.provider == "google":
        from pydantic_ai.models.google import GoogleModel
        from pydantic_ai.providers.google import GoogleProvider

        return GoogleModel(llm.name, provider=GoogleProvider(**access))
    if llm.provider == "ollama":
        from pydantic_ai.models.ollama import OllamaModel
        from pydantic_ai.providers.ollama import OllamaProvider

        access["base_url"] += "/v1"
        return OllamaModel(llm.name, provider=OllamaProvider(**access))
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    provider = OpenAIProvider(**access)
    return OpenAIChatModel(
        llm.name, provider=provider, profile=None if llm.official else {"supports_json_schema_output": True}
    )


async def _ollama_window(llm: LanguageModel, http: httpx2.AsyncClient) -> int | None:
    """The window that the server gave the model. It drops whatever exceeds that, without an error."""
    headers = {"Authorization": f"Bearer {llm.api_key or _NO_KEY}", **llm.settings.get("extra_headers", {})}
    with suppress(httpx2.HTTPError, ValueError, LookupError, TypeError):  # the first real request reports the cause
        await http.post(f"{llm.base_url}/api/generate", json={"model": llm.name}, headers=headers)  # only loads it
        for model in (await http.get(f"{llm.base_url}/api/ps", headers=headers)).json()["models"]:
            if model["name"].lower() in (llm.name.lower(), f"{llm.name.lower()}:latest"):
                return int(model["context_length"])
    return None


def _failure(llm: LanguageModel, error: Exception) -> Failure:
    """A built-in error that names the cause and the remedy, and holds no key."""
    body = getattr(error, "body", None)
    body = body.get("error", body) if isinstance(body, dict) else body
    said = llm.redact(str((body.get("message", body) if isinstance(body, dict) else body) or error))[:400]
    status = getattr(error, "status_code", None) or 0
    wait = getattr(error, "retry_after", None)
    server = f"{llm} at {llm.base_url}"

    if status in (401, 403) or isinstance(error, exceptions.ModelAuthenticationError):
        remedy = "check api_key" if llm.api_key else "pass api_key; a key in the environment is not sent to base_url"
        return Failure(PermissionError(f"{server} refused the API key ({said}); {remedy}"))
    if status == 402 or isinstance(error, exceptions.ModelQuotaExceededError):
        return Failure(PermissionError(f"{server} says that the account's quota is used up ({said})"))
    if status == 404 or isinstance(error, exceptions.ModelNotFoundError):
        remedy = f"run `ollama pull {llm.name}`" if llm.provider == "ollama" else "check its name and base_url"
        return Failure(LookupError(f"the model {server} was not found ({said}); {remedy}"))
    if status == 429:
        remedy = "lower requests_per_second or raise max_retries in rate_limit"
        return Failure(ConnectionError(f"{server} is over its rate limit ({said}); {remedy}"), True, wait)
    if isinstance(error, exceptions.ModelTimeoutError):
        return Failure(TimeoutError(f"{server} did not reply in time ({said}); raise timeout"), True)
    if isinstance(error, exceptions.ModelConnectionError | httpx2.TransportError):
        remedy = "start it with `ollama serve`, or set base_url" if llm.provider == "ollama" else "check base_url"
        return Failure(ConnectionError(f"could not reach {server} ({said}); {remedy}"), True)
    if isinstance(error, exceptions.ModelContextWindowExceededError):
        return Failure(ValueError(f"the prompt is too long for {server} ({said}); set model_tokens to its window"))
    passing = status >= 500 or isinstance(error, exceptions.ModelUnavailableError | exceptions.ModelEmptyResponseError)
    return Failure(
        RuntimeError(f"{server} failed with {status or type(error).__name__}: {said}"), passing, wait, status
    )
