"""The explorer and the form, driven from Python. test_jupyterlab.py drives them in a browser."""

import json
from threading import Event

import polars as pl
import pytest
from bs4 import BeautifulSoup
from hostile import ATTACK, hostile_site, odd_sites, unescaped
from serving import page

import siteanalysis as sa
from siteanalysis.views import queries
from siteanalysis.views.explorer import TABS


def shown(explorer):
    explorer.wait()
    return BeautifulSoup(explorer.tab.panel.html.value, "html.parser")


def click(explorer, text):
    """Do what the browser does for a click on a link."""
    link = next(each for each in shown(explorer).select("[data-action]") if each.text.strip() == text)
    clicks = explorer.tab.panel.clicks
    clicks.value = json.dumps({"action": json.loads(link["data-action"]), "time": len(clicks.value)})


def paths(frame):
    return frame["url"].str.replace(r"^http://[^/]+", "").to_list()


def test_pages_are_filtered_by_words_status_and_depth(demo):
    digest = demo._digest
    assert paths(queries.filter_pages(digest, "API  rotate")) == ["/docs/api/keys/"]
    assert queries.filter_pages(digest, outcome="Broken")["status"].to_list() == [404, 404]
    assert paths(queries.filter_pages(digest, depth="0")) == ["/"]
    assert "/offers/spring-bundle/" in paths(queries.filter_pages(digest, depth="No path"))
    assert queries.filter_pages(digest, "(.*").shape == (0, digest.pages.width)


def test_findings_are_filtered(demo):
    digest = demo._digest
    assert queries.filter_findings(digest).equals(demo.audit())
    assert set(queries.filter_findings(digest, severity="error")["severity"]) == {"error"}
    assert paths(queries.filter_findings(digest, "serial-bridge", check="broken_link")) == ["/docs/gateway/"]
    assert queries.filter_findings(digest, per_page=True).equals(demo.audit(per_page=True))


def test_the_details_of_a_page(demo):
    details = queries.page_details(demo._digest, "/guides/winter-storage/")
    assert len(details["path"]) == 6
    assert paths(pl.DataFrame(details["inward"]["rows"])) == ["/blog/2023/10/24/closing-the-season/"]
    assert "deep_page" in [finding["check"] for finding in details["findings"]]
    assert any("magnet" in block["text"] for block in details["blocks"])
    keys = queries.page_details(demo._digest, "/docs/api/keys/")
    assert keys["inward"]["total"] == keys["page"]["in_links"]
    assert keys["inward"]["rows"][0]["position"] == "redirect"


def test_a_selection_is_filtered_and_sorted_like_the_table(demo):
    explorer = demo.explore("pages")
    click(explorer, "Next")
    assert f"13–24 of {demo.pages.height} pages" in shown(explorer).text
    explorer.tab.text.value = "/products/"
    click(explorer, "Words")
    selection = explorer.selection
    assert selection.height == demo.pages["url"].str.contains("/products/").sum()
    assert selection["word_count"].is_sorted(descending=True, nulls_last=True)
    assert [link.text for link in shown(explorer).select("td .sa-link")] == paths(selection.head(12))


def test_links_lead_from_tab_to_tab(demo):
    explorer = demo.explore("overview")
    click(explorer, "Broken link")
    assert set(explorer.selection["check"]) == {"broken_link"}
    click(explorer, "/docs/gateway/")
    assert paths(explorer.selection) == ["/docs/gateway/"]
    click(explorer, "Draw its neighbourhood")
    assert paths(explorer.selection)[0] == "/docs/gateway/"
    explorer.go("overview")
    click(explorer, "Broken")
    assert explorer.selection["status"].to_list() == [404, 404]


def test_an_error_shows_in_place_and_the_tab_goes_on(demo):
    explorer = demo.explore()
    explorer.go("page", "/nowhere")
    assert "'/nowhere' is not among the crawled pages" in shown(explorer).select_one("[role=alert]").text
    explorer.go("page", "/pricing/")
    assert shown(explorer).h3.text.startswith("Pricing")


