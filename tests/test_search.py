import numpy as np
import polars as pl
import pytest
from embedders import ARTICLES, Words, articles, paths
from hypothesis import given, settings
from hypothesis import strategies as st
from serving import page

import siteanalysis as sa
from siteanalysis.retrieval import chunking, corpus, models, searcher
from siteanalysis.retrieval.words import Terms

COLUMNS = ["url", "fragment", "title", "heading", "text", "score"]


@pytest.fixture
def large(monkeypatch):
    """Any site counts as too large to embed unasked."""
    monkeypatch.setattr(corpus, "SMALL_CHARS", 0)
    monkeypatch.setattr(searcher, "CANDIDATES", 20)


def test_a_passage_links_to_its_section(demo):
    found = demo.search("How do I rotate an API key?")
    assert found.columns == COLUMNS and len(found) == 5
    assert found["score"].is_sorted(descending=True)
    assert (paths(found)[0], *found["fragment", "heading"].row(0)) == (
        "/docs/api/keys/",
        "rotate-an-api-key",
        "Rotate an API key",
    )


def test_other_words_for_the_same_thing_match(crawl):
    assert paths(crawl(articles()).search("my bicycle has a flat", k=1)) == ["/bikes"]


def test_a_phone_number_that_is_only_in_every_footer_is_found_once(crawl):
    footer = '<footer><a href="/">Home</a><p>Call <a href="tel:+442079460123">020 7946 0123</a></p></footer>'
    site = crawl({path: html.replace("</body>", f"{footer}</body>") for path, html in articles().items()})
    assert "7946 0123" in site.search("What number can I call?")["text"][0]
    assert site.search("020 7946 0123", k=50)["text"].str.contains("7946").sum() == 1


def test_a_canonical_and_its_variants_give_one_result(crawl):
    def product(crumb):
        body = f"<main><p>{crumb}</p><h1>Kettle</h1><p>A copper kettle that whistles and holds two litres.</p></main>"
        return page(title="Kettle", body=body, head='<link rel="canonical" href="/products/kettle">')

    variants = {f"/collections/{name}/products/kettle": product(f"In {name}") for name in ("sale", "kitchen")}
    site = crawl({"/": page(*variants), "/products/kettle": product("In the shop"), **variants}).use_model(Words())
    found = site.search("copper kettle", k=10).filter(title="Kettle")
    assert set(paths(found)) == {"/products/kettle"} and found["text"].str.contains("copper").sum() == 1


@pytest.mark.parametrize("canonical", ["file:///build/html/page.html", "/", "/bread"])
def test_a_canonical_that_is_another_text_hides_nothing(crawl, canonical):
    link = f'<link rel="canonical" href="{canonical}"></head>'
    site = crawl({path: html.replace("</head>", link) for path, html in articles().items()}).use_model(Words())
    assert [paths(site.search(text, k=1))[0] for text in ARTICLES.values()] == [f"/{name}" for name in ARTICLES]


def test_soft_404s_and_the_pages_of_a_trap_do_not_crowd_the_chunks(demo):
    assert "/help/transfer-a-device/" not in paths(demo.chunks)
    assert demo.pages["url"].str.contains("/events/20").sum() > 3
    assert demo.chunks["url"].str.contains("/events/20").sum() <= 1


def test_an_index_of_links_ranks_below_the_page_that_it_points_at(crawl):
    contents = page(body='<main><ul><li><a href="/roses">Prune roses in late winter</a></li></ul></main>')
    site = crawl(articles(body='<a href="/contents">Contents</a>') | {"/contents": contents})
    assert paths(site.search("prune roses", k=1)) == ["/roses"]


def test_a_repeated_section_is_stored_once_and_found_on_any_of_its_pages(crawl):
    care = "<h2 id=care>Care</h2><p>Wash by hand in warm water and never use bleach.</p>"
    texts = ARTICLES | {name: f"{ARTICLES[name]}</p>{care}<p>" for name in ("bread", "stars")}
    site = crawl(articles(texts)).use_model(Words())
    assert site.chunks["text"].str.contains("bleach").sum() == 1
    found = site.search("bleach", k=1, where=pl.col("title") == "Stars")
    assert paths(found) == ["/stars"] and "bleach" in found["text"][0]


