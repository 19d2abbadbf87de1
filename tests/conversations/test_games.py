"""The games, on every platform."""

import re

import pytest

from backtalk import Channel
from backtalk.commands.ratelimit import RateLimit
from backtalk_bots.cli.chat import sample_chat
from tests.bots.playing import PLUGINS
from tests.conversations.chat import everywhere, on_networks


@pytest.fixture
def bot_plugins():
    return PLUGINS


async def start_round(chat):
    """Give the room, the round's line and its post."""
    room = await chat.store.room(Channel(key=chat.stage.key))
    await room.learn(
        [one.model_copy(update={"channel": room.channel}) for one in sample_chat()], archive=True
    )
    line = re.search("“(.*)”", await chat.ask("ann", "!guess"))[1]
    return room, line, await chat.stage.last_post()


@everywhere
async def test_a_round_of_guess(chat):
    _, line, post = await start_round(chat)
    is_real = line in {one.text for one in sample_chat()}
    await chat.stage.choose("bob", post, 1 if is_real else 2)
    await chat.wait(31)
    shown = await chat.stage.reads(post)
    assert re.search(rf"“{re.escape(line)}”\n{'Real' if is_real else 'Bot'}! .*\nRight: bob", shown, re.I)
    assert "1 of 1 right" in await chat.ask("ann", "!guess top")


@on_networks
async def test_an_erased_line_leaves_the_question(chat):
    room, line, post = await start_round(chat)
    await room.wipe()
    await chat.wait(4)
    assert line not in await chat.stage.reads(post)


@on_networks
async def test_reacts_to_a_subject_and_to_haste(chat):
    await chat.start_learning()
    for text in ("pizza tonight 🍕", "I love pizza 🍕", "more pizza 🍕", "rain again", "my bus is late"):
        await chat.tell("ann", text)
    await chat.ask("mod", "!set reactions 100%")
    assert await chat.stage.reactions(await chat.tell("bob", "anyone for pizza")) == ["🍕"]
    chat.stage.engine.runtime.rate_limit = RateLimit(answers=1, clock=lambda: 0)
    await chat.ask("bob", "!stats")
    assert await chat.stage.reactions(await chat.tell("bob", "!stats")) == ["⏳"]
