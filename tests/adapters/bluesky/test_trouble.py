"""Servers that refuse, fall silent, or send faster than the bot learns."""

import asyncio
from datetime import timedelta
from time import time

import pytest
from aiohttp import ClientSession, web

from backtalk.learning import learner
from backtalk_adapters.bluesky import jetstream, person, settings
from backtalk_adapters.bluesky.appview import AppView
from backtalk_adapters.bluesky.web import UnavailableError, Web
from tests.adapters.bluesky.network import NEW, LocalBluesky, did, refusal
from tests.waiting import until

ANN = "ann.test"
PACKAGE = "backtalk_adapters.bluesky"


@pytest.fixture
def learning(monkeypatch):
    """Learning stands still while this event is clear."""
    allowed = asyncio.Event()
    allowed.set()

    async def learn(*arguments, learn=learner.learn, **options):
        await allowed.wait()
        return await learn(*arguments, **options)

    monkeypatch.setattr(learner, "learn", learn)
    return allowed


@pytest.mark.parametrize("failure", [403, 404, 408, 200, "InvalidRequest", "ExpiredToken"])
async def test_one_odd_answer_neither_ends_nor_erases_anything(reader, network, caplog, failure):
    network.post("first")
    async with reader.running(people=[ANN]):
        await reader.texts(ANN)
    network.failures = [failure if isinstance(failure, int) else refusal(failure)]
    async with reader.running(people=[ANN]):
        assert [record.text for record in await reader.records(ANN)] == ["first"]
    assert "Leaving out" not in caplog.text


@pytest.mark.parametrize("broken", ["getProfile", "listRecords", did("ann")])
async def test_someone_who_cannot_be_looked_up_is_still_followed(reader, network, monkeypatch, broken):
    monkeypatch.setattr(f"{PACKAGE}.web.PAUSES", ())
    regret = network.post("a regret")
    network.post("first")
    async with reader.running(people=[ANN]):
        await reader.texts(ANN)
    network.broken[broken] = 400
    async with reader.running(people=[ANN]):
        network.delete(regret)
        network.post("second")
        assert await reader.texts(ANN) == ["first", "second"]


async def test_someone_new_waits_until_their_preference_can_be_read(reader, network, monkeypatch):
    monkeypatch.setattr(f"{PACKAGE}.web.PAUSES", ())
    monkeypatch.setattr(person, "AFTER_TROUBLE", timedelta(0))
    network.broken["listRecords"] = 502
    network.post("first")
    async with reader.running(people=[ANN]):
        assert await reader.texts(ANN) == []
        network.broken.clear()
        await until(lambda: reader.records(ANN))


async def test_a_language_waits_for_the_appview_and_loses_nothing(reader, network, monkeypatch):
    monkeypatch.setattr(f"{PACKAGE}.web.PAUSES", ())
    network.broken["getProfiles"] = 503
    async with reader.running():
        network.post("first")
        await until(lambda: not reader.engine.adapter.connected)
        assert not await reader.records()
        network.broken.clear()
        assert await reader.texts() == ["first"]


@pytest.mark.parametrize("status", [429, 200])
async def test_no_request_is_made_once_the_rate_limit_is_spent(network, monkeypatch, status):
    monkeypatch.setattr(f"{PACKAGE}.web.PAUSES", [0])
    spent = {"RateLimit-Remaining": "0", "RateLimit-Reset": str(round(time() + 300))}
    headers = {"Retry-After": "300"} if status == 429 else spent
    network.failures = [web.json_response({"profiles": []}, status=status, headers=headers)]
    async with ClientSession() as session:
        appview = AppView(Web(session), network.variables["BACKTALK_BLUESKY_API"])
        if status == 200:
            await appview.readable([did("ann")])
        with pytest.raises(UnavailableError, match="rate limit"):
            await appview.readable([did("ann")])
    assert len(network.requests) == 1


async def test_a_silent_stream_is_left(reader, network, monkeypatch):
    monkeypatch.setattr(f"{PACKAGE}.adapter.SILENCE_OF_ALL", 0.2)
    async with reader.running():
        await until(lambda: len(network.subscriptions) > 1)


async def test_with_no_stream_set_it_moves_to_another_host(reader, network, monkeypatch):
    monkeypatch.setattr(f"{PACKAGE}.adapter.SILENCE_OF_ALL", 1)
    async with LocalBluesky() as refusing, LocalBluesky() as other:
        streams = [one.variables["BACKTALK_BLUESKY_STREAM"] for one in (refusing, network, other)]
        monkeypatch.setattr(settings, "STREAMS", streams)
        monkeypatch.delenv("BACKTALK_BLUESKY_STREAM")
        refusing.broken["subscribe"] = 403
        async with reader.running():
            regret = network.post("a regret")
            assert await reader.texts() == ["a regret"]
            other.now = network.now - 2_000_000  # It saw the deletion earlier than this one saw the post.
            other.delete(regret)
            other.now = network.now = network.now + 1_000
            other.post("from the other host")
            network.now = other.now
            assert await reader.texts() == ["from the other host"]


async def test_it_resumes_by_number_on_both_endpoints(reader, network):
    async with reader.running():
        network.post("one")
        await reader.texts()
    network.now -= 5_000  # The times of events are not quite in order.
    network.post("two")
    network.now += 5_000
    network.post("three")
    async with reader.running():
        assert await reader.texts() == ["one", "three", "two"]
    assert [query.get("cursor") for query in network.subscriptions] == [None, "1"]


@pytest.mark.parametrize("network", [NEW], indirect=True)
@pytest.mark.parametrize("mishap", ["expired", "renumbered"])
async def test_a_number_that_no_longer_holds_gives_way_to_the_time(reader, network, mishap):
    async with reader.running():
        network.post("one")
        regret = network.post("a regret")
        await reader.texts()
    network.now += 20_000_000
    network.delete(regret)
    network.post("two")
    if mishap == "expired":
        network.oldest_sequence = 3
    else:
        del network.log[:2]
        for event in network.log:
            event["cursor"] -= 2
    async with reader.running():
        assert await reader.texts() == ["one", "two"]


async def test_pings_are_answered_while_learning_is_slow(reader, network, learning):
    async with reader.running():
        learning.clear()
        network.post("first")
        await until(lambda: reader.engine._lanes.workers)
        await network.ping()
        await until(lambda: network.pongs)
        learning.set()


async def test_a_backlog_is_read_in_parts_on_both_endpoints(reader, network, monkeypatch, caplog):
    monkeypatch.setattr(jetstream, "BUFFER_BYTES", 20_000)
    async with reader.running():
        posts = [f"goose {number}" for number in range(500)]
        for post in posts:
            network.post(post)
        assert await reader.texts() == sorted(posts)
    assert len(network.subscriptions) > 2
    assert "Trying again" not in caplog.text
