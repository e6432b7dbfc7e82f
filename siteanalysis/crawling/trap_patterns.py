"""URL shapes that can go on without end. A shape alone is only a suspicion; see `traps`."""

import re
from collections.abc import Callable
from urllib.parse import unquote

SESSION, NESTING, CALENDAR, FACETS, PAGINATION = (
    "session_trap",
    "nested_path",
    "calendar_trap",
    "faceted_navigation",
    "pagination_loop",
)

SESSION_ID = re.compile(
    r"([?&;](?:\w*sess(?:ion)?[-_]?(?:id|key|token)?|oscsid|zenid|cfid|cftoken|sid(?==[^&;]{16}))=)[^&;/?]{8,}", re.I
)
_TOKEN = re.compile(
    r"([?&;](?:sid|\w*sess\w*)=)[^&;/?]+"
    r"|([?&;][\w.-]+=)(?=[a-z-]*\d)(?:[a-z\d]{12,}|[a-f\d-]{32,}|[a-f\d]{8,})(?=&|$)"
    r"|(/)(?:\(S\(\w+\)\)|[a-f\d]{16,})(?=/)",
    re.I,
)
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_YEAR, _AND = r"(?:1[89]|2\d)\d\d", r"(?:[-/.]|%2F)"
_DATE = re.compile(
    rf"""(?<![a-z\d])(?:
        {_YEAR}(?:{_AND}(?:w?\d\d?|{_MONTH})(?:{_AND}\d\d?)?|[01]\d(?:[0-3]\d)?)(?:T(?:[\d:.Z]|%3A)+)?
        | (?:\d\d?{_AND})?(?:\d\d?|{_MONTH}){_AND}(?:19|20)\d\d
        | (?<==)[12]\d{{9}}(?:000)?
    )(?=[/&?.]|$)""",
    re.I | re.X,
)
_CALENDAR_HINT = re.compile(
    r"[ck]alend[ae]r|agenda|/events?/(?:1[89]|2\d)\d\d/?$|[?&](?:\w*[-_])?(?:year|month|week|day|date|yr|mo)=", re.I
)
_NUMBER = re.compile(rf"(?<![a-z%\d])(?<![a-z]-)-?\d+|(?<=[/=]){_MONTH}\b", re.I)
_PAGE = re.compile(
    r"([?&](?:\w*(?:page|offset|start|skip)(?:d|n_\d|[-_]?(?:no|num|number|index)|(?:\[|%5B)\w+(?:\]|%5D))?"
    r"|p|pg|from|seite|pagina)=|/(?:page|seite|pagina)[/-])(-?\d{1,9})(?=[/&?]|$)",
    re.I,
)
_FILTER_NAMES = "colou?r|size|brand|price|material|style|rating|sort"
_PATH_FILTERS = re.compile(rf"/filters?/|/(?=[^/]*[+,|=:]|(?:{_FILTER_NAMES})[-_/])")
_QUERY_MARK = re.compile(r"\?|%(?:25)*3F")
_SUSPECT = re.compile(rf"[?;+,|=:(]|\d\d\d\d|alend|/(?:pag[ei]|seite|filter|agenda|[a-f\d]{{16}}|{_FILTER_NAMES})")


def session_pattern(path: str) -> str | None:
    """The path and query with anything that could be a session id masked."""
    masked, named = SESSION_ID.subn(r"\1{id}", path)
    if not named:  # beside a session id, any other token is likelier to name the page
        masked = _TOKEN.sub(lambda token: f"{token[1] or token[2] or token[3]}{{id}}", path)
    return masked if masked != path else None


def nesting_pattern(path: str) -> str | None:
    """The start of a path in which a folder name comes round again, or whose query nests or repeats itself."""
    folder, _, query = path.partition("?")
    if query and (len(_QUERY_MARK.findall(query)) > 1 or len(set(pairs := query.split("&"))) < len(pairs) - 1):
        return f"{folder}?**"
    segments = folder.strip("/").split("/")
    if len(set(segments)) == len(segments):
        return None
    first = next((n for n, name in enumerate(segments) if segments.count(name) > 1 and not name.isdecimal()), None)
    return None if first is None else "/".join(["", *segments[: first + 1], "**"])


def calendar_pattern(path: str) -> str | None:
    """The path and query with its dates masked. A dated post keeps its slug, and so has a pattern to itself."""
    masked = _DATE.sub("{date}", path)
    if _CALENDAR_HINT.search(path):
        masked = _NUMBER.sub("{n}", masked)
    return masked if masked != path else None


def pagination_pattern(path: str) -> str | None:
    """The path and query with its page number masked."""
    masked = _PAGE.sub(r"\1{n}", path)
    return masked if masked != path else None


def page_number(path: str) -> int:
    """The page number of a URL that has a `pagination_pattern`."""
    return int(found[2]) if (found := _PAGE.search(path)) else 0


def facets_pattern(path: str) -> str | None:
    """The listing that a URL narrows down with two or more filters."""
    listing, chosen = filters(path)
    return listing if len(chosen) > 1 else None


def filters(path: str) -> tuple[str, frozenset[str]]:
    """A URL's listing, and the `name=value` choices that it makes, its page number aside."""
    folder, _, query = _PAGE.sub(lambda page: "?" if page[0][0] == "?" else "", path).partition("?")
    listing, *rest = _PATH_FILTERS.split(folder, maxsplit=1)
    chosen = {value for value in re.split("[/+,|]", unquote("".join(rest))) if value}
    for pair in filter(None, query.split("&")):
        name, _, values = unquote(pair).partition("=")
        if values != "{id}":
            chosen.update(
                f"{name}={value}"
                for value in re.split("[+,|]" if values.startswith(("/", "http")) else "[+,|/]", values)
            )
    return f"{listing}/*" if rest else f"{listing}?*", frozenset(chosen)


RULES: dict[str, Callable[[str], str | None]] = {
    CALENDAR: calendar_pattern,
    FACETS: facets_pattern,
    PAGINATION: pagination_pattern,
}


def suspicions(path: str) -> dict[str, str]:
    """Each type of trap that a path and query could belong to, with its pattern."""
    found = {NESTING: nesting_pattern(path)}
    if _SUSPECT.search(path.lower()):
        found[SESSION] = session_pattern(path)
        found |= {kind: rule(found[SESSION] or path) for kind, rule in RULES.items()}
        found[CALENDAR] = found[CALENDAR] or calendar_pattern(path)  # a timestamp also looks like a session id
    return {kind: pattern for kind, pattern in found.items() if pattern}
