"""What is posted first, and what is dropped, when the homeserver limits the bot."""

import asyncio

import pytest
from aiohttp import web

from backtalk import Channel, Reply
from backtalk_adapters.matrix import waiting
from backtalk_adapters.matrix.waiting import Priority
from tests.waiting import until


@pytest.fixture
async def rooms(proxy, stage, synapse):
    """Two rooms, with Synapse letting the bot post once a second."""
    rooms = [await stage.open_channel(name) for name in ("Bakery", "Brewery")]
    limit = {"messages_per_second": 1, "burst_count": 1}
    synapse.admin.call("POST", f"/_synapse/admin/v1/users/{stage.account.id}/override_ratelimit", limit)
    return rooms


def reply(room, text, **manner):
    return Reply(channel=Channel(key=room.key), text=text, **manner)


async def queue(proxy, first, *others):
    """Start some posts, which are all waiting by the time that the homeserver takes any."""
    proxy.requests.clear()
    proxy.answers["/send/"] = lambda _: web.json_response({"retry_after_ms": 100}, status=429)
    tasks = [asyncio.create_task(first)]
    await until(lambda: len(proxy.sent_to("/send/")) > 1)
    tasks += map(asyncio.create_task, others)
    proxy.requests.clear()
    await until(lambda: len(proxy.sent_to("/send/")) > 1)
    return asyncio.gather(*tasks)


def posted(rooms):
    events = sorted((one for room in rooms for one in room.news()), key=lambda one: one["origin_server_ts"])
    return [event["content"]["body"] for event in events]


async def test_notices_and_erasures_go_first_and_chatter_last(rooms, stage, proxy):
    bot, (bakery, brewery) = stage.engine.adapter, rooms
    posts = await queue(
        proxy,
        bot.send(reply(bakery, "chatter", generated=True)),
        bot.send(reply(brewery, "first answer")),
        bot.send(reply(bakery, "second answer")),
        bot.send(reply(bakery, "erased", important=True)),
        bot.announce(reply(brewery, "notice")),
    )
    proxy.answers.clear()
    await posts
    assert posted(rooms) == ["erased", "notice", "first answer", "second answer", "chatter"]


async def test_stale_posts_are_dropped_without_a_word_but_never_an_erasures(rooms, stage, proxy, monkeypatch):
    for priority in (Priority.ANSWER, Priority.CHATTER):
        monkeypatch.setitem(waiting.PATIENCE, priority, 0.5)
    bot, (bakery, brewery) = stage.engine.adapter, rooms
    erasure = await queue(proxy, bot.send(reply(bakery, "erased", important=True)))
    assert await bot.send(reply(brewery, "chatter", generated=True)) == ""
    await brewery.post("ann", "!stats")
    proxy.answers.clear()
    await erasure
    assert posted(rooms) == ["erased"]


async def test_a_room_that_fails_does_not_hold_up_the_others(rooms, stage, proxy):
    bot, (bakery, brewery) = stage.engine.adapter, rooms
    notice = await queue(proxy, bot.announce(reply(bakery, "notice")))
    proxy.answers = {f"{bakery.room}/send/": lambda _: web.Response(status=503)}
    await bot.send(reply(brewery, "answer"))
    proxy.answers.clear()
    await notice
    assert posted(rooms) == ["answer", "notice"]
