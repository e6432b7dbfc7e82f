"""What the views of one site share."""

from functools import cached_property
from threading import Lock
from typing import TYPE_CHECKING, Any

import polars as pl

from siteanalysis import urls
from siteanalysis.views import tallies
from siteanalysis.views.palette import STATUS

if TYPE_CHECKING:
    from siteanalysis.site import Site


class Digest:
    """A site's pages and verdicts in the form that views show. `pages` never waits for the audit."""

    def __init__(self, site: "Site") -> None:
        self.site = site
        self.home = site.stats.seed_url
        self._auditing = Lock()  # several tabs may want the audit at once, and it should run only once
        self.is_audited = False

    @property
    def name(self) -> str:
        """What was crawled."""
        stats = self.site.stats
        return stats.seed_url.partition("://")[2].removesuffix("/") if stats.kind == "site" else stats.source

    @cached_property
    def pages(self) -> pl.DataFrame:
        """`site.pages` with `in_links`, `out_links`, `pagerank` and `outcome`, the highest PageRank first."""
        analysis = self.site._analysis
        measures = [*analysis.degrees.drop("id"), analysis.ranks["pagerank"]]
        pages = self.site.pages.with_columns(*measures, outcome=STATUS)
        return pages.sort("pagerank", descending=True, maintain_order=True)

    @cached_property
    def searchable(self) -> pl.Series:
        """For each row of `pages`, the text that a filter looks in."""
        text = pl.concat_str("url", "title", separator="\n", ignore_nulls=True)
        return self.pages.select(text.str.to_lowercase()).to_series()

    @cached_property
    def summary(self) -> pl.DataFrame:
        """`site.audit_summary()`."""
        with self._auditing:
            summary = self.site.audit_summary()
        self.is_audited = True
        return summary

    def findings(self, *, per_page: bool = False) -> pl.DataFrame:
        """`site.audit()`."""
        with self._auditing:
            return self.site.audit(per_page=per_page)

    def headline(self, *, audited: bool = True) -> dict[str, Any]:
        """The values of the summary card. Without `audited` it is quick, and has no health or findings."""
        capture, stats = self.site._capture, self.site.stats
        summary = self.summary if audited else None
        health = self.site.health if audited else None
        titles = capture.pages.select("url", "title").filter(stats.kind != "list", url=self.home)["title"]
        notes = [stats.coverage, None if health is None else health.note, *stats.notes]
        return {
            "name": self.name,
            "title": next(iter(titles), None),
            "home": self.home if urls.is_web(self.home) else "",
            "stats": stats,
            "notes": list(dict.fromkeys(filter(None, notes))),
            "urls": capture.pages.height,
            "deepest": capture.pages.select(pl.col("depth").filter(pl.col("trap_type").is_null()).max()).item() or 0,
            "links": capture.scan("links").select(pl.len()).collect().item(),
            "outcomes": dict(tallies.status(self.pages).select("label", "pages").rows()),
            "health": health,
            "checks": None if summary is None else summary.to_dicts(),
        }

    def overview(self, *, audited: bool = True) -> dict[str, Any]:
        """`headline`, with the tallies and the leading pages."""
        counts = {each.__name__: each(self.pages) for each in (tallies.status, tallies.depth, tallies.response_time)}
        return self.headline(audited=audited) | {
            "tallies": {name: tally.to_dicts() for name, tally in counts.items()},
            "leaders": self.pages.head(5).select("url", "title", "pagerank").to_dicts(),
        }
