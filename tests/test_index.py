import os
from concurrent.futures import ThreadPoolExecutor

import cloudpickle
import embedders
import numpy as np
import polars as pl
import pytest
from embedders import Words, articles, paths, word_vector

import siteanalysis as sa
from siteanalysis.retrieval import cache, corpus, models
from siteanalysis.retrieval.embedder import unit
from siteanalysis.retrieval.vectors import VectorIndex

NOTES = {f"note{n}": f"Note {n} is about item{n} and thing{n % 7}." for n in range(150)}


@pytest.fixture(autouse=True)
def nothing_is_indexed_unasked(monkeypatch):
    monkeypatch.setattr(corpus, "SMALL_CHARS", 0)


def scattered(count, size=32, seed=0):
    return unit(np.random.default_rng(seed).standard_normal((count, size)))


def test_embeddings_match_the_chunks_row_for_row(crawl):
    site = crawl(articles())
    vectors = site.embeddings()
    assert vectors.shape == (len(site.chunks), 384) and vectors.dtype == np.float32
    assert paths(site.chunks[(vectors @ site.embed(["astronomy", "baking"]).T).argmax(axis=0)]) == ["/stars", "/bread"]


def test_after_indexing_a_search_embeds_only_its_query(crawl):
    site = crawl(articles(NOTES)).index(model := Words())
    assert len(model.texts) == len(site.chunks)
    assert paths(site.index(model).search("item77", k=1)) == ["/note77"]
    assert model.texts[len(site.chunks) :] == ["item77"]


def test_a_reload_embeds_nothing_and_a_recrawl_only_what_changed(serve, tmp_path):
    server, store = serve(articles(NOTES)), tmp_path / "a [store]"
    before = sa.crawl(server.url, store=store, progress=False).index(Words()).search("thing3", k=20)

    loaded = sa.load(store).use_model(model := Words())
    assert loaded._retriever.index.was_read
    assert loaded.search("thing3", k=20).equals(before) and model.texts == ["thing3"]

    server.routes = articles(NOTES | {"note5": "This note was written anew."})
    sa.crawl(server.url, store=store, progress=False).index(model := Words())
    assert model.texts == ["Note5 This note was written anew."]
    assert sa.load(store, 1).use_model(Words()).search("thing3", k=20).equals(before)
    assert pl.read_parquet(next(store.glob("embeddings/*/*.parquet")), glob=False).columns == ["hash", "vector"]


def test_saving_a_site_saves_its_embeddings(crawl, tmp_path):
    site = crawl(articles()).index(Words())
    site.save(tmp_path / "first")
    sa.load(tmp_path / "first").save(tmp_path / "second")
    copy = sa.load(tmp_path / "second").index(model := Words())
    assert model.texts == [] and np.array_equal(copy.embeddings(), site.embeddings())


def test_models_without_names_do_not_share_vectors(serve, tmp_path):
    site = sa.crawl(serve(articles()).url, store=tmp_path, progress=False)
    for size in (16, 32):
        site.index(lambda texts, size=size: [word_vector(text, size) for text in texts])
        assert site.embeddings().shape[1] == size


def test_a_model_that_changed_under_its_name_is_noticed(serve, tmp_path):
    sa.crawl(serve(articles()).url, store=tmp_path, progress=False).index(Words())
    changed = Words()
    changed.encode = lambda texts: [word_vector(text, 8) for text in texts]
    with pytest.raises(ValueError, match="8 numbers, but earlier ones have 256; delete"):
        sa.load(tmp_path).use_model(changed).search("bread")


@pytest.mark.parametrize("suffix", ["parquet", "hnsw"])
def test_a_damaged_file_is_made_again(serve, tmp_path, suffix):
    before = sa.crawl(serve(articles(NOTES)).url, store=tmp_path, progress=False).index(Words()).search("thing3")
    for path in tmp_path.glob(f"embeddings/*/*.{suffix}"):
        path.write_bytes(path.read_bytes()[:-100])
    assert sa.load(tmp_path).index(Words()).search("thing3").equals(before)


def test_small_files_are_merged(tmp_path):
    vectors = cache.Cache(models.choose(Words()), tmp_path)
    texts = [f"text {n}" for n in range(50)]
    for text in texts:
        vectors.vectors([text])
    assert len(list(vectors.folder.iterdir())) <= cache.MOST_FILES
    assert len(cache.Cache(models.choose(model := Words()), tmp_path).vectors(texts)) == 50 and model.texts == []


@pytest.mark.parametrize(("threads", "stored"), [(False, False), (False, True), (True, True)])
def test_an_interrupt_keeps_finished_work(serve, tmp_path, threads, stored):
    def interrupt(model):
        if len(model.texts) == 64:
            raise KeyboardInterrupt

    store = tmp_path if stored else None
    site = sa.crawl(serve(articles(NOTES)).url, store=store, progress=False)
    with ThreadPoolExecutor(1) as pool, pytest.raises(KeyboardInterrupt):
        site.index(model := Words(interrupt), executor=pool if threads else None)
    model.before = lambda model: None
    resumed = (sa.load(store) if store else site).index(model)
    assert len(model.texts) == len(resumed.chunks) > 64


def test_progress_ends_as_a_summary(crawl, capsys):
    site = crawl(articles())
    site.index(Words(), progress=False)
    assert capsys.readouterr().err == ""
    site.index(Words())
    assert capsys.readouterr().err == f"Embedded {len(site.chunks)} chunks with words\n"


def test_a_dask_cluster_finishes_the_index_though_a_worker_dies(crawl, tmp_path):
    from distributed import Client, LocalCluster

    def die_once(texts, note=tmp_path / "died"):
        if any("item70" in text for text in texts) and not note.exists():
            note.touch()
            os._exit(1)
        return [word_vector(text) for text in texts]

    cloudpickle.register_pickle_by_value(embedders)
    site, real = crawl(articles(NOTES)), crawl(articles())
    options = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": "127.0.0.1:0"}
    options |= {"scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}, "local_directory": tmp_path}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster) as client:
        spread = site.index(die_once, executor=client.get_executor()).embeddings()
        real.index(executor=client.get_executor())
    assert (tmp_path / "died").exists()
    assert np.array_equal(spread, site.index(Words()).embeddings())
    assert np.array_equal(real.embeddings(), sa.Site(real._capture).embeddings())


def test_hnsw_finds_the_true_neighbours_and_the_same_after_loading(tmp_path):
    vectors, queries = scattered(3000), scattered(50, seed=1)
    index = VectorIndex(vectors)
    index.save(tmp_path / "graph")
    found = [index.nearest(query, 10) for query in queries]
    exact = np.argsort(-queries @ vectors.T)[:, :10]
    assert np.mean([np.isin(rows, truth) for rows, truth in zip(found, exact, strict=True)]) >= 0.98
    for again in (VectorIndex(vectors, tmp_path / "graph"), VectorIndex(vectors)):
        assert np.array_equal([again.nearest(query, 10) for query in queries], found)


def test_hnsw_with_a_large_k_a_filter_or_identical_vectors():
    vectors = scattered(20)
    assert len(VectorIndex(vectors).nearest(vectors[0], 100)) == 20
    assert sorted(VectorIndex(vectors).nearest(vectors[0], 5, np.isin(np.arange(20), [3, 9]))) == [3, 9]
    assert len(set(VectorIndex(np.repeat(vectors[:2], 1000, axis=0)).nearest(vectors[0], 900))) == 900
