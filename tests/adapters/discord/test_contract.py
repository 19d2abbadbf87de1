"""Replies, reactions, notifying, links and the rest of what plugins ask of the adapter."""

import asyncio
from datetime import timedelta

import pytest

from backtalk import BacktalkError, Channel, Reply, User
from backtalk.events import Message, Reacted
from backtalk_adapters.discord import DiscordAdapter, servers
from tests.adapters.discord.stage import add_bot, here, remove_bot


async def test_a_reply_names_its_message_which_can_be_fetched(stage, events):
    first = await stage.post("ann", f"tea in {stage.mention}, @bob?")
    await stage.post("bob", "gladly", reply_to=first)
    assert [event.reply_to for event in events] == ["", first]
    fetched = await stage.adapter.fetch(here(stage), first)
    assert (fetched.author.name, fetched.text) == ("ann", "tea in #general, bob?")
    await stage.delete("ann", first)
    assert [await stage.adapter.fetch(here(stage), id) for id in (first, "line-1")] == [None, None]


async def test_reactions_go_both_ways(stage, events):
    posted = await stage.post("ann", "tea?")
    cup = stage.backend.create_emoji(stage.guild.id, "cup", stage.ann.id)
    await stage.react("bob", posted, "👍")
    await stage.react("bob", posted, f"cup:{cup.id}")
    for emoji in ("🍵", ":cup:"):
        await stage.adapter.react(here(stage), posted, emoji)
    await stage.settle()
    assert await stage.reactions(posted) == [f"cup:{cup.id}", "🍵"]
    assert [(one.message_id, one.emoji, one.author.bot) for one in events if isinstance(one, Reacted)] == [
        (posted, "👍", False),
        (posted, ":cup:", False),
        (posted, "🍵", True),
        (posted, ":cup:", True),
    ]
    with pytest.raises(BacktalkError, match="no emoji"):
        await stage.adapter.react(here(stage), posted, ":mug:")
    stage.overwrite(stage.general, stage.backend.bot_user.id, add_reactions=False)
    with pytest.raises(BacktalkError, match="Add Reactions"):
        await stage.adapter.react(here(stage), posted, "👍")


@pytest.mark.parametrize("generated", [False, True])
async def test_it_notifies_one_person_whatever_the_text_holds(stage, generated):
    asked = await stage.post("bob", "remind her")
    text = f"@everyone {stage.bob.mention} {stage.moderators.mention} " + "tea " * 600
    ann = User(id=stage.user_id("ann"))
    await stage.adapter.send(Reply(channel=here(stage), text=text, to=asked, notify=ann, generated=generated))
    assert (await stage.heard(notifying="ann"))[0].startswith("@ann @everyone")


async def test_an_unasked_post_waits_for_the_server_after_a_restart(stage):
    await stage.stop()
    starting = asyncio.create_task(stage.start())
    await asyncio.sleep(0)
    assert not stage.adapter.connected
    posted = await stage.engine.runtime.bot.post(here(stage), "Tea time")
    await starting
    assert (await stage.heard(), await stage.last_post()) == (["Tea time"], posted)


async def test_it_deletes_its_own_posts_and_no_others(stage):
    theirs = await stage.post("ann", "!stats")
    typed = await stage.last_post()
    await stage.slash(stage.ann, "stats")
    slashed = await stage.last_post()
    for id in (typed, slashed, typed):
        await stage.adapter.delete_post(here(stage), id)
        assert not await stage.exists(id)
    with pytest.raises(BacktalkError, match="not mine"):
        await stage.adapter.delete_post(here(stage), theirs)


async def test_a_link_to_a_message_stays_a_link_without_a_preview(stage):
    thread = stage.thread(stage.general)
    message = await stage.ann.send(thread, "aside")
    link = stage.adapter.link_to(here(stage, thread=str(thread.id)), str(message.id))
    assert link == message.jump_url
    await stage.adapter.send(Reply(channel=here(stage), text=f"1. a_b: {link}"))
    assert stage.sent()[-1].content == rf"1. a\_b: {link}"
    assert stage.env.http_requests[-1].json["flags"] == 4
    assert [stage.adapter.link_to(here(stage), id) for id in ("line-1", "12")] == ["", ""]


