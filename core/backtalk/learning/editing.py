"""Replacing a learned message with its edited form."""

from contextlib import suppress
from functools import partial

from backtalk.chain.record import Record, milliseconds, moment
from backtalk.chain.writing import OverLimitError, StaleError, UnwantedError
from backtalk.errors import StoreFullError
from backtalk.events import Message
from backtalk.learning.admission import Admission, Terms
from backtalk.privacy.removal import SUPERSEDED, Remover
from backtalk.rules.entry import RoomEntry


async def revise(entry: RoomEntry, message: Message, terms: Terms, remover: Remover) -> bool:
    """Apply an edit, and say whether the new text was learned.

    The old text goes even if the new may not be learned, and a mark keeps it from coming back.
    """
    while True:
        if (await entry.read()).learning:
            await entry.create()
        with suppress(StaleError):
            return bool(entry.id) and await _replace(entry, message, terms, remover)


async def _replace(entry: RoomEntry, message: Message, terms: Terms, remover: Remover) -> bool:
    chain, learning = entry.chain, entry.rules.learning
    version = milliseconds(message.edited) if message.edited else 0
    old = list((await chain.find([message.id])).values())
    admission = Admission(
        entry, terms._replace(archive=True) if old and learning else terms, remover.clock.time()
    )
    for _, known in old:
        if known.author not in ("", message.author.id) or version < known.version:
            return False
        text = admission.sieve.learnable(message.text, message.addressed)
        edit_ids = tuple(dict.fromkeys(known.edit_ids + message.edit_ids))
        if text == known.text and (edit_ids == known.edit_ids or not learning):
            return False
        message = message.model_copy(
            update={"id": known.id, "time": moment(known.time), "edit_ids": edit_ids}
        )

    verdict = admission.judge(message)
    new = [(message, verdict)] if type(verdict) is Record and message.time else []
    replace_old = partial(remover.remove, chain, SUPERSEDED, old, marks={message.id: version})
    try:
        if not await admission.check_consent():
            new = new if type(admission.judge(message)) is Record else []
        await replace_old(replacement=admission.addition(new, replaces=message.id))
    except (UnwantedError, OverLimitError, StoreFullError):
        new = []
        await replace_old(replacement=admission.addition([]))
    return bool(new)
