"""The time that `graph.nodes` takes once main text is there, each run in a fresh process."""

import json
import sys
from time import perf_counter

from common import SITES, measure, print_table


def run(name):
    import siteanalysis as sa

    site = sa.crawl(SITES[name], progress=False, max_pages=None)
    started = perf_counter()
    words = site._content.text["words"].sum()
    read = perf_counter()
    nodes = site.graph.nodes.height
    seconds = {"main text, s": read - started, "graph.nodes, s": perf_counter() - read}
    return {"nodes": nodes, "words": words} | {step: round(value, 2) for step, value in seconds.items()}


if __name__ == "__main__":
    if sys.argv[1:2] == ["--run"]:
        print(json.dumps(run(sys.argv[2])))
    else:
        names = sys.argv[1:] or ["postgres", "python", "django"]
        print_table([{"site": name, **measure(sys.executable, __file__, "--run", name, runs=3)} for name in names])
