"""A model that is quick and transparent, and stand-ins on loopback for the embedding APIs of OpenAI and Ollama."""

import json
import re
from zlib import crc32

import numpy as np
from serving import Reply, page

KEY = "sk-test-9f8e7d6c5b4a39281706"

ARTICLES = {
    "bread": "Knead the dough, let it rise overnight, and bake the loaf in a very hot oven.",
    "bikes": "To mend a puncture, take off the tyre, patch the inner tube and pump it up again.",
    "stars": "A telescope on a dark night shows the rings of Saturn and the moons of Jupiter.",
    "roses": "Prune roses in late winter, and feed them with compost when the buds appear.",
}


def articles(texts=ARTICLES, **options):
    """Routes of a site with a page for each text."""
    routes = {f"/{name}": page(title=name.title(), body=f"<main><p>{text}</p></main>") for name, text in texts.items()}
    return {"/": page(*routes, title="Home", **options)} | routes


def paths(frame, column="url"):
    return frame[column].str.replace(r"^http://[^/]+", "").to_list()


def word_vector(text, size=256):
    return np.bincount([crc32(word.encode()) % size for word in re.findall(r"\w+", text.lower())], minlength=size)


class Words:
    """Embeds a text as its counts of words, and remembers what it was given."""

    name = "words"

    def __init__(self, before=lambda model: None):
        self.texts = []
        self.before = before

    def encode(self, texts):
        self.before(self)
        self.texts += texts
        return [word_vector(text) for text in texts]


class EmbeddingServer:
    """Routes for `serve`: POST /v1/embeddings as OpenAI documents it, and POST /api/embed as Ollama does."""

    def __init__(self, faults=(), context=8192):
        self.faults = list(faults)
        self.context = context
        self.bodies = []

    def __call__(self, request):
        body = json.loads(request.rfile.read(int(request.headers["Content-Length"])))
        self.bodies.append(body)
        if self.faults:
            return self.faults.pop(0)
        speak = {"/v1/embeddings": self.openai, "/api/embed": self.ollama}.get(request.path)
        if speak is None:
            return None
        status, reply = speak(body, request.headers.get("Authorization", ""))
        return Reply(json.dumps(reply), status, type="application/json")

    def openai(self, body, authorization):
        if authorization != f"Bearer {KEY}":
            return 401, {"error": {"message": f"Incorrect API key provided: {authorization[7:]}"}}
        if body["model"] != "text-embedding-3-small":
            return 404, {"error": {"message": f"The model `{body['model']}` does not exist", "code": "model_not_found"}}
        data = [
            {"object": "embedding", "index": index, "embedding": word_vector(text).astype(float).tolist()}
            for index, text in enumerate(body["input"])
        ]
        usage = {"prompt_tokens": 1, "total_tokens": 1}
        return 200, {"object": "list", "data": data[::-1], "model": body["model"], "usage": usage}

    def ollama(self, body, authorization):
        if body["model"] != "nomic-embed-text":
            return 404, {"error": f'model "{body["model"]}" not found, try pulling it first'}
        if not body.get("truncate", True) and any(len(text) > self.context for text in body["input"]):
            return 400, {"error": "the input length exceeds the context length"}
        vectors = [word_vector(text[: self.context]).tolist() for text in body["input"]]
        return 200, {"model": body["model"], "embeddings": vectors}
