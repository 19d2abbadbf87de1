"""Nothing is sent to a room, or told of it, before its state is known."""

import asyncio

import pytest
from aiohttp import web

from backtalk import BacktalkError, Channel, Joined, Reply
from tests.adapters.matrix.synapse import ENCRYPTION
from tests.waiting import until


def without_state(sync):
    """As Continuwuity and Tuwunel answer after a restart."""
    joined = sync.get("rooms", {}).get("join", {})
    for room_id, room in list(joined.items()):
        room["state"]["events"] = []
        if not room["timeline"]["events"]:
            del joined[room_id]


def kinds_sent(proxy):
    return [path.split("/")[-2] for path, _ in proxy.requests if "/send/" in path]


@pytest.fixture
async def quiet(proxy, stage):
    """The bot is down, and its next sync will not say that its room is encrypted."""
    await stage.enter(initial_state=[ENCRYPTION], name="Bakery")
    await stage.settle()
    await stage.stop()
    proxy.rewrites["/sync"] = without_state
    proxy.requests.clear()
    return stage


@pytest.mark.parametrize("missed", [False, True])
async def test_a_room_that_the_sync_says_nothing_of_is_still_encrypted(quiet, proxy, missed):
    if missed:
        quiet.synapse.mod.say(quiet.room, "while it was down")
    await quiet.start()
    assert not (await quiet.saw(Joined)).invited
    await quiet.post("mod", "!seed zzz")
    assert kinds_sent(proxy) == ["m.room.encrypted"]
    assert {(one.channel.name, one.channel.encrypted) for one in quiet.engine.seen} == {("Bakery", True)}


async def test_posts_that_come_before_the_first_sync_wait_for_the_state(quiet, proxy):
    message, channel = await quiet.last_post(), Channel(key=quiet.key)
    starting = asyncio.create_task(quiet.start())
    await asyncio.sleep(0)
    adapter = quiet.engine.adapter
    assert not adapter.connected
    post, _, found = await asyncio.gather(
        adapter.send(Reply(channel=channel, text="a reminder")),
        adapter.react(channel, message, "👍"),
        adapter.find_channel(channel, "bakery"),
    )
    await starting
    await adapter.edit(post, Reply(channel=channel, text="a changed reminder"))
    assert found.encrypted
    assert kinds_sent(proxy) == ["m.room.encrypted"] * 3
    assert (await adapter.fetch(channel, post)).text == "a changed reminder"


async def test_without_the_state_nothing_is_sent_and_nothing_is_lost(quiet, proxy, caplog):
    missed = quiet.synapse.mod.say(quiet.room, "while it was down")
    proxy.answers["/state"] = lambda _: web.json_response({"errcode": "M_UNKNOWN"}, status=403)
    await quiet.start()
    with pytest.raises(BacktalkError):
        await quiet.engine.adapter.send(Reply(channel=Channel(key=quiet.key), text="a reminder"))
    await until(lambda: "tries it again" in caplog.text)
    assert kinds_sent(proxy) == quiet.engine.seen == []
    await quiet.stop()
    proxy.answers.clear()
    await quiet.start()
    await quiet.handled(missed)


async def test_encryption_that_no_sync_has_told_of_yet_counts(proxy, stage):
    await stage.enter()
    other = await stage.open_channel("Bakery")
    proxy.rewrites["/sync"] = lambda sync: sync.pop("rooms", None)
    proxy.requests.clear()
    for room in (stage.room, other.room):
        stage.synapse.mod.set_state(room, "m.room.encryption", ENCRYPTION["content"])
    await stage.engine.adapter.send(Reply(channel=Channel(key=stage.key), text="a reminder"))
    assert kinds_sent(proxy) == ["m.room.encrypted"]
    assert (await stage.engine.adapter.find_channel(Channel(key=stage.key), "Bakery")).encrypted
