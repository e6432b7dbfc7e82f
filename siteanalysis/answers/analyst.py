"""One site's questions and extractions, from the call to the result."""

import re
import warnings
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeVar

import polars as pl

from siteanalysis import background
from siteanalysis.answers import prompts, replies, surveys
from siteanalysis.answers.answer import Answer, Usage
from siteanalysis.answers.citations import Relay
from siteanalysis.answers.clients import Stream
from siteanalysis.answers.conversation import Conversation, converse
from siteanalysis.answers.memory import Memory, identity
from siteanalysis.answers.merging import merge
from siteanalysis.answers.models import LanguageModel, Llm, language_model, whole
from siteanalysis.answers.reading import Part, Reading, Task, check_size
from siteanalysis.answers.shapes import Schema, checked_schema, items_of, lists_of, to_frame
from siteanalysis.frames.capture import Capture
from siteanalysis.frames.content import Content
from siteanalysis.progress import Progress

if TYPE_CHECKING:
    from siteanalysis.retrieval.retriever import Retriever

QUOTED, SUPPLIED = 5, 12  # passages to search for, without a model and with one
REMEMBERED = 3  # earlier answers that a follow-up is read against
NEEDS_MODEL = 'only a language model can fill in a schema; pass one as llm, such as "ollama/llama3.2"'
_REFERS_BACK = re.compile(
    r"^\W*(and|but|(what|how) about)\b|\b(its?|this|that|these|those|the[ym]|their|ones?)\b", re.I
)

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Extraction:
    """How a model's reading of the chosen pages went."""

    pages: int
    failed: pl.DataFrame  # `url` and `error`
    usage: Usage

    @property
    def shortfall(self) -> str | None:
        """A sentence on the pages that failed, if any did."""
        if self.failed.is_empty():
            return None
        url, error = self.failed.row(0)
        return (
            f"{len(self.failed):,} of {self.pages:,} pages could not be read in full, such as {url} ({error}). "
            "site.extraction.failed lists them, and running again tries only those."
        )


