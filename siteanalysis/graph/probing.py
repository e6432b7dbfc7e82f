"""Pages that answer as the server does for a URL that cannot exist."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

import polars as pl

from siteanalysis.frames.capture import Capture
from siteanalysis.graph.terms import IS_PAGE, address, path_of
from siteanalysis.parsing.document import parse_html, unpack
from siteanalysis.records import WORKING

Probe = dict[str, Any]  # a row of `schemas.PROBES`

_WORD = re.compile(r"[a-z0-9]+|[^\W_a-z0-9]+")
_ITEM_PARAMETER = r"(?i)[?&](p|\w*id|sku|product|article|post|item)="
_VIEW_PARAMETER = r"(?i)[?&](paged?|pg|offset|start|limit|sort\w*|order\w*|view|lang|variant|tab|ref|filter[^=]*)=$"
_HEADING = pl.concat_str("title", "h1", separator=" ", ignore_nulls=True).str.to_lowercase()
_CHANGING_WORDS = 3  # a time or a request number differs from one answer to the next
_MOST = 0.8
_MANY = 20


def like_probes(capture: Capture) -> pl.DataFrame:
    """`id`, `score` and `signal`, for each URL that answers like a probe."""
    schema = {"id": pl.UInt32, "score": pl.Float64, "signal": pl.String}
    pages = capture.pages.filter(pl.col("crawl_status").is_in(WORKING), pl.col("trap_type").is_null())
    found = [pl.DataFrame(schema=schema)]
    for probe in capture.scan("probes").drop_nulls("content_hash").collect().iter_rows(named=True):
        if _tells_nothing(probe, pages):
            continue
        real = _real(probe, capture)
        compare = _redirected if _leads_elsewhere(probe) else _shown
        alike = pl.DataFrame(schema=schema)
        for matches, score, likeness in compare(probe, pages, real, capture):
            signal = pl.lit(f"{likeness} {probe['url']}, which cannot exist")
            alike.vstack(matches.select("id").with_columns(score=score, signal=signal), in_place=True)
        if "?" in probe["section"]:
            values = pages.filter(pl.col("url").str.starts_with(probe["section"]))["id"]
            alike = alike.filter(pl.col("id").is_in(values.implode()))
            if alike.height == len(values):
                continue  # no value of the parameter shows anything else, as with a session id
        found.append(alike)
    return pl.concat(found).sort("score", descending=True, maintain_order=True).unique("id", keep="first")


def _leads_elsewhere(probe: Probe) -> bool:
    """A redirect that only adds a slash or a language still shows its answer in place."""
    invented = probe["url"].removeprefix(probe["section"]).strip("/")
    landing = probe["final_url"] or probe["url"]
    return invented not in (landing if "?" in probe["section"] else landing.partition("?")[0])


def _tells_nothing(probe: Probe, pages: pl.DataFrame) -> bool:
    """Whether real pages look like the probe too: a script fills them in, or the parameter only changes the view."""
    if probe["word_count"] < 3 and (probe["status"] != 200 or b"<script" in unpack(probe["body"])):
        return True
    bare, mark, _ = probe["section"].partition("?")
    if not mark or re.search(_ITEM_PARAMETER, probe["section"]):
        return False
    ignored = pages.filter(pl.col("title").eq_missing(probe["title"]), pl.col("h1").eq_missing(probe["h1"]), url=bare)
    return bool(ignored.height or re.search(_VIEW_PARAMETER, probe["section"]))


def _real(probe: Probe, capture: Capture) -> pl.Expr:
    """The pages that a server falls back on, and that are themselves real: the seed, and the folders above a probe."""
    url = pl.col("url")
    above = pl.concat_str(address(pl.lit(probe["section"])), pl.lit("/")).str.starts_with(address(url) + "/")
    entrances = capture.pages.filter(url.str.len_bytes() <= len(probe["section"]) + len("/default.aspx")).filter(above)
    homes = pl.Series([*entrances["url"], *entrances["final_url"], probe["section"]], dtype=pl.String)
    if capture.stats.kind != "list":
        homes.append(pl.Series([capture.stats.seed_url]))
    names_an_item = url.str.contains(_ITEM_PARAMETER) | (
        url.str.starts_with(probe["section"]) & ("?" in probe["section"])
    )
    home = address(url).is_in(pl.select(address(pl.lit(homes))).to_series().implode())
    return (home & ~names_an_item) | path_of(url).str.contains(r"^/(home|[a-z]{2}(-[a-zA-Z]{2})?)/?$")


def _redirected(
    probe: Probe, pages: pl.DataFrame, real: pl.Expr, capture: Capture
) -> Iterator[tuple[pl.DataFrame, float, str]]:
    if probe["status"] != 200:
        return
    there = address(pl.lit(probe["final_url"]))
    arriving = pages.filter(address(pl.col("final_url")) == there, final_status=200).filter(~real)
    moved = arriving.filter(pl.col("url").str.starts_with(probe["section"]), address(pl.col("url")) != there)
    yield moved, 0.8, f"redirects to {probe['final_url']} like"
    # The page at the end is an error page unless the site also offers it as a page of its own.
    landings = arriving.filter(IS_PAGE, ~pl.col("in_sitemap").fill_null(False))
    linked = capture.scan("links").filter(pl.col("source") != pl.col("target")).select(id="target")
    offered = linked.filter(pl.col("id").is_in(landings["id"].implode())).unique().collect()
    yield landings.join(offered, on="id", how="anti"), 0.9, "is where the server sends"


def _shown(
    probe: Probe, pages: pl.DataFrame, real: pl.Expr, capture: Capture
) -> Iterator[tuple[pl.DataFrame, float, str]]:
    same = pages.filter(IS_PAGE, content_hash=probe["content_hash"])
    # A fallback page carries its own canonical to wherever it is shown.
    original = (pl.col("canonical") == pl.col("url")) & pl.col("canonical").is_duplicated()
    copies = same.filter(~real, ~original.fill_null(False))
    if probe["status"] == 200 or copies.height == same.height:
        yield copies, 1.0, "same text as"
    if copies.height < same.height:
        return  # the probe shows a real page, and what merely resembles that is real too

    section = pages.filter(IS_PAGE, pl.col("url").str.starts_with(probe["section"]))
    heading = _words(probe["title"], probe["h1"]) - _words(unquote(probe["url"]))
    headed = section.filter(True, *(_HEADING.str.contains(word, literal=True) for word in heading))
    home = pages.filter(url=capture.stats.seed_url).select(_HEADING).to_series()
    similar_length = (pl.col("word_count") - probe["word_count"]).abs() <= 15 + probe["word_count"] // 4
    # A heading proves nothing if the home page, most pages or much longer pages have it too.
    telling = bool(heading - _words(*home)) and headed.height <= _MOST * section.height
    telling = telling and headed.filter(pl.col("word_count") > 2 * probe["word_count"] + 50).is_empty()
    if not telling and probe["status"] != 200:
        return
    rows = headed.filter(similar_length, pl.col("content_hash") != probe["content_hash"]).filter(~real)
    rows = rows.filter(_same_heading(probe, rows))
    if telling:
        yield rows, 0.9, "same title and heading as"
    elif rows.height:
        rows = rows.filter(_same_text(probe, rows, capture))
        # A server that makes up a page for any number gives no way to tell its real ones.
        if rows.height < max(_MANY, _MOST * section.height):
            yield rows, 0.9, "same text, but for the address, as"


def _words(*texts: str | None) -> set[str]:
    return set(_WORD.findall(" ".join(filter(None, texts)).lower()))


def _difference(one: set[str], other: set[str], *urls: str) -> set[str]:
    """The words that only one side has, leaving out those of the URLs, which error pages often quote."""
    return (one ^ other) - _words(*map(unquote, urls))


def _same_heading(probe: Probe, rows: pl.DataFrame) -> pl.Series:
    heading = _words(probe["title"], probe["h1"])
    pages = rows.select("url", "title", "h1").iter_rows()
    same = [not _difference(heading, _words(title, h1), url, probe["url"]) for url, title, h1 in pages]
    return pl.Series(same, dtype=pl.Boolean)


def _same_text(probe: Probe, rows: pl.DataFrame, capture: Capture) -> pl.Series:
    shown = _visible(probe["body"])
    same = []
    for id, url, body in rows.select("id", "url", capture.bodies(rows["id"])).drop_nulls("body").iter_rows():
        words = _difference(shown, _visible(body), url, probe["url"])
        if len(words) <= 2 * _CHANGING_WORDS and not any(word.isalpha() for word in words):
            same.append(id)
    return rows["id"].is_in(same)


def _visible(body: bytes) -> set[str]:
    tree = parse_html(unpack(body))
    tree.strip_tags(["script", "style"])
    return _words(tree.text(separator=" "))
