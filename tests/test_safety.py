import asyncio
import base64
import shutil
import socket
import subprocess
import time

import pytest
from serving import Reply, by_path, page, redirect

import siteanalysis as sa
from siteanalysis.crawling.actions import is_action
from siteanalysis.crawling.credentials import Credentials
from siteanalysis.crawling.guard import Guard, PrivateAddressError, is_private
from siteanalysis.crawling.options import Options
from siteanalysis.crawling.source import read_source

SECRETS = {"headers": {"X-Key": "sesame-key"}, "cookies": {"version": "sesame-cookie"}, "auth": ("me", "sesame-word")}
PRIVATE = """127.0.0.1 10.1.2.3 172.16.0.1 192.168.1.1 169.254.0.1 100.64.0.1 0.0.0.0 224.0.0.1 ::1 :: fe80::1 fd00::1
    ::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1:: localhost a.localhost localhost."""


def test_address_classification():
    assert [host for host in PRIVATE.split() if not is_private(host)] == []
    assert not any(map(is_private, ["93.184.216.34", "2606:2800:220:1::1", "64:ff9b::5db8:d822", "example.com"]))


def test_the_resolver_gives_out_private_addresses_only_for_trusted_hosts():
    async def resolve(*trusted):
        guard = Guard()
        for origin in trusted:
            guard.trust(origin)
        return await guard.resolve("localhost", 443)

    assert asyncio.run(resolve("http://localhost"))[0]["host"] == "127.0.0.1"
    with pytest.raises(PrivateAddressError, match="allow_hosts"):
        asyncio.run(resolve("http://localhost:8080"))


def test_links_redirects_sitemaps_and_assets_reach_no_other_private_address(serve):
    other = serve({})
    port = other.server_port
    spellings = [
        f"http://{host}:{port}/{n}" for n, host in enumerate(["127.0.0.1", "localhost", "2130706433", "0x7f.1"])
    ]
    routes = {
        "/": page(*spellings, "/go", body=f'<img src="{other.url}i.png">'),
        "/go": redirect(f"{other.url}moved"),
        "/sitemap.xml": f"{other.url}listed",
        "/robots.txt": redirect(f"{other.url}robots.txt"),
    }
    server = serve(routes)
    site = sa.crawl(server.url, scope="any", progress=False)
    refused = site.pages.filter(crawl_status="blocked_internal_ip")
    assert (refused.height, refused["security_error"].null_count()) == (6, 0)
    site = sa.crawl(server.url, check_external=True, check_assets=True, progress=False)
    assert site.resources["crawl_status"].to_list() == ["blocked_internal_ip"] * 6
    assert (other.paths, site.graph.broken_links().height) == ([], 0)


def test_credentials_go_only_to_their_site_and_are_never_kept(serve, tmp_path):
    other = serve({"/a": page(), "/b": page()})
    home = Reply(page(f"{other.url}a", "/go"), headers={"Set-Cookie": "session=sesame-set", "X-Key": "sesame-key"})
    server = serve({"/": home, "/go": redirect(f"{other.url}b")})
    crawler = sa.Crawler(scope="any", allow_hosts=other.host, store=tmp_path, progress=False, **SECRETS)
    site = crawler.crawl(server.url)
    sent = server.requests[0][1]
    assert (sent["X-Key"], sent["Cookie"]) == ("sesame-key", "version=sesame-cookie")
    assert base64.b64decode(sent["Authorization"].removeprefix("Basic ")) == b"me:sesame-word"
    assert {"/a", "/b"} <= set(other.paths)
    assert not any({"X-Key", "Cookie", "Authorization"} & set(headers) for _, headers in other.requests)
    kept = [repr(crawler), repr(crawler.options), repr(site), (site._capture.folder / "manifest.json").read_text()]
    kept += [str(table.rows()) for table in sa.load(tmp_path)._capture.tables.values()]
    assert "sesame" not in "".join(kept)


def test_credentials_do_not_follow_a_seed_that_moves(serve):
    other = serve({"/": page()})
    server = serve({"/": redirect(other.url)})
    site = sa.crawl(f"http://me:sesame@{server.host}/", progress=False)
    assert server.requests[0][1]["Authorization"]
    assert not any(headers["Authorization"] for _, headers in other.requests)
    assert "sesame" not in repr(site.stats) + str(site.pages.rows())


