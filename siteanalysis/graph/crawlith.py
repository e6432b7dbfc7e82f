"""Crawlith's JSON, in both directions."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl

from siteanalysis.graph import editing
from siteanalysis.graph.analysis import Analysis
from siteanalysis.graph.schemas import CONTENT_CLUSTERS, DUPLICATE_CLUSTERS, FROM_LINKS

Source = Mapping[str, Any] | str | bytes | os.PathLike[str]

_TABLES = {"duplicate_clusters": DUPLICATE_CLUSTERS, "content_clusters": CONTENT_CLUSTERS}
_COUNTED = ("in_links", "out_links")  # the edges say these, whatever a node does


def write(analysis: Analysis, edges: pl.DataFrame) -> dict[str, Any]:
    """The JSON object. Nodes carry the other columns of `pages` too, so that reading it back loses none."""
    tables = {
        "nodes": analysis.nodes.drop("id").with_columns(pl.col("status").fill_null(0)),
        "edges": edges,
        "duplicate_clusters": analysis.duplicate_clusters,
        "content_clusters": analysis.content_clusters,
    }
    written: dict[str, Any] = {_camel(name): _objects(table) for name, table in tables.items()}
    return written | {"limitReached": True} if analysis.capture.stats.limit_reached else written


def read(source: Source) -> tuple[Analysis, editing.Edits]:
    """An empty graph and the edits that fill it. Raises ValueError, naming the place, if the JSON is no graph."""
    data = source if isinstance(source, Mapping) else _load(source)
    if not isinstance(data, Mapping) or "nodes" not in data:
        raise ValueError(f"a graph is a JSON object with 'nodes' and 'edges', not {data!r:.80}")
    edits = editing.Edits()
    for place, node in _entries(data, "nodes", "url"):
        if not node["url"].strip():
            raise ValueError(f"{place} has an empty 'url'")
        known = {key: value for key, value in node.items() if value is not None and editing.field_name(key)}
        for name, value in editing.checked(node["url"], known).items():
            if name not in _COUNTED:
                log = edits.metrics if name in FROM_LINKS or name == "depth" else edits.nodes
                log.setdefault(node["url"], {})[name] = value
        edits.nodes.setdefault(node["url"], {})
    for url in _seeds(edits):
        edits.nodes[url]["depth"] = 0
    for place, edge in _entries(data, "edges", "source", "target"):
        ends = edge["source"], edge["target"]
        for end in ends:
            if end not in edits.nodes:
                raise ValueError(f"{place} names {end!r}, which is not among the nodes; add it or remove the edge")
        edits.link(*ends, editing.checked_weight(*ends, 1 if edge.get("weight") is None else edge["weight"]))
    for name, schema in _TABLES.items():
        if rows := [[row.get(_camel(column)) for column in schema] for _, row in _entries(data, _camel(name))]:
            edits.clusters[name] = _table(_camel(name), rows, schema)
    return editing.blank(limit_reached=data.get("limitReached") is True), edits


def _load(source: str | bytes | os.PathLike[str]) -> Any:
    name = "the text, which names no file,"
    if isinstance(source, str) and not _names_a_file(source):
        source = source.lstrip("\ufeff")
    elif isinstance(source, str | os.PathLike):
        name, source = os.fspath(source), Path(source).expanduser().read_bytes()
    elif not isinstance(source, bytes):
        raise TypeError(f"give Crawlith's JSON object, its text or the path of its file, not {source!r:.80}")
    try:
        return json.loads(source)  # bytes may be UTF-8, UTF-16 or UTF-32, with or without a byte order mark
    except UnicodeDecodeError as error:
        raise ValueError(f"{name} is not Unicode ({error}); save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{name} is not valid JSON: {error}") from None


def _names_a_file(text: str) -> bool:
    return text.lower().endswith(".json") or os.path.isfile(os.path.expanduser(text))


def _entries(data: Mapping[str, Any], key: str, *required: str) -> list[tuple[str, Mapping[str, Any]]]:
    """The objects of one list, each with its place for messages."""
    entries = [] if data.get(key) is None else data[key]
    if not isinstance(entries, list | tuple):
        raise ValueError(f"{key!r} must be a list of objects, not {entries!r:.80}")
    for index, entry in enumerate(entries):
        if not isinstance(entry, Mapping):
            raise ValueError(f"{key}[{index}] must be an object, not {entry!r:.80}")
        for name in required:
            if not isinstance(entry.get(name), str):
                raise ValueError(f"{key}[{index}] needs a string {name!r}, and is {entry!r:.80}")
    return [(f"{key}[{index}]", entry) for index, entry in enumerate(entries)]


def _table(key: str, rows: list[list[Any]], schema: pl.Schema) -> pl.DataFrame:
    try:
        return pl.DataFrame(
            [[None if v is None else str(v) for v in row] for row in rows],
            dict.fromkeys(schema, pl.String),
            orient="row",
        ).cast(schema)
    except pl.exceptions.PolarsError as error:
        raise ValueError(f"{key!r} holds a value of the wrong type: {error}") from None


def _seeds(edits: editing.Edits) -> list[str]:
    """Crawlith gives sitemap URLs depth 0 too, which would hide every orphan. Our files say what is in the sitemap."""
    roots = [url for url, fields in edits.metrics.items() if fields.get("depth") == 0]
    if all("in_sitemap" in edits.nodes[url] for url in roots):
        return roots
    return [min(roots, key=len)]


def _camel(name: str) -> str:
    first, *others = name.replace("pagerank", "page_rank").split("_")
    return first + "".join(word.capitalize() for word in others)


def _objects(table: pl.DataFrame) -> list[dict[str, Any]]:
    rows = table.rename(_camel).iter_rows(named=True)
    return [{key: value for key, value in row.items() if value is not None} for row in rows]
