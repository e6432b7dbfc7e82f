"""Answers and typed extraction."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import polars as pl

from siteanalysis.front.questions import Questions

if TYPE_CHECKING:
    from pydantic import BaseModel

    from siteanalysis.answers.analyst import Analyst, Extraction
    from siteanalysis.answers.answer import Answer
    from siteanalysis.answers.models import Llm


class Asking(Questions):
    @cached_property
    def _analyst(self) -> "Analyst":
        from siteanalysis.answers.analyst import Analyst

        return Analyst(self._capture, self._content, lambda: self._retriever)

    def ask(
        self,
        question: str,
        llm: "Llm | None" = None,
        schema: "type[BaseModel] | None" = None,
        *,
        k: int | None = None,
        where: pl.Expr | None = None,
        after: "Answer | None" = None,
        stream: Callable[[str], object] | None = None,
    ) -> "Answer":
        """Answer a question from the `k` passages that match it best, or say "No answer".

        With no `llm` the text is the site's own sentences, and nothing leaves the machine. `llm` is "provider/model",
        a dict such as `{"model": "openai/gpt-4o", "api_key": ..., "base_url": ...}`, or a function from prompt to
        reply. With a Pydantic `schema`, `data` is its instance. `where` is an expression on `pages`, `after` is the
        answer that this question follows up, and `stream` is called with each piece of the text as it arrives.
        """
        return self._analyst.ask(question, llm, schema, k, where, after, stream)

    def extract(
        self,
        schema: "type[BaseModel]",
        prompt: str | None = None,
        llm: "Llm | None" = None,
        where: pl.Expr | None = None,
        *,
        key: str | Sequence[str] | None = None,
        max_calls: int | None = 200,
        progress: bool = True,
    ) -> pl.DataFrame:
        """A row for each item that `llm` finds on the pages that `where` keeps: the schema's fields and `source_url`.

        An item on several pages is one row, with them all in `source_urls`; `key` names the fields that identify one.
        Finished pages are kept, in the store if there is one, so a second run reads only the rest. A job of more than
        `max_calls` is refused before it starts. Pages that fail give a warning, and `extraction` lists them.
        """
        return self._analyst.extract(schema, prompt, llm, where, key, max_calls, progress)

    @property
    def extraction(self) -> "Extraction | None":
        """How the latest `extract` went: the number of `pages`, a frame of those that `failed`, and the `usage`."""
        return self._analyst.extraction
