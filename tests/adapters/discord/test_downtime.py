"""Catching up after downtime, and telling a loss from an outage."""

from contextlib import nullcontext
from datetime import timedelta

import pytest
from discord.utils import time_snowflake

from backtalk import Channel, Store
from backtalk.config import Config
from backtalk.engine import lanes
from backtalk_adapters.discord import catchup, failures, history, servers
from backtalk_bots.importing import import_paths
from tests.adapters.archives.samples import discord_json, discord_post, json_lines
from tests.adapters.discord.stage import add_bot, open_stage, remove_bot
from tests.servers import RedisServer
from tests.waiting import until


async def test_it_catches_up_in_channels_and_threads_and_obeys_no_old_command(learning):
    stage = learning
    old_thread, doomed = stage.thread(stage.general), stage.thread(stage.general)
    deleted = await stage.ann.send(stage.general, "deleted meanwhile")
    edited = await stage.ann.send(stage.general, "I like cats")
    await stage.ann.send(old_thread, "kept in a thread")
    threaded = await stage.ann.send(old_thread, "deleted in a thread")
    await stage.say(stage.ann, "gone with its thread", doomed)
    async with stage.downtime():
        await stage.ann.delete(deleted)
        await stage.ann.delete(threaded)
        await stage.ann.edit(edited, "I like dogs")
        stage.backend.edit_channel(old_thread.id, {}, thread_metadata={"archived": True})
        stage.backend.delete_channel(doomed.id)
        await stage.bob.send(stage.thread(stage.general), "a new thread")
        await stage.bob.send(stage.thread(stage.general, private=True), "a private thread")
        for text in ("!forget", "!confirm", "backtalk, hello"):
            await stage.mod.send(stage.general, text)
    assert await stage.learned() == ["I like dogs", "a new thread", "hello", "kept in a thread"]
    assert await stage.heard() == []


async def test_it_catches_up_only_from_when_learning_began(stage):
    await stage.say(stage.ann, "before consent")
    await stage.say(stage.mod, "!learn on")
    async with stage.downtime():
        await stage.ann.send(stage.general, "after consent")
    assert await stage.learned() == ["after consent"]


async def test_it_is_bounded_and_infers_nothing_beyond_what_it_read(learning, monkeypatch):
    stage = learning
    monkeypatch.setattr(catchup, "MOST_MISSED", 200)
    await stage.say(stage.ann, "out of reach")
    async with stage.downtime():
        stage.fill(stage.general, 350)
    learned = await stage.learned()
    assert len(learned) == 201
    assert "out of reach" in learned


async def test_an_empty_or_hidden_history_proves_nothing(learning):
    stage = learning
    await stage.say(stage.ann, "we bake rye bread")
    async with stage.downtime():
        stage.backend.messages[stage.general.id].clear()
    async with stage.downtime():
        stage.overwrite(stage.general, stage.backend.bot_user.id, read_message_history=False)
    assert await stage.learned() == ["we bake rye bread"]


async def test_imported_messages_from_elsewhere_are_not_taken_for_deleted(learning, bot):
    stage, long_ago = learning, learning.env.now() - timedelta(days=400)
    other = stage.thread(stage.guild.create_text_channel("other"))
    await stage.say(stage.ann, "not for general", other)
    imported = [
        bot.message("numbered", id="9" * 18),
        bot.message("named", id="line-1"),
        bot.message("older than the channel", id=str(time_snowflake(long_ago)), time=long_ago),
        bot.message(
            "merged", id=str(stage.backend.snowflake()), channel=Channel(key="a:b", thread="elsewhere")
        ),
        bot.message(
            "threaded", id=str(stage.backend.snowflake()), channel=Channel(key="a:b", thread=str(other.id))
        ),
    ]
    await (await stage.room()).learn(imported, archive=True)
    async with stage.downtime():
        await stage.ann.send(other, "nor is this")
    assert await stage.learned() == sorted(message.text for message in imported)


