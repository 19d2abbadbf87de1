"""Whose invitations the bot accepts."""

from collections.abc import Iterable

from pydantic import BaseModel

from backtalk_adapters.matrix.folder import Folder
from backtalk_adapters.matrix.homeserver import Homeserver, endpoint
from backtalk_adapters.matrix.settings import MatrixSettings, server_of
from backtalk_adapters.matrix.wire import MEMBER

INVITERS_FILE = "inviters.json"


class Saved(BaseModel):
    first: str = ""
    """Who invited it first."""
    rooms: set[str] = set()
    """Every room that it has been in."""


class Inviters:
    """Without a list, trust spreads from the first invitation. A homeserver's users can be the public."""

    def __init__(self, settings: MatrixSettings, server: Homeserver, own_id: str, folder: Folder) -> None:
        self._settings = settings
        self._server = server
        self._own_id = own_id
        self._folder = folder
        self._saved = folder.load(INVITERS_FILE, Saved) or Saved()

    def note_rooms(self, joined: Iterable[str]) -> None:
        if not self._saved.rooms.issuperset(joined):
            self._saved.rooms.update(joined)
            self._folder.save(INVITERS_FILE, self._saved)

    async def allow(self, inviter: str, room_id: str) -> bool:
        saved = self._saved
        if self._settings.inviters:
            return self._settings.lists_inviter(inviter)
        if not (saved.first or saved.rooms) and server_of(inviter) == server_of(self._own_id):
            saved.first = inviter
            self._folder.save(INVITERS_FILE, saved)
        # After a kick, the people of that room may share no other with it.
        return inviter == saved.first or room_id in saved.rooms or await self._shares_a_room(inviter)

    async def _shares_a_room(self, user_id: str) -> bool:
        for room_id in await self._server.joined_rooms():
            member = await self._server.find(endpoint("v3/rooms/{}/state/{}/{}", room_id, MEMBER, user_id))
            if member and member.get("membership") == "join":
                return True
        return False
