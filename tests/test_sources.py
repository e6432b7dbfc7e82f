import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from serving import by_path, page, redirect

import siteanalysis as sa
from siteanalysis.crawling.source import read_source


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return root


@pytest.mark.parametrize(
    ("text", "seed"),
    [
        (" Example.com ", "https://example.com/"),
        ("example.com/docs?x=1", "https://example.com/docs?x=1"),
        ("bücher.example", "https://xn--bcher-kva.example/"),
        ("localhost:8000", "http://localhost:8000/"),
        ("intranet:8443/a", "https://intranet:8443/a"),
    ],
)
def test_bare_hosts(text, seed):
    assert read_source(text).seeds == [seed]


@pytest.mark.parametrize(
    "source", ["no such place", "./missing", "missing", "page.html", "ftp://h/", "http://", ["x y"]]
)
def test_a_source_that_is_neither_url_nor_folder(source):
    with pytest.raises(ValueError, match="neither a web address nor a folder") as raised:
        sa.crawl(source)
    assert (source if isinstance(source, str) else source[0]) in str(raised.value)


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"max_page": 3}, TypeError, "did you mean 'max_pages'"),
        ({"depth": -1}, ValueError, "depth=-1 must be a whole number, 0 or more"),
        ({"max_pages": "10"}, TypeError, "max_pages='10'"),
        ({"max_pages": 2.5}, TypeError, "max_pages=2.5"),
        ({"delay": float("nan")}, ValueError, "delay=nan"),
        ({"scope": "domain"}, ValueError, "'subdomains'"),
        ({"include": ["*.html"]}, ValueError, r"'\*.html' is not a regular expression"),
        ({"robots": "no"}, TypeError, "True or False"),
        ({"headers": {"X": "a\r\nb: c"}}, ValueError, "one line"),
        ({"auth": "me:word"}, TypeError, "pair"),
        ({"proxy": "socks5://h:1"}, ValueError, "http or https"),
        ({"storage_state": "missing.json"}, FileNotFoundError, "missing.json"),
    ],
)
def test_a_wrong_option_raises_at_once(options, error, words):
    with pytest.raises(error, match=words):
        sa.Crawler(**options)


def test_numbers_from_frames_are_numbers():
    assert sa.Crawler(max_pages=np.int64(7), delay=np.float32(0.5)).options.max_pages == 7


def test_a_list_is_checked_and_not_spidered(serve):
    moved = serve({"/new": page("/unlisted")})
    first, second = serve({"/a": page("/unlisted"), "/old": redirect(f"{moved.url}new")}), serve({"/b": page()})
    given = [
        f" {first.url}a\n",
        "",
        None,
        f"{second.host}/b",
        f"{first.url}a#again",
        f"{first.url}old",
        f"{second.url}c",
    ]
    site = sa.crawl(pl.Series(given), progress=False)
    assert by_path(site, "final_status") == {"/a": 200, "/b": 200, "/old": 200, "/c": 404, "/new": 200}
    assert (site.stats.stop_reason, set(site.pages["depth"])) == ("complete", {0})
    assert "/unlisted" in by_path(sa.crawl(given, depth=1, progress=False))


def test_a_list_has_no_page_limit(serve):
    server = serve(lambda request: page() if request.path[1:].isdecimal() else None)
    assert sa.crawl([f"{server.url}{n}" for n in range(510)], progress=False).stats.pages_fetched == 510


def test_a_folder_is_a_site_and_nothing_outside_it_is_read(tmp_path):
    write(tmp_path, {"secret.html": page(title="Secret")})
    escapes = ["../secret.html", "%2e%2e%2fsecret.html", "link.html", (tmp_path / "secret.html").as_uri()]
    files = {"index.html": page("docs/", "/about", "a b.html", "logo.png", "gone.html", *escapes), "logo.png": b"x"}
    files |= {name: page("/", title=name) for name in ("docs/index.html", "about.html", "a b.html", "lonely.html")}
    root = write(tmp_path / "site", files)
    (root / "link.html").symlink_to(tmp_path / "secret.html")
    site = sa.crawl(root, progress=False)
    working = [path for path, status in by_path(site, "status").items() if status == 200]
    assert working == ["/index.html", "/docs/index.html", "/about.html", "/a%20b.html", "/logo.png", "/lonely.html"]
    assert "Secret" not in site.pages["title"]
    assert site.graph.orphans()["url"].to_list() == ["http://folder.invalid/lonely.html"]
    assert_frame_equal(sa.crawl(str(root), progress=False).pages, site.pages)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("cp1252"),
        lambda text: f'<meta charset="windows-1252">{text}'.encode("cp1252"),
    ],
)
def test_a_folder_as_windows_saves_it(tmp_path, save):
    home = "<title>Café</title>\n<p>Crème\nbrûlée <a href='Docs\\Page.HTM'>Señor</a>"
    clean = sa.crawl(write(tmp_path / "a", {"index.html": home, "Docs/Page.HTM": page()}), progress=False)
    saved = sa.crawl(write(tmp_path / "b", {"INDEX.HTML": save(home), "docs/page.htm": page()}), progress=False)
    columns = ["status", "depth", "title", "content_hash"]
    assert_frame_equal(saved.pages.select(columns), clean.pages.select(columns))
    assert saved.content()["text"].to_list() == clean.content()["text"].to_list()


def test_a_folder_without_pages(tmp_path):
    with pytest.raises(ValueError, match="no HTML files"):
        sa.crawl(tmp_path)
