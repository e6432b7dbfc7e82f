import json

import polars as pl
import pytest
from bs4 import BeautifulSoup
from serving import Reply, page

import siteanalysis as sa
from siteanalysis.frames import bodies, content
from siteanalysis.parsing.reading import main_text

BANNER = "Welcome to the works, where every kettle has been made by hand since the flood."
LEGAL = "All prices include tax, and nothing on these pages is an offer of any kind."


def prose(seed, words=40):
    return " ".join(f"w{seed}x{n}" for n in range(words)) + "."


@pytest.fixture
def site_of(crawl):
    """Crawls pages with the given bodies, of which the first is the home page."""

    def build(*texts, head=""):
        paths = ["/", *(f"/{n}" for n in range(1, len(texts)))]
        links = "".join(f'<a href="{path}"></a>' for path in paths)
        return crawl({path: page(body=text + links, head=head) for path, text in zip(paths, texts, strict=True)})

    return build


@pytest.mark.parametrize(
    "extra",
    [
        "<nav><a href='/'>Noise</a></nav>",
        f"<footer>Noise {prose(2, 400)}</footer>",
        f"<aside>Noise {prose(2, 400)}</aside>",
        "<div class='cookieBanner'>Noise</div>",
        "<div id='sidebar'>Noise</div>",
        "<div hidden>Noise</div><script>Noise</script><button>Noise</button>",
        "<div><h2>Related posts</h2><p>Noise</p></div>",
    ],
)
def test_surroundings_are_left_out(extra):
    assert main_text(f"<h1>Title<a href='#t'>¶</a></h1><p>{prose(1)}</p>{extra}") == f"Title\n{prose(1)}"


@pytest.mark.parametrize(
    "markup",
    [
        "<section id='cookies'><h2>Kept</h2></section>",
        "<div class='admonition-about-sharing admonition'>Kept</div>",
        "<aside class='footnote'>Kept</aside>",
        "<div role='tabpanel' hidden>Kept</div>",
        "<p class='meta'>Kept</p>",
        f"<div class='comment'>Kept {prose(2)}</div><div class='comment'>{prose(3)}</div>",
    ],
)
def test_content_with_a_misleading_name_is_kept(markup):
    assert "Kept" in main_text(f"<h1>Title</h1><p>{prose(1)}</p>{markup}")


def test_lists_tables_and_code_survive_in_text_and_markdown(site_of):
    site = site_of(
        "<nav>Menu</nav><main><h1 id='top'>Kettle</h1><ul><li><span>Steel</span><ul><li><span>Lid</span></ul></ul>"
        "<table><tr><th>Size<th>Price<tr><td><p>1 l</p><td>$5</table><pre>if hot:\n    pour('&lt;b>')</pre>"
        "<p>See <a href='care#rust'>care</a> of &lt;script> tags.</p></main>"
    )
    assert site.content()["text"].item() == (
        "Kettle\nSteel\nLid\nSize | Price\n1 l | $5\nif hot:\n    pour('<b>')\nSee care of <script> tags."
    )
    markdown = site.content("markdown")["markdown"].item()
    for part in ("# Kettle", "- Steel", "  - Lid", "| 1 l | $5 |", "```\nif hot:\n    pour('<b>')\n```"):
        assert part in markdown
    assert f"[care]({site.stats.seed_url}care#rust)" in markdown
    assert "Menu" not in markdown and "<script>" not in markdown
    blocks = site._content.blocks.filter("main")
    assert blocks["kind"].to_list() == ["heading", "item", "item", "row", "row", "code", "paragraph"]
    assert set(blocks["fragment"]) == {"top"}


@pytest.mark.parametrize("words", [6, 80])
def test_an_unmarked_template_goes_and_recurring_content_stays(site_of, words, monkeypatch):
    monkeypatch.setattr(bodies, "TASK_BYTES", 100)
    monkeypatch.setattr(content, "BATCH_BLOCKS", 5)
    own = [
        f"<h1>Page {n}</h1><p>{prose(n, words)}</p><h2>Parameters</h2><pre>run()</pre><p>$5.00</p>" for n in range(3)
    ]
    site = site_of(*(f"<div>{BANNER}</div>{body}<div>{LEGAL}</div>" for body in [*own, own[0]]))
    expected = [f"Page {n}\n{prose(n, words)}\nParameters\nrun()\n$5.00" for n in (0, 1, 2, 0)]
    assert site.content()["text"].to_list() == expected
    assert not site.content("markdown")["markdown"].str.contains_any([BANNER, LEGAL]).any()


def test_near_duplicates_keep_their_shared_paragraphs(site_of):
    copies = [f"<main><h1>Town {n}</h1><p>Call {n}.</p><p>{prose('same')}</p></main>" for n in range(12)]
    assert site_of(*copies).content()["text"].str.contains(prose("same"), literal=True).all()


