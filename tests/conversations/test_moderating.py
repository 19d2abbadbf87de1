"""Tracing a sentence, acting across a server, and sharing a channel: each allowed, and each refused."""

import re

import pytest

from tests.conversations.chat import NETWORKS, everywhere, on_networks, on_servers, without_servers
from tests.waiting import until

HALVES = {
    "ann": "the old grey goose sleeps in the barn today",
    "bob": "my cat sleeps in the warm sun all day",
}


@pytest.fixture
async def spoken(chat):
    """A sentence made of one half of each message."""
    await chat.start_learning()
    for person, text in HALVES.items():
        await chat.tell(person, text)
    assert await chat.ask("ann", "!seed goose") == "the old grey goose sleeps in the warm sun all day"


@everywhere
async def test_words_to_the_bot_can_be_a_right(chat):
    await chat.start_learning()
    await chat.tell("ann", "my secret recipe")
    assert "!seed WORDS" in await chat.ask("ann", "backtalk, help")
    assert "Erased 1 message" in await chat.ask("ann", "@backtalk forget me")
    assert await chat.learned() == []


@everywhere
async def test_a_question_can_be_cancelled_by_whoever_was_asked(chat, spoken):
    await chat.ask("mod", "!forget")
    assert "nothing to cancel" in await chat.ask("bob", "!cancel")
    assert "Cancelled" in await chat.ask("mod", "!cancel")
    assert "nothing to confirm" in await chat.ask("mod", "!confirm")
    assert len(await chat.learned()) == 2


@everywhere
async def test_why_and_forget_that_take_the_latest_sentence(chat, spoken):
    why = await chat.ask("mod", "!why")
    assert re.search(r"2 messages:\n1\. ann, \d{4}-.*\n2\. bob, \d{4}-", why)
    assert ("barn today" in why) == chat.stage.key.startswith("console")
    assert "only 2 messages" in await chat.ask("mod", "!forget that 3")
    assert "1 message by bob" in await chat.ask("mod", "!forget that 2")
    # The question is about the earlier sentence still.
    assert (await chat.ask("ann", "!mimic me")).startswith("Imitating ann: ")
    assert (await chat.ask("mod", "!confirm")).startswith("Erased 1 message")
    assert await chat.learned() == [HALVES["ann"]]


@on_networks
async def test_a_reply_picks_the_sentence_and_its_post_is_deleted(chat, spoken):
    post = await chat.stage.last_post()
    await chat.tell("bob", "owls hunt late")
    assert await chat.ask("bob", "!seed owls") == "owls hunt late"
    for command in ("!why", "!forget that"):
        assert "Only a moderator" in await chat.ask("ann", command, reply_to=post)
    assert "!forget that" in await chat.ask("mod", "!forget", reply_to=post)
    assert "came from 2 messages" in await chat.ask("mod", "!why", reply_to=post)
    assert await chat.confirmed("!forget that", reply_to=post) == "Erased 2 messages, and deleted my post."
    assert await chat.learned() == ["owls hunt late"]
    assert not await chat.stage.exists(post)


@everywhere
async def test_lists_take_several_and_wildcards(chat):
    await chat.start_learning()
    assert "Blocked 3 words" in await chat.ask("mod", "!block lol*, foo,bar")
    for text in ("lolol that", "foo alone", "a bar", "food and trolls"):
        await chat.tell("ann", text)
    await chat.tell("bob", "buy coins")
    assert await chat.learned() == ["buy coins", "food and trolls"]
    assert await chat.confirmed("!forget user @ann @bob") == "Erased 2 messages."


@everywhere
async def test_names_cooldown_and_every(chat):
    await chat.start_learning()
    await chat.tell("ann", "owls hunt late")
    assert await chat.ask("mod", "!set names Goose, gander") == "names is now Goose, gander."
    assert await chat.ask("ann", "gander, owls?") == "owls hunt late"
    await chat.confirmed("!forget last 1h")
    await chat.tell("ann", "owls hunt late")

    assert await chat.ask("mod", "!set every 6h") == "every is now 6h."
    assert await chat.wait(6 * 3_600) == ["owls hunt late"]
    assert await chat.wait(12 * 3_600) == []
    assert "cooldown" in await chat.ask("mod", "!set chance 100%")
    assert await chat.ask("mod", "!set cooldown 0s") == "cooldown is now 0s."
    for text in ("any owls about", "more owls please"):
        assert "owls" in await chat.ask("bob", text)
    assert "takes a span" in await chat.ask("mod", "!set cooldown soon")


