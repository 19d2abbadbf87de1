"""The engine's promises: order within a channel, independence between channels, shedding and draining."""

import asyncio
import logging
from types import ModuleType

import pytest
from prometheus_client import REGISTRY

from backtalk import Context, Room, command, listen, testing
from backtalk.engine import engine, lanes, turns
from backtalk.events import Channel, Deleted, Edited, Message
from backtalk.testing import CHANNEL
from backtalk.upkeep.verify import verify

OTHER = Channel(key="test:other")


@pytest.fixture
def gate():
    return asyncio.Event()


@pytest.fixture
def bot_plugins(gate):
    @command
    async def slow(ctx: Context) -> str:
        await gate.wait()
        return "at last"

    @command
    async def size(ctx: Context) -> str:
        return str(await ctx.room.chain.size())

    @listen(when=lambda ctx: "dawdle" in ctx.text)
    async def dawdle(ctx: Context, message: Message) -> None:
        await gate.wait()

    plugin = ModuleType("trial")
    vars(plugin).update(slow=slow, size=size, dawdle=dawdle)
    return ["backtalk_bots.markov", plugin]


@pytest.fixture(autouse=True)
async def room(store):
    for channel in (OTHER, CHANNEL):
        room = await store.room(channel)
        await room.set_learning(True)
    return room


def chatter(bot, count, **fields):
    return [bot.message(f"line number {n}", **fields) for n in range(count)]


def deletion(*messages):
    return Deleted(channel=messages[0].channel, ids=tuple(message.id for message in messages))


async def texts(bot):
    return sorted(message.text for message in await bot.engine.recent(CHANNEL, 10_000))


async def test_a_channels_events_take_effect_in_order(bot, monkeypatch):
    for name in ("HOLD", "HOLD_FOR_RULES", "LATE"):
        monkeypatch.setattr(turns, name, 60)
    first, second = bot.message("first draft"), bot.message("soon gone")
    edited = first.model_copy(update={"text": "final draft", "edited": bot.message("").time})
    replies = await bot.deliver(
        *(first, bot.message("!size"), second, bot.message("!size")),
        *(Edited(channel=CHANNEL, message=edited), deletion(second), bot.message("!size")),
        *(bot.message("!learn off", "mod"), bot.message("not learned"), bot.message("!size")),
    )
    assert [reply for reply in replies if reply.isdigit()] == ["1", "2", "1", "1"]
    assert await texts(bot) == ["final draft"]


@pytest.mark.parametrize("text", ["!slow", "dawdle on"])
async def test_slow_handlers_hold_up_nothing_however_many(bot, gate, text):
    for _ in range(1_000):  # Their holds, one after another, would outlast the test's time limit.
        bot.engine.submit(bot.message(text))
    assert await bot.engine.submit(bot.message("learned meanwhile"))
    assert "learned meanwhile" in await texts(bot)
    assert bot.engine.runtime.running
    gate.set()


async def test_the_terminal_answers_strictly_in_order(bot, gate, monkeypatch):
    monkeypatch.setattr(turns, "HOLD", 0)
    bot.local = True
    asyncio.get_running_loop().call_later(0.1, gate.set)
    assert await bot.deliver(bot.message("!slow"), bot.message("!size")) == ["at last", "0"]


async def test_a_flood_in_one_channel_does_not_stall_another(bot, room):
    flood = [bot.engine.submit(message) for message in chatter(bot, 10_000)]
    assert await bot.engine.submit(bot.message("a quiet word", channel=OTHER))
    assert sum(done.done() for done in flood) < len(flood) / 2
    assert all(await asyncio.gather(*flood))
    assert await room.chain.size() == 10_000


async def test_a_full_queue_sheds_new_messages_and_never_an_erasure(bot, room, monkeypatch, caplog):
    monkeypatch.setattr(lanes, "CAPACITY", 20)
    shed_before = REGISTRY.get_sample_value("backtalk_shed_events_total")
    messages = [*chatter(bot, 5, by="bob"), *chatter(bot, 25)]
    edited = messages[6].model_copy(update={"text": "edited", "edited": bot.message("").time})
    vital = [
        deletion(messages[5]),
        Edited(channel=CHANNEL, message=edited),
        bot.message("!forget me", "bob"),
        bot.message("elsewhere", channel=OTHER),
    ]
    outcomes = await asyncio.gather(*map(bot.engine.submit, [*messages, *vital]))
    await bot.engine.idle()

    assert outcomes == [True] * 10 + [False] * 20 + [True] * 4
    assert await texts(bot) == ["edited", "line number 2", "line number 3", "line number 4"]
    assert "{'test:general': 20}" in caplog.text
    assert REGISTRY.get_sample_value("backtalk_shed_events_total") == shed_before + 20
    await bot.deliver(*messages[10:20])
    assert await room.chain.size() == 14


