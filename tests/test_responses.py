import gzip
import random
import socket
import ssl
import struct
import subprocess
import sys
import time
import zlib
from collections import Counter
from email.utils import formatdate

import brotli
import pytest
import trustme
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from serving import Reply, Server, by_path, page, redirect, stable

import siteanalysis as sa
from siteanalysis.crawling.pacing import Pace, retry_after_seconds
from siteanalysis.parsing.document import pack

HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"


def raw(data):
    return lambda request: request.wfile.write(data) and ...


def reset(request):
    request.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    request.connection.close()
    return ...


def endless(head, chunk, pause=0.0, sent=None):
    def route(request):
        request.wfile.write(head + b"\r\n")
        for _ in range(100_000):
            request.wfile.write(chunk)
            time.sleep(pause)
            if sent is not None:
                sent.append(len(chunk))
        return ...

    return route


@pytest.fixture
def fetch(crawl):
    """The row of one linked route."""
    return lambda route, **options: by_path(crawl({"/": page("/x"), "/x": route}, **options))["/x"]


def test_a_file_is_a_row_and_is_not_downloaded(fetch):
    sent = []
    head = b"HTTP/1.1 200 OK\r\nContent-Type: application/zip\r\nContent-Length: 2000000000\r\n"
    row = fetch(endless(head, bytes(20_000), sent=sent))
    assert (row["status"], row["content_type"], row["bytes_received"]) == (200, "application/zip", 0)
    assert sum(sent) < 100_000_000


def test_xhtml(fetch):
    xhtml = '<?xml version="1.0" encoding="UTF-8"?>\n<html xmlns="http://www.w3.org/1999/xhtml"><title>Ünï</title>'
    for kind in ("application/xhtml+xml", "text/html", None):
        assert fetch(Reply(xhtml, type=kind))["title"] == "Ünï"
    assert fetch(Reply(f'{xhtml}<script src="x"/><h1>Seen</h1>', type="application/xhtml+xml"))["h1"] == "Seen"


@pytest.mark.parametrize(
    ("body", "kind", "title"),
    [
        ("\ufeff<title>Привет</title>".encode(), "text/html; charset=cp1251", "Привет"),
        ("<meta charset=Shift_JIS><title>日本語</title>".encode("shift_jis"), "text/html", "日本語"),
        ("<title>Привет</title>".encode("cp1251"), "text/html; charset=windows-1251", "Привет"),
        ("<title>“café”</title>".encode("cp1252"), "text/html; charset=iso-8859-1", "“café”"),
        ("<title>café</title>".encode(), "text/html; charset=nonsense", "café"),
        ("<title>café</title>".encode("utf-16"), "TEXT/HTML", "café"),
    ],
)
def test_text_as_a_browser_shows_it(crawl, body, kind, title):
    site = crawl({"/": Reply(body, type=kind)})
    assert site.pages["title"].item() == site.soup("/").title.text == title


def test_odd_headers(fetch):
    for header in (b"X-Name: caf\xe9\xff\r\n", b"X-Long: " + b"x" * 20_000 + b"\r\n"):
        assert fetch(raw(HEAD + header + b"Connection: close\r\n\r\n<title>Read</title>"))["title"] == "Read"


def test_a_location_in_raw_bytes(fetch):
    row = fetch(raw(b"HTTP/1.1 301 Moved\r\nLocation: /caf\xc3\xa9 au\xe9\r\nContent-Length: 0\r\n\r\n"))
    assert row["redirect_to"].endswith("/caf%C3%A9%20au%E9")


def test_every_codec_offered_is_decoded(serve):
    codecs = {"gzip": gzip.compress, "deflate": zlib.compress, "br": brotli.compress, "zstd": pack}
    routes = {
        f"/{name}": Reply(compress(page(title=name).encode()), headers={"Content-Encoding": name})
        for name, compress in codecs.items()
    }
    server = serve(routes | {"/": page(*routes)})
    assert sa.crawl(server.url, progress=False).pages["title"].to_list()[1:] == list(codecs)
    assert set(server.requests[0][1]["Accept-Encoding"].split(", ")) == set(codecs)
    assert server.requests[0][1]["User-Agent"].startswith("siteanalysis/")


@pytest.mark.parametrize("status", [429, 503])
def test_retry_after_is_waited_for(fetch, status):
    times = []

    def busy(request):
        times.append(time.monotonic())
        return Reply("", status, {"Retry-After": 1}) if len(times) == 1 else page()

    row = fetch(busy)
    assert (row["status"], row["retries"]) == (200, 1)
    assert times[1] - times[0] >= 0.99


