"""Working out which room a typed id, alias, link or name stands for."""

import asyncio
from collections.abc import Mapping

from backtalk.errors import UsageError
from backtalk.text.tokens import fold
from backtalk_adapters.markup.matrix_links import target
from backtalk_adapters.matrix.homeserver import ApiError, Homeserver, UnavailableError, endpoint
from backtalk_adapters.matrix.state import RoomState, localpart
from backtalk_adapters.matrix.timeline import Timeline


async def chat_rooms(joined: Mapping[str, Timeline]) -> list[RoomState]:
    """The joined rooms, apart from Spaces and rooms that have been upgraded."""
    timelines = list(joined.values())
    await asyncio.gather(*(timeline.load_state() for timeline in timelines))
    return [one.room for one in timelines if not (one.room.is_space or one.room.successor in joined)]


async def find_room(server: Homeserver, joined: Mapping[str, Timeline], text: str, space: str) -> str:
    """The id of one of the joined rooms, or nothing. A name is first looked for in the given Space."""
    text = text.strip()
    if len(text.split()) == 1:  # A link that more words follow may be the first of a list.
        text = target(text.strip("<>"))[0] or text.removeprefix("matrix:")
    if text.startswith("#") and ":" in text and " " not in text:
        text = await _resolve(server, text)
        return text if text in joined else ""
    if text.startswith("!"):  # Never by name, or a room could pose as another.
        return text if text in joined else ""
    rooms = [room for room in await chat_rooms(joined) if not room.direct and _plain(text) in _names(room)]
    named = [room.id for room in rooms if space and room.space == space] or [room.id for room in rooms]
    if len(named) > 1:
        raise UsageError("Several rooms go by that name: give the address, id or link of the one you mean.")
    return named[0] if named else ""


async def _resolve(server: Homeserver, alias: str) -> str:
    """Only the alias's own server can say: a room may claim any."""
    try:
        return str((await server.request_once("GET", endpoint("v3/directory/room/{}", alias)))["room_id"])
    except ApiError:
        return ""
    except UnavailableError:
        raise UsageError("I cannot look that address up now: give the room's id instead.") from None


def _names(room: RoomState) -> set[str]:
    return {_plain(room.name), _plain(localpart(room.alias))} - {""}


def _plain(name: str) -> str:
    return fold(" ".join(name.removeprefix("#").split()))