def test_a_filter_can_keep_few_pages_or_none(demo):
    found = demo.search("sensor", k=500, where=pl.col("url").str.ends_with("/pricing/"))
    assert set(paths(found)) == {"/pricing/"}
    assert demo.search("sensor", where=pl.col("depth") > 99).schema == found.schema


def test_a_site_without_text_gives_empty_frames(crawl):
    for site in (crawl({}), crawl({"/": page()})):
        assert site.search("anything").columns == COLUMNS
        assert site.chunks.is_empty() and len(site.index().embeddings()) == 0
        assert site.topics().is_empty() and site.suggest_links().is_empty()
        assert not site._retriever.quote("anything").found


@pytest.mark.parametrize("query", ["?!", "\ud83d", "\0", "🙂", "word " * 5000, "[a-z]+(", "{}"], ids=range(7))
def test_any_text_can_be_a_query(demo, query):
    assert demo.search(query)["score"].is_finite().sum() == 5


@pytest.mark.parametrize(
    ("arguments", "error", "remedy"),
    [
        ((" ",), ValueError, "blank"),
        ((["a"],), TypeError, "string"),
        (("a" * 200_000,), ValueError, "shorten"),
        (("a", 0), ValueError, "at least 1"),
        (("a", 2.5), TypeError, "whole number"),
        (("a", 5, "depth < 2"), TypeError, "Polars expression"),
        (("a", 5, pl.col("colour") == "red"), ValueError, "colour"),
    ],
    ids=range(7),
)
def test_wrong_arguments(demo, arguments, error, remedy):
    with pytest.raises(error, match=remedy):
        demo.search(*arguments)


def test_a_large_site_embeds_only_candidates(demo, large):
    site = sa.Site(demo._capture).use_model(model := Words())
    assert paths(site.search("rotate an API key", k=1)) == ["/docs/api/keys/"]
    assert len(model.texts) == 1 + 20 < len(site.chunks)


def test_results_do_not_depend_on_earlier_queries(demo, large):
    fresh, used = sa.Site(demo._capture), sa.Site(demo._capture)
    for query in ("battery life in the cold", "storing sensors"):
        used.search(query)
    assert used.search("How long do the batteries last?").equals(fresh.search("How long do the batteries last?"))


def test_sites_are_compared_side_by_side(demo, crawl):
    other = crawl(articles())
    found = sa.search([demo, other], "How do I bake a loaf?", k=2)
    assert found.columns == ["site", *COLUMNS]
    assert found["site"].value_counts()["count"].to_list() == [2, 2] and found["site"][0] == other.stats.seed_url
    assert sa.search({"farm": demo, "hobbies": other}, "rotate an API key")["site"][0] == "farm"
    assert sa.search([], "anything").schema == found.schema
    with pytest.raises(TypeError, match=r"sa\.crawl"):
        sa.search(["https://example.com"], "anything")


def test_a_japanese_site_gets_a_multilingual_model(crawl):
    texts = {
        "a": "商品は到着から三十日以内であれば返品できます。代金は全額お返しします。",
        "b": "営業時間は平日の午前九時から午後六時までです。",
        "c": "東京駅から徒歩五分の場所に店舗があります。",
    }
    site = crawl({path: html.replace("<html>", '<html lang="ja">') for path, html in articles(texts).items()})
    assert "multilingual" in repr(site._retriever)
    assert [paths(site.search(query))[0] for query in ("何時に開きますか", "Can I get a refund?")] == ["/b", "/a"]
    assert "三十日" in site._retriever.quote("返品はできますか").text
    assert not site._retriever.quote("富士山の高さはどれくらいですか").found


