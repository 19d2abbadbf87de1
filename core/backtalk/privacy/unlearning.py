"""Taking messages out of a chain, in slices that never hold the server for long."""

import logging
from collections.abc import Callable, Container, Sequence

from backtalk.chain.chain import Chain, batches
from backtalk.chain.record import Record, Stored
from backtalk.chain.writing import FOREVER, SMALL_WRITE, StaleError
from backtalk.events import Channel
from backtalk.privacy.selection import Selection
from backtalk.text.counting import counted

log = logging.getLogger(__name__)


async def unlearn(
    chain: Chain, messages: Sequence[Stored], mark: Callable[[Record], float] | None = None
) -> int:
    """Count what goes. A `mark` gives the time before which no version of each may be learned again."""
    count = 0
    for some in in_small_writes(messages):
        while some:
            ids = [record.id for _, record in some]
            try:
                await chain.write(None, some, {one.id: mark(one) for _, one in some} if mark else None)
            except StaleError:  # Someone else edited or erased one of them meanwhile.
                some = list((await chain.find(ids)).values())
            else:
                count += len(some)
                break
    return count


def in_small_writes(messages: Sequence[Stored]) -> list[list[Stored]]:
    return list(batches(messages, SMALL_WRITE, lambda stored: stored.record.weight))


async def unlearn_selected(chain: Chain, selection: Selection, spared: Container[int] = ()) -> None:
    async for some in selection.messages(chain, spared):
        await unlearn(chain, some, mark=lambda _: FOREVER)


def between(earlier: float, later: float) -> range:
    """The milliseconds after one time, up to and including another."""
    return range(round(min(earlier, later) * 1000) + 1, round(later * 1000) + 1)


def log_erasure(by: str, count: int, how: str, channel: Channel) -> None:
    log.info("%r erased %s %s in %r.", by or "The operator", counted(count, "message"), how, channel.key)
