"""Cards, charts and the report, as text."""

import json
import subprocess
import sys

import polars as pl
import pytest
from bs4 import BeautifulSoup
from hostile import ATTACK, hostile_site, odd_sites, unescaped
from hypothesis import given
from hypothesis import strategies as st
from serving import page

import siteanalysis as sa
from siteanalysis.views import charts, markup, tallies
from siteanalysis.views.answer_card import split_reply
from siteanalysis.views.cards import graph_html


def soup(html):
    return BeautifulSoup(html, "html.parser")


def text_of(html):
    return " ".join(soup(html).select_one(".sa").get_text(" ").split())


def rows_of(chart):
    (rows,) = chart.to_dict()["datasets"].values()
    return rows


def test_the_site_card_sums_up_the_crawl(demo):
    text = text_of(demo._repr_html_())
    assert f"{demo.pages.height} URLs" in text
    assert f"{int(demo.health)} health" in text
    assert "complete crawl" in text and "Broken link" in text and "site.explore()" in text
    assert "5 clicks deep" in text  # the calendar trap goes deeper


def test_a_crawl_that_was_cut_short_says_so_everywhere(crawl, tmp_path):
    site = crawl({"/": page(*(f"/{n}" for n in range(9))), **{f"/{n}": page() for n in range(9)}}, max_pages=3)
    coverage = site.stats.coverage
    assert text_of(site._repr_html_()).count(coverage) == 1
    assert coverage in repr(site) and coverage in repr(site.plot())
    assert coverage in text_of(graph_html(site._analysis))
    assert coverage in site.chart("depth").to_dict()["title"]["subtitle"]
    assert coverage in text_of(site.report(tmp_path / "report.html").read_text("utf-8"))


def test_the_plain_form_of_a_site_loads_no_view_and_runs_no_audit():
    code = (
        "import sys, siteanalysis as sa; print(repr(sa.crawl(sa.demo_site(), progress=False)));"
        "print([name for name in ('siteanalysis.views', 'siteanalysis.auditing', 'altair') if name in sys.modules])"
    )
    lines = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.splitlines()
    assert lines[0].startswith("Site http://127.0.0.1:") and "fetched" in lines[0]
    assert lines[-1] == "[]"


def test_the_card_of_a_large_site_leaves_the_audit_to_the_user(crawl, monkeypatch):
    monkeypatch.setattr("siteanalysis.views.cards.MOST_AUDITED", 1)
    site = crawl({"/": page("/gone")})
    assert "After site.audit()" in text_of(site._repr_html_())
    site.audit()
    assert "Broken link" in text_of(site._repr_html_())


def test_the_graph_card_names_the_leading_node():
    graph = sa.Graph()
    assert "0 nodes" in text_of(graph_html(graph._now))
    for name in ("A", "B", ATTACK):
        graph.add_node(name)
    graph.add_edge("A", ATTACK)
    html = graph_html(graph._now)
    assert "3 nodes 1 edge" in text_of(html)
    assert soup(html).select_one("td").get_text(strip=True) == ATTACK
    assert not unescaped(html)


def test_an_answer_card_holds_the_stored_passages(demo):
    answer = demo.ask("How do I rotate an API key?")
    card = soup(answer._repr_html_())
    assert answer.text in card.select_one(".sa-quote").get_text()
    assert [mark.text for mark in card.select("button.sa-cite")] == ["1"]
    assert "24 hours" in card.select_one(".sa-source blockquote").text
    assert [link["href"] for link in card.select("a")] == answer.links


def test_no_answer_has_no_citations(demo):
    answer = demo.ask("How do I rotate an API key?", llm=lambda prompt: "No answer")
    card = soup(answer._repr_html_())
    assert card.select_one(".sa-reply").text == "No answer"
    assert not card.select(".sa-cite")


def test_a_reply_is_split_into_citations_and_code():
    assert split_reply("Use `argv[1]` **now** [2][9].\n```py\nx[1]\n```", 2) == [
        ("text", "Use "),
        ("code", "argv[1]"),
        ("text", " "),
        ("strong", "now"),
        ("text", " "),
        ("cite", "2"),
        ("text", "[9].\n"),
        ("block", "x[1]\n"),
    ]