@pytest.mark.parametrize(
    ("language", "query", "text"),
    [
        ("en", "running", "She runs."),
        ("en", "Mexico", "MÉXICO"),
        ("en", "max connections", "max_connections"),
        ("en", "http server", "HTTPServer"),
        ("de", "Häuser", "das Haus"),
        ("ja", "返品", "商品は返品できます"),
        ("zh", "API", "使用ＡＰＩ密钥"),
        ("ko", "배송", "배송은 이틀 걸립니다"),
    ],
)
def test_keywords_match_across_spellings(language, query, text):
    terms = Terms(language)
    assert set() < set(terms.of(query)) <= set(terms.of(text))


def test_code_and_tables_stay_readable(crawl):
    code = "def total(rows):\n    return sum(rows)"
    body = f"<h1>Sums</h1><pre>{code}</pre><table><tr><td>Small</td><td>$5</td></tr><tr><td>Big</td><td>$9</td></table>"
    assert crawl({"/": page(body=body)}).chunks["text"].to_list() == [f"Sums\n{code}\nSmall | $5\nBig | $9"]


def test_the_end_of_a_long_section_is_found_with_its_heading(crawl):
    filler = " ".join(f"Paragraph {n} says a little more about the weather in that year." for n in range(100))
    body = f"<h1>Diary</h1><h2 id=spring>Spring</h2><p>{filler} The heron came back in April.</p>"
    found = crawl({"/": page(body=body)}).use_model(Words()).search("heron", k=20)
    assert found["text"][0].endswith("came back in April.") and found["fragment", "heading"].row(0) == (
        "spring",
        "Spring",
    )
    assert found["text"].str.len_chars().max() <= 1200


PIECES = ["word ", "A sentence. ", "x" * 99, "9f3a", "漢字", "。", "\n", "    ", "{}();", "한국어", "é", "🙂", "a.b/"]
TEXTS = st.lists(st.tuples(st.sampled_from(PIECES), st.integers(1, 300)), min_size=1, max_size=4).map(
    lambda runs: "x" + "".join(piece * times for piece, times in runs)
)


@settings(max_examples=25)
@given(st.lists(st.tuples(st.sampled_from(["heading", "term", "paragraph", "code"]), TEXTS), max_size=4), TEXTS)
def test_chunks_lose_no_text_and_fit_the_model(blocks, title):
    limit = models.choose(models.ENGLISH).limit
    frame = pl.DataFrame(blocks, {"kind": pl.String, "text": pl.String}, orient="row").with_columns(
        id=0, topic=pl.lit(title), fragment=pl.lit("a"), link_share=0.0, main=True
    )
    chunks = chunking.cut(frame.with_columns(level=pl.when(kind="heading").then(2)), limit)
    assert "".join("".join(chunks["text"]).split()) == "".join("".join(frame["text"]).split())
    for context, text in chunks["context", "text"].rows():
        assert len(text) <= 1200 and len(limit.tokenizer.encode(f"{context} {text}")) <= 256


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("How much does the Grower plan cost?", "$29 a month"),
        ("How long do the batteries last?", "about three years"),
        ("Can I get my money back?", "within 45 days"),
        ("What is the phone number?", "555-0142"),
    ],
)
def test_the_answering_sentences_are_quoted(demo, question, answer):
    found, text, sources = demo._retriever.quote(question, k=3)
    assert found and answer in text and len(text) < 500
    assert len(sources) == 3 and text in sources["text"][0]


@pytest.mark.parametrize("question", ["Who is the chief executive?", "Why did the Roman Empire fall?"])
def test_nothing_is_quoted_when_the_site_does_not_say(demo, question):
    found, text, sources = demo._retriever.quote(question)
    assert (found, text, sources.columns, len(sources)) == (False, "", COLUMNS, 0)


def test_a_model_whose_cosines_are_all_high_can_refuse_too(crawl):
    site = crawl(articles()).use_model("intfloat/e5-small-v2")
    assert np.min(site.embeddings() @ site.embed("Who won the election?")) > 0.6
    assert not site._retriever.quote("Who won the election?").found
    assert "inner tube" in site._retriever.quote("How do I fix a flat tyre?").text
