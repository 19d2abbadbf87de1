"""Ids for messages and people that come without one."""

from datetime import datetime
from hashlib import blake2b
from unicodedata import normalize

from backtalk.events import User
from backtalk_adapters.markup.names import without_phone_numbers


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


def person(id: str, name: str | None) -> User:
    return User(id=id, name=without_phone_numbers(name or "").strip())


class Senders:
    """The people in a log that knows them only by name, which may be a phone number.

    Any digest of a number can be undone by trying them all, and a key would lie in the same store. So such
    a person is known by the first message that they sent, whose id must owe nothing to their number.
    """

    def __init__(self, platform: str) -> None:
        self._platform = platform
        self._known: dict[str, User] = {}

    def of(self, name: str, message_id: str) -> User:
        if name not in self._known:
            label = normalize("NFC", name) if without_phone_numbers(name) == name else f"from-{message_id}"
            self._known[name] = person(f"{self._platform}:{label}", name)
        return self._known[name]
