"""A restore that undoes a wipe brings back neither an erased word nor a banned person's last day."""

from io import BytesIO

import pytest

from backtalk import Banned, User
from backtalk.testing import CHANNEL
from backtalk.upkeep.backup import back_up
from backtalk.upkeep.restore import restore
from tests.chatting import ago, confirmed, imported, known, mod, teach


@pytest.fixture
def bot_plugins():
    return ["backtalk_bots.markov", "examples.reminders"]


async def backup_of(store):
    await back_up(store, file := BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    ("typed", "erased", "kept"),
    [
        (
            "rye",
            ["we bake RYE bread", "it is r**y**e", "the rye's crust", "more rуe"],
            ["the dryer", "a bye"],
        ),
        ("rye server", ["we bake rye bread"], ["we bake oat bread"]),
        ("buy coins", ["so buy ...coins now", "buy,coins"], ["buy more coins", "buy corns"]),
        ("coin*, *berry", ["shiny coinage", "one coin", "a strawberry"], ["a bitcoin", "berryman sings"]),
        ("*oin*", ["shiny bitcoins"], ["shiny lions"]),
        ("buy* *coins", ["buying bitcoins"], ["buying coinsets"]),
        ("c++", ["we write c++ here"], ["we write c-- here"]),
        ("猫", ["うちの猫が寝ている"], ["うちの犬が寝ている"]),
        ("고양이 밥", ["우리 고양이가 밥을 먹는다"], ["우리 강아지가 밥을 먹는다"]),
        ("🦉", ["look🦉here"], ["look🐈here"]),
    ],
)
async def test_a_word_that_was_erased_while_nothing_was_held(bot, store, typed, erased, kept):
    await teach(bot, *erased, *kept)
    assert await known(store) == erased + kept
    backup = await backup_of(store)
    await confirmed(bot, "!forget")
    assert "I hold no messages" in await mod(bot, f"!forget word {typed}")
    for _ in range(2):
        await restore(store, BytesIO(backup), replace=True)
        assert await known(store) == kept


async def test_a_reminder_with_the_word_stays_cancelled(bot, store):
    await teach(bot, "owls hunt late")
    for text in ("buy coins", "feed the owls"):
        await bot.say(f"!remind 1h {text}")
    backup = await backup_of(store)
    await confirmed(bot, "!forget word coins")
    await restore(store, BytesIO(backup), replace=True)
    [reminder] = await bot.advance("2h")
    assert "feed the owls" in reminder


async def test_what_was_learned_after_the_word_was_erased_is_restored(bot, store):
    await teach(bot, "buy coins")
    await confirmed(bot, "!forget word coins")
    await bot.advance("1s")
    await teach(bot, "I collect coins")
    await restore(store, BytesIO(await backup_of(store)), replace=True)
    assert await known(store) == ["I collect coins"]


async def test_a_ban_after_the_wipe(bot, store):
    await imported(store, bot.message("a good old day", "bob", time=ago(days=2)))
    await teach(bot, "buy coins", by="bob")
    await teach(bot, "owls hunt late")
    backup = await backup_of(store)
    await confirmed(bot, "!forget")
    await bot.deliver(Banned(channel=CHANNEL, user=User(id="bob"), time=bot.clock.now()))
    await restore(store, BytesIO(backup), replace=True)
    assert await known(store) == ["a good old day", "owls hunt late"]
