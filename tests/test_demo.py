"""The facts in docs/demo-site.md, checked with none of the package's own crawling or parsing."""

import itertools
import json
import re
import socket
import struct
import subprocess
import sys
import time
from collections import Counter, deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPMessage
from urllib.parse import urldefrag, urlsplit
from xml.etree import ElementTree

import pytest
from bs4 import BeautifulSoup

from siteanalysis.demo import demo_site

CALENDAR = "/events/2025/06/"
SOFT_404 = "/help/transfer-a-device/"
VARIANT = "/shipping/?from=catalogue"
NEW_POST = "/blog/2025/06/10/shade-cloth-trial/"


@dataclass
class Reply:
    status: int
    headers: HTTPMessage
    body: bytes


def connect(version=1):
    return closing(HTTPConnection(urlsplit(demo_site(version)).netloc, timeout=10))


def get(connection, path, method="GET", headers=None):
    connection.request(method, path, headers=headers or {})
    response = connection.getresponse()
    return Reply(response.status, response.headers, response.read())


class Reading:
    """One version of the site, breadth first and then from the sitemap, obeying robots.txt and skipping the trap."""

    def __init__(self, version):
        self.replies, self.soups, self.links, self.depth = {}, {}, [], {"/": 0}
        with connect(version) as connection:
            sitemap = ElementTree.fromstring(get(connection, "/sitemap.xml").body)
            self.sitemap = [urlsplit(loc.text).path for loc in sitemap.findall(".//{*}loc")]
            queue = deque(["/"])
            while queue:
                path = queue.popleft()
                for target in self.read(connection, path):
                    if target not in self.depth and target not in ("/account/", "/events/2025/07/"):
                        self.depth[target] = self.depth[path] + 1
                        queue.append(target)
            for path in self.sitemap:
                if path not in self.replies:
                    self.read(connection, path)
        self.articles = {path: soup for path, soup in self.soups.items() if path not in (CALENDAR, SOFT_404, VARIANT)}

    def read(self, connection, path):
        reply = self.replies[path] = get(connection, path)
        if reply.status != 200:
            return [reply.headers["Location"]] if reply.status == 301 else []
        soup = self.soups[path] = BeautifulSoup(reply.body, "html.parser")
        links = [(path, *urldefrag(a["href"])) for a in soup.select('a[href^="/"]')]
        self.links += links
        return [target for _, target, _ in links]

    def sources(self, path):
        return {source for source, target, _ in self.links if target == path}

    def having(self, selector):
        return {path for path, soup in self.articles.items() if soup.select_one(selector)}

    def lacking(self, selector):
        return self.articles.keys() - self.having(selector)

    def sharing(self, selector):
        values = {path: str(self.soups[path].select_one(selector)) for path in self.having(selector)}
        counts = Counter(values.values())
        return {path for path, value in values.items() if counts[value] > 1}

    def words(self, path):
        return re.findall(r"\w+", self.soups[path].main.get_text(" ").lower())


@pytest.fixture(autouse=True)
def back_to_version_1():
    yield
    demo_site(1)


@pytest.fixture(scope="module")
def site():
    return Reading(1)


@pytest.fixture(scope="module")
def edited():
    return Reading(2)


@pytest.fixture
def connection():
    with connect() as connection:
        yield connection


def test_size(site):
    assert (len(site.articles), len(site.sitemap), len(site.replies)) == (77, 76, 86)
    assert set(site.sitemap) == site.articles.keys() - {"/newsletter/"}


def test_orphans(site):
    assert set(site.sitemap) - site.depth.keys() == {"/offers/spring-bundle/", "/partners/", "/partners/apply/"}
    assert site.sources("/offers/spring-bundle/") == set()
    assert site.sources("/partners/") == {"/partners/apply/"}
    assert site.sources("/partners/apply/") == {"/partners/"}


def test_broken_links_and_redirects(site):
    unusual = {path: (r.status, r.headers["Location"]) for path, r in site.replies.items() if r.status != 200}
    assert unusual == {
        "/docs/serial-bridge/": (404, None),
        "/docs/tokens/": (301, "/docs/authentication/"),
        "/docs/authentication/": (301, "/docs/api/auth/"),
        "/docs/api/auth/": (301, "/docs/api/keys/"),
        "/products/rain-gauge-r1/": (301, "/products/archive/rain-gauge-r1/"),
        "/products/archive/rain-gauge-r1/": (404, None),
    }
    assert {(source, target) for source, target, _ in site.links if target in unusual} == {
        ("/docs/gateway/", "/docs/serial-bridge/"),
        ("/docs/api/", "/docs/tokens/"),
        ("/products/tank-gauge-t1/", "/products/rain-gauge-r1/"),
    }


