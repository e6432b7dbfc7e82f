"""Crawl, read and answer in one call, with the interface of ScrapeGraphAI's class of the same name."""

import hashlib
import json
import time
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from siteanalysis import background, history
from siteanalysis.answers import Answer, Usage, prompts
from siteanalysis.answers.analyst import check_question
from siteanalysis.answers.browserbase import open_session
from siteanalysis.answers.models import LanguageModel, language_model
from siteanalysis.answers.reading import Task
from siteanalysis.answers.shapes import Schema
from siteanalysis.answers.surveys import wants_everything
from siteanalysis.crawler import Crawler
from siteanalysis.site import Site

DEFAULTS: dict[str, Any] = {
    "llm": None,
    "embedder_model": None,
    "depth": 1,
    "only_inside_links": False,
    "verbose": False,
    "force": False,
    "cut": False,
    "browser_base": None,
    "cache_path": None,
    "rate_limit": None,  # as in `llm`
    "headless": True,  # common in ScrapeGraphAI configurations; a browser here never has a window
    "exhaustive": None,  # whether the model reads every page; by default the prompt and schema decide
    "llm_summaries": False,
    "max_calls": 1000,  # two for each page of a crawl that reaches the default `max_pages`
}
SUMMARY_WORDS = 20
_PACING = {"delay", "concurrency", "timeout", "retries", "progress"}  # crawl options that leave the pages the same


