"""From the hits of checks to ranked findings, where a fault that many pages share is one finding."""

from collections.abc import Sequence

import polars as pl

from siteanalysis.auditing.catalog import describe
from siteanalysis.auditing.check import HITS, SEVERITIES, Check
from siteanalysis.auditing.evidence import Evidence

FEW = 3  # pages that make one finding, when the cause is known or they are most of the site
MANY = 10  # pages that make one finding on equal evidence alone

COLUMNS = ("url", "check", "severity", "detail", "fix", "category", "pages", "target", "finding")


class Findings:
    """What some checks found in one crawl."""

    def __init__(self, seen: Evidence, checks: Sequence[Check]) -> None:
        self._seen = seen
        self._checks = describe(checks).with_row_index("number")
        found = pl.collect_all(check.hits(seen).lazy() for check in checks)
        fired = [(number, hits) for number, hits in enumerate(found) if hits.height] or [(0, HITS.to_frame())]
        grouped = (_group(hits.lazy(), seen).with_columns(number=pl.lit(number, pl.UInt32)) for number, hits in fired)
        # A row for each hit. The hits of a finding share `number` (the check's) and `lead` (the first one's `row`).
        self._hits = pl.concat(pl.collect_all(grouped))

    def table(self) -> pl.DataFrame:
        """A row for each finding, worst first."""
        capture = self._seen.capture
        others = pl.col("examples").list.join(", ")
        spread = pl.when(pl.col("pages") > FEW).then(pl.lit("such as ")).otherwise(pl.lit("namely "))
        examples = (
            self._hits.lazy()
            .filter(pl.col("pages") > 1)
            .group_by("number", "lead")
            .agg(pl.col("id").unique(maintain_order=True).head(FEW))
            .explode("id")
            .with_columns(capture.url_of("id"))
            .group_by("number", "lead")
            .agg(examples="id")
        )
        leads = self._hits.lazy().filter(pl.col("row") == pl.col("lead"))
        table = self._labelled(leads).join(examples, on=["number", "lead"], how="left")
        shared = pl.format("{detail} On {pages:,} pages, {}{}", spread, others)
        return table.with_columns(detail=pl.coalesce(shared, "detail")).sort("finding").select(COLUMNS).collect()

    def per_page(self) -> pl.DataFrame:
        """A row for each page of each finding."""
        return self._labelled(self._hits.lazy()).sort("finding", "row").select(COLUMNS).collect()

    def summary(self) -> pl.DataFrame:
        """A row for each check that fired, by severity and then by the PageRank of the pages hit."""
        return (
            self._hits.lazy()
            .group_by("number")
            .agg(
                pl.col("id").first(),
                findings=(pl.col("row") == pl.col("lead")).sum(),
                pages=pl.col("id").n_unique(),
                pagerank=pl.col("rank").filter(pl.col("id").is_first_distinct()).sum(),
            )
            .pipe(self._ranked)
            .with_columns(url=self._seen.capture.url_of("id"))
            .select("check", "severity", "category", "findings", "pages", "pagerank", "url", "reason", "fix")
            .collect()
        )

    def by_page(self) -> pl.LazyFrame:
        """`id`, `severity` and `category`, once for each check that hits a page."""
        pairs = self._hits.lazy().select("id", "number").unique()
        return pairs.join(self._checks.lazy(), on="number").select("id", "severity", "category")

    def _labelled(self, hits: pl.LazyFrame) -> pl.LazyFrame:
        findings = self._hits.lazy().group_by("number", "lead").agg(pagerank=pl.col("rank").sum())
        numbered = self._ranked(findings, "lead").with_row_index("finding", 1)
        detail = pl.coalesce("detail", pl.col("reason").replace("", None), "check")
        return hits.join(numbered, on=["number", "lead"]).with_columns(
            url=self._seen.capture.url_of("id"), detail=detail
        )

    def _ranked(self, rows: pl.LazyFrame, *ties: str) -> pl.LazyFrame:
        rows = rows.join(self._checks.lazy(), on="number").with_columns(pl.col("pagerank").round(9))
        return rows.sort(pl.col("severity").cast(pl.Enum(SEVERITIES)), -pl.col("pagerank"), "number", *ties)


def _group(hits: pl.LazyFrame, seen: Evidence) -> pl.LazyFrame:
    pages, row, cause = pl.col("pages"), pl.col("row"), pl.col("cause")
    most = max(seen.live_count // 2 + 1, FEW)
    # When most of a site is hit the template is at fault, even if each page shows it in other words.
    everywhere = pl.col("id").n_unique() >= max(most, MANY)
    evidence = pl.when(everywhere).then(pl.lit("")).otherwise("detail")
    merged = (pages >= min(most, MANY)) | (cause.is_not_null() & (pages >= FEW))
    return (
        hits.with_columns(rank=pl.lit(seen.ranks).gather(pl.col("id")))
        .sort(-pl.col("rank"), "id", "detail")
        .unique(["id", pl.coalesce(cause, "detail").alias("fault")], keep="first", maintain_order=True)
        .with_row_index("row")
        .with_columns(key=pl.coalesce(cause, evidence))
        .with_columns(pages=pl.col("id").n_unique().over("key"), lead=row.min().over("key"))
        .select(
            "id",
            "rank",
            "row",
            "detail",
            "target",
            lead=pl.when(merged).then("lead").otherwise(row),
            pages=pl.when(merged).then(pages).otherwise(1),
        )
    )