def test_one_fragment_is_missing(site):
    missing = [
        (source, target, id_) for source, target, id_ in site.links if id_ and not site.soups[target].find(id=id_)
    ]
    assert missing == [("/docs/placement/", "/docs/calibration/", "salinity-correction")]


def test_two_pairs_are_duplicates_and_nothing_else_is_close(site):
    def shingles(words):
        return {tuple(words[start : start + 5]) for start in range(len(words) - 4)}

    pairs = itertools.combinations([(path, shingles(site.words(path))) for path in sorted(site.articles)], 2)
    alike = {(one, other): score for (one, a), (other, b) in pairs if (score := len(a & b) / len(a | b)) > 0.2}
    assert alike == {
        ("/docs/quickstart/", "/start/"): 1,
        ("/solutions/cucumbers/", "/solutions/tomatoes/"): pytest.approx(0.9, abs=0.02),
    }
    assert site.replies["/start/"].body == site.replies["/docs/quickstart/"].body


def test_only_the_help_section_hides_its_404s(site, connection):
    unknown = get(connection, "/help/no-such-page")
    assert (unknown.status, unknown.body) == (200, site.replies[SOFT_404].body)
    assert [path for path, soup in site.soups.items() if "not found" in soup.h1.text] == [SOFT_404]
    assert site.sources(SOFT_404) == {"/help/"}
    assert {get(connection, f"{section}no-such-page").status for section in ("/", "/docs/", "/events/")} == {404}


def test_the_calendar_goes_on(site, connection):
    assert site.sources(CALENDAR) == {"/events/"}
    path = CALENDAR
    for _ in range(24):
        path = BeautifulSoup(get(connection, path).body, "html.parser").find("a", string="Next month")["href"]
    assert path == "/events/2027/06/"
    assert get(connection, "/events/10000/01/").status == 200
    assert get(connection, "/events/2025/13/").status == 404


def test_robots_txt_names_the_sitemap_and_forbids_a_linked_page(site, connection):
    lines = get(connection, "/robots.txt").body.decode().splitlines()
    assert {"Disallow: /account/", f"Sitemap: {demo_site()}sitemap.xml"} <= set(lines)
    assert site.sources("/account/") == {"/help/invoices/"}


def test_metadata_faults(site):
    copies, air_sensors = {"/docs/quickstart/", "/start/"}, {"/products/air-sensor-a1/", "/products/air-sensor-a2/"}
    assert site.lacking("title") == {"/docs/export/"}
    assert site.lacking("meta[name=description]") == {"/docs/firmware/"}
    assert site.lacking("link[rel=canonical]") == site.sharing("h1") == copies
    assert site.sharing("title") == site.sharing("meta[name=description]") == copies | air_sensors
    assert site.having("meta[content=noindex]") == {"/newsletter/"}
    assert site.having("img:not([alt])") == {"/blog/2024/07/09/reading-a-dry-down-curve/"}


def test_other_metadata_is_clean(site):
    titles = [site.soups[path].title.text for path in site.having("title")]
    descriptions = [tag["content"] for soup in site.articles.values() for tag in soup.select("meta[name=description]")]
    assert [title for title in titles if not 30 <= len(title) <= 60] == []
    assert [description for description in descriptions if not 70 <= len(description) <= 155] == []
    for path in site.having("link[rel=canonical]"):
        assert site.soups[path].select_one("link[rel=canonical]")["href"] == demo_site() + path[1:]
    assert site.soups[VARIANT].select_one("link[rel=canonical]")["href"] == f"{demo_site()}shipping/"


def test_one_page_is_thin(site):
    counts = {path: len(site.words(path)) for path in site.articles}
    assert {path: count for path, count in counts.items() if count < 100} == {"/press/": 11}


def test_one_page_is_deep(site):
    deep = {path: depth for path, depth in site.depth.items() if depth > 3 and path in site.soups}
    assert deep == {"/blog/2023/10/24/closing-the-season/": 4, "/guides/winter-storage/": 5}
    assert site.sources("/guides/winter-storage/") == {"/blog/2023/10/24/closing-the-season/"}


