"""The log of a crawl under way: each commit is appended, and resuming replays them."""

import struct
from pathlib import Path

import msgspec
from xxhash import xxh3_64_intdigest

from siteanalysis.records import Visit

_FRAME = struct.Struct("<IQ")  # the length and checksum of the MessagePack that follows


class Header(msgspec.Struct, frozen=True):
    """Which crawl a journal belongs to."""

    format: int
    source: str
    settings: str  # the options that decide which URLs a crawl visits
    number: int  # the snapshot that it becomes
    baseline: int | None  # the snapshot that it revalidates
    started: str


class Journal:
    """Replays what an earlier run logged for as long as this one asks for the same URLs, then logs in its place."""

    def __init__(self, path: Path) -> None:
        path.touch()
        self._file = path.open("r+b", buffering=0)
        self._size = path.stat().st_size
        self._is_replaying = True
        self._encode = msgspec.msgpack.Encoder().encode
        self._decode = msgspec.msgpack.Decoder(tuple[str, Visit]).decode
        record = self._read()
        self.header = msgspec.msgpack.decode(record, type=Header) if record else None

    def restart(self, header: Header) -> None:
        """Forget what was logged."""
        self._cut(0)
        self._write(self._encode(header))
        self.header = header

    def drop_last_failures(self) -> None:
        """Forget the failures that end the log. An outage or a lapsed login is often why a crawl was stopped."""
        start = end = self._file.tell()
        while record := self._read():
            if not self._decode(record)[1].may_pass:
                end = self._file.tell()
        self._file.truncate(end)
        self._file.seek(start)

    def replay(self, url: str) -> Visit | None:
        """The logged visit, if this URL is the next in the log."""
        if not self._is_replaying:
            return None
        position = self._file.tell()
        if record := self._read():
            logged, visit = self._decode(record)
            if logged == url:
                return visit
        self._cut(position)
        return None

    def append(self, url: str, visit: Visit) -> None:
        """Log a visit. It is with the operating system on return, so a killed process does not lose it."""
        self._write(self._encode((url, visit)))

    def close(self) -> None:
        """Let go of the file."""
        self._file.close()

    def _read(self) -> bytes | None:
        """The next record, unless the log ends here or was torn by a kill or a full disk."""
        frame = self._file.read(_FRAME.size)
        if len(frame) < _FRAME.size:
            return None
        length, checksum = _FRAME.unpack(frame)
        record = self._file.read(min(length, self._size))
        return record if xxh3_64_intdigest(record) == checksum else None

    def _write(self, record: bytes) -> None:
        rest = memoryview(_FRAME.pack(len(record), xxh3_64_intdigest(record)) + record)
        while rest:
            rest = rest[self._file.write(rest) :]

    def _cut(self, position: int) -> None:
        self._is_replaying = False
        self._file.seek(position)
        self._file.truncate()
