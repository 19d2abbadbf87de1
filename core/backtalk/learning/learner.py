"""Learning messages, live or from an archive. It is safe to repeat, and safe beside other writers."""

import asyncio
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor

from backtalk.chain.chain import OVERHEAD, batches
from backtalk.events import Message
from backtalk.learning.admission import Terms
from backtalk.learning.batch import Batch, Report
from backtalk.learning.indexing import Indexer
from backtalk.privacy.removal import Remover
from backtalk.rules.entry import RoomEntry

# Of text, in a batch.
LIVE_BYTES = 3_500  # It may have to push out as much as it brings.
ARCHIVE_BYTES = 130_000

BATCHES_AT_ONCE = 4


async def learn(
    entry: RoomEntry,
    messages: Iterable[Message],
    terms: Terms,
    remover: Remover,
    report: Report,
    pool: Executor | None,
) -> None:
    """Learn what may be learned. The `remover` takes out whatever that replaces or pushes out."""
    archive = terms.archive
    # As the caller last saw it: an archive that was begun before a wipe ends there.
    wiped = entry.rules.wiped
    if archive or not entry.rules.learning:
        await entry.read()
    if archive or entry.rules.learning:
        await entry.create()
    cut = batches(messages, ARCHIVE_BYTES if archive else LIVE_BYTES, _bytes_of)
    indexer = Indexer(remover.jobs) if archive else None
    waiting = (Batch(entry, some, terms, remover, wiped, report, indexer) for some in cut)
    if indexer:
        try:
            await _learn_overlapping(waiting, pool)
        finally:
            await indexer.finish()
    else:
        for batch in waiting:
            await batch.prepare()
            await batch.store()


async def _learn_overlapping(waiting: Iterator[Batch], pool: Executor | None) -> None:
    """Learn batches in order, preparing later ones while an earlier one is stored.

    That keeps this process, the pool and the server all at work.
    """

    async def learn_after(previous: asyncio.Task[None] | None, batch: Batch) -> None:
        try:
            await batch.prepare(pool)
        finally:
            if previous:
                await previous  # If that failed, so does this.
        await batch.store()

    under_way: deque[asyncio.Task[None]] = deque()
    try:
        for batch in waiting:
            previous = under_way[-1] if under_way else None
            under_way.append(asyncio.create_task(learn_after(previous, batch)))
            if len(under_way) == BATCHES_AT_ONCE:
                await asyncio.shield(under_way.popleft())
        if under_way:
            await asyncio.shield(under_way[-1])
    finally:  # Even after an interruption, so that no write is left uncounted.
        if under_way:
            await under_way[-1]


def _bytes_of(message: Message) -> int:
    text = message.text
    return (len(text) if text.isascii() else 3 * len(text)) + OVERHEAD * (1 + len(message.edit_ids))
