"""A real language model. `source .ci/ollama` starts one."""

import json
import os

import pytest
from model_servers import shop
from pydantic import BaseModel

import siteanalysis as sa

SERVER = os.environ.get("SITEANALYSIS_OLLAMA")
LLM = {"model": "ollama/smol", "base_url": SERVER, "temperature": 0, "max_tokens": 150}
QUESTION = "Within how many days are refunds paid?"

pytestmark = pytest.mark.skipif(not SERVER, reason="needs Ollama: `source .ci/ollama` sets SITEANALYSIS_OLLAMA")


class Refund(BaseModel):
    days: int


class Tent(BaseModel):
    name: str
    price: float


class Catalog(BaseModel):
    tents: list[Tent]
    total_count: int


def test_an_answer_streams_and_is_counted(crawl):
    pieces = []
    answer = crawl(shop(1)).ask(QUESTION, LLM, stream=pieces.append)
    assert "30" in answer.text and "Refunds" in answer.sources["title"]
    assert len(pieces) > 1 and "".join(pieces) == answer.text
    assert answer.usage.input_tokens > 50 and answer.usage.output_tokens > 0 and answer.usage.cost == 0


def test_a_schema_is_filled_in(crawl):
    assert crawl(shop(1)).ask(QUESTION, LLM, Refund).data == Refund(days=30)


def test_depth_search_returns_the_whole_catalog(serve):
    config = {"llm": LLM, "exclude": "refunds"}
    catalog = json.loads(sa.DepthSearchGraph("Extract all tents", serve(shop(2)).url, config, Catalog).run())
    assert {tent["price"] for tent in catalog["tents"]} == {100, 101}
    assert catalog["total_count"] == len(catalog["tents"])


def test_the_window_is_the_one_that_the_server_gave_the_model(crawl):
    with pytest.raises(ValueError, match="of the 3,072 tokens"):
        crawl(shop(1)).ask("Why " * 3000, LLM | {"model_tokens": 100_000})


def test_a_missing_model_is_named(crawl):
    with pytest.raises(LookupError, match="ollama pull absent"):
        crawl(shop(1)).ask(QUESTION, LLM | {"model": "ollama/absent"})
