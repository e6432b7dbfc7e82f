"""A store: the folder of numbered snapshots, its lock, and the crawl that is being written to it."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import polars as pl
from filelock import FileLock, Timeout

from siteanalysis import urls
from siteanalysis.frames.capture import Capture
from siteanalysis.store.journal import Header, Journal
from siteanalysis.store.snapshot import FORMAT, check_format, open_table, read_manifest, read_snapshot, write_snapshot

_SNAPSHOT = re.compile(r"snapshot-(\d{4,})")
_LOOK_BACK = 20  # snapshots


@dataclass(frozen=True)
class Recording:
    """A crawl's place in a store."""

    header: Header
    journal: Journal
    baseline: Capture | None
    fuller: Capture | None  # an older snapshot with more pages, if the baseline was cut short or read nothing
    scratch: Path


class Store:
    """Snapshots appear whole, by a rename, and a finished one is never written again."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser().absolute()
        self.journal = self.path / "crawl.journal"
        self._scratch = self.path / ".siteanalysis-scratch"

    def numbers(self) -> list[int]:
        """The snapshots, oldest first."""
        return sorted(int(match[1]) for each in self.path.iterdir() if (match := _SNAPSHOT.fullmatch(each.name)))

    def folder(self, number: int) -> Path:
        """Where a snapshot is."""
        return self.path / f"snapshot-{number:04}"

    def save(self, capture: Capture) -> Path:
        """Add a crawl as the next snapshot, and return its folder."""
        with self._writing(capture.stats.source):
            number = max(self.numbers(), default=0) + 1
            self._publish(capture, number)
        return self.folder(number)

    @contextmanager
    def record(self, source: str, settings: str, started: str) -> Iterator[Recording]:
        """Hold the store for a crawl, which resumes the unfinished one if that has the same settings."""
        with self._writing(source), closing(Journal(self.journal)) as journal:
            latest = max(self.numbers(), default=0)
            header = journal.header
            if header:
                check_format(header.format, self.journal)
                self._check_source(header.source, source)
            is_resumed = header is not None and header.settings == settings and self._is_open(header, latest)
            if header is None or not is_resumed:
                header = Header(FORMAT, source, settings, latest + 1, latest or None, started)
            baseline = read_snapshot(self.folder(header.baseline)) if header.baseline else None
            if is_resumed:
                journal.drop_last_failures()
            else:
                journal.restart(header)
            yield Recording(header, journal, baseline, self._fuller(header.baseline or 0), self._scratch)

    def finish(self, recording: Recording, capture: Capture) -> Capture:
        """Write a recorded crawl's snapshot. The journal of an interrupted one stays, for resuming."""
        saved = self._publish(capture, recording.header.number)
        if capture.stats.stop_reason != "interrupted":
            self.abandon(recording)
        return saved

    def abandon(self, recording: Recording) -> None:
        """Remove a crawl's journal."""
        recording.journal.close()
        self.journal.unlink()

    def _fuller(self, baseline: int) -> Capture | None:
        sizes = {}
        for number in [each for each in reversed(self.numbers()) if each <= baseline][:_LOOK_BACK]:
            stats = read_manifest(self.folder(number)).stats
            sizes[number] = stats.pages_fetched + stats.pages_cached
            if sizes[number] and not stats.limit_reached:
                break
        fullest = max(sizes, key=sizes.__getitem__, default=baseline)
        return read_snapshot(self.folder(fullest)) if fullest != baseline else None

    def _is_open(self, header: Header, latest: int) -> bool:
        if header.number == latest:
            return read_manifest(self.folder(latest)).stats.started == header.started
        return header.number == latest + 1

    @contextmanager
    def _writing(self, source: str) -> Iterator[None]:
        if self.path.exists() and not self.path.is_dir():
            raise NotADirectoryError(f"the store {self.path} is a file; give a folder")
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.path / ".lock", thread_local=False).acquire(blocking=False)
        except Timeout:
            raise RuntimeError(
                f"another crawl is writing to the store {self.path}; wait for it, or use another folder"
            ) from None
        with lock:
            if numbers := self.numbers():
                self._check_source(read_manifest(self.folder(numbers[-1])).stats.source, source)
            shutil.rmtree(self._scratch, ignore_errors=True)
            try:
                self._scratch.mkdir()
                yield
            except (OSError, pl.exceptions.PolarsError) as error:
                if not re.search("no space left|not enough space|quota|file too large", str(error), re.I):
                    raise
                raise OSError(
                    f"the disk is full: could not write to the store {self.path} ({error}). Its snapshots are intact; "
                    "free some space and run this again, and a crawl will resume"
                ) from error
            finally:
                shutil.rmtree(self._scratch, ignore_errors=True)

    def _check_source(self, held: str, given: str) -> None:
        if _identity(held) != _identity(given):
            raise ValueError(f"the store {self.path} holds {held}, not {given}; use a folder for each source")

    def _publish(self, capture: Capture, number: int) -> Capture:
        draft, folder = self._scratch / "draft", self.folder(number)
        draft.mkdir()
        write_snapshot(draft, capture)
        if folder.exists():  # the interrupted start of this same crawl
            folder.rename(self._scratch / "replaced")
        draft.rename(folder)
        tables = {
            name: table if isinstance(table, pl.DataFrame) else open_table(folder, name)
            for name, table in capture.tables.items()
        }
        return Capture(capture.stats, tables, folder)


def _identity(source: str) -> str:
    return urls.site_key(source) + urls.path_and_query(source) if urls.is_web(source) else source
