"""Someone turns out to have had another id. All that held for that one holds for this one."""

import pytest

from backtalk import User
from backtalk.events import Identified
from backtalk.testing import CHANNEL
from tests.chatting import OTHER, ago, confirmed, imported, known, mod, teach

RECOGNISED = Identified(channel=CHANNEL, user=User(id="ann", name="Ann"), former_id="guest")


@pytest.fixture(autouse=True)
async def _taught(bot):
    await teach(bot, "we bake rye bread", by="guest")


async def test_their_messages_move(bot, store):
    await bot.deliver(RECOGNISED)
    assert await bot.say("!mimic me") == ["Imitating Ann: we bake rye bread"]
    assert await bot.say("!forget me") == ["Erased 1 message of yours from 1 channel."]


async def test_an_opt_out_moves_once_and_holds_in_every_channel(bot, store):
    await teach(bot, "owls hunt late", channel=OTHER)
    await bot.say("!optout", "guest")
    await bot.deliver(RECOGNISED)
    for channel in (CHANNEL, OTHER):
        await bot.say("still out", channel=channel)
        assert "still out" not in await known(store, channel)
    await bot.say("!optin")
    await bot.deliver(RECOGNISED)
    await bot.say("back again")
    assert await known(store) == ["back again"]


async def test_a_request_under_the_new_id_reaches_back(bot, store):
    await bot.say("!forget me")
    await bot.say("said since", "guest")
    assert await known(store) == ["we bake rye bread", "said since"]
    await bot.deliver(RECOGNISED)
    assert await known(store) == ["said since"]


async def test_they_stay_ignored(bot):
    await mod(bot, "!ignore guest")
    await bot.deliver(RECOGNISED)
    assert await bot.say("!say") == []
    assert await bot.say("!say", "guest") == ["we bake rye bread"]


async def test_what_a_moderator_erased_stays_out(bot, store):
    await confirmed(bot, "!forget user guest")
    await bot.deliver(RECOGNISED)
    await imported(store, bot.message("old words", time=ago(days=1)), bot.message("new words"))
    assert await known(store) == ["new words"]
