"""Stand-ins on loopback for the HTTP APIs of OpenAI, Anthropic and Google, and a shop for them to read about."""

import json
import re

from serving import Reply, page

KEY = "sk-test-0123456789abcdef"
MODELS = {"openai": "gpt-4o", "anthropic": "claude-sonnet-4-6", "google": "gemini-3.5-flash-lite"}
TOKENS_IN, TOKENS_OUT = 1000, 100


class Provider:
    """Routes for `serve`. `respond` maps a request's text to the reply's text, or to a `Reply` for a fault."""

    def __init__(self, respond):
        self.respond = respond if callable(respond) else lambda prompt: respond
        self.bodies = []

    def __call__(self, request):
        body = json.loads(request.rfile.read(int(request.headers.get("Content-Length", 0))) or "{}")
        if re.fullmatch(r"/v1beta/models/.+:(generateContent|streamGenerateContent\?alt=sse)", request.path):
            speak, streaming = google, "stream" in request.path
        elif speak := {"/v1/chat/completions": openai, "/v1/messages": anthropic}.get(request.path.partition("?")[0]):
            streaming = body.get("stream")
        else:
            return None
        self.bodies.append(body)
        text = self.respond("\n".join(texts(body)))
        if not isinstance(text, str):
            return text
        whole, events = speak(text, body.get("model", MODELS["google"]))
        if not streaming:
            return Reply(json.dumps(whole), type="application/json")
        lines = [(f"event: {e['type']}\n" if "type" in e else "") + f"data: {json.dumps(e)}\n\n" for e in events]
        return Reply("".join(lines) + "data: [DONE]\n\n" * (speak is openai), type="text/event-stream")


class Unfinished(str):
    """A reply that reached the limit on tokens."""


def config(server, provider="openai", **more):
    base_url = f"{server.origin}/v1" if provider == "openai" else server.origin
    return {"model": f"{provider}/{MODELS.get(provider, 'llama2')}", "api_key": KEY, "base_url": base_url, **more}


def texts(value):
    """The text of every message in a request."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from [inner] if key in ("content", "text", "system") and isinstance(inner, str) else texts(inner)
    elif isinstance(value, list):
        for inner in value:
            yield from texts(inner)


def fault(provider, status, message, headers=None):
    """An error in the provider's format."""
    kind = {400: "invalid_request_error", 401: "authentication_error", 404: "not_found_error", 429: "rate_limit_error"}
    state = {400: "INVALID_ARGUMENT", 401: "UNAUTHENTICATED", 404: "NOT_FOUND", 429: "RESOURCE_EXHAUSTED"}
    body = {
        "anthropic": {"type": "error", "error": {"type": kind.get(status, "api_error"), "message": message}},
        "google": {"error": {"code": status, "message": message, "status": state.get(status, "INTERNAL")}},
    }.get(provider, {"error": {"message": message, "type": "invalid_request_error", "param": None, "code": None}})
    return Reply(json.dumps(body), status, headers or {}, "application/json")


def pieces(text):
    return re.findall(r".{1,4}", text, re.S)


def openai(text, model):
    head = {"id": "chatcmpl-1", "created": 1767225600, "model": model}
    usage = {"prompt_tokens": TOKENS_IN, "completion_tokens": TOKENS_OUT, "total_tokens": TOKENS_IN + TOKENS_OUT}
    end = {"index": 0, "finish_reason": "length" if isinstance(text, Unfinished) else "stop"}
    message = {"role": "assistant", "content": text, "refusal": None}
    whole = head | {"object": "chat.completion", "choices": [end | {"message": message}], "usage": usage}
    choices = [{"index": 0, "delta": {"content": piece}, "finish_reason": None} for piece in pieces(text)]
    head |= {"object": "chat.completion.chunk"}
    events = [head | {"choices": [choice]} for choice in [*choices, end | {"delta": {}}]]
    return whole, [*events, head | {"choices": [], "usage": usage}]


def anthropic(text, model):
    usage = {"input_tokens": TOKENS_IN, "output_tokens": TOKENS_OUT}
    end = {"stop_reason": "max_tokens" if isinstance(text, Unfinished) else "end_turn", "stop_sequence": None}
    start = {"id": "msg_1", "type": "message", "role": "assistant", "model": model, "content": [], "usage": usage}
    deltas = [{"type": "text_delta", "text": piece} for piece in pieces(text)]
    return start | end | {"content": [{"type": "text", "text": text}]}, [
        {"type": "message_start", "message": start | {"usage": usage | {"output_tokens": 1}}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        *({"type": "content_block_delta", "index": 0, "delta": delta} for delta in deltas),
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": end, "usage": {"output_tokens": TOKENS_OUT}},
        {"type": "message_stop"},
    ]


def google(text, model):
    def response(text, **end):
        usage = {"promptTokenCount": TOKENS_IN, "candidatesTokenCount": TOKENS_OUT}
        candidate = {"content": {"role": "model", "parts": [{"text": text}]}, "index": 0, **end}
        return {"candidates": [candidate], "usageMetadata": usage, "modelVersion": model, "responseId": "1"}

    reason = "MAX_TOKENS" if isinstance(text, Unfinished) else "STOP"
    return response(text, finishReason=reason), [*map(response, pieces(text)), response("", finishReason=reason)]


def shop(count):
    """Routes for a shop whose listing links to `count` product pages and to a page on refunds."""

    def line(n):
        return f"Tent {n} costs {100 + n} dollars."

    listing = "".join(f'<p>{line(n)} <a href="/tent/{n}">Details of model {n}</a></p>' for n in range(count))
    return {
        "/": page("/refunds", title="Tents", body=f"<main><h1>Tents</h1>{listing}</main>"),
        "/refunds": page(
            title="Refunds", body='<main><h1 id="policy">Refunds</h1><p>Refunds are paid within 30 days.</p></main>'
        ),
        **{
            f"/tent/{n}": page(
                title=f"Model {n}", body=f"<main><h1>Model {n}</h1><p>{line(n)} It sleeps {n + 1}.</p></main>"
            )
            for n in range(count)
        },
    }


def tents_in(prompt):
    """What a faultless model would extract from the shop's pages in a prompt."""
    found = re.findall(r"(Tent \d+) costs (\d+) dollars\.(?: It sleeps (\d+))?", prompt)
    return [{"name": name, "price": int(price), "sleeps": int(beds) if beds else None} for name, price, beds in found]
