"""The templates, and how values are written in them. Everything that is not a template is escaped."""

import json
import os
import re
from collections.abc import Callable, Iterable
from difflib import SequenceMatcher
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from siteanalysis import urls
from siteanalysis.crawling.folder import ORIGIN as FOLDER_ORIGIN

_SPELLINGS = {"pagerank": "PageRank"} | {word.lower(): word for word in ("URL", "HTML", "HTTP", "HTTPS", "H1", "HSTS")}


def render(template: str, **values: Any) -> Markup:
    """One of the templates, filled in. With `live=True` its links act on the explorer around it."""
    return Markup(TEMPLATES.get_template(template).render(values))


def standalone(template: str, **values: Any) -> str:
    """A template with the stylesheet, for the output of a cell."""
    return str(render("styled.html", body=render(template, **values)))


def save(path: str | os.PathLike[str], title: str, body: Callable[[], Markup]) -> Path:
    """Write one self-contained HTML file. The path is checked first, because the body may take long."""
    file = Path(path).expanduser().absolute()
    if file.is_dir():
        raise IsADirectoryError(f"{file} is a folder; give a file name, such as {file / 'report.html'}")
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(render("document.html", title=title, body=body()), encoding="utf-8")
    return file


def clip(text: str | None, length: int = 80) -> str:
    """A URL, without its middle if it is too long: its end tells as much as its start."""
    text = text or ""
    return text if len(text) <= length else f"{text[: length // 2]}…{text[1 - (length + 1) // 2 :]}"


def cut(text: object, length: int = 80) -> str:
    """A title or a sentence, without its end if it is too long."""
    text = "" if text is None else str(text)
    return text if len(text) <= length else f"{text[: length - 1]}…"


def marked(text: str, other: str) -> list[tuple[str, bool]]:
    """The text in runs of words, each with whether the other text lacks it."""
    own, others = (re.findall(r"\S+\s*", each) for each in (text, other))
    edits = SequenceMatcher(None, [word.strip() for word in own], [word.strip() for word in others]).get_opcodes()
    return [("".join(own[start:end]), edit != "equal") for edit, start, end, _, _ in edits if start < end]


def short(url: str | None, home: str = "") -> str:
    """A URL for reading: its path if it is on the same origin as `home`."""
    if url and urls.is_web(home) and url.startswith(f"{urls.origin(home)}/"):
        url = urls.path_and_query(url)
    readable = unquote(url or "")
    return readable if readable.isprintable() else url or ""


def local(text: str | None, home: str) -> str:
    """A sentence, with the site's own URLs as paths."""
    return (text or "").replace(f"{urls.origin(home)}/", "/") if urls.is_web(home) else text or ""


def is_openable(url: str | None) -> bool:
    """Whether a browser may be sent there: never to `javascript:`, nor to the made-up origin of a local folder."""
    return url is not None and urls.is_web(url) and not url.startswith(f"{FOLDER_ORIGIN}/")


def number(value: Any) -> str:
    """A value as a table shows it."""
    if value is None:
        return "–"
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return f"{value:,}" if type(value) is int else str(value)


def count(amount: int, noun: str, plural: str = "") -> str:
    """Such as "1 page" and "1,200 pages"."""
    return f"{amount:,} {noun if amount == 1 else plural or noun + 's'}"


def percent(share: float | None) -> str:
    """A share of 1, with the digits that tell small ones apart."""
    if share is None:
        return number(share)
    return f"{share:.{1 if share >= 0.01 else 2 if share >= 0.001 else 3}%}"


def words(name: str) -> str:
    """An identifier as a label."""
    label = " ".join(_SPELLINGS.get(word, word) for word in name.split("_"))
    return label[:1].upper() + label[1:]


def check_choice(name: str, value: object, choices: Iterable[object]) -> None:
    """Raise unless the value of an argument is one of the choices."""
    if value not in (choices := list(choices)):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


@cache
def _stylesheet() -> Markup:
    css = TEMPLATES.get_template("style.css").render()
    return Markup(re.sub(r"\s*([{};])\s*", r"\1", re.sub(r"/\*.*?\*/", "", css, flags=re.S)))


TEMPLATES = Environment(
    loader=PackageLoader("siteanalysis.views"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
TEMPLATES.filters |= {each.__name__: each for each in (clip, cut, marked, short, local, number, percent, words)} | {
    "counted": count
}
TEMPLATES.tests["openable"] = is_openable
TEMPLATES.globals |= {"stylesheet": _stylesheet, "action": lambda *parts: json.dumps(parts), "live": False, "home": ""}
