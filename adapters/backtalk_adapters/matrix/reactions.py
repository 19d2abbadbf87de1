"""What recent reactions were. Once one is redacted, the homeserver tells only whose it was."""

from typing import NamedTuple

from backtalk_adapters.matrix.folder import Folder

REACTIONS_FILE = "reactions.db"
KEPT = 100_000


class Reaction(NamedTuple):
    message_id: str
    emoji: str


class Reactions:
    """It does not hold who reacted."""

    def __init__(self, folder: Folder) -> None:
        self._database = folder.database(
            REACTIONS_FILE, "reactions (id TEXT UNIQUE, room TEXT, message TEXT, emoji TEXT)"
        )

    def close(self) -> None:
        self._database.close()

    def add(self, room_id: str, event_id: str, reaction: Reaction) -> None:
        execute = self._database.execute
        execute("INSERT OR IGNORE INTO reactions VALUES (?, ?, ?, ?)", (event_id, room_id, *reaction))
        execute("DELETE FROM reactions WHERE rowid <= (SELECT max(rowid) FROM reactions) - ?", (KEPT,))

    def take(self, room_id: str, event_id: str) -> Reaction | None:
        """The reaction with an id, if it is known. It is then known no longer."""
        where = "FROM reactions WHERE id = ? AND room = ?"
        found = self._database.execute(f"SELECT message, emoji {where}", (event_id, room_id)).fetchone()
        self._database.execute(f"DELETE {where}", (event_id, room_id))
        return Reaction(*found) if found else None
