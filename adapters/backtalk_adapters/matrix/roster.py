"""Who is in a room, and what they may do there. The homeserver is asked each time, since syncs lag behind."""

from typing import NamedTuple

from backtalk_adapters.matrix.homeserver import Homeserver, Json, endpoint
from backtalk_adapters.matrix.state import RoomState


class Readers(NamedTuple):
    """Who may read a message, by the room's history visibility."""

    joined: list[str]
    invited: list[str]
    shared_history: bool
    """Whether members may pass its key on to people whom they invite later."""


class Roster:
    def __init__(self, room: RoomState, server: Homeserver) -> None:
        self._room = room
        self._server = server

    async def members(self) -> Json:
        answer = await self._server.request("GET", endpoint("v3/rooms/{}/joined_members", self._room.id))
        return dict(answer["joined"])

    async def has_member(self, user_id: str) -> bool:
        return await self._server.is_member(self._room.id, user_id)

    async def readers(self) -> Readers:
        """Who may read a message that is posted now."""
        visibility = (await self._state("m.room.history_visibility") or {}).get("history_visibility")
        invited = []
        if visibility != "joined":  # Before the members, so that someone who joins meanwhile is not missed.
            path = endpoint("v3/rooms/{}/members", self._room.id)
            invitations = (await self._server.request("GET", path, membership="invite"))["chunk"]
            invited = [invitation["state_key"] for invitation in invitations]
        return Readers(list(await self.members()), invited, visibility not in ("joined", "invited"))

    async def may_redact(self, user_id: str) -> bool:
        return self._room.may_redact(user_id, await self._state("m.room.power_levels"))

    async def may_manage(self, user_id: str) -> bool:
        """Whether someone manages this Space. A power level outlasts its holder's membership."""
        has_level = self._room.may_manage(user_id, await self._state("m.room.power_levels"))
        return has_level and await self.has_member(user_id)

    async def _state(self, kind: str) -> Json | None:
        return await self._server.find(endpoint("v3/rooms/{}/state/{}/", self._room.id, kind))
