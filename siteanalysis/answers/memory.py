"""What a model said about each page, kept so that nothing is paid for twice."""

import json
from hashlib import sha256
from pathlib import Path
from uuid import uuid4

from siteanalysis.answers.models import LanguageModel, Pace
from siteanalysis.answers.prompts import Prompt


class Memory:
    """One model's replies by prompt, in memory and, given a folder, as one JSON file each; and the model's pace."""

    def __init__(self, llm: LanguageModel, folder: Path | None) -> None:
        self.pace = Pace()
        self._model = identity(llm)
        self._folder = folder if llm.name else None  # nothing would tell a nameless function from another
        self._replies: dict[str, str] = {}

    def __len__(self) -> int:
        return len(self._replies.keys() | {path.stem for path in (self._folder.glob("*.json") if self._folder else ())})

    def get(self, prompt: Prompt) -> str | None:
        key = self._key(prompt)
        if key not in self._replies and self._folder:
            try:
                self._replies[key] = str(json.loads((self._folder / f"{key}.json").read_bytes())["reply"])
            except (OSError, ValueError, LookupError, TypeError):  # absent or damaged: the model is asked again
                return None
        return self._replies.get(key)

    def put(self, prompt: Prompt, url: str, reply: str) -> None:
        key = self._key(prompt)
        self._replies[key] = reply
        if self._folder:
            self._folder.mkdir(parents=True, exist_ok=True)
            draft = self._folder / f"{uuid4().hex}.tmp"
            draft.write_text(json.dumps({"url": url, "reply": reply}))
            draft.replace(self._folder / f"{key}.json")

    def _key(self, prompt: Prompt) -> str:
        return sha256(json.dumps([self._model, prompt.text]).encode()).hexdigest()[:32]


def identity(llm: LanguageModel) -> str:
    """What decides a model's replies, besides the prompt. It holds no secret."""
    settings = {key: value for key, value in llm.settings.items() if key not in ("timeout", "extra_headers")}
    return json.dumps([str(llm), llm.base_url, settings], sort_keys=True, default=str)
