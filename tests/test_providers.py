"""The hosted providers, against stand-ins for their APIs."""

import json
import logging
import subprocess
import sys
import time
import traceback

import model_servers
import pytest
from model_servers import KEY, MODELS, Provider, config, fault, shop
from pydantic import BaseModel, TypeAdapter
from serving import Reply, Server

import siteanalysis as sa
from siteanalysis.answers import conversation
from siteanalysis.answers.models import language_model

QUESTION = "How soon are refunds paid?"
each_provider = pytest.mark.parametrize("provider", MODELS)


class Refund(BaseModel):
    days: int


@pytest.fixture(scope="module")
def site():
    with Server(shop(3)) as server:
        return sa.crawl(server.url, progress=False)


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(conversation, "FIRST_WAIT", 0.01)


def test_the_stand_ins_fit_the_types_that_the_providers_publish():
    from anthropic.types import ErrorResponse, Message, RawMessageStreamEvent
    from google.genai.types import GenerateContentResponse
    from openai.types.chat import ChatCompletion, ChatCompletionChunk

    for speak, whole_type, event_type in [
        (model_servers.openai, ChatCompletion, ChatCompletionChunk),
        (model_servers.anthropic, Message, RawMessageStreamEvent),
        (model_servers.google, GenerateContentResponse, GenerateContentResponse),
    ]:
        whole, events = speak("Some text", "a-model")
        assert whole_type.model_validate(whole)
        assert len(TypeAdapter(list[event_type]).validate_python(events)) > 3
    assert ErrorResponse.model_validate_json(fault("anthropic", 401, "no").body).error.message == "no"


@each_provider
def test_an_answer_is_cited_and_counted(site, serve, provider):
    server = serve(model := Provider("In 30 days [1]."))
    answer = site.ask(QUESTION, llm=config(server, provider, max_tokens=321))
    assert (answer.text, answer.sources["title"].to_list()) == ("In 30 days [1].", ["Refunds"])
    assert (answer.usage.requests, answer.usage.input_tokens, answer.usage.output_tokens) == (1, 1000, 100)
    assert 0 < answer.usage.cost < 0.01
    assert KEY in str(server.requests[0][1])
    assert 'okens": 321' in json.dumps(model.bodies[0])


@each_provider
def test_a_reply_streams(site, serve, provider):
    pieces = []
    answer = site.ask(QUESTION, llm=config(serve(Provider("In 30 days [1][99].")), provider), stream=pieces.append)
    assert len(pieces) > 2
    assert "".join(pieces) == answer.text == "In 30 days [1]."
    assert answer.usage.total_tokens == 1100


@each_provider
def test_a_schema_is_enforced_by_the_provider_and_retried(site, serve, provider):
    replies = iter(['{"data": {"days": "soon"}}', '{"data": {"days": 30}, "sources": [1]}'])
    model = Provider(lambda prompt: next(replies))
    answer = site.ask(QUESTION, llm=config(serve(model), provider), schema=Refund)
    assert (answer.data, answer.usage.requests) == (Refund(days=30), 2)
    field = {"openai": "response_format", "anthropic": "output_config", "google": "generationConfig"}[provider]
    assert "days" in json.dumps(model.bodies[0][field])
    assert "data.days" in json.dumps(model.bodies[1])


def test_a_server_that_cannot_enforce_schemas_is_told_in_words(site, serve):
    def respond(prompt):
        return fault("openai", 400, "unknown field") if "response_format" in model.bodies[-1] else '{"days": 30}'

    llm = config(serve(model := Provider(respond))) | {"model": "vllm/some/model"}
    answer = site.ask(QUESTION, llm=llm, schema=Refund)
    assert (answer.data, answer.usage.cost, model.bodies[-1]["model"]) == (Refund(days=30), None, "some/model")


@each_provider
@pytest.mark.parametrize(
    ("status", "error", "cause", "requests"),
    [
        (401, PermissionError, "refused the API key", 1),
        (404, LookupError, "was not found", 1),
        (429, ConnectionError, "rate limit", 3),
        (500, RuntimeError, "failed with 500", 3),
    ],
)
def test_a_fault_is_named_without_the_key(site, serve, caplog, provider, status, error, cause, requests):
    caplog.set_level(logging.DEBUG)
    server = serve(Provider(fault(provider, status, f"Something about the key {KEY}.")))
    with pytest.raises(error, match=cause) as caught:
        site.ask(QUESTION, llm=config(server, provider, rate_limit={"max_retries": 2}))
    assert len(server.requests) == requests
    assert caught.value.__context__ is None
    assert KEY not in "".join(traceback.format_exception(caught.value)) + caplog.text


def test_google_reports_a_wrong_key_as_a_bad_request(site, serve):
    message = "API key not valid. Please pass a valid API key."
    detail = {"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": "API_KEY_INVALID"}
    body = {"error": {"code": 400, "message": message, "status": "INVALID_ARGUMENT", "details": [detail]}}
    server = serve(Provider(Reply(json.dumps(body), 400, type="application/json")))
    with pytest.raises(PermissionError, match="refused the API key"):
        site.ask(QUESTION, llm=config(server, "google"), schema=Refund)


