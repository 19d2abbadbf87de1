"""One channel talks from several, and each sentence comes from one of them."""

from collections import Counter
from io import BytesIO

import pytest

from backtalk import BacktalkError, Channel, Context, Moved, Sentence, command
from backtalk.testing import CHANNEL
from backtalk.upkeep.backup import back_up
from backtalk.upkeep.restore import restore
from backtalk_bots.cli.say import Wanted, _say
from tests.chatting import OTHER, confirmed, known, mod, teach

BOTS = Channel(key="test:bots", name="bots", server="home")
SPACED = Channel(key="test:spaced", name="random and more", server="home")
BREAD, OWLS = "we bake rye bread", "owls hunt late"


@command
async def couplet(ctx: Context) -> Sentence:
    lines = [await ctx.room.speaker.say(seed) for seed in ("rye", "owls")]
    return Sentence(" / ".join(lines), [source for line in lines for source in line.sources])


@pytest.fixture
def bot_plugins():
    return ["backtalk_bots.markov", __name__]


async def share(bot, sources="#general #random"):
    assert "will hear remixes" in await mod(bot, f"!set source {sources}", channel=BOTS)
    return await bot.say("!confirm", "mod", channel=BOTS)


async def played(bot, text, by="cat"):
    [answer] = await bot.say(text, by, channel=BOTS)
    return answer


async def sources(store, channel=BOTS):
    return [source.channel.key for source in (await store.room(channel)).sources]


@pytest.fixture(autouse=True)
async def _taught(bot):
    await teach(bot, BREAD)
    await teach(bot, OWLS, by="bob", channel=OTHER)


@pytest.mark.parametrize(
    "typed", ["#general #random", "general,random", "#general, #random, #general", "#general and #random"]
)
async def test_each_is_told_once(bot, typed):
    *_, answer = await share(bot, typed)
    assert [reply.channel for reply in bot.replies[-3:]] == [CHANNEL, OTHER, BOTS]
    assert answer == "source is now #general and #random."
    assert "source: #general and #random (set here)" in await played(bot, "!settings")


async def test_a_name_can_hold_spaces_and_the_channel_can_be_its_own_source(bot, store):
    for channel in (SPACED, BOTS):
        await teach(bot, f"{channel.id} chatter", channel=channel)
    await share(bot, "#random and more #bots #random")
    assert await sources(store) == [SPACED.key, BOTS.key, OTHER.key]
    assert await played(bot, "!seed bots") == "bots chatter"
    await bot.deliver(Moved(channel=(moved := Channel(key="test:new", server="home")), old_key=BOTS.key))
    assert await sources(store, moved) == [SPACED.key, moved.key, OTHER.key]


async def test_only_new_sources_are_told_and_dropped_ones_are_free(bot):
    await share(bot, "#general")
    assert len(await share(bot)) == 2
    assert await played(bot, "!set source #random", "mod") == "source is now #random."
    assert await mod(bot, "!unshare") == "This channel is not shared."


async def test_one_refusal_stops_all_and_says_where(bot, store):
    async def is_moderator(channel, user, server=False):
        return channel.key != OTHER.key

    bot.is_moderator = is_moderator
    assert (await played(bot, "!set source #general #random")).startswith("#random: That takes someone")
    assert (await played(bot, "!set source #general #nowhere")).startswith("After #general: I am in no such")
    assert "up to 100 sources" in await played(bot, "!set source" + " #general" * 101)
    assert await sources(store) == [BOTS.key]


async def test_a_source_that_cannot_be_told_is_left_out(bot, store):
    send = bot.send

    async def muzzled(reply):
        if reply.channel.key == CHANNEL.key:
            raise BacktalkError("I may not post there.")
        return await send(reply)

    bot.send = muzzled
    assert "I left out #general" in (await share(bot))[-1]
    assert await sources(store) == [OTHER.key]


async def test_without_a_subject_it_goes_by_size(bot, store):
    await teach(bot, *(f"we bake loaf {name}" for name in "abc"))
    await share(bot)
    said = Counter(await (await store.room(BOTS)).speaker.raw(count=300))
    assert 35 < said[OWLS] < 85


async def test_the_source_that_knows_the_subject_answers_though_it_is_small(bot):
    await teach(bot, *(f"what do you think about loaf number {number}" for number in range(60)))
    await teach(bot, *(f"late cats hunt mouse {number}" for number in range(20)))
    await share(bot)
    for text in ("backtalk, what do you think about owls?", "!seed hunt late", "!seed owls") * 3:
        assert await played(bot, text) == OWLS


async def test_people_are_found_in_any_source_under_the_strictest_setting(bot):
    await share(bot)
    await mod(bot, "!set mimic all server")
    await teach(bot, "owls like rye", by="bob")
    assert await played(bot, "!mimic Bob hunt") == f"Imitating Bob: {OWLS}"
    assert await played(bot, "!mimic random hunt") == f"Imitating Bob: {OWLS}"
    assert await played(bot, "!mimic Ann") == f"Imitating Ann: {BREAD}"
    assert "2 messages from Bob" in await played(bot, "!stats Bob")
    await mod(bot, "!set mimic self", channel=OTHER)
    assert "only yourself" in await played(bot, "!mimic Ann")


async def test_a_source_with_nothing_to_say_gives_way(bot):
    await share(bot)
    await mod(bot, "!block owls", channel=OTHER)
    assert {await played(bot, "!say") for _ in range(8)} == {BREAD}


async def test_a_post_from_two_sources_is_traced_and_erased_in_both(bot, store):
    async def is_moderator(channel, user, server=False):
        return user.id == "mod" or channel.key != OTHER.key

    await share(bot)
    bot.is_moderator = is_moderator
    await played(bot, "!couplet")
    assert "moderates both" in await played(bot, "!why")
    why = await played(bot, "!why", "mod")
    assert "2 messages in #general and #random" in why
    assert "chat.example/random/" in why
    assert (await confirmed(bot, "!forget that", channel=BOTS)).startswith("Erased 2 messages")
    assert await known(store) == await known(store, OTHER) == []


async def test_a_restore_keeps_the_links_that_held_then_and_hold_now(bot, store):
    await teach(bot, "more chatter", channel=SPACED)
    await share(bot)
    await back_up(store, file := BytesIO())
    await share(bot, "#random #test:spaced")
    await restore(store, BytesIO(file.getvalue()), replace=True)
    assert await sources(store) == [OTHER.key]
    await store.connection.call("FLUSHALL")
    await restore(store, BytesIO(file.getvalue()))
    assert await sources(store) == [CHANNEL.key, OTHER.key]


async def test_a_slow_answer_keeps_to_its_source_for_as_long_as_that_is_one(bot, store):
    await share(bot)
    room = await store.room(BOTS)
    best, _ = await room.speaker.soloists("owls")
    await mod(bot, "!block late", channel=OTHER)
    now = await best.refreshed()
    assert (now.chain.room_id, now.blocked.words) == (best.chain.room_id, {"late"})
    await bot.say("!unshare", "mod", channel=OTHER)
    assert (await best.refreshed()).chain.room_id == (await store.room(CHANNEL)).id


async def test_the_operator_can_say_from_them(bot, store, capsys):
    await share(bot)
    await mod(bot, "!set mimic all server")
    await _say(store, BOTS.key, Wanted("", "Bob", None, 2, True, False, None))
    await _say(store, BOTS.key, Wanted("", None, "any rye?", 1, False, False, None))
    assert capsys.readouterr().out.splitlines() == [OWLS, OWLS, BREAD]
