"""`backtalk discord` as its own process, over real HTTP and a real WebSocket."""

import asyncio
import logging
import sys
from urllib.error import HTTPError
from urllib.request import urlopen

import discord
import pytest
from yarl import URL

from backtalk import BacktalkError, Channel, Context, Engine, MemberJoined, listen
from backtalk.testing import running
from backtalk_adapters.discord import DiscordAdapter
from backtalk_adapters.discord.login import pause_before_start
from tests.adapters.discord.local_gateway import GLOBAL_LIMIT, TOKEN, local_discord, old_guild
from tests.servers import free_port
from tests.waiting import until


@pytest.fixture
async def world(store, backtalk_config, monkeypatch):
    monkeypatch.setenv("BACKTALK_DATA_DIR", str(backtalk_config.data_dir))
    async with local_discord() as stand_in:
        yield stand_in


def teahouse(world, **options):
    guild = old_guild(world.env, "Teahouse", **options)
    role = guild.create_role("moderators", permissions=discord.Permissions(manage_messages=True))
    mod = guild.add_member(world.env.create_user("mod"), roles=[role])
    return guild, guild.create_text_channel("general"), mod


async def ask(world, person, channel, text):
    world.backend.advance_clock(3)
    asked = await person.send(channel, text)
    await until(lambda: channel.last_message.id != asked.id)
    return channel.last_message.content


async def stored(store, channel, condition):
    room = await store.room(Channel(key=f"discord:{channel.id}"))
    async with asyncio.timeout(60):
        while True:
            await room.refresh()
            if condition(room, dict(await room.top_words(50))):
                return
            await asyncio.sleep(0.02)


async def is_healthy(port):
    def probe():
        try:
            return urlopen(f"http://127.0.0.1:{port}/health", timeout=30).status == 200
        except HTTPError:
            return False

    return await asyncio.to_thread(probe)


async def test_it_learns_and_answers_through_a_resumed_and_a_new_session(world, store):
    _, general, mod = teahouse(world)
    left, elsewhere, its_mod = teahouse(world)
    port = free_port()
    process = await world.run("discord", BACKTALK_METRICS_PORT=str(port))
    await until(lambda: "Shard 0 is connected" in world.log())
    assert await is_healthy(port)
    assert "Learning is on" in await ask(world, mod, general, "!learn on")
    assert "Learning is on" in await ask(world, its_mod, elsewhere, "!learn on")
    deleted = await mod.send(general, "we bake rye bread")
    edited = await mod.send(general, "owls hunt late")
    assert await ask(world, mod, general, "!seed rye") == "we bake rye bread"

    await world.cut_off(resumable=True)
    await mod.send(general, "kettles sing loudly")
    async with asyncio.timeout(60):
        while await is_healthy(port):
            pass
    world.reachable.set()
    await until(lambda: world.resumes)
    answer = await mod.slash(general, "seed", words="kettles")
    assert (await until(lambda: answer.response and answer.response.content)) == "kettles sing loudly"
    assert await is_healthy(port)
    assert len(world.identified) == 1

    await world.cut_off(resumable=False)
    world.backend.advance_clock(1)
    await mod.delete(deleted)
    await mod.edit(edited, "owls sleep early")
    await mod.send(general, "teapots whistle")
    stale = await mod.send(general, "!say")
    world.backend.remove_guild(left.id)
    world.reachable.set()
    expected = {"owls", "sleep", "early", "kettles", "sing", "loudly", "teapots", "whistle"}
    await stored(store, general, lambda room, words: words.keys() == expected)
    await stored(store, elsewhere, lambda room, words: room.lost)
    assert len(world.identified) == 2

    process.terminate()
    assert await process.wait() == 0
    assert general.last_message.id == stale.id
    log = world.log()
    assert (
        f"client_id={world.backend.application_id}&scope=bot+applications.commands&permissions=274878008384"
        in log
    )
    assert not [
        secret for secret in (TOKEN, "rye", "kettles", "Traceback", "WARNING", "ERROR") if secret in log
    ]
    asked_for = discord.Intents._from_value(world.identified[0]["intents"])
    assert {name for name, on in asked_for if on} == {
        "guilds",
        "moderation",
        "guild_messages",
        "dm_messages",
        "guild_reactions",
        "dm_reactions",
        "message_content",
    }


async def test_a_process_serves_only_its_own_shards(world, store):
    _, mine, mod = teahouse(world, id=(1 << 40) + (1 << 22))
    other, theirs, _ = teahouse(world, id=1 << 40)
    room = await store.room(Channel(key=f"discord:{theirs.id}", server=str(other.id)))
    await room.set_learning(True)
    await world.run("discord", BACKTALK_DISCORD_SHARD_COUNT="2", BACKTALK_DISCORD_SHARDS="1")
    await until(lambda: "Shard 1 is connected" in world.log())
    assert "Learning is off" in await ask(world, mod, mine, "!stats")
    assert [login["shard"] for login in world.identified] == [[1, 2]]
    assert not world.backend.commands
    await room.refresh()
    assert room.lost is None


async def test_catching_up_keeps_to_the_rate_limit_and_lets_answers_and_news_go_first(world, store):
    guild, general, mod = teahouse(world)
    stored = [guild.create_text_channel(f"room-{number}") for number in range(120)]
    for channel in stored:
        room = await store.room(Channel(key=f"discord:{channel.id}", server=str(guild.id)))
        await room.set_learning(True)
        world.backend.create_message(channel.id, mod.id, "old news")
    for number in range(50):
        guild.create_text_channel(f"silent-{number}")
    world.backend.create_message(stored[60].id, mod.id, "the latest news")

    def read():
        return [
            int(path.split("/")[2])
            for method, path in world.requests
            if (method, path[-9:]) == ("GET", "/messages")
        ]

    await world.run("discord")
    await until(read)
    assert "Learning is off" in await ask(world, mod, general, "!stats")
    assert len(read()) < len(stored)
    await until(lambda: len(read()) >= len(stored))
    assert stored[60].id in read()[:4]
    assert set(read()) - {general.id} == {channel.id for channel in stored}
    assert world.busiest_second <= GLOBAL_LIMIT


