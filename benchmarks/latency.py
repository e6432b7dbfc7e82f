"""A site that answers each request after 100 ms: how close the crawl comes to what its connections allow."""

from time import perf_counter

from common import print_table
from generated import generated_site

from siteanalysis import crawl

LATENCY = 0.1

rows = []
for pages, concurrency in ((500, 8), (500, 32), (2000, 32), (5000, 32)):
    with generated_site(pages, LATENCY) as url:
        started = perf_counter()
        assert crawl(url, max_pages=None, concurrency=concurrency, progress=False).pages.height == pages
        seconds, ideal = perf_counter() - started, pages * LATENCY / concurrency
    times = {"pages × latency ÷ connections": f"{ideal:.2f} s", "crawl": f"{seconds:.2f} s"}
    rows.append({"pages": pages, "connections": concurrency, **times, "over": f"{seconds / ideal - 1:.0%}"})
print_table(rows)
