"""The `siteanalysis` command, for scheduled runs."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import siteanalysis as sa

_TOP_FINDINGS = 8
# Text from a site must not move the cursor or retitle the terminal.
_NO_CONTROLS = dict.fromkeys({*range(32), *range(127, 160)} - {9, 10})


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    parser = _parser()
    options = vars(parser.parse_args(arguments))
    sources, demo, report = options.pop("source", []), options.pop("demo", False), options.pop("report", None)
    questions, llm, floor = options.pop("ask", []), options.pop("llm", None), options.pop("fail_under", 0)
    if bool(sources) == demo:
        parser.error("give a URL, a folder or several URLs, or else --demo")
    if report and not report.parent.is_dir():
        parser.error(f"--report: there is no folder {report.parent}")
    try:
        site = sa.crawl(sa.demo_site() if demo else sources[0] if len(sources) == 1 else sources, **options)
        _say(_summary(site))
        if report:
            site.report(report)
            _say(f"Wrote {report}")
        for question in questions:
            _say(f"\n{question}\n{site.ask(question, llm=llm)}")
    except (ValueError, TypeError, LookupError, OSError, RuntimeError, ImportError) as error:
        print(f"siteanalysis: {error}".translate(_NO_CONTROLS), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 130 if site.stats.stop_reason == "interrupted" else 3 if site.health < floor else 0


def _summary(site: "sa.Site") -> str:
    lines = [f"Health {site.health:.0f} of 100", site.health.note]
    for row in site.audit_summary().head(_TOP_FINDINGS).iter_rows(named=True):
        lines.append(f"  {row['severity']:<8}{row['check']:<30}{row['pages']:>7,}  {row['url']}")
    changes = site.pages["incremental_status"].drop_nulls().value_counts(sort=True).rows()
    if changes:
        lines.append("Since the last snapshot: " + ", ".join(f"{count:,} {status}" for status, count in changes))
    return "\n".join(filter(None, lines))


def _say(text: str) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    print(text.translate(_NO_CONTROLS).encode(encoding, "replace").decode(encoding), flush=True)


def _page_limit(text: str) -> int | None:
    return None if text.lower() == "none" else int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="siteanalysis",
        description="Crawl a website, and print its health and top findings.",
        epilog="Exit status: 0 done, 1 error, 2 wrong usage, 3 health below --fail-under, 130 interrupted.",
        argument_default=argparse.SUPPRESS,
    )
    add: Any = parser.add_argument
    add("source", nargs="*", help="a URL or a folder of HTML to crawl, or several URLs to check")
    add("--demo", action="store_true", help="crawl the bundled example site")
    add("--store", metavar="FOLDER", help="keep snapshots here; resumes or revalidates the latest")
    add("--report", metavar="FILE", type=Path, help="write a self-contained HTML report")
    add("--ask", metavar="QUESTION", action="append", help="answer from the site, with sources; repeatable")
    add("--llm", metavar="PROVIDER/MODEL", help="a language model for --ask; without one, answers are quoted")
    add("--fail-under", metavar="HEALTH", type=float, help="exit with 3 if health is below this")
    add("--version", action="version", version=f"siteanalysis {sa.__version__}")

    add = parser.add_argument_group("crawl options").add_argument
    add("--depth", metavar="N", type=int, help="most clicks from the seed")
    add("--max-pages", metavar="N", type=_page_limit, help="most URLs requested, or none (default: 500)")
    add("--max-seconds", metavar="S", type=float, help="most time spent crawling")
    add("--include", metavar="REGEX", action="append", help="crawl only matching URLs; repeatable")
    add("--exclude", metavar="REGEX", action="append", help="leave out matching URLs; repeatable")
    add("--scope", help="host (default), folder, subdomains or any")
    add("--delay", metavar="S", type=float, help="between requests to one host (default: 0.2)")
    add("--concurrency", metavar="N", type=int, help="connections to one host (default: 4)")
    add("--timeout", metavar="S", type=float, help="for one request (default: 20)")
    add("--user-agent", metavar="TEXT")
    add("--allow-host", metavar="HOST:PORT", dest="allow_hosts", action="append", help="a private address to allow")
    add("--storage-state", metavar="FILE", help="a Playwright session, for a site behind a login")
    add("--no-robots", dest="robots", action="store_false", help="ignore robots.txt")
    add("--no-sitemaps", dest="sitemaps", action="store_false", help="ignore sitemaps")
    add("--follow-nofollow", action="store_true", help="follow nofollow links too")
    add("--check-external", action="store_true", help="check outside links")
    add("--check-assets", action="store_true", help="check images, scripts and styles")
    add("--render", action="store_true", help="run each page's JavaScript in a browser")
    return parser