async def test_a_wrong_token_is_one_sentence(world):
    process = await world.run("discord", BACKTALK_DISCORD_TOKEN="another.made.up.token")
    assert await process.wait() == 1
    [sentence] = [line for line in world.log().splitlines() if " INFO " not in line]
    assert "Reset Token" in sentence
    assert "made.up" not in sentence


async def test_a_crash_loop_does_not_spend_the_last_logins(world):
    world.logins_left = 30
    process = await world.run("discord")
    await until(lambda: "so I wait 720 seconds" in world.log())
    process.terminate()
    assert await process.wait() == 0
    assert not world.identified


@pytest.mark.parametrize("shards", [1, 16])
def test_a_day_of_crashes_leaves_logins_over(shards):
    remaining, seconds_left = 1000, 86_400
    assert pause_before_start(1000, remaining, seconds_left, shards) == 0
    while (seconds_left := seconds_left - 1 - pause_before_start(1000, remaining, seconds_left, shards)) > 0:
        remaining -= shards
    assert 10 <= remaining < 500


@pytest.fixture
def adapter(world, monkeypatch):
    """An adapter in this process, pointed at the stand-in."""
    monkeypatch.setenv("BACKTALK_DISCORD_TOKEN", TOKEN)
    monkeypatch.setattr(discord.http.Route, "BASE", f"http://{world.address}/api/v10")
    monkeypatch.setattr(discord.gateway.DiscordWebSocket, "DEFAULT_GATEWAY", URL(f"ws://{world.address}/"))
    return DiscordAdapter()


async def test_a_missing_intent_costs_no_login(world, adapter, store):
    world.application_flags = 0
    with pytest.raises(BacktalkError, match="turn on Message Content Intent"):
        await Engine(adapter, store, []).run()
    assert not world.identified


@listen
async def welcome(ctx: Context, event: MemberJoined) -> str:
    return f"Welcome, {event.user.name}."


async def test_a_plugin_that_needs_members_says_so_when_the_portal_has_them_off(world, adapter, store):
    with pytest.raises(BacktalkError, match="turn on Server Members Intent"):
        await Engine(adapter, store, [sys.modules[__name__]]).run()
    assert not world.identified


async def test_a_plugin_that_needs_members_gets_the_intent(world, adapter, store):
    world.application_flags |= discord.ApplicationFlags.gateway_guild_members_limited.flag
    async with running(Engine(adapter, store, [sys.modules[__name__]])):
        await until(lambda: world.identified)
    assert world.identified[0]["intents"] & discord.Intents.members.flag


@pytest.mark.parametrize(
    ("code", "fix"), [(4004, "Reset Token"), (4011, "more shards"), (4014, "Message Content Intent")]
)
async def test_the_gateways_refusals_name_their_fix(world, adapter, store, code, fix):
    world.close_code = code
    with pytest.raises(BacktalkError, match=fix):
        await Engine(adapter, store, []).run()


@pytest.mark.parametrize(("is_public", "verdict"), [(True, "turn off Public Bot"), (False, "only you")])
async def test_the_check_gives_the_invitation_and_says_who_can_use_it(world, adapter, is_public, verdict):
    world.is_public = is_public
    found = await adapter.check()
    assert f"client_id={world.backend.application_id}" in found
    assert verdict in found
    assert not world.identified


async def test_the_check_says_when_discord_is_out_of_reach(adapter, monkeypatch):
    monkeypatch.setattr(discord.http.Route, "BASE", f"http://127.0.0.1:{free_port()}")
    with pytest.raises(BacktalkError, match="cannot be reached"):
        await adapter.check()


@pytest.mark.parametrize(
    ("variables", "sentence"),
    [
        ({"TOKEN": ""}, "Set BACKTALK_DISCORD_TOKEN"),
        ({"TOKEN": "Bot made.up\nsecret"}, "the token alone"),
        ({"SHARDS": "0-1"}, "below BACKTALK_DISCORD_SHARD_COUNT"),
        ({"SHARDS": "2-4", "SHARD_COUNT": "4"}, "below BACKTALK_DISCORD_SHARD_COUNT"),
        ({"SHARDS": "3-1", "SHARD_COUNT": "4"}, "such as 4 or 0-3"),
    ],
)
def test_wrong_settings_are_named(monkeypatch, variables, sentence):
    for name, value in ({"TOKEN": TOKEN} | variables).items():
        monkeypatch.setenv(f"BACKTALK_DISCORD_{name}", value)
    with pytest.raises(BacktalkError, match=sentence) as refusal:
        DiscordAdapter()
    assert "made.up" not in str(refusal.value)


def test_the_librarys_log_quotes_nothing(monkeypatch, caplog):
    monkeypatch.setenv("BACKTALK_DISCORD_TOKEN", TOKEN)
    caplog.set_level(logging.DEBUG)
    DiscordAdapter()
    logging.getLogger("discord.gateway").debug("WebSocket Event: %s", "rye bread")
    logging.getLogger("discord.shard").error("Shard %d failed", 3, exc_info=ValueError("rye bread"))
    assert "Shard 3 failed (ValueError)" in caplog.text
    assert "rye" not in caplog.text
