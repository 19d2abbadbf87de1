"""A language's channel."""

import json
import logging
from datetime import timedelta

import pytest

from backtalk import BacktalkError, Message, User
from backtalk.learning import learner
from backtalk.privacy.scrubbing import AFTER_ERASURE, SCRUB
from backtalk.redis import keys
from backtalk.redis.scanning import matching_keys
from backtalk.upkeep.verify import verify
from backtalk_adapters.bluesky import feed, language
from tests.adapters.bluesky.network import NEW, POST, did, labelled
from tests.waiting import until


async def test_posts_edits_and_deletions_on_both_endpoints(reader, network):
    async with reader.running():
        kept, edited, deleted = map(network.post, ["geese are loud", "soup is cold", "i regret this"])
        network.repost(kept, "bob")
        unfit = network.post("a tame picture")
        network.post("colour me british", "bob", langs=["de", "en-GB"])
        network.post("gänse sind laut", langs=["de"])
        network.post("no language", langs=None)
        network.post("middle english", langs=["enm"])
        network.post("not for work", labels=labelled("porn"))
        assert len(await reader.texts()) == 5
        network.edit(edited, "soup is warm")
        network.edit(unfit, "a wild picture", labels=labelled("nudity"))
        network.delete(deleted)
        assert await reader.texts() == ["colour me british", "geese are loud", "soup is warm"]
    first = (await reader.records())[0]
    assert (first.id, first.author) == (kept, did("ann"))
    assert not await verify(await reader.room())


async def test_an_account_that_goes_is_unlearned_on_both_endpoints(reader, network):
    gone, troubled = ["deleted", "deactivated", "takendown", "suspended"], ["desynchronized", "throttled"]
    async with reader.running():
        for status in gone + troubled:
            network.post(f"soon {status}", status)
            network.set_status(status, status)
        await reader.texts()
        network.set_status("deactivated")
        network.post("back again", "deactivated")
        assert await reader.texts() == ["back again", "soon desynchronized", "soon throttled"]


async def test_a_post_can_be_deleted_and_written_anew(reader, network):
    async with reader.running():
        uri = network.post("a tpyo")
        network.delete(uri)
        network.post("a typo", uri=uri)
        assert await reader.texts() == ["a typo"]


async def test_no_post_is_obeyed_or_answered(reader, network, caplog):
    async with reader.running():
        network.post("geese are loud")
        for text in ["!forget me", "!confirm", "!optout", "!say", "!set keep 1", "backtalk, hello"]:
            network.post(text)
        assert await reader.texts() == ["backtalk, hello", "geese are loud"]
    assert not [record for record in caplog.records if record.levelno >= logging.WARNING]


async def test_what_does_not_fit_the_lexicon_is_passed_over_on_both_endpoints(reader, network):
    async with reader.running():
        network.log += ["", "{", "[]", "[" * 100_000, '{"payload": 1}', '{"$type": "error", "error": "No"}']
        network.log += [json.dumps({"did": did("ann"), "time_us": time, "commit": 1}) for time in (1, 10**30)]
        network.log.append(json.dumps({"did": did("ann"), "time_us": 10**30}))
        for fields in [{"langs": "en"}, {"facets": [1]}, {"labels": "porn"}]:
            network.post("malformed", **fields)
        for text in [None, 7, "long " * 1000, "half \ud83d pair"]:
            network.post(text)
        network.commit("ann", "create", POST, "a\nb", {"text": "odd key", "langs": ["en"]})
        network.post("still here")
        assert await reader.texts() == ["still here"]
    assert len(network.subscriptions) == 1


async def test_a_post_that_breaks_learning_does_not_stop_the_feed(reader, network, monkeypatch):
    async def learn(entry, messages, *rest, learn=learner.learn):
        assert all(message.text != "poison" for message in messages)
        await learn(entry, messages, *rest)

    monkeypatch.setattr(learner, "learn", learn)
    async with reader.running():
        for text in ["before", "poison", "after"]:
            network.post(text)
        assert await reader.texts() == ["after", "before"]


async def test_the_window_rolls_by_arrival_whatever_a_post_claims(reader, network):
    await (await reader.room()).set("keep", "2")
    async with reader.running():
        for text, claimed in [
            ("one", "2999-01-01T00:00:00Z"),
            ("two", "soon"),
            ("three", "1970-01-01T00:00:00Z"),
        ]:
            network.post(text, createdAt=claimed)
            texts = await reader.texts()
    assert texts == ["three", "two"]


async def test_the_operators_settings_outlive_a_restart(reader):
    async with reader.running():
        room = await reader.room()
        assert (room.learning, room.settings.keep) == (True, 100_000)
    await room.set("keep", "default")
    await room.set_learning(False)
    async with reader.running():
        room = await reader.room()
        assert (room.learning, room.settings.keep) == (False, 1_000_000)


