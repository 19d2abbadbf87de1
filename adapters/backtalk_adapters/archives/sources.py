"""The files behind a path: itself, or the chat history within a folder or a zip."""

from __future__ import annotations

import gzip
import os
import re
import stat
import sys
import zipfile
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from io import BufferedReader
from pathlib import Path, PurePosixPath
from typing import cast

from backtalk.errors import BacktalkError

EXPANSION_LIMIT = 200
"""How many times its own size a compressed file may unpack to. Real chat unpacks to 3 to 50 times."""
_ALWAYS_ALLOWED = 32 << 20
_CHUNK = 1 << 16
_GZIP, _ZIP = b"\x1f\x8b", b"PK\x03\x04"
_ZIP_METHODS = zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED

_TWEETS = re.compile(r"tweets?(-part[0-9]+)?\.js")
_ELEMENT_MEDIA = {"audio", "files", "images", "videos"}


@dataclass
class Source:
    """One file's bytes."""

    name: str
    """For showing to the user."""
    open: Callable[[], BufferedReader]
    size: int | None
    """None for a pipe, which can be read only once and may never end."""
    named: bool = True
    """The user named it, and not just a folder or zip that holds it."""
    zipped: bool = False
    sibling: Callable[[str], Source | None] = lambda name: None
    position: int = field(default=0, init=False)
    """How much of `size` has been read."""

    def chunks(self) -> Generator[bytes, None, None]:
        """Its bytes as they arrive, unpacked if gzipped."""
        with _reading(self.name), self.open() as raw:
            packed = not self.zipped and raw.peek(2).startswith(_GZIP)
            stream, total = gzip.GzipFile(fileobj=raw) if packed else raw, 0
            while chunk := stream.read1(_CHUNK):
                total += len(chunk)
                if self.size is not None:
                    self.position = raw.tell()
                    _check_expansion(self.name, self.position, total)
                yield chunk

    def probe(self) -> None:
        """Unpack the start of a file, so that a gzip bomb is refused before any of it is learned."""
        with closing(self.chunks()) as chunks:
            for _ in chunks:
                if self.position > 4 * _CHUNK:
                    break


def find_sources(path: Path) -> list[Source]:
    """`-` is standard input."""
    if str(path) == "-":
        if sys.stdin is None:
            raise BacktalkError("Standard input is closed.")
        # A reader of its own: Python cannot exit while a thread is waiting on `sys.stdin`.
        return [Source("standard input", lambda: open(sys.stdin.fileno(), "rb", closefd=False), None)]
    with _reading(_printable(path)):
        if not path.is_dir():
            return _in_file(path, named=True)
        names = _history_among(list(_walk(path)))
    return [source for name in names for source in _in_file(path / name, named=False)]


def _walk(top: Path) -> Iterator[PurePosixPath]:
    def fail(error: OSError) -> None:
        raise error

    for folder, subfolders, files in os.walk(top, onerror=fail):
        subfolders[:] = [name for name in subfolders if not name.startswith(".")]
        paths = (Path(folder, name) for name in files)
        yield from (PurePosixPath(path.relative_to(top).as_posix()) for path in paths if path.is_file())


def _in_file(path: Path, *, named: bool) -> list[Source]:
    def sibling(name: str) -> Source | None:
        other = path.with_name(name)
        return _in_file(other, named=False)[0] if other.is_file() else None

    name = _printable(path)
    with _reading(name):
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            return [Source(name, lambda: path.open("rb"), None)]
        with path.open("rb") as file:
            if file.read(len(_ZIP)) == _ZIP:
                return _in_zip(path)
    return [Source(name, lambda: path.open("rb"), status.st_size, named, sibling=sibling)]


def _in_zip(path: Path) -> list[Source]:
    bundle = zipfile.ZipFile(path)  # It stays open for as long as its sources are in use.
    members = {
        PurePosixPath(member.filename.replace("\\", "/")): member
        for member in bundle.infolist()
        if member.filename and not member.is_dir()
    }

    def source(folder: PurePosixPath, name: str) -> Source | None:
        if not (member := members.get(folder / name)):
            return None
        return Source(
            _printable(f"{path}/{folder / name}"),
            lambda: cast(BufferedReader, bundle.open(member)),
            member.file_size,
            named=False,
            zipped=True,
            sibling=partial(source, folder),
        )

    # `zipfile` never unpacks more than a member declares.
    _check_expansion(_printable(path), path.stat().st_size, sum(one.file_size for one in members.values()))
    # It unpacks the other methods with no bound on memory.
    if any(one.flag_bits & 1 or one.compress_type not in _ZIP_METHODS for one in members.values()):
        raise BacktalkError(f"{_printable(path)} has a password or unusual compression, so unzip it first.")
    return [found for name in _history_among(list(members)) if (found := source(name.parent, name.name))]


def _history_among(names: list[PurePosixPath]) -> list[PurePosixPath]:
    """Leave out hidden files, exports' attachments, and all of a Twitter archive but its own tweets."""
    tweets = {name for name in names if _TWEETS.fullmatch(name.name)}
    closed = {name.parent.parent for name in tweets if name.parent.name == "data"}
    closed |= {name.parent for name in tweets if name.with_name("account.js") in names}
    closed |= {
        name.parent / media for name in names if name.name == "export.json" for media in _ELEMENT_MEDIA
    }

    def wanted(name: PurePosixPath) -> bool:
        if any(part.startswith(".") or part.endswith("_Files") for part in name.parts):
            return False
        return name in tweets or closed.isdisjoint(name.parents)

    return sorted(filter(wanted, names), key=_reading_order)


def _reading_order(name: PurePosixPath) -> list[str]:
    """`x.json`, `x [part 2].json`, `x [part 10].json`."""
    return [re.sub("[0-9]+", lambda number: number[0].zfill(20), f"{name.parent}/{name.stem}"), name.suffix]


def _check_expansion(name: str, packed: int, unpacked: int) -> None:
    if unpacked > max(_ALWAYS_ALLOWED, EXPANSION_LIMIT * packed):
        raise BacktalkError(
            f"{name} unpacks to over {EXPANSION_LIMIT} times its size, which is the limit; "
            "if it is genuine, unpack it first."
        )


def _printable(name: object) -> str:
    return "".join(character if character.isprintable() else "?" for character in str(name))


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except (EOFError, NotImplementedError, ValueError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile):
        raise BacktalkError(f"{name} is damaged or incomplete, and cannot be unpacked.") from None
    except OSError as error:
        raise BacktalkError(f"Cannot read {name}: {(error.strerror or str(error)).lower()}.") from None
