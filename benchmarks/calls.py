"""Seconds for every other public call, in the order shown, on the demo site and on two real ones."""

import sys
import tempfile
from pathlib import Path
from time import perf_counter

from common import SITES, print_table

import siteanalysis as sa

CALLS = {
    "save": lambda site, folder: site.save(folder / "store"),
    "load and diff": lambda site, folder: sa.diff(sa.load(folder / "store"), site),
    "main text": lambda site, folder: site.content(),
    "Markdown": lambda site, folder: site.content("markdown"),
    "select": lambda site, folder: site.select(heading="h1", code=["code"]),
    "duplicates": lambda site, folder: site.graph.duplicates(),
    "nodes": lambda site, folder: site.graph.nodes,
    "audit": lambda site, folder: site.audit(),
    "communities": lambda site, folder: site.graph.communities(),
    "centrality": lambda site, folder: site.graph.centrality(),
    "JSON, both ways": lambda site, folder: sa.Graph.from_json(site.graph.to_json()),
    "GraphML": lambda site, folder: site.graph.to_graphml(folder / "graph.graphml"),
    "plot": lambda site, folder: site.plot()._repr_html_(),
    "report": lambda site, folder: site.report(folder / "report.html"),
    "first search": lambda site, folder: site.search("how do I change the default timeout?"),
    "next search": lambda site, folder: site.search("reading a file line by line"),
    "topics": lambda site, folder: site.topics(),
    "similar": lambda site, folder: site.similar(site.stats.seed_url),
    "suggest_links": lambda site, folder: site.suggest_links(),
}

rows = {name: {"call": name} for name in ("pages", "MB of HTML", *CALLS)}
for name in sys.argv[1:] or ("demo", "postgres", "java"):
    site = sa.crawl(SITES.get(name) or sa.demo_site(), max_pages=None, progress=False)
    rows["pages"][name] = f"{site.pages.height:,}"
    rows["MB of HTML"][name] = f"{site.pages['html_bytes'].sum() / 1e6:.1f}"
    with tempfile.TemporaryDirectory() as folder:
        for call, run in CALLS.items():
            started = perf_counter()
            run(site, Path(folder))
            rows[call][name] = f"{perf_counter() - started:.2f}"
print_table(list(rows.values()))
