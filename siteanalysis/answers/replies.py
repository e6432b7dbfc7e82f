"""A question put to a model, with the passages that may answer it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from siteanalysis.answers import prompts
from siteanalysis.answers.answer import NO_ANSWER, Answer
from siteanalysis.answers.citations import Relay, renumber, unmarked
from siteanalysis.answers.conversation import Conversation
from siteanalysis.answers.merging import is_blank
from siteanalysis.answers.prompts import Prompt, fenced, is_refusal, tokens
from siteanalysis.answers.shapes import Schema, answer_of, json_schema

SHARE = 0.75  # of the model's window is for passages, and the rest for the reply


async def write(
    model: Conversation, question: str, passages: pl.DataFrame, history: Sequence[Answer], relay: Relay | None
) -> Answer:
    """An answer in words."""
    prompt, supplied = with_passages(model, _prompt(prompts.ANSWER, question, history), passages)
    texts = supplied["text"].to_list()
    if relay:
        relay.passages = texts
    reply = await model.send(prompt, relay.feed if relay else None)
    text, used = renumber(reply.text, texts)
    if is_refusal(text):
        return no_answer(question, supplied)
    return Answer(question=question, text=text + " …" * reply.cut_short, found=True, sources=_used(supplied, used))


async def fill(
    model: Conversation, question: str, passages: pl.DataFrame, history: Sequence[Answer], schema: Schema
) -> Answer:
    """An answer as an instance of the schema."""
    shape = answer_of(schema)
    blank = replace(_prompt(prompts.FILL, question, history), schema=json_schema(shape))
    prompt, supplied = with_passages(model, blank, passages)
    reply: Any
    reply, _ = await model.fill(
        prompt, lambda text: shape.model_validate_json('{"data":null}' if _declines(text) else text)
    )
    if is_blank(reply.data):
        return no_answer(question, supplied)
    used = [n - 1 for n in dict.fromkeys(reply.sources) if 0 < n <= len(supplied)]
    return with_data(question, reply.data, _used(supplied, used))


def unsupported(answer: Answer) -> bool:
    """Whether an answer in words cites nothing, and most of what it adds to the question is in none of its sources."""
    added = _words(answer.text) - _words(answer.question)
    known = added & _words(" ".join(answer.sources["text"]))
    return answer.found and answer.text == unmarked(answer.text) and len(known) * 2 < len(added)


def no_answer(question: str, like: pl.DataFrame) -> Answer:
    return Answer(question=question, text=NO_ANSWER, found=False, sources=like.clear())


def with_data(question: str, data: Any, sources: pl.DataFrame) -> Answer:
    return Answer(question=question, text=data.model_dump_json(by_alias=True), found=True, sources=sources, data=data)


def with_passages(model: Conversation, prompt: Prompt, passages: pl.DataFrame) -> tuple[Prompt, pl.DataFrame]:
    """The prompt with the leading passages that fit before its last turn, and those passages."""
    room = model.room(prompt, SHARE)
    shown: list[str] = []
    for number, (title, heading, text) in enumerate(passages["title", "heading", "text"].rows(), 1):
        about = " > ".join(dict.fromkeys(filter(None, [title, heading])))[:200]
        passage = fenced("passage", text, number=number, title=about)
        if tokens(passage) > room:
            shown = shown or [fenced("passage", text[:room], number=number)]
            break
        room -= tokens(passage)
        shown.append(passage)
    last = "\n\n".join([*shown, prompt.turns[-1]])
    return replace(prompt, turns=(*prompt.turns[:-1], last)), passages.head(len(shown))


def _prompt(system: str, question: str, history: Sequence[Answer]) -> Prompt:
    earlier = [turn[:600] for answer in history for turn in (answer.question, unmarked(answer.text))]
    return Prompt(system, (*earlier, f"Question: {question}"))


def _used(supplied: pl.DataFrame, used: list[int]) -> pl.DataFrame:
    """The cited passages. A model that cites none had them all to go on."""
    return supplied[used] if used else supplied


def _words(text: str) -> set[str]:
    return set(re.findall(r"\d+|\w{4,}", text.casefold()))


def _declines(text: str) -> bool:
    return text.strip() == "null" or is_refusal(text)
