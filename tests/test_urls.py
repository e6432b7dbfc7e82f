import pytest
from ada_url import join_url
from hypothesis import given, settings
from hypothesis import strategies as st
from serving import page

import siteanalysis as sa
from siteanalysis import urls
from siteanalysis.crawling.options import Options
from siteanalysis.crawling.scope import Scope
from siteanalysis.parsing.page import read_page

PIECES = ["a", "B.html", "..", ".", "/", "//", "../", "?", "#", "x=1", "&", "%c3%a9", "é", " ", "\\", ":", "-", "@"]
hrefs = st.lists(st.sampled_from([*PIECES, "http:", "https://h", "%2e", "\n", "utm_source=m"]), max_size=7).map("".join)
bases = st.sampled_from(["http://h/", "http://h/a", "https://h:8443/a/b/", "http://h/a/b/c?q=/x/y", "http://h//a//"])


@pytest.mark.parametrize("href", ["/a#x", "/a?utm_source=m", "HTTP://HOST:80/a", "/b/../a", " /a ", "//u:p@host/a?"])
def test_spellings_of_one_url(href):
    assert urls.resolve("http://host/x/", href) == "http://host/a"


def test_escapes_have_one_spelling():
    assert {urls.resolve("http://h/", href) for href in ["/é", "/%C3%A9", "/%c3%a9"]} == {"http://h/%C3%A9"}


def test_what_servers_may_tell_apart_is_kept():
    different = ["/a", "/a/", "/A", "/a?page=2", "/a?page=3", "/a?x=1&y=2", "/a?y=2&x=1", "/a&b", "/a%26b"]
    assert len({urls.resolve("http://h/", href) for href in different}) == len(different)


@settings(max_examples=1500)
@given(bases, hrefs)
def test_shortcuts_agree_with_the_url_standard(base, href):
    try:
        expected = urls.normalize(join_url(base, href))
    except ValueError:
        expected = None
    assert urls.resolve(base, href) == expected
    if expected:
        found = read_page(base, f'<a href="{href.replace("&", "&amp;")}">x</a>'.encode(), [])
        assert found.links.targets == [expected]


@given(bases, hrefs)
def test_normalizing_twice_changes_nothing(base, href):
    url = urls.resolve(base, href)
    if url and urls.is_web(url):
        assert urls.normalize(url) == url


@given(bases, hrefs)
def test_scopes_nest(base, href):
    url = urls.resolve(base, href) or "mailto:"
    inside = [url in Scope(Options(scope=scope), [base]) for scope in ("folder", "host", "subdomains", "any")]
    assert inside == sorted(inside)


@pytest.mark.parametrize(
    ("scope", "url", "inside"),
    [
        ("host", "http://www.example.com/x", True),
        ("host", "https://example.com:8443/x", False),
        ("host", "https://blog.example.com/", False),
        ("subdomains", "https://blog.example.com/", True),
        ("subdomains", "https://notexample.com/", False),
        ("subdomains", "https://example.com.example.org/", False),
        ("folder", "https://example.com/docs/a", True),
        ("folder", "https://example.com/docs", True),
        ("folder", "https://example.com/docs-old/a", False),
        ("any", "https://example.org/", True),
        ("any", "ftp://example.com/", False),
    ],
)
def test_scope(scope, url, inside):
    for seed in ("/docs", "/docs/", "/docs/intro.html"):
        assert (url in Scope(Options(scope=scope), [f"https://example.com{seed}"])) is inside


def test_base_href(serve):
    server = serve({"/a/b/": page("products/x", head='<base href="/">')})
    assert sa.crawl(f"{server.url}a/b/", progress=False).links["target"].to_list() == [f"{server.url}products/x"]
