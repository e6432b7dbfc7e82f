import json

import pytest
from serving import Reply, by_path, page, redirect

import siteanalysis as sa
from siteanalysis import urls
from siteanalysis.crawling.robots import Robots
from siteanalysis.records import Outcome, Visit


def test_the_standard_cases(shared):
    cases = [json.loads(line) for line in (shared / "robots/cases.jsonl").read_text("utf-8").split("\n") if line]
    assert len(cases) == 118
    for case in cases:
        rules = Robots(Visit("", Outcome.FETCHED, 200, body=case["robots"].encode()), case["agent"])
        assert (rules.refusal(urls.normalize(case["url"])) is None) == case["allowed"], case


@pytest.mark.parametrize(
    ("robots", "allowed"),
    [
        ("\ufeffUser-agent: *\nDisallow: /a", False),
        ("User-agent: Bot\nDisallow:\n\nUser-agent: *\nDisallow: /", True),
        ("User-agent: *\nDisallow: /a\n" + "# filler\n" * 200_000, False),
        (redirect("/rules"), False),
        (redirect("/robots.txt"), True),
        (Reply("User-agent: *\nDisallow: /", 403), True),
        (Reply("", 401), True),
    ],
    ids=range(7),
)
def test_robots(serve, robots, allowed):
    server = serve({"/": page("/a"), "/a": page(), "/robots.txt": robots, "/rules": "User-agent: *\nDisallow: /a"})
    site = sa.crawl(server.url, user_agent="Bot/1.0", progress=False)
    assert ("/a" in server.paths) == allowed
    assert by_path(site, "crawl_status")["/a"] == ("fetched" if allowed else "blocked_by_robots")


@pytest.mark.parametrize("status", [429, 500, 503])
def test_a_failing_robots_allows_nothing_and_says_so(serve, status):
    server = serve({"/": page(), "/robots.txt": Reply("", status)})
    assert f"robots.txt answered {status}" in str(sa.crawl(server.url, retries=1, progress=False).stats)
    assert set(server.paths) == {"/robots.txt"}
    assert sa.crawl(server.url, retries=0, robots=False, progress=False).pages["status"].item() == 200


def test_each_host_has_its_own_rules_and_a_refusal_costs_no_budget(serve, crawl):
    other = serve({"/b": page(), "/robots.txt": "User-agent: *\nDisallow: /a"})
    site = crawl({"/": page(f"{other.url}a", f"{other.url}b")}, scope="any", allow_hosts=other.host, max_pages=2)
    assert by_path(site, "crawl_status") == {"/": "fetched", "/a": "blocked_by_robots", "/b": "fetched"}
