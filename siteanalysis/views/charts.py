"""Altair charts. Their data is aggregated or sampled first, so that they stay small on any site."""

import sys
from collections.abc import Callable
from typing import Any

import altair as alt
import polars as pl

from siteanalysis.views import tallies
from siteanalysis.views.digest import Digest
from siteanalysis.views.markup import check_choice, clip, count, short, words
from siteanalysis.views.palette import CATEGORIES, GREY, RAMP, SEVERITIES, STATUSES

MOST_POINTS = 600
_MOST_CHECKS = 20
_SHAPES = ["circle", "triangle", "square", "diamond", "cross"]
_INK = "#78808c"  # as legible on white as on black


class Chart(alt.Chart):
    """An Altair chart that JupyterLab draws with its own copy of Vega, where Altair's default would use a CDN."""

    def _repr_mimebundle_(self, *args: Any, **options: Any) -> Any:
        if alt.renderers.active != "default" or "google.colab" in sys.modules:
            return super()._repr_mimebundle_(*args, **options)
        spec = self.to_dict() | {"$schema": "https://vega.github.io/schema/vega-lite/v5.json"}
        title = spec.get("title", "")
        text = f"Chart: {title['text'] if isinstance(title, dict) else title}"
        return {"application/vnd.vegalite.v5+json": spec, "text/plain": text}


def build(digest: Digest, name: str) -> alt.Chart:
    """See `Site.chart`."""
    check_choice("name", name, CHARTS)
    labels = {"labelColor": _INK, "titleColor": _INK, "labelFontSize": 13, "titleFontSize": 13}
    chart: alt.Chart = (
        CHARTS[name](digest)
        .configure(background="transparent", font="system-ui, sans-serif")
        .configure_axis(
            **labels, gridColor=_INK, gridOpacity=0.2, labelLimit=260, domain=False, ticks=False, labelPadding=6
        )
        .configure_legend(**labels, labelLimit=260, symbolOpacity=1)
        .configure_title(color=_INK, subtitleColor=_INK, fontSize=16, subtitleFontSize=13, anchor="start", offset=12)
        .configure_view(stroke=None)
    )
    return chart


def _chart(digest: Digest, data: pl.DataFrame, title: str, *notes: str | None) -> Any:
    subtitle = list(filter(None, [*notes, "Nothing to show." * data.is_empty(), digest.site.stats.coverage]))
    return Chart(data, title=alt.Title(title, subtitle=subtitle), width=560, height=300)


def _tally(digest: Digest, data: pl.DataFrame, title: str, axis: str | None) -> Any:
    bars = _chart(digest, data, title).mark_bar(cornerRadiusEnd=3).properties(height=alt.Step(28))
    return bars.encode(
        alt.Y("label:N", sort=None, title=axis).scale(paddingInner=0.25),
        alt.X("pages:Q", title="URLs").axis(tickMinStep=1, tickCount=6, format=",d"),
        alt.Color("color:N", scale=None),
        tooltip=[alt.Tooltip("label:N", title=axis or "Status"), alt.Tooltip("pages:Q", title="URLs", format=",")],
    )


def _depth(digest: Digest) -> Any:
    return _tally(digest, tallies.depth(digest.pages), "Clicks from the start page", "Clicks")


def _status(digest: Digest) -> Any:
    detail = pl.when(pl.col("outcome").is_in(["OK", "Redirect", "Broken"])).then(pl.col("status").cast(pl.String))
    label = pl.format("{}: {}", "outcome", detail.fill_null(pl.col("crawl_status").str.replace_all("_", " ")))
    counts = digest.pages.group_by(pl.col("outcome").cast(pl.Enum(list(STATUSES))), label=label).len("pages")
    color = pl.col("outcome").replace_strict(STATUSES, return_dtype=pl.String)
    return _tally(digest, counts.sort("outcome", "label").select("label", "pages", color=color), "Status", None)


def _response_time(digest: Digest) -> Any:
    return _tally(digest, tallies.response_time(digest.pages), "Response time", "Time")


