"""The built-in checks, and which of them an argument stands for."""

import difflib
import inspect
from collections.abc import Callable, Iterable
from functools import cache
from importlib import import_module
from typing import Any

import polars as pl

from siteanalysis.auditing.check import Check, Rule
from siteanalysis.auditing.evidence import Frame

Choice = str | Check | pl.Expr | Callable[[Any], Frame]
Selection = Choice | Iterable[Choice] | None

_MODULES = (
    "responses",
    "redirects",
    "links",
    "structure",
    "metadata",
    "content",
    "assets",
    "canonicals",
    "directives",
    "languages",
    "sitemaps",
    "structured",
    "addresses",
    "security",
    "coverage",
)


@cache
def built_in() -> tuple[Check, ...]:
    """Every check in the modules of `rules`, in the order written."""
    modules = (import_module(f"siteanalysis.auditing.rules.{name}") for name in _MODULES)
    return tuple(value for module in modules for value in vars(module).values() if isinstance(value, Rule))


def checks() -> pl.DataFrame:
    """A row for each built-in check: `check`, `category`, `severity`, `reason` and `fix`."""
    return describe(built_in())


def describe(chosen: Iterable[Check]) -> pl.DataFrame:
    """The rows of `checks` for any checks."""
    return pl.DataFrame(
        [(check.name, check.category, check.severity, check.reason, check.fix) for check in chosen],
        schema=dict.fromkeys(["check", "category", "severity", "reason", "fix"], pl.String),
        orient="row",
    )


def choose(selection: Choice | Iterable[Choice]) -> tuple[Check, ...]:
    """The checks that a `checks` argument stands for. One of the user's replaces a built-in one of its name."""
    choices = [selection] if isinstance(selection, str) or not isinstance(selection, Iterable) else selection
    chosen = dict.fromkeys(check for choice in choices for check in _expand(choice))
    own = {check.name for check in chosen if not isinstance(check, Rule)}
    return tuple(check for check in chosen if not (isinstance(check, Rule) and check.name in own))


def _expand(choice: Choice) -> list[Check]:
    if isinstance(choice, Check):
        return [choice]
    if isinstance(choice, pl.Expr):
        return [Check(choice.meta.output_name(), choice, reason=f"Matches {choice.meta.undo_aliases()}")]
    if callable(choice):
        return [Check(getattr(choice, "__name__", "custom"), choice, reason=inspect.getdoc(choice) or "")]
    if not isinstance(choice, str):
        raise TypeError(f"{choice!r} is not a check; pass a name, an sa.Check, a Polars expression or a function")
    if found := [check for check in built_in() if choice in _names(check)]:
        return found
    close = difflib.get_close_matches(choice, {name for check in built_in() for name in _names(check)}, 1)
    hint = f"did you mean {close[0]!r}? " if close else ""
    raise ValueError(f"No check, category or severity is named {choice!r}; {hint}sa.checks() lists them")


def _names(check: Check) -> tuple[str, ...]:
    return check.name, check.category, check.severity, "all"
