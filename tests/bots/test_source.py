"""One channel talks from another's chain, and only while everything allows it."""

from io import BytesIO

import pytest

from backtalk import Channel, Joined, Lost, Moved
from backtalk.errors import BacktalkError
from backtalk.testing import CHANNEL
from backtalk.upkeep.backup import back_up
from backtalk.upkeep.restore import restore
from tests.chatting import ABROAD, OTHER, another, confirmed, known, mod, teach

BOTS = Channel(key="test:bots", name="bots", server="home")
SILENT = "not learned anything"


async def share(bot, source="#general", channel=BOTS):
    assert "will hear remixes" in await mod(bot, f"!set source {source}", channel=channel)
    return await bot.say("!confirm", "mod", channel=channel)


async def played(bot, text="!say", by="cat", channel=BOTS):
    return (await bot.say(text, by, channel=channel))[0]


@pytest.fixture(autouse=True)
async def _taught(bot):
    await teach(bot, "we bake rye bread")


async def test_it_tells_the_source_and_reads_it_live(bot, store):
    notice, answer = await share(bot)
    assert (bot.replies[-2].channel, answer) == (CHANNEL, "source is now #general.")
    assert "#bots" in notice
    assert "source: #general (set here)" in await played(bot, "!settings")
    assert await played(bot) == await played(bot, "backtalk, any rye?") == "we bake rye bread"
    async with another(store.config) as other:
        await other.say("!forget me")
    assert "need a few messages" in await played(bot)
    assert await known(store, BOTS) == []


@pytest.mark.parametrize("channel", [CHANNEL, BOTS], ids=["source", "playground"])
async def test_either_block_list_and_the_stricter_mimic_hold(bot, store, channel):
    await share(bot)
    await mod(bot, "!set mimic all server")
    assert await played(bot, "!mimic Ann") == "Imitating Ann: we bake rye bread"
    async with another(store.config) as other:
        await mod(other, "!set mimic self", channel=channel)
        await mod(other, "!block rye", channel=channel)
    assert "only yourself" in await played(bot, "!mimic Ann")
    assert "rye" not in await played(bot)


async def test_it_takes_a_moderator_of_both_who_can_also_trace_and_erase(bot, store):
    async def is_moderator(channel, user, server=False):
        return user.id == "mod" or channel.key == BOTS.key

    bot.is_moderator = is_moderator
    assert "moderates both" in await played(bot, "!set source #general")
    await share(bot)
    await played(bot)
    assert "moderates both" in await played(bot, "!why")
    assert "1 message in #general" in await played(bot, "!why", "mod")
    assert (await confirmed(bot, "!forget that", channel=BOTS)).startswith("Erased 1 message")
    assert await known(store) == []


async def test_what_is_refused(bot):
    secret = Channel(key="test:secret", name="secret", server="home", encrypted=True)
    for channel in (OTHER, ABROAD, secret):
        await teach(bot, "owls hunt late", channel=channel)
    await share(bot)
    refusals = [
        (OTHER, "#bots", "do not chain"),
        (CHANNEL, "#random", "do not chain"),
        (OTHER, "#abroad", "this server"),
        (OTHER, "#secret", "is encrypted"),
        (OTHER, "#general server", "leave out the word server"),
    ]
    for channel, source, reason in refusals:
        assert reason in await mod(bot, f"!set source {source}", channel=channel)
    assert await played(bot, channel=OTHER) == "owls hunt late"


async def test_without_its_notice_nothing_is_shared(bot):
    send = bot.send

    async def muzzled(reply):
        if reply.channel.key == CHANNEL.key:
            raise BacktalkError("I may not post there.")
        return await send(reply)

    bot.send = muzzled
    assert "nothing has changed" in (await share(bot))[0]
    assert SILENT in await played(bot)


@pytest.mark.parametrize(
    "end",
    [
        lambda bot: mod(bot, "!set source default", channel=BOTS),
        lambda bot: bot.say("!unshare", "mod"),
        lambda bot: bot.deliver(Lost(channel=CHANNEL)),
        lambda bot: bot.deliver(Joined(channel=CHANNEL.model_copy(update={"encrypted": True}))),
    ],
    ids=["playground", "source", "lost", "encrypted"],
)
async def test_how_it_ends(bot, store, end):
    await share(bot)
    assert await played(bot) == "we bake rye bread"
    async with another(store.config) as other:
        await end(other)
    assert SILENT in await played(bot)
    assert "source: this channel" in await played(bot, "!settings")


async def test_it_outlasts_upgrades_and_a_restore(bot, store):
    await share(bot)
    general, bots = (Channel(key=f"{one.key}2", server="home") for one in (CHANNEL, BOTS))
    await bot.deliver(Moved(channel=general, old_key=CHANNEL.key))
    await bot.deliver(Moved(channel=bots, old_key=BOTS.key))
    await played(bot, channel=bots)
    await back_up(store, file := BytesIO())
    await store.connection.call("FLUSHALL")
    file.seek(0)
    await restore(store, file)
    assert "1. Ann" in await played(bot, "!why", "mod", bots)
    assert await played(bot, channel=bots) == "we bake rye bread"


@pytest.mark.parametrize("text", ["!forget", "!forget word rye", "!forget user ann"])
async def test_an_erasure_in_the_playground_points_to_the_source(bot, text):
    await share(bot)
    assert (await played(bot, text, "mod")).endswith("I talk from #general, so say it there too.")


async def test_a_playground_that_goes_is_no_longer_shared_with(bot):
    await share(bot)
    assert await played(bot) == "we bake rye bread"
    await bot.deliver(Lost(channel=BOTS))
    await bot.advance("8d")
    assert await mod(bot, "!unshare") == "This channel is not shared."


async def test_a_source_that_goes_leaves_its_playground_free_to_be_one(bot):
    await share(bot)
    await teach(bot, "owls hunt late", channel=BOTS)
    await bot.deliver(Lost(channel=CHANNEL))
    await bot.advance("8d")
    await share(bot, "#bots", OTHER)
    assert await played(bot, channel=OTHER) == "owls hunt late"


async def test_the_setting_alone_shares_nothing(bot, store):
    """As when a playground is restored from a backup that is older than the end of the sharing."""
    await (await store.room(BOTS)).entry.amend({"set:source": CHANNEL.key})
    assert SILENT in await played(bot)


@pytest.mark.parametrize("channel", [CHANNEL, BOTS], ids=["source", "playground"])
async def test_a_link_is_said_only_if_both_allow_it(bot, channel):
    await share(bot)
    await mod(bot, "!set links on server")
    await teach(bot, "owls live at https://example.org/owls")
    assert await played(bot, "!seed owls") == "owls live at https://example.org/owls"
    await mod(bot, "!set links off", channel=channel)
    assert await played(bot, "!seed owls") == "I found no sentence of up to 30 words that I may say here."


async def test_the_playgrounds_stats_count_the_source(bot):
    await share(bot)
    assert "this channel's source, which has 1 message." in await played(bot, "!stats")


async def test_a_channel_that_has_never_learned_is_no_source(bot):
    await bot.say("hello", channel=OTHER)
    assert "say !learn on there first" in await mod(bot, "!set source #random", channel=BOTS)