def test_translations_name_each_other(site):
    assert site.having("link[hreflang]") == site.sharing("link[hreflang=en]") == site.sharing("link[hreflang=de]")
    assert site.having("link[hreflang]") == {"/", "/de/", "/pricing/", "/de/preise/"}
    assert site.having("html[lang=de]") == {"/de/", "/de/preise/"}


def test_products_agree_with_their_structured_data(site):
    products = [site.soups[path] for path in site.having(".price")]
    assert Counter(soup.select_one(".category").text for soup in products) == {
        "Soil": 4,
        "Climate": 5,
        "Irrigation": 3,
        "Network": 4,
    }
    for soup in products:
        data = json.loads(soup.select_one('script[type="application/ld+json"]').string)
        assert (data["name"], f"${data['offers']['price']}") == (soup.h1.text, soup.select_one(".price").text)
        assert soup.select(".tag")


def test_assets_load(site, connection):
    for path in {image["src"] for soup in site.soups.values() for image in soup.select("img")} | {"/static/logo.svg"}:
        assert ElementTree.fromstring(get(connection, path).body).tag.endswith("svg")
    assert get(connection, "/static/style.css").headers.get_content_type() == "text/css"


def test_outside_links_use_reserved_domains(site):
    hosts = {urlsplit(a["href"]).hostname for soup in site.soups.values() for a in soup.select('a[href^="http"]')}
    assert hosts == {"status.example.net", "data.example.org"}


def test_the_phone_number_is_only_in_the_footer(site):
    for path, soup in site.soups.items():
        assert "555-0142" in soup.footer.text
        assert site.replies[path].body.count(b"555-01") == 1


def test_version_2_changes_only_the_documented_pages(site, edited):
    both = site.replies.keys() & edited.replies.keys()
    changed = {path for path in both if site.replies[path].headers["ETag"] != edited.replies[path].headers["ETag"]}
    edits = {"/products/soil-probe-s2/", "/careers/", "/docs/gateway/", "/about/", "/docs/api/webhooks/"}
    assert changed == edits | {"/products/", "/blog/", "/blog/page/2/", "/blog/page/3/"}
    assert edited.replies.keys() - both == {NEW_POST}
    assert site.replies.keys() - both == {"/careers/field-technician/", "/docs/serial-bridge/"}
    prices = [version.soups["/products/soil-probe-s2/"].select_one(".price").text for version in (site, edited)]
    assert prices == ["$89.00", "$95.00"]
    assert edited.soups["/about/"].title.text == "Our story: staff-owned since 2017 | Loamwire"
    assert edited.having("meta[content=noindex]") & set(edited.sitemap) == {"/docs/api/webhooks/"}


def test_versions_switch_at_the_same_url(connection):
    url = demo_site()
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/", url)
    for version, statuses in [(2, [410, 200]), (1, [200, 404])]:
        assert demo_site(version) == url
        assert [get(connection, path).status for path in ("/careers/field-technician/", NEW_POST)] == statuses


@pytest.mark.parametrize("version", [0, 3, "2", None])
def test_unknown_version(version):
    with pytest.raises(ValueError, match=f"no version {version!r}. Pass version=1"):
        demo_site(version)


def test_304_head_and_redirect_share_one_connection(connection):
    page = get(connection, "/docs/")
    first_socket = connection.sock
    unchanged = get(connection, "/docs/", headers={"If-None-Match": page.headers["ETag"]})
    assert (unchanged.status, unchanged.headers["ETag"]) == (304, page.headers["ETag"])
    assert get(connection, "/docs/", "HEAD").headers["Content-Length"] == str(len(page.body))
    assert get(connection, "/docs").headers["Location"] == "/docs/"
    assert get(connection, "/docs/", headers={"If-None-Match": '"stale"'}).body == page.body
    assert first_socket is not None and connection.sock is first_socket


def test_32_connections_at_once():
    def visit(_):
        with connect() as connection:
            return [get(connection, "/pricing/").status for _ in range(5)]

    with ThreadPoolExecutor(32) as pool:
        assert list(pool.map(visit, range(32))) == [[200] * 5] * 32


def test_silent_when_a_client_resets_the_connection(capfd):
    with connect() as connection:
        get(connection, "/")
        connection.sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    time.sleep(0.1)
    assert capfd.readouterr() == ("", "")


def test_importing_starts_nothing_and_an_open_connection_does_not_block_exit():
    script = """
import http.client, threading
from siteanalysis.demo import demo_site
assert threading.active_count() == 1
connection = http.client.HTTPConnection(demo_site().split("/")[2])
connection.request("GET", "/")
connection.getresponse().read()
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=60)