def test_credentials_go_up_to_https_and_never_down():
    def gets(given, origin):
        return "x-key" in Credentials(Options(**SECRETS), read_source(given)).headers(origin)

    assert gets("http://example.com", "https://www.example.com")
    assert not gets("https://example.com", "http://example.com")
    assert not gets("https://example.com", "https://blog.example.com")


@pytest.fixture
def proxy(tmp_path):
    """A real proxy that wants a password: its URL, and a function that reads its log."""
    if not shutil.which("tinyproxy"):
        pytest.skip("needs tinyproxy")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    log, config = tmp_path / "proxy.log", tmp_path / "proxy.conf"
    config.write_text(f'Port {port}\nListen 127.0.0.1\nBasicAuth me sesame\nLogLevel Connect\nLogFile "{log}"\n')
    with subprocess.Popen(["tinyproxy", "-d", "-c", config]) as process:
        while process.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.02)
        yield f"http://me:sesame@127.0.0.1:{port}", log.read_text
        process.kill()


def test_a_proxy_carries_the_crawl_and_the_guard_still_holds(serve, proxy):
    other = serve({})
    server = serve({"/": page("/a", other.url), "/a": page()})
    site = sa.crawl(server.url, proxy=proxy[0], scope="any", progress=False)
    assert site.pages["crawl_status"].to_list() == ["fetched", "fetched", "blocked_internal_ip"]
    assert all("tinyproxy" in headers["Via"] for _, headers in server.requests)
    assert other.paths == []


def test_proxies_from_the_environment(serve, proxy, monkeypatch):
    server = serve({"/": page()})
    monkeypatch.setenv("HTTPS_PROXY", proxy[0])
    error = sa.crawl([f"https://{server.host}/"], retries=0, progress=False).pages["error"].item()
    assert f"CONNECT {server.host}" in proxy[1]()
    assert "sesame" not in error
    monkeypatch.setenv("HTTP_PROXY", proxy[0])
    sa.crawl(server.url, progress=False)
    assert server.requests[-1][1]["Via"]
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    sa.crawl(server.url, progress=False)
    assert not server.requests[-1][1]["Via"]


ACTIONS = """/shop/?add-to-cart=12 /cart/add?id=3 /en/cart/change?line=1 /post.php?post=4&action=trash /?_wpnonce=ab1
    /checkout/cart/add/product/5/ /posts/12/delete /add-to-cart/7 /cart/?remove_item=a1 /delete.php?id=3
    /admin/blog/5/delete /topics/12/delete /?delete=12 /cart?add=1&id_product=3 /index.php?route=checkout/cart/add"""
READING = """/blog/add-to-cart-buttons /docs/api/cart/add /wiki/Nonce /search?q=nonce /sql-delete.html /help/logout
    /cart /index.php?action=view /2024/05/17/vote /blog/how-to-log-out /api/delete /?s=add-to-cart /layout /checkout
    /?annonce=123"""
LOGOUTS = "/logout /accounts/logout/ /users/sign_out /wp-login.php?action=logout /logout.php?next=/ /?logout=1"


def test_action_urls():
    def actions(paths, signed_in):
        return [path for path in paths.split() if is_action(f"http://h{path}", signed_in=signed_in)]

    assert actions(ACTIONS, False) == ACTIONS.split()
    assert actions(LOGOUTS, True) == LOGOUTS.split()
    assert actions(READING, True) == actions(LOGOUTS, False) == []


def test_action_urls_are_recorded_and_never_requested(serve):
    server = serve({"/": page("/?add-to-cart=1", "/go", "/logout"), "/go": redirect("/cart/add?id=2")})
    server.routes["/sitemap.xml"] = f"{server.url}x?action=trash"
    statuses = by_path(sa.crawl(server.url, cookies={"sid": "1"}, progress=False), "crawl_status")
    skipped = {path for path, status in statuses.items() if status == "skipped_action"}
    assert skipped == {"/?add-to-cart=1", "/logout", "/cart/add?id=2", "/x?action=trash"}
    assert not skipped & set(server.paths)
