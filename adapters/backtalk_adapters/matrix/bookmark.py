"""The sync token to resume from after a restart. It never passes an event that is not yet dealt with."""

from collections import Counter
from typing import NamedTuple

from pydantic import BaseModel

from backtalk_adapters.matrix.folder import Folder

BOOKMARK_FILE = "bookmark.json"


class Position(NamedTuple):
    number: int
    """Tokens are opaque, so this orders them."""
    token: str


class Saved(BaseModel):
    token: str = ""


class Bookmark:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._saved = folder.load(BOOKMARK_FILE, Saved) or Saved()
        self._held = Counter[Position]()
        self.latest = Position(0, self._saved.token)

    def hold(self) -> Position:
        """Keep the bookmark from passing the latest position, until that is released."""
        self._held[self.latest] += 1
        return self.latest

    def release(self, position: Position) -> None:
        self._held -= Counter([position])
        self._save()

    def advance(self, token: str) -> None:
        self.latest = Position(self.latest.number + 1, token)
        self._save()

    def _save(self) -> None:
        token = min(self._held, default=self.latest).token
        if token != self._saved.token:
            self._saved = Saved(token=token)
            self._folder.save(BOOKMARK_FILE, self._saved)
