"""The standing of each crawled URL: whether it works, is a page in its own right, and can be indexed."""

import polars as pl

from siteanalysis.auditing.spelling import ORIGIN, is_local, spelling
from siteanalysis.frames.capture import Capture
from siteanalysis.graph.analysis import Analysis
from siteanalysis.graph.terms import PAGINATION
from siteanalysis.records import WORKING, Outcome

FAILED = (Outcome.FETCHED_ERROR, Outcome.NETWORK_ERROR, Outcome.REDIRECT_LOOP, Outcome.REDIRECT_LIMIT)
# Each column costs memory, and every check some planning time.
_UNUSED = ("content_type", "etag", "last_modified", "retries", "indexability_reason")

url, outcome, canonical = pl.col("url"), pl.col("crawl_status"), pl.col("canonical")


def standing(capture: Capture, analysis: Analysis) -> pl.DataFrame:
    """`capture.pages` with these further columns, whose flags are never null.

    - `path`: with the query. `local`: on a private host. `paginated`: a later page of a list.
    - `failed`: an error status, no answer or a loop. `dead`: 4xx, at the end of any redirects.
      `arrives`: works, at the end of any redirects. A block is none of these.
      `final_id`: the id of that end; null if it was not crawled.
    - `retired`: gone, and asked for only because an earlier snapshot had it.
    - `soft_404` with its `signals`, and `trap`.
    - `html`: a page that answered 200, and is neither of those nor a meta refresh.
    - `original`: the page's own id, or that of the page of which it is only another spelling.
    - `live`: `html`, and its own original.
    - `offsite`: its canonical is on another site. `mirror`: with the same path, as most pages of a preview have.
    - `audited`: `live`, and indexable here or where it is mirrored from.
    - `excluded`: kept from search results by noindex, a canonical or robots.txt. `closed`: as is the start page.
    """
    pages = capture.pages.drop(_UNUSED).with_columns(
        analysis.ranks["pagerank"],
        *analysis.degrees.drop("id"),
        path=url.str.replace(ORIGIN, ""),
        origin=url.str.extract(ORIGIN, 0),
    )
    local = [origin for origin in pages["origin"].drop_nulls().unique() if is_local(origin)]
    pages = _beside(pages, analysis.soft404s.select("id", signals=pl.col("signals").list.join("; ")))
    pages = _beside(pages, pages.select(final_url="url", final_id="id", final_outcome=outcome), "final_url")
    ended = pl.col("final_outcome")
    unknown = pl.col("depth").is_null() & (pl.col("in_links") == 0) & pl.col("in_sitemap").ne_missing(True)
    marked = (
        pages.lazy()
        .with_columns(
            local=pl.col("origin").is_in(local),
            paginated=pl.col("path").str.contains(PAGINATION),
            failed=outcome.is_in(FAILED),
            dead=(ended == Outcome.FETCHED_ERROR) & pl.col("final_status").is_between(400, 499),
            arrives=outcome.is_in(WORKING) & ended.is_in(WORKING),
            retired=(pl.col("incremental_status") == "deleted") & unknown,
            soft_404=pl.col("signals").is_not_null(),
            trap=pl.col("trap_type").is_not_null(),
            html=pl.col("word_count").is_not_null() & outcome.is_in(WORKING) & pl.col("redirect_to").is_null(),
        )
        .with_columns(html=pl.col("html") & ~pl.col("soft_404") & ~pl.col("trap"))
        .with_columns(pl.col(pl.Boolean).fill_null(False))
        .drop("origin", "final_outcome", "incremental_status", "in_links")
        .collect(engine="in-memory")
    )
    return _indexing(_originals(_mirrors(marked, capture)), capture.stats.seed_url, capture.stats.kind == "list")


def answer(prefix: str = "") -> pl.Expr:
    """What a URL does, as the end of a sentence that starts with that URL. Its columns have the `prefix`."""

    def column(name: str) -> pl.Expr:
        return pl.col(prefix + name)

    final = (
        pl.when(column("final_status") >= 400).then(pl.format(" ({})", column("final_status"))).otherwise(pl.lit(""))
    )
    return (
        pl.when(column("crawl_status") == Outcome.ROBOTS)
        .then(pl.lit("is disallowed by robots.txt"))
        .when(column("status") >= 400)
        .then(pl.format("answers {}", column("status")))
        .when(column("failed"))
        .then(pl.format("fails ({})", pl.coalesce(column("error"), column("crawl_status"))))
        .when(column("redirect_to").is_not_null())
        .then(pl.format("redirects to {}{}", pl.coalesce(column("final_url"), column("redirect_to")), final))
        .when(column("soft_404"))
        .then(pl.lit("is a soft 404"))
        .when(column("noindex"))
        .then(pl.lit("is marked noindex"))
        .otherwise(pl.format("has the canonical {}", column("canonical")))
    )


def _beside(pages: pl.DataFrame, table: pl.DataFrame, on: str = "id") -> pl.DataFrame:
    """A left join that does not copy the pages' own columns."""
    return pages.hstack(pages.select(on).join(table, on=on, how="left", maintain_order="left").drop(on))


def _mirrors(pages: pl.DataFrame, capture: Capture) -> pl.DataFrame:
    def path(column: pl.Expr) -> pl.Expr:
        return spelling(column).str.replace("^[^/]*", "")

    def site(column: pl.Expr) -> pl.Expr:
        return column.str.extract(r"^https?://(?:www\.)?([^/]+)")

    own = capture.urls.lazy().filter("internal").select(canonical="url")
    foreign = pages.lazy().filter(canonical != url).filter(site(canonical) != site(url))
    same_path = path(canonical).str.ends_with(path(url))
    foreign = foreign.join(own, on="canonical", how="anti").select("id", mirror=same_path)
    joined = _beside(pages, foreign.collect())
    mirror = pl.col("mirror")
    return joined.with_columns(
        mirror.fill_null(False) & (2 * mirror.sum() > pl.col("html").sum()), offsite=mirror.is_not_null()
    )


def _originals(pages: pl.DataFrame) -> pl.DataFrame:
    alike = pages.lazy().filter("html", pl.col("word_count") > 0).filter(pl.col("content_hash").is_duplicated())
    named = pl.when(pl.col("indexable") | pl.col("offsite")).then(url).otherwise(pl.coalesce(canonical, url))
    merits = [pl.col("indexable"), url.str.starts_with("https"), pl.col("depth").eq_missing(0), pl.col("in_sitemap")]
    originals = (
        alike.with_columns(address=spelling(named))
        .sort(*merits, url.str.len_bytes(), "id", descending=[*[True] * len(merits), False, False])
        .select("id", original=pl.col("id").first().over("content_hash", "title", "address"))
    )
    return _beside(pages, originals.collect()).with_columns(pl.col("original").fill_null(pl.col("id")))


def _indexing(pages: pl.DataFrame, seed: str, listed: bool) -> pl.DataFrame:
    html, noindex = pl.col("html"), pl.col("noindex")
    wanted = pl.col("indexable") | (pl.col("mirror") & ~noindex)
    forbidden = outcome == Outcome.ROBOTS
    shut = forbidden | (html & noindex)
    start = (pl.col("path") == "/") if listed else (url == seed)
    everywhere = (start & shut).any() & (2 * shut.sum() > (html | forbidden).sum())
    live = html & (pl.col("original") == pl.col("id"))
    return pages.with_columns(
        live=live, audited=live & wanted, excluded=forbidden | (html & ~wanted), closed=shut & (start | everywhere)
    )
