"""Answers that must be complete, such as a whole catalog, put together from what a model found on every page."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import polars as pl
from pydantic import BaseModel, RootModel, ValidationError, create_model

from siteanalysis.answers import prompts, replies
from siteanalysis.answers.answer import Answer
from siteanalysis.answers.citations import unmarked
from siteanalysis.answers.conversation import Conversation
from siteanalysis.answers.merging import combine, is_blank, merge
from siteanalysis.answers.prompts import Prompt, is_refusal
from siteanalysis.answers.shapes import Schema, bare, element, holds_list, is_schema, json_schema

_EVERYTHING = re.compile(r"\b(all|every|everything|each|entire|whole)\b", re.I)
_POINTED = re.compile(r"\W*(how(?! many| much)|why|when|where|can|could|do|does|did|is|are|should|will)\b", re.I)
_COUNT_WORDS = {"count", "num", "number", "n"}


def wants_everything(prompt: str, schema: Schema | None, choice: bool | None) -> bool:
    """Whether the best few passages would leave the answer incomplete.

    So it is with a schema that lists records, and with an English prompt that asks for all of something, but not with
    a question that merely has the word, such as "How do I delete all my data?". `choice` overrules this, except
    that a schema without a list has nothing for each page to add to.
    """
    if choice is False:
        return False
    sweeping = choice or (bool(_EVERYTHING.search(prompt)) and not _POINTED.match(prompt))
    return sweeping if schema is None else holds_list(schema, lambda item: sweeping or is_schema(item))


def notes_from(results: Sequence[tuple[str, str]]) -> list[tuple[str, str]]:
    """The notes on each page that has any, with its URL. A note that repeats an earlier one is left out."""
    notes: dict[str, list[str]] = {}
    for item in merge((note.strip(), url) for note, url in results if not is_refusal(note)):
        notes.setdefault(item.pages[0], []).append(item.value)
    return [("\n".join(parts), url) for url, parts in notes.items()]


async def write_up(model: Conversation, question: str, notes: pl.DataFrame) -> Answer:
    """One answer from the notes on each page. Those that it leaves out follow it, so that nothing found is lost."""
    answer = await replies.write(model, question, notes, (), None)
    cited = answer.sources if answer.text != unmarked(answer.text) else notes.clear()
    rest = notes.join(cited, on="url", how="anti", maintain_order="left")
    more = [f"{text} [{number}]" for number, text in enumerate(rest["text"], len(cited) + 1)]
    text = "\n\n".join([answer.text] * answer.found + ["Also on the site:"] * (answer.found and bool(more)) + more)
    return replace(answer, text=text, found=True, sources=pl.concat([cited, rest]))


def gather(results: Sequence[tuple[BaseModel, str]]) -> tuple[dict[str, Any], list[str]]:
    """The lists of all pages joined and merged, by field, and the URLs of the pages that added to them."""
    fields = {}
    for name in type(results[0][0]).model_fields if results else ():
        values = [(getattr(result, name), url) for result, url in results]
        if isinstance(values[0][0], list):
            fields[name] = [item.value for item in merge((each, url) for value, url in values for each in value)]
        else:
            fields[name] = combine([value for value, _ in values], [url for _, url in values])
    return fields, list(dict.fromkeys(url for result, url in results if not is_blank(result)))


async def complete(
    model: Conversation, question: str, schema: Schema, lists: dict[str, Any], passages: pl.DataFrame
) -> BaseModel:
    """The schema's instance. Counts of its lists are counted, and the model fills in any other field."""
    known = lists | {name: len(lists[counted]) for name in schema.model_fields if (counted := _counted(schema, name))}

    def build(fields: dict[str, Any]) -> BaseModel:
        return schema.model_validate(fields["root"] if issubclass(schema, RootModel) else fields, by_name=True)

    if not (others := unfilled(schema, lists)):
        try:
            return build(known)
        except ValidationError as error:
            raise ValueError(f"what the pages hold does not fit {schema.__name__} as a whole: {error}") from None
    shape = create_model(schema.__name__, **others)
    sizes = json.dumps({name: len(value) for name, value in lists.items() if isinstance(value, list)})
    task = f"Task: {question}\nThese lists are already made, with this many items: {sizes}. Give the other fields."
    prompt, _ = replies.with_passages(model, Prompt(prompts.COMPLETE, (task,), json_schema(shape)), passages)
    return (await model.fill(prompt, lambda text: build(dict(shape.model_validate_json(text)) | known)))[0]


def unfilled(schema: Schema, lists: dict[str, Any]) -> dict[str, Any]:
    """The definitions of the fields that are neither lists nor their counts."""
    fields = schema.model_fields.items()
    return {name: (f.annotation, f) for name, f in fields if name not in lists and not _counted(schema, name)}


def _counted(schema: Schema, name: str) -> str | None:
    """The list that a field such as `total_count`, `product_count` or `total_products` counts."""
    fields = schema.model_fields
    words = set(re.sub(r"([A-Z])", r"_\1", name).lower().split("_"))
    subject = words - _COUNT_WORDS - {"total", "of"}
    if bare(fields[name].annotation) is not int or subject == words:
        return None
    lists = [other for other, field in fields.items() if element(field.annotation)]
    if subject:
        return next((other for other in lists if _stems(other.lower().split("_")) == _stems(subject)), None)
    records = [other for other in lists if is_schema(element(fields[other].annotation))] or lists
    return records[0] if len(records) == 1 and words & _COUNT_WORDS else None  # a bare `total` may be a sum


def _stems(words: Any) -> set[str]:
    return {re.sub(r"(ies|es|s|y|e)$", "", word) for word in words}