class Analyst:
    """Asks about one crawl, and remembers what each model has said about its pages."""

    def __init__(self, capture: Capture, content: Content, retriever: Callable[[], "Retriever"]) -> None:
        self.extraction: Extraction | None = None  # the latest
        self._capture = capture
        self._content = content
        self._retriever = retriever
        self._memories: list[tuple[tuple[str, object], Memory]] = []  # no dict: a callable need not be hashable

    def ask(
        self,
        question: str,
        llm: Llm | None = None,
        schema: Schema | None = None,
        k: int | None = None,
        where: pl.Expr | None = None,
        after: Answer | None = None,
        stream: Stream | None = None,
    ) -> Answer:
        """Answer from the passages that match best."""
        check_question(question, llm, schema)
        if not isinstance(after, Answer | None) or not (stream is None or callable(stream)):
            raise TypeError(f"after must be an earlier Answer and stream a function, not {after!r} and {stream!r}")
        history = _history(after)
        relay = Relay(stream)
        if llm is None:
            answer = self._quote(question, history, QUOTED if k is None else k, where)
        else:
            chosen = language_model(llm)
            passages = self._passages(question, history, SUPPLIED if k is None else k, where)

            async def reply(model: Conversation) -> Answer:
                if schema:
                    return await replies.fill(model, question, passages, history, schema)
                return await replies.write(model, question, passages, history, relay if stream else None)

            answer = replies.no_answer(question, passages)
            if not passages.is_empty():
                answer, usage = self._talk(chosen, reply, relay.deliver)
                # Small models answer from memory when the site is silent.
                if not schema and replies.unsupported(answer) and not self._quote(question, history, 1, where).found:
                    answer = replies.no_answer(question, passages)
                answer = replace(answer, usage=usage)
        relay.finish(answer.text)
        return replace(answer, coverage=self._capture.stats.coverage, previous=after)

    def extract(
        self,
        schema: Schema,
        prompt: str | None,
        llm: Llm | None,
        where: pl.Expr | None,
        key: str | Sequence[str] | None,
        max_calls: int | None,
        progress: bool,
    ) -> pl.DataFrame:
        """The items on all chosen pages."""
        names = [key] if isinstance(key, str) else key
        unknown = set(names or ()) - checked_schema(schema).model_fields.keys()
        if llm is None:
            raise ValueError(NEEDS_MODEL)
        if unknown:
            raise ValueError(f"key {min(unknown)!r} is no field of {schema.__name__}; use {list(schema.model_fields)}")
        task = Task(prompts.EXTRACT, prompt or f"Extract every {schema.__name__} on the page.", items_of(schema))
        results, _ = self.read(task, language_model(llm), where, max_calls, progress)
        items = merge(((item, url) for reply, url in results for item in reply.items), names)
        pages = pl.Series("source_urls", [item.pages for item in items], pl.List(pl.String))
        return to_frame(schema, [item.value for item in items]).with_columns(
            pages.list.first().alias("source_url"), pages
        )

    def survey(
        self, question: str, llm: LanguageModel, schema: Schema | None, cut: bool, max_calls: int | None, progress: bool
    ) -> Answer:
        """Answer from every page. A schema must hold a list."""
        task = (
            Task(prompts.EXTRACT, question, lists_of(schema), cut)
            if schema
            else Task(prompts.NOTE, question, None, cut)
        )
        results, job = self.read(task, llm, None, max_calls, progress)
        answer, usage = replies.no_answer(question, self._as_sources([])), Usage()
        if schema is None:
            if notes := surveys.notes_from(results):
                answer, usage = self._talk(
                    llm, lambda model: surveys.write_up(model, question, self._as_sources(notes))
                )
        else:
            lists, pages = surveys.gather(results)
            if pages:
                wanted = surveys.unfilled(schema, lists)
                passages = self._retriever().search(question, SUPPLIED) if wanted else self._as_sources([])
                data, usage = self._talk(llm, lambda model: surveys.complete(model, question, schema, lists, passages))
                answer = replies.with_data(question, data, self._as_sources([("", url) for url in pages]))
        coverage = " ".join(filter(None, [self._capture.stats.coverage, job.shortfall])) or None
        return replace(answer, usage=job.usage + usage, coverage=coverage)

    def read(
        self, task: Task, llm: LanguageModel, where: pl.Expr | None, max_calls: int | None, progress: bool
    ) -> tuple[list[tuple[Any, str]], Extraction]:
        """The model's replies about each chosen page, each with its URL. Warns of pages that failed."""
        reading = Reading(task, self._memory(llm))
        chosen = self._capture.pages_where(where).drop_nulls("word_count")["id", "url", "title", "word_count"]
        if max_calls is not None:  # the quick test, before the pages of a large site are converted
            words = chosen["word_count"].cast(pl.Int64).filter(chosen["word_count"] > 0)
            calls = len(words) - len(reading.memory)
            blank = prompts.tokens(reading.prompt(Part("", None, "")).text)
            check_size(
                calls, whole("max_calls", max_calls, 0), lambda: calls * (blank + 2 * int(words.sum()) // len(words))
            )
        texts = self._content.markdown(chosen["id"]).join(chosen, on="id", maintain_order="left")
        pages = [Part(*row) for row in texts["url", "title", "markdown"].rows() if row[2].strip()]

        bar = Progress(enabled=progress, unit="pages")
        try:
            _, usage = self._talk(
                llm, lambda model: reading.run(model, pages, max_calls), lambda: bar.update(*reading.progress)
            )
        except BaseException:
            bar.close("")
            raise
        bar.close(f"Read {len(pages):,} page{'s' * (len(pages) != 1)} with {llm}: {usage}")
        self.extraction = Extraction(len(pages), reading.failed, usage)
        if self.extraction.shortfall:
            warnings.warn(self.extraction.shortfall, stacklevel=4)
        return reading.results, self.extraction

    def _quote(self, question: str, history: list[Answer], k: int, where: pl.Expr | None) -> Answer:
        query = _in_context(question, history) if _REFERS_BACK.search(question) else question
        quote = self._retriever().quote(query, k, where)
        if not quote.found:
            return replies.no_answer(question, quote.sources)
        return Answer(question=question, text=quote.text, found=True, sources=quote.sources)

    def _passages(self, question: str, history: list[Answer], k: int, where: pl.Expr | None) -> pl.DataFrame:
        """A follow-up may lean on earlier questions or change the subject, so both searches take turns."""
        queries = dict.fromkeys([_in_context(question, history), question])
        found = pl.concat(self._retriever().search(query, k, where).with_row_index("rank") for query in queries)
        return (
            found.sort("rank", maintain_order=True).unique("text", keep="first", maintain_order=True).drop("rank")[:k]
        )

    def _talk(
        self,
        llm: LanguageModel,
        work: Callable[[Conversation], Awaitable[T]],
        tick: Callable[[], object] = lambda: None,
    ) -> tuple[T, Usage]:
        async def session() -> tuple[T, Usage]:
            async with converse(llm, self._memory(llm).pace) as model:
                return await work(model), model.usage

        return background.run(session(), tick)

    def _memory(self, llm: LanguageModel) -> Memory:
        model = identity(llm), None if llm.name else llm.function
        if not any(known == model for known, _ in self._memories):
            snapshot = self._capture.folder
            self._memories.append((model, Memory(llm, snapshot and snapshot.parent / "extractions")))
        return next(memory for known, memory in self._memories if known == model)

    def _as_sources(self, texts: list[tuple[str, str]]) -> pl.DataFrame:
        """Texts that each stand for a whole page, with the columns of a search."""
        nothing = pl.lit(None, pl.String)
        return (
            pl.DataFrame(texts, {"text": pl.String, "url": pl.String}, orient="row")
            .join(self._capture.pages["url", "title"], on="url", maintain_order="left")
            .select(
                "url", fragment=nothing, title="title", heading=nothing, text="text", score=nothing.cast(pl.Float64)
            )
        )


def check_question(question: str, llm: object, schema: Schema | None) -> None:
    if not isinstance(question, str) or not question.strip():
        raise ValueError(f"the question must be some text, not {question!r}")
    if schema is not None and checked_schema(schema) and llm is None:
        raise ValueError(NEEDS_MODEL)


def _history(answer: Answer | None) -> list[Answer]:
    history: list[Answer] = []
    while answer and len(history) < REMEMBERED:
        history.insert(0, answer)
        answer = answer.previous
    return history


def _in_context(question: str, history: list[Answer]) -> str:
    """The question after the earlier ones, back to the latest that stands alone."""
    questions = [question]
    for answer in reversed(history):
        questions.insert(0, answer.question)
        if not _REFERS_BACK.search(answer.question):
            break
    return " ".join(questions)
