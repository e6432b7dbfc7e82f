"""Frames as CSV and Excel files in which a site's text stays text, and the graph as GraphML."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl
import polars.selectors as cs

Destination = str | os.PathLike[str]

_EXCEL_ROWS = 1_048_575  # below the header
_FORMULA = r"^(\s*\{=|\s*[=+\-@＝＋－＠]|[\t\r\n])"
_NOT_XML = r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"}
_GRAPHML_TYPES = {str: "string", int: "long", float: "double", bool: "boolean"}


def write_csv(frame: pl.DataFrame, path: Destination) -> Path:
    """UTF-8 with the byte order mark that Excel needs. Text that would run as a formula gets a leading apostrophe."""
    path = prepared(path)
    _flat(frame).with_columns(cs.string().str.replace(_FORMULA, "'$0")).write_csv(
        path, include_bom=True, quote_style="non_numeric"
    )
    return path


def write_excel(sheets: Mapping[str, pl.DataFrame], path: Destination) -> Path:
    """A sheet for each frame, and further sheets for rows past Excel's limit. Text cells are typed as text."""
    import xlsxwriter

    path = prepared(path)
    options = {"constant_memory": True, "nan_inf_to_errors": True, "use_zip64": True}
    with path.open("wb") as file, xlsxwriter.Workbook(file, options) as book:
        bold = book.add_format({"bold": True})
        for name, frame in sheets.items():
            for number, start in enumerate(range(0, max(frame.height, 1), _EXCEL_ROWS), 1):
                part = _flat(frame.slice(start, _EXCEL_ROWS))
                sheet = book.add_worksheet(name if number == 1 else f"{name} {number}")
                # The library would otherwise make formulas of "=1+1" and "{=1+1}", and links of URLs.
                sheet.add_write_handler(str, _write_text)
                sheet.freeze_panes(1, 0)
                sheet.autofilter(0, 0, part.height, part.width - 1)
                for index, dtype in enumerate(part.dtypes):
                    sheet.set_column(index, index, 40 if dtype == pl.String else 16)
                sheet.write_row(0, 0, part.columns, bold)
                for index, row in enumerate(part.iter_rows(), 1):
                    sheet.write_row(index, 0, row)
    return path


def _write_text(sheet: Any, *cell: Any) -> int:
    sheet.write_string(*cell)
    return 0  # a text cut to Excel's 32,767 characters must not end the row


def write_graphml(nodes: pl.DataFrame, edges: pl.DataFrame, path: Destination) -> Path:
    """Nodes go by their `url`, and unset values are left out. igraph's writer would make them "None" and NaN."""
    path = prepared(path)
    nodes = _flat(nodes).with_columns(label=pl.coalesce("title", "url"))
    nodes = nodes.with_columns(cs.string().str.replace_all(_NOT_XML, "").str.replace_many(_ENTITIES))
    keys = [
        f'<key id="{name}" for="node" attr.name="{name}" attr.type="{_GRAPHML_TYPES[dtype.to_python()]}"/>'
        for name, dtype in nodes.schema.items()
    ]
    data = [pl.format(f'<data key="{name}">{{}}</data>', name) for name in nodes.columns]
    node = pl.concat_str(pl.format('<node id="{}">', "url"), *data, pl.lit("</node>"), ignore_nulls=True)
    ends = [pl.lit(nodes["url"]).gather(pl.col(end)) for end in ("source", "target")]
    edge = pl.format('<edge source="{}" target="{}"><data key="weight">{}</data></edge>', *ends, "weight")
    with path.open("w", encoding="utf-8") as file:
        file.write('<?xml version="1.0" encoding="UTF-8"?>\n<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n')
        file.writelines(f"{key}\n" for key in keys)
        file.write('<key id="weight" for="edge" attr.name="weight" attr.type="double"/>\n')
        file.write('<graph edgedefault="directed">\n')
        for frame, line in ((nodes, node), (edges, edge)):
            for part in frame.iter_slices():
                file.write(part.select((line + "\n").str.join("")).item())
        file.write("</graph>\n</graphml>\n")
    return path


def _flat(frame: pl.DataFrame) -> pl.DataFrame:
    """Lists as one item a line, and categories as text."""
    lists = cs.list().cast(pl.List(pl.String)).list.join("\n")
    return frame.with_columns(lists, (cs.enum() | cs.categorical()).cast(pl.String))


def prepared(path: Destination) -> Path:
    """The path, with its folder made."""
    path = Path(path).expanduser()
    path.parent.mkdir(parents=True, exist_ok=True)
    return path
