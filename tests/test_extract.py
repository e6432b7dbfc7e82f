"""Typed extraction from every page."""

import json
import signal
import threading
from datetime import date, datetime
from enum import Enum
from typing import Literal

import polars as pl
import pytest
from model_servers import KEY, Provider, Unfinished, config, fault, shop, tents_in
from pydantic import BaseModel, HttpUrl
from serving import page

import siteanalysis as sa
from siteanalysis.answers.merging import merge
from siteanalysis.answers.prompts import tokens
from siteanalysis.answers.reading import Part, split
from siteanalysis.answers.shapes import to_frame


class Tent(BaseModel):
    name: str
    price: float
    sleeps: int | None = None


class Reader:
    """A faultless model, except on pages with the text `trouble`."""

    def __init__(self, trouble=None):
        self.trouble = trouble
        self.prompts = []

    def __call__(self, prompt):
        self.prompts.append(prompt)
        return "Sorry." if self.trouble and self.trouble in prompt else json.dumps({"items": tents_in(prompt)})


def long_listing(count):
    return {"/": page(body="".join(f"<p>Tent {n} costs {n + 1} dollars.</p>" for n in range(count)))}


def test_every_page_is_read_and_repeats_are_merged(crawl):
    site = crawl(shop(30))
    tents = site.extract(Tent, llm=Reader())
    home = site.stats.seed_url
    assert tents.rows() == [
        (f"Tent {n}", 100.0 + n, n + 1, f"{home}tent/{n}", [f"{home}tent/{n}", home]) for n in range(30)
    ]
    assert tents.dtypes == [pl.String, pl.Float64, pl.Int64, pl.String, pl.List(pl.String)]
    assert (site.extraction.pages, site.extraction.usage.requests, site.extraction.failed.height) == (32, 32, 0)


def test_where_chooses_pages_and_nothing_keeps_the_columns(crawl):
    site, model = crawl(shop(3)), Reader()
    one = site.extract(Tent, "Only tents.", model, pl.col("url").str.ends_with("/tent/1"))
    assert '"required":["name","price","sleeps"]' in model.prompts[0]
    assert one["name"].to_list() == ["Tent 1"] and len(model.prompts) == 1 and "Only tents." in model.prompts[0]
    assert site.extract(Tent, llm=model, where=pl.col("depth") > 9).equals(one.clear())


def test_a_long_page_is_read_in_parts(crawl):
    model = Reader()
    tents = crawl(long_listing(400)).extract(Tent, llm={"model": model, "model_tokens": 2000})
    assert tents["name"].to_list() == [f"Tent {n}" for n in range(400)]
    assert max(map(tokens, model.prompts)) < 1300


def test_each_part_of_a_table_has_its_head():
    head, rows = "| name | price |\n| --- | --- |\n", [f"| tent {n} | {n} |" for n in range(200)]
    parts = split(Part("", None, "Prices\n\n" + head + "\n".join(rows)), 300)
    assert all(head in part.text for part in parts if "| tent" in part.text)
    assert all(any(row in part.text for part in parts) for row in rows)


def test_a_part_whose_items_overflow_the_reply_is_halved(crawl, serve):
    def respond(prompt):
        reply = json.dumps({"items": tents_in(prompt)})
        return reply if len(tents_in(prompt)) <= 40 else Unfinished(reply[:500])

    site, server = crawl(long_listing(100)), serve(Provider(respond))
    assert site.extract(Tent, llm=config(server))["name"].to_list() == [f"Tent {n}" for n in range(100)]
    assert site.extract(Tent, llm=config(server), max_calls=0).height == 100


def test_failed_pages_are_listed_and_only_they_are_tried_again(crawl):
    site, model = crawl(shop(3)), Reader(trouble="It sleeps 2")
    with pytest.warns(UserWarning, match="1 of 5 pages could not be read") as caught:
        assert site.extract(Tent, llm=model)["sleeps"].to_list() == [1, None, 3]
    [(url, error)] = site.extraction.failed.rows()
    assert url.endswith("/tent/1") and "fits the schema" in error and caught[0].filename == __file__
    model.trouble = None
    assert site.extract(Tent, llm=model)["sleeps"].to_list() == [1, 2, 3]
    assert site.extraction.usage.requests == 1


def test_a_model_that_never_fits_raises(crawl):
    with pytest.raises(ValueError, match="fits the schema"):
        crawl(shop(1)).extract(Tent, llm=Reader(trouble="Task"))


def test_a_wrong_key_stops_the_job_at_once(crawl, serve):
    server = serve(Provider(fault("openai", 401, "Incorrect API key provided")))
    with pytest.raises(PermissionError):
        crawl(shop(30)).extract(Tent, llm=config(server))
    assert len(server.requests) <= 4


def test_an_interrupt_stops_the_job_and_keeps_finished_pages(crawl):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job starts with it ignored
    site, reader, stopped = crawl(shop(8)), Reader(), threading.Event()

    def model(prompt):
        if len(reader.prompts) == 4 and not stopped.is_set():
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            stopped.wait(20)
            return "too late"
        return reader(prompt)

    with pytest.raises(KeyboardInterrupt):
        site.extract(Tent, llm=model)
    stopped.set()
    assert site.extract(Tent, llm=model).height == 8
    assert len(reader.prompts) == len(set(reader.prompts)) == 10