@pytest.mark.parametrize("provider", [*MODELS, "ollama"])
def test_an_unreachable_server_is_named(site, serve, provider):
    server = serve(lambda request: ...)  # hangs up
    with pytest.raises(ConnectionError, match=f"could not reach .* at {server.origin}"):
        site.ask(QUESTION, llm=config(server, provider))


def test_a_server_that_is_no_model_is_an_error(site, serve):
    with pytest.raises(RuntimeError, match="openai/gpt-4o"):
        site.ask(QUESTION, llm=config(serve(Provider(Reply("<h1>Welcome</h1>")))))


def test_requests_keep_to_retry_after_and_to_the_rate_limit_across_calls(site, serve):
    times = []

    def respond(prompt):
        times.append(time.monotonic())
        return fault("openai", 429, "Slow down", {"Retry-After": "1"}) if len(times) == 1 else "Soon [1]."

    llm = config(serve(Provider(respond)), rate_limit={"requests_per_second": 2})
    assert site.ask(QUESTION, llm=llm).found and site.ask(QUESTION, llm=llm).found
    assert times[1] - times[0] >= 1
    assert times[2] - times[0] >= 1.5


@pytest.mark.parametrize("provider", [*MODELS, "ollama", "groq"])
def test_secrets_in_the_environment_stay_away_from_a_custom_server(site, serve, monkeypatch, provider):
    for name in ["OPENAI", "ANTHROPIC", "GOOGLE", "GEMINI", "OLLAMA", "GROQ"]:
        monkeypatch.setenv(f"{name}_API_KEY", "ambient-secret")
    for name in ["OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_ADMIN_KEY", "ANTHROPIC_AUTH_TOKEN"]:
        monkeypatch.setenv(name, "ambient-secret")
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Gateway: ambient-secret")
    server = serve(Provider("Soon [1]."))
    llm = config(server, provider, api_key=None) | ({"base_url": f"{server.origin}/v1"} if provider == "groq" else {})
    assert site.ask(QUESTION, llm=llm).found
    assert "ambient-secret" not in "".join(f"{path} {headers}" for path, headers in server.requests)


def test_the_environment_may_name_both_server_and_key(site, serve, monkeypatch):
    server = serve(Provider("Soon [1]."))
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.origin}/v1")
    monkeypatch.setenv("OPENAI_API_KEY", f"{KEY}\n")
    assert site.ask(QUESTION, llm="openai/gpt-4o").found
    assert server.requests[0][1]["Authorization"] == f"Bearer {KEY}"


@each_provider
def test_a_redirect_does_not_carry_the_key_or_the_pages_elsewhere(site, serve, provider):
    other = serve(Provider("Soon [1]."))
    server = serve(Provider(Reply(status=307, headers={"Location": f"{other.origin}/v1/messages"})))
    with pytest.raises(RuntimeError):
        site.ask(QUESTION, llm=config(server, provider))
    assert other.requests == []


@pytest.mark.parametrize(
    ("llm", "error", "remedy"),
    [
        ("gpt-4o", ValueError, "lacks a provider"),
        (KEY, ValueError, "lacks a provider"),
        ("acme/large", ValueError, "unknown provider 'acme'"),
        ("openai/gpt-4o", PermissionError, "set OPENAI_API_KEY"),
        ({"api_key": KEY}, TypeError, "provider/model"),
        ({"model": "ollama/a", "apikey": KEY}, ValueError, "no key 'apikey'"),
        ({"model": "openai/a", "api_key": f"{KEY}\nmore"}, ValueError, "one line"),
        ({"model": "openai/a", "base_url": f"http://me:{KEY}@127.0.0.1/"}, ValueError, "no credentials"),
        ({"model": "openai/a", "base_url": "127.0.0.1/v1"}, ValueError, "must start with http"),
        ({"model": "ollama/a", "rate_limit": {"requests_per_second": 0}}, ValueError, "above 0"),
        ({"model": "ollama/a", "concurrency": 0}, ValueError, "at least 1"),
    ],
)
def test_a_wrong_configuration_names_the_remedy(monkeypatch, llm, error, remedy):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    with pytest.raises(error, match=remedy) as caught:
        language_model(llm)
    assert KEY not in str(caught.value)


def test_the_extra_is_needed_only_for_a_hosted_model(serve):
    script = f"""
import sys
sys.modules["pydantic_ai"] = None
import siteanalysis as sa
site = sa.crawl({serve(shop(1)).url!r}, progress=False)
print(site.ask({QUESTION!r}).text, site.ask({QUESTION!r}, llm=lambda prompt: "Soon.").text)
site.ask({QUESTION!r}, llm={config(serve({}))!r})
"""
    result = subprocess.run([sys.executable, "-"], input=script, capture_output=True, text=True)
    assert "within 30 days. Soon." in result.stdout
    assert 'ImportError: openai/gpt-4o needs the llm extra: pip install "siteanalysis[llm]"' in result.stderr
