"""Replacing a learned message with its edited form."""

from contextlib import suppress
from dataclasses import replace

from backtalk.chain.record import Record, milliseconds, moment
from backtalk.chain.writing import OverLimitError, StaleError, UnwantedError
from backtalk.errors import StoreFullError
from backtalk.events import Message
from backtalk.learning.admission import Admission, Intake


async def revise(intake: Intake, message: Message) -> bool:
    """Apply an edit, and say whether the new text was learned.

    The old text goes even if the new may not be learned, and a mark keeps it from coming back.
    """
    book = intake.book
    while True:
        if (await book.read()).learning:
            await book.create()
        with suppress(StaleError):
            return bool(book.id) and await _replace(intake, message)


async def _replace(intake: Intake, message: Message) -> bool:
    chain, learning = intake.book.chain, intake.book.rules.learning
    version = milliseconds(message.edited) if message.edited else 0
    old = list((await chain.find([message.id])).values())
    admission = Admission(replace(intake, archive=True) if old and learning else intake)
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
    try:
        if not await admission.vouch():
            new = new if type(admission.judge(message)) is Record else []
        await chain.write(admission.addition(new, replaces=message.id), old, {message.id: version})
    except (UnwantedError, OverLimitError, StoreFullError):
        new = []
        await chain.write(None, old, {message.id: version})
    if old:
        await intake.scrubber.routinely()
    return bool(new)