def test_a_post_quoted_on_list_pages_stays_everywhere(site_of):
    lists = [f"<h1>Tag {n}</h1><h2>Post</h2><p>{prose(1)}</p>" for n in range(4)]
    site = site_of("<h1>Home</h1>", f"<h1>Post</h1><p>{prose(1)}</p>", *lists)
    assert site.content()["text"][1:].str.contains(prose(1), literal=True).all()


def test_a_page_of_nothing_but_template_is_not_emptied(site_of):
    site = site_of(*(f"<p>{BANNER}</p><p>{prose(n)}</p>" for n in range(4)), f"<p>{BANNER}</p>")
    assert site._content.text.select("text", "own_words").rows()[-2:] == [(prose(3), 40), (BANNER, 0)]


def test_japanese_words_are_counted(site_of):
    assert site_of("<p>今日は天気がとても良いので公園へ行きます</p>")._content.text["words"].item() == 10


@pytest.mark.parametrize("tag", ["div", "span", "blockquote", "h2><div", "div itemscope itemprop=a"])
def test_deep_nesting(site_of, tag):
    site = site_of(f"<{tag}>" * 3000 + "Bottom")
    assert site.content()["text"].item() == site.content("markdown")["markdown"].item() == "Bottom"
    assert site.select(a="body", b=lambda soup: soup.body).row(0)[1:] == ("Bottom", "Bottom")


def test_no_html_pages_give_empty_frames_with_columns(crawl):
    site = crawl({"/": Reply("{}", type="application/json")})
    for format in ("text", "markdown", "html"):
        assert site.content(format).shape == (0, 3)
    assert site.select(a="p", b=["p"], c=len).shape == (0, 4)
    assert site.images.is_empty() and site._content.blocks.is_empty()
    with pytest.raises(ValueError, match="application/json"):
        site.soup("/")


def test_inventory(site_of):
    site = site_of(
        "<header><h1><img src='logo.png' alt='Acme' width='40px' height='50%'></h1></header><img data-src='/b.png'>"
        "<svg><title>Icon</title></svg><a name='old'></a><p id='new' itemscope itemtype='https://schema.org/Offer'>"
        "<b itemprop='price'>5</b></p>",
        head='<script type="application/ld+json">{"@graph": [{"@type": "Shop"}]}</script>'
        '<script type="application/ld+json">{oops</script>',
    )
    url = site.stats.seed_url
    assert site.images.drop("url").rows() == [
        (f"{url}logo.png", "Acme", 40, None, None, "header"),
        (f"{url}b.png", None, None, None, None, "content"),
    ]
    assert site.headings.rows() == [(url, 1, "Acme")]
    data = site.structured_data
    assert data.select("type", pl.col("error").is_not_null()).rows() == [
        ("Shop", False),
        (None, True),
        ("Offer", False),
    ]
    assert json.loads(data["data"][2]) == {"@type": "Offer", "price": "5"}
    assert site._content.ids["name"].to_list() == ["old", "new"]
    assert site._content.facts["titles"].item() == 1


def test_selectors_agree_with_beautifulsoup(demo):
    table = demo.select(links=["a::attr(href)"], title="title", again=lambda soup: soup.title)
    for row, html in zip(table.iter_rows(named=True), demo.content("html")["html"], strict=True):
        assert row["links"] == [a["href"] for a in BeautifulSoup(html, "html.parser").select("a[href]")]
        assert row["title"] == row["again"]
    assert table.height > 20


def test_select_endings_and_missing_values(site_of):
    site = site_of("<p>None</p>", "<div class='x'><p>A</p><p><a href='b#c'>B</a></p></div>")
    table = site.select(text=".x", url_=".x a::url(href)", html=".x p::html", n=lambda soup: soup.div and [1.5])
    assert table.drop("url").rows() == [(None,) * 4, ("A B", f"{site.stats.seed_url}b#c", "<p>A</p>", [1.5])]


@pytest.mark.parametrize("selector", ["", "a[href", "p >", "a::atr(href)", "//div"])
def test_a_bad_selector_is_named(demo, selector):
    with pytest.raises(ValueError, match="price="):
        demo.select(price=selector)


def test_text_too_large_for_memory_gives_the_same_results(demo, monkeypatch):
    expected = demo.content(), demo.graph.nodes, demo.audit()
    monkeypatch.setattr("siteanalysis.frames.content.BATCH_BLOCKS", 1)
    monkeypatch.setattr("siteanalysis.frames.bodies.TASK_BYTES", 50_000)
    monkeypatch.setattr("siteanalysis.frames.batches.KEEP_BYTES", 0)
    site = sa.Site(demo._capture)
    for frame, same in zip((site.content(), site.graph.nodes, site.audit()), expected, strict=True):
        assert frame.equals(same)
