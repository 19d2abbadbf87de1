"""Edits and deletions reach the chain, in whatever order they come."""

from datetime import timedelta

import pytest

from backtalk import Channel, Deleted, ThreadDeleted, User, open_chain
from backtalk.testing import CHANNEL
from tests.chatting import THREAD, ago, another, confirmed, imported, known, mod, teach


async def test_edit_then_delete(bot, store):
    [said] = await teach(bot, "I like cats")
    assert await bot.change(said, "backtalk: I like dogs") == []
    await bot.deliver(said)
    assert await known(store) == ["I like dogs"]
    await bot.delete(said)
    await bot.deliver(said)
    await bot.change(said, "I like owls")
    await imported(store, said)
    assert await known(store) == []


async def test_while_learning_is_off_the_old_text_goes_and_the_new_is_not_learned(bot, store):
    edited, deleted, unfurled = await teach(bot, "I like cats", "I like owls", "I like rye")
    await mod(bot, "!learn off")
    await bot.change(edited, "I like dogs")
    await bot.delete(deleted)
    await bot.change(unfurled, unfurled.text)
    await imported(store, edited, deleted)
    assert await known(store) == ["I like rye"]


@pytest.mark.parametrize("text", ["", "!say", "||I like cats||", "cats " * 900], ids=range(4))
async def test_an_edit_that_cannot_be_learned_still_takes_the_old_text(bot, store, text):
    [said] = await teach(bot, "I like cats")
    assert await bot.change(said, text) == []
    assert await known(store) == []


async def test_someone_elses_edit_and_an_outdated_one_are_ignored(bot, store):
    [said] = await teach(bot, "I like cats")
    first, second, third = (said.time + timedelta(seconds=seconds) for seconds in (1, 2, 3))
    await bot.change(said, "I like dogs", edited=second)
    await bot.change(said, "I like owls", edited=first)
    await bot.change(said, "I like rats", edited=third, author=User(id="eve"))
    assert await known(store) == ["I like dogs"]


async def test_a_delete_or_an_edit_that_comes_before_its_message_wins(bot, store):
    await teach(bot)
    deleted, edited = bot.message("I like owls"), bot.message("I like cats")
    await bot.delete(deleted)
    await bot.change(edited, "I like dogs")
    await bot.deliver(deleted, edited)
    assert await known(store) == ["I like dogs"]


async def test_a_delete_wins_as_the_first_thing_that_a_terminal_hears(store):
    async with open_chain("notes", store.config) as chain:
        await chain.forget("m1")
        await chain.learn("I like cats", id="m1")
    assert await known(store, Channel.named("notes")) == []


async def test_a_raid_is_unlearned_by_a_bulk_delete_after_a_restart(bot, store):
    [chat] = await teach(bot, "I like cats")
    raid = [bot.message("buy coins here", f"raider{n}") for n in range(40)]
    await bot.deliver(*raid)
    async with another(store.config) as restarted:
        await restarted.delete(*raid)
        await restarted.change(chat, "I like dogs")
    assert await known(store) == ["I like dogs"]
    assert "1 message from 1 author here, with 3 different words" in await mod(bot, "!stats")


@pytest.mark.parametrize("author", ["ann", ""])
async def test_they_reach_messages_that_were_imported_while_the_bot_ran(bot, store, author):
    await bot.say("just chatting")
    edited, deleted = (bot.message(text, author, time=ago(days=1)) for text in ("I like cats", "I like owls"))
    await imported(store, edited, deleted)
    await bot.change(edited, "I like dogs", author=User(id="ann"))
    await bot.delete(deleted)
    assert await known(store) == []


async def test_deleting_an_edit_brings_back_what_the_platform_now_shows(bot, store):
    [said] = await teach(bot, "I like cats")
    await bot.change(said, "I like dogs", edit_ids=("e1",))

    async def fetch(channel, message_id):
        return said

    bot.fetch = fetch
    await bot.deliver(Deleted(channel=CHANNEL, ids=("e1",)))
    assert await known(store) == ["I like cats"]


async def test_deleting_a_thread_unlearns_its_messages_for_good(bot, store):
    await teach(bot, "in the parent")
    await teach(bot, "in the thread", channel=THREAD)
    await bot.deliver(ThreadDeleted(channel=THREAD))
    await bot.say("a straggler", channel=THREAD)
    assert await known(store) == ["in the parent"]


@pytest.mark.parametrize(
    ("word", "matching", "other"),
    [
        ("rye", ["RYE bread", "ｒｙｅ cake", "the rye's gone", "oat/rye mix"], "a dryer"),
        ("猫", ["今日は猫が好き"], "今日は犬が好き"),
        ("c++", ["I write C++ code"], "I write C code"),
        ("🎉", ["well done 🎉🎉"], "well done"),
        ("*", ["two * three"], "two times three"),
    ],
)
async def test_a_word_is_erased_however_it_was_written(bot, store, word, matching, other):
    await teach(bot, *matching, other)
    await confirmed(bot, f"!forget word {word}")
    assert await known(store) == [other]
