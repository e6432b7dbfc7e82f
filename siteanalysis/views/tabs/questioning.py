"""The tab that searches the site and answers questions about it."""

from functools import partial
from typing import TYPE_CHECKING, Any

import ipywidgets as widgets
import polars as pl
from markupsafe import Markup

from siteanalysis.retrieval.passages import PASSAGE
from siteanalysis.views.answer_card import answer_values, passages
from siteanalysis.views.panel import Panel, button, failure, styled, text_box
from siteanalysis.views.tabs.base import Context, Tab

if TYPE_CHECKING:
    from siteanalysis.answers.answer import Answer

GIVEN_MODEL = "The model passed as llm="
_PROVIDERS = ["ollama/", "openai/", "anthropic/", "google/"]
_PASSAGES = 8


class Ask(Tab):
    title = "Search and Ask"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        # A dict may hold a key, and what a widget shows can be saved in the notebook.
        given = context.llm if isinstance(context.llm, str) else GIVEN_MODEL if context.llm else ""
        self.prompt = text_box("Ask a question about the site", self.ask)
        self.model = widgets.Combobox(
            given, options=[*filter(None, [given]), *_PROVIDERS], placeholder="provider/model, or none to quote"
        )
        self.follow = button("Follow up", partial(self.ask, follow_up=True), disabled=True)
        ask, search = button("Ask", self.ask, button_style="primary"), button("Search", self.search)
        self.controls = [self.prompt, ask, self.follow, search, styled(self.model, "sa-model")]
        self.panel = Panel(context.actions)
        self.answer: Answer | None = None
        self._passages = PASSAGE.to_frame()
        self.panel.show(self._conversation)

    @property
    def selection(self) -> pl.DataFrame:
        self.panel.wait()
        return self._passages

    def ask(self, follow_up: bool = False) -> None:
        """Answer the question in the prompt box."""
        model = self.model.value.strip()
        llm = self.context.llm if model == GIVEN_MODEL else model or None
        self.panel.show(partial(self._ask, self.prompt.value, llm, self.answer if follow_up else None))

    def search(self) -> None:
        """List the passages that match the prompt box."""
        self.panel.show(partial(self._search, self.prompt.value))

    def _ask(self, question: str, llm: Any, after: "Answer | None") -> Markup:
        pieces: list[str] = []

        def stream(piece: str) -> None:
            pieces.append(piece)
            self.panel.put(self._conversation(after, question=question, so_far="".join(pieces)))

        stream("")
        try:
            self.answer = self.digest.site.ask(question, llm, after=after, stream=stream)
        except Exception as error:  # shown above the conversation, which a mistyped model should not wipe out
            return failure(error) + self._conversation(self.answer)
        self._passages, self.follow.disabled = self.answer.sources, False
        return self._conversation(self.answer)

    def _search(self, query: str) -> Markup:
        self._passages = self.digest.site.search(query, _PASSAGES)
        return self.context.render("results.html", query=query, sources=passages(self._passages))

    def _conversation(self, answer: "Answer | None" = None, question: str = "", so_far: str | None = None) -> Markup:
        cards = []
        while answer:
            cards.append(self.context.render("answer.html", **answer_values(answer)))
            answer = answer.previous
        return self.context.render("conversation.html", cards=cards, question=question, so_far=so_far)
