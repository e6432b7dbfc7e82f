"""What a question returns."""

from dataclasses import dataclass
from typing import Any

import polars as pl

NO_ANSWER = "No answer"


@dataclass(frozen=True)
class Usage:
    """What calls to a language model consumed. A callable reports no tokens, so its counts are estimates."""

    requests: int = 0  # that the model answered
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = 0.0  # in US dollars at list prices; None if the model's price is unknown

    @property
    def total_tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.requests + other.requests,
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            None if self.cost is None or other.cost is None else self.cost + other.cost,
        )

    def __str__(self) -> str:
        requests = f"{self.requests:,} model request{'' if self.requests == 1 else 's'}"
        cost = f", ${self.cost:.4f}" if self.cost else ""
        return f"{requests}, {self.input_tokens:,} tokens in, {self.output_tokens:,} out{cost}"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Answer:
    """The answer to a question about a site, with the passages that it rests on."""

    question: str
    text: str  # "[n]" cites the nth row of `sources`; JSON if there is a schema; "No answer" unless `found`
    found: bool
    sources: pl.DataFrame  # like the frame of `Site.search`; empty unless `found`
    data: Any = None  # the schema's instance
    usage: Usage = Usage()
    coverage: str | None = None  # how much of the site was seen, if not all of it
    previous: "Answer | None" = None  # the answer that this one follows up

    @property
    def links(self) -> list[str]:
        """The address of each source, with its section's #fragment."""
        return [f"{url}#{fragment}" if fragment else url for url, fragment in self.sources["url", "fragment"].rows()]

    @property
    def cited(self) -> str:
        """The text, then a numbered line for each source."""
        titles = [f"{title}: " if title else "" for title in self.sources["title"]]
        lines = [f"[{n}] {title}{link}" for n, (title, link) in enumerate(zip(titles, self.links, strict=True), 1)]
        return "\n".join([self.text, "", *lines]).strip()

    def __repr__(self) -> str:
        return f"{self.cited}\n\n{self.coverage}" if self.coverage else self.cited

    def _repr_html_(self) -> str:
        from siteanalysis.views.answer_card import answer_html  # views sit above answers

        return answer_html(self)
