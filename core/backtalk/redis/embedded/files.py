"""The server's data files. Left to itself it would start on part of them, or on none, and say nothing.

They are a base, which never changes once written, the increments that follow it, and a manifest of both.
"""

import os
import re
import shlex
import zlib
from contextlib import suppress
from functools import partial
from pathlib import Path
from time import strftime
from typing import NamedTuple

from backtalk.errors import StoreUnavailableError

NAME = re.compile(r"appendonly\.aof\.(\d+)\.(base|incr)\.aof")
MANIFEST_LINE = re.compile(r"file (\S+) seq \d+ type ([bih])\b.*\n")
COMPLAINT = re.compile(
    r"(Bad file format|Unknown command|Unexpected end of file).* append only file ([\w.]*\w)"
)


class Part(NamedTuple):
    kind: str
    number: int
    name: str


class DataFiles:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._manifest = path / "appendonly.aof.manifest"
        self._checksum = path / "base.checksum"

    def check(self) -> None:
        """Refuse the damage that the server would not notice."""
        listed, present = self._listed(), self._present()
        if missing := [part.name for part in listed if part not in present]:
            raise self._beyond_repair(f"{missing[0]} is missing")
        # An interrupted rewrite leaves old increments or a new base unlisted, but never a newer increment.
        newest = max((part.number for part in listed if part.kind == "incr"), default=0)
        unlisted = [part for part in present if not listed or (part.kind == "incr" and part.number > newest)]
        has_unlisted_data = any((self.path / part.name).stat().st_size for part in unlisted)
        if has_unlisted_data or (listed and listed[0].kind != "base"):
            raise self._without_manifest(present)
        for name, crc in self._recorded().items():
            if listed and listed[0].name == name and self._crc(name) != crc:
                raise self._beyond_repair(f"{name} has changed")

    def record_checksum(self) -> None:
        with suppress(OSError):  # The disk may be full, and then the next stop records it.
            for base in self._listed()[:1]:
                if base.name not in self._recorded():
                    self._checksum.touch(0o600)
                    self._checksum.write_text(f"{base.name} {self._crc(base.name)}\n")

    def sync(self) -> None:
        for part in self._present():
            # A rewrite deletes an increment only once all that it held is on the disk in a base.
            with suppress(FileNotFoundError), (self.path / part.name).open("rb") as file:
                os.fsync(file.fileno())

    def lost_only_the_last_write(self, log: str) -> bool:
        """Whether a server's log shows what a power cut leaves, and nothing worse."""
        complaint = COMPLAINT.search(log)
        return bool(complaint and complaint[1].startswith("Unexpected") and self._is_last(complaint[2]))

    def damage_in(self, log: str, binary: Path) -> StoreUnavailableError | None:
        """The damage that a server which would not start has complained of."""
        if not (complaint := COMPLAINT.search(log)):
            return self._without_manifest(self._present()) if "FATAL AOF MANIFEST" in log else None
        if not self._is_last(name := complaint[2]):
            return self._beyond_repair(f"{name} cannot be read")
        fix = _typed(binary.with_name(binary.name.replace("server", "check-aof")), "--fix", self._manifest)
        return self._damaged(
            f"{name} cannot be read to its end",
            f"copy that folder somewhere safe, keep what comes before the damage with `{fix}`,"
            " and repeat any later erasures",
        )

    def _without_manifest(self, present: list[Part]) -> StoreUnavailableError:
        problem, kinds = "its manifest is missing or incomplete", [part.kind for part in present]
        if kinds.count("base") != 1 or "incr" not in kinds:
            return self._beyond_repair(problem)
        lines = "".join(rf"file {part.name} seq {part.number} type {part.kind[0]}\n" for part in present)
        return self._damaged(
            problem, f"write it again with `{_typed('printf', lines)} > {_typed(self._manifest)}`"
        )

    def _beyond_repair(self, problem: str) -> StoreUnavailableError:
        """Keys are saved in no order, so what is left could be anything: messages without their opt-outs."""
        aside = self.path.parent.with_name(strftime("damaged-%Y%m%d-%H%M%S"))
        return self._damaged(
            problem,
            f"set it aside with `{_typed('mv', self.path, aside)}`, which leaves an empty store,"
            " and then restore a backup or import again",
        )

    def _damaged(self, problem: str, remedy: str) -> StoreUnavailableError:
        return StoreUnavailableError(
            f"The embedded store's data is damaged ({problem}, in {self.path}): {remedy}."
        )

    def _is_last(self, name: str) -> bool:
        return any(part.kind == "incr" and part.name == name for part in self._listed()[-1:])

    def _listed(self) -> list[Part]:
        """The files that the server would load, in that order."""
        return _parts([name for name, kind in MANIFEST_LINE.findall(_text_of(self._manifest)) if kind != "h"])

    def _present(self) -> list[Part]:
        return _parts([file.name for file in self.path.glob("*.aof")])

    def _recorded(self) -> dict[str, str]:
        return dict(re.findall(r"(\S+) (\d+)\n", _text_of(self._checksum)))

    def _crc(self, name: str) -> str:
        crc = 0
        with (self.path / name).open("rb") as file:
            for block in iter(partial(file.read, 2**20), b""):
                crc = zlib.crc32(block, crc)
        return str(crc)


def _parts(names: list[str]) -> list[Part]:
    return sorted(Part(found[2], int(found[1]), name) for name in names if (found := NAME.fullmatch(name)))


def _text_of(path: Path) -> str:
    return path.read_text(errors="replace") if path.exists() else ""


def _typed(*words: str | Path) -> str:
    return shlex.join(map(str, words))
