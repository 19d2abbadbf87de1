"""What the adapter remembers, in bounded space. Reading a stanza never waits for the store."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from hashlib import blake2b
from time import time
from typing import Any, TypeVar

from backtalk import BacktalkError, Notes, retry
from backtalk.faults import contained

REMEMBERED = 4_000
KEPT_DAYS = 90
SAVE_SECONDS = 0.2

Key = TypeVar("Key")
Value = TypeVar("Value")


def digest(*parts: str) -> str:
    return blake2b("\0".join(parts).encode(), digest_size=10).hexdigest()


class Latest(dict[Key, Value]):
    """A dict that keeps only its newest entries."""

    def __setitem__(self, key: Key, value: Value) -> None:
        self.pop(key, None)
        super().__setitem__(key, value)
        if len(self) > REMEMBERED:
            del self[next(iter(self))]


class Scribe:
    """Writes notes in the background. Of several values for one name, only the last is written."""

    def __init__(self, notes: Notes) -> None:
        self._notes = notes
        self._unsaved: dict[str, Any] = {}
        self._has_work = asyncio.Event()

    def write(self, name: str, value: Any) -> None:
        """None deletes the note."""
        self._unsaved[name] = value
        self._has_work.set()

    async def keep(self) -> None:
        while await self._has_work.wait():
            self._has_work.clear()
            with contained("Saving notes"):
                await retry(self._save)
            await asyncio.sleep(SAVE_SECONDS)

    async def flush(self) -> None:
        with suppress(BacktalkError, TimeoutError):  # An older bookmark only has more read again.
            await asyncio.wait_for(self._save(), 1)

    async def _save(self) -> None:
        for name, value in list(self._unsaved.items()):
            await (self._notes.delete(name) if value is None else self._notes.set(name, value))
            if self._unsaved.get(name) is value:
                self._unsaved.pop(name, None)


class Lasting:
    """A map that outlasts a restart. Its keys are stored as digests, and its oldest entries lapse."""

    def __init__(self, kind: str, scribe: Scribe) -> None:
        self._prefix = f"{kind} "
        self._scribe = scribe
        self._entries: dict[str, list[Any]] = {}
        """Notes' names -> the day of the last change and the value, oldest first."""

    def load(self, notes: Mapping[str, Any]) -> None:
        stored = [(name, entry) for name, entry in notes.items() if name.startswith(self._prefix)]
        self._entries = dict(sorted(stored, key=lambda note: note[1][0]))
        self._lapse()

    def get(self, *key: str) -> Any:
        self._lapse()
        return self._entries.get(self._prefix + digest(*key), [0, None])[1]

    def set(self, *key: str, value: Any) -> None:
        """None deletes the entry."""
        name, entry = self._prefix + digest(*key), None if value is None else [_today(), value]
        if self._entries.pop(name, None) != entry:
            self._scribe.write(name, entry)
        if entry:
            self._entries[name] = entry
        self._lapse()

    def _lapse(self) -> None:
        while self._entries:
            name, (day, _) = next(iter(self._entries.items()))
            if len(self._entries) <= REMEMBERED and day > _today() - KEPT_DAYS:
                return
            del self._entries[name]
            self._scribe.write(name, None)


def _today() -> int:
    return int(time() // 86_400)
