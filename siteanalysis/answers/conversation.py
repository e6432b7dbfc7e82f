"""Requests to any model, paced, retried, counted and validated."""

import re
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from itertools import count
from typing import TypeVar

from pydantic import ValidationError

from siteanalysis.answers.answer import Usage
from siteanalysis.answers.clients import SMALL_WINDOW, Client, FunctionClient, Reply, Stream
from siteanalysis.answers.models import LanguageModel, Pace
from siteanalysis.answers.prompts import Prompt, tokens

ATTEMPTS = 3  # at a reply that fits the schema
FIRST_WAIT, LONGEST_WAIT = 0.5, 60.0  # seconds before a retry

T = TypeVar("T")


class CutShort(ValueError):
    """The model ran out of tokens before it finished its reply."""


class Conversation:
    """An open connection to a model. `usage` is the sum over its requests."""

    def __init__(self, llm: LanguageModel, client: Client, pace: Pace) -> None:
        self.llm = llm
        self.usage = Usage()
        self._client = client
        self._pace = pace

    def room(self, prompt: Prompt, share: float) -> int:
        """How many tokens of the site's text to add: that share of what the prompt leaves of the window."""
        needed, window = tokens(prompt.text), self._client.window
        room = int((window - needed) * share)
        if room < 100:
            raise ValueError(
                f"the question and schema take about {needed:,} of the {window:,} tokens that {self.llm} holds, which "
                "leaves no room for the site; shorten them, or raise model_tokens (OLLAMA_CONTEXT_LENGTH for Ollama)"
            )
        return room

    async def send(self, prompt: Prompt, stream: Stream | None = None) -> Reply:
        """The model's reply. A passing failure is retried, unless part of the reply was already streamed."""
        started = False

        def relay(piece: str) -> None:
            nonlocal started
            started = True
            if stream:
                stream(piece)

        for attempt in count():
            await self._pace.wait(self.llm.interval)
            result = await self._client.send(prompt, relay if stream else None)
            if isinstance(result, Reply):
                break
            if started or not result.passing or attempt == self.llm.max_retries:
                raise result.error
            self._pace.hold(min(result.retry_after or FIRST_WAIT * 2**attempt, LONGEST_WAIT))
        assert isinstance(result, Reply)
        self.usage += result.usage
        if not result.text.strip():
            raise self.cut_short() if result.cut_short else RuntimeError(f"{self.llm} gave an empty reply")
        return result

    async def fill(self, prompt: Prompt, parse: Callable[[str], T]) -> tuple[T, str]:
        """The parsed reply and its JSON. A reply that does not fit is asked for again, with what was wrong."""
        attempt = prompt
        for _ in range(ATTEMPTS):
            reply = await self.send(attempt)
            text = _json_in(reply.text)
            try:
                return parse(text), text
            except ValidationError as error:
                faults = [f"{'.'.join(map(str, e['loc'])) or 'reply'}: {e['msg']}" for e in error.errors()]
            if reply.cut_short:
                raise self.cut_short()
            fault = "; ".join(faults[:5])[:500]
            correction = f"That reply does not fit the schema ({fault}). Reply again, with the JSON only."
            attempt = replace(prompt, turns=(*prompt.turns, reply.text[:600], correction))
        raise ValueError(
            self.llm.redact(f"{self.llm} gave no reply that fits the schema in {ATTEMPTS} attempts ({fault}); ")
            + "make the fields that a page may lack optional, or use a stronger model"
        )

    def cut_short(self) -> CutShort:
        return CutShort(f"{self.llm} ran out of tokens before the end of its reply; raise max_tokens or its window")


@asynccontextmanager
async def converse(llm: LanguageModel, pace: Pace) -> AsyncIterator[Conversation]:
    """A conversation with the model, until the block ends."""
    async with AsyncExitStack() as stack:
        client: Client
        if llm.function:
            client = FunctionClient(llm.function, llm.model_tokens or SMALL_WINDOW)
        else:
            try:
                from siteanalysis.answers.providers import connect

                client = await stack.enter_async_context(connect(llm))
            except ImportError as error:
                raise ImportError(f'{llm} needs the llm extra: pip install "siteanalysis[llm]"') from error
        yield Conversation(llm, client, pace)


def _json_in(reply: str) -> str:
    """The JSON in a reply, without the code fence or remarks that models put around it."""
    reply = reply.rpartition("</think>")[2] if reply.lstrip().startswith("<think>") else reply
    if not (start := re.search(r'\{|\[\s*[{"\]]', reply)):
        return reply
    return reply[start.start() : reply.rfind("}" if start[0] == "{" else "]") + 1]
