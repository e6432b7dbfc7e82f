import calendar
import random
import re
from itertools import pairwise
from urllib.parse import parse_qsl, urlencode, urlsplit

import polars as pl
import pytest
from serving import by_path, page

import siteanalysis as sa


def prose(seed, words=60):
    dice = random.Random(seed)
    return " ".join("".join(dice.choices("aeioubcdfgklmnprst", k=5)) for _ in range(words))


def month(path):
    year, number = map(int, re.findall(r"\d+", path)[:2])
    near = [divmod(year * 12 + number - 1 + step, 12) for step in (-1, 1)]
    shape = "/events?year={}&month={}" if "?" in path else "/events/{}/{:02}/"
    body = calendar.HTMLCalendar().formatmonth(year, number)
    return page(*(shape.format(y, m + 1) for y, m in near), title=f"{year} {number}", body=body)


def days(path):
    year, number = map(int, re.findall(r"\d+", path)[:2])
    links = [f"/cal/{year}-{number:02}-{day:02}" for day in range(1, 29)]
    return page(f"/cal/{year + number // 12}-{number % 12 + 1:02}-01", *links, body=f"No events on {path}")


def filtered(path):
    chosen = dict(parse_qsl(urlsplit(path).query))
    links = [f"/shop?{urlencode(chosen | {name: value})}" for name in "abcdef" for value in "wxyz"]
    shown = random.Random(path).sample(range(12), 4)
    return page(*links, *(f"/real/{n}" for n in shown), body="".join(f"<p>{prose(n, 6)}</p>" for n in shown))


def listed(path):
    number = int(re.search(r"\d+", path)[0])
    return page(f"/list?page={number + 1}", body=f"Page {number}: showing {number * 10} to {number * 10 + 9}. Empty.")


TRAPS = {
    "/events/2024/05/": ("calendar_trap", month),
    "/events?year=2024&month=5": ("calendar_trap", month),
    "/cal/2024-05-01": ("calendar_trap", days),
    "/shop": ("faceted_navigation", filtered),
    "/list?page=1": ("pagination_loop", listed),
    "/nest/": ("nested_path", lambda path: page("more/", "less/", body="The same page")),
    "/crumbs/": ("nested_path", lambda path: page("more/", body=f"You are at {path}")),
}


@pytest.mark.parametrize("entry", TRAPS)
def test_a_trap_is_contained_and_the_rest_is_crawled(crawl, entry):
    kind, trap = TRAPS[entry]
    real = {f"/real/{n}": page(f"/real/{min(n + 1, 39)}", body=prose(n)) for n in range(40)}
    real["/"] = page(entry, "/real/0")
    site = crawl(
        lambda r: real.get(r.path) or (trap(r.path) if r.path[:4] == entry[:4] and "such" not in r.path else None)
    )
    assert site.stats.stop_reason == "complete"
    assert site.stats.pages_fetched < len(real) + 100
    rows = by_path(site)
    assert {(rows[path]["status"], rows[path]["trap_type"]) for path in real} == {(200, None)}
    assert set(site.pages.filter(crawl_status="skipped_trap")["trap_type"]) == {kind}


@pytest.mark.parametrize("shape", ["{}?PHPSESSID={}", "{};jsessionid={}", "{}?s={}", "/s/{1}{0}"])
def test_session_ids_are_a_trap_and_each_page_is_still_seen(crawl, shape):
    def routes(request):
        number = int(found[1]) if (found := re.search(r"/p(\d+)", request.path)) else 0
        token = f"1{random.Random(request.path).getrandbits(128):032x}"
        links = [shape.format(f"/p{n}", token) for n in (0, 1, 2 * number + 1, 2 * number + 2) if n < 40]
        return page(*links, title=number, body=f"<p>{prose(number)}</p>").replace(f"{token}</a>", "</a>")

    site = crawl(routes)
    assert site.stats.stop_reason == "complete"
    assert site.pages["title"].drop_nulls().n_unique() == 40
    assert site.stats.pages_fetched < 70
    assert set(site.pages["trap_type"].drop_nulls()) == {"session_trap"}


def test_a_site_that_answers_everything_alike_ends(crawl):
    site = crawl(lambda request: page("products/", "about/", "news/", body="Welcome"))
    assert (site.stats.stop_reason, site.stats.pages_fetched < 30) == ("complete", True)


def test_look_alikes_are_crawled_in_full(crawl):
    items = [f"/2024/{n % 12 + 1:02}/{n % 28 + 1:02}/post-{n}" for n in range(80)]
    items += [f"/?p={n}" for n in range(100, 180)] + [
        f"/daily/2023-{n // 28 + 1:02}-{n % 28 + 1:02}" for n in range(80)
    ]
    routes = {path: page(body=prose(path)) for path in items}
    numbered = [f"/product?id={n}" for n in range(300)] + [f"/index.php?route=item&id={n}" for n in range(100)]
    numbered += [f"/order?key={random.Random(n).getrandbits(128):032x}" for n in range(80)]
    routes |= {path: page(body=f"Product {n}") for n, path in enumerate(numbered)}
    paths = list(routes)
    for n in range(80):
        routes[f"/list?page={n}"] = page(*paths[n::80], f"/list?page={min(n + 1, 79)}")
    site = crawl(routes | {"/": page("/list?page=0")}, max_pages=None)
    assert site.pages["status"].to_list() == [200] * (len(routes) + 1)
    assert site.pages.filter(pl.col("trap_type").is_not_null()).is_empty()


def test_a_sitemap_url_is_never_held_back_and_traps_can_be_let_loose(serve):
    server = serve(lambda r: fixed.get(r.path) or (listed(r.path) if "list" in r.path else None))
    fixed = {"/": page("/list?page=1"), "/sitemap.xml": f"{server.url}list?page=500"}
    assert by_path(sa.crawl(server.url, progress=False), "status")["/list?page=500"] == 200
    assert sa.crawl(server.url, traps=False, max_pages=60, progress=False).stats.stop_reason == "max_pages"


@pytest.mark.parametrize(
    "shape", ["/e/{m}-{y}", "/e/{m:02}/{y}", "/e/month-{y}-{m:02}.html", "/e?from={y}-{m:02}-01T00:00:00", "/e?t={t}"]
)
def test_dates_in_other_shapes(crawl, shape):
    paths = [shape.format(y=2020 + n // 12, m=n % 12 + 1, t=1_600_000_000 + n * 86_400) for n in range(100)]
    routes = {path: page(later, body="No events") for path, later in pairwise(paths)}
    site = crawl(routes | {"/": page(paths[0])})
    assert site.pages.filter(crawl_status="skipped_trap")["trap_type"].to_list() == ["calendar_trap"]


def test_bare_pages_that_are_merely_numbered_dated_or_named_by_a_token(crawl):
    tree = {f"/page/{n}": page(*(f"/page/{k}" for k in (2 * n, 2 * n + 1) if k < 200), body=n) for n in range(1, 200)}
    days = {f"/weather/2024-{n // 28 + 1:02}-{n % 28 + 1:02}": page(body=f"{n % 30} degrees") for n in range(60)}
    photos = {f"/photo?id={n:024x}": page(body=f'<img src="/{n}.jpg">') for n in range(40)}
    site = crawl(tree | days | photos | {"/": page("/page/1", *days, *photos)})
    assert site.pages["status"].to_list() == [200] * 300
