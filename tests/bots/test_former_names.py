"""Being forgotten never makes the bot show someone's name more often."""

import pytest

from backtalk import User
from tests.bots.playing import PLUGINS, teach_demo
from tests.chatting import mod

pytestmark = pytest.mark.parametrize("name", ["Zebedee", "Mary Jane"])


@pytest.fixture
def bot_plugins():
    return PLUGINS


@pytest.fixture(autouse=True)
async def forgotten(bot, name):
    person = User(id="u1", name=name)
    await mod(bot, "!learn on")
    await bot.say("hello all", author=person)
    assert "1 message" in (await bot.say("!forget me", author=person))[0]


@pytest.mark.parametrize("command", ["!stats", "!stats me"])
async def test_stats_list_no_former_name(bot, name, command):
    await teach_demo(bot)
    for number in range(12):
        await bot.say(f"{name} plays the trombone" if number % 2 else f"trombone by {name}", "kit")
    [stats] = await bot.say(command, "kit")
    assert "trombone" in stats
    assert not any(word in stats for word in name.lower().split())


async def test_guess_quotes_no_line_with_a_former_name(bot, name):
    await teach_demo(bot, dress=lambda number, text: f"{name.lower()} {text}" if number % 2 else text)
    for _ in range(20):
        [question] = await bot.say("!guess")
        assert "“" in question
        assert name.lower() not in question
        await bot.advance("31s")
