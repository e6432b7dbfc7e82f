import gzip

import pytest
from serving import Reply, by_path, page

import siteanalysis as sa

URLSET = """<?xml version="1.0"?><urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">
<!-- <url><loc>{0}commented</loc></url> -->
<url><lastmod>2024-05-17</lastmod><loc> {0}x?a=1&amp;copy=2 </loc><image:loc>{0}i.png</image:loc></url></urlset>"""
FORMS = {
    "xml": lambda root: URLSET.format(root),
    "bare ampersand": lambda root: "\n " + URLSET.format(root).replace("&amp;", "&"),
    "utf-16": lambda root: URLSET.format(root).encode("utf-16"),
    "gzip": lambda root: gzip.compress(URLSET.format(root).encode()),
    "gzip and text": lambda root: gzip.compress(URLSET.format(root).encode()) + b"<!-- cached -->",
    "prefix and cdata": lambda root: (
        f"<s:urlset><s:url><s:loc><![CDATA[{root}x?a=1&copy=2]]></s:loc></s:url></s:urlset>"
    ),
    "text": lambda root: f"\ufeff{root}x?a=1&copy=2\r\n\r\n",
    "rss": lambda root: f"<rss><channel><link>{root}no</link><item><link>{root}x?a=1&amp;copy=2</link></item>",
    "atom": lambda root: f'<feed><link href="{root}no"/><entry><link href="{root}x?a=1&amp;copy=2"/></entry></feed>',
}


def index(*locations):
    return f"<sitemapindex>{''.join(f'<sitemap><loc>{each}</loc></sitemap>' for each in locations)}</sitemapindex>"


@pytest.mark.parametrize("form", FORMS)
def test_forms(serve, form):
    server = serve({"/": page("/a"), "/a": page(), "/robots.txt": "Sitemap: /map.xml.gz"})
    server.routes["/map.xml.gz"] = Reply(FORMS[form](server.url), type="application/octet-stream")
    site = sa.crawl(server.url, progress=False)
    assert by_path(site, "in_sitemap") == {"/": False, "/a": False, "/x?a=1&copy=2": True}
    assert site.pages["depth"].to_list() == [0, 1, None]


def test_an_index_that_lists_itself_an_error_page_and_another_host(serve):
    other, server = serve({}), serve({"/": page(), "/error.xml": "<!DOCTYPE html><title>Oops</title>"})
    root = server.url
    server.routes["/sitemap.xml"] = index(
        f"{root}sitemap.xml", f"{root}error.xml", f"{other.url}s.xml", f"{root}ok.xml"
    )
    server.routes["/ok.xml"] = URLSET.format(root)
    site = sa.crawl(root, allow_hosts=other.host, progress=False)
    assert (server.paths.count("/sitemap.xml"), other.paths) == (1, [])
    assert site.sitemap.rows() == [(f"{root}x?a=1&copy=2", f"{root}ok.xml", "2024-05-17")]
    assert "error.xml was skipped: it is an HTML page" in str(site.stats)
    assert "outside the site's hosts" in str(site.stats)


def test_sitemap_urls_wait_for_a_crawl_without_depth(serve):
    server = serve({"/": page()})
    server.routes["/sitemap.xml"] = f"{server.url}\n{server.url}x"
    assert by_path(sa.crawl(server.url, depth=5, progress=False), "in_sitemap") == {"/": True}
    assert by_path(sa.crawl(server.url, sitemaps=False, progress=False), "in_sitemap") == {"/": False}


def test_a_short_crawl_reads_only_some_of_many_sitemaps_and_does_not_guess(serve):
    server = serve({"/": page("/0")})
    server.routes |= {f"/{n}.txt": f"{server.url}{n}" for n in range(100)}
    server.routes["/sitemap.xml"] = index(*(f"{server.url}{n}.txt" for n in range(100)))
    site = sa.crawl(server.url, max_pages=2, progress=False)
    assert by_path(site, "in_sitemap") == {"/": None, "/0": True}
    assert len(server.paths) < 30
