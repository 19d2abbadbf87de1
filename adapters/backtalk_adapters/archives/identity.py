"""Ids for messages that come without one."""

from datetime import datetime
from hashlib import blake2b
from unicodedata import normalize


class RunningIds:
    """Names each message by a digest of itself and those before it in the file, in constant memory.

    So a file gives the same ids however often it is read or added to, and a repeated line gets a new one.
    """

    def __init__(self) -> None:
        self._digest = blake2b(digest_size=8)
        self._latest: datetime | None = None

    def next(self, text: str, author: str = "", time: datetime | None = None) -> str:
        if time and (self._latest is None or time > self._latest):
            # Nothing earlier can be a repeat of this. Starting afresh lets overlapping exports agree.
            self._digest, self._latest = blake2b(digest_size=8), time
        said = normalize("NFC", text)
        self._digest.update(f"{time.timestamp() if time else ''}\0{author}\0{said}\0".encode())
        return self._digest.hexdigest()
