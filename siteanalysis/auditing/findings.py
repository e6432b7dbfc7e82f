"""From the hits of checks to ranked findings, where a fault that many pages share is one finding."""

from collections.abc import Sequence

import polars as pl

from siteanalysis.auditing.catalog import describe
from siteanalysis.auditing.check import HITS, SEVERITIES, Check
from siteanalysis.auditing.evidence import Evidence

FEW = 3  # pages that make one finding, when the cause is known or they are most of the site
MANY = 10  # pages with equal evidence, or hits on one page, that make one finding

COLUMNS = ("url", "check", "severity", "detail", "fix", "category", "pages", "target", "finding")

page, row, lead, pages, cases = map(pl.col, ("id", "row", "lead", "pages", "cases"))


class Findings:
    """What some checks found in one crawl: a row for each finding or, with `per_page`, for each of its hits."""

    def __init__(self, seen: Evidence, checks: Sequence[Check], per_page: bool = False) -> None:
        self._seen = seen
        self._checks = describe(checks).with_row_index("number")
        self.pages_hit: dict[Check, pl.Series] = {}
        parts = []
        # One check at a time, each boiled down before the next: on a million pages, each can have a million hits.
        for number, check in enumerate(checks):
            if (hits := seen.collect(check.hits(seen))).height:
                self.pages_hit[check] = hits["id"].unique()
                parts.append(_findings(hits, number, seen, per_page))
        self._rows = pl.concat(parts or [_findings(HITS.to_frame(), 0, seen, per_page)])

    def table(self) -> pl.DataFrame:
        """The rows, worst first."""
        detail = pl.concat_str(pl.coalesce("detail", pl.col("reason").replace("", None), "check"), "spread")
        finding = pl.struct("number", lead).rle_id() + 1
        return self._ranked(self._rows, "lead", "row").with_columns(detail=detail, finding=finding).select(COLUMNS)

    def summary(self) -> pl.DataFrame:
        """A row for each check that fired, by severity and then by the PageRank of the pages hit."""
        fired = self._rows.group_by("number", maintain_order=True).agg(page.first(), findings=pl.len())
        hit = self.pages_hit.values()
        fired = fired.with_columns(
            pages=pl.Series([len(ids) for ids in hit], dtype=pl.UInt32),
            pagerank=pl.Series([self._seen.ranks.gather(ids).sum() for ids in hit], dtype=pl.Float64),
        )
        columns = ("check", "severity", "category", "findings", "pages", "pagerank", "url", "reason", "fix")
        return self._ranked(fired).select(columns)

    def _ranked(self, rows: pl.DataFrame, *ties: str) -> pl.DataFrame:
        rows = rows.join(self._checks, on="number")
        rows = rows.with_columns(pl.col("pagerank").round(9), url=self._seen.capture.url_of("id"))
        return rows.sort(pl.col("severity").cast(pl.Enum(SEVERITIES)), -pl.col("pagerank"), "number", *ties)


def _findings(hits: pl.DataFrame, number: int, seen: Evidence, per_page: bool) -> pl.DataFrame:
    """One check's rows. The hits of a finding share its `lead`, which is the `row` of the first of them."""
    grouped = _group(hits, seen)
    # Hits are in the order of their pages, so a page's first hit in a finding is one that differs from the last.
    new = page.ne_missing(page.shift())
    totals = grouped.group_by(lead).agg(
        pages=new.sum(), cases=pl.len(), pagerank=pl.col("rank").filter(new).sum(), examples=page.filter(new).head(FEW)
    )
    totals = totals.with_columns(spread=pl.lit("") if per_page else _spread(seen)).drop("cases", "examples")
    rows = grouped if per_page else grouped.filter(row == lead)
    rows = rows.hstack(hits.select("detail", "target")[rows["source"]])
    return rows.join(totals, on=lead, maintain_order="left").with_columns(number=pl.lit(number, pl.UInt32))


def _group(hits: pl.DataFrame, seen: Evidence) -> pl.DataFrame:
    """The distinct hits, from the highest-ranked page down, with their `row`, `lead` and `source` row."""
    detail, cause, shared = pl.col("detail"), pl.col("cause"), pl.col("shared")
    most = max(seen.live_count // 2 + 1, FEW)
    # When most of a site is hit the template is at fault, even if each page shows it in other words.
    key = cause if hits["id"].n_unique() >= max(most, MANY) else pl.coalesce(cause, detail)
    known = pl.col("explained") & ((pages >= FEW) | (cases >= MANY))
    crowded = (~shared).sum().over(page) >= MANY
    together = (
        pl.when(shared).then(row.min().over("key")).when(crowded).then(pl.when(~shared).then(row).min().over(page))
    )
    numbers = hits.select(
        page,
        source=pl.int_range(pl.len(), dtype=pl.UInt32),
        rank=pl.lit(seen.ranks).gather(page),
        order=pl.when(page.is_duplicated()).then(detail).rank("dense"),
        key=key.hash(),
        fault=pl.coalesce("target", detail).hash(),
        explained=cause.is_not_null(),
    )
    return (
        numbers.lazy()
        .sort(-pl.col("rank"), page, "order")
        .filter(pl.struct(page, "key", "fault").is_first_distinct())
        .with_row_index("row")
        .with_columns(pages=page.n_unique().over("key"), cases=pl.len().over("key"))
        .with_columns(shared=known | (pages >= min(most, MANY)))
        .select(page, "rank", row, "source", lead=together.otherwise(row))
        .collect(engine="in-memory")
    )


def _spread(seen: Evidence) -> pl.Expr:
    """The sentence that says where else a finding applies."""
    urls = pl.lit(seen.capture.urls["url"])
    examples = (urls.gather(pl.col("examples").list.get(n, null_on_oob=True)) for n in range(FEW))
    listed = pl.concat_str(examples, separator=", ", ignore_nulls=True)
    count = pl.when(cases > pages).then(pl.format("{cases:,} such cases on")).otherwise(pl.lit("On"))
    where = (
        pl.when(pages > FEW)
        .then(pl.format("{pages:,} pages, such as {}", listed))
        .when(pages > 1)
        .then(pl.format("{pages} pages: {}", listed))
        .when(cases > 1)
        .then(pl.lit("this page."))
    )
    return pl.format(" {} {}", count, where).fill_null("")