def test_markup_from_a_site_or_a_model_stays_text(crawl, tmp_path):
    site = crawl(hostile_site())
    reply = f"{ATTACK} [here](javascript:alert(1)) `{ATTACK}` **{ATTACK}** [1]"
    shown = [
        site._repr_html_(),
        site.ask(f"What about the gadget {ATTACK}?", llm=lambda prompt: reply)._repr_html_(),
        site.report(tmp_path / "report.html", earlier=crawl({"/": page()})).read_text("utf-8"),
    ]
    for html in shown:
        assert ATTACK in text_of(html)
        assert not unescaped(html)


def test_a_local_folder_has_no_links_to_its_made_up_address(tmp_path):
    (tmp_path / "index.html").write_text(page("gone.html"))
    report = soup(sa.crawl(tmp_path, progress=False).report(tmp_path / "out" / "report.html").read_text("utf-8"))
    assert "/gone.html" in report.text
    assert not report.select("a")


@pytest.mark.parametrize("name", odd_sites())
def test_odd_sites_have_a_card_charts_and_a_report(crawl, tmp_path, name):
    site = crawl(odd_sites()[name])
    report = site.report(tmp_path / "report.html").read_text("utf-8")
    for html in (site._repr_html_(), report):
        assert f"{site.pages.height} URL" in text_of(html)
        assert max(map(len, text_of(html).split())) < 500
    for chart in charts.CHARTS:
        assert len(json.dumps(site.chart(chart).to_dict(), allow_nan=False)) < 10_000


def test_tallies_count_every_page_once(demo):
    for name in ("depth", "status"):
        assert sum(row["pages"] for row in rows_of(demo.chart(name))) == demo.pages.height
    assert sum(row["pages"] for row in rows_of(demo.chart("pagerank"))) == demo.pages.height
    assert sum(row["pages"] for row in rows_of(demo.chart("response_time"))) == demo.pages["response_ms"].count()
    assert {row["label"]: row["pages"] for row in rows_of(demo.chart("status"))}["Broken: 404"] == 2
    assert [row["label"] for row in rows_of(demo.chart("depth"))] == [*"012345", "In a trap", "No path"]
    assert rows_of(demo.chart("findings"))[0]["severity"] == "error"
    assert {row["label"] for row in rows_of(demo.chart("topics"))} == set(demo.topics()["label"])


def test_response_times_fall_into_growing_steps():
    tally = tallies.response_time(pl.DataFrame({"response_ms": [None, 500.0, 999.0, 9000.0]}))
    assert tally.select("label", "pages").rows() == [
        ("500–1,000 ms", 2),
        ("1,000–2,000 ms", 0),
        ("2,000–5,000 ms", 0),
        ("over 5 s", 1),
    ]


def test_a_chart_stays_offline_when_it_is_changed(demo):
    bundle = demo.chart("depth").properties(width=200)._repr_mimebundle_()
    assert set(bundle) == {"application/vnd.vegalite.v5+json", "text/plain"}


def test_the_report_lists_findings_and_changes(tmp_path, serve):
    routes = {"/": page("/a"), "/a": page(title="Old name")}
    url = serve(routes).url
    sa.crawl(url, store=tmp_path / "store", progress=False)
    routes["/a"] = page("/gone", title="New name")
    report = soup(
        sa.crawl(url, store=tmp_path / "store", progress=False).report(tmp_path / "r.html").read_text("utf-8")
    )
    assert "Broken link" in [check.b.text for check in report.select(".sa-check")]
    assert "Old " in [each.text for each in report.select("del")]
    assert not report.select("[data-action], [src], link:not([href^='data:'])")


def test_wrong_arguments_name_the_remedy(demo, tmp_path):
    with pytest.raises(ValueError, match=r"'depth'.*not 'pie'"):
        demo.chart("pie")
    with pytest.raises(IsADirectoryError, match=r"report\.html"):
        demo.report(tmp_path)
    with pytest.raises(TypeError, match=r"sa\.load"):
        demo.report(tmp_path / "report.html", earlier=1)


@given(st.text(), st.integers(4, 60))
def test_shortened_text_fits(text, length):
    for shorten in (markup.clip, markup.cut):
        assert len(shorten(text, length)) == min(len(text), length)


@given(st.text("ab ").map(str.lstrip), st.text("ab "))
def test_marking_a_difference_keeps_the_text(text, other):
    assert "".join(run for run, _ in markup.marked(text, other)) == text
