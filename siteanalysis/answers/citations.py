"""The [n] marks in a model's reply."""

import re
from collections.abc import Sequence
from queue import SimpleQueue

from siteanalysis.answers.answer import NO_ANSWER
from siteanalysis.answers.clients import Stream
from siteanalysis.answers.prompts import is_refusal

# Code comes first, so that brackets inside it are passed over. It may be unfinished, as the reply may be streaming in.
_MARK = re.compile(
    r"```.*?(?:```|\Z)|`[^`\n]*`?|(?P<space> ?)\[(?:passages? )?(?P<numbers>\d{1,3}(?:, ?\d{1,3})*)\]", re.S | re.I
)
_UNFINISHED = re.compile(r"\s*(?:\[[\w, ]{0,40})?\Z")


def renumber(reply: str, passages: Sequence[str]) -> tuple[str, list[int]]:
    """The reply with its marks numbered from 1 in order of use, and the place in `passages` of each.

    A mark that points at no supplied passage is removed. `argv[1]` and `[2, 3]` are no marks if a passage has them.
    """
    used: list[int] = []

    def replace(match: re.Match[str]) -> str:
        if not match["numbers"]:
            return match[0]
        word = None if match["space"] else re.search(r"\w+\Z", reply[max(match.start() - 20, 0) : match.start()])
        literal = word[0] + match[0] if word else match[0].strip() if "," in match[0] else None
        if match["numbers"] == "0" or (literal and any(literal in passage for passage in passages)):
            return match[0]
        places = [n - 1 for n in dict.fromkeys(map(int, match["numbers"].split(","))) if 0 < n <= len(passages)]
        used.extend(place for place in places if place not in used)
        marks = "".join(f"[{used.index(place) + 1}]" for place in places)
        return marks and match["space"] + marks

    return _MARK.sub(replace, reply).strip(), used


def unmarked(text: str) -> str:
    """The text without its marks, which would point at the wrong passages in a later prompt."""
    return renumber(text, [])[0]


class Relay:
    """Passes a reply on as it arrives, holding back what may yet change, so that the pieces add up to the answer."""

    def __init__(self, stream: Stream | None) -> None:
        self.passages: Sequence[str] = ()
        self._stream = stream
        self._pieces: SimpleQueue[str] = SimpleQueue()
        self._reply = self._sent = ""

    def feed(self, piece: str) -> None:
        """Take a piece of the raw reply, on any thread."""
        self._pieces.put(piece)

    def deliver(self) -> None:
        """Call the stream on this thread, where printing and widgets work."""
        while not self._pieces.empty():
            self._reply += self._pieces.get()
            text = renumber(_UNFINISHED.sub("", self._reply), self.passages)[0]
            if not (NO_ANSWER.lower().startswith(re.sub(r"\A\W+", "", text).lower()) or is_refusal(text)):
                self._send(text)

    def finish(self, text: str) -> None:
        """Send what the final text adds."""
        self.deliver()
        self._send(text)

    def _send(self, text: str) -> None:
        if self._stream and text.startswith(self._sent) and text != self._sent:
            self._stream(text[len(self._sent) :])
            self._sent = text
