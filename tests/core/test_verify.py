"""Verify finds every kind of damage and nothing else, and repair undoes it."""

import asyncio
from datetime import UTC, datetime, timedelta
from itertools import count

import pytest

from backtalk.chain.indexes import NUMBER, PAGE, TIMED
from backtalk.events import Channel, Message, User
from backtalk.redis import keys
from backtalk.upkeep import verify as verifying
from backtalk.upkeep.verify import repair, verify

CHANNEL = Channel(key="test:general")
START = datetime(2024, 1, 1, tzinfo=UTC)
SIZE = 3 * PAGE


def message(n):
    return Message(
        channel=CHANNEL.model_copy(update={"thread": "side"}) if n % 5 == 0 else CHANNEL,
        id=f"m{n}",
        author=User(id=f"u{n % 2}", name=f"User {n % 2}"),
        text=f"the secret word{n % 40} is the secret\nsaid number{n}",
        time=START + timedelta(seconds=n),
    )


@pytest.fixture
async def room(store):
    room = await store.room(CHANNEL)
    await room.learn([message(n) for n in range(SIZE)], archive=True)
    await room.delete(["m3", "m200"])
    return room


async def precious(room):
    call, stored = room.chain.connection.call, room.chain.keys
    return [await call("HGETALL", key) for key in (stored.messages, stored.erased, stored.names)]


async def a_page(call, stored):
    return min(
        field
        for field in await call("HKEYS", stored.pages)
        if field.endswith(b"secret") and field[0] == ord("w")
    )


async def lose_page(call, stored):
    await call("HDEL", stored.pages, await a_page(call, stored))


async def swap_entries(call, stored):
    field = await a_page(call, stored)
    page = await call("HGET", stored.pages, field)
    await call("HSET", stored.pages, field, page[:4] + page[20:24] + page[8:20] + page[4:8] + page[24:])


async def miscount(call, stored):
    await call(
        "HSET", stored.words, "secret", NUMBER.pack(7) + (await call("HGET", stored.words, "secret"))[4:]
    )


async def shuffle_directory(call, stored):
    directory = await call("HGET", stored.pages, "Wsecret")
    await call("HSET", stored.pages, "Wsecret", directory[5:] + directory[:5])


async def misdate(call, stored):
    head = await call("HGET", stored.times, bytes(4))
    await call(
        "HSET", stored.times, bytes(4), head[:16] + TIMED.pack(1, START.timestamp() * 1000 + 5) + head[28:]
    )


async def duplicate(call, stored):
    await call("HSET", stored.messages, NUMBER.pack(3), await call("HGET", stored.messages, NUMBER.pack(4)))


def lose(name):
    return lambda call, stored: call("DEL", getattr(stored, name))


DAMAGE = {
    **{f"no {name}": lose(name) for name in ("words", "pairs", "ids", "authors", "threads", "times")},
    **{f"no {name}": lose(name) for name in ("pages", "top", "oldest", "newest")},
    **{
        harm.__name__: harm
        for harm in (lose_page, swap_entries, miscount, shuffle_directory, misdate, duplicate)
    },
    "stray page": lambda call, stored: call("HSET", stored.pages, b"w12345secret", NUMBER.pack(1)),
    "stray directory": lambda call, stored: call("HSET", stored.pages, b"Wghost", b"12345"),
    "stray word": lambda call, stored: call("HSET", stored.words, "ghost", bytes(4) + NUMBER.pack(3)),
    "unborn entry": lambda call, stored: call("HSET", stored.words, "ghost", bytes(4) + NUMBER.pack(10**6)),
    "empty head": lambda call, stored: call("HSET", stored.words, "ghost", bytes(4)),
    "garbled head": lambda call, stored: call("HSET", stored.times, bytes(4), b"garbled"),
    "stray rank": lambda call, stored: call("ZADD", stored.top, 126, "ghost"),
    "stray name": lambda call, stored: call("HSET", stored.names, "ghost", "Ghost"),
    "counter behind": lambda call, stored: call("HSET", stored.room, "next", 10),
    "no whereabouts": lambda call, stored: call("DEL", keys.whereabouts("test")),
}


async def test_a_sound_chain_and_an_unknown_channel_have_no_problems(store, room):
    assert await verify(room) == []
    assert await verify(await store.room(Channel(key="test:unknown"))) == []


@pytest.mark.parametrize("harm", DAMAGE.values(), ids=DAMAGE)
async def test_damage_is_found_and_repaired_with_nothing_lost(store, room, harm):
    before, top = await precious(room), await room.top_words(5)
    await harm(room.chain.connection.call, room.chain.keys)
    problems = await verify(room)
    assert problems
    assert "secret" not in str(problems)

    assert await repair(store, room) == []
    assert await precious(room) == before
    assert await room.top_words(5) == top
    await room.delete([f"m{n}" for n in range(SIZE)])
    assert await room.chain.connection.call("EXISTS", *room.chain.keys) == 3  # Room, marks, former names.


async def test_an_unreadable_message_is_reported_and_left_alone(store, room):
    await room.chain.connection.call("HSET", room.chain.keys.messages, NUMBER.pack(9), b"rubbish")
    assert await repair(store, room) == ["Messages that cannot be read: 1."]
    assert await room.chain.size() == SIZE - 2


async def test_a_repair_that_is_cut_short_is_finished_by_the_next(store, room, monkeypatch):
    before, rebuild, calls = await precious(room), verifying._rebuild, count()
    await room.chain.connection.call("DEL", room.chain.keys.words, room.chain.keys.pages)

    async def dying(*arguments):
        if next(calls) == 100:
            raise ConnectionAbortedError
        await rebuild(*arguments)

    monkeypatch.setattr(verifying, "_rebuild", dying)
    with pytest.raises(ConnectionAbortedError):
        await repair(store, room)
    assert await verify(room)
    assert await repair(store, room) == []
    assert await precious(room) == before


async def churn(room, progress):
    await room.set_learning(True)
    for n in count(SIZE):
        await room.learn([message(n)], archive=True)
        await room.delete([f"m{n - SIZE}"])
        edited = message(n - 100).model_copy(
            update={"text": f"the new secret {n}", "edited": datetime.now(UTC)}
        )
        await room.revise(edited)
        progress.append(n)


async def test_live_use_raises_no_false_alarm_and_does_not_stop_a_repair(store, room):
    progress = []
    writing = asyncio.create_task(churn(room, progress))
    try:
        while len(progress) < PAGE:
            assert await verify(room) == []
            assert not writing.done()
        await room.chain.connection.call("DEL", room.chain.keys.top, room.chain.keys.threads)
        assert await repair(store, room) == []
    finally:
        writing.cancel()
        await asyncio.wait([writing])


async def test_a_wipe_meanwhile_raises_no_false_alarm(store, room, monkeypatch):
    work_out = verifying.ExpectedIndexes.of

    async def then_wipe(chain):
        monkeypatch.setattr(verifying.ExpectedIndexes, "of", work_out)
        expected = await work_out(chain)
        await room.wipe()
        await room.learn([message(n) for n in range(500, 520)], archive=True)
        return expected

    monkeypatch.setattr(verifying.ExpectedIndexes, "of", then_wipe)
    assert await verify(room) == []