def test_slow_work_leaves_the_explorer_free_and_a_later_request_wins(demo):
    entered, release = Event(), Event()

    def slow_model(prompt):
        entered.set()
        release.wait()
        return "Too late [1]"

    explorer = demo.explore("ask", llm=slow_model)
    ask = explorer.tab
    ask.prompt.value = "How do I rotate an API key?"
    ask.ask()
    entered.wait()
    assert "Reading the site" in ask.panel.html.value
    explorer.go("pages")
    assert shown(explorer).select(".sa-rows")
    explorer.go("ask").search()
    release.set()
    assert "8 passages" in shown(explorer).text
    assert explorer.selection.equals(demo.search("How do I rotate an API key?", 8))


def test_a_follow_up_keeps_the_conversation_even_after_an_error(demo):
    prompts = []
    explorer = demo.explore("ask", llm=lambda prompt: prompts.append(prompt) or "In the settings [1].")
    ask = explorer.tab
    for question, button in (("How do I rotate an API key?", ask.ask), ("And the old one?", ask.follow.click)):
        ask.prompt.value = question
        button()
        explorer.wait()
    assert "How do I rotate an API key?" in prompts[-1]
    ask.model.value = "nonsense"
    ask.ask()
    assert "provider" in shown(explorer).select_one("[role=alert]").text
    assert [each.text for each in shown(explorer).select("h3")] == ["And the old one?", "How do I rotate an API key?"]


def test_a_key_is_not_kept_in_the_widgets(demo):
    ask = demo.explore("ask", llm={"model": "openai/gpt-4o", "api_key": "sk-secret"}).tab
    assert "sk-secret" not in str([control.get_state() for control in ask.controls])


def test_changes_are_shown_against_any_earlier_snapshot(serve, tmp_path):
    routes = {}
    url, sites = serve(routes).url, []
    for title in ("First", "Second", "Third"):
        routes["/"] = page(title=title)
        sites.append(sa.crawl(url, store=tmp_path, progress=False))
    explorer = sites[2].explore("changes")
    assert explorer.selection.equals(sa.diff(sites[1], sites[2]))
    explorer.tab.baseline.value = 1
    assert shown(explorer).select_one("del").text == "First"
    explorer.tab.change.value = "deleted"
    assert explorer.selection.is_empty()
    assert "no earlier crawl" in shown(sites[0].explore("changes")).text
    assert sites[0].explore("changes", earlier=sites[2]).selection["before"].to_list() == ["Third"]


@pytest.mark.parametrize("name", [*odd_sites(), "hostile"])
def test_every_tab_draws_alone_on_odd_sites(crawl, name):
    site = crawl(odd_sites().get(name, hostile_site()))
    for tab in TABS:
        explorer = site.explore(tab)
        if tab == "ask":
            explorer.tab.prompt.value = f"What does the gadget cost? {ATTACK}"
            explorer.tab.ask()
        html = shown(explorer)
        assert html.text.strip() and not html.select("[role=alert]"), tab
        assert not unescaped(explorer.tab.panel.html.value), tab
        assert isinstance(explorer.selection, pl.DataFrame)


def test_the_form_crawls_with_its_options_and_recovers_from_an_error(serve):
    form = sa.explore("not a site", exclude="/b")
    with pytest.raises(RuntimeError, match="press Crawl"):
        _ = form.selection
    form.start()
    form.panel.wait()
    assert "neither a web address nor a folder" in form.panel.html.value and form.site is None
    form.address.value = serve({"/": page("/a", "/b")}).url
    form.start()
    form.panel.wait()
    assert sorted(paths(form.selection)) == ["/", "/a"]


def test_wrong_arguments_name_the_remedy(demo):
    with pytest.raises(ValueError, match=r"'pages'.*not 'table'"):
        sa.explore(demo, tab="table")
    with pytest.raises(KeyError, match="'/nowhere'"):
        demo.explore(url="/nowhere")
    with pytest.raises(TypeError, match=r"sa\.crawl"):
        sa.explore(demo.pages)
    with pytest.raises((TypeError, ValueError), match="max_page"):
        sa.explore(max_page=3)
