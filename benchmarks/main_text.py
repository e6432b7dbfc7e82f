"""Word F1 and speed of the main text of single pages, against trafilatura.

python benchmarks/main_text.py SHARED_FOLDER
"""

import argparse
import gzip
import json
import re
import time
from collections import Counter
from pathlib import Path

import polars as pl

from siteanalysis.parsing.reading import main_text


def load(shared):
    """The WCXB pages. Every third one is held out: the rules are not tuned on it."""
    folder = Path(shared) / "main-text"
    pages = [json.loads(line) for line in (folder / "gold.jsonl").read_text(encoding="utf-8").splitlines()]
    for number, page in enumerate(pages):
        page["html"] = gzip.decompress((folder / page["file"]).read_bytes()).decode(errors="replace")
        page["part"] = "held out" if number % 3 == 2 else "tuning"
    return pages


def word_f1(found, gold):
    """F1 over the two bags of lower-case words."""
    found, gold = (Counter(re.findall(r"\w+", text.lower())) for text in (found, gold))
    total = found.total() + gold.total()
    return 2 * (found & gold).total() / total if total else 1.0


def measure(extract, pages):
    """The F1 of each page, and the CPU milliseconds a page."""
    start = time.process_time()
    texts = [extract(page["html"]) or "" for page in pages]
    ms = (time.process_time() - start) * 1000 / len(pages)
    return [word_f1(text, page["text"]) for text, page in zip(texts, pages, strict=True)], ms


def main():
    import trafilatura

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", help="the folder that holds main-text/")
    pages = load(parser.parse_args().shared)
    ours, our_ms = measure(main_text, pages)
    theirs, their_ms = measure(trafilatura.extract, pages)
    scores = pl.from_dicts(pages, schema=["type", "part"]).with_columns(
        all=pl.lit("all"), siteanalysis=pl.Series(ours), trafilatura=pl.Series(theirs)
    )
    print(f"{'word F1':16}{'pages':>6}{'siteanalysis':>14}{'trafilatura':>14}")
    for column in ("type", "part", "all"):
        means = scores.group_by(column).agg(pl.len(), pl.mean("siteanalysis", "trafilatura"))
        for name, count, our_f1, their_f1 in means.sort(column).iter_rows():
            print(f"{name:16}{count:6}{our_f1:14.3f}{their_f1:14.3f}")
    print(f"{'CPU ms a page':22}{our_ms:14.2f}{their_ms:14.2f}   ratio {their_ms / our_ms:.1f}")


if __name__ == "__main__":
    main()
