"""A request to be forgotten, or to opt out or in, is obeyed however it is put and whenever it is read."""

import asyncio
import sys

import pytest

from backtalk import Context, Deleted, command, testing
from backtalk.errors import StoreUnavailableError
from backtalk.privacy.consent import OPTED_OUT, Consent
from backtalk.privacy.erasure import Erasure
from tests.chatting import DIRECT, OTHER, ago, another, imported, known, mod, teach


@command
async def cancel(ctx: Context):
    return "the plugin's own"


def missed(bot, text, minutes, **fields):
    return bot.message(text, time=ago(minutes=minutes), replayed=True, **fields)


@pytest.fixture
async def learning(store):
    await (await store.room(testing.CHANNEL)).set_learning(True, ago(days=1))


@pytest.mark.parametrize(
    ("text", "addressed"),
    [
        ("backtalk forget me", False),
        ("Forget me, backtalk!", False),
        ("forget  me.", True),
        ("opt out", True),
    ],
)
async def test_it_needs_no_prefix_and_is_never_learned(bot, store, text, addressed):
    await teach(bot, "we bake rye bread")
    assert (await bot.say(text, addressed=addressed))[0].startswith("Erased 1 message")
    history = bot.message(text, "bob", addressed=addressed)
    await (await store.room(testing.CHANNEL)).learn([history], archive=True, names=["backtalk"])
    assert await known(store) == []


@pytest.mark.parametrize(
    "text", ["forget me", "backtalk, stats", "backtalk forget", "backtalk, forget me not"]
)
async def test_anything_else_is_conversation(bot, store, text):
    await teach(bot, "we bake rye bread")
    await bot.say(text)
    assert len(await known(store)) == 2


async def test_a_missed_one_is_obeyed_once_as_of_its_time(bot, store, learning):
    before, request, after = missed(bot, "before", 9), missed(bot, "!forget me", 6), missed(bot, "after", 3)
    await bot.deliver(before, after)
    [answer] = await bot.deliver(request, missed(bot, "!say", 5), missed(bot, "!privacy", 4))
    assert answer == "I was away when you asked, Ann. Erased 1 message of yours from 1 channel."
    async with another(store.config) as restarted:
        assert await restarted.deliver(before, request, after) == []
    assert await known(store) == ["after"]


async def test_one_that_was_obeyed_live_is_not_obeyed_again_by_another_clock(bot, store, learning):
    await bot.say("!optout", time=ago(minutes=9))
    assert "I will learn" in (await bot.say("!optin", time=ago(minutes=8)))[0]
    await bot.say("back again")
    replays = [one.model_copy(update={"replayed": True, "time": ago(minutes=1)}) for one in bot.posted[:1]]
    assert await bot.deliver(*replays) == []
    assert await known(store) == ["back again"]


@pytest.mark.parametrize("backwards", [False, True])
@pytest.mark.parametrize(("first", "second"), [("!optout", "!optin"), ("!optin", "!optout")])
async def test_the_later_one_holds_whichever_is_read_first(bot, store, learning, first, second, backwards):
    await bot.deliver(missed(bot, "before", 9))
    requests = [missed(bot, first, 6, channel=OTHER), missed(bot, second, 4, channel=DIRECT)]
    for request in requests[::-1] if backwards else requests:
        assert len(await bot.deliver(request)) == 1
    await bot.say("afterwards")
    assert await known(store) == (["afterwards"] if second == "!optin" else [])


async def test_consent_from_before_requests_were_recorded_is_not_undone(bot, store, learning):
    await Consent(store.connection, "test").withdraw("bob", OPTED_OUT)
    await store.erasure.opt_in("test", "ann", ago(minutes=3))
    await bot.say("back again")
    assert await bot.deliver(missed(bot, "!optout", 6), missed(bot, "!optin", 6, by="bob")) == []
    await bot.say("still out", "bob")
    assert await known(store) == ["back again"]


async def test_the_operators_erasure_does_not_stand_in_for_a_missed_opt_out(bot, store, learning):
    await store.erasure.forget("test", "ann")
    assert "I will not learn from you" in (await bot.deliver(missed(bot, "!optout", 6)))[0]


async def test_a_request_is_acknowledged_only_once_it_is_done(bot, monkeypatch):
    forget, failures = Erasure.forget, [ZeroDivisionError(), StoreUnavailableError(), StoreUnavailableError()]

    async def failing(*arguments, **options):
        if failures:
            raise failures.pop(0)
        return await forget(*arguments, **options)

    monkeypatch.setattr(Erasure, "forget", failing)
    monkeypatch.setattr("backtalk.engine.turns.HOLD_FOR_RULES", 0)
    monkeypatch.setattr("backtalk.engine.turns.HOLD", 0)
    assert not await bot.engine.submit(bot.message("!optout"))
    assert await bot.engine.submit(bot.message("!optout"))
    assert bot.replies[-1].text.startswith("Erased")


async def test_an_engine_without_the_markov_bot_can_be_told_to_forget(store, learning):
    bot = testing.TestBot(store, [sys.modules[__name__]])
    await bot.say("we bake rye bread")
    assert await bot.say("!forget me") == ["Erased 1 message of yours from 1 channel."]
    assert "!optout" in (await bot.say("!privacy"))[0]
    assert await bot.say("!cancel") == ["the plugin's own"]


async def test_a_setting_from_another_release_is_passed_over(bot, store):
    said, _ = await teach(bot, "we bake rye bread", "owls hunt late")
    room = await store.room(testing.CHANNEL)
    await room.entry.amend({"set:flavour": "mint", "set:length": "endless"})
    async with another(store.config) as restarted:
        await restarted.delete(said)
        assert "length: 30 (default)" in await mod(restarted, "!settings")
        assert await restarted.say("!forget me") == ["Erased 1 message of yours from 1 channel."]


async def test_a_job_from_another_release_holds_up_no_other(bot, store):
    await store.connection.call("ZADD", "backtalk:chores", 0, '{"kind":"juggle","balls":3}')
    await teach(bot, "we bake rye bread")
    await (await store.room(testing.CHANNEL)).set("expire", "1h")
    await bot.advance("2h")
    assert await known(store) == []


async def test_a_turn_that_fails_acknowledges_nothing(bot, store, monkeypatch):
    async def fail(*_, **__):
        raise ZeroDivisionError

    monkeypatch.setattr(store.directory, "open", fail)
    events = [bot.message("hello"), Deleted(channel=testing.CHANNEL, ids=("m1",))]
    assert await asyncio.gather(*map(bot.engine.submit, events)) == [False, False]


async def test_a_strangers_edit_takes_the_old_text_from_a_full_store(bot, store):
    await teach(bot)
    await imported(store, said := bot.message("the password is swordfish"))
    await store.connection.call("CONFIG SET", "maxmemory", 1)
    try:
        await bot.change(said, "the password is gone")
    finally:
        await store.connection.call("CONFIG SET", "maxmemory", 0)
    assert await known(store) == []
