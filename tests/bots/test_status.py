"""`stats`, `privacy` and `help`: every silence can be explained."""

import pytest

from tests.chatting import DIRECT, THREAD, confirmed, mod, teach


async def stats(bot, **fields):
    [answer] = await bot.say("!stats", **fields)
    return answer


async def test_counts_and_top_words(bot):
    await teach(bot, "rye bread", "Rye cake")
    await teach(bot, "rye bread again", by="bob")
    assert (await stats(bot)).split("\n") == [
        "I know 3 messages from 2 authors here, with 4 different words.",
        "Typical words: rye (3), bread (2), again (1), cake (1).",
        "Learning is on.",
    ]
    assert "parent channel" in await stats(bot, channel=THREAD)


async def test_says_why_it_is_not_learning_or_talking(bot, store):
    assert "Learning is off. A moderator can say !learn on" in await stats(bot)
    await teach(bot, "rye bread", "oat cake", by="bob")
    await confirmed(bot, "!set keep 2")
    assert "oldest messages roll off" in await stats(bot)
    await bot.say("!optout")
    assert "you opted out" in await stats(bot)
    store.config = store.config.model_copy(update={"max_messages": 1})
    assert "past the operator's limit" in await stats(bot)
    await mod(bot, "!set talk off")
    assert "Talking is off" in await stats(bot)


async def test_says_so_when_the_store_is_out_of_memory(bot, store):
    await teach(bot, "rye bread")
    await store.connection.call("CONFIG SET", "maxmemory", 1)
    try:
        await bot.say("oat cake")
        assert "out of memory" in await stats(bot)
        assert await bot.say("!forget me") == ["Erased 1 message of yours from 1 channel."]
    finally:
        await store.connection.call("CONFIG SET", "maxmemory", 0)


async def test_privacy_names_the_ways_out_and_the_operator(bot, store):
    store.config = store.config.model_copy(update={"contact": "ops@example.org"})
    [answer] = await bot.say("!privacy", channel=DIRECT)
    assert all(part in answer for part in ("I store the text", "!forget me", "!optout", "ops@example.org"))


@pytest.mark.parametrize("name", ["block", "ignore", "forget", "set", "backfill"])
async def test_help_follows_the_prefix(bot, name):
    await mod(bot, "!set prefix ?")
    [answer] = await bot.say(f"?help {name}")
    assert f"?{name}" in answer
    assert "{prefix}" not in answer


async def test_help_is_a_few_lines_and_the_moderators_part_comes_on_request(bot):
    [members] = await bot.say("!help")
    assert len(members.split("\n")) == 7
    assert "!help moderators" in members
    assert "!forget user USER... [server]" in await mod(bot, "!help moderators")
