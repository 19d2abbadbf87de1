"""What plugins are given beyond commands: timers, hooks, settings, replies and reactions."""

import asyncio
import sys
from datetime import timedelta
from io import BytesIO
from types import ModuleType
from typing import Annotated, Literal

import pytest
from pydantic import Field

from backtalk import (
    BacktalkError,
    Bot,
    Context,
    Edited,
    Lost,
    Message,
    Reacted,
    Rest,
    Setting,
    Store,
    command,
    listen,
    on_start,
    on_stop,
    testing,
    timer,
)
from backtalk.commands import timers
from backtalk.commands.plugins import Plugins
from backtalk.commands.ratelimit import RateLimit
from backtalk.testing import CHANNEL
from backtalk.upkeep.backup import back_up
from backtalk.upkeep.restore import restore
from tests.chatting import OTHER, THREAD, mod, teach

PLUGINS = ["backtalk_bots.markov", sys.modules[__name__]]

SIDES = Setting("sides", Annotated[int, Field(ge=2)], 6, "How many sides a die has.")
LOUD = Setting("loud", bool, False)
MOOD = Setting("mood", Literal["glad", "sad"] | None, None)


@timer
async def ring(ctx: Context, text: str):
    return {"fail": lambda: 1 / 0}.get(text, lambda: text)()


@command
async def later(ctx: Context, span: timedelta, text: Rest):
    await ring.start(ctx, span, data=text)


@command
async def repeat(ctx: Context, span: timedelta, text: Rest):
    await ring.start(ctx, every=span, data=text, key="repeat", shared=True)


@repeat.subcommand
async def stop(ctx: Context):
    return await ring.cancel(ctx, "repeat")


@command
async def babble(ctx: Context):
    return f"I say: {await ctx.room.speaker.say()}"


@command
async def boom(ctx: Context):
    raise ValueError("the fuse was short")


@listen
async def notice_edit(ctx: Context, edited: Edited):
    await ctx.reply("I saw that")


@listen
async def notice_reaction(ctx: Context, reacted: Reacted):
    return f"{reacted.emoji} on {(await ctx.replied_to()).text}"


@listen(when=lambda ctx: ctx.text == "launch")
async def launch(ctx: Context, message: Message):
    await ctx.confirm("Really?")
    return f"launched by {message.author}"


@pytest.fixture
def bot_plugins():
    return PLUGINS


def module(**members):
    plugin = ModuleType("trial")
    vars(plugin).update(members)
    return plugin


async def test_a_timer_rings_where_it_was_set(bot):
    await bot.say("!later 1h 30m tea", channel=THREAD)
    assert await bot.advance("89m") == []
    assert await bot.advance("1m") == ["tea"]
    assert (bot.replies[-1].channel, bot.replies[-1].notify) == (THREAD, None)
    assert await bot.advance("1d") == []


async def test_a_repeating_timer_is_replaced_by_its_key_and_outlasts_its_maker(bot):
    await bot.say("!repeat 1m tock")
    await bot.say("!repeat 1h tick")
    assert "Erased" in (await bot.say("!forget me"))[0]
    assert await bot.advance("3h") == ["tick"] * 3
    bot.clock.advance(10 * 3_600)  # As if the bot had been down.
    assert await bot.advance("1s") == ["tick"]
    assert await bot.say("!repeat stop") == ["True"]
    assert await bot.advance("1d") == []


async def test_a_failing_timer_is_not_run_again(bot):
    await bot.say("!later 1m fail")
    assert await bot.advance("1h") == []
    assert list(map(type, bot.errors)) == [ZeroDivisionError]


async def test_a_timer_whose_post_fails_tries_again_for_a_while(bot):
    async def refuse(reply):
        tries.append(reply.text)
        raise BacktalkError("The platform is not answering.")

    tries = []
    await bot.say("!later 1m tea")
    await bot.say("!later 1d cake")
    bot.send = refuse
    await bot.advance("1d")
    del bot.send
    assert await bot.advance("1d") == ["cake"]
    assert tries == ["tea"] * 7 + ["cake"]


async def test_timers_survive_a_restart_and_ring_once_among_two_processes(store):
    first = testing.TestBot(store, PLUGINS)
    for n in range(20):
        await first.say(f"!later 1h tea {n}")
    async with await Store.open(store.config) as one, await Store.open(store.config) as two:
        bots = [testing.TestBot(opened, PLUGINS) for opened in (one, two)]
        for bot in bots:
            bot.connected = True
            bot.clock.advance(3_600)
        said = await asyncio.gather(*(bot.advance("1s") for bot in bots))
    assert sorted(said[0] + said[1]) == sorted(f"tea {n}" for n in range(20))


async def test_timers_go_with_their_channel_and_leave_nothing(bot, store):
    await bot.say("!later 30d tea")
    await bot.say("!repeat 1d tick")
    assert len(await (await store.room(CHANNEL)).alarms.where()) == 2
    await bot.deliver(Lost(channel=CHANNEL))
    assert await bot.advance("8d") == []
    assert await store.connection.call("KEYS", "*") == [b"backtalk:format"]


async def test_a_backup_holds_timers_but_not_those_of_people_forgotten_since(bot, store):
    await bot.say("!later 1h tea")
    await bot.say("!later 1h cake", "bob")
    await back_up(store, file := BytesIO())
    await bot.say("!forget me", "bob")
    file.seek(0)
    await restore(store, file, replace=True)
    assert await bot.advance("2h") == ["tea"]


