"""Checking a chain against its messages, and rebuilding it from them. Both work on a channel in live use."""

from collections import Counter
from collections.abc import AsyncIterator

from backtalk.chain.indexes import INDEXES, NUMBER, PAGE
from backtalk.privacy.removal import UNNEEDED
from backtalk.room import Room
from backtalk.store import Store
from backtalk.upkeep import scripts
from backtalk.upkeep.bags import StoredBag, every_bag, inspect
from backtalk.upkeep.expected import ExpectedIndexes, counter

PASSES = 3
ATTEMPTS = 20


async def verify(room: Room) -> list[str]:
    """What is wrong with a room's chain, in sentences that quote nothing of it."""
    while True:
        await room.refresh()
        room_id, expected = room.id, await ExpectedIndexes.of(room.chain)
        faults = Counter([(bag.of.name, fault) async for bag, fault in _faulty_bags(expected)])
        next_number, wiped = await counter(expected.chain)
        counts = {
            "Messages that cannot be read": len(expected.unreadable),
            "Messages that were learned twice": len(expected.twins),
            "Authors whom `forget me` would miss here": len(await _untraced_authors(room, expected)),
            **{f"Bags of {index} with {fault}": count for (index, fault), count in faults.items()},
        }
        await room.refresh()
        if (room.id, wiped) == (room_id, expected.wiped):  # Else it was wiped or replaced meanwhile.
            behind = ["The message counter is behind the messages."] * (expected.highest >= next_number)
            return behind + [f"{what}: {count:,}." for what, count in counts.items() if count]


async def repair(store: Store, room: Room) -> list[str]:
    """Rebuild whatever is wrong, and return what still is.

    Each bag is replaced in one step, so a crash leaves the chain no worse, and another repair carries on.
    """
    for _ in range(PASSES):
        await room.refresh()
        async with store.remover.dropping(UNNEEDED):
            await _mend(room, await ExpectedIndexes.of(room.chain))
        if not (problems := await verify(room)):
            break
    await store.connection.saved()
    return problems


async def _mend(room: Room, expected: ExpectedIndexes) -> None:
    chain = expected.chain
    if expected.highest >= (await counter(chain))[0]:
        await chain.run(scripts.ADVANCE, expected.highest + 1)
        expected = await ExpectedIndexes.of(chain)
    if expected.twins:
        await chain.connection.call("HDEL", chain.keys.messages, *map(NUMBER.pack, expected.twins))
        expected = await ExpectedIndexes.of(chain)
    async for bag, _ in _faulty_bags(expected):
        await _rebuild(expected, bag)
    for author in await _untraced_authors(room, expected):
        await room.consent.admit([author], room.id)


async def _rebuild(expected: ExpectedIndexes, bag: StoredBag) -> None:
    index = bag.of
    for _ in range(ATTEMPTS):
        entries = await expected.proper_entries(bag)
        scores = index.scores(entries, paged=len(entries) // index.width // PAGE * PAGE)
        ranks = dict(zip(index.ranks, scores, strict=True))
        request = {
            "index": index.name,
            "name": bag.name,
            "head": bag.head,
            "wiped": expected.wiped,
            "strays": bag.strays,
            "entries": entries,
            "ranks": {key: score for key, score in ranks.items() if score is not None},
            "unranked": [key for key, score in ranks.items() if score is None],
        }
        if await expected.chain.run(scripts.REBUILD, request):
            return
        [bag] = await inspect(expected.chain, index, [bag.name], [bag.strays])


async def _faulty_bags(expected: ExpectedIndexes) -> AsyncIterator[tuple[StoredBag, str]]:
    for index in INDEXES:
        async for bag in every_bag(expected.chain, index, expected.bags[index.name]):
            if fault := bag.flaw():
                yield bag, fault
            elif bag.entries != await expected.proper_entries(bag):
                yield bag, "entries that do not match the messages"


async def _untraced_authors(room: Room, expected: ExpectedIndexes) -> list[str]:
    return [
        author.decode()
        for author in expected.bags["authors"]
        if room.id not in await room.consent.rooms(author.decode())
        and await room.chain.connection.call("HEXISTS", expected.chain.keys.authors, author)
    ]
