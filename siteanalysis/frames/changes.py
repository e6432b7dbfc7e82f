"""What differs between two crawls of a site."""

import polars as pl

from siteanalysis.frames.capture import Capture
from siteanalysis.parsing.excerpts import first_difference
from siteanalysis.records import REFUSED, UNREAD, Outcome

DIFF = pl.Schema(
    {
        "url": pl.String,
        "change": pl.String,  # new, deleted, changed, or missing: not found by a crawl that saw all it could
        "field": pl.String,  # `status`, a column of `pages`, `content` or `link`
        "before": pl.String,
        "after": pl.String,
    }
)

_FIELDS = ["status", "redirect_to", "title", "description", "h1", "lang", "canonical", "noindex", "nofollow"]
_OWN = [*_FIELDS, "content_hash"]
_GONE = (pl.col("status_old") == 200) & pl.col("status").is_in([404, 410])


def incremental_status(history: list[Capture], new: Capture) -> pl.Series:
    """For each page: new, changed, unchanged, deleted, or null if it could not be read.

    A page is compared with the first crawl of `history` that has an answer for it.
    """
    status, *older = (_status_against(old, new) for old in history)
    for each in older:
        status = each.zip_with((status == "new").fill_null(False), status)
    return status


def _status_against(old: Capture, new: Capture) -> pl.Series:
    pairs = _pairs(old, new)
    differs = pl.any_horizontal(pl.col(name).ne_missing(pl.col(f"{name}_old")) for name in _OWN)
    alike = pairs.filter(~differs, pl.col("crawl_status") != Outcome.CACHED)
    relinked = _link_changes(old, new, alike)["url"]
    status = (
        pl.when(pl.col("status_old").is_null())
        .then(pl.lit("new"))
        .when(_GONE)
        .then(pl.lit("deleted"))
        .when(differs | pl.col("url").is_in(relinked.implode()))
        .then(pl.lit("changed"))
        .otherwise(pl.lit("unchanged"))
    )
    statuses = pairs.select("id", incremental_status=status)
    return new.pages.select("id").join(statuses, "id", "left", maintain_order="left")["incremental_status"]


def differences(old: Capture, new: Capture) -> pl.DataFrame:
    """`DIFF`, by URL. A page that either crawl did not get to, or could not read, has no row."""
    pairs = _pairs(old, new)
    both = pairs.filter(pl.col("status_old").is_not_null(), ~_GONE)
    same_status = both.filter(pl.col("status") == pl.col("status_old"))
    added = pairs.filter(pl.col("status_old").is_null()).join(old.pages, "url", "anti")
    if old.stats.limit_reached:
        # The old crawl may just not have got there, unless a page that it did read has gained the link.
        gained = new.scan("links").filter(pl.col("source").is_in(both["id"].implode())).select(id="target")
        added = added.join(old.urls, "url", "anti").join(gained.unique().collect(), "id", "semi")
    # A page that has begun to fail, or to turn the crawler away, may hold the links to the others.
    read = _answered(old).filter(status=200)
    hides = new.pages.filter(pl.col("crawl_status").is_in([*UNREAD, *REFUSED]) | (pl.col("status") >= 500))
    saw_all = not new.stats.limit_reached and read.join(hides, "url", "semi").is_empty()
    missing = read.filter(saw_all).join(new.pages, "url", "anti")

    parts = [
        _rows(added, "new", "status", None, "status"),
        _rows(pairs.filter(_GONE), "deleted", "status", "status_old", "status"),
        _rows(missing, "missing", "status", "status", None),
    ]
    for name in _FIELDS:
        pages = both if name in ("status", "redirect_to") else same_status
        changed = pages.filter(pl.col(name).ne_missing(pl.col(f"{name}_old")))
        parts.append(_rows(changed, "changed", name, f"{name}_old", name))
    edited = same_status.filter(pl.col("content_hash") != pl.col("content_hash_old"))
    parts.append(_rows(_excerpts(old, new, edited), "changed", "content", "before", "after"))
    parts.append(_rows(_link_changes(old, new, same_status), "changed", "link", "before", "after"))
    return pl.concat(parts).sort("url", maintain_order=True)


def _answered(capture: Capture) -> pl.DataFrame:
    pages = capture.pages.filter(pl.col("status").is_not_null(), ~pl.col("crawl_status").is_in(UNREAD))
    return pages.select("id", "url", "crawl_status", *_OWN)


def _pairs(old: Capture, new: Capture) -> pl.DataFrame:
    return _answered(new).join(_answered(old), "url", "left", suffix="_old", maintain_order="left")


def _rows(pages: pl.DataFrame, change: str, field: str, before: str | None, after: str | None) -> pl.DataFrame:
    values = [(pl.col(name) if name else pl.lit(None)).cast(pl.String) for name in (before, after)]
    columns = dict(zip(DIFF, [pl.col("url"), pl.lit(change), pl.lit(field), *values], strict=True))
    return pages.select(**columns)


def _link_changes(old: Capture, new: Capture, pairs: pl.DataFrame) -> pl.DataFrame:
    """The content links that were removed from or added to the given pages. Navigation is not a page's own."""
    if pairs.is_empty():
        return pl.DataFrame(schema=dict.fromkeys(["url", "before", "after"], pl.String))

    def targets(capture: Capture, id: str) -> pl.LazyFrame:
        owners = pairs.lazy().select(source=id, page="id")
        links = capture.scan("links").filter(position="content").join(owners, "source")
        return links.select("page", "target", key=pl.lit(capture.urls["url"].hash()).gather(pl.col("target")))

    before, after = targets(old, "id_old"), targets(new, "id")
    removed = before.join(after, ["page", "key"], "anti").unique().collect()
    added = after.join(before, ["page", "key"], "anti").unique().collect()
    changes = [
        removed.select(url=new.url_of("page"), before=old.url_of("target")),
        added.select(url=new.url_of("page"), after=new.url_of("target")),
    ]
    return pl.concat(changes, how="diagonal").sort("url", "after", "before")


def _excerpts(old: Capture, new: Capture, pairs: pl.DataFrame) -> pl.DataFrame:
    before, after = old.bodies(pairs["id_old"]), new.bodies(pairs["id"])
    rows = [(url, *first_difference(*pair)) for url, *pair in zip(pairs["url"], before, after, strict=True)]
    return pl.DataFrame(rows, dict.fromkeys(["url", "before", "after"], pl.String), orient="row")
