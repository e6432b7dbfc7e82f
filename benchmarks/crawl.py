"""siteanalysis beside a plain Scrapy spider, advertools and spider-rs, each in a new process, start-up left out."""

import argparse
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean
from time import perf_counter

from common import SITES, measure, print_table

PEERS = Path(__file__).parent / "peers"


def time_analysis(url):
    import siteanalysis as sa
    import siteanalysis.auditing
    import siteanalysis.crawler
    import siteanalysis.frames.content
    import siteanalysis.graph

    started, times = perf_counter(), {}
    site = sa.crawl(url, max_pages=None, progress=False)
    steps = {"frames": lambda: (site.pages, site.links), "text": site.content}
    for name, step in (steps | {"audit": lambda: (site.graph.nodes, site.audit())}).items():
        step()
        times[name] = perf_counter() - started
    return times | {"pages": site.stats.pages_fetched}


def time_store(url):
    import siteanalysis as sa
    import siteanalysis.crawler
    import siteanalysis.history

    times = {}
    with tempfile.TemporaryDirectory() as store:
        for name in ("first", "again", "load"):
            started = perf_counter()
            site = sa.load(store) if name == "load" else sa.crawl(url, max_pages=None, store=store, progress=False)
            assert site.pages.height
            times[name] = perf_counter() - started
            del site
    return times


def compare(name, arguments):
    url, runs = SITES[name], arguments.runs
    ours = measure(sys.executable, __file__, "--time", "analysis", url, runs=runs)
    spider = [arguments.peers, PEERS / "scrapy_spider.py", url]
    scrapy, lean = (measure(*spider, *flags)["seconds"] for flags in ([], ["--lean"]))
    row = {"site": name, "pages": f"{ours['pages']:,.0f}", "Scrapy (lean)": f"{scrapy:.1f} ({lean:.1f}) s"}
    for step, title in (("frames", "pages and links"), ("text", "with main text"), ("audit", "with graph and audit")):
        row[title] = f"{ours[step]:.2f} s, {scrapy / ours[step]:.1f}× ({lean / ours[step]:.1f}×)"
    peers = {}
    if arguments.advertools and name in ("postgres", "python", "django"):
        peers["advertools"] = measure(arguments.peers, PEERS / "advertools_crawl.py", url)
    if arguments.spider_rs:
        peers["spider-rs"] = measure(shutil.which("node"), PEERS / "spider_rs.js", url, runs=runs)
    ratios = {}
    for peer, result in peers.items():
        row[peer] = f"stopped at {result['pages']:.0f}"
        if result["pages"] > 0.9 * ours["pages"]:
            ratios[peer] = result["seconds"] / ours["frames"]
            row[peer] = f"{result['seconds']:.1f} s, {ratios[peer]:.1f}×"
    return row, ratios


def revisit(name, runs):
    times = measure(sys.executable, __file__, "--time", "store", SITES[name], runs=runs)
    row = {"site": name, "first crawl into a store": f"{times['first']:.2f} s"}
    for step, title in (("again", "recrawl, unchanged"), ("load", "load to pages")):
        row[title] = f"{times[step]:.3f} s, {times['first'] / times[step]:.1f}×"
    return row


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sites", nargs="*", default=list(SITES), help=f"some of {', '.join(SITES)}")
    parser.add_argument("--peers", default=sys.executable, help="a Python that has Scrapy and advertools")
    parser.add_argument("--advertools", action="store_true")
    parser.add_argument("--spider-rs", metavar="NODE_MODULES", help="the folder that has @spider-rs/spider-rs")
    parser.add_argument("--runs", type=int, default=3, help="the median is shown; Scrapy and advertools run once")
    parser.add_argument("--time", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.time:
        step, url = arguments.time
        return print(json.dumps({"analysis": time_analysis, "store": time_store}[step](url)))
    os.environ["NODE_PATH"] = arguments.spider_rs or ""
    os.environ["PATH"] = f"{Path(arguments.peers).parent}{os.pathsep}{os.environ['PATH']}"  # advertools runs `scrapy`
    rows, ratios = zip(*(compare(name, arguments) for name in arguments.sites), strict=True)
    print_table(rows)
    if against := [each["spider-rs"] for each in ratios if "spider-rs" in each]:
        print(f"Against spider-rs, geometric mean: {geometric_mean(against):.2f}×\n")
    print_table([revisit(name, arguments.runs) for name in arguments.sites if name in ("python", "java")])


if __name__ == "__main__":
    main()
