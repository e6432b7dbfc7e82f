"""Pictures of a link graph, drawn by pyvis at positions that are worked out here, so that they stand still."""

import gzip
import os
from base64 import b64encode
from collections import Counter
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl
from markupsafe import Markup
from pyvis.network import Network

from siteanalysis import urls
from siteanalysis.graph import Graph
from siteanalysis.views import encoding, layout, sketches
from siteanalysis.views.markup import (
    TEMPLATES,
    check_choice,
    clip,
    count,
    cut,
    number,
    render,
    save,
    short,
    standalone,
    words,
)
from siteanalysis.views.palette import GREY, STATUS

if TYPE_CHECKING:
    from siteanalysis.graph.analysis import Analysis

KINDS = {"links": "Link graph", "tree": "Crawl tree", "folders": "Folder tree", "neighborhood": "Neighbourhood"}
MOST_NODES = 1000
_LABEL_LENGTH = 28
_NODE_COLUMNS = ["url", "title", "label", "pages", "size", "color", "x", "y"]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Picture:
    """A drawing that shows itself in a notebook, and asks nothing of the network."""

    title: str
    nodes: pl.DataFrame  # url, title, label, pages, size, color, x, y; a group has the url of its leading page
    edges: pl.DataFrame  # source and target, as rows of `nodes`; links; navigation
    notes: list[str]  # what was grouped or left out
    legend: encoding.Legend
    size: str  # what the size of a node stands for
    color: str
    height: int
    network: Network  # pyvis's own object, which may be changed before the picture is shown

    def __repr__(self) -> str:
        counts = f"{count(self.nodes.height, 'node')}, {count(self.edges.height, 'edge')}"
        return " ".join([f"{self.title}: {counts}.", *self.notes])

    def _repr_html_(self) -> str:
        return standalone("picture.html", picture=self)

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write one self-contained HTML file."""
        return save(path, self.title, lambda: render("picture.html", picture=self))

    @property
    def canvas(self) -> str:
        """The HTML document that draws the nodes and edges."""
        return str(self.network.generate_html())


def plot(graph: Graph, kind: str = "links", around: str | None = None, **options: Any) -> Picture:
    """Draw any graph, such as one that was built by hand or edited. The arguments are those of `Site.plot`."""
    if not isinstance(graph, Graph):
        raise TypeError(f"plot draws an sa.Graph, not a {type(graph).__name__}; for a site, call site.plot()")
    return draw(graph._now, kind, around, **options)


def draw(
    analysis: "Analysis",
    kind: str = "links",
    around: str | None = None,
    *,
    size: str = "pagerank",
    color: str | None = None,
    group: str | None = "auto",
    navigation: bool = False,
    max_nodes: int = 150,
    height: int = 520,
    topics: encoding.Topics | None = None,
) -> Picture:
    """See `Site.plot`."""
    kind = "neighborhood" if kind == "neighbourhood" or (kind == "links" and around is not None) else kind
    check_choice("kind", kind, KINDS)
    check_choice("size", size, encoding.SIZES)
    check_choice("group", group, ["auto", "folder", "community", None])
    if (kind == "neighborhood") != (around is not None):
        raise ValueError(f"kind={kind!r} does not go with around={around!r}; for one page, use plot(around='/a/page')")
    for name, value, least, most in (("max_nodes", max_nodes, 2, MOST_NODES), ("height", height, 100, 5000)):
        if not isinstance(value, int) or not least <= value <= most:
            raise ValueError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}")

    color = color or encoding.default_color(analysis.pages, max_nodes)
    shades, legend = encoding.shades(analysis, color, topics)
    pages = _pages(analysis, encoding.column(analysis, size), shades)
    home = next(iter(pages["url"]), "")
    title = KINDS[kind]
    if around is not None:
        row = _row(pages, around)
        sketch = sketches.neighborhood(analysis, pages, row, max_nodes)
        title += f" of {clip(short(pages['url'][row], home), 60)}"
    elif pages.is_empty():
        sketch = sketches.Sketch("web", pages, analysis.edges, ["There are no pages to draw."])
    elif kind == "links":
        sketch = sketches.link_graph(analysis, pages, group, navigation, max_nodes)
    elif kind == "tree":
        sketch = sketches.crawl_tree(analysis, pages, max_nodes)
    else:
        sketch = sketches.folder_tree(pages, max_nodes)

    nodes, edges = _placed(sketch, home)
    used = set(nodes["shade"])
    return Picture(
        title=title,
        nodes=nodes.rename({"value": "size", "shade": "color"}).select(_NODE_COLUMNS),
        edges=edges,
        notes=[*sketch.notes, *filter(None, [analysis.capture.stats.coverage])],
        legend={label: shade for label, shade in legend.items() if label in used},
        size=size,
        color=color,
        height=height,
        network=_network(sketch.shape, nodes, edges, legend, size, home),
    )


def _pages(analysis: "Analysis", values: pl.Series, shades: pl.Series) -> pl.DataFrame:
    measures = [analysis.depths, analysis.ranks["pagerank"], *analysis.degrees.drop("id")]
    pages = analysis.pages.select("url", "title", "status", outcome=STATUS).with_row_index("row")
    return pages.with_columns(*measures, value=values.cast(pl.Float64), shade=shades)


def _row(pages: pl.DataFrame, url: str) -> int:
    """The row of a node, given its name, its URL in any spelling or its path."""
    names = pages["url"]
    row = names.index_of(url)
    if row is None and len(names):
        row = names.index_of(urls.resolve(names[0], url.strip()) or url)
    if row is None:
        raise KeyError(f"{url!r} is not among the pages of the graph; see graph.nodes['url']")
    return row


def _placed(sketch: sketches.Sketch, home: str) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The nodes with a label, radius and position, and the edges between their new row numbers."""
    nodes = _filled(sketch.nodes, group=pl.lit(None, pl.String), pages=pl.lit(1))
    edges = _filled(sketch.edges, links=pl.lit(1), navigation=pl.lit(False))
    places = {row: place for place, row in enumerate(nodes["row"])}
    edges = edges.select(
        pl.col("source", "target").replace_strict(places, return_dtype=pl.UInt32), "links", "navigation"
    )
    largest = 14 if sketch.shape != "web" else 32 if nodes.height <= 45 else 19
    value = pl.col("value").fill_null(0).clip(lower_bound=0)
    radius = 3.5 + (largest - 3.5) * (value / value.max()).fill_nan(0.2).sqrt()
    names = _labels([short(group or url, home) for url, group in nodes.select("url", "group").rows()])
    labels = [f"{name} ({pages:,})" if pages > 1 else name for name, pages in zip(names, nodes["pages"], strict=True)]
    nodes = nodes.with_columns(radius=radius.round(1), label=pl.Series(labels, dtype=pl.String))
    return layout.arrange(sketch.shape, nodes, edges), edges