def _pagerank(digest: Digest) -> Any:
    # Pages that would be drawn on top of each other become one point, named for the highest-ranked of them.
    cells = [
        (pl.col("in_links").log1p() * 5).round().alias("column"),
        (pl.col("pagerank").log() * 5).round().alias("row"),
    ]
    points = digest.pages.group_by(cells, maintain_order=True).agg(
        pl.col("url", "in_links", "pagerank", "depth", "trap_type").first(), pages=pl.len()
    )
    points = _named(digest, points).select("page", "in_links", "pagerank", "pages", depth=tallies.DEPTH)
    ticks = [0, *(step * 10**power for power in range(8) for step in (1, 3))]
    shares = [step / 10**power for power in range(9) for step in (1, 2, 5)]
    note = "A larger point stands for several pages with about the same values."
    return (
        _chart(digest, points, "PageRank against links in", note)
        .mark_circle(opacity=0.8)
        .encode(
            alt.X("in_links:Q", title="Links in").scale(type="symlog").axis(values=ticks, format=",d"),
            alt.Y("pagerank:Q", title="PageRank")
            .scale(type="log", nice=False, padding=12)
            .axis(values=shares, format="~%"),
            alt.Size("pages:Q", legend=None).scale(type="sqrt", range=[50, 500], zero=False),
            alt.Color("depth:O", title="Depth", sort=None).scale(**_depth_colors(digest)),
            tooltip=["page:N", "in_links:Q", alt.Tooltip("pagerank:Q", format=".3~%"), "depth:O", "pages:Q"],
        )
    )


def _depth_colors(digest: Digest) -> dict[str, Any]:
    labels = tallies.depth(digest.pages)["label"].to_list()
    colors = [RAMP[int(label[0])] if label[0].isdecimal() else GREY for label in labels]
    return {"domain": labels, "range": colors}


def _findings(digest: Digest) -> Any:
    summary = digest.summary
    data = summary.head(_MOST_CHECKS).select("check", "severity", "findings", "pages")
    data = data.with_columns(
        check=pl.Series(
            [f"{words(name)} ({pages:,})" for name, pages in data["check", "pages"].rows()], dtype=pl.String
        )
    )
    note = f"The first {_MOST_CHECKS} of {summary.height} checks that fired." if summary.height > data.height else None
    bars = _chart(digest, data, "Findings", note).mark_bar(cornerRadiusEnd=3).properties(height=alt.Step(24))
    return bars.encode(
        alt.Y("check:N", sort=None, title=None).scale(paddingInner=0.25),
        alt.X("pages:Q", title="Pages affected").axis(tickMinStep=1, tickCount=6, format=",d"),
        alt.Color("severity:N", title=None).scale(domain=list(SEVERITIES), range=list(SEVERITIES.values())),
        tooltip=["check:N", "severity:N", "findings:Q", "pages:Q"],
    )


def _topics(digest: Digest) -> Any:
    pages = digest.site.topics().drop_nulls(["x", "y"])
    sample = pages.gather_every(pages.height // MOST_POINTS + 1)
    note = f"{sample.height:,} of {count(pages.height, 'page')}." if sample.height < pages.height else None
    labels = pages.sort("topic")["label"].unique(maintain_order=True).to_list()
    # The colours come round again, each time with another shape.
    shapes = [_SHAPES[place // len(CATEGORIES) % len(_SHAPES)] for place in range(len(labels))]
    return (
        _chart(digest, _named(digest, sample).select("page", "label", pl.col("x", "y").round(3)), "Topics", note)
        .mark_point(size=110 if sample.height < 200 else 45, opacity=0.8, filled=True)
        .properties(height=380)
        .encode(
            alt.X("x:Q", axis=None).scale(zero=False),
            alt.Y("y:Q", axis=None).scale(zero=False),
            alt.Color("label:N", title=None).scale(domain=labels, range=CATEGORIES),
            alt.Shape("label:N", title=None).scale(domain=labels, range=shapes),
            tooltip=["page:N", alt.Tooltip("label:N", title="topic")],
        )
    )


def _named(digest: Digest, pages: pl.DataFrame) -> pl.DataFrame:
    return pages.with_columns(page=pl.Series([clip(short(url, digest.home)) for url in pages["url"]], dtype=pl.String))


CHARTS: dict[str, Callable[[Digest], Any]] = {
    "depth": _depth,
    "status": _status,
    "response_time": _response_time,
    "pagerank": _pagerank,
    "findings": _findings,
    "topics": _topics,
}
