"""Words and pairs catch up with a bulk write exactly, whatever happens meanwhile."""

import asyncio
from dataclasses import replace
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backtalk.chain import backlog, bulk, indexes
from backtalk.chain.backlog import Backlog
from backtalk.chain.chain import Chain
from backtalk.chain.record import Record, wording_of
from backtalk.learning import indexing, learner
from backtalk.learning.batch import Report
from backtalk.privacy.selection import Selection
from backtalk.redis import keys
from backtalk.store import Store
from backtalk.upkeep.verify import verify
from tests.core.teaching import CHANNEL, message, taught


class Killed(Exception):  # noqa: N818
    pass


def chat(count, by="ann", seed=0):
    rng, words = Random(seed), ["the"] * 9 + ["cat"] * 3 + ["猫", *(f"w{n}" for n in range(50))]
    return [message(" ".join(rng.choices(words, k=rng.randrange(1, 12))), by) for _ in range(count)]


def before_step(monkeypatch, number, happening):
    """Have something happen once, when so many steps of catching up are done."""
    enter, steps = Backlog._enter, iter(range(number, -(10**9), -1))

    async def interrupted(*arguments, **step):
        if next(steps) == 0:
            await happening()
        return await enter(*arguments, **step)

    monkeypatch.setattr(Backlog, "_enter", interrupted)


async def cut_short(store, monkeypatch, messages, steps=0):
    async def die():
        raise Killed

    before_step(monkeypatch, steps, die)
    with pytest.raises(Killed):
        await taught(store, *messages)
    room = await store.room(CHANNEL)
    assert await room.chain.backlog.extent()
    return room


async def assert_caught_up(room, size):
    assert not await room.chain.backlog.extent()
    assert await verify(room) == []
    assert await room.size() == size


@pytest.fixture(autouse=True)
def _small_steps(monkeypatch):
    monkeypatch.setattr(indexes, "BAGS_AT_ONCE", 40)
    monkeypatch.setattr(indexing, "PLAIN_WRITE", 500)


@given(st.lists(st.text("ab é猫🙂\n", max_size=30) | st.just("x" * 300 + " y") | st.none()))
def test_numpy_works_out_the_same_entries(texts):
    words = [b"" if text is None else Record.of(message(text), wording_of(text), 0).words for text in texts]
    words *= 20
    numbers = range(2**32 - 1 - len(words), 2**32 - 1)
    quick, plain = (
        {index: dict(zip(*bags, strict=True)) for index, bags in module.text_entries(numbers, words).items()}
        for module in (bulk, indexes)
    )
    assert quick == plain


@pytest.mark.parametrize("steps", [0, 1, 3])
async def test_the_next_command_finishes_what_a_killed_import_left(
    store, backtalk_config, monkeypatch, steps
):
    messages = chat(600)
    room = await cut_short(store, monkeypatch, messages, steps)
    await room.delete([one.id for one in messages[::7]])
    for order in (1, 2) if steps else ():
        assert await replace(room.speaker, order=order).raw("cat", count=20)
    async with await Store.open(backtalk_config, terminal=True) as operator:
        await operator.jobs.do_due()
    await assert_caught_up(room, 600 - len(messages[::7]))
    assert not [job for job in await store.connection.call("ZRANGE", keys.JOBS, 0, -1) if b"index" in job]


async def test_a_bot_leaves_the_backlog_to_its_writer_until_that_falls_silent(backtalk_config, monkeypatch):
    async with await Store.open(backtalk_config) as store:
        room = await cut_short(store, monkeypatch, chat(300))
        await room.set_learning(True)
        await store.connection.call("HSET", room.chain.keys.backlog, "until", 2**40)
        await room.learn(chat(1))
        await store.jobs.do_due()
        assert (await room.chain.backlog.extent())[:2] == (0, 301)
        await store.connection.call("HSET", room.chain.keys.backlog, "until", 0)
        await room.learn(chat(1))
        await assert_caught_up(room, 302)


async def test_erasing_a_word_reaches_into_the_backlog(store, monkeypatch):
    room = await cut_short(store, monkeypatch, [*chat(300), message("my secret")])
    assert await room.erase(Selection(word="secret")) == 1


@pytest.mark.parametrize("steps", [0, 2])
async def test_what_is_erased_while_a_slice_is_entered_stays_out(store, monkeypatch, steps):
    room = await taught(store)
    before_step(monkeypatch, steps, lambda: room.erase(Selection(author="bob")))
    await taught(store, *chat(300), *chat(100, "bob", seed=1))
    await assert_caught_up(room, 300)


async def test_a_slice_from_before_a_wipe_is_not_entered_in_the_next_backlog(store, monkeypatch):
    async def start_afresh():
        await room.wipe()
        await cut_short(store, monkeypatch, chat(300, seed=1))

    room = await taught(store)
    before_step(monkeypatch, 1, start_afresh)
    await taught(store, *chat(400))
    await assert_caught_up(room, 300)


async def test_imports_chat_and_deletions_interleave(store, backtalk_config, monkeypatch):
    monkeypatch.setattr(learner, "ARCHIVE_BYTES", 20_000)
    monkeypatch.setattr(backlog, "BULK_BYTES", 6_000)
    for module in (backlog, indexing):
        monkeypatch.setattr(module, "SLICE_WEIGHT", 4_000)
    room, kept = await taught(store), 0
    await room.set_learning(True)
    async with await Store.open(backtalk_config) as other:
        imports = asyncio.gather(taught(store, *chat(3_000)), taught(other, *chat(3_000, "bob", seed=1)))
        for one in chat(300, "cy"):
            kept += (await room.learn([one])).learned
            if kept % 20 == 19:
                await room.delete([one.id])
                kept += (await room.learn(chat(2, "cy"))).learned - 1
        await imports
    assert await verify(room) == []
    assert await room.size() == 6_000 + kept


def test_large_bags_are_spread_over_several_steps():
    names = [b"%d" % number for number in range(100)]
    packed = [bytes(indexes.BYTES_AT_ONCE // 2)] * 10 + [bytes(4)] * 90
    steps = [step["words"] for step in indexes.in_steps({"words": (names, packed)})]
    assert sorted(name for some, _ in steps for name in some) == sorted(names)
    assert max(sum(map(len, entries)) for _, entries in steps) < 1.1 * indexes.BYTES_AT_ONCE


async def test_someone_who_has_opted_out_is_in_no_batch(store, monkeypatch):
    monkeypatch.setattr(learner, "ARCHIVE_BYTES", 3_000)
    room = await taught(store)
    await room.consent.withdraw("bob", float("inf"))
    pairs = zip(chat(500), chat(500, "bob"), strict=True)
    await taught(store, *(one for pair in pairs for one in pair))
    await assert_caught_up(room, 500)


async def test_a_cancelled_import_counts_all_that_it_stored(store, monkeypatch):
    monkeypatch.setattr(learner, "ARCHIVE_BYTES", 20_000)
    room, report, write = await taught(store), Report(), Chain.write

    async def cancel_after(*arguments):
        await write(*arguments)
        if not importing.cancelling():
            importing.cancel()
        await store.connection.ping()

    monkeypatch.setattr(Chain, "write", cancel_after)
    importing = asyncio.create_task(room.learn(chat(400), archive=True, report=report))
    await asyncio.wait([importing])
    assert importing.cancelled()
    assert report.learned == await room.size() > 0
