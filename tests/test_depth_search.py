"""DepthSearchGraph, following the examples of ScrapeGraphAI's documentation."""

import json
import re
import traceback

import pytest
from model_servers import KEY, Provider, config, fault, shop, tents_in
from pydantic import BaseModel, RootModel
from serving import Reply, page

from siteanalysis import DepthSearchGraph, background
from siteanalysis.answers.browserbase import open_session
from siteanalysis.answers.surveys import wants_everything

QUESTION = "How soon are refunds paid?"
EVERYTHING = "Extract all products with their details from the entire catalog"


class Product(BaseModel):
    name: str
    price: float | None = None
    sleeps: int | None = None


class Catalog(BaseModel):
    products: list[Product]
    categories: list[str]
    total_count: int


def cataloguer(prompt):
    tents = tents_in(prompt)
    return json.dumps({"products": tents, "categories": ["Tents"] if tents else []})


def chain(*hrefs):
    return {"/": page("/1", *hrefs, body="Zero."), "/1": page("/2", body="One."), "/2": page("/3", body="Two.")}


def crawled(source, **config):
    graph = DepthSearchGraph("What is here?", source, {"llm": lambda prompt: "Pages [1].", **config})
    graph.run()
    return [doc["url"] for doc in graph.get_state()["docs"]]


def test_a_run_gives_a_cited_answer_its_state_and_its_costs(serve, capsys):
    url, llm = serve(shop(3)).url, config(server := serve(Provider("In 30 days [1].")))
    graph = DepthSearchGraph(prompt=QUESTION, source=url, config={"llm": llm, "verbose": True})
    assert graph.get_execution_info() == []
    result = graph.run()
    assert result.startswith(f"In 30 days [1].\n\n[1] Refunds: {url}refunds")
    assert (graph.prompt, graph.source, graph.schema, graph.input_key) == (QUESTION, url, None, "url")

    state = graph.get_state()
    assert list(state) == ["user_prompt", "url", "docs", "vectorial_db", "answer"] and state["answer"] == result
    doc = next(doc for doc in state["docs"] if doc["url"] == doc["source"] == f"{url}refunds")
    assert "30 days" in doc["document"] and "30 days" in doc["summary"]
    assert state["vectorial_db"].search(QUESTION, 1)["title"].to_list() == ["Refunds"]

    *steps, total = graph.get_execution_info()
    assert [step["total_tokens"] for step in steps] == [0, 0, 0, 0, 1100] and len(server.requests) == 1
    assert (total["node_name"], total["prompt_tokens"], total["successful_requests"]) == ("TOTAL RESULT", 1000, 1)
    assert total["total_cost_USD"] > 0 and total["exec_time"] == sum(step["exec_time"] for step in steps)
    printed = "".join(capsys.readouterr())
    assert "RAGNode" in printed and KEY not in f"{printed} {graph!r} {graph.llm_model!r} {state}"


def test_it_needs_no_model(serve):
    url = serve(shop(1)).url
    assert "within 30 days" in DepthSearchGraph(QUESTION, url, {}).run()
    assert DepthSearchGraph("Who composed the opera Carmen?", url, {}).run() == "No answer"


def test_depth_is_one_and_outside_links_are_followed_unless_told_otherwise(serve):
    other = serve({"/": page(body="Elsewhere.")})
    url = serve(chain(other.url)).url
    assert crawled(url, only_inside_links=True, depth=2, allow_hosts=[other.host]) == [url, f"{url}1", f"{url}2"]
    assert other.requests == []
    assert crawled(url, allow_hosts=[other.host]) == [url, f"{url}1", other.url]


def test_max_pages_warns(serve):
    with pytest.warns(UserWarning, match="stopped by max_pages"):
        assert len(crawled(serve(shop(5)).url, max_pages=2)) == 2


def test_a_local_folder_is_walked(tmp_path):
    (tmp_path / "help").mkdir()
    (tmp_path / "index.html").write_text(page(body="Welcome."))
    (tmp_path / "help" / "refunds.html").write_text(shop(0)["/refunds"])
    graph = DepthSearchGraph(QUESTION, str(tmp_path), {})
    assert "within 30 days" in graph.run()
    assert (graph.input_key, graph.get_state("local_dir")) == ("local_dir", str(tmp_path))
    assert len(crawled(str(tmp_path), depth=1)) == 1


def test_the_entire_catalog_is_returned(serve):
    settings = {"llm": config(serve(Provider(cataloguer))), "depth": 2, "only_inside_links": True}
    graph = DepthSearchGraph(EVERYTHING, serve(shop(40)).url, settings, Catalog)
    assert Catalog.model_validate_json(graph.run()) == Catalog(
        products=[Product(name=f"Tent {n}", price=100 + n, sleeps=n + 1) for n in range(40)],
        categories=["Tents"],
        total_count=40,
    )
    assert graph.get_execution_info()[-1]["successful_requests"] == 42


