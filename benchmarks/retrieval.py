"""How well search finds answers, before and after `site.index()`, and how well quoting knows when there is none.

python benchmarks/retrieval.py SHARED_FOLDER [--stores FOLDER] [--sites NAME ...]

Embedding the three sites takes about a quarter of an hour on two cores. With --stores a second run embeds nothing.
"""

import argparse
import json
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

import numpy as np
from common import SITES, print_table

import siteanalysis as sa


def plain(text):
    return " ".join(text.split()).lower()


def judge(site, questions):
    """The share of questions for which each measure holds."""
    marks = {name: [] for name in ("page@5", "evidence@5", "answered", "refused", "evidence quoted")}
    for question in questions:
        answer = site.ask(question["question"])
        if not question["pages"]:
            marks["refused"].append(not answer.found)
            continue
        found, evidence = site.search(question["question"], k=5), plain(question["evidence"])
        marks["page@5"].append(any(url.split("/", 3)[3] in question["pages"] for url in found["url"]))
        marks["evidence@5"].append(any(evidence in plain(text) for text in found["text"]))
        marks["answered"].append(answer.found)
        marks["evidence quoted"].append(evidence in plain(answer.text))
    return {name: mean(values) for name, values in marks.items()}


def hnsw_recall(site, questions):
    """The share of each question's ten nearest chunks that the index returns."""
    vectors, index = site.embeddings(), site._retriever.index
    return mean(
        np.isin(np.argsort(-(vectors @ query), kind="stable")[:10], index.nearest(query, 10)).mean()
        for query in site.embed([question["question"] for question in questions])
    )


def run(name, shared, store):
    lines = (shared / "questions" / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()
    questions = [json.loads(line) for line in lines]
    for index in store.glob("embeddings/*/*.hnsw"):  # or the site would count as indexed from the start
        index.unlink()
    site = sa.crawl(SITES[name], max_pages=None, store=store, progress=False)
    default = judge(site, questions)
    site.index()
    return {"default": default, "indexed": judge(site, questions) | {"HNSW recall@10": hnsw_recall(site, questions)}}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--stores", type=Path)
    parser.add_argument("--sites", nargs="+", default=["postgres", "python", "django"])
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        results = {name: run(name, options.shared, Path(options.stores or scratch, name)) for name in options.sites}
    rows = []
    for mode in ("default", "indexed"):
        figures = {name: result[mode] for name, result in results.items()}
        figures["all"] = {key: mean(each[key] for each in figures.values()) for key in figures[options.sites[0]]}
        for name, each in figures.items():
            rows.append({"search": mode, "site": name} | {key: f"{value:.3f}" for key, value in each.items()})
    print_table(rows)


if __name__ == "__main__":
    main()
