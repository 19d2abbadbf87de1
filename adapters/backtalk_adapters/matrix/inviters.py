"""Whose invitations the bot accepts."""

import asyncio
import json
from collections.abc import Iterable

from pydantic import BaseModel

from backtalk_adapters.matrix.folder import Folder
from backtalk_adapters.matrix.homeserver import Homeserver, endpoint
from backtalk_adapters.matrix.settings import MatrixSettings, server_of
from backtalk_adapters.matrix.wire import ENCRYPTED, MESSAGE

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
        self._choosing = asyncio.Lock()

    def note_rooms(self, joined: Iterable[str]) -> None:
        if not self._saved.rooms.issuperset(joined):
            self._saved.rooms.update(joined)
            self._folder.save(INVITERS_FILE, self._saved)

    async def allow(self, inviter: str, room_id: str) -> bool:
        saved = self._saved
        if self._settings.inviters:
            return self._settings.lists_inviter(inviter)
        async with self._choosing:
            is_candidate = inviter != saved.first and server_of(inviter) == server_of(self._own_id)
            if is_candidate and await self._is_unclaimed():
                saved.first = inviter
                self._folder.save(INVITERS_FILE, saved)
        # After a kick, the people of that room may share no other with it.
        if inviter == saved.first or room_id in saved.rooms:
            return True
        return await self._is_in_any(inviter, await self._server.joined_rooms())

    async def is_for_server_notices(self, room_id: str) -> bool:
        tags = await self._server.find(endpoint("v3/user/{}/rooms/{}/tags", self._own_id, room_id)) or {}
        return "m.server_notice" in tags.get("tags", {})

    async def _is_unclaimed(self) -> bool:
        """Whether nobody has put the bot to use yet. A homeserver may put new accounts in rooms."""
        joined = await self._server.joined_rooms()
        if first := self._saved.first:
            notices = [room_id for room_id in joined if await self.is_for_server_notices(room_id)]
            if not await self._is_in_any(first, notices):
                return False
        for room_id in self._saved.rooms | joined:
            if room_id not in joined or await self._has_spoken_in(room_id):
                return False
        return True

    async def _has_spoken_in(self, room_id: str) -> bool:
        own = json.dumps({"senders": [self._own_id], "types": [MESSAGE, ENCRYPTED]})
        path = endpoint("v3/rooms/{}/messages", room_id)
        return bool((await self._server.request("GET", path, dir="b", limit=1, filter=own))["chunk"])

    async def _is_in_any(self, user_id: str, rooms: Iterable[str]) -> bool:
        for room_id in rooms:
            if await self._server.is_member(room_id, user_id):
                return True
        return False