def test_other_fields_are_filled_in_and_nested_lists_are_joined(serve):
    class Shelf(BaseModel):
        name: str
        products: list[Product]

    class Stock(BaseModel):
        shelves: list[Shelf]

    class Shop(BaseModel):
        topic: str
        stock: Stock

    def model(prompt):
        if "<passage" in prompt:
            return '{"topic": "Camping"}'
        tents = tents_in(prompt) if "sleeps 1" in prompt or "sleeps 2" in prompt else []
        return json.dumps({"stock": {"shelves": [{"name": "Tents", "products": tents}]} if tents else None})

    result = json.loads(DepthSearchGraph("Was gibt es hier?", serve(shop(2)).url, {"llm": model}, Shop).run())
    [shelf] = result["stock"]["shelves"]
    assert (result["topic"], [product["name"] for product in shelf["products"]]) == ("Camping", ["Tent 0", "Tent 1"])


def test_a_schema_may_be_a_bare_list(serve):
    settings = {"llm": lambda prompt: json.dumps({"root": tents_in(prompt)})}
    assert (
        len(json.loads(DepthSearchGraph(EVERYTHING, serve(shop(3)).url, settings, RootModel[list[Product]]).run())) == 3
    )


def test_without_a_schema_nothing_that_was_found_is_lost(serve):
    def model(prompt):
        if "<passage" in prompt:
            return "Tent 0 sleeps 1 [1]."  # and it forgets the others
        return "".join(f"{t['name']} sleeps {t['sleeps']}\n" for t in tents_in(prompt) if t["sleeps"]) or "No answer"

    graph = DepthSearchGraph(EVERYTHING, url := serve(shop(20)).url, {"llm": model})
    assert re.findall(r"Tent (\d+) sleeps \d+ \[(\d+)\]", graph.run()) == [(str(n), str(n + 1)) for n in range(20)]
    assert graph.answer.links == [f"{url}tent/{n}" for n in range(20)]
    assert graph.answer.sources.schema == graph.site.search("tent").schema


@pytest.mark.parametrize("schema", [None, Catalog])
def test_finding_nothing_is_no_answer(serve, schema):
    reply = '{"products": [], "categories": []}' if schema else "No answer"
    assert DepthSearchGraph(EVERYTHING, serve(chain()).url, {"llm": lambda prompt: reply}, schema).run() == "No answer"


@pytest.mark.parametrize(
    ("prompt", "schema", "choice", "expected"),
    [
        ("Find all information about pricing and plans", None, None, True),
        ("How do I delete all my data?", None, None, False),
        ("What is the refund policy?", None, None, False),
        ("Alle Produkte", Catalog, None, True),
        ("Alle Produkte", None, True, True),
        (EVERYTHING, Catalog, False, False),
        (EVERYTHING, Product, True, False),
    ],
)
def test_when_every_page_is_read(prompt, schema, choice, expected):
    assert wants_everything(prompt, schema, choice) is expected


def test_cut_reads_only_the_start_of_a_long_page(serve):
    url = serve({"/": page(body="".join(f"<p>Tent {n} costs 5 dollars.</p>" for n in range(500)))}).url
    cut, whole = (
        DepthSearchGraph(EVERYTHING, url, {"llm": cataloguer, "cut": c}, Catalog).run() for c in (True, False)
    )
    assert 0 < json.loads(cut)["total_count"] < json.loads(whole)["total_count"] == 500


def test_a_model_writes_the_summaries_on_request(serve):
    graph = DepthSearchGraph(QUESTION, serve(shop(1)).url, {"llm": lambda prompt: "Short.", "llm_summaries": True})
    graph.run()
    assert [doc["summary"] for doc in graph.get_state("docs")] == ["Short."] * 3
    assert graph.get_execution_info()[2]["successful_requests"] == 3


