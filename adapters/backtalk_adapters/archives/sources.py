"""The files behind a path: itself, or the chat history within a folder or a zip."""

from __future__ import annotations

import gzip
import os
import posixpath
import stat
import sys
import zipfile
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache, partial
from io import BufferedReader
from pathlib import Path, PurePath, PurePosixPath
from typing import cast

from backtalk.errors import BacktalkError
from backtalk_adapters.archives.layouts import history_among

EXPANSION_LIMIT = 200
"""How many times its own size a compressed file may unpack to. Real chat unpacks to 3 to 50 times."""
_ALWAYS_ALLOWED = 32 << 20
_CHUNK = 1 << 16
_GZIP, _ZIP = b"\x1f\x8b", b"PK\x03\x04"
_ZIP_METHODS = zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED
_UTF8_NAME = 0x800


@dataclass(unsafe_hash=True)
class Source:
    """One file's bytes. Two sources are equal if they are the same file, unchanged."""

    name: str
    """For showing to the user."""
    open: Callable[[], BufferedReader] = field(compare=False)
    size: int | None
    """None for a pipe, which can be read only once and may never end."""
    named: bool = True
    """The user named it, and not just a folder or zip that holds it."""
    zipped: bool = False
    version: int = 0
    nearby: Callable[[str], Source | None] = field(default=lambda path: None, compare=False)
    """Finds another file by its path from this one's folder. A `*` stands for any one folder."""
    position: int = field(default=0, init=False, compare=False)
    """How much of `size` has been read."""

    @property
    def path(self) -> PurePath:
        return PurePath(self.name)

    @property
    def suffix(self) -> str:
        return PurePath(self.name.lower().removesuffix(".gz")).suffix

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
        names = history_among(list(_walk(path)))
    return [source for name in names for source in _in_file(path / name, named=False)]


def _walk(top: Path) -> Iterator[PurePosixPath]:
    def fail(error: OSError) -> None:
        raise error

    for folder, subfolders, files in os.walk(top, onerror=fail):
        subfolders[:] = [name for name in subfolders if not name.startswith(".")]
        paths = (Path(folder, name) for name in files)
        yield from (PurePosixPath(path.relative_to(top).as_posix()) for path in paths if path.is_file())


def _in_file(path: Path, *, named: bool) -> list[Source]:
    name = _printable(path)
    with _reading(name):
        if not stat.S_ISREG(path.stat().st_mode):
            return [Source(name, lambda: path.open("rb"), None)]
        with path.open("rb") as file:
            zipped = file.read(len(_ZIP)) == _ZIP
        return _in_zip(path) if zipped else [_on_disk(path, named=named)]


def _on_disk(path: Path, *, named: bool) -> Source:
    def nearby(relative: str) -> Source | None:
        start, any_folder, rest = relative.partition("*/")
        place = Path(os.path.normpath(path.parent / start))
        with _reading(_printable(place)):
            others = sorted(place.glob(f"*/{rest}")) if any_folder else [place]
            return next((_on_disk(other, named=False) for other in others if other.is_file()), None)

    status = path.stat()
    return Source(
        _printable(path), lambda: path.open("rb"), status.st_size, named, False, status.st_mtime_ns, nearby
    )


def _in_zip(path: Path) -> list[Source]:
    bundle = zipfile.ZipFile(path)  # It stays open for as long as its sources are in use.
    members = {
        _path_of(member): member for member in bundle.infolist() if member.filename and not member.is_dir()
    }

    @cache  # Each channel's file may ask for the same one.
    def in_any_folder(top: PurePosixPath, file: str) -> PurePosixPath:
        return next((name for name in members if name.name == file and name.parent.parent == top), top)

    def source(folder: PurePosixPath, relative: str) -> Source | None:
        name = PurePosixPath(posixpath.normpath(folder / relative))
        if relative.endswith(f"*/{name.name}"):
            name = in_any_folder(name.parent.parent, name.name)
        if not (member := members.get(name)):
            return None
        return Source(
            _printable(f"{path}/{name}"),
            lambda: cast(BufferedReader, bundle.open(member)),
            member.file_size,
            named=False,
            zipped=True,
            version=member.CRC,
            nearby=partial(source, name.parent),
        )

    # `zipfile` never unpacks more than a member declares.
    _check_expansion(_printable(path), path.stat().st_size, sum(one.file_size for one in members.values()))
    # It unpacks the other methods with no bound on memory.
    if any(one.flag_bits & 1 or one.compress_type not in _ZIP_METHODS for one in members.values()):
        raise BacktalkError(f"{_printable(path)} has a password or unusual compression, so unzip it first.")
    return [found for name in history_among(list(members)) if (found := source(name.parent, name.name))]


def _path_of(member: zipfile.ZipInfo) -> PurePosixPath:
    name = member.filename.replace("\\", "/")
    if not member.flag_bits & _UTF8_NAME:
        with suppress(UnicodeError):  # Many programs write UTF-8 names and do not set the flag.
            name = name.encode("cp437").decode()
    return PurePosixPath(posixpath.normpath(name))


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
