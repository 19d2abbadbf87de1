"""A channel can join, leave or change its server after it has learned."""

import pytest

from backtalk import Channel, Joined, Moved, Store
from backtalk.testing import CHANNEL
from tests.chatting import ABROAD, OTHER, confirmed, known, mod, teach

ALONE = CHANNEL.model_copy(update={"server": ""})
EMIGRATED = CHANNEL.model_copy(update={"server": ABROAD.server})


async def rooms_of(store, channel):
    return {room.channel.key for room in await store.rooms_of_server(channel)}


async def test_a_room_that_leaves_keeps_the_rules_and_is_out_of_reach(bot, store):
    await teach(bot, "we bake rye bread")
    await mod(bot, "!block coins server")
    await mod(bot, "!set length 7 server")
    async with await Store.open(store.config) as other:
        earlier = await other.room(CHANNEL)
        await bot.deliver(Joined(channel=ALONE))
        await earlier.set_learning(False)
        assert (earlier.channel.server, earlier.blocked.words, earlier.settings.length) == ("", {"coins"}, 7)
    assert await store.connection.call("KEYS", "*:server:*") == []


async def test_a_description_that_lacks_the_server_does_not_leave_it(bot, store):
    await teach(bot, "we bake rye bread")
    await store.room(ALONE)
    assert await rooms_of(store, CHANNEL) == {CHANNEL.key}


@pytest.mark.parametrize("present", [ALONE, EMIGRATED], ids=["left", "changed"])
async def test_an_old_description_does_not_take_it_back(bot, store, present):
    await teach(bot, "we bake rye bread")
    await bot.deliver(Joined(channel=present))
    assert (await store.room(CHANNEL)).channel.server == present.server
    assert await rooms_of(store, CHANNEL) == set()


async def test_a_room_that_joins_a_server_loses_no_message_to_its_limits(bot, store):
    await teach(bot, "one loaf", "two loaves")
    await teach(bot, channel=OTHER)
    await confirmed(bot, "!set keep 1 server", channel=ABROAD)
    await mod(bot, "!block coins server", channel=ABROAD)
    await bot.deliver(Joined(channel=EMIGRATED))
    await teach(bot, "three loaves", "buy coins", channel=EMIGRATED)
    assert await known(store) == ["one loaf", "two loaves", "three loaves"]
    assert await rooms_of(store, OTHER) == {OTHER.key}
    assert await rooms_of(store, ABROAD) == {ABROAD.key, CHANNEL.key}


async def test_an_upgraded_room_has_the_server_of_its_new_channel(bot, store):
    await teach(bot, "we bake rye bread")
    await bot.deliver(Moved(channel=Channel(key="test:new", server=ABROAD.server), old_key=CHANNEL.key))
    assert (await rooms_of(store, CHANNEL), await rooms_of(store, ABROAD)) == (set(), {"test:new"})


async def test_a_link_lasts_when_one_side_has_no_server(bot):
    await teach(bot, "we bake rye bread")
    for text in ("!set source #general", "!confirm"):
        await bot.say(text, "mod", channel=OTHER)
    await bot.deliver(Joined(channel=ALONE))
    assert await bot.say("!say", channel=OTHER) == ["we bake rye bread"]
