"""Lua scripts, put together from text and files. Each finds its argument decoded, in `request`."""

from functools import cached_property
from hashlib import sha1
from pathlib import Path
from typing import Literal

import msgpack

Flags = Literal["", "no-writes", "allow-oom"]
"""Redis refuses a script without flags when it is out of memory, before it has written anything."""

PADDING = bytes(128)
"""The slow log keeps an argument's first 128 bytes, so a request begins with nothing."""

_pack = msgpack.Packer(use_bin_type=False).pack  # Lua's decoder has no binary type.


class Script:
    def __init__(self, *parts: str | Path, flags: Flags) -> None:
        self._parts = (
            f"#!lua flags={flags}",
            f"local request = cmsgpack.unpack(ARGV[1]:sub({len(PADDING) + 1}))",
            *parts,
        )

    @cached_property
    def source(self) -> str:
        return "\n".join(part if isinstance(part, str) else part.read_text("utf-8") for part in self._parts)

    @cached_property
    def digest(self) -> str:
        return sha1(self.source.encode(), usedforsecurity=False).hexdigest()


def packed(request: object) -> bytes:
    return PADDING + bytes(_pack(request))
