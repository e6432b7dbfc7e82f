"""Time and peak memory on generated sites of up to a million pages with 20 links each. Linux only."""

import argparse
import json
import resource
import sys
import tempfile
from time import perf_counter

from common import measure, print_table
from generated import generated_site


def run(step, url, store):
    import siteanalysis as sa

    started = perf_counter()
    if step == "crawl":
        pages = sa.crawl(url, max_pages=None, store=store, progress=False).pages.height
    else:
        site = sa.load(store)
        pages, _ = site.graph.nodes.height, site.audit()
    seconds = perf_counter() - started
    # A worker's own peak is lost in that of the process it was started from, so only this one is reported.
    return {"pages": pages, "seconds": seconds, "gb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[100_000, 1_000_000])
    parser.add_argument("--run", nargs=3, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.run:
        return print(json.dumps(run(*arguments.run)))
    rows = []
    for size in arguments.sizes:
        row = {"pages": f"{size:,}"}
        with generated_site(size) as url, tempfile.TemporaryDirectory() as store:
            for step in ("crawl", "graph and audit"):
                result = measure(sys.executable, __file__, "--run", step, url, store)
                assert result["pages"] == size
                row[step] = f"{result['seconds']:.0f} s, {result['seconds'] / size * 1000:.2f} ms a page"
                row[f"{step}, peak"] = f"{result['gb']:.2f} GB"
        rows.append(row)
    print_table(rows)


if __name__ == "__main__":
    main()
