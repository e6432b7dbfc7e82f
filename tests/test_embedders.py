import json
import socket
import subprocess
import sys
import traceback

import numpy as np
import pytest
from embedders import ARTICLES, KEY, EmbeddingServer, Words, articles, paths, word_vector
from safetensors.numpy import load_file, save_file
from serving import Reply, redirect

import siteanalysis as sa
from siteanalysis.retrieval import local, models, remote

TEXTS = list(ARTICLES.values())


@pytest.fixture
def site(crawl):
    return crawl(articles())


@pytest.fixture(autouse=True)
def no_settings_or_waits(monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL", "OLLAMA_BASE_URL", "OLLAMA_HOST"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(remote, "FIRST_WAIT", 0)


def openai(server, **changes):
    return {"model": "openai/text-embedding-3-small", "api_key": KEY, "base_url": f"{server.origin}/v1"} | changes


@pytest.fixture(scope="module")
def stock():
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(str(local.model_folder(models.ENGLISH)), device="cpu")


def test_vectors_agree_with_sentence_transformers(stock):
    assert (models.choose(models.ENGLISH).embed(TEXTS) * stock.encode(TEXTS)).sum(axis=1).min() > 0.97


def test_a_vector_does_not_depend_on_its_batch():
    embedder = models.choose("all-MiniLM-L6-v2")
    assert np.array_equal(embedder.embed(TEXTS)[1], embedder.embed(TEXTS[1:2])[0])


@pytest.mark.parametrize(("pooling", "least"), [("cls", 0.9), ("max", 0.9999)])
def test_a_saved_model_keeps_its_pooling_prompts_and_limit(stock, tmp_path, pooling, least):
    from sentence_transformers import SentenceTransformer

    stock.save(str(tmp_path))
    for name, changes in {
        "1_Pooling/config.json": {"pooling_mode": pooling},
        "config_sentence_transformers.json": {"prompts": {"query": "Question: ", "document": "Text: "}},
        "sentence_bert_config.json": {"max_seq_length": 64},
    }.items():
        (tmp_path / name).write_text(json.dumps(json.loads((tmp_path / name).read_text()) | changes))
    embedder, saved = models.choose(tmp_path), SentenceTransformer(str(tmp_path), device="cpu")
    assert embedder.prompts == ("Question: ", "Text: ") and 55 < embedder.limit.tokens <= 60
    assert (embedder.embed(TEXTS) * saved.encode_document(TEXTS)).sum(axis=1).min() > least
    assert (embedder.embed(TEXTS, query=True) * saved.encode_query(TEXTS)).sum(axis=1).min() > least
    assert embedder.key != models.choose(models.ENGLISH).key


def test_a_model_trained_again_into_its_folder_is_loaded_again(stock, tmp_path):
    stock.save(str(tmp_path))
    first = models.choose(tmp_path)
    vectors, key = first.embed(TEXTS), first.key
    weights = load_file(tmp_path / "model.safetensors")
    weights["embeddings.LayerNorm.bias"] += 0.1
    save_file(weights, tmp_path / "model.safetensors")
    second = models.choose(tmp_path)
    assert second.key != key and not np.allclose(second.embed(TEXTS), vectors)


def test_with_a_gpu_the_model_runs_on_that_device_through_pytorch(stock, monkeypatch):
    monkeypatch.setattr(local, "gpu", lambda: "cpu")
    model = local._Model(local.model_folder(models.ENGLISH))
    assert np.allclose(model.encode(TEXTS, "", query=False), stock.encode(TEXTS), atol=1e-5)


def test_a_sentence_transformer_object_brings_its_token_limit(stock, site):
    assert models.choose(stock).limit.tokens == 254
    assert paths(site.index(stock).search("astronomy", k=1)) == ["/stars"]


def test_a_model_on_disk_needs_neither_the_network_nor_pytorch(serve, monkeypatch):
    local.model_folder(models.ENGLISH)
    hub = serve({})
    monkeypatch.setenv("HF_ENDPOINT", hub.origin)
    script = (
        "import sys, siteanalysis as sa; from siteanalysis.retrieval.local import gpu;"
        "assert sa.crawl(sys.argv[1], progress=False).ask('When do I prune roses?').found;"
        "assert 'torch' not in sys.modules or sys.platform == 'darwin' or gpu()"
    )
    subprocess.run([sys.executable, "-c", script, serve(articles()).url], check=True)
    assert hub.requests == []


def test_a_model_that_the_hub_lacks_is_named(serve, site, monkeypatch):
    from huggingface_hub import HfApi, _snapshot_download

    hub = serve({})
    monkeypatch.setattr(_snapshot_download, "HfApi", lambda **options: HfApi(**options | {"endpoint": hub.origin}))
    with pytest.raises(LookupError, match="nobody/nothing"):
        site.index("nobody/nothing")
    assert hub.requests
    assert paths(site.search("astronomy", k=1)) == ["/stars"]


class LangChainStyle:
    def embed_documents(self, texts):
        return [word_vector(text).tolist() for text in texts]

    def embed_query(self, text):
        return word_vector(text).tolist()


@pytest.mark.parametrize("model", [Words(), LangChainStyle(), lambda texts: np.stack([*map(word_vector, texts)])])
def test_a_users_own_model(site, model):
    assert paths(site.index(model).search("bake the loaf", k=1)) == ["/bread"]
    assert site.embeddings().shape == (len(site.chunks), 256)


@pytest.mark.parametrize(
    ("model", "error", "remedy"),
    [
        (42, TypeError, "encode"),
        ("", ValueError, "names no model"),
        ("ollama/", ValueError, "names no model"),
        ({"api_key": KEY}, ValueError, "names no model"),
        ({"model": "ollama/x", "apikey": KEY}, ValueError, "'apikey'"),
        ({"model": "x", "base_url": "http://127.0.0.1/"}, ValueError, "openai/x"),
        ({"model": "openai/x", "base_url": f"http://me:{KEY}@127.0.0.1/"}, ValueError, "api_key"),
        ({"model": "ollama/x", "api_key": f"{KEY}\nmore"}, ValueError, "copy the key again"),
        ("openai/text-embedding-3-small", PermissionError, "OPENAI_API_KEY"),
        ("./no/such/folder", LookupError, "neither a folder"),
        (lambda texts: [[1.0]], ValueError, "one vector"),
        (lambda texts: [[np.nan]] * len(texts), ValueError, "finite"),
    ],
)
def test_a_model_that_cannot_work_is_refused(site, model, error, remedy):
    with pytest.raises(error, match=remedy) as raised:
        site.index(model)
    assert KEY not in str(raised.value)


def test_openai_and_its_key(serve, tmp_path):
    from openai.types import CreateEmbeddingResponse, EmbeddingCreateParams

    server = serve(api := EmbeddingServer())
    site = sa.crawl(serve(articles()).url, store=tmp_path, progress=False).index(openai(server))
    assert paths(site.search("bake the loaf", k=1)) == ["/bread"]
    assert set(api.bodies[0]) <= set(EmbeddingCreateParams.__annotations__)
    CreateEmbeddingResponse.model_validate(api.openai(api.bodies[0], f"Bearer {KEY}")[1])
    assert KEY not in repr(site) + repr(site._retriever) + repr(models.choose(openai(server)))
    assert not any(KEY.encode() in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


def test_the_key_in_the_environment_goes_only_to_the_server_in_the_environment(serve, site, monkeypatch):
    usual, other = serve(EmbeddingServer()), serve(EmbeddingServer())
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", f"{usual.origin}/v1")
    assert site.use_model("openai/text-embedding-3-small").embed("bread").shape == (256,)
    with pytest.raises(PermissionError):
        site.use_model(openai(other, api_key=None)).embed("bread")
    assert "Authorization" not in other.requests[0][1]


def test_the_key_does_not_follow_a_redirect(serve, site):
    other = serve({})
    with pytest.raises(LookupError):
        site.index(openai(serve(EmbeddingServer([redirect(other.url, 302)]))))
    assert "Authorization" not in other.requests[0][1]


def test_ollama_gets_the_models_prompts(serve, site, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", serve(api := EmbeddingServer()).host)
    assert paths(site.index("ollama/nomic-embed-text").search("bake the loaf", k=1)) == ["/bread"]
    assert api.bodies[0]["input"][0].startswith("search_document: ")
    assert api.bodies[-1]["input"] == ["search_query: bake the loaf"]


def test_a_text_past_a_servers_limit_keeps_its_end(serve):
    embedder = models.choose({"model": "ollama/nomic-embed-text", "base_url": serve(EmbeddingServer(context=60)).url})
    assert embedder.embed(["short", "many words " * 20 + "heron"])[1] @ word_vector("heron") > 0


def test_a_busy_server_is_asked_again(serve, site):
    api = EmbeddingServer([Reply("slow down", 429, {"Retry-After": "0"}), Reply("", 503)])
    site.index(openai(serve(api)))
    assert len(api.bodies) == 3


@pytest.mark.parametrize(
    ("changes", "faults", "error", "cause"),
    [
        ({"api_key": KEY + "x"}, [], PermissionError, "refused the API key"),
        ({"model": "openai/absent"}, [], LookupError, "no model 'absent'"),
        ({"model": "ollama/absent"}, [], LookupError, "ollama pull absent"),
        ({}, [Reply(f"no use for {KEY}", 400)], RuntimeError, "HTTP 400.*no use for"),
        ({}, [Reply('{"code": "insufficient_quota"}', 429)], RuntimeError, "insufficient_quota"),
        ({}, [Reply("overloaded", 503)] * 5, ConnectionError, "overloaded"),
        ({}, [Reply("<html>Welcome</html>")], ValueError, "base_url"),
    ],
)
def test_an_error_names_its_cause_and_not_the_key(serve, site, changes, faults, error, cause):
    with pytest.raises(error, match=cause) as raised:
        site.use_model(openai(serve(EmbeddingServer(faults)), **changes)).search("bread")
    assert KEY not in "".join(traceback.format_exception(raised.value))


def test_an_unreachable_server_is_named(site):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(ConnectionError, match=f"cannot reach {address}"):
            site.index({"model": "ollama/nomic-embed-text", "base_url": address})
