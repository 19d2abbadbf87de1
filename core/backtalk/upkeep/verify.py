"""Checking a chain against its messages, and rebuilding it from them. Both work on a channel in live use."""

from collections import Counter
from collections.abc import AsyncIterator

from backtalk.chain.indexes import INDEXES, NUMBER, PAGE
from backtalk.room import Room
from backtalk.store import Store
from backtalk.upkeep import scripts
from backtalk.upkeep.bags import StoredBag, every_bag, inspect
from backtalk.upkeep.survey import Survey, counter

PASSES = 3
ATTEMPTS = 20


async def verify(room: Room) -> list[str]:
    """What is wrong with a room's chain, in sentences that quote nothing of it."""
    while True:
        await room.refresh()
        room_id, survey = room.id, await Survey.of(room.chain)
        faults = Counter([(bag.of.name, fault) async for bag, fault in _faulty_bags(survey)])
        next_number, wiped = await counter(survey.chain)
        counts = {
            "Messages that cannot be read": len(survey.unreadable),
            "Messages that were learned twice": len(survey.twins),
            "Authors whom `forget me` would miss here": len(await _untraced_authors(room, survey)),
            **{f"Bags of {index} with {fault}": count for (index, fault), count in faults.items()},
        }
        await room.refresh()
        if (room.id, wiped) == (room_id, survey.wiped):  # Else it was wiped or replaced meanwhile.
            behind = ["The message counter is behind the messages."] * (survey.highest >= next_number)
            return behind + [f"{what}: {count:,}." for what, count in counts.items() if count]


async def repair(store: Store, room: Room) -> list[str]:
    """Rebuild whatever is wrong, and return what still is.

    Each bag is replaced in one step, so a crash leaves the chain no worse, and another repair carries on.
    """
    for _ in range(PASSES):
        await room.refresh()
        await _mend(room, await Survey.of(room.chain))
        await store.scrubber.routinely()
        if not (problems := await verify(room)):
            break
    return problems


async def _mend(room: Room, survey: Survey) -> None:
    chain = survey.chain
    if survey.highest >= (await counter(chain))[0]:
        await chain.run(scripts.ADVANCE, survey.highest + 1)
        survey = await Survey.of(chain)
    if survey.twins:
        await chain.connection.call("HDEL", chain.keys.messages, *map(NUMBER.pack, survey.twins))
        survey = await Survey.of(chain)
    async for bag, _ in _faulty_bags(survey):
        await _rebuild(survey, bag)
    for author in await _untraced_authors(room, survey):
        await room.consent.admit([author], room.id)


async def _rebuild(survey: Survey, bag: StoredBag) -> None:
    index = bag.of
    for _ in range(ATTEMPTS):
        entries = await survey.proper_entries(bag)
        scores = index.scores(entries, paged=len(entries) // index.width // PAGE * PAGE)
        ranks = dict(zip(index.ranks, scores, strict=True))
        request = {
            "index": index.name,
            "name": bag.name,
            "head": bag.head,
            "wiped": survey.wiped,
            "strays": bag.strays,
            "entries": entries,
            "ranks": {key: score for key, score in ranks.items() if score is not None},
            "unranked": [key for key, score in ranks.items() if score is None],
        }
        if await survey.chain.run(scripts.REBUILD, request):
            return
        [bag] = await inspect(survey.chain, index, [bag.name], [bag.strays])


async def _faulty_bags(survey: Survey) -> AsyncIterator[tuple[StoredBag, str]]:
    for index in INDEXES:
        async for bag in every_bag(survey.chain, index, survey.expected[index.name]):
            if fault := bag.flaw():
                yield bag, fault
            elif bag.entries != await survey.proper_entries(bag):
                yield bag, "entries that do not match the messages"


async def _untraced_authors(room: Room, survey: Survey) -> list[str]:
    return [
        author.decode()
        for author in survey.expected["authors"]
        if room.id not in await room.consent.rooms(author.decode())
        and await room.chain.connection.call("HEXISTS", survey.chain.keys.authors, author)
    ]
