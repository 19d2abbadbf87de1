"""Learning messages, live or from an archive. It is safe to repeat, and safe beside other writers."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import AsyncExitStack
from functools import partial

from backtalk.chain.chain import OVERHEAD, batches
from backtalk.events import Message
from backtalk.learning.admission import Intake
from backtalk.learning.assistant import Assistant
from backtalk.learning.batch import Batch, Report
from backtalk.learning.indexing import Background, Indexer

# Of text, in a batch.
LIVE_BYTES = 3_500  # It may have to push out as much as it brings.
ARCHIVE_BYTES = 130_000
AHEAD = 2


async def learn(intake: Intake, messages: Iterable[Message], report: Report) -> None:
    book, archive = intake.book, intake.archive
    wiped = book.rules.wiped  # As the caller last saw it: an archive that was begun before a wipe ends there.
    if archive or not book.rules.learning:
        await book.read()
    if archive or book.rules.learning:
        await book.create()
    cut = batches(messages, ARCHIVE_BYTES if archive else LIVE_BYTES, _bytes_of)
    waiting = (Batch(intake, some, wiped, report) for some in cut)
    if archive:
        await _learn_in_stages(waiting, Indexer(intake.jobs))
        return
    for batch in waiting:
        await batch.judge()
        await batch.store()


async def _learn_in_stages(waiting: Iterator[Batch], indexer: Indexer) -> None:
    """While one batch is judged, an assistant sifts the next ones and the server stores the last."""
    assistant, storing = Assistant(), Background()
    async with AsyncExitStack() as stack:
        stack.push_async_callback(indexer.finish)
        stack.push_async_callback(storing.wait)
        stack.callback(assistant.close)
        for batch in _asked_ahead(waiting, assistant):
            await batch.judge()
            await storing.start(partial(batch.store, indexer))


def _asked_ahead(waiting: Iterator[Batch], assistant: Assistant) -> Iterator[Batch]:
    asked: deque[Batch] = deque()
    for batch in waiting:
        batch.ask(assistant)
        asked.append(batch)
        if len(asked) > AHEAD:
            yield asked.popleft()
    yield from asked


def _bytes_of(message: Message) -> int:
    text = message.text
    return (len(text) if text.isascii() else 3 * len(text)) + OVERHEAD * (1 + len(message.edit_ids))