def test_retry_after_as_a_date():
    assert retry_after_seconds(formatdate(time.time() + 60, usegmt=True)) == pytest.approx(60, abs=5)
    assert retry_after_seconds("soon") is None


def test_a_host_is_slowed_by_errors_and_latency_and_recovers():
    pace = Pace(None, None, loopback=False)
    assert pace._gap() == 0.2
    for _ in range(3):
        pace.struggled(0, 429, None)
    assert pace._gap() > 1
    for _ in range(20):
        pace.answered(0.05)
    assert pace._gap() == 0.2
    for _ in range(20):
        pace.answered(3)
    assert pace._gap() > 1


CHALLENGE = "<title>Just a moment...</title><script>window._cf_chl_opt={}</script>"
LOGIN = "<title>Sign in</title><form><input type=password></form>"


@pytest.mark.parametrize(
    ("reply", "status", "outcome", "is_broken"),
    [
        (Reply("", 429), 429, "rate_limited", False),
        (Reply("", 429, {"Retry-After": 86400}), 429, "rate_limited", False),
        (Reply("", 503), 503, "fetched_error", True),
        (Reply(CHALLENGE, 503), 503, "blocked_by_challenge", False),
        (Reply(CHALLENGE), 200, "blocked_by_challenge", False),
        (Reply("", 403, {"cf-mitigated": "challenge"}), 403, "blocked_by_challenge", False),
        (Reply("", 401), 401, "blocked_by_login", False),
        (redirect("/accounts/login/?next=/x", 302), 302, "blocked_by_login", False),
        (Reply(LOGIN), 200, "blocked_by_login", False),
    ],
)
def test_blocked_is_neither_broken_nor_content(crawl, reply, status, outcome, is_broken):
    site = crawl({"/": page("/x"), "/x": reply}, retries=1)
    assert site.pages.select("status", "crawl_status").rows()[1:] == [(status, outcome)]
    assert (site.graph.broken_links().height, site.content().height) == (is_broken, 1)


def test_pages_about_blocks_are_pages(crawl):
    article = page(title="Just a moment: how a captcha works", body="word " * 300)
    site = crawl({"/": page("/login", "/post"), "/login": LOGIN, "/post": article})
    assert site.pages["crawl_status"].to_list() == ["fetched"] * 3


