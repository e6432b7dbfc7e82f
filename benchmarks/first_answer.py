"""Time from a new process to a first answer, and of `site.index()`, against stock sentence-transformers.

python benchmarks/first_answer.py [--site postgres] [--sample 1000] [--runs 3]

Stock `encode` takes minutes, so it is timed on a seeded random sample of the chunks and scaled to all of them; its
import and the loading of its model are left out. --sample 0 times it on all. `site.index()` is always timed whole.
"""

import argparse
import json
import random
import sys
from statistics import median
from time import perf_counter

from common import SITES, measure, print_table

QUESTION = "How do I make a backup while the server is running?"


def first_answer(url, sample):
    import siteanalysis as sa

    site = sa.crawl(url, max_pages=None, progress=False)
    return {"found": site.ask(QUESTION).found}


def next_answer(url, sample):
    import siteanalysis as sa

    site = sa.crawl(url, max_pages=None, progress=False)
    site.ask(QUESTION)
    began = perf_counter()
    site.ask("Which settings limit the memory that is used?")
    return {"seconds": perf_counter() - began}


def index(url, sample):
    import siteanalysis as sa

    site = sa.crawl(url, max_pages=None, progress=False)
    began = perf_counter()
    site.index(progress=False)
    return {"seconds": perf_counter() - began}


def stock(url, sample):
    from sentence_transformers import SentenceTransformer

    import siteanalysis as sa
    from siteanalysis.retrieval.models import ENGLISH

    texts = sa.crawl(url, max_pages=None, progress=False)._retriever._searcher.chunks["input"].to_list()
    chosen = random.Random(0).sample(texts, min(sample or len(texts), len(texts)))
    model = SentenceTransformer(ENGLISH)
    model.encode(chosen[:8])
    began = perf_counter()
    model.encode(chosen)
    scale = sum(map(len, texts)) / sum(map(len, chosen))
    return {"seconds": (perf_counter() - began) * scale, "chunks": len(texts), "timed": len(chosen)}


def main():
    jobs = {job.__name__: job for job in (first_answer, next_answer, index, stock)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--site", default="postgres", choices=SITES)
    parser.add_argument("--sample", type=int, default=1000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--skip-index", action="store_true")
    parser.add_argument("--job", choices=jobs, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.job:
        print(json.dumps(jobs[options.job](SITES[options.site], options.sample)))
        return

    def run(job):
        return measure(sys.executable, __file__, "--job", job, "--site", options.site, "--sample", str(options.sample))

    def whole_process(job):
        began = perf_counter()
        run(job)
        return perf_counter() - began

    baseline = run("stock")  # first, because it also downloads the model
    seconds = {
        f"stock encode of {baseline['chunks']:,} chunks ({baseline['timed']:,} timed)": baseline["seconds"],
        "new process to first answer, crawl included": median(
            whole_process("first_answer") for _ in range(options.runs)
        ),
        "a second question": run("next_answer")["seconds"],
    }
    if not options.skip_index:
        seconds["site.index()"] = run("index")["seconds"]
    print_table(
        [
            {options.site: work, "seconds": f"{taken:.1f}", "times sooner": f"{baseline['seconds'] / taken:.2f}"}
            for work, taken in seconds.items()
        ]
    )


if __name__ == "__main__":
    main()
