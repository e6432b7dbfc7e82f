"""The views as a user meets them: in a real JupyterLab, in Chromium."""

import json
from threading import Event

import lab
import model_servers
import pytest
from hostile import ATTACK, hostile_site
from serving import page as html_page

expect = pytest.importorskip("playwright.sync_api").expect
pytest.importorskip("jupyterlab")
pytestmark = pytest.mark.skipif(lab.CHROMIUM is None, reason="needs chromium on PATH")


@pytest.fixture(scope="module")
def browser():
    with lab.chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def opened(browser, tmp_path_factory):
    with lab.Lab(tmp_path_factory.mktemp("lab")) as server:
        notebook = server.notebook(lab.new_page(browser))
        notebook.run("import siteanalysis as sa")
        yield notebook
        notebook.page.close()


@pytest.fixture
def notebook(opened):
    opened.clear()
    yield opened
    assert not lab.outside(opened.page.requests)
    assert opened.page.evaluate("window.attacked") is None


def drawn(output):
    """The canvas of a picture, once it has more on it than a few stray pixels."""
    frame = output.frame_locator("iframe")
    frame.locator("body[data-drawn]").wait_for()
    canvas = frame.locator("canvas")
    canvas.element_handle().owner_frame().wait_for_function(
        """() => {
            const canvas = document.querySelector("canvas");
            const pixels = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
            return pixels.filter(Boolean).length > 2000;
        }"""
    )
    return canvas


def place_of(canvas, ending):
    """Where the node whose URL has that ending is drawn."""
    return canvas.evaluate(
        """(_, ending) => {
            const [{id}] = network.body.data.nodes.get({filter: (node) => node.url.endsWith(ending)});
            return network.canvasToDOM(network.getPosition(id));
        }""",
        ending,
    )


def test_from_the_form_to_a_citation(notebook):
    output = notebook.run("form = sa.explore(); form")
    output.get_by_text("try the demo site").click()
    expect(output.locator(".sa-head")).to_contain_text("complete crawl")

    output.get_by_role("tab", name="Pages").click()
    output.get_by_placeholder("Filter by URL or title").fill("api rotate")
    expect(output.locator(".sa-pager")).to_have_text("1 page")
    expect(notebook.run("form.selection['url'].item()")).to_contain_text("/docs/api/keys/")
    output.get_by_role("button", name="/docs/api/keys/").click()
    expect(output.locator(".sa-text")).to_contain_text("24 hours")

    output.get_by_role("tab", name="Graph").click()
    canvas = drawn(output)
    canvas.dblclick(position=place_of(canvas, "/pricing/"))
    expect(output.get_by_role("heading", name="Pricing")).to_be_visible()

    output.get_by_role("tab", name="Search and Ask").click()
    output.get_by_placeholder("Ask a question").fill("How long do the batteries last?")
    output.get_by_role("button", name="Ask", exact=True).click()
    passage = output.locator(".sa-source blockquote").first
    expect(output.locator(".sa-quote")).to_be_visible()
    expect(passage).to_be_hidden()
    output.get_by_title("Show the passage").click()
    expect(passage).to_be_visible()
    expect(passage).to_contain_text("three years")
    source = notebook.run("print(form.selection['title'][0])").inner_text().strip()
    output.get_by_role("button", name="Inspect the stored page").click()
    expect(output.get_by_role("heading", name=source)).to_be_visible()


def test_stop_ends_a_crawl_that_would_not_end(notebook, serve):
    release = Event()
    routes = {"/": html_page("/a", "/stuck"), "/a": html_page(), "/stuck": lambda _: release.wait() and None}
    try:
        output = notebook.run("form = sa.explore(timeout=600); form")
        output.get_by_placeholder("https://example.com").fill(serve(routes).url)
        output.get_by_role("button", name="Crawl", exact=True).click()
        expect(output.locator(".sa-progress")).to_contain_text("Crawled 2 of 3 URLs")
        expect(notebook.run("6 * 7")).to_contain_text("42")  # the kernel is free meanwhile
        output.get_by_role("button", name="Stop").click()
        expect(output.locator(".sa-note").first).to_contain_text("Saw 2 of about 3 URLs")
        expect(output.get_by_role("button", name="Crawl", exact=True)).to_be_enabled()
    finally:
        release.set()


def test_an_answer_streams_in(notebook, serve):
    pytest.importorskip("pydantic_ai")
    release = Event()

    def pausing_model(request):
        request.rfile.read(int(request.headers["Content-Length"]))
        request.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nConnection: close\r\n\r\n")
        _, events = model_servers.openai("Within 45 days of delivery, for a full refund [1].", "gpt-4o")
        for number, event in enumerate(events):
            if number == len(events) // 2:
                release.wait()
            request.wfile.write(f"data: {json.dumps(event)}\n\n".encode())
        return ...

    try:
        llm = model_servers.config(serve(pausing_model))
        output = notebook.run(f"sa.crawl(sa.demo_site(), progress=False).explore('ask', llm={llm!r})")
        output.get_by_placeholder("Ask a question").fill("Can I return a device?")
        output.get_by_placeholder("Ask a question").press("Enter")
        expect(output.locator(".sa-reply")).to_contain_text("Within")
        expect(output.locator(".sa-reply")).not_to_contain_text("refund")
    finally:
        release.set()
    expect(output.locator(".sa-reply")).to_contain_text("for a full refund")
    expect(output.get_by_title("Show the passage")).to_be_visible()


def test_markup_stays_text_in_cards_tooltips_and_charts(notebook, serve):
    card = notebook.run(f"site = sa.crawl({serve(hostile_site()).url!r})")
    expect(card.locator("h3")).to_have_text(ATTACK)

    reply = f"It costs $5 or $7. {ATTACK} [1]"
    answer = notebook.run(f"site.ask('What does the gadget cost?', llm=lambda prompt: {reply!r})")
    answer.get_by_title("Show the passage").click()
    expect(answer.locator("blockquote").first).to_be_visible()

    picture = notebook.run("site.plot()")
    canvas = drawn(picture)
    canvas.hover(position=place_of(canvas, "/other"))
    expect(picture.frame_locator("iframe").locator(".vis-tooltip")).to_contain_text(ATTACK)

    expect(notebook.run("site.chart('pagerank')").locator(".vega-embed .marks")).to_be_visible()
    expect(answer.locator(".sa-reply")).to_contain_text(f"It costs $5 or $7. {ATTACK}")  # and is no formula


def test_the_views_follow_the_theme(notebook):
    card = notebook.run("sa.crawl(sa.demo_site(), depth=0, progress=False)").locator(".sa-card")
    expect(card).to_have_css("background-color", "rgb(255, 255, 255)")
    notebook.page.emulate_media(color_scheme="dark")
    expect(card).to_have_css("background-color", "rgb(17, 17, 17)")
    expect(card.locator("h3")).to_have_css("color", "rgb(255, 255, 255)")


@pytest.mark.parametrize("is_hostile", [False, True])
def test_the_report_opens_with_no_request_and_no_error(browser, demo, crawl, tmp_path, is_hostile):
    report = (crawl(hostile_site()) if is_hostile else demo).report(tmp_path / "report.html").as_uri()
    page = lab.new_page(browser)
    page.goto(report)
    page.locator("iframe").scroll_into_view_if_needed()
    drawn(page)
    expect(page.locator(".sa-check").first).to_contain_text("error")
    assert (page.requests, page.errors, page.evaluate("window.attacked")) == ([report], [], None)
    page.close()
