"""What a check is, and the hits that it yields."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

import polars as pl

from siteanalysis.auditing.evidence import Evidence, Frame
from siteanalysis.frames.schemas import Id

SEVERITIES = ("error", "warning", "notice")

# One fault on one page.
HITS = pl.Schema(
    {
        "id": Id,
        "detail": pl.String(),  # the evidence
        "target": pl.String(),  # the other URL concerned, if any
        "cause": pl.String(),  # equal for the hits that one edit would mend; null if that is not known
    }
)


@dataclass(frozen=True, eq=False)
class Check:
    """A check of your own, for `site.audit(checks=...)`.

    `find` is a Polars expression on `site.graph.nodes` that is true for the faulty pages, or a function from the site
    to a frame with `url` and, if you like, `detail` and `target`. `detail` is an expression on those same rows that
    gives the evidence.
    """

    name: str
    find: pl.Expr | Callable[[Any], Frame]
    _: KW_ONLY
    severity: str = "warning"
    reason: str = ""
    fix: str = ""
    detail: pl.Expr | None = None
    category: str = "custom"

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name:
            raise TypeError(f"A check's first argument is its name, not {self.name!r}")
        if self.severity not in SEVERITIES:
            raise ValueError(f"Check {self.name!r} has severity {self.severity!r}; use one of {', '.join(SEVERITIES)}")
        if not isinstance(self.find, pl.Expr) and not callable(self.find):
            raise TypeError(f"Check {self.name!r} has find={self.find!r}; pass a Polars expression or a function")

    def hits(self, seen: Evidence) -> Frame:
        """The rows of `HITS`."""
        try:
            found = self._rows(seen)
        except pl.exceptions.PolarsError as error:
            raise ValueError(f"Check {self.name!r} cannot run: {error}") from error
        known = seen.capture.urls.select("url").with_row_index("id")
        found = found.join(known, on="url", how="left")
        if found["id"].has_nulls():
            stranger = found.filter(pl.col("id").is_null())["url"][0]
            raise ValueError(f"Check {self.name!r} gave the url {stranger!r}; use the URLs of site.pages")
        return hits(found, pl.col("detail"), target=pl.col("target"))

    def _rows(self, seen: Evidence) -> pl.DataFrame:
        found = (
            seen.analysis.nodes.drop("id").filter(self.find) if isinstance(self.find, pl.Expr) else self.find(seen.site)
        )
        if not isinstance(found, Frame) or "url" not in found.collect_schema():
            raise TypeError(f"Check {self.name!r} gave {found!r:.80}; return a Polars frame with a url column")
        rows = found.lazy() if self.detail is None else found.lazy().with_columns(detail=self.detail)
        given = rows.collect_schema()
        columns = ((pl.col(name) if name in given else pl.lit(None)).alias(name) for name in ("detail", "target"))
        return rows.select("url", *columns).cast(pl.String).collect()


class Rule(Check):
    """A built-in check. Its function reads the evidence, where pages are still integers, and gives `hits`."""

    find: Callable[[Evidence], Frame]

    def hits(self, seen: Evidence) -> Frame:
        return self.find(seen)


def category(name: str) -> Callable[[str, str, str], Callable[[Callable[[Evidence], Frame]], Rule]]:
    """A decorator that takes a severity, a reason and a fix, and makes a function a check of this category."""

    def decorator(severity: str, reason: str, fix: str) -> Callable[[Callable[[Evidence], Frame]], Rule]:
        return lambda find: Rule(find.__name__, find, severity=severity, reason=reason, fix=fix, category=name)

    return decorator


def hits(
    rows: Frame, detail: str | pl.Expr, *, target: str | pl.Expr | None = None, cause: str | pl.Expr | None = None
) -> pl.LazyFrame:
    """`HITS` for rows with an `id`. A string `detail` names columns in braces. The cause defaults to the target."""
    absent = pl.lit(None, pl.String)
    target = absent if target is None else target
    detail = pl.format(detail) if isinstance(detail, str) else detail
    named = rows.lazy().with_columns(detail=detail, target=target, cause=target if cause is None else cause)
    return named.select(HITS.names())
