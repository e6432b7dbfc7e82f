"""The object that a crawl returns: a thin front over the frames, graph, audit, search and views."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import polars as pl

from siteanalysis.frames import scraping
from siteanalysis.frames.capture import Capture
from siteanalysis.frames.content import Content
from siteanalysis.frames.stats import Stats
from siteanalysis.store.shelf import Store

if TYPE_CHECKING:
    import altair as alt
    from bs4 import BeautifulSoup
    from pydantic import BaseModel

    from siteanalysis.answers.analyst import Analyst, Extraction
    from siteanalysis.answers.answer import Answer
    from siteanalysis.answers.models import Llm
    from siteanalysis.auditing import Auditor, Health, Selection
    from siteanalysis.graph import Graph
    from siteanalysis.graph.analysis import Analysis
    from siteanalysis.retrieval.embedder import Floats
    from siteanalysis.retrieval.retriever import Retriever
    from siteanalysis.views.digest import Digest
    from siteanalysis.views.explorer import Explorer
    from siteanalysis.views.picture import Picture


class Site:
    """One crawl of a website, from `sa.crawl` or `sa.load`. Whatever follows from it is computed on first use."""

    def __init__(self, capture: Capture) -> None:
        self._capture = capture

    def __reduce__(self) -> tuple[type[Self], tuple[Capture]]:
        """Only the crawl is pickled: the rest follows from it, and may hold a key."""
        return type(self), (self._capture,)

    def __repr__(self) -> str:
        return f"Site {self.stats}"

    def _repr_html_(self) -> str:
        from siteanalysis.views.cards import site_html

        return site_html(self._digest)

    # What was crawled

    @property
    def stats(self) -> Stats:
        """The counts of the crawl, and why it ended."""
        return self._capture.stats

    @cached_property
    def pages(self) -> pl.DataFrame:
        """A row for each URL in scope that was requested or refused, in the order of the crawl."""
        return self._capture.pages.drop("id")

    @property
    def links(self) -> pl.DataFrame:
        """A row for each `<a>` or `<area>` on a page."""
        capture = self._capture
        links = capture.scan("links").collect()
        targets = capture.urls[links["target"]]
        return links.with_columns(
            capture.url_of("source"), targets["url"].alias("target"), targets["internal"], targets["malformed"]
        ).select("source", "target", "fragment", "anchor", "nofollow", "internal", "position", "malformed")

    @property
    def headers(self) -> pl.DataFrame:
        """A row for each response header of each page. Cookies are left out."""
        return self._capture.with_urls(self._capture.scan("headers"))

    @property
    def hreflang(self) -> pl.DataFrame:
        """A row for each alternate version that a page names."""
        return self._capture.with_urls(self._capture.scan("hreflang")).with_columns(self._capture.url_of("target"))

    @property
    def sitemap(self) -> pl.DataFrame:
        """A row for each entry of the site's sitemaps."""
        return self._capture.with_urls(self._capture.scan("sitemap"))

    @property
    def resources(self) -> pl.DataFrame:
        """A row for each outside link or asset that `check_external` or `check_assets` asked about."""
        return self._capture.with_urls(self._capture.scan("resources"))

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Add this crawl to a store as its next snapshot, with any embeddings, and return the snapshot's folder."""
        folder, own = Store(path).save(self._capture), self._capture.folder
        if "_retriever" in vars(self) or (own and (own.parent / "embeddings").is_dir()):
            self._retriever.save(folder.parent)
        return folder

    # What the pages say

    def content(self, format: scraping.Format = "text") -> pl.DataFrame:
        """A row for each HTML page that answered 200: `url`, `title` and a column named as the format.

        "text" and "markdown" are the main content, without navigation or the site's template. "html" is the whole page.
        """
        return scraping.content_as(self._capture, self._content, format)

    def soup(self, url: str) -> BeautifulSoup:
        """A crawled page, given its URL or its path. Nothing is fetched, and each call gives a new soup."""
        return scraping.soup_of(self._capture, url)

    def select(self, /, **columns: scraping.Column) -> pl.DataFrame:
        """A row for each HTML page that answered 200: `url`, and a column for each keyword.

        `".price"` is the text of the first match, or null, and `[".tag"]` lists every match. A selector that ends in
        `::attr(name)` takes an attribute, in `::url(name)` an attribute as an absolute URL, and in `::html` the markup.
        A function is called with each page's BeautifulSoup.
        """
        return scraping.select_columns(self._capture, columns)

    @property
    def headings(self) -> pl.DataFrame:
        """A row for each `<h1>` to `<h6>` on a page."""
        return self._capture.with_urls(self._content.headings)

    @property
    def images(self) -> pl.DataFrame:
        """A row for each `<img>` on a page. `alt` is null where the attribute is missing."""
        return self._capture.with_urls(self._content.images)

    @property
    def structured_data(self) -> pl.DataFrame:
        """A row for each JSON-LD or microdata item on a page, and for each JSON-LD script that does not parse."""
        return self._capture.with_urls(self._content.structured_data)

    # The link graph and the audit

    @cached_property
    def graph(self) -> Graph:
        """The pages and links as a graph, with ranks and findings. Changing it leaves the site's frames as they are."""
        from siteanalysis.graph import Graph

        return Graph(self._analysis)

    def audit(self, checks: Selection = None, *, per_page: bool = False) -> pl.DataFrame:
        """A row for each finding, worst first: `url`, `check`, `severity`, `detail` (the evidence) and `fix`.

        A fault that many pages share is one finding: `pages` counts them and `url` is the highest-ranked. With
        `per_page`, each of them has a row, under the same `finding` number. `target` is the other URL concerned.

        `checks` is one of these, or a list: a name, category or severity from `sa.checks()`; "all"; or a check of your
        own, as an `sa.Check`, a Polars expression on `graph.nodes`, or a function from the site to a frame with `url`.
        """
        return self._auditor.findings(checks, per_page).table()

    def audit_summary(self, checks: Selection = None) -> pl.DataFrame:
        """A row for each check that fired, by severity and then by `pagerank`, the share held by the pages hit."""
        return self._auditor.findings(checks).summary()

    @property
    def health(self) -> Health:
        """A float from 0 to 100: the mean score of the pages, each lowered by the checks that hit it.

        Its `note` says so if the crawl was cut short, or if no page could be read, which scores 0.
        """
        return self._auditor.health

    # Search and answers

    @property
    def chunks(self) -> pl.DataFrame:
        """A row for each distinct piece of text that is searched, cut at headings to fit the model."""
        return self._retriever.chunks

    def search(self, query: str, k: int = 5, where: pl.Expr | None = None) -> pl.DataFrame:
        """A row for each of the k passages that match best, among the pages that `where` keeps of `pages`."""
        return self._retriever.search(query, k, where)

    def use_model(self, model: Any) -> Self:
        """Choose the embedding model of later calls, without embedding anything yet.

        `model` is a sentence-transformers name or folder, "openai/<model>", "ollama/<model>", a dict of `model`,
        `api_key` and `base_url`, an object with `encode(texts)`, or a function from texts to vectors.
        """
        self._retriever.use(model)
        return self

    def index(self, model: Any = None, *, executor: Executor | None = None, progress: bool = True) -> Self:
        """Embed every chunk for later calls to use, on `executor` if one is given. `model` is as in `use_model`.

        What was finished before an interrupt is kept, in the crawl's store too if it has one.
        """
        self._retriever.build_index(model, executor, progress)
        return self

    def embeddings(self, *, progress: bool = True) -> Floats:
        """A unit vector for each row of `chunks`, read-only. This indexes the whole site."""
        return self._retriever.build_index(progress=progress).vectors

    def embed(self, queries: str | Iterable[str]) -> Floats:
        """The unit vector of a query, or a row for each of several: `site.embeddings() @ vector` gives cosines."""
        return self._retriever.embed(queries)

    def topics(self, n: int | None = None) -> pl.DataFrame:
        """A row for each page with content: its `topic` (0 is the largest of at most n), `label`, and `x` and `y`."""
        return self._retriever.topics(n)

    def similar(self, url: str, k: int = 10) -> pl.DataFrame:
        """A row for each of the k pages closest in meaning to this URL or path."""
        return self._retriever.similar(url, k)

    def suggest_links(self, k: int = 20) -> pl.DataFrame:
        """A row for each of k links to add: to a weakly linked page, from a passage on the same subject."""
        return self._retriever.suggest_links(k)

    def ask(
        self,
        question: str,
        llm: Llm | None = None,
        schema: type[BaseModel] | None = None,
        *,
        k: int | None = None,
        where: pl.Expr | None = None,
        after: Answer | None = None,
        stream: Callable[[str], object] | None = None,
    ) -> Answer:
        """Answer a question from the `k` passages that match it best, or say "No answer".

        With no `llm` the text is the site's own sentences, and nothing leaves the machine. `llm` is "provider/model",
        a dict such as `{"model": "openai/gpt-4o", "api_key": ..., "base_url": ...}`, or a function from prompt to
        reply. With a Pydantic `schema`, `data` is its instance. `where` is an expression on `pages`, `after` is the
        answer that this question follows up, and `stream` is called with each piece of the text as it arrives.
        """
        return self._analyst.ask(question, llm, schema, k, where, after, stream)

    def extract(
        self,
        schema: type[BaseModel],
        prompt: str | None = None,
        llm: Llm | None = None,
        where: pl.Expr | None = None,
        *,
        key: str | Sequence[str] | None = None,
        max_calls: int | None = 200,
        progress: bool = True,
    ) -> pl.DataFrame:
        """A row for each item that `llm` finds on the pages that `where` keeps: the schema's fields and `source_url`.

        An item on several pages is one row, with them all in `source_urls`; `key` names the fields that identify one.
        Finished pages are kept, in the store if there is one, so a second run reads only the rest. A job of more than
        `max_calls` is refused before it starts. Pages that fail give a warning, and `extraction` lists them.
        """
        return self._analyst.extract(schema, prompt, llm, where, key, max_calls, progress)

    @property
    def extraction(self) -> Extraction | None:
        """How the latest `extract` went: the number of `pages`, a frame of those that `failed`, and the `usage`."""
        return self._analyst.extraction

    # Pictures, widgets and the report

    def plot(
        self,
        kind: str = "links",
        around: str | None = None,
        *,
        size: str = "pagerank",
        color: str | None = None,
        group: str | None = "auto",
        navigation: bool = False,
        max_nodes: int = 150,
        height: int = 520,
    ) -> Picture:
        """Draw the "links", the crawl "tree", the "folders", or the neighbourhood `around` a page's URL or path.

        `size` is a numeric column of `graph.nodes`. `color` is "folder", "status", "depth", "community", "topic" or
        another column; by default the folder, unless the site has only one. The link graph leaves out site-wide
        `navigation`, and past `max_nodes` pages it draws a node for each `group`: "folder" or "community", or None
        for the highest-ranked pages. The picture says what it left out.
        """
        from siteanalysis.views.picture import draw

        return draw(
            self._analysis,
            kind,
            around,
            size=size,
            color=color,
            group=group,
            navigation=navigation,
            topics=self.topics,
            max_nodes=max_nodes,
            height=height,
        )

    def chart(self, name: str) -> alt.Chart:
        """An Altair chart of "depth", "status", "response_time", "pagerank", "findings" or "topics"."""
        from siteanalysis.views.charts import build

        return build(self._digest, name)

    def explore(
        self, tab: str | None = None, *, url: str | None = None, llm: Llm | None = None, earlier: Site | None = None
    ) -> Explorer:
        """Widgets for Jupyter. The result's `selection` is a frame of the rows that the open tab shows.

        `tab` shows one alone: "overview", "pages", "page", "graph", "audit", "ask" or "changes". `url` is the page to
        open, `llm` the model that answers, and `earlier` the crawl to compare with in place of the store's snapshots.
        """
        from siteanalysis.views.explorer import Explorer

        return Explorer(self._digest, tab, url, llm, earlier)

    def report(self, path: str | os.PathLike[str], *, earlier: Site | None = None) -> Path:
        """Write one HTML file that needs no network: the summary, findings, link graph and leading pages.

        It lists the changes since `earlier`, or since the previous snapshot if the site has a store.
        """
        from siteanalysis.views.reporting import write_report

        return write_report(self._digest, path, earlier)

    # The parts that do the work. Each is imported when first needed, so that a crawl does not pay for them.

    @cached_property
    def _content(self) -> Content:
        return Content(self._capture)

    @cached_property
    def _analysis(self) -> Analysis:
        from siteanalysis.graph.analysis import Analysis
        from siteanalysis.graph.likeness import Texts

        return Analysis(self._capture, Texts(self._content))

    @cached_property
    def _auditor(self) -> Auditor:
        from siteanalysis.auditing import Auditor

        return Auditor(self, self._capture, self._content, self._analysis)

    @cached_property
    def _retriever(self) -> Retriever:
        from siteanalysis.retrieval.retriever import Retriever

        return Retriever(self._capture, self._content, lambda: self._analysis)

    @cached_property
    def _analyst(self) -> Analyst:
        from siteanalysis.answers.analyst import Analyst

        return Analyst(self._capture, self._content, lambda: self._retriever)

    @cached_property
    def _digest(self) -> Digest:
        from siteanalysis.views.digest import Digest

        return Digest(self)


def search(
    sites: Iterable[Site] | Mapping[str, Site], query: str, k: int = 5, where: pl.Expr | None = None
) -> pl.DataFrame:
    """A row for each of the k best passages of each site, best first. `site` is its key in a dict, or its seed URL."""
    from siteanalysis.retrieval.retriever import compare

    return compare(sites, query, k, where)