async def test_it_finds_visible_channels_of_the_same_server(stage):
    bots, hidden = (stage.guild.create_text_channel(name) for name in ("bots", "hidden"))
    stage.overwrite(hidden, stage.backend.bot_user.id, view_channel=False)
    foreign = stage.env.create_guild("Other").create_text_channel("foreign")
    link = f"https://discord.com/channels/{stage.guild.id}/{bots.id}"
    for text in ("bots", "#Bots", bots.mention, str(bots.id), f"discord:{bots.id}", link, f"{link}/123"):
        assert (await stage.adapter.find_channel(here(stage), text)).key == f"discord:{bots.id}"
    for text in ("hidden", hidden.mention, "foreign", foreign.mention, "9" * 18, "9" * 30, ""):
        assert await stage.adapter.find_channel(here(stage), text) is None


async def test_a_shared_name_is_refused_but_a_mention_is_exact(stage, events):
    twin = await stage.open_channel("general")
    with pytest.raises(BacktalkError, match="Several channels"):
        await stage.adapter.find_channel(here(stage), "#general")
    for meant in (stage, twin):
        await stage.post("ann", meant.mention)
        assert (await stage.adapter.find_channel(here(stage), events[-1].text)).key == meant.key


def test_each_channel_is_served_by_one_process(monkeypatch):
    monkeypatch.setenv("BACKTALK_DISCORD_TOKEN", "made.up")
    channels = [Channel(key="discord:1", server=str(shard << 22)) for shard in range(4)]
    channels.append(Channel(key="discord:2", direct=True))
    assert all(map(DiscordAdapter().serves, channels))
    monkeypatch.setenv("BACKTALK_DISCORD_SHARD_COUNT", "4")
    monkeypatch.setenv("BACKTALK_DISCORD_SHARDS", "1-2")
    assert list(map(DiscordAdapter().serves, channels)) == [False, True, True, False, False]


async def test_it_introduces_itself_once_each_time_that_it_joins(stage):
    me = stage.backend.bot_user.id
    stage.overwrite(stage.general, me, send_messages=False)
    lounge = await stage.open_channel("lounge")

    def join(guild):
        guild.members[me].joined_at = stage.env.now().isoformat()
        add_bot(stage, guild)

    join(remove_bot(stage))
    await stage.settle()
    assert "!learn on" in "".join(await lounge.heard())
    add_bot(stage, stage.backend.guilds[stage.guild.id])
    async with stage.downtime():
        pass
    assert len(stage.sent()) == 1
    async with stage.downtime():
        join(remove_bot(stage))
    assert len(await lounge.heard()) == 1


async def test_missed_requests_are_handed_over_in_order_even_where_nothing_is_learned(
    stage, events, monkeypatch
):
    thread, private = stage.thread(stage.general), stage.thread(stage.general, private=True)
    stage.pass_time(600)
    await stage.say(stage.mod, "!learn on", other := stage.guild.create_text_channel("other"))
    await stage.say(stage.ann, "!forget me", other)
    stage.pass_time(600)
    monkeypatch.setattr(servers, "utcnow", lambda: stage.env.now() - timedelta(seconds=1))
    await stage.adapter.client._servers.note_progress([0])
    async with stage.downtime():
        events.clear()
        for channel, text in [(thread, "!optout"), (stage.general, "!optin"), (private, "!forget me")]:
            await stage.bob.send(channel, text)
    missed = [one for one in events if isinstance(one, Message) and not one.author.bot]
    assert all(one.replayed for one in missed)
    assert [one.text for one in missed if one.channel.key == stage.key] == ["!optout", "!optin"]
    assert [one.text for one in missed if one.channel.key != stage.key] == ["!forget me"]


async def test_a_direct_message_can_be_fetched(stage, events):
    await stage.ann.send_dm("just between us")
    await stage.settle()
    sent = events[0]
    assert (await stage.adapter.fetch(sent.channel, sent.id)).text == "just between us"


async def test_a_fault_in_reading_an_event_is_logged_without_its_text(stage, monkeypatch, caplog):
    def choke(message, *_, **__):
        raise ValueError(message.content)

    with monkeypatch.context() as broken:
        broken.setattr("backtalk_adapters.discord.gateway.message_of", choke)
        await stage.post("ann", "private marmalade")
    assert "on_message failed with ValueError" in caplog.text
    assert len(stage.env.errors) == 1
    stage.env.raise_errors = lambda: None  # That one was meant.
    caplog.clear()
    assert "marmalade" not in caplog.text
    assert "!optout" in (await stage.say(stage.ann, "!privacy"))[0]


async def test_a_reaction_in_a_direct_message_is_heard(stage, events):
    await stage.ann.send_dm("just between us")
    await stage.settle()
    await stage.adapter.react(events[0].channel, events[0].id, "🍵")
    await stage.settle()
    [reacted] = [event for event in events if isinstance(event, Reacted)]
    assert (reacted.channel.direct, reacted.author.bot, reacted.emoji) == (True, True, "🍵")
