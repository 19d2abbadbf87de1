"""Forgetting oneself and opting out: at once, everywhere, and for good."""

import asyncio
from datetime import UTC, datetime, timedelta

import pytest

from backtalk import Channel
from backtalk.commands.ratelimit import RateLimit
from backtalk.privacy.consent import Consent
from backtalk.testing import CHANNEL
from tests.chatting import ABROAD, DIRECT, THREAD, ago, another, imported, known, teach

either_way = pytest.mark.parametrize("leave", ["!forget me", "!optout"])


@either_way
@pytest.mark.parametrize("asked_in", [CHANNEL, DIRECT], ids=["channel", "direct"])
async def test_reaches_every_channel_of_the_platform(bot, store, leave, asked_in):
    foreign = Channel(key="irc:general")
    await teach(bot, "owls hunt late", by="bob")
    await teach(bot, "we bake rye bread")
    await teach(bot, "in a thread", channel=THREAD)
    await imported(store, bot.message("from an archive", channel=ABROAD))
    await imported(store, bot.message("a namesake", channel=foreign))
    [answer] = await bot.say(leave, channel=asked_in)
    assert answer.startswith("Erased 3 messages of yours from 2 channels.")
    assert await known(store) == ["owls hunt late"]
    assert await known(store, ABROAD) == []
    assert await known(store, foreign) == ["a namesake"]


@either_way
async def test_nothing_from_before_comes_back_or_comes_in(bot, store, leave):
    [said] = await teach(bot, "we bake rye bread")
    missed = bot.message("missed while the bot was away", replayed=True)
    await bot.say(leave)
    await bot.say("!optin")
    await bot.deliver(said, missed)
    await bot.change(said, "we bake oat cakes")
    await imported(store, said, bot.message("old", time=ago(days=9)), bot.message("undated", time=None))
    await imported(store, bot.message("elsewhere", channel=ABROAD, time=ago(days=9)))
    await bot.say("a new start")
    assert (await known(store), await known(store, ABROAD)) == (["a new start"], [])


async def test_forget_me_does_not_stop_learning(bot, store):
    assert await bot.say("!forget me") == ["Erased 0 messages, as I held none of yours."]
    await teach(bot, "a new start")
    assert await known(store) == ["a new start"]


async def test_opting_out_and_in_again(bot, store):
    assert "not opted out" in (await bot.say("!optin"))[0]
    await teach(bot, "owls hunt late", by="bob")
    await bot.say("!optout")
    assert "Erased 0 messages" in (await bot.say("!forget me"))[0]
    [meanwhile] = await teach(bot, "said while opted out")
    assert await bot.say("!say") == ["owls hunt late"]
    async with another(store.config) as shard:
        await shard.say("!optin", channel=DIRECT)
    await bot.say("back again")
    await imported(store, meanwhile)
    assert await known(store) == ["owls hunt late", "back again"]


async def test_another_process_hears_of_it_before_it_learns_again(bot, store):
    await teach(bot, "we bake rye bread")
    async with another(store.config) as shard:
        await shard.say("!optout", channel=DIRECT)
    await bot.say("still talking")
    assert await known(store) == []


@either_way
async def test_it_wins_just_after_an_import_was_told_that_it_may_learn(bot, store, monkeypatch, leave):
    admit = Consent.admit

    async def leave_meanwhile(*arguments, **options):
        monkeypatch.undo()
        allowed = await admit(*arguments, **options)
        await bot.say(leave, channel=DIRECT)
        return allowed

    monkeypatch.setattr(Consent, "admit", leave_meanwhile)
    await imported(store, bot.message("we bake rye bread", time=ago(days=1)))
    assert await known(store) == []


@pytest.mark.parametrize("skew", [-3, 3])
async def test_it_goes_by_the_platforms_clock(bot, store, skew):
    def at(seconds):
        return datetime.now(UTC) + timedelta(hours=skew, seconds=seconds)

    await bot.say("!learn on", "mod", time=at(0))
    await bot.say("before", time=at(10))
    await bot.say("!forget me", time=at(100))
    await bot.say("missed before", time=at(20), replayed=True)
    await bot.say("after", time=at(110))
    assert await known(store) == ["after"]


async def test_the_rate_limit_never_drops_it(bot, store):
    bot.engine.runtime.rate_limit = RateLimit(seconds=1_000)
    for _ in range(15):
        await teach(bot, "we bake rye bread")
        await bot.say("!forget me")
        assert await known(store) == []


async def test_the_count_is_whole_when_another_process_helps(bot, store):
    await imported(store, *(bot.message(f"we bake loaf {n}") for n in range(1_500)))
    async with another(store.config) as dashboard:
        asking = asyncio.create_task(bot.say("!forget me"))
        while not asking.done():
            await dashboard.engine.store.jobs.do_due()
    assert asking.result() == ["Erased 1,500 messages of yours from 1 channel."]