async def test_the_first_window_erases_nothing_that_was_imported(reader, monkeypatch):
    monkeypatch.setattr(language.LanguageFeed, "keep", 2)
    room = await reader.room()
    old = [Message(channel=room.channel, id=f"m{n}", author=User(id="ann"), text="old") for n in range(3)]
    await room.learn(old, archive=True)
    async with reader.running():
        assert (await reader.room()).settings.keep == 1_000_000


@pytest.mark.parametrize("replays_everything", [False, True])
async def test_it_resumes_by_time_where_there_are_no_numbers(reader, network, replays_everything):
    network.has_sequence, network.replays_everything = False, replays_everything
    await (await reader.room()).set("keep", "3")
    async with reader.running():
        for text in ["rolled", "off", "one"]:
            network.post(text)
        uri = network.post("deleted while away")
        await reader.texts()
    cursor = network.now
    network.delete(uri)
    network.post("two")
    async with reader.running():
        await reader.texts()
        assert network.subscriptions[-1]["cursor"] == str(cursor)
        network.failures = [503]
        await network.hang_up()
        network.post("three")
        assert await reader.texts() == ["one", "three", "two"]
    assert (await reader.room()).chain.next_number <= 6


async def test_a_repeat_brings_back_nothing_that_was_unlearned(reader, network):
    async with reader.running():
        deleted, edited = network.post("deleted"), network.post("before")
        network.post("departed", "bob")
        posts = network.log[:]
        network.delete(deleted)
        network.edit(edited, "after")
        network.set_status("bob", "deleted")
        await reader.texts()
        network.log += posts
        network.post("the end")
        assert await reader.texts() == ["after", "the end"]


async def test_churn_leaves_nothing_behind(reader, network, store, monkeypatch):
    monkeypatch.setattr(feed, "TIDY_EVERY", timedelta(0))
    room = await reader.room()
    await room.set("keep", "20")
    await store.jobs.finish(SCRUB)

    async def entries_after_churn(people):
        for name in people:
            network.post("same words", name)
            network.edit(network.post("a draft", name), "same words", name)
            network.delete(network.post("a regret", name), name)
            network.delete("at://never/learned", name)
            network.set_status(f"x{name}", "deleted")
        for n in range(20):
            network.post("same words", f"{people[0]}last{n}x")
        await reader.texts()
        await until(lambda: is_gone(room.chain.keys.erased))
        sizes = {"hash": "HLEN", "zset": "ZCARD", "set": "SCARD", "string": "EXISTS"}
        call, timed = store.connection.call, ("times", "oldest", "newest", "ids", "chores")
        found = [key for key in await matching_keys(store.connection, "*") if not key.endswith(timed)]
        return {key: await call(sizes[(await call("TYPE", key)).decode()], key) for key in found}

    async def is_gone(key):
        return not await store.connection.call("EXISTS", key)

    async with reader.running():
        before = await entries_after_churn([f"a{n}x" for n in range(10)])
        assert await entries_after_churn([f"b{n}x" for n in range(100)]) == before
        due = await store.connection.call("ZSCORE", keys.JOBS, SCRUB.entry)
    assert due > store.clock.time() + 10 * AFTER_ERASURE


async def test_the_operator_can_forget_one_author_everywhere(reader, network, store, monkeypatch):
    monkeypatch.setattr(feed, "TIDY_EVERY", timedelta(0))
    async with reader.running():
        network.post("mine")
        network.post("theirs", "bob")
        await reader.texts()
        assert await store.erasure.forget("bluesky", did("bob")) == (1, 1)
        network.log += network.log
        network.post("the end")
        assert await reader.texts() == ["mine", "the end"]


async def test_an_address_that_is_no_stream_is_refused(reader, network):
    network.failures = [404]
    with pytest.raises(BacktalkError, match="HTTP 404: check BACKTALK_BLUESKY_STREAM"):
        async with reader.running():
            pass


@pytest.mark.parametrize("network", [NEW], indirect=True)
async def test_a_replaced_repository_is_unlearned_and_crowds_nobody_out(reader, network):
    old = [network.post(f"old {n}") for n in range(200)]
    await (await reader.room()).set("keep", "5")
    async with reader.running():
        network.post("live", "bob")
        network.resync("ann", without=network.post("deleted meanwhile"))
        rest = [network.log.pop() for _ in old[:100]]
        assert await reader.texts() == ["live"]
    network.log += reversed(rest)
    network.post("new")
    async with reader.running():
        assert await reader.texts() == ["live", "new"]
