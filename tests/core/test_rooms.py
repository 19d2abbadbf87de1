"""Finding, describing and moving rooms, and the notes that plugins keep in them."""

import asyncio

import pytest

from backtalk import BacktalkError, Channel, Lost, Moved, Store
from backtalk.redis import keys
from backtalk.testing import CHANNEL
from tests.chatting import another, imported, known, mod, teach

UPGRADED = Channel(key="test:upgraded", name="general 2", server="home")
MOVE = Moved(channel=UPGRADED, old_key=CHANNEL.key)


async def test_a_room_that_moves_takes_its_chain_rules_and_erasures(bot, store):
    _, deleted = await teach(bot, "we bake rye bread", "I like cats")
    await bot.delete(deleted)
    await mod(bot, "!block coins")
    await bot.deliver(Lost(channel=CHANNEL))
    await bot.deliver(MOVE, MOVE)
    await bot.deliver(Lost(channel=CHANNEL), deleted.model_copy(update={"channel": UPGRADED}))
    await bot.say("buy coins", channel=UPGRADED)
    await bot.say("owls hunt late", "bob", channel=UPGRADED)
    await bot.advance("8d")
    assert await known(store, UPGRADED) == ["we bake rye bread", "owls hunt late"]
    assert await bot.engine.channels() == [UPGRADED]
    assert await bot.say("!forget me") == ["Erased 1 message of yours from 1 channel."]


async def test_no_process_learns_or_speaks_in_the_room_that_was_left(bot, store):
    await teach(bot, "we bake rye bread")
    async with another(store.config) as other:
        await other.deliver(MOVE)
    await bot.say("anyone still here")
    assert "not learned anything" in (await bot.say("!say"))[0]
    assert await known(store, UPGRADED) == ["we bake rye bread"]


async def test_a_move_loses_nothing(bot, store):
    await teach(bot, "we bake rye bread")
    await teach(bot, "owls hunt late", channel=UPGRADED)
    await bot.deliver(MOVE)
    await bot.deliver(Moved(channel=CHANNEL, old_key=CHANNEL.key))
    assert (await known(store), await known(store, UPGRADED)) == (["we bake rye bread"], ["owls hunt late"])


async def test_a_stale_process_does_not_undo_a_description(bot, store):
    async with await Store.open(store.config) as dashboard:
        stale = await dashboard.room(Channel(key=CHANNEL.key))
        await teach(bot)
        renamed = CHANNEL.model_copy(update={"name": "lounge"})
        await bot.say("hello there", channel=renamed)
        await stale.set("length", "9")
    async with another(store.config) as restarted:
        assert await restarted.engine.channels() == [renamed]


async def test_processes_that_make_a_room_at_once_make_the_same_one(bot, store):
    texts = [f"loaf {n}" for n in range(5)]
    await asyncio.gather(*(imported(store, bot.message(text)) for text in texts))
    assert sorted(await known(store)) == texts


async def test_a_room_that_a_crash_left_half_made_can_be_used(bot, store):
    await store.connection.call("HSET", keys.CHANNELS, CHANNEL.key, "0123456789ab")
    await imported(store, bot.message("we bake rye bread"))
    assert await known(store) == ["we bake rye bread"]


async def test_a_live_message_costs_one_round_trip(bot, store, monkeypatch):
    await teach(bot, "we bake rye bread", "owls hunt late")
    call, commands = store.connection.call, []

    async def counting(command, *arguments):
        if keys.JOBS not in arguments:
            commands.append(command)
        return await call(command, *arguments)

    monkeypatch.setattr(store.connection, "call", counting)
    await bot.say("we bake oat cakes")
    assert commands == ["EVALSHA"]


async def test_a_newer_format_is_refused(store):
    await store.connection.call("SET", keys.FORMAT, 99)
    with pytest.raises(BacktalkError, match="upgrade Backtalk"):
        await Store.open(store.config)


async def test_notes_are_kept_apart_by_plugin_and_channel(store):
    room = await store.room(CHANNEL)
    dice = room.notes("dice")
    await dice.set("best", {"ann": 20})
    assert await dice.all() == {"best": {"ann": 20}}
    assert await room.notes("quiz").all() == await (await store.room(UPGRADED)).notes("dice").all() == {}
    with pytest.raises(BacktalkError, match="too large"):
        await dice.set("best", "x" * 70_000)
    await dice.delete("best")
    assert await dice.get("best", 0) == 0
