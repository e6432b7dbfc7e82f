"""What the audit finds on the documentation sites, and the time it takes once the graph is there.

python benchmarks/audit.py [URL ...]
"""

import argparse
import time

from common import SITES

import siteanalysis as sa


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("urls", nargs="*", default=list(SITES.values()), help="sites on loopback")
    names = {url: name for name, url in SITES.items()}
    print("| site | URLs | seconds | CPU seconds | checks fired | hits | findings | health |\n" + "|---" * 8 + "|")
    for url in parser.parse_args().urls:
        site = sa.crawl(url, max_pages=None, progress=False)
        count = site.graph.nodes.height
        start, cpu = time.perf_counter(), time.process_time()
        findings = site.audit()
        seconds, cpu = time.perf_counter() - start, time.process_time() - cpu
        hits = site.audit(per_page=True).height
        print(
            f"| {names.get(url, url)} | {count:,} | {seconds:.2f} | {cpu:.2f} | {findings['check'].n_unique()} "
            f"| {hits:,} | {findings.height:,} | {site.health} |"
        )


if __name__ == "__main__":
    main()
