"""advertools with 32 requests at once. Prints pages and seconds as JSON."""

import json
import sys
import tempfile
import time
from pathlib import Path

import advertools

settings = {"CONCURRENT_REQUESTS": 32, "CONCURRENT_REQUESTS_PER_DOMAIN": 32, "LOG_ENABLED": False}
settings["TELNETCONSOLE_ENABLED"] = False


def crawl(follow_links):
    with tempfile.TemporaryDirectory() as folder:
        output, started = Path(folder, "pages.jl"), time.perf_counter()
        advertools.crawl(sys.argv[1], str(output), follow_links, ["127.0.0.1"], custom_settings=settings)
        return output.read_bytes().count(b"\n"), time.perf_counter() - started


# It starts Scrapy in a process of its own, so a crawl of one page stands for start-up, which is left out.
(_, start_up), (pages, seconds) = crawl(False), crawl(True)
print(json.dumps({"pages": pages, "seconds": seconds - start_up}))
