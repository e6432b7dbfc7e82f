"""What the size and the colour of a node stand for."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import polars as pl

from siteanalysis.graph.schemas import NODES
from siteanalysis.views import palette
from siteanalysis.views.folders import Folders
from siteanalysis.views.markup import check_choice, number, short
from siteanalysis.views.tallies import NO_PATH

if TYPE_CHECKING:
    from siteanalysis.graph.analysis import Analysis

Topics = Callable[[], pl.DataFrame]
Legend = dict[str, str]  # from label to colour

OTHER, NONE = "Other", "None"
SIZES = [name for name, dtype in NODES.items() if dtype.is_numeric() and name != "id"]
COLORS = ["folder", "community", "topic", *(name for name, dtype in NODES.items() if not dtype.is_nested())]
COLORS.remove("id")


def column(analysis: "Analysis", name: str) -> pl.Series:
    """A column of the graph's nodes, from the cheapest table that has it."""
    if name == "depth":
        return analysis.depths
    tables = (getattr(analysis, table) for table in ("pages", "degrees", "ranks", "hits", "nodes"))
    series: pl.Series = next(table[name] for table in tables if name in table.columns)
    return series


def default_color(pages: pl.DataFrame, limit: int) -> str:
    """The folder. A flat site has none to speak of, and a large one is then drawn by community."""
    if Folders(pages["url"]).sections().n_unique() > 1:
        return "folder"
    return "community" if pages.height > limit else "depth"


def shades(analysis: "Analysis", color: str, topics: Topics | None) -> tuple[pl.Series, Legend]:
    """The label of each page, and the colour of each label."""
    pages = analysis.pages
    check_choice("color", color, COLORS)
    if color == "status":
        return pages.select(palette.STATUS).to_series(), palette.STATUSES
    if color == "incremental_status":
        return pages[color].fill_null(NONE), {**palette.CHANGES, NONE: palette.AMBER}
    if color == "folder":
        sections = Folders(pages["url"]).sections()
        names = {section: short(section, pages["url"][0]) for section in sections.unique()}
        values = sections.replace_strict(names, return_dtype=pl.String)
    elif color == "community":
        values = analysis.communities["community"].cast(pl.String)
    elif color == "topic":
        if topics is None:
            raise ValueError("color='topic' needs the text of a crawl; use site.plot(color='topic')")
        values = pages.select("url").join(topics(), "url", "left", maintain_order="left")["label"]
    else:
        values = column(analysis, color)
    is_scale = values.dtype.is_numeric() and color not in ("final_status", "cluster_id")
    return _scale(values) if is_scale else _categories(values.cast(pl.String))


def _categories(values: pl.Series) -> tuple[pl.Series, Legend]:
    counts = values.drop_nulls().alias("value").value_counts().sort("count", "value", descending=[True, False])
    legend = dict(zip(counts["value"], palette.CATEGORIES, strict=False))
    rest = OTHER if counts.height > len(legend) else NONE
    labels = values.replace_strict({label: label for label in legend}, default=rest, return_dtype=pl.String)
    return labels, {**legend, rest: palette.GREY}


def _scale(values: pl.Series) -> tuple[pl.Series, Legend]:
    """A colour for each value if there are few, and otherwise for each range of about equally many pages."""
    known = values.drop_nulls().sort()
    starts = known.unique(maintain_order=True)
    if values.name == "depth":  # the first few clicks matter most
        starts = starts.head(len(palette.RAMP))
    elif len(starts) > len(palette.RAMP):
        starts = known.gather_every(len(known) // len(palette.RAMP) + 1).unique(maintain_order=True)
    ends = known.gather(known.search_sorted(starts, "left").cast(pl.Int64).shift(-1, fill_value=len(known)) - 1)
    names = [_span(start, end) for start, end in zip(starts, ends, strict=True)]
    step = min((len(palette.RAMP) - 1) / max(len(names) - 1, 1), 2)
    legend = {name: palette.RAMP[round(place * step)] for place, name in enumerate(names)}
    places = starts.search_sorted(values, "right").cast(pl.Int64) - 1
    unknown = NO_PATH if values.name == "depth" else NONE
    labels = places.set(values.is_null(), -1).replace_strict(dict(enumerate(names)), default=unknown)
    return labels.cast(pl.String), {**legend, unknown: palette.GREY}


def _span(start: Any, end: Any) -> str:
    return number(start) if start == end else f"{number(start)}–{number(end)}"
