"""A ban takes the person's last day with it."""

from backtalk import Banned, User
from backtalk.testing import CHANNEL
from tests.chatting import OTHER, ago, imported, known, teach


def ban(bot, time=None, channel=CHANNEL):
    return Banned(channel=channel, user=User(id="bob"), time=time or bot.clock.now())


async def test_it_takes_one_day_of_one_person_in_one_channel(bot, store):
    await imported(store, *(bot.message(f"{n} hours ago", "bob", time=ago(hours=n)) for n in (25, 23)))
    await teach(bot, "buy coins", by="bob")
    await teach(bot, "owls hunt late")
    await teach(bot, "said elsewhere", by="bob", channel=OTHER)
    assert await bot.deliver(ban(bot)) == []
    assert await known(store) == ["25 hours ago", "owls hunt late"]
    assert await known(store, OTHER) == ["said elsewhere"]


async def test_the_rest_of_that_day_is_not_learned_later(bot, store):
    await teach(bot, "buy coins", by="bob")
    await bot.deliver(ban(bot))
    await imported(store, *(bot.message(f"{n} hours ago", "bob", time=ago(hours=n)) for n in (25, 1)))
    await bot.advance("1h")
    await teach(bot, "I am back", by="bob")
    assert await known(store) == ["25 hours ago", "I am back"]


async def test_old_news_spares_what_they_have_said_since(bot, store):
    await imported(store, *(bot.message(f"{n} hours ago", "bob", time=ago(hours=n)) for n in (60, 49, 47)))
    await bot.deliver(ban(bot, ago(hours=48)))
    assert await known(store) == ["47 hours ago"]


async def test_the_ban_of_a_stranger_stores_nothing(bot, store):
    await teach(bot, "owls hunt late")
    revision = (await store.room(CHANNEL)).entry.rules.revision
    await bot.deliver(ban(bot), ban(bot, channel=OTHER))
    assert (await store.room(CHANNEL)).entry.rules.revision == revision
    assert await store.channel_keys() == [CHANNEL.key]