class DepthSearchGraph:
    """Crawls `source`, a URL or a folder, and answers `prompt` from its pages.

    `config` has the keys of `DEFAULTS` and any option of `Crawler`, and is read again on each run. Afterwards `site`
    is the crawl and `answer` is the `Answer`.
    """

    def __init__(self, prompt: str, source: str, config: dict[str, Any], schema: Schema | None = None) -> None:
        self.prompt = prompt
        self.source = source
        self.config = config
        self.schema = schema
        self.site: Site | None = None
        self.answer: Answer | None = None
        self._docs: list[dict[str, Any]] = []
        self._steps: list[tuple[str, float, Usage]] = []
        self._unanswered: str | None = None  # the fingerprint of a crawl whose run failed
        self._settings()

    def __repr__(self) -> str:
        return f"DepthSearchGraph(prompt={self.prompt!r}, llm={self.llm_model!r})"

    @property
    def llm_model(self) -> LanguageModel | None:
        """The configured language model."""
        llm, limit = self.config.get("llm"), self.config.get("rate_limit")
        if llm is not None and limit:
            llm = {"rate_limit": limit, **(llm if isinstance(llm, Mapping) else {"model": llm})}
        return None if llm is None else language_model(llm)

    @property
    def input_key(self) -> str:
        """Either "url" or "local_dir"."""
        return "local_dir" if "://" not in str(self.source) and Path(self.source).expanduser().is_dir() else "url"

    def run(self) -> str:
        """The answer and its sources, or JSON if there is a schema, or "No answer" if the site does not say."""
        config, options = self._settings()
        llm = self.llm_model
        self.answer, self._docs, self._steps = None, [], []

        with self._step("FetchNodeLevelK"):
            site = self.site = self._crawl(config, options)
        if site.stats.stop_reason == "interrupted":
            raise KeyboardInterrupt  # the crawl took it, and whoever interrupts wants no model calls either
        if not _has_pages(site):
            url, status, outcome = site.pages["url", "status", "crawl_status"].row(-1)
            raise RuntimeError(f"no page could be read: {url} gave {status or ''} {outcome}; see graph.site.pages")
        if site.stats.stop_reason not in ("complete", "depth"):
            warnings.warn(f"The answer may be incomplete. {site.stats.coverage}", stacklevel=2)
        with self._step("ParseNodeDepthK"):
            self._docs = _documents(site)
        with self._step("DescriptionNode") as used:
            if config["llm_summaries"] and llm:
                task = Task(prompts.SUMMARIZE, f"Summarize the page in {SUMMARY_WORDS} words.", first_part_only=True)
                results, job = site._analyst.read(task, llm, None, config["max_calls"], config["verbose"])
                summaries = {url: summary.strip() for summary, url in results}
                self._docs = [doc | {"summary": summaries.get(doc["url"], doc["summary"])} for doc in self._docs]
                used.append(job.usage)
        with self._step("RAGNode"):
            if config["embedder_model"]:
                site.use_model(config["embedder_model"])
        with self._step("GenerateAnswerNodeKLevel") as used:
            if llm and wants_everything(self.prompt, self.schema, config["exhaustive"]):
                limits = config["cut"], config["max_calls"], config["verbose"]
                self.answer = site._analyst.survey(self.prompt, llm, self.schema, *limits)
            else:
                self.answer = site.ask(self.prompt, llm, self.schema)
            used.append(self.answer.usage)
        self._unanswered = None
        return self.get_state("answer")  # type: ignore[no-any-return]

    def get_state(self, key: str | None = None) -> Any:
        """What the latest run made, also if it failed: a dict, or its value for `key`."""
        state: dict[str, Any] = {"user_prompt": self.prompt, self.input_key: self.source}
        if self.site is not None:
            state |= {"docs": self._docs, "vectorial_db": self.site._retriever}
        if self.answer is not None:
            state["answer"] = self.answer.text if self.schema else self.answer.cited
        return state if key is None else state[key]

    def get_execution_info(self) -> list[dict[str, Any]]:
        """The seconds, tokens and cost of each step of the latest run, then their total. An unknown cost counts 0."""
        total = "TOTAL RESULT", sum(step[1] for step in self._steps), sum((step[2] for step in self._steps), Usage())
        return [
            {
                "node_name": name,
                "total_tokens": usage.total_tokens,
                "prompt_tokens": usage.input_tokens,
                "completion_tokens": usage.output_tokens,
                "successful_requests": usage.requests,
                "total_cost_USD": usage.cost or 0.0,
                "exec_time": seconds,
            }
            for name, seconds, usage in ([*self._steps, total] if self._steps else [])
        ]

    def _settings(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """The keys of `DEFAULTS`, and the options of the crawl. Raises if any is wrong."""
        if not isinstance(self.config, Mapping):
            raise TypeError(f'config must be a dict such as {{"llm": ...}}, not {type(self.config).__name__}')
        check_question(self.prompt, self.llm_model, self.schema)
        config = {key: self.config.get(key, default) for key, default in DEFAULTS.items()}
        scope = "host" if config["only_inside_links"] else "any"
        options = {"depth": config["depth"], "scope": scope, "progress": bool(config["verbose"])}
        if self.input_key == "local_dir":
            has_index = any(Path(self.source).expanduser().glob("index.*htm*"))
            if not has_index or self.config.get("depth") is None:  # no clicks to count, so every file is read
                options |= {"depth": None, "scope": "host"}
        options |= {key: value for key, value in self.config.items() if key not in DEFAULTS}
        if config["cache_path"] and options.get("store"):
            raise ValueError("config has both cache_path and store; keep one")
        Crawler(**options)
        return config, options

    def _crawl(self, config: dict[str, Any], options: dict[str, Any]) -> Site:
        source = str(Path(self.source).expanduser().resolve()) if self.input_key == "local_dir" else self.source
        fingerprint = _fingerprint(source, options | {"browser_base": bool(config["browser_base"])})
        store = Path(config["cache_path"]).expanduser() / fingerprint if config["cache_path"] else None
        site = self.site if fingerprint == self._unanswered else _latest(store)
        if (
            config["force"]
            or site is None
            or site.stats.stop_reason in ("interrupted", "failed")
            or not _has_pages(site)
        ):
            if config["browser_base"]:
                options = options | {"render": background.run(open_session(config["browser_base"]))}
            site = Crawler(**{"store": store, **options}).crawl(source)
        self._unanswered = fingerprint
        return site

    @contextmanager
    def _step(self, name: str) -> Iterator[list[Usage]]:
        start = time.perf_counter()
        used: list[Usage] = []
        yield used
        self._steps.append((name, time.perf_counter() - start, sum(used, Usage())))
        if self.config.get("verbose"):
            print(f"{name}: {self._steps[-1][1]:.2f} s" + "".join(f", {usage}" for usage in used))


def _fingerprint(source: str, options: dict[str, Any]) -> str:
    """A name for what decides a crawl's pages. That includes credentials, hence a slow hash."""
    deciding = {key: value for key, value in options.items() if key not in _PACING}
    text = json.dumps(
        [source, deciding], sort_keys=True, default=lambda v: sorted(v) if isinstance(v, set) else repr(v)
    )
    return hashlib.pbkdf2_hmac("sha256", text.encode(), b"siteanalysis", 100_000).hex()[:16]


def _latest(store: Path | None) -> Site | None:
    try:
        return history.load(store) if store else None
    except FileNotFoundError:
        return None


def _has_pages(site: Site) -> bool:
    return site.pages["word_count"].is_not_null().any()


def _documents(site: Site) -> list[dict[str, Any]]:
    """Each page's text, with its description as the summary, or else its opening words."""
    opening = pl.col("text").str.extract(rf"(?:\S+\s*){{1,{SUMMARY_WORDS}}}", 0).str.replace_all(r"\s+", " ")
    summary = pl.coalesce(pl.col("description").replace("", None), opening.str.head(300), "title", pl.lit(""))
    pages = site.content().join(site.pages["url", "description"], on="url", maintain_order="left")
    return pages.select("url", "title", source="url", document="text", summary=summary.str.strip_chars()).to_dicts()