def test_a_cache_spares_site_and_model_until_forced(serve, tmp_path):
    server, models = serve(routes := shop(2)), serve(Provider(cataloguer))
    settings = {"llm": config(models), "cache_path": str(tmp_path), "force": False}
    first = DepthSearchGraph(EVERYTHING, server.url, settings, Catalog).run()
    routes["/tent/0"] = routes["/tent/0"].replace("sleeps 1", "sleeps 7")
    del server.requests[:], models.requests[:]
    graph = DepthSearchGraph(EVERYTHING, server.url, settings, Catalog)
    assert (graph.run(), server.requests, models.requests) == (first, [], [])
    settings["force"] = True
    assert json.loads(graph.run())["products"][0]["sleeps"] == 7 and len(models.requests) == 1
    assert not any(KEY.encode() in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


def test_a_cache_answers_only_for_the_same_crawl(serve, tmp_path):
    one, other = serve(chain()), serve(chain()).url
    assert crawled(one.url, cache_path=tmp_path) == [one.url, f"{one.url}1"]
    assert crawled(other, cache_path=tmp_path) == [other, f"{other}1"]
    assert len(crawled(one.url, cache_path=tmp_path, depth=2)) == 3
    assert crawled(one.url, cache_path=tmp_path, exclude="1$") == [one.url]
    one.requests.clear()
    assert len(crawled(one.url, cache_path=tmp_path, concurrency=1)) == 2 and one.requests == []


def test_a_site_that_cannot_be_read_is_an_error_and_is_not_cached(serve, tmp_path):
    server = serve({"/": Reply("Forbidden", 403)})
    with pytest.raises(RuntimeError, match="403"):
        crawled(server.url, cache_path=tmp_path)
    server.routes = chain()
    assert len(crawled(server.url, cache_path=tmp_path)) == 2


def test_the_crawl_is_kept_when_the_model_fails(serve):
    server = serve(shop(1))
    graph = DepthSearchGraph(QUESTION, server.url, {"llm": config(serve(Provider(fault("openai", 401, KEY))))})
    with pytest.raises(PermissionError) as caught:
        graph.run()
    assert KEY not in "".join(traceback.format_exception(caught.value))
    assert len(graph.get_state()["docs"]) == 3 and "answer" not in graph.get_state()
    server.requests.clear()
    graph.config["llm"] = config(serve(Provider("Soon [1].")))
    assert graph.run().startswith("Soon") and server.requests == []


def test_the_embedder_and_a_rate_limit_are_used(serve):
    seen = []

    def embed(texts):
        seen.extend(texts)
        return [[1.0, float("efund" in text)] for text in texts]

    settings = {"llm": lambda prompt: "Soon.", "embedder_model": embed, "rate_limit": {"requests_per_second": 4}}
    graph = DepthSearchGraph(QUESTION, serve(shop(1)).url, settings)
    graph.run()
    assert any("30 days" in text for text in seen) and graph.llm_model.interval == 0.25


@pytest.mark.parametrize(
    ("settings", "error", "cause"),
    [
        ({"dept": 2}, TypeError, "dept"),
        ({"depth": -1}, ValueError, "depth"),
        ({"llm": "gpt-4o"}, ValueError, "provider"),
        ({"cache_path": "a", "store": "b"}, ValueError, "keep one"),
        (None, TypeError, "must be a dict"),
    ],
)
def test_a_wrong_config_fails_before_the_crawl(serve, settings, error, cause):
    with pytest.raises(error, match=cause):
        DepthSearchGraph(QUESTION, serve({}).url, settings)


def test_browserbase_is_asked_for_a_session(serve):
    def sessions(request):
        body = json.loads(request.rfile.read(int(request.headers["Content-Length"])))
        if request.headers["X-BB-API-Key"] != KEY:
            return Reply(f"Unknown key {request.headers['X-BB-API-Key']}", 401)
        return Reply(json.dumps(body | {"connectUrl": f"ws://{body['projectId']}"}), 201, type="application/json")

    account = {"api_key": KEY, "project_id": "mine", "base_url": serve({"/v1/sessions": sessions}).origin}
    assert background.run(open_session(account)) == "ws://mine"
    with pytest.raises(PermissionError, match=r"Browserbase refused .*Unknown key \*\*\*"):
        crawled(serve(chain()).url, browser_base=account | {"api_key": "wrong-key"})


def test_the_examples_of_the_reference_run(shared, serve, tmp_path, monkeypatch, capsys):
    """Only the import and the address are changed. The environment points each model's name at a stand-in."""

    def model(prompt):
        if '"title":"Documentation"' in prompt:
            return '{"topic": "Tents", "pages": [], "key_concepts": ["Tents"], "code_examples": []}'
        if '"title":"Catalog"' in prompt:
            tents = [tent | {"category": "Tents", "description": "", "url": ""} for tent in tents_in(prompt)]
            return json.dumps({"products": tents, "categories": []})
        return "Tents cost 100 dollars or more [1]."

    def embeddings(request):
        texts = json.loads(request.rfile.read(int(request.headers["Content-Length"])))["input"]
        data = [{"index": place, "embedding": [1.0, len(text) / 100]} for place, text in enumerate(texts)]
        return Reply(json.dumps({"data": data, "embeddings": [d["embedding"] for d in data]}), type="application/json")

    chat = Provider(model)
    models = serve(lambda request: (embeddings if "embed" in request.path else chat)(request))
    for name, value in {"OPENAI_BASE_URL": f"{models.origin}/v1", "OLLAMA_BASE_URL": models.origin}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("OLLAMA_HOST", models.origin)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.chdir(tmp_path)

    url = serve(shop(2)).url
    text = (shared / "references" / "depth-search-graph.txt").read_text().partition("\nBasic Usage\n")[2]
    text = re.sub(r'"https://[^"]*"', repr(url), text.replace("scrapegraphai.graphs", "siteanalysis"))
    starts = r"from |class |\w+ = |# |print\(|for i|try:|config\[|\s"
    code = [block for block in text.split("\n\n") if re.match(starts, block)]
    scope, results = {}, []
    for block in re.split(r"\n\n(?!\s)", "\n\n".join(code)):
        exec(block, scope)
        if block.startswith("config = "):
            assert DepthSearchGraph(QUESTION, url, scope["config"]).run().startswith("Tents cost")
        elif block.startswith("result"):
            results.append(scope["result"])
    assert [json.loads(result).get("total_count") for result in results[1:3]] == [None, 2]
    assert re.search(r"Crawled 4 pages.*TOTAL RESULT.*Success: ", capsys.readouterr().out, re.S)
