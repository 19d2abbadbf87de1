"""A backup's file: gzip around a header line and MessagePack frames, each a list that begins with its kind.

channel   key, room id: the frames up to `room` are this channel's, and are void without it
messages  packed records, in order of arrival
names, erased, plugins  fields of the room's hashes
replies   the sources of the bot's sentences -> when each was said
former    the digests of former names -> their ranks
chores    unfinished jobs -> when each is due
room      the room's own fields, and from format 3 on the time at which its copying began
hash      key, fields: servers' rules and adapters' notes
consent   key, a person's digest -> time
"""

import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from gzip import BadGzipFile, GzipFile
from itertools import chain
from typing import Any, BinaryIO

import msgpack

from backtalk.errors import BacktalkError
from backtalk.redis.format import FORMAT_VERSION, READABLE

SIGNATURE = b"Backtalk backup, format "
HEADER = SIGNATURE + b"%d\n" % FORMAT_VERSION
END = ["end"]

Frame = list[Any]


class DamagedError(BacktalkError):
    def __init__(self) -> None:
        super().__init__("That backup is cut short or damaged, so nothing was restored.")


@contextmanager
def writing(file: BinaryIO) -> Iterator[Callable[[Frame], object]]:
    """Only a backup that was written to the end without a failure gets its last frame."""
    with GzipFile("", "wb", 1, file) as zipped:
        zipped.write(HEADER)
        yield lambda frame: zipped.write(msgpack.packb(frame))
        zipped.write(msgpack.packb(END))


def read(file: BinaryIO) -> Iterator[Frame]:
    """The frames, after one that gives the `format`.

    The checksum comes last, so trust none of them until all have been read.
    """
    zipped = GzipFile("", "rb", fileobj=file)
    header = _header(zipped)
    if not header.startswith(SIGNATURE):
        raise BacktalkError("That is not a Backtalk backup. For a chat export, use `backtalk import`.")
    if header not in [SIGNATURE + b"%d\n" % version for version in READABLE]:
        raise BacktalkError("That backup has a newer format than this release reads: upgrade Backtalk.")
    return chain([["format", int(header.removeprefix(SIGNATURE))]], _frames(zipped))


def is_backup(file: BinaryIO) -> bool:
    return _header(GzipFile("", "rb", fileobj=file)).startswith(SIGNATURE)


def _header(zipped: GzipFile) -> bytes:
    try:
        return zipped.readline(2 * len(HEADER))
    except (BadGzipFile, EOFError, zlib.error):
        return b""


def _frames(zipped: GzipFile) -> Iterator[Frame]:
    frames = msgpack.Unpacker(zipped, read_size=2**16)
    try:
        while (frame := frames.unpack()) != END:
            yield frame
        if frames.read_bytes(1):
            raise DamagedError
    except (BadGzipFile, EOFError, zlib.error, msgpack.UnpackException, ValueError):
        raise DamagedError from None
