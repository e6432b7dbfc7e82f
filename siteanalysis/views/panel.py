"""The widgets that every tab is made of: a panel of HTML that is filled in the background, and a table."""

import json
from collections.abc import Callable, Mapping
from threading import Lock, Thread, current_thread
from typing import Any

import ipywidgets as widgets
import polars as pl
from markupsafe import Markup

from siteanalysis.views.markup import render

Actions = Mapping[str, Callable[..., object]]
Step = Callable[[], Markup]


def styled(box: Any, *classes: str) -> Any:
    """A widget, with CSS classes."""
    for name in classes:
        box.add_class(name)
    return box


def toolbar(*controls: Any) -> Any:
    """A row of controls that wraps."""
    return styled(widgets.HBox(controls), "sa-toolbar")


def button(label: str, act: Callable[[], object], **options: Any) -> Any:
    """A button that calls `act`."""
    made = widgets.Button(description=label, **options)
    made.on_click(lambda _: act())
    return made


def text_box(placeholder: str, submit: Callable[[], object] | None = None, value: str = "") -> Any:
    """A wide text field, which calls `submit` on Enter."""
    made = styled(widgets.Text(value, placeholder=placeholder), "sa-wide")
    if submit:
        made.on_msg(lambda *_: submit())
    return made


def on_change(act: Callable[[], object], *controls: Any) -> None:
    """Call `act` whenever the value of a control changes."""
    for control in controls:
        control.observe(lambda _: act(), "value")


class Panel(widgets.VBox):  # type: ignore[misc]
    """HTML that is rendered off the kernel's thread, so that nothing freezes. An error takes its place.

    An HTML widget reports no clicks. So panel.html writes the `data-action` of whatever is clicked into a hidden text
    field, and its name is looked up in `actions`.
    """

    def __init__(self, actions: Actions) -> None:
        self.html, self.clicks = widgets.HTML(), styled(widgets.Text(), "sa-clicks")
        super().__init__([self.html, self.clicks])
        self.add_class("sa-panel")
        self._actions = actions
        self._turn = Lock()
        self._latest: Thread | None = None
        on_change(self._act, self.clicks)

    def show(self, *steps: Step) -> None:
        """Show the result of each step in turn, unless a later call comes first. Returns at once."""
        self._latest = worker = Thread(target=self._run, args=(steps,), name="siteanalysis-view", daemon=True)
        self.add_class("sa-busy")
        worker.start()

    def put(self, body: Markup) -> None:
        """From within a step: show something meanwhile."""
        if current_thread() is self._latest:
            self.html.value = str(render("panel.html", body=body))

    def wait(self) -> None:
        """Block until what was last asked for is shown."""
        while (worker := self._latest) and worker.is_alive():
            worker.join()

    def _run(self, steps: tuple[Step, ...]) -> None:
        with self._turn:
            try:
                for step in steps:
                    if current_thread() is self._latest:
                        self.put(step())
            except (Exception, pl.exceptions.PanicException) as error:
                self.put(failure(error))
            if current_thread() is self._latest:
                self.remove_class("sa-busy")

    def _act(self) -> None:
        name, *arguments = json.loads(self.clicks.value)["action"]
        self._actions[name](*arguments)


def failure(error: BaseException) -> Markup:
    """An error, as a panel shows it."""
    message = error.args[0] if isinstance(error, KeyError) and error.args else error
    return render("error.html", kind=type(error).__name__, message=message)


class Table(Panel):
    """A frame, a screenful at a time, that sorts by the heading that is clicked."""

    def __init__(self, template: str, actions: Actions, rows: int, **values: Any) -> None:
        super().__init__({**actions, "sort": self.sort, "turn": self.turn})
        self._template, self._rows, self._values = template, rows, values
        self._fetch: Callable[[], pl.DataFrame] = pl.DataFrame
        self._order: tuple[str, bool] | None = None
        self._start = 0

    @property
    def frame(self) -> pl.DataFrame:
        """All the rows, in the order shown."""
        frame = self._fetch()
        return frame if self._order is None else frame[self._places(frame)]

    def load(self, fetch: Callable[[], pl.DataFrame]) -> None:
        """Show the first rows of the frame that `fetch` gives."""
        self._fetch = fetch
        self.turn(0)

    def sort(self, column: str, descending: bool) -> None:
        """Order the rows by a column."""
        self._order = column, descending
        self.turn(0)

    def turn(self, start: int) -> None:
        """Show the rows from `start` on."""
        self._start = start
        self.show(self._draw)

    def _places(self, frame: pl.DataFrame) -> pl.Series:
        assert self._order
        column, descending = self._order
        order = pl.arg_sort_by(column, descending=descending, nulls_last=True, maintain_order=True)
        return frame.select(order).to_series()

    def _draw(self) -> Markup:
        frame, start = self._fetch(), self._start
        window = slice(start, start + self._rows)
        rows = frame[window] if self._order is None else frame[self._places(frame)[window]]
        place = {"start": start, "step": self._rows, "total": frame.height, "order": self._order}
        return render(self._template, live=True, rows=rows.to_dicts(), **place, **self._values)
