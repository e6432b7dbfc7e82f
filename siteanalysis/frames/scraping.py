"""The stored pages in the forms that users ask for: whole, as soup, or as columns of their choice."""

from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, get_args

import polars as pl

from siteanalysis.frames.bodies import concat_columns, map_bodies
from siteanalysis.frames.capture import Capture
from siteanalysis.frames.content import Content
from siteanalysis.parsing.document import parse_html, unpack
from siteanalysis.parsing.selectors import Selector, parse_selector, select_bodies

if TYPE_CHECKING:
    from bs4 import BeautifulSoup

Format: TypeAlias = Literal["text", "markdown", "html"]
Extractor: TypeAlias = Callable[["BeautifulSoup"], Any]
Column: TypeAlias = str | list[str] | Extractor


def content_as(capture: Capture, content: Content, format: Format) -> pl.DataFrame:
    """`url`, `title` and a column named as the format, for each stored page."""
    if format not in get_args(Format):
        raise ValueError(f"format={format!r} is unknown; use 'text', 'markdown' or 'html'")
    if format == "html":
        parts = ([unpack(body).decode() for body in batch["body"]] for batch in capture.body_batches())
        table = capture.body_ids.to_frame().with_columns(html=concat_columns(parts, pl.String()))
    else:
        table = content.text if format == "text" else content.markdown()
    return table.join(capture.pages.select("id", "url", "title"), on="id", maintain_order="left").select(
        "url", "title", format
    )


def soup_of(capture: Capture, url: str) -> "BeautifulSoup":
    """A stored page. Raises KeyError if it was not crawled, and ValueError if it left no HTML."""
    id = capture.id_of(url)
    if (html := capture.html(id)) is None:
        page = capture.pages.row(by_predicate=pl.col("id") == id, named=True)
        facts = ", ".join(f"{name} {page[name]}" for name in ("status", "crawl_status", "content_type") if page[name])
        remedy = f"it redirects to {page['final_url']}" if page["redirect_to"] else "see site.content()['url']"
        raise ValueError(f"{url!r} is not an HTML page that answered 200 ({facts}); {remedy}")
    return _soup(html)


def select_columns(capture: Capture, columns: Mapping[str, Column]) -> pl.DataFrame:
    """`url` and the given columns, for each stored page."""
    if not columns:
        raise ValueError("select() needs a column, such as select(price='.price')")
    if "url" in columns:
        raise ValueError("the column 'url' holds the page's address; choose another name, such as 'link'")
    selectors = {name: _selector(name, column) for name, column in columns.items() if not callable(column)}
    table = capture.with_urls(capture.body_ids.to_frame())
    if selectors:
        schema = pl.Schema({name: pl.List(pl.String) if each.every else pl.String for name, each in selectors.items()})
        results = map_bodies(capture, select_bodies, list(selectors.values()))
        parts = (pl.DataFrame(rows, schema, orient="row") for rows in results)
        table = table.with_columns(pl.concat([schema.to_frame(), *parts]))
    called = [_series(name, list(_call(capture, name, each))) for name, each in columns.items() if callable(each)]
    return table.with_columns(called).select("url", *(pl.selectors.by_name(name) for name in columns))


def _soup(html: str | bytes) -> "BeautifulSoup":
    from bs4 import BeautifulSoup

    # Lexbor mends the markup as a browser does, so functions see the same tree as selectors.
    return BeautifulSoup(parse_html(html).html or "", "html.parser")


def _selector(name: str, column: object) -> Selector:
    match column:
        case str():
            return parse_selector(name, column, every=False)
        case [str() as source]:
            return parse_selector(name, source, every=True)
    raise TypeError(f"{name}={column!r} must be a CSS selector, a list of one selector or a function of a soup")


def _call(capture: Capture, name: str, function: Extractor) -> Iterator[Any]:
    """Each call gets a soup of its own, because a function may well take it apart."""
    for batch in capture.body_batches():
        for _, url, body in batch.iter_rows():
            try:
                yield _plain(function(_soup(unpack(body))))
            except Exception as error:
                error.add_note(f"The function for {name!r} failed on {url}; return None for pages that lack a value.")
                raise


def _plain(value: Any) -> Any:
    """The value without parts of the soup, which Polars cannot hold and which would keep every page in memory."""
    from bs4 import Tag

    if isinstance(value, Tag):
        return " ".join(value.get_text().split())
    if isinstance(value, str):
        return str(value)
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list | tuple | Iterator) else value


def _series(name: str, values: list[Any]) -> pl.Series:
    # As rows, the type is inferred from all the values and not from the first one.
    try:
        column = pl.DataFrame([(value,) for value in values], [name], orient="row", infer_schema_length=None)[name]
    except (TypeError, pl.exceptions.PolarsError) as error:
        raise TypeError(f"the function for {name!r} must return the same kind of value for every page") from error
    return column.cast(pl.String) if column.dtype == pl.Null else column