async def test_a_full_queue_keeps_a_replayed_edit(bot, room, monkeypatch):
    monkeypatch.setattr(lanes, "CAPACITY", 2)
    first, second = chatter(bot, 2)
    bot.clock.advance(1)
    edited = first.model_copy(update={"text": "edited", "edited": bot.clock.now(), "replayed": True})
    assert await asyncio.gather(*map(bot.engine.submit, [first, second, edited])) == [True, False, True]
    assert await texts(bot) == ["edited"]


async def test_a_fault_in_one_event_costs_no_other_and_logs_no_text(bot, room, monkeypatch, caplog):
    learn, broken = Room.learn, CHANNEL.model_copy(update={"thread": "broken"})

    async def choking(room, messages, **options):
        for message in messages:
            if "poison" in message.text:
                raise ValueError(message.text)
        return await learn(room, messages, **options)

    monkeypatch.setattr(Room, "learn", choking)
    monkeypatch.setattr(bot, "names", lambda channel: {"": ["backtalk"]}[channel.thread])
    before, poison, after, gone = map(bot.message, ["before", "some poison", "after", "gone"])
    events = (before, poison, after, bot.message("odd", channel=broken), gone, deletion(gone))
    assert await asyncio.gather(*map(bot.engine.submit, events)) == [True, False, True, False, True, True]
    assert await texts(bot) == ["after", "before"]
    assert "ValueError" in caplog.text
    assert "KeyError" in caplog.text
    assert "some poison" not in caplog.text


async def test_a_deleted_edit_goes_even_if_the_platform_cannot_be_asked(bot, room, monkeypatch):
    async def fetch(channel, message_id):
        raise ConnectionResetError

    monkeypatch.setattr(bot, "fetch", fetch)
    await bot.say("first draft")
    await bot.change(bot.posted[0], "regretted draft", edit_ids=("e1",))
    await bot.deliver(Deleted(channel=CHANNEL, ids=("e1",)))
    assert await texts(bot) == []


async def started(store, bot_plugins):
    bot = testing.TestBot(store, bot_plugins)
    running = asyncio.create_task(bot.engine.run())
    await asyncio.sleep(0)
    return bot, running


async def test_stopping_drains_the_queue_and_answers(store, room, bot_plugins, monkeypatch):
    monkeypatch.setattr(engine, "DRAIN_SECONDS", 60)
    bot, running = await started(store, bot_plugins)
    queued = [bot.engine.submit(event) for event in (*chatter(bot, 2_000), bot.message("!size"))]
    running.cancel()
    await asyncio.wait([running])
    assert all(done.result() for done in queued)
    assert [reply.text for reply in bot.replies] == ["2000"]
    assert await verify(room) == []


@pytest.mark.parametrize("impatient", [False, True])
async def test_what_cannot_be_drained_is_given_up_and_logged(
    store, bot_plugins, monkeypatch, caplog, impatient
):
    monkeypatch.setattr(engine, "DRAIN_SECONDS", 600 if impatient else 0.05)
    bot, running = await started(store, bot_plugins)
    bot.local, closed = True, asyncio.Event()

    async def close():
        closed.set()

    bot.close = close
    queued = [bot.engine.submit(bot.message(text)) for text in ("!slow", "stuck behind it")]
    running.cancel()
    if impatient:
        await asyncio.sleep(0.05)
        running.cancel()
    with caplog.at_level(logging.WARNING):
        await asyncio.wait([running])
    assert [done.result() for done in queued] == [False, False]
    assert await bot.engine.submit(bot.message("too late")) is False
    assert "still queued: {'Message': 2}" in caplog.text
    assert closed.is_set()
    assert not any(not task.done() for task in bot.engine.runtime.running)


async def test_a_call_to_the_store_never_swallows_a_cancellation(store):
    """Stopping, and every handler's time limit, depend on it."""

    async def calling():
        for _ in range(100):
            await store.connection.call("EXISTS", "anything")

    for steps in range(1, 30):
        task = asyncio.create_task(calling())
        for _ in range(steps):
            await asyncio.sleep(0)
        task.cancel()
        await asyncio.wait([task])
        assert task.cancelled()
