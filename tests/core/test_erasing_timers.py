"""A timer holds someone's words, so erasures and blocked words reach it."""

import pytest

from backtalk import ThreadDeleted
from tests.chatting import THREAD, confirmed, mod


@pytest.fixture
def bot_plugins():
    return ["backtalk_bots.markov", "examples.reminders"]


@pytest.fixture(autouse=True)
async def _reminders(bot):
    await bot.say("!remind 2h the tea")
    await bot.advance("1h")
    await bot.say("!remind 2h buy COINS", "troll", channel=THREAD)


@pytest.mark.parametrize("text", ["!forget user troll", "!forget word coins", "!forget last 10m server"])
async def test_a_moderators_erasure_takes_it(bot, text):
    assert "0 messages and 1 timer" in await mod(bot, text)
    await mod(bot, "!confirm")
    assert await bot.advance("3h") == ["Reminder: the tea"]


async def test_it_goes_with_its_thread(bot):
    await bot.deliver(ThreadDeleted(channel=THREAD))
    assert await bot.advance("3h") == ["Reminder: the tea"]


async def test_it_is_not_posted_with_a_blocked_word(bot):
    await mod(bot, "!block coins")
    assert await bot.advance("3h") == ["Reminder: the tea"]


async def test_a_wipe_leaves_it(bot):
    await bot.say("!learn on", "mod")
    await bot.say("owls hunt late")
    await confirmed(bot, "!forget")
    assert len(await bot.advance("3h")) == 2
