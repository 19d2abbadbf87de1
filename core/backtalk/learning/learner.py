"""Learning messages, live or from an archive. It is safe to repeat, and safe beside other writers."""

import asyncio
from collections.abc import Iterable

from backtalk.chain.chain import LEARNING_BYTES, UNLEARNING_BYTES, batches
from backtalk.events import Message
from backtalk.learning.admission import Intake
from backtalk.learning.batch import Batch, Report

SENDING_SECONDS = 0.001
"""Long enough for a write to leave this process, which then gets on with the next."""


async def learn(intake: Intake, messages: Iterable[Message], report: Report) -> None:
    book, archive = intake.book, intake.archive
    wiped = book.rules.wiped  # As the caller last saw it: an archive that was begun before a wipe ends there.
    if archive or not book.rules.learning:
        await book.read()
    if archive or book.rules.learning:
        await book.create()
    # A live batch may have to push out as much as it brings, so it is as small as an unlearning one.
    cut = batches(messages, LEARNING_BYTES if archive else UNLEARNING_BYTES, _bytes_of)
    waiting = (Batch(intake, some, wiped, report) for some in cut)
    batch, following = next(waiting, None), next(waiting, None)
    if batch:
        batch.prepare()
    while batch and following:  # The server stores one batch while Python prepares the next.
        await batch.vouch()
        storing = asyncio.create_task(batch.store())
        try:
            await asyncio.wait([storing], timeout=SENDING_SECONDS)
            following.prepare(first=batch.next_number)
            batch, following = following, next(waiting, None)
        finally:
            await storing
    if batch:
        await batch.store()


def _bytes_of(message: Message) -> int:
    text = message.text
    return len(text) if text.isascii() else 3 * len(text)