def _labels(names: list[str]) -> list[str]:
    """Short names. Those that come out alike, such as …/index.html, get more room."""
    counts = Counter(ends := [_end_of(name, _LABEL_LENGTH) for name in names])
    return [
        end if counts[end] == 1 else _end_of(name, _LABEL_LENGTH + 14) for name, end in zip(names, ends, strict=True)
    ]


def _end_of(name: str, length: int) -> str:
    if len(name) > length and name.startswith("/"):
        slash = name.find("/", max(min(len(name) - length, name.rfind("/", 0, -1)), 0))
        name = f"…{name[slash:]}" if slash else name
    return cut(name, length + 4)


def _filled(frame: pl.DataFrame, **defaults: pl.Expr) -> pl.DataFrame:
    filled = {name: pl.col(name).fill_null(value) if name in frame else value for name, value in defaults.items()}
    return frame.with_columns(**filled)


def _network(
    shape: str, nodes: pl.DataFrame, edges: pl.DataFrame, legend: encoding.Legend, size: str, home: str
) -> Network:
    network = Network(directed=True, cdn_resources="in_line")
    # pyvis's own page fetches Bootstrap from a CDN, and puts titles into the document as HTML.
    network.templateEnv, network.path = TEMPLATES, "canvas.html"
    for place, node in enumerate(nodes.iter_rows(named=True)):
        network.add_node(
            place,
            label=node["label"],
            color=legend.get(node["shade"], GREY),
            size=node["radius"],
            title=_details(node, size, home),
            x=node["x"],
            y=node["y"],
            url=node["url"],
            action=["pages", "", "", node["group"]] if (node["group"] or "").endswith("/") else ["page", node["url"]],
            halo=place == 0 and shape == "star",
            leads=place == 0 and shape != "web",
            side="below" if shape != "star" or place == 0 else "left" if node["x"] < 0.5 else "right",
        )
    heaviest = max(edges["links"], default=1)
    for source, target, links, navigation in edges.rows():
        width = (1 if nodes.height > 12 else 1.6) + 5 * ((links - 1) / heaviest) ** 0.5
        arrows = "" if shape == "tree" else "to"
        network.add_edge(source, target, width=round(width, 1), dashes=navigation, arrows=arrows)
    network.toggle_physics(False)
    return network


def _details(node: dict[str, Any], size: str, home: str) -> str:
    """The lines of a node's tooltip."""
    if node["group"]:
        lines = [short(node["group"], home), count(node["pages"], "page")]
    else:
        status = f"{node['outcome']} ({node['status']})" if node["status"] else None
        depth = None if node["depth"] is None else f"depth {node['depth']}"
        links = f"{count(node['in_links'], 'link')} in, {node['out_links']:,} out"
        lines = [node["title"], short(node["url"], home), " · ".join(filter(None, [status, depth, links]))]
    lines.append(f"{words(size)}: {number(node['value'])}")
    return "\n".join(clip(line, 120) for line in lines if line)


@cache
def _vis() -> Markup:
    """pyvis's copy of vis.js, compressed to a third: every picture in a notebook carries it."""
    folder = max(files("pyvis").joinpath("lib").iterdir(), key=lambda each: each.name)
    return Markup(b64encode(gzip.compress(folder.joinpath("vis-network.min.js").read_bytes(), mtime=0)).decode())


TEMPLATES.globals["vis"] = _vis