def test_a_store_keeps_finished_pages_without_the_key_and_a_recrawl_pays_for_changes_only(serve, tmp_path):
    routes = shop(3)
    url, llm = serve(routes).url, config(server := serve(Provider(Reader())))
    first = sa.crawl(url, store=tmp_path, progress=False).extract(Tent, llm=llm)
    assert sa.load(tmp_path).extract(Tent, llm=llm, max_calls=0).equals(first)
    assert not any(KEY.encode() in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())

    routes["/tent/0"] = routes["/tent/0"].replace("sleeps 1", "sleeps 9")
    assert sa.crawl(url, store=tmp_path, progress=False).extract(Tent, llm=llm)["sleeps"].to_list() == [9, 2, 3]
    assert len(server.requests) == 5 + 1
    for path in (tmp_path / "extractions").iterdir():
        path.write_text("{damaged")
    assert sa.load(tmp_path).extract(Tent, llm=llm).height == 3


def test_replies_are_kept_apart_by_model_and_prompt(crawl, tmp_path):
    site = crawl(shop(1), store=tmp_path)
    assert site.extract(Tent, llm=lambda prompt: '{"items": []}').height == 0
    assert site.extract(Tent, llm=lambda prompt: json.dumps(tents_in(prompt))).height == 1
    model = Reader()
    for prompt in ["Tents.", "All tents.", "Tents."]:
        sa.load(tmp_path).extract(Tent, prompt, {"model": model, "name": "mine"})
    assert len(model.prompts) == 2 * 3


@pytest.mark.parametrize("routes", [shop(10), long_listing(2000)])
def test_a_large_job_is_refused_before_it_starts(crawl, routes):
    model = Reader()
    with pytest.raises(ValueError, match=r"at least \d+ model calls and about [\d,]+ input tokens, but max_calls is 5"):
        crawl(routes).extract(Tent, llm=model, max_calls=5)
    assert model.prompts == []


@pytest.mark.parametrize(
    ("arguments", "error", "remedy"),
    [
        ({"llm": None}, ValueError, "pass one as llm"),
        ({"schema": Tent(name="a", price=1)}, TypeError, "BaseModel"),
        ({"key": "sku"}, ValueError, "no field of Tent"),
        ({"where": "depth < 2"}, TypeError, "Polars expression"),
        ({"where": pl.col("price") > 2}, ValueError, "filter on site.pages"),
        ({"max_calls": -1}, ValueError, "at least 0"),
    ],
)
def test_wrong_arguments(crawl, arguments, error, remedy):
    with pytest.raises(error, match=remedy):
        crawl(shop(1)).extract(**{"schema": Tent, "llm": Reader()} | arguments)


class Product(BaseModel):
    name: str
    price: float | None = None
    category: str = ""
    description: str = ""
    url: str | None = None


@pytest.mark.parametrize(
    ("one", "other", "same_page", "count"),
    [
        ({"price": 5}, {"name": " CAP", "category": "Hats"}, False, 1),
        ({"price": 5, "description": "Red."}, {"price": 5, "description": "A red cap."}, False, 1),
        ({"url": "/cap", "category": "Sale"}, {"url": "http://a.test/cap#top", "category": "Hats"}, False, 1),
        ({"price": 5}, {"price": 6}, False, 2),
        ({"price": 5, "url": "/cap"}, {"price": 6, "url": "/cap"}, True, 2),
        ({"price": 5, "url": "/cap"}, {"price": 5, "url": "/other-cap"}, False, 2),
        ({"description": "Red."}, {"description": "Blue."}, False, 2),
        ({"price": 5}, {"price": 5, "name": "Hat"}, False, 2),
    ],
)
def test_items_are_one_unless_something_tells_them_apart(one, other, same_page, count):
    pages = ["http://a.test/1", "http://a.test/1" if same_page else "http://a.test/2"]
    found = [(Product(**{"name": "Cap"} | fields), url) for fields, url in zip([one, other], pages, strict=True)]
    assert len(merge(found)) == count
    assert len(merge(found, key=["name"])) == (2 if other.get("name") == "Hat" else 1)


def test_items_without_a_name_merge_on_what_they_must_have():
    class Quote(BaseModel):
        author: str
        text: str
        tags: list[str] = []

    quotes = [("One", ["a"]), ("Two", []), ("One", []), ("", [])]
    found = [(Quote(author=text and "A", text=text, tags=tags), f"/{n}") for n, (text, tags) in enumerate(quotes)]
    assert [(item.value.text, item.pages) for item in merge(found)] == [("One", ["/0", "/2"]), ("Two", ["/1"])]


def test_columns_follow_the_schema():
    class Event(BaseModel):
        day: date
        start: datetime
        size: Enum("Size", {"SMALL": "s"})
        stars: Literal[1, 2]
        link: HttpUrl
        tents: list[Tent]
        best: Tent | None
        extra: dict[str, int]
        parent: "Event | None" = None

    tent = {"name": "a", "price": 1.0, "sleeps": None}
    fields = {"size": "s", "stars": 2, "link": "http://a.test/", "tents": [tent], "best": None}
    frame = to_frame(Event, [Event(day="2026-05-01", start="2026-05-01T10:00+02:00", extra={"a": 1}, **fields)])
    assert frame.to_dicts() == [
        fields | {"day": date(2026, 5, 1), "start": datetime(2026, 5, 1, 8), "extra": '{"a": 1}', "parent": None}
    ]
    assert frame.schema == to_frame(Event, []).schema
    assert frame.schema["best"] == pl.Struct({"name": pl.String, "price": pl.Float64, "sleeps": pl.Int64})
