"""How the explorer's response grows from the demo site to a large one, once each site's analysis is computed.

python benchmarks/explorer.py [URL]

Each time runs from the call, or the change of a control, until the kernel has the finished HTML. A browser gets about
as much HTML from either site, so leaving it out makes the ratio larger, not smaller.
"""

import argparse
import time
from itertools import cycle
from statistics import median

from common import SITES, print_table

import siteanalysis as sa

RUNS = 41


def actions(site):
    """What is timed, by name."""
    pages, audit = site.explore("pages"), site.explore("audit")

    def change(explorer, control, *values):
        values = cycle(values)

        def act():
            getattr(explorer.tab, control).value = next(values)
            explorer.wait()

        return act

    def open_first():
        del site._digest  # what the views keep between calls
        site.explore().wait()

    return {
        "open, the first time": open_first,
        "open again": lambda: site.explore().wait(),
        "filter pages by text": change(pages, "text", "api", "e"),
        "filter pages by status": change(pages, "outcome", "OK", ""),
        "filter pages by depth": change(pages, "depth", "2", ""),
        "filter findings by severity": change(audit, "severity", "warning", ""),
        "filter findings by text": change(audit, "text", "title", "e"),
    }


def milliseconds(act):
    start = time.perf_counter()
    act()
    return 1000 * (time.perf_counter() - start)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url", nargs="?", default=SITES["java"], help="a site on loopback")
    sites = [sa.crawl(url, max_pages=None, progress=False) for url in (sa.demo_site(), parser.parse_args().url)]
    for site in sites:
        site.audit_summary(), site.health
    names = [f"{site.pages.height:,} URLs, ms" for site in sites]
    small, large = map(actions, sites)
    rows = []
    for name in small:
        # Taking turns gives both sites the same share of any other load on the machine.
        runs = [(milliseconds(small[name]), milliseconds(large[name])) for _ in range(RUNS)]
        times = [median(each) for each in zip(*runs, strict=True)]
        cells = {label: f"{each:.1f}" for label, each in zip(names, times, strict=True)}
        rows.append({"action": name, **cells, "ratio": f"{times[1] / times[0]:.1f}"})
    print_table(rows)


if __name__ == "__main__":
    main()
