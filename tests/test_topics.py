import numpy as np
import polars as pl
import pytest
from embedders import Words, paths
from serving import page, redirect

from siteanalysis.retrieval import corpus

SUBJECTS = {
    "bread": ["flour", "dough", "oven", "yeast", "loaf", "crust"],
    "telescope": ["planet", "lens", "galaxy", "orbit", "comet", "eyepiece"],
    "bicycle": ["pedal", "chain", "saddle", "tyre", "brake", "wheel"],
}


def hobbies():
    routes = {}
    for subject, words in SUBJECTS.items():
        for n in range(5):
            own = ", ".join(words[n:] + words[:n][:2])
            text = f"<p>Lesson {n} is about the {words[n]} and then about {own} for a {subject}.</p>"
            routes[f"/{subject}/{n}"] = page(title=f"The {subject} and its {words[n]} | Hobbies", body=text)
    return {"/": page(*routes, title="Hobbies")} | routes


@pytest.fixture(params=["embeddings", "token vectors", "terms"])
def site(request, crawl, monkeypatch):
    """Each of the ways that a page gets its vector."""
    if request.param != "embeddings":
        monkeypatch.setattr(corpus, "SMALL_CHARS", 0)
    site = crawl(hobbies())
    return site.use_model(Words()) if request.param == "terms" else site


def test_planted_topics_are_found_labelled_and_set_apart(site):
    topics = site.topics(3)
    topics = topics.with_columns(subject=pl.col("url").str.extract(r"/(\w+)/\d$")).drop_nulls("subject")
    groups = topics.select("subject", "label").unique()
    assert len(groups) == groups["label"].n_unique() == 3
    assert all(subject in label for subject, label in groups.rows())
    places = topics["x", "y"].to_numpy()
    nearest = np.argsort(np.linalg.norm(places[:, None] - places, axis=2))[:, 1]
    assert topics["subject"][nearest].equals(topics["subject"])


def test_topics_are_repeatable(crawl):
    site = crawl(hobbies())
    assert site.use_model(Words()).topics().equals(site.use_model(Words()).topics())


def test_similar_pages_share_the_subject(site):
    found = site.similar("/telescope/2", k=4)
    assert sorted(paths(found)) == [f"/telescope/{n}" for n in (0, 1, 3, 4)]
    assert found["similarity"].is_sorted(descending=True)


def test_a_large_site_embeds_nothing_for_these(crawl, monkeypatch):
    monkeypatch.setattr(corpus, "SMALL_CHARS", 0)
    site = crawl(hobbies()).use_model(model := Words())
    assert len(site.topics()) and len(site.similar("/bread/0")) and len(site.suggest_links())
    assert model.texts == []


@pytest.mark.parametrize("copies", [1, 2, 5])
def test_topics_of_one_page_or_of_identical_pages(crawl, copies):
    html = page(*(f"/{n}" for n in range(1, copies)), body="<p>The same few words.</p>")
    topics = crawl({"/": html} | {f"/{n}": html for n in range(copies)}).use_model(Words()).topics(4)
    assert topics["topic"].to_list() == [0] * copies and topics["x"].is_finite().all()


def test_similar_follows_redirects_and_canonicals_and_names_what_it_cannot_compare(demo):
    assert demo.similar("/docs/tokens/").equals(demo.similar("/docs/api/keys/"))
    assert demo.similar("/shipping/?from=catalogue").equals(demo.similar("/shipping/"))
    with pytest.raises(ValueError, match="no text"):
        demo.similar("/docs/serial-bridge/")
    with pytest.raises(KeyError, match="not among"):
        demo.similar("/nowhere")


def test_suggested_links_are_new_and_start_with_the_orphans(demo):
    links = demo.suggest_links()
    assert set(links["target"][:3]) == set(demo.graph.orphans()["url"])
    assert "/guides/winter-storage/" in paths(links, "target")
    assert not {"/solutions/tomatoes/", "/solutions/cucumbers/"} <= set(paths(links, "target"))  # near duplicates
    assert links.join(demo.links, on=["source", "target"]).is_empty()
    texts = dict(demo.content()["url", "text"].rows())
    assert all(passage in texts[source] for source, passage in links["source", "passage"].rows())
    assert not links["anchor"].str.ends_with("| Loamwire").any()


def test_the_gain_is_what_adding_the_link_gives(demo):
    for source, target, gain in demo.suggest_links(5)["source", "target", "pagerank_gain"].rows():
        change = demo.graph.what_if(source, target).filter(url=target)
        assert gain == pytest.approx((change["pagerank_after"] - change["pagerank_before"]).item(), rel=1e-4)


def test_a_link_through_a_redirect_is_not_suggested_again(crawl):
    def suggested(routes):
        links = crawl(routes).suggest_links(50)
        return dict(zip(paths(links, "target"), paths(links, "source"), strict=True))["/bread/0"]

    routes = hobbies()
    source = suggested(routes)
    routes[source] = routes[source].replace("</body>", '<nav><a href="/old" rel="nofollow">x</a></nav></body>')
    routes["/"] = routes["/"].replace('href="/bread/0"', 'href="/old"')
    assert suggested(routes | {"/old": redirect("/bread/0")}) != source