async def test_one_person_cannot_take_all_the_timers(bot, monkeypatch):
    monkeypatch.setattr(timers, "MOST_FOR_PERSON", 1)
    monkeypatch.setattr(timers, "MOST_IN_CHANNEL", 2)
    assert await bot.say("!later 1h tea") == await bot.say("!later 1h tea", "bob") == []
    assert "channel already has 2 timers" in (await bot.say("!later 1h tea", "cat"))[0]
    await bot.say("!later 1h tea", channel=OTHER)
    assert "You already have 1" in (await bot.say("!later 1h tea", channel=OTHER))[0]


async def test_hooks_run_once_around_all_other_handlers(store):
    order = []

    async def begin(bot: Bot):
        await asyncio.sleep(0.02)
        order.append("start")
        await bot.post(CHANNEL, "hello")

    async def end(bot: Bot):
        order.append("stop")
        await bot.post(CHANNEL, "goodbye")

    async def ping(ctx):
        order.append("ping")

    bot = testing.TestBot(store, [module(a=on_start(begin), b=on_stop(end), c=command(ping))])
    async with testing.running(bot.engine):
        bot.engine.submit(bot.message("!ping"))
    assert order == ["start", "ping", "stop"]
    assert [reply.text for reply in bot.replies] == ["hello", "goodbye"]


async def test_a_plugins_settings_are_typed_shown_and_explained(bot, store):
    assert await mod(bot, "!set sides 20") == "sides is now 20."
    assert await mod(bot, "!set LOUD yes") == "loud is now on."
    assert await mod(bot, "!set mood Glad server") == "mood is now glad across the server."
    assert await mod(bot, "!set sides 1") == "The sides setting should be greater than or equal to 2."
    assert await mod(bot, "!set mood cross") == "The mood setting should be glad or sad."
    settings = (await store.room(CHANNEL)).settings
    assert (settings[SIDES], settings.loud, settings[MOOD]) == (20, True, "glad")
    assert "sides: 20 (set here)\nloud: on (set here)\nmood: glad (server)" in await mod(bot, "!settings")
    assert "sides: How many sides a die has." in await mod(bot, "!help set")


@pytest.mark.parametrize("name", ["length", "chance", "shown", "server"])
def test_a_settings_name_cannot_be_taken_twice(name):
    with pytest.raises(BacktalkError, match=f"{name}, is taken"):
        Plugins(["backtalk_bots.markov", module(setting=Setting(name, int, 1))])


@pytest.mark.parametrize(
    ("typed", "answer"),
    [
        ("!learn", "Add on or off. Usage: !learn on|off [server]"),
        ("!learn maybe", "That should be on or off. Usage: !learn on|off [server]"),
        ("!set length", "VALUE is missing. Usage: !set NAME VALUE [server]"),
        ("!set colour red", "NAME should be talk, keep, expire, length, "),
    ],
)
async def test_a_usage_error_uses_only_words_that_the_usage_shows(bot, typed, answer):
    assert (await mod(bot, typed)).startswith(answer)


async def test_with_talk_off_no_plugin_generates_anything(bot):
    await teach(bot, "we bake rye bread")
    assert await bot.say("!babble") == ["I say: we bake rye bread"]
    await mod(bot, "!set talk off")
    assert (await bot.say("!babble"))[0].startswith("Talking is off")


async def test_edits_and_reactions_meet_the_ignore_list_and_the_rate_limit(bot):
    said, theirs = bot.message("first draft"), bot.message("owls hunt", "bob")
    await bot.deliver(said, theirs)
    assert await bot.add_reaction(theirs, "🦉") == ["🦉 on owls hunt"]
    await mod(bot, "!ignore bob")
    assert await bot.change(theirs, "owls sleep") == await bot.add_reaction(said, "🦉", "bob") == []
    bot.engine.runtime.rate_limit = RateLimit(seconds=1_000)
    assert len([answer for n in range(9) for answer in await bot.change(said, f"draft {n}")]) == 5


async def test_a_listener_can_ask_for_confirmation(bot, store):
    assert await bot.say("launch") == ["Really? Say !confirm within 60 seconds."]
    [key] = await store.connection.call("KEYS", "*pending*")
    assert b"launch" not in await store.connection.call("GET", key)
    assert await bot.say("!confirm") == ["launched by Ann"]
    await bot.say("launch")
    await bot.advance("61s")
    assert "nothing to confirm" in (await bot.say("!confirm"))[0]


async def test_someone_who_keeps_being_refused_is_not_looked_up_each_time(bot):
    asked = []

    async def is_moderator(channel, user, server=False):
        asked.append(user.id)
        return user.id == "mod"

    bot.is_moderator, bot.engine.runtime.rate_limit = is_moderator, RateLimit(seconds=1_000)
    answers = await bot.deliver(*(bot.message("!block", by) for by in ["ann", "mod"] * 40))
    assert (asked.count("ann"), answers.count("No words are blocked here.")) == (5, 40)


async def test_the_test_kit_shows_a_handlers_exception(bot, capsys):
    assert "Sorry" in (await bot.say("!boom"))[0]
    assert list(map(str, bot.errors)) == ["the fuse was short"]
    assert "ValueError: the fuse was short" in capsys.readouterr().err
