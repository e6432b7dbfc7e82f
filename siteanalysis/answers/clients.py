"""One request to a model: what goes in and comes out, and the client for a plain function."""

import asyncio
import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

from siteanalysis.answers.answer import Usage
from siteanalysis.answers.prompts import Prompt, tokens

SMALL_WINDOW = 4096  # Ollama's default, and so what is assumed of a model whose window is unknown

Stream: TypeAlias = Callable[[str], object]


@dataclass(frozen=True)
class Reply:
    text: str
    usage: Usage
    cut_short: bool = False  # by the limit on tokens


@dataclass(frozen=True)
class Failure:
    """A request that failed. It is a value, so that the client's exception, which holds the key, is never chained."""

    error: Exception
    passing: bool = False  # worth another try
    retry_after: float | None = None
    status: int = 0  # of a refusal whose cause is not known


class Client(Protocol):
    window: int  # tokens of prompt and reply together

    async def send(self, prompt: Prompt, stream: Stream | None) -> Reply | Failure: ...


@dataclass
class FunctionClient:
    """A function, plain or async, from the prompt to the reply or to an iterator of its pieces."""

    function: Callable[[str], Any]
    window: int

    async def send(self, prompt: Prompt, stream: Stream | None) -> Reply:
        result = await asyncio.to_thread(self.function, prompt.text)
        if inspect.isawaitable(result):
            result = await result
        pieces = result if isinstance(result, Iterator) else iter([result])
        text = ""
        while (piece := await asyncio.to_thread(next, pieces, ...)) is not ...:
            if not isinstance(piece, str):
                raise TypeError(f"the llm function must return or yield text, not {type(piece).__name__}")
            text += piece
            if stream:
                stream(piece)
        return Reply(text, Usage(1, tokens(prompt.text), tokens(text), None))
