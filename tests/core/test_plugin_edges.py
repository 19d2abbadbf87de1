"""What a plugin's author meets on a mistake, or on a platform that offers only the least."""

import re
import sys
from datetime import timedelta
from types import ModuleType

import pytest

from backtalk import (
    Adapter,
    BacktalkError,
    Context,
    Invoked,
    Message,
    Reply,
    Setting,
    User,
    command,
    listen,
    on_start,
    timer,
)
from backtalk.commands.plugins import Plugins
from backtalk.testing import CHANNEL
from tests.chatting import ago, mod, teach


@timer
async def ring(ctx: Context):
    return "ring"


@command
async def every(ctx: Context, seconds: float):
    await ring.start(ctx, every=timedelta(seconds=seconds))


@command
async def hidden(ctx: Context):
    await timer(ring.handler).start(ctx, timedelta(hours=1))


@command
async def nod(ctx: Context):
    await ctx.react("👍")


@command
async def quote(ctx: Context):
    return f"You mean: {(await ctx.replied_to()).text}"


@listen(when=lambda ctx: ctx.text == "trip" and 1 / 0)
async def trip(ctx: Context, message: Message):
    return "tripped"


@pytest.fixture
def bot_plugins():
    return ["backtalk_bots.markov", sys.modules[__name__]]


def slash(name, by="ann"):
    return Invoked(channel=CHANNEL, id="i", author=User(id=by), time=ago(), command=name)


async def plain(ctx: Context): ...


async def greedy(ctx: Context, one: str, two: str): ...


def two_timers_of_one_name():
    plugin = ModuleType("twins")
    plugin.first, plugin.second = timer(plain), timer(plain)
    Plugins([plugin])


def two_subcommands_of_one_name():
    parent = command(name="parent")(plain)
    parent.subcommand(plain)
    parent.subcommand(plain)


@pytest.mark.parametrize(
    ("declare", "problem"),
    [
        (lambda: timer(greedy), "at most one more parameter"),
        (lambda: on_start(greedy), "takes the Bot"),
        (
            lambda: command(name="parent")(plain).subcommand(plain).subcommand(greedy),
            "cannot have subcommands",
        ),
        (two_timers_of_one_name, "the timer `plain` is declared twice"),
        (two_subcommands_of_one_name, "`parent plain` is declared twice"),
    ],
)
def test_a_wrong_declaration_names_its_line(declare, problem):
    with pytest.raises(BacktalkError, match=rf"test_plugin_edges\.py:\d+: .*{re.escape(problem)}"):
        declare()


@pytest.mark.parametrize(("name", "kind"), [("two words", int), ("owner", User)])
def test_a_wrong_setting_is_refused(name, kind):
    with pytest.raises(TypeError, match="a setting's name is"):
        Setting(name, kind, None)


async def test_a_timer_that_could_not_work_is_not_set(bot):
    await bot.say("!every 0.5")
    assert "a second or more" in str(bot.errors[0])
    assert "one of its plugin's public names" in (await bot.say("!hidden"))[0]
    assert await bot.advance("2h") == []


async def test_a_faulty_condition_costs_no_other_listener(bot):
    await teach(bot, "we bake rye bread")
    assert await bot.say("backtalk: trip") == ["we bake rye bread"]
    assert {type(fault) for fault in bot.errors} == {ZeroDivisionError}


async def test_a_reaction_to_a_slash_command_is_an_answer(bot):
    assert await bot.say("!nod") == []
    assert await bot.deliver(slash("nod")) == ["👍"]
    assert bot.reactions == [(bot.posted[0].id, "👍")]


async def test_a_reply_to_the_bot_gives_the_bots_words(bot):
    [said] = await bot.say("!cancel")
    assert await bot.say("!quote", reply_to="0") == [f"You mean: {said}"]


async def test_an_ignored_persons_slash_command_is_turned_down_in_private(bot):
    await mod(bot, "!ignore bob")
    assert await bot.deliver(slash("nod", "bob")) == ["I am not taking that from you just now."]
    assert bot.replies[-1].private


async def test_a_sentence_made_before_talking_was_turned_off_is_not_posted(bot, store):
    await teach(bot, "we bake rye bread")
    sentence = await (await store.room(CHANNEL)).speaker.say()
    await mod(bot, "!set talk off")
    await bot.engine.runtime.bot.post(CHANNEL, sentence)
    assert [reply.text for reply in bot.replies] == ["talk is now off."]


async def test_what_an_adapter_may_leave_out(bot, monkeypatch):
    for name in ("edit", "react", "find_user", "find_channel", "public_channels"):
        monkeypatch.setattr(type(bot), name, getattr(Adapter, name))
    assert await bot.say("!nod") == ["I cannot react on this platform."]
    assert "I don't know that person here" in await mod(bot, "!ignore zed")
    assert "I see no channel that everyone can read" in await mod(bot, "!learn on server")
    assert await bot.find_channel(CHANNEL, "#general") is None
    assert await bot.check() == "It is configured."
    await bot.edit("0", Reply(channel=CHANNEL, text="anew"))
    assert bot.replies[-1].text == "anew"


async def test_a_timer_waits_for_a_bot_that_is_connected(bot):
    await bot.say("!every 60")
    bot.connected = False
    assert await bot.advance("61s") == []
    bot.connected = True
    assert await bot.advance("1s") == ["ring"]


async def test_wiping_a_channel_that_holds_nothing_stores_nothing(store):
    assert await (await store.room(CHANNEL)).wipe() == 0
    assert await store.channel_keys() == []
