"""`room.sample` gives real lines, but none that the bot may not say here."""

import pytest

from backtalk import BacktalkError, User
from backtalk.testing import CHANNEL
from tests.chatting import OTHER, mod, teach


async def texts(bot, count=100, channel=CHANNEL, **options):
    return sorted(one.text for one in await (await bot.engine.store.room(channel)).sample(count, **options))


async def test_it_gives_different_messages_from_all_over_the_history(bot):
    assert await texts(bot) == []
    said = await teach(bot, *(f"line number {number:04}. And more" for number in range(600)))
    [bobs] = await teach(bot, "never trust a duck", by="bob")
    drawn = await texts(bot, 60)
    assert len(set(drawn)) == 60
    assert drawn[0] < said[100].text < said[500].text < drawn[-1]
    [his] = await (await bot.engine.store.room(CHANNEL)).sample(5, author="bob")
    assert (his.id, his.author, his.text) == (bobs.id, bobs.author, bobs.text)


async def test_it_leaves_out_what_the_rules_have_since_ruled_out(bot):
    room = await bot.engine.store.room(CHANNEL)
    await room.set("links", "on")
    await teach(bot, "rye is best", "see https://example.org/bread", "oats are fine", by="rye")
    await teach(bot, "a troll speaks", by="troll")
    await teach(bot, "write to ann@example.org about it")
    assert len(await texts(bot)) == 4
    await room.set("links", "off")
    await room.block("rye")
    await room.ignore(User(id="troll"))
    [left] = await room.sample(100)
    assert (left.text, left.author.name) == ("oats are fine", "▇▇▇")
    await room.set("talk", "off")
    with pytest.raises(BacktalkError, match="Talking is off"):
        await room.sample(1)


async def test_it_never_reads_another_channels_source(bot):
    await teach(bot, "said in general")
    await teach(bot, "said in random", channel=OTHER)
    await mod(bot, "!set source #general", channel=OTHER)
    await bot.say("!confirm", "mod", channel=OTHER)
    assert (await bot.engine.store.room(OTHER)).sources[0].channel.key == CHANNEL.key
    assert await texts(bot, channel=OTHER) == ["said in random"]