@on_servers
async def test_a_raid_takes_two_commands(chat):
    other = await chat.open_channel("lounge")
    for channel in (chat, other):
        await channel.start_learning()
        for person, text in [("ann", "buy goose coins"), ("bob", "goose coins here"), ("mod", "calm down")]:
            await channel.tell(person, text)
    for command in ("!forget word goose server", "!set length 9 server", "!backfill server"):
        assert "Only a moderator" in await chat.ask("ann", command)
    question = await chat.ask("mod", "!forget user @ann @bob server")
    assert "4 messages" in question
    assert "#lounge (2)" in question
    assert await chat.ask("mod", "!confirm") == "Erased 4 messages from 2 channels."
    assert await chat.learned() == await other.learned() == ["calm down"]

    assert await chat.ask("mod", "!set length 9 server") == "length is now 9 across the server."
    assert "length: 9 (server)" in await other.ask("ann", "!settings")


@on_servers
async def test_backfill_reads_each_learning_channel(chat):
    other, quiet = await chat.open_channel("lounge"), await chat.open_channel("quiet")
    for channel in (chat, other, quiet):
        await channel.tell("ann", "said long ago")
    for channel in (chat, other):
        await channel.start_learning()
    await chat.stage.post("mod", "!backfill server")
    await until(lambda: not chat.stage.engine.runtime.background)
    assert [await one.learned() for one in (chat, other, quiet)] == [["said long ago"], ["said long ago"], []]


@without_servers
async def test_the_server_scope_is_refused_where_there_is_no_server(chat, spoken):
    for command in (
        "!forget word goose",
        "!forget last 1h",
        "!forget user @ann",
        "!set length 9",
        "!backfill",
        "!settings",
        "!stats",
    ):
        assert "not part of a server" in await chat.ask("mod", f"{command} server")
    assert "nothing to confirm" in await chat.ask("mod", "!confirm")


@on_networks
async def test_a_playground_talks_from_its_source_until_the_source_ends_it(chat):
    bots = await chat.open_channel("bots")
    await chat.start_learning()
    await chat.tell("ann", "owls hunt late")
    assert "Only a moderator" in await bots.ask("ann", f"!set source {chat.stage.mention}")
    assert "no such channel" in await bots.ask("mod", "!set source nowhere")
    assert "not learned anything" in await bots.ask("bob", "!say")
    assert (await bots.confirmed(f"!set source {chat.stage.mention}")).startswith("source is now")
    [notice] = await chat.stage.heard()
    assert "!unshare" in notice
    assert await bots.ask("bob", "!say") == "owls hunt late"

    assert "Only a moderator" in await chat.ask("ann", "!unshare")
    assert await chat.ask("mod", "!unshare") == "Stopped sharing with 1 channel."
    assert "ended the sharing" in (await bots.stage.heard())[0]
    assert "not learned anything" in await bots.ask("bob", "!say")


@on_networks
async def test_a_reply_means_that_message_or_its_author(chat):
    await chat.start_learning()
    await chat.tell("ann", "owls hunt late")
    first, second, _ = [await chat.tell("bob", f"buy {what}") for what in ("coins", "gold", "stamps")]
    assert "1 message by bob" in await chat.ask("mod", "!forget that", reply_to=first)
    assert await chat.ask("mod", "!confirm") == "Erased 1 message."
    assert await chat.learned() == ["buy gold", "buy stamps", "owls hunt late"]
    # The first is no longer held, so the platform has to say whose it is.
    assert await chat.ask("mod", "!ignore", reply_to=first) == "Ignoring bob here."
    await chat.tell("bob", "buy more")
    assert await chat.confirmed("!forget user", reply_to=second) == "Erased 2 messages."
    assert await chat.ask("mod", "!unignore", reply_to=second) == "No longer ignoring bob here."
    assert await chat.learned() == ["owls hunt late"]


