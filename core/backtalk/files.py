"""A file for the bot to post."""

import mimetypes
import re
from dataclasses import dataclass, field

from backtalk.text.cleaning import printable

LONGEST_NAME = 200
"""In bytes. File systems take 255, and the terminal may add a number."""
UNSAFE = re.compile(r'[<>:"|?*\n]')
SHOWN_INLINE = ("image/png", "image/jpeg", "image/gif", "image/webp")


@dataclass(frozen=True, init=False)
class File:
    name: str
    """Safe to save under: it names no folder, and is not hidden."""
    data: bytes = field(repr=False)

    def __init__(self, name: str, data: bytes | str) -> None:
        """The name's ending gives the file's type. Text is sent as UTF-8."""
        name = UNSAFE.sub("_", re.split(r"[/\\]", printable(name))[-1])
        name = name.encode(errors="ignore")[-LONGEST_NAME:].decode(errors="ignore").strip(". ")
        object.__setattr__(self, "name", name or "file")
        object.__setattr__(self, "data", data.encode() if isinstance(data, str) else bytes(memoryview(data)))

    @property
    def type(self) -> str:
        """Its media type, such as `image/png`."""
        if self.name.lower().endswith(".webp"):  # Python knows it only from 3.13.
            return "image/webp"
        guessed, compression = mimetypes.guess_type(self.name)
        return guessed if guessed and not compression else "application/octet-stream"

    @property
    def is_image(self) -> bool:
        """Whether chat clients can show it inline."""
        return self.type in SHOWN_INLINE
