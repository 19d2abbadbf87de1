"""Loading plugins, living with faulty ones, and telling them whom to forget."""

import asyncio
import sys
from pathlib import Path
from secrets import token_hex

import pytest

from backtalk import BacktalkError, Channel, Context, Forgotten, Message, Rest, command, listen
from backtalk.commands.failures import APOLOGY
from backtalk.commands.plugins import Plugins
from backtalk.errors import StoreUnavailableError
from tests.programs import install_entry_point

FAILURES = {
    "raise": lambda text: {}[text],
    "exit": sys.exit,
    "hang": lambda _: asyncio.Future(),
    "cancel": lambda _: (future := asyncio.Future()).cancel() and future,
}
forgotten, outages = [], []


@command(timeout=0.05)
async def fail(ctx: Context, how: str, text: Rest):
    await FAILURES[how](text)


@command
async def note(ctx: Context, text: Rest = ""):
    if text:
        await ctx.data.set(ctx.author.id, text)
    return await ctx.data.get(ctx.author.id, "nothing")


@listen(when=lambda ctx: "trip" in ctx.text)
async def trip(ctx: Context, message: Message):
    raise ValueError(message.text)


@listen
async def erase_note(ctx: Context, event: Forgotten):
    if outages:
        raise outages.pop()
    forgotten.append(event.user.id)
    await ctx.data.delete(event.user.id)
    return "This must not be announced."


@pytest.fixture
def bot_plugins():
    forgotten.clear()
    return ["backtalk_bots.markov", sys.modules[__name__], "examples.dice"]


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    """Writes a module whose own code starts on line 2, and gives its name."""
    monkeypatch.syspath_prepend(tmp_path)

    def write(code):
        name = f"plugin_{token_hex(4)}"
        Path(f"{name}.py").write_text(f"from backtalk import *\n{code}")
        return name

    return write


@pytest.mark.parametrize("how", FAILURES)
async def test_a_failing_command_gets_an_apology_and_a_log_entry_without_text(bot, caplog, how):
    assert await bot.say(f"!fail {how} marmalade") == [APOLOGY]
    assert "The handler 'fail' failed" in caplog.text
    assert "marmalade" not in caplog.text
    assert await bot.say("!note") == ["nothing"]


async def test_a_failing_listener_is_quiet_and_the_message_is_still_learned(bot, caplog):
    await bot.say("!learn on", by="mod")
    assert await bot.say("a trip to the seaside") == []
    assert "'trip' failed with ValueError" in caplog.text
    assert "seaside" not in caplog.text
    assert await bot.say("!say") == ["a trip to the seaside"]


async def test_data_belongs_to_one_plugin_and_one_channel(bot):
    await bot.say("!note buy milk")
    assert await bot.say("!roll last") == ["You have not rolled yet."]
    assert await bot.say("!note", channel=Channel(key="test:other")) == ["nothing"]
    assert await bot.say("!note") == ["buy milk"]


@pytest.mark.parametrize("request_", ["!forget me", "!optout"])
async def test_being_forgotten_reaches_every_channel_even_through_an_outage(bot, request_):
    other = Channel(key="test:other")
    await bot.say("!note here")
    await bot.say("!note there", channel=other)
    await bot.say("!note mine", by="bob")
    outages.append(StoreUnavailableError())
    [answer] = await bot.say(request_, channel=Channel(key="test:direct", direct=True))
    assert answer.startswith("Erased")
    assert await bot.say("!note") == await bot.say("!note", channel=other) == ["nothing"]
    assert await bot.say("!note", by="bob") == ["mine"]


async def test_a_plugin_that_keeps_its_data_elsewhere_hears_too(bot):
    await bot.say("!forget me")
    assert forgotten == ["ann"]


@pytest.mark.parametrize(
    ("code", "problem"),
    [
        ("@command\ndef f(ctx): ...", "an async function"),
        ("@command\nasync def f(): ...", "first parameter is the Context"),
        ("@command\nasync def f(sides: int): ...", "first parameter is the Context"),
        ("@command\nasync def f(ctx, thing): ...", "`thing` must be a str"),
        ("@command\nasync def f(ctx, things: list[str]): ...", "`things` must be a str"),
        ("@command\nasync def f(ctx, thing: 'Thing'): ...", "'Thing' is not defined"),
        ("@command\nasync def f(ctx, *words: str): ...", "Rest takes many words"),
        ("@command\nasync def f(ctx, a: Rest, b: int): ...", "only the last parameter"),
        ("@command\nasync def f(ctx, a: int = 1, *, b: int): ...", "required parameters"),
        ("@command\nasync def rollDice(ctx): ...", "a command's name"),
        ("@command(modrator=True)\nasync def f(ctx): ...", "modrator"),
        ("@command\nasync def say(ctx): ...", "`say` is also declared at .*talk.py"),
        ("@command\nasync def help(ctx): ...", "`help` is also declared at"),
        ("@listen\nasync def f(ctx, event: str): ...", "one annotated event"),
        ("import no_such_library", "No module named 'no_such_library'"),
        ("1 / 0", "division by zero"),
        ("def f(:", "syntax"),
    ],
)
def test_a_faulty_plugin_is_refused_with_its_place(plugin, code, problem):
    name = plugin(code)
    with pytest.raises(BacktalkError, match=problem) as refusal:
        Plugins(["backtalk_bots.markov", name])
    assert f"{name}.py:2" in str(refusal.value)


def test_a_plugin_that_is_missing_or_empty(plugin):
    with pytest.raises(BacktalkError, match="The plugin nowhere did not load"):
        Plugins(["nowhere"])
    with pytest.raises(BacktalkError, match="has no @command"):
        Plugins([plugin("")])


def test_an_installed_plugin_runs_only_when_named(backtalk, plugin, tmp_path):
    name = plugin("@command\nasync def ping(ctx): return 'pong'")
    install_entry_point(tmp_path, "backtalk.plugins", "pinger", name)
    assert backtalk("chat", stdin="!ping\n").stdout == ""
    assert backtalk("chat", stdin="!ping\n", BACKTALK_PLUGINS=f"pinger, {name}").stdout == "pong\n"


def test_a_faulty_plugin_stops_the_bot_with_one_line(backtalk, plugin):
    done = backtalk("chat", check=False, BACKTALK_PLUGINS=plugin("@command\ndef f(ctx): ..."))
    assert done.returncode == 1
    assert len(done.stderr.splitlines()) == 1
