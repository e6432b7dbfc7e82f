"""The object that a crawl returns."""

import os
from pathlib import Path
from typing import Self

from siteanalysis.frames.capture import Capture
from siteanalysis.front.showing import Showing
from siteanalysis.store.shelf import Store


class Site(Showing):
    """One crawl of a website: its frames, link graph, audit, search and views."""

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Add this crawl to a store as its next snapshot, with any embeddings, and return the snapshot's folder."""
        folder, own = Store(path).save(self._capture), self._capture.folder
        if "_retriever" in vars(self) or (own and (own.parent / "embeddings").is_dir()):
            self._retriever.save(folder.parent)
        return folder

    def __reduce__(self) -> tuple[type[Self], tuple[Capture]]:
        """Only the crawl is pickled: the rest follows from it, and may hold a key."""
        return type(self), (self._capture,)
