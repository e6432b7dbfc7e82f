"""The progress bar of a crawl, drawn by the calling thread."""

import sys
from html import escape
from time import monotonic
from typing import Any

from tqdm import tqdm

_FORMAT = "{n_fmt} of {total_fmt}{unit}, {rate_noinv_fmt}, {remaining} left"


class Progress:
    """A bar that ends as a static summary. In a notebook it is plain HTML, which a saved file keeps."""

    def __init__(self, *, enabled: bool, unit: str = "URLs") -> None:
        self._unit = f" {unit}"
        self._began = monotonic()
        self._output: Any = None
        ipython = sys.modules.get("IPython")
        if enabled and ipython and hasattr(ipython.get_ipython(), "kernel"):
            from IPython.display import display

            self._output = display({"text/plain": "Starting"}, raw=True, display_id=True)
        self._prints = enabled and self._output is None
        # None hides the bar from a log file.
        self._bar = tqdm(unit=self._unit, leave=False, smoothing=0.1, disable=None) if self._prints else None

    def update(self, done: int, total: int) -> None:
        """Show the counts."""
        if self._output:
            text = tqdm.format_meter(done, total, monotonic() - self._began, unit=self._unit, bar_format=_FORMAT)
            bar = f'<progress value="{done}" max="{total}" style="width: 20em"></progress> {escape(text)}'
            self._output.update({"text/html": bar, "text/plain": text}, raw=True)
        elif self._bar is not None:
            self._bar.total = total
            self._bar.update(done - self._bar.n)

    def close(self, summary: str, card: object = None) -> None:
        """Replace the bar: in a notebook with the card if there is one, and otherwise with the summary."""
        if self._output:
            self._output.update({"text/plain": summary}, raw=True)
            if card is not None:
                self._output.update(card)
        elif self._bar is not None:
            self._bar.close()
            if summary:
                print(summary, file=sys.stderr)