@pytest.mark.parametrize("kind", ["JSON Lines", "another channel's export", "its own export"])
async def test_only_what_was_surely_posted_here_is_taken_for_deleted(learning, tmp_path, monkeypatch, kind):
    stage, file = learning, tmp_path / "history"
    monkeypatch.setattr("backtalk.clock.time", lambda: stage.env.now().timestamp())
    await stage.say(stage.ann, "kept")
    id, time = stage.backend.snowflake(), stage.env.now().isoformat()
    origin = str(stage.general.id) if kind == "its own export" else "20"
    file.write_text(
        json_lines({"id": id, "time": time, "text": "imported"})
        if kind == "JSON Lines"
        else discord_json(discord_post(id, "imported", timestamp=time), id=origin).replace(
            '"id": "1"', f'"id": "{stage.guild.id}"'
        )
    )
    stage.backend.advance_clock(60)
    await import_paths(stage.store, [file], stage.key, False)
    stage.backend.advance_clock(60)
    deleted = await stage.ann.send(stage.general, "deleted meanwhile")
    await stage.settle()
    assert await stage.learned() == ["deleted meanwhile", "imported", "kept"]
    async with stage.downtime():
        await stage.ann.delete(deleted)
    assert await stage.learned() == (["kept"] if kind == "its own export" else ["imported", "kept"])


async def test_messages_shed_by_a_full_queue_are_read_again(learning, monkeypatch, caplog):
    stage = learning
    monkeypatch.setattr(lanes, "CAPACITY", 60)
    stage.fill(stage.general, 150)
    await stage.settle()
    await stage.engine.recovered(Channel(key=stage.key))
    assert "shed" in caplog.text
    assert len(await stage.learned()) == 150


async def test_the_catch_up_waits_for_the_store(request, tmp_path):
    with RedisServer(tmp_path / "redis") as server:
        async with (
            await Store.open(Config(redis_url=server.url)) as store,
            open_stage(store, request) as stage,
        ):
            await stage.say(stage.mod, "!learn on")
            shard = stage.adapter.client.get_shard(0)
            await shard.disconnect()
            await stage.ann.send(stage.general, "missed twice")
            server.stop()
            await shard.connect()
            await until(lambda: stage.adapter.connected and not store.connection.up)
            server.start()
            await stage.settle()
            assert await stage.learned() == ["missed twice"]


async def lost(stage, *channels):
    await stage.settle()
    return [(await stage.room(channel)).lost is not None for channel in channels]


async def with_private_thread(stage):
    other = stage.guild.create_text_channel("other")
    private = stage.thread(other, private=True)
    for channel in (other, private):
        await stage.say(stage.mod, "!learn on", channel)
    stage.backend.edit_channel(private.id, {}, thread_metadata={"archived": True})
    return other, private


async def test_a_deleted_channel_is_lost_with_its_private_threads(learning):
    other, private = await with_private_thread(learning)
    learning.backend.delete_channel(other.id)
    assert await lost(learning, learning.general, other, private) == [False, True, True]


async def test_what_was_deleted_during_downtime_is_lost(learning):
    other, private = await with_private_thread(learning)
    async with learning.downtime():
        pass
    assert await lost(learning, learning.general, other, private) == [False, False, False]
    async with learning.downtime():
        learning.backend.delete_channel(other.id)
    assert await lost(learning, learning.general, other, private) == [False, True, True]


@pytest.mark.parametrize("while_down", [False, True])
async def test_a_deleted_channels_threads_are_kept_as_long_as_it_is(learning, while_down):
    stage = learning
    await stage.say(stage.ann, "said in a thread", stage.thread(stage.general))
    async with stage.downtime() if while_down else nullcontext():
        stage.backend.delete_channel(stage.general.id)
    assert await lost(stage, stage.general) == [True]
    assert await stage.learned() == ["said in a thread"]


async def test_a_change_in_one_server_looks_at_no_other(learning, monkeypatch):
    stage, looked_at = learning, []
    elsewhere = Channel(key="discord:5", server="6")
    await (await stage.store.room(elsewhere)).set_learning(True)
    channels = stage.engine.channels

    async def watched(*arguments):
        looked_at.extend(found := await channels(*arguments))
        return found

    monkeypatch.setattr(stage.engine, "channels", watched)
    add_bot(stage, stage.backend.guilds[stage.guild.id])
    stage.backend.delete_channel(stage.general.id)
    assert await lost(stage, stage.general) == [True]
    assert {channel.key for channel in looked_at} == {stage.key}


async def test_a_deleted_private_thread_is_lost(learning):
    other, private = await with_private_thread(learning)
    learning.backend.delete_channel(private.id)
    assert await lost(learning, other, private) == [False, True]


