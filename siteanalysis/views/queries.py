"""What the explorer and the report ask of a site, as plain functions."""

from typing import TYPE_CHECKING, Any

import polars as pl

from siteanalysis.frames.capture import Capture
from siteanalysis.frames.changes import differences
from siteanalysis.store.shelf import Store
from siteanalysis.store.snapshot import read_manifest, read_snapshot
from siteanalysis.views import tallies
from siteanalysis.views.digest import Digest

if TYPE_CHECKING:
    from siteanalysis.site import Site

MOST_LINKS = 100
MOST_CHARACTERS = 30_000


def filter_pages(digest: Digest, text: str = "", outcome: str = "", depth: str = "") -> pl.DataFrame:
    """The rows of `digest.pages` with every word of `text` in their URL or title. An empty filter keeps all."""
    tests = [pl.lit(digest.searchable).str.contains(word, literal=True) for word in text.lower().split()]
    if outcome:
        tests.append(pl.col("outcome") == outcome)
    if depth:
        tests.append(tallies.DEPTH.eq(depth))
    return digest.pages.filter(tests) if tests else digest.pages


def filter_findings(
    digest: Digest, text: str = "", severity: str = "", check: str = "", per_page: bool = False
) -> pl.DataFrame:
    """The rows of `site.audit()` with every word of `text` in their URL, check or detail."""
    wanted = {name: value for name, value in {"severity": severity, "check": check}.items() if value}
    return _containing(digest.findings(per_page=per_page).filter(True, **wanted), text, "url", "check", "detail")


def filter_changes(changes: pl.DataFrame, text: str = "", change: str = "") -> pl.DataFrame:
    """The rows of a diff of one kind, with every word of `text` in them."""
    return _containing(changes.filter(change=change) if change else changes, text, "url", "field", "before", "after")


def _containing(rows: pl.DataFrame, text: str, *columns: str) -> pl.DataFrame:
    joined = pl.concat_str(columns, separator="\n", ignore_nulls=True).str.to_lowercase()
    return rows.filter(True, *(joined.str.contains(word, literal=True) for word in text.lower().split()))


def find_page(digest: Digest, url: str) -> pl.DataFrame:
    """The one row of `digest.pages` for a URL in any spelling, or a path. Raises KeyError if there is none."""
    capture = digest.site._capture
    return digest.pages.filter(url=capture.urls["url"][capture.id_of(url)])


def page_details(digest: Digest, url: str, *, audited: bool = True) -> dict[str, Any]:
    """A page's row, rank, click path and links; and, if `audited`, its findings and text, which take longer."""
    site, page = digest.site, find_page(digest, url).row(0, named=True)
    capture, analysis = site._capture, site._analysis
    id = capture.id_of(url)
    start = capture.pages["url"].index_of(digest.home) or 0
    row = capture.pages["id"].index_of(id) or 0
    details = {
        "page": page,
        "rank": (digest.pages["pagerank"] > page["pagerank"]).sum() + 1,
        "path": analysis.path(start, row).to_dicts() if page["depth"] else [],
        "inward": _links(capture, id, "target", "source"),
        "outward": _links(capture, id, "source", "target"),
        "findings": None,
    }
    if audited:
        blocks = site._content.blocks.filter("main", id=id)
        shown = blocks.filter(pl.col("text").str.len_chars().cum_sum().shift(fill_value=0) < MOST_CHARACTERS)
        details |= {
            "findings": digest.findings(per_page=True).filter(url=page["url"]).to_dicts(),
            "blocks": shown.with_columns(pl.col("text").str.head(MOST_CHARACTERS)).to_dicts(),
            "is_cut": blocks["text"].str.len_chars().sum() > MOST_CHARACTERS,
        }
    return details


def _links(capture: Capture, id: int, own: str, other: str) -> dict[str, Any]:
    """The other ends of a page's links, each once, redirects first and navigation last."""
    links = capture.scan("links").filter(pl.col(own) == id, pl.col(other) != id).collect()
    redirects = capture.pages.filter(pl.col("redirect_to").is_not_null())
    redirects = redirects.join(
        capture.pages.select(redirect_to="url", target="id"), "redirect_to", maintain_order="left"
    )
    redirects = redirects.select("target", source="id", position=pl.lit("redirect")).filter(pl.col(own) == id)
    links = pl.concat([redirects, links.sort("position", maintain_order=True)], how="diagonal_relaxed")
    links = links.unique(other, keep="first", maintain_order=True)
    shown = links.head(MOST_LINKS).select("anchor", "position", "nofollow", id=other, url=capture.url_of(other))
    known = capture.pages.select("id", "status", "crawl_status", is_page=True)
    return {"total": links.height, "rows": shown.join(known, "id", "left", maintain_order="left").to_dicts()}


def earlier_snapshots(capture: Capture) -> dict[str, int]:
    """A label and the number of each snapshot that came before this one in its store, the latest first."""
    if capture.folder is None or not capture.folder.parent.is_dir():
        return {}
    store = Store(capture.folder.parent)
    numbers = [number for number in reversed(store.numbers()) if store.folder(number) < capture.folder]
    started = (read_manifest(store.folder(number)).stats.started[:16].replace("T", " ") for number in numbers)
    return {f"Snapshot {number}, {time} UTC": number for number, time in zip(numbers, started, strict=True)}


def capture_of(earlier: "Site | None") -> Capture | None:
    """The crawl behind an `earlier=` argument."""
    if earlier is not None and not hasattr(earlier, "_capture"):
        raise TypeError(f"earlier must be a Site, not {earlier!r}; open one with sa.load(path, snapshot=number)")
    return None if earlier is None else earlier._capture


def changes_since(capture: Capture, earlier: Capture | int) -> pl.DataFrame:
    """`sa.diff` against another crawl, or against a numbered snapshot of the same store."""
    if isinstance(earlier, int):
        assert capture.folder
        earlier = read_snapshot(Store(capture.folder.parent).folder(earlier))
    return differences(earlier, capture)
