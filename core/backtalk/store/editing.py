"""Replacing a learned message with its edited form."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from backtalk.chain.chain import OverLimitError, StaleError, UnwantedError
from backtalk.chain.record import Record, milliseconds, moment
from backtalk.errors import StoreFullError
from backtalk.events import Message
from backtalk.store.admission import Admission

if TYPE_CHECKING:
    from backtalk.store.room import Room


async def revise(room: Room, message: Message, names: Sequence[str] = (), *, archive: bool = False) -> bool:
    """Apply an edit, and say whether the new text was learned.

    The old text goes even if the new may not be learned, and a mark keeps it from coming back.
    """
    while True:
        await room.refresh()
        if not room.id and room.learning:
            await room.amend()
        try:
            return bool(room.id) and await _replace(room, message, names, archive)
        except StaleError:
            continue


async def _replace(room: Room, message: Message, names: Sequence[str], archive: bool) -> bool:
    version = milliseconds(message.edited) if message.edited else 0
    old = list((await room.chain.find([message.id])).values())
    admission = Admission(room, names, archive=archive or (bool(old) and room.learning))
    for _, known in old:
        if known.id != message.id or known.author not in ("", message.author.id) or version < known.version:
            return False
        edit_ids = tuple(dict.fromkeys(known.edit_ids + message.edit_ids))
        if admission.learnable(message) == known.text and (edit_ids == known.edit_ids or not room.learning):
            return False
        message = message.model_copy(update={"time": moment(known.time), "edit_ids": edit_ids})

    verdict = admission.judge(message)
    new = [(message, verdict)] if type(verdict) is Record and message.time else []
    if not await admission.vouch(new):
        new = new if type(admission.judge(message)) is Record else []
    try:
        await room.chain.write(admission.addition(new, replaces=message.id), old, {message.id: version})
    except (UnwantedError, OverLimitError, StoreFullError):
        new = []
        await room.chain.write(None, old, {message.id: version})
    if old:
        await room.store.chores.scrub_routinely()
    return bool(new)