async def test_coming_back_calls_off_a_loss(learning):
    channels = (learning.general, *await with_private_thread(learning))
    guild = remove_bot(learning)
    assert await lost(learning, *channels) == [True] * 3
    add_bot(learning, guild)
    assert await lost(learning, *channels) == [False] * 3


async def test_removal_and_return_are_noticed_after_downtime(learning):
    async with learning.downtime():
        guild = remove_bot(learning)
    assert await lost(learning, learning.general) == [True]
    async with learning.downtime():
        add_bot(learning, guild)
    assert await lost(learning, learning.general) == [False]


async def test_a_hidden_channel_is_lost_until_it_is_shown_again(learning):
    stage, me = learning, learning.backend.bot_user.id
    stage.overwrite(stage.general, me, view_channel=False)
    assert await lost(stage, stage.general) == [True]
    stage.backend.create_message(stage.general.id, stage.ann.id, "said unseen", broadcast=False)
    stage.overwrite(stage.general, me, view_channel=True)
    assert await lost(stage, stage.general) == [False]
    assert await stage.learned() == ["said unseen"]


async def test_an_outage_is_no_loss_and_is_caught_up(learning):
    stage = learning
    guild = stage.backend.guilds[stage.guild.id]
    stage.backend.emit("GUILD_DELETE", {"id": str(guild.id), "unavailable": True})
    stage.adapter.client.dispatch("shard_ready", 0)
    assert await lost(stage, stage.general) == [False]
    stage.backend.create_message(stage.general.id, stage.ann.id, "during the outage", broadcast=False)
    add_bot(stage, guild)
    await stage.settle()
    assert await stage.learned() == ["during the outage"]


async def test_a_failed_request_is_no_loss(learning):
    _, private = await with_private_thread(learning)
    async with learning.downtime():
        learning.env.inject_error("GET", f"/channels/{private.id}", status=503)
    assert await lost(learning, private) == [False]


async def test_an_import_from_a_server_that_the_bot_never_joined_is_left_alone(stage):
    async with stage.downtime():
        for channel in (
            Channel(key="discord:5", server="6"),
            Channel(key="discord:7"),
            Channel(key="discord:x"),
        ):
            await (await stage.store.room(channel)).set_learning(True)
    assert len(await stage.engine.channels()) == 3


async def test_a_request_made_during_an_outage_is_obeyed_wherever_it_was_made(learning):
    stage, other = learning, await learning.open_channel("other")
    await stage.say(stage.ann, "we bake rye bread")
    stage.backend.emit("GUILD_DELETE", {"id": str(stage.guild.id), "unavailable": True})
    await stage.settle()
    stage.backend.create_message(other.general.id, stage.ann.id, "!forget me", broadcast=False)
    add_bot(stage, stage.backend.guilds[stage.guild.id])
    await stage.settle()
    assert await stage.learned() == []


async def test_what_could_not_be_read_is_read_after_the_next_restart(learning, monkeypatch):
    stage, other = learning, await learning.open_channel("other")
    monkeypatch.setattr(failures, "PAUSES", ())
    monkeypatch.setattr(servers, "utcnow", stage.env.now)
    await stage.say(stage.ann, "we bake rye bread")
    async with stage.downtime():
        await stage.ann.send(other.general, "!forget me")
        stage.env.inject_error("GET", f"/channels/{other.general.id}/messages", status=503)
    stage.pass_time(600)
    await stage.adapter.client._servers.note_progress([0])
    assert await stage.learned() == ["we bake rye bread"]
    async with stage.downtime():
        pass
    assert await stage.learned() == []


async def test_a_channel_deleted_during_the_catch_up_keeps_its_threads_too(learning, monkeypatch):
    stage, thread, read = learning, learning.thread(learning.general), history._page
    await stage.say(stage.ann, "said in a thread", thread)

    async def read_and_delete(channel, before):
        page = await read(channel, before)
        stage.backend.delete_channel(stage.general.id)
        del stage.backend.channels[thread.id]
        return page

    async with stage.downtime():
        monkeypatch.setattr(history, "_page", read_and_delete)
    assert await lost(stage, stage.general) == [True]
    assert await stage.learned() == ["said in a thread"]
