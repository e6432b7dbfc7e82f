"""What every tab has."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import polars as pl
from markupsafe import Markup

from siteanalysis.frames.capture import Capture
from siteanalysis.views.digest import Digest
from siteanalysis.views.markup import render
from siteanalysis.views.panel import Actions, Panel

if TYPE_CHECKING:
    from siteanalysis.answers.models import Llm


@dataclass(frozen=True)
class Context:
    """The site, the ways from one tab to another, and the arguments of `Site.explore`."""

    digest: Digest
    actions: Actions
    url: str | None = None
    llm: "Llm | None" = None
    earlier: Capture | None = None

    def render(self, template: str, **values: Any) -> Markup:
        """A template whose links act on the explorer."""
        return render(template, **{"live": True, "home": self.digest.home, **values})


class Tab:
    """Controls above a panel. A subclass sets both, then shows something."""

    title: str
    controls: list[Any]
    panel: Panel

    def __init__(self, context: Context) -> None:
        self.context, self.digest = context, context.digest

    @property
    def selection(self) -> pl.DataFrame:
        """The rows that the tab is showing."""
        return self.digest.pages

    def go(self, *arguments: Any, **named: Any) -> None:
        """Show what a link in another tab asks for."""
