"""A chain's messages by time, which after a backfill is not their order of arrival.

Times are kept in blocks of consecutive messages. Two sorted sets hold each block's earliest and latest
time, so a query reads only the blocks that can matter, at a fifth of the memory of a set of messages.
"""

from collections.abc import AsyncIterator, Mapping, Sequence
from math import inf

from backtalk.chain.chain import Chain
from backtalk.chain.indexes import BLOCK, TIMED

BLOCKS_AT_ONCE = 500


async def oldest(chain: Chain, count: int) -> list[int]:
    """The numbers of the oldest messages, oldest first."""
    return await _outermost(chain, count, newest=False)


async def newest(chain: Chain, count: int) -> list[int]:
    """The numbers of the newest messages, newest first."""
    return await _outermost(chain, count, newest=True)


async def earliest_time(chain: Chain) -> float | None:
    found = await chain.connection.call("ZRANGE", chain.keys.oldest, 0, 0, "WITHSCORES")
    return float(found[1]) if found else None


async def between(chain: Chain, since: float = -inf, until: float = inf) -> list[int]:
    """The numbers of the messages from a span of time, in order of arrival."""
    bounds = (chain.keys.oldest, -inf, until) if since == -inf else (chain.keys.newest, since, inf)
    blocks = sorted(await chain.connection.call("ZRANGE", *bounds, "BYSCORE"))
    return [
        number
        async for entries in _read(chain, blocks)
        for number, time in TIMED.iter_unpack(entries)
        if since <= time <= until
    ]


async def who_wrote_after(chain: Chain, times: Mapping[str, int]) -> set[str]:
    """Those of some authors who have a message that is later than the time given for them."""
    if not times:
        return set()
    later = await chain.connection.call(
        "ZRANGE", chain.keys.newest, f"({min(times.values())}", inf, "BYSCORE"
    )
    blocks, found = set(map(int.from_bytes, later)), set()
    for author, time in times.items() if blocks else ():
        numbers = await chain.every_number("authors", [author.encode()])
        async for some in chain.stream([number for number in reversed(numbers) if number // BLOCK in blocks]):
            if any(record.time > time for _, record in some):
                found.add(author)
                break
    return found


async def everything(chain: Chain) -> Sequence[int]:
    """A range that covers every message's number."""
    blocks = [int.from_bytes(block) for block in await chain.connection.call("HKEYS", chain.keys.times)]
    return range(min(blocks) * BLOCK, (max(blocks) + 1) * BLOCK) if blocks else range(0)


async def _outermost(chain: Chain, count: int, *, newest: bool) -> list[int]:
    key, direction = (chain.keys.newest, ["REV"]) if newest else (chain.keys.oldest, [])
    found: list[tuple[float, int]] = []
    read: set[bytes] = set()
    depth = count // BLOCK + 1
    while count > 0:
        # From the first rank each time, since another process may be removing blocks.
        ranked = await chain.connection.call("ZRANGE", key, 0, depth, *direction, "WITHSCORES")
        blocks = [block for block in ranked[: 2 * depth : 2] if block not in read]
        read.update(blocks)
        async for entries in _read(chain, blocks):
            found += [(time, number) for number, time in TIMED.iter_unpack(entries)]
            found = sorted(found, reverse=newest)[:count]
        if len(ranked) <= 2 * depth:
            break
        unread = (float(ranked[-1]), int.from_bytes(ranked[-2]) * BLOCK)
        if len(found) == count and (found[-1] > unread) == newest:
            break
        depth *= 2
    return [number for _, number in found]


async def _read(chain: Chain, blocks: Sequence[bytes]) -> AsyncIterator[bytes]:
    for start in range(0, len(blocks), BLOCKS_AT_ONCE):
        _, bags = await chain.bags("times", blocks[start : start + BLOCKS_AT_ONCE])
        yield b"".join([bag.entries for bag in bags])
