"""One task put to every chosen page, long pages in parts."""

import asyncio
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl
from semantic_text_splitter import MarkdownSplitter

from siteanalysis.answers.conversation import Conversation, CutShort
from siteanalysis.answers.memory import Memory
from siteanalysis.answers.prompts import Prompt, fenced, tokens
from siteanalysis.answers.shapes import Schema, json_schema

LONGEST_PART = 6000  # tokens; models with larger windows start to skip items in longer texts
SHORTEST_PART = 150
HALVINGS = 3  # of a part whose items do not fit in one reply
_HALVED = ""  # kept in place of the reply to such a part
_TABLE_HEAD = re.compile(r"^\|.*\n\|[-:| ]+\n", re.M)


@dataclass(frozen=True)
class Part:
    url: str
    title: str | None
    text: str


@dataclass(frozen=True)
class Task:
    """What to ask of each page."""

    system: str
    request: str
    schema: Schema | None = None  # of the reply, which is otherwise text
    first_part_only: bool = False


@dataclass
class Reading:
    """A task under way, and then its results."""

    task: Task
    memory: Memory
    progress: tuple[int, int] = 0, 0  # pages done, and pages in all
    results: list[tuple[Any, str]] = field(default_factory=list)  # each reply with its URL, in the order of the pages
    failures: dict[str, Exception] = field(default_factory=dict)  # by URL

    def __post_init__(self) -> None:
        self._blank = Prompt(self.task.system, (), json_schema(self.task.schema) if self.task.schema else None)

    async def run(self, model: Conversation, pages: list[Part], max_calls: int | None) -> None:
        """Read the pages. Raises if the job is too large, if no call can succeed, or if none did."""
        parts = [part for page in pages for part in self._parts(model, page)]
        outcomes: list[list[Any] | Exception | None] = [self._recall(part) for part in parts]
        waiting = [place for place, outcome in enumerate(outcomes) if outcome is None]
        left = Counter(parts[place].url for place in waiting)
        self.progress = len(pages) - len(left), len(pages)
        check_size(len(waiting), max_calls, lambda: sum(tokens(self.prompt(parts[place]).text) for place in waiting))

        async def work(places: Iterator[int]) -> None:
            for place in places:
                try:
                    outcomes[place] = await self._read(model, parts[place], HALVINGS)
                except Exception as error:
                    if isinstance(error, PermissionError | ConnectionError) or type(error) is LookupError:
                        raise  # the key, the server or the model is at fault, so every other page would fail too
                    outcomes[place] = error
                left[parts[place].url] -= 1
                self.progress = self.progress[0] + (not left[parts[place].url]), len(pages)

        queue = iter(waiting)
        workers = [asyncio.create_task(work(queue)) for _ in range(model.llm.concurrency)]
        try:
            await asyncio.gather(*workers)
        finally:
            for worker in workers:
                worker.cancel()
            await asyncio.gather(*workers, return_exceptions=True)

        for part, outcome in zip(parts, outcomes, strict=True):
            if isinstance(outcome, Exception):
                self.failures.setdefault(part.url, outcome)
            else:
                self.results += [(reply, part.url) for reply in outcome or ()]
        if self.failures and not self.results:
            raise next(iter(self.failures.values()))

    @property
    def failed(self) -> pl.DataFrame:
        rows = [(url, f"{type(error).__name__}: {error}") for url, error in self.failures.items()]
        return pl.DataFrame(rows, {"url": pl.String, "error": pl.String}, orient="row")

    def prompt(self, part: Part) -> Prompt:
        page = fenced("page", part.text, url=part.url, title=(part.title or "")[:200])
        return replace(self._blank, turns=(f"{page}\n\nTask: {self.task.request}",))

    def _parts(self, model: Conversation, page: Part) -> list[Part]:
        # Half of the window is for the reply, which can be as long as the text.
        parts = split(page, min(model.room(self.prompt(replace(page, text="")), 0.5), LONGEST_PART))
        return parts[:1] if self.task.first_part_only else parts

    def _recall(self, part: Part) -> list[Any] | None:
        reply = self.memory.get(self.prompt(part))
        if reply == _HALVED:
            recalled = [self._recall(half) for half in _halves(part)]
            return None if None in recalled else [each for replies in recalled for each in replies or ()]
        if reply is not None:
            with suppress(ValueError):  # the schema's validators have changed since
                return [self.task.schema.model_validate_json(reply) if self.task.schema else reply]
        return None

    async def _read(self, model: Conversation, part: Part, halvings: int) -> list[Any]:
        prompt = self.prompt(part)
        if (known := self._recall(part)) is not None:
            return known
        if self.memory.get(prompt) != _HALVED:
            try:
                result, reply = await self._ask(model, prompt)
            except CutShort:
                if not halvings or tokens(part.text) < SHORTEST_PART:
                    raise
                self.memory.put(prompt, part.url, _HALVED)
            else:
                self.memory.put(prompt, part.url, reply)
                return [result]
        return [result for half in _halves(part) for result in await self._read(model, half, halvings - 1)]

    async def _ask(self, model: Conversation, prompt: Prompt) -> tuple[Any, str]:
        if self.task.schema:
            return await model.fill(prompt, self.task.schema.model_validate_json)
        reply = await model.send(prompt)
        if reply.cut_short and not self.task.first_part_only:
            raise model.cut_short()
        return reply.text, reply.text


def check_size(calls: int, max_calls: int | None, estimate: Callable[[], int]) -> None:
    if max_calls is not None and calls > max_calls:
        raise ValueError(
            f"this job needs at least {calls:,} model calls and about {estimate():,} input tokens, but max_calls is "
            f"{max_calls:,}; choose fewer pages or raise max_calls"
        )


def split(page: Part, size: int) -> list[Part]:
    """Parts of about `size` tokens at most, cut between sections where possible. A cut table repeats its head."""
    if tokens(page.text) <= size:
        return [page]
    heads = list(_TABLE_HEAD.finditer(page.text))
    parts = []
    for start, text in MarkdownSplitter.from_callback(tokens, size, overlap=size // 10).chunk_indices(page.text):
        while heads[1:] and heads[1].start() <= start:
            heads.pop(0)
        in_table = heads and heads[0].end() <= start and text.startswith("|") and tokens(heads[0][0]) < size // 4
        parts.append(replace(page, text=heads[0][0] + text if in_table else text))
    return parts


def _halves(part: Part) -> list[Part]:
    return split(part, tokens(part.text) * 3 // 5)  # a little over half, to allow for the overlap
