"""Learning messages, live or from an archive. It is safe to repeat, and safe beside other writers."""

from collections.abc import Iterable, Iterator
from functools import partial

from backtalk.chain.chain import BULK_WRITE, SMALL_WRITE
from backtalk.events import Message
from backtalk.learning.admission import Intake
from backtalk.learning.batch import Batch, Report
from backtalk.learning.indexing import Background, Indexer


async def learn(intake: Intake, messages: Iterable[Message], report: Report) -> None:
    book, archive = intake.book, intake.archive
    wiped = book.rules.wiped  # As the caller last saw it: an archive that was begun before a wipe ends there.
    if archive or not book.rules.learning:
        await book.read()
    if archive or book.rules.learning:
        await book.create()
    await (_learn_archive if archive else _learn_live)(intake, iter(messages), wiped, report)


async def _learn_live(intake: Intake, messages: Iterator[Message], wiped: float, report: Report) -> None:
    """A batch may have to push out as much as it brings, so it is as small as an unlearning one."""
    more = True
    while more:
        batch = Batch(intake, wiped, report)
        more = await batch.fill(messages, SMALL_WRITE)
        await batch.store()


async def _learn_archive(intake: Intake, messages: Iterator[Message], wiped: float, report: Report) -> None:
    """The server stores one batch while Python fills the next."""
    storing, indexer = Background(), Indexer(intake.jobs)
    more = True
    try:
        while more:
            batch = Batch(intake, wiped, report)
            more = await batch.fill(messages, BULK_WRITE)
            await storing.start(partial(batch.store, indexer))
    finally:
        try:
            await storing.wait()
        finally:
            await indexer.finish()
