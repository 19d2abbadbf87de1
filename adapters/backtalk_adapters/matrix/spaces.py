"""Spaces as servers."""

from collections.abc import Mapping

from backtalk_adapters.matrix.state import RoomState
from backtalk_adapters.matrix.timeline import Timeline


async def space_of(room: RoomState, joined: Mapping[str, Timeline]) -> str:
    """The id of the Space that is a room's server, if it has one.

    Each must name the other, since any Space can list a room and any room can claim a parent. Of several,
    the canonical parent comes first and then the lowest id, as in the spec.
    """
    for parent_id in sorted(room.parents, key=lambda id: (not room.parents[id], id)):
        if not room.direct and (parent := joined.get(parent_id)):
            await parent.load_state()
            if parent.room.is_space and room.id in parent.room.children:
                return parent_id
    return ""
