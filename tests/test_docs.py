"""The manual's examples run, and its tables and links match the package."""

import re
from dataclasses import fields
from pathlib import Path

import polars as pl
import pytest

import siteanalysis as sa
from siteanalysis.crawling.options import Options
from siteanalysis.records import Outcome

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(path):
    return re.findall(r"^```python\n(.*?)^```", path.read_text("utf-8"), re.M | re.S)


@pytest.mark.parametrize("path", [path for path in PAGES if examples(path)], ids=lambda path: path.name)
def test_examples_run(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"sa": sa, "pl": pl, "site": sa.crawl(sa.demo_site(), progress=False)}
    try:
        for example in examples(path):
            exec(compile(example, path.name, "exec"), names)
    finally:
        sa.demo_site()


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    prose = re.sub(r"```.*?```|`[^`]*`", "", path.read_text("utf-8"), flags=re.S)
    assert [
        target for target in re.findall(r"\]\((?!\w+:|#)([^)#]+)", prose) if not (path.parent / target).exists()
    ] == []


def test_every_option_column_and_status_is_described(demo):
    options, frames = ((ROOT / "docs" / name).read_text("utf-8") for name in ("crawling.md", "frames.md"))
    assert [each.name for each in fields(Options) if f"`{each.name}`" not in options] == []
    names = [*Outcome, *(each.name for each in fields(demo.stats))]
    names += [
        name
        for frame in ("pages", "links", "headers", "hreflang", "sitemap", "resources")
        for name in getattr(demo, frame).columns
    ]
    assert [name for name in names if f"`{name}`" not in frames] == []
