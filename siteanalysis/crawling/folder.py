"""A local folder of HTML, answered like a web server would."""

import mimetypes
import os
import unicodedata
from pathlib import Path
from urllib.parse import quote, unquote

from siteanalysis import urls
from siteanalysis.records import Outcome, Visit

# Root-relative links need an origin to resolve against, and .invalid can never be a real one.
ORIGIN = "http://folder.invalid"

_HTML = (".html", ".htm", ".xhtml")
_IMPLIED = ("", ".html", "/index.html", "/index.htm", "/index.xhtml", "/default.htm")


class Folder:
    """The files under a root, listed once. Only listed files are ever opened, so no URL can lead outside."""

    def __init__(self, root: Path) -> None:
        if not root.is_dir():
            raise NotADirectoryError(f"{str(root)!r} is not a folder; give the folder that holds the site's HTML files")
        self.root = root.resolve()
        self._files: dict[str, Path] = {}
        self._urls: dict[str, str] = {}
        for parent, folders, names in os.walk(self.root):
            folders[:] = sorted(name for name in folders if _is_published(name))
            for path in (Path(parent, name) for name in sorted(names) if _is_published(name)):
                if path.is_file() and path.resolve().is_relative_to(self.root):
                    self._add(path)
        self.pages = [url for url in self._files if url.lower().endswith(_HTML)]
        if not self.pages:
            raise ValueError(f"{str(root)!r} holds no HTML files; give the folder of the built site")
        self.seed = self._find(f"{ORIGIN}/") or self.pages[0]

    def locate(self, url: str) -> str:
        """The URL of the file that a link means: `/docs/` is `/docs/index.html`, and letter case may differ."""
        return self._find(url) or url

    def visit(self, url: str, max_bytes: int, *, any_type: bool) -> Visit:
        """What a static server would answer, with the body of an HTML file or, if asked, of any."""
        if (path := self._files.get(self.locate(url))) is None:
            return Visit(url, Outcome.FETCHED_ERROR, 404)
        is_html = path.name.lower().endswith(_HTML)
        kind = "text/html" if is_html else mimetypes.guess_type(path.name)[0] or "application/octet-stream"
        visit = Visit(url, Outcome.FETCHED, 200, content_type=kind)
        is_wanted = max_bytes and (is_html or any_type)
        try:
            if is_wanted and path.stat().st_size > max_bytes:
                visit.outcome, visit.error = Outcome.OVERSIZED, f"the file is larger than max_bytes={max_bytes:,}"
            elif is_wanted:
                visit.body = path.read_bytes()
                visit.bytes_received = len(visit.body)
        except OSError as error:
            return Visit(url, Outcome.NETWORK_ERROR, error=f"the file could not be read: {error.strerror}")
        return visit

    def _add(self, path: Path) -> None:
        name = os.fsencode(path.relative_to(self.root).as_posix())
        url = f"{ORIGIN}/{quote(name, safe='/!$&()*+,;=:@')}"
        self._files[url] = path
        key = _key(url)
        self._urls[key] = url
        self._urls.setdefault(key.casefold(), url)

    def _find(self, url: str) -> str | None:
        if not url.startswith(f"{ORIGIN}/"):
            return None
        key = _key(url).rstrip("/")
        keys = (spelling + ending for spelling in (key, key.casefold()) for ending in _IMPLIED)
        return next(filter(None, map(self._urls.get, keys)), None)


def _key(url: str) -> str:
    # macOS saves accents in file names decomposed, whatever the link says.
    return unicodedata.normalize("NFC", unquote(urls.path_and_query(url).partition("?")[0]))


def _is_published(name: str) -> bool:
    return not name.startswith(".") and name != "__MACOSX"