def test_bodies_that_drip_stop_early_or_are_not_http(fetch):
    assert "timed out" in fetch(endless(HEAD, b"x", 0.05), timeout=1, retries=0)["error"]
    assert "stopped early" in fetch(raw(HEAD + b"Content-Length: 999\r\n\r\n<p>cut"), retries=1)["error"]
    assert (
        fetch(raw(HEAD + b"Content-Encoding: gzip\r\n\r\nnot gzip at all"), retries=0)["crawl_status"]
        == "network_error"
    )
    assert fetch(raw(b"SSH-2.0-x\r\n\r\n"), retries=0)["crawl_status"] == "network_error"
    assert fetch(Reply("", 301))["crawl_status"] == "fetched_error"


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory that Linux reports")
def test_what_is_past_a_limit_is_a_row_under_a_cap_on_memory_and_time(serve):
    def bomb(compressor):
        return b"".join([*(compressor.compress(bytes(1 << 20)) for _ in range(600)), compressor.flush()])

    zipped = bomb(zlib.compressobj(1, wbits=31))
    routes = {
        "/gzip": Reply(zipped, headers={"Content-Encoding": "gzip"}),
        "/zstd": Reply(pack(bytes(10 << 20)) * 200, headers={"Content-Encoding": "zstd"}),
        "/flood": endless(HEAD, bytes(1 << 16)),
        "/nested": "<div>" * 80_000,
        "/balanced": "<div></x>" * 400_000 + "</div>" * 400_000,
        "/links": "<a href=x></a>" * 200_001,
        "/" + "long" * 3000: page(),
    }
    server = serve(routes | {"/": page(*routes), "/sitemap.xml": Reply(zipped, type="application/gzip")})
    script = f"""if True:
        import re, resource, siteanalysis as sa
        resource.setrlimit(resource.RLIMIT_CPU, (15, 15))
        site = sa.crawl({server.url!r}, progress=False)
        assert site.pages["crawl_status"].to_list() == ["fetched"] + ["oversized"] * {len(routes)}, site.pages["error"]
        assert "unpacks to more than" in site.stats.notes[-1]
        assert int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) < 600_000"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_long_flat_page_is_not_taken_for_a_deep_one(fetch):
    assert fetch("<ul>" + "<li><p>one<br><img src=x>" * 60_000)["word_count"] == 60_000


def test_a_cookie_from_an_ip_address_is_sent_back_and_not_kept(crawl):
    routes = {"/": Reply(page("/a"), headers={"Set-Cookie": "s=42"}), "/a": lambda r: page(title=r.headers["Cookie"])}
    site = crawl(routes)
    assert site.pages["title"][1] == "s=42"
    assert "set-cookie" not in site.headers["name"]


def test_a_server_that_fails_a_fifth_of_requests_gives_the_same_pages(serve):
    routes = {f"/{n}": page(*(f"/{n * 5 + k}" for k in range(1, 6) if n * 5 + k < 150), title=n) for n in range(150)}
    routes |= {"/": page("/0"), "/robots.txt": "User-agent: *\nDisallow: /149"}
    server = serve(routes)
    healthy = sa.crawl(server.url, progress=False)
    faults = [
        reset,
        lambda r: time.sleep(3) or ...,
        lambda r: Reply("", 503),
        raw(HEAD + b"Content-Length: 99\r\n\r\n<p"),
    ]
    attempts = Counter()

    def flaky(request):
        attempts[request.path] += 1
        dice = random.Random(f"{request.path} {attempts[request.path]}")
        return dice.choice(faults)(request) if dice.random() < 0.2 else routes.get(request.path)

    server.routes = flaky
    site = sa.crawl(server.url, timeout=1, progress=False)
    assert site.pages["retries"].sum() > 10
    assert_frame_equal(stable(site.pages), stable(healthy.pages))
    assert_frame_equal(site.links, healthy.links)


def test_a_seed_that_cannot_be_reached_raises(tmp_path):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        for options in ({}, {"robots": False}, {"store": tmp_path}):
            with pytest.raises(ConnectionError, match=r"could not be reached: no connection to .*refused"):
                sa.crawl(f"127.0.0.1:{unused.getsockname()[1]}", progress=False, **options)
    assert not (tmp_path / "crawl.journal").exists()


def test_https_needs_a_trusted_certificate(serve, tmp_path, monkeypatch):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    server = serve({"/": page(title="Secure")})
    server.socket = context.wrap_socket(server.socket, server_side=True)
    url = f"https://{server.host}/"
    assert "not trusted" in sa.crawl([url], progress=False).pages["security_error"].item()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    assert sa.crawl(url, progress=False).pages["title"].item() == "Secure"


ODD = [
    "",
    " ",
    "#",
    "/",
    "/a",
    "a/",
    "?",
    "//",
    "http://",
    "http://[host",
    "http://a b/",
    "file:///x",
    "mailto:",
    "%zz",
]
ODD += [
    "é",
    "\x00",
    "-1",
    "9" * 30,
    "²",
    "0;url=",
    "<",
    '"',
    "noindex",
    "/2024/05/",
    "?page=",
    "?a=1&b=",
    "http://h:99999/",
]
odd = st.lists(st.sampled_from(ODD), max_size=3).map("".join)
TAGS = [
    '<a href="{}">x</a>',
    '<base href="{}">',
    '<link rel=canonical href="{}">',
    "<title>{}</title>",
    '<img src="{}">',
]
TAGS += [
    '<link rel=alternate hreflang=de href="{}">',
    '<meta http-equiv=refresh content="0;{}">',
    "<frameset>",
    "<nav {}>",
]
HEADERS = ["Location", "Link", "Refresh", "Retry-After", "ETag", "X-Robots-Tag", "Set-Cookie", "Content-Type"]


@settings(max_examples=60)
@given(
    st.lists(st.tuples(st.sampled_from(TAGS), odd), max_size=6),
    st.dictionaries(st.sampled_from(HEADERS), odd, max_size=3),
    st.sampled_from([200, 200, 200, 204, 301, 304, 404, 429]),
)
def test_no_page_ends_a_crawl(tmp_path_factory, tags, headers, status):
    reply = Reply("".join(tag.format(value) for tag, value in tags), status, headers)
    text = "Sitemap: /map\n" + "".join(f"Sitemap: {value}\n" for _, value in tags)
    listed = "<urlset>" + "".join(f"<url><loc>{value}</loc></url>" for _, value in tags)
    fixed = {"/": page("/odd", "/fine"), "/fine": page(), "/robots.txt": text, "/map": listed}
    options = {"store": tmp_path_factory.mktemp("store"), "max_pages": 12, "retries": 0, "progress": False}
    with Server(lambda request: fixed.get(request.path, reply)) as server:
        for _ in range(2):
            assert by_path(sa.crawl(server.url, **options), "status")["/fine"] == 200
