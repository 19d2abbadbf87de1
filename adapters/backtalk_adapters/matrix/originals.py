"""Which event first carried each ciphertext that a bridge made.

A bridge's key opens messages from any sender, so a member could post a copy of one for the bot to read out.
"""

from hashlib import blake2b

from backtalk_adapters.matrix.folder import Folder

ORIGINALS_FILE = "originals.db"


class Originals:
    """It holds two short hashes for each message, and nothing of its text or sender."""

    def __init__(self, folder: Folder) -> None:
        self._database = folder.database(ORIGINALS_FILE, "originals (message INTEGER PRIMARY KEY, event)")

    def close(self) -> None:
        self._database.close()

    def claim(self, session_id: str, index: int, event_id: str) -> bool:
        """Whether an event is the first that was seen with this message of a session."""
        message, event = _hash(f"{session_id} {index}"), _hash(event_id)
        self._database.execute("INSERT OR IGNORE INTO originals VALUES (?, ?)", (message, event))
        [first] = self._database.execute(
            "SELECT event FROM originals WHERE message = ?", (message,)
        ).fetchone()
        return bool(first == event)


def _hash(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), signed=True)