@pytest.mark.parametrize("chat", [*NETWORKS, "space_matrix"], indirect=True)
async def test_a_ban_takes_the_raiders_lines(chat, spoken):
    await chat.stage.ban("bob")
    assert await chat.learned() == [HALVES["ann"]]
    assert await chat.stage.heard() == []


@everywhere
async def test_forget_word_takes_a_list(chat, spoken):
    await chat.tell("ann", "well, well")
    await chat.tell("ann", "all is well")
    assert await chat.confirmed('!forget word goose, barn, "well, well"') == "Erased 2 messages."
    assert await chat.learned() == ["all is well", HALVES["bob"]]


@on_servers
async def test_a_reply_can_cover_the_server(chat):
    other = await chat.open_channel("lounge")
    for channel in (other, chat):
        await channel.start_learning()
        spam = await channel.tell("bob", "buy coins")
    assert await chat.ask("mod", "!ignore server", reply_to=spam) == "Ignoring bob across the server."
    assert await chat.confirmed("!forget user server", reply_to=spam) == "Erased 2 messages from 2 channels."
    for text in ("!seed coins", "buy gold"):
        await other.tell("bob", text)
    for text in ("owls hunt", "geese sleep"):
        await other.tell("ann", text)
    assert await chat.confirmed("!forget word owls, geese server") == "Erased 2 messages from 1 channel."


@on_servers
async def test_the_servers_settings_and_stats(chat, spoken):
    other = await chat.open_channel("lounge")
    await other.start_learning()
    await other.tell("ann", "owls hunt late")
    await chat.ask("mod", "!set length 9 server")
    await chat.ask("mod", "!set length 12")
    settings = await chat.ask("mod", "!settings server")
    assert "length: 9 (server), and set separately in 1 channel\norder: 2 (default)\n" in settings
    assert await chat.ask("mod", "!stats server") == (
        "I know 3 messages on this server, in 2 channels: #general (2), #lounge (1).\n"
        "Learning is on in 2 channels."
    )
    assert "not both" in await chat.ask("mod", "!stats @ann server")
    for command in ("!settings server", "!stats server"):
        assert "manages this server" in await chat.ask("ann", command)


@pytest.mark.parametrize("chat", [*NETWORKS, "space_matrix"], indirect=True)
async def test_a_playground_talks_from_several_sources(chat):
    memes, bots = await chat.open_channel("memes"), await chat.open_channel("bots")
    for channel, person, text in [(chat, "ann", "owls hunt late"), (memes, "bob", "geese sleep early")]:
        await channel.start_learning()
        await channel.tell(person, text)
    answer = await bots.confirmed(f"!set source {chat.stage.mention} {memes.stage.mention}")
    assert re.fullmatch(r"source is now .+ and .+\.", answer)
    for channel in (chat, memes):
        [notice] = await channel.stage.heard()
        assert "!unshare" in notice
    assert await bots.ask("bob", "!seed owls") == "owls hunt late"
    assert await bots.ask("bob", "!mimic me") == "Imitating bob: geese sleep early"
    assert await bots.ask("ann", "backtalk, any geese?") == "geese sleep early"
    assert "1. bob" in await bots.ask("mod", "!why")
    assert "2 sources, which have 2 messages" in await bots.ask("bob", "!stats")
    assert (await bots.confirmed("!forget that")).startswith("Erased 1 message")
    assert (await chat.learned(), await memes.learned()) == (["owls hunt late"], [])

    await memes.tell("bob", "geese sleep early")
    assert await chat.ask("mod", "!unshare") == "Stopped sharing with 1 channel."
    assert "ended the sharing" in (await bots.stage.heard())[0]
    assert "don't know the word" in await bots.ask("bob", "!seed owls")
    assert await bots.ask("bob", "!say") == "geese sleep early"


@on_servers
async def test_sources_can_be_typed_by_name(chat):
    memes, bots = await chat.open_channel("off-topic"), await chat.open_channel("bots")
    for channel in (chat, memes):
        await channel.start_learning()
    assert await bots.confirmed("!set source #general #off-topic") == "source is now #general and #off-topic."
