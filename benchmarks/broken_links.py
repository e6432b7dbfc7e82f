"""Broken links against lychee, which reads the same sites from their folders with `--offline`.

    python benchmarks/broken_links.py SHARED [--lychee PROGRAM] [SITE ...]

Both sides are compared as distinct (page, target, fragment), on the pages that the crawl reached.
"""

import argparse
import json
import os
import subprocess
from pathlib import Path
from urllib.parse import unquote, urlsplit

import polars as pl
from common import SITES, print_table

import siteanalysis as sa


def file_of(url, folder=""):
    """The file that a URL stands for. A path that climbs out of the folder stops at the server's root."""
    path = unquote(urlsplit(url).path)
    if folder and url.startswith("file:"):
        path = path.removeprefix(os.path.commonpath([folder, path]).rstrip("/"))
    return path + "index.html" if path.endswith("/") else path


def by_lychee(program, folder, pages, *more):
    options = ["--offline", "--include-fragments", "--no-progress", "--format", "json"]
    command = [program, *options, *more, "--root-dir", folder, "--index-files", "index.html", "--files-from", "-"]
    listed = "\n".join(folder + page for page in sorted(pages))
    report = json.loads(subprocess.run(command, input=listed, capture_output=True, text=True).stdout)
    return {
        (
            source.removeprefix(folder),
            file_of(error["url"], folder),
            unquote(urlsplit(error["url"]).fragment) if "fragment" in error["status"]["text"].lower() else "",
        )
        for source, errors in report["error_map"].items()
        for error in errors
    }


def compare(name, shared, program):
    folder = subprocess.check_output([shared / "sites" / "real-sites", "dir", name], text=True).strip()
    site = sa.crawl(SITES[name], progress=False, max_pages=None)
    missing = pl.when(pl.col("kind") == "missing_fragment").then("fragment").otherwise(pl.lit(""))
    broken = site.graph.broken_links().select("source", "target", missing).rows()
    ours = {(file_of(source), file_of(target), unquote(fragment)) for source, target, fragment in broken}
    theirs = by_lychee(program, folder, set(map(file_of, site.pages.drop_nulls("content_hash")["url"])))
    # Only on request does lychee read links inside <pre> and <code>, and it then takes text and scripts for links too.
    if unseen := ours - theirs:
        theirs |= unseen & by_lychee(program, folder, {source for source, *_ in unseen}, "--include-verbatim")
    # lychee also checks images, scripts, stylesheets and canonicals, which are not links here.
    others = pl.concat([site._content.assets["src"], site.pages["canonical"]])
    assets = {file_of(url) for url in others.drop_nulls()} - {target for _, target, _ in ours}
    theirs = {link for link in theirs if link[1] not in assets}
    for side, links in (("siteanalysis", ours - theirs), ("lychee", theirs - ours)):
        for link in sorted({link[1:]: link for link in sorted(links)}.values())[:5]:
            print(f"{name}, only {side}: {link}")
    return {
        "site": name,
        "both": len(ours & theirs),
        "only ours": len(ours - theirs),
        "only lychee": len(theirs - ours),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("shared", type=Path)
    parser.add_argument("sites", nargs="*", default=list(SITES))
    parser.add_argument("--lychee", default="lychee")
    arguments = parser.parse_intermixed_args()
    print_table([compare(name, arguments.shared, arguments.lychee) for name in arguments.sites])
