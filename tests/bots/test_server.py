"""Acting on all the channels of a server at once."""

import pytest

from backtalk import Channel, Invoked, User
from backtalk.privacy import erasure
from backtalk.testing import CHANNEL
from tests.chatting import ABROAD, OTHER, ago, another, confirmed, known, mod, teach

NEW = Channel(key="test:new", name="new", server="home")


@pytest.fixture(autouse=True)
async def _raided(bot):
    for channel in (CHANNEL, OTHER, ABROAD):
        await teach(bot, "the goose server is up", channel=channel)
        await teach(bot, "buy goose coins", by="bob", channel=channel)
    await teach(bot, "more coins", by="cat", channel=OTHER)


async def left(store):
    return [len(await known(store, channel)) for channel in (CHANNEL, OTHER, ABROAD)]


@pytest.mark.parametrize(
    ("text", "tally", "remaining"),
    [
        ("!forget user bob, cat SERVER", "#random (2), #general (1)", [1, 1, 2]),
        ("!forget word coin* server.", "#random (2), #general (1)", [1, 1, 2]),
        ("!forget last 1h 30m server", "#random (3), #general (2)", [0, 0, 2]),
        ("!set keep 1 server", "#random (2), #general (1)", [1, 1, 2]),
    ],
)
async def test_it_counts_each_channel_then_erases_under_one_confirmation(bot, store, text, tally, remaining):
    bot.moderators.add("eve")
    assert "manages this server" in (await bot.say(text, "eve"))[0]
    assert tally in await mod(bot, text)
    assert await left(store) == [2, 3, 2]
    assert f"Erased {7 - sum(remaining)} messages" in await mod(bot, "!confirm")
    assert await left(store) == remaining


@pytest.mark.parametrize("text", ['!forget word "goose server"', "!forget word server"])
async def test_the_word_server_can_be_erased_too(bot, store, text):
    assert await confirmed(bot, text) == "Erased 1 message."
    assert await left(store) == [1, 3, 2]


async def test_the_manager_is_checked_again(bot, store):
    await mod(bot, "!forget word goose server")
    bot.server_moderators.clear()
    assert "manages this server" in await mod(bot, "!confirm")
    assert await left(store) == [2, 3, 2]


async def test_a_private_channel_is_named_only_in_private(bot):
    async def public_channels(server):
        return []

    bot.public_channels = public_channels
    assert "a private channel (2), #general (1)" in await mod(bot, "!forget word coins server")
    arguments = {"word": "coins", "scope": "server"}
    slash = {"id": "i", "author": User(id="mod"), "time": ago(), "command": "forget word", "private": True}
    assert "#random (2)" in (await bot.deliver(Invoked(channel=CHANNEL, arguments=arguments, **slash)))[0]


async def test_another_process_finishes_what_was_cut_short(bot, store, monkeypatch):
    async def die(*_):
        raise ZeroDivisionError

    with monkeypatch.context() as patch:
        patch.setattr(erasure.Erasure, "unlearn", die)
        assert "Sorry" in await confirmed(bot, "!forget user bob cat server")
    async with another(store.config) as restarted:
        await restarted.advance("2m")
    assert await left(store) == [1, 1, 2]


async def test_a_servers_value_holds_where_a_channel_has_none_of_its_own(bot, store):
    async def lengths():
        shown = [await mod(bot, "!settings", channel=one) for one in (CHANNEL, OTHER, NEW, ABROAD)]
        return [line[8:] for text in shown for line in text.split("\n") if line.startswith("length")]

    await mod(bot, "!set length 7")
    async with another(store.config) as shard:
        assert "keeps its own value" in await mod(shard, "!set length 9 server")
    assert await lengths() == ["7 (set here)", "9 (server)", "9 (server)", "30 (default)"]
    assert await mod(bot, "!set length default") == "length is now 9."
    assert await mod(bot, "!set length Default server") == "length is now 30 across the server."
    assert await lengths() == ["30 (default)"] * 4


async def test_a_servers_prefix_and_chance_hold_at_once(bot):
    await mod(bot, "!set chance 100% server")
    assert len(await bot.say("any coins", channel=OTHER)) == 1
    await mod(bot, "!set prefix ? server")
    assert "prefix: ? (server)" in await mod(bot, "?settings", channel=OTHER)


async def test_falling_back_on_a_lower_limit_is_confirmed(bot, store):
    await mod(bot, "!set keep 2000000")
    await confirmed(bot, "!set keep 1 server")
    assert await left(store) == [2, 1, 2]
    assert await confirmed(bot, "!set keep default") == "keep is now 1. Erased 1 message."


async def test_a_future_channel_expires_and_speaks_by_its_servers_values(bot, store):
    await confirmed(bot, "!set expire 1d server")
    await mod(bot, "!set every 1h server")
    await teach(bot, "owls hunt late", channel=NEW)
    await bot.advance("2d")
    assert [reply.channel for reply in bot.replies if reply.generated].count(NEW) == 1
    assert await known(store, NEW) == []


async def test_a_long_tally_ends_with_a_sum(bot, monkeypatch):
    monkeypatch.setattr("backtalk.commands.builtin.scopes.MOST_LISTED", 1)
    assert "#random (2), 1 other (1)." in await mod(bot, "!forget user bob, cat server")
