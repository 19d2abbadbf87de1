"""The store goes away, fills up or hangs under a real bot process."""

import os
import time

import pytest
import redis

from backtalk import retrying
from backtalk.engine import engine
from backtalk.errors import StoreUnavailableError
from backtalk.events import Channel, ThreadDeleted
from backtalk_bots.cli import platforms
from tests.operations.chat import chatter, deletion, edit, message, outcome, stored
from tests.servers import wait_for

OUTAGE_SECONDS = float(os.environ.get("TEST_OUTAGE_SECONDS", 0))
OTHER = Channel(key="feed:other")


def with_changes(messages):
    """Some chat, in which every twentieth message is edited and another is deleted."""
    events = []
    for n, one in enumerate(messages):
        events.append(one)
        if n % 20 == 9:
            events.append(edit(messages[n - 5], f"corrected to {n}"))
        elif n % 20 == 19:
            events.append(deletion(messages[n - 2]))
    return events


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_an_outage_under_load_loses_and_repeats_nothing(server, start_bot, ending):
    bot = start_bot()
    bot.ask("!learn on", "mod")
    bot.deliver(*chatter(30, by="bob"))
    events = with_changes(chatter(1_800))
    numbers = bot.post(*events[:1_200])
    getattr(server, ending)()
    caught_in_the_queue = message("!stats", "cat")
    bot.post(caught_in_the_queue)
    numbers += bot.post(*events[1_200:])

    assert "cannot reach my store" in bot.answers(caught_in_the_queue)[0]
    assert bot.get("/health") == (503, "The store cannot be reached.")
    assert (bot.metric("store_up"), bot.metric("queued_events") > 500) == (0, True)
    assert "cannot reach my store" in bot.ask("!say")
    bot.post(*chatter(5, by="bob"))
    mention, request = message("backtalk, glad you are there"), message("!forget me", "bob")
    bot.post(mention, request)
    assert "cannot reach my store" in bot.answers(mention)[0]
    assert "as soon as it is back" in bot.answers(request)[0]
    wait_for(lambda: "Events wait until it is back" in bot.log)
    time.sleep(OUTAGE_SECONDS)

    server.start()
    assert "Erased" in bot.answers(request, 2)[1]
    assert all(bot.outcomes(numbers))
    assert "heron" in bot.ask("!seed heron")
    wait_for(lambda: not bot.metric("queued_events"))
    assert stored() == outcome(events) | {mention.id: "glad you are there"}
    assert len(bot.answers(mention)) == len(bot.answers(caught_in_the_queue)) == 1
    wait_for(lambda: bot.get("/health") == (200, "ok"))
    assert bot.metric("errors_total") == 0
    assert bot.log.count("Events wait until it is back") == 1
    assert "heron" not in bot.log


async def test_waiting_for_the_store_has_no_limit(monkeypatch):
    """So the outage above stands for one of any length. TEST_OUTAGE_SECONDS makes it longer."""
    pauses = []

    async def pause(seconds):
        pauses.append(seconds)

    async def work():
        if len(pauses) < 100_000:
            raise StoreUnavailableError
        return "done"

    monkeypatch.setattr(retrying.asyncio, "sleep", pause)
    assert await retrying.retry(work) == "done"
    assert sum(pauses) > 24 * 60 * 60
    assert max(pauses) == 1


def test_a_long_outage_sheds_new_messages_which_catch_up_recovers(server, start_bot):
    bot = start_bot(FEED_CAPACITY=200)
    bot.ask("!learn on", "mod")
    old = chatter(50)
    bot.deliver(*old)
    server.kill()
    new, erasures = chatter(300), [*map(deletion, old[:20]), edit(old[30], "second thoughts")]
    messages, erased = bot.post(*new), bot.post(*erasures)
    assert bot.metric("queued_events") == 100 + len(erasures)

    server.start()
    assert all(bot.outcomes(erased))
    assert bot.outcomes(messages) == [True] * 100 + [False] * 200
    assert stored() == outcome(old + new[:100] + erasures)
    assert "shed, by channel: {'feed:general': 200}" in bot.log
    for start in range(0, 300, 100):
        bot.deliver(*(one.model_copy(update={"replayed": True}) for one in new[start : start + 100]))
    assert stored() == outcome(old + new + erasures)


def test_out_of_memory_pauses_learning_and_nothing_else(server, start_bot, backtalk):
    bot = start_bot(REDIS_SCRUB=True)
    bot.ask("!learn on", "mod")
    bot.ask("!learn on", "mod", OTHER)
    people = {name: chatter(10, by=name) for name in ("ann", "bob", "cat", "dan", "eve")}
    thread = Channel(key="feed:general", thread="side")
    bot.deliver(*(one for said in people.values() for one in said), message("a rude word"))
    bot.deliver(*chatter(3, channel=thread), *chatter(10, channel=OTHER))
    before = stored()

    with redis.from_url(server.url) as client:
        client.config_set("maxmemory", 1)
        bot.deliver(*chatter(200), *chatter(5, by="newcomer"))
        assert stored() == before
        assert bot.log.count("out of memory") == bot.log.count("Learning is paused") == 1
        assert (bot.metric("store_full"), bot.get("/health")[0]) == (1, 200)
        assert "learning is paused" in backtalk("doctor", check=False).stdout
        assert "out of memory" in backtalk("import", "-", stdin="more words\n", check=False).stderr
        assert "heron" in bot.ask("!seed heron")
        assert "heron" in bot.ask("backtalk, what about the heron?")
        assert "heron" in bot.ask("!mimic me heron", "ann")

        ann = people["ann"]
        bot.deliver(deletion(ann[0]), edit(ann[1], "not learned"), ThreadDeleted(channel=thread))
        assert "Erased 10" in bot.ask("!forget me", "bob")
        assert "Erased 10" in bot.ask("!optout", "cat")
        for request in ("!forget user dan", "!forget word rude"):
            assert "!confirm" in bot.ask(request, "mod")
            assert "Erased" in bot.ask("!confirm", "mod")
        backtalk("forget", "--channel", "feed:general", "--user", "eve", "--yes")
        assert stored() == outcome(ann[2:])
        for request, left in (("!set keep 5", 5), ("!forget last 1h", 0)):
            bot.ask(request, "mod")
            bot.ask("!confirm", "mod")
            assert len(stored()) == left
        bot.ask("!forget", "mod", OTHER)
        assert "Erased 10" in bot.ask("!confirm", "mod", OTHER)
        assert stored(OTHER) == {}

        client.config_set("maxmemory", 0)
    bot.deliver(back := message("room at last"), message("still opted out", "cat"))
    assert stored() == outcome([back])
    assert "Learning has resumed" in bot.log
    assert (bot.metric("store_full"), bot.metric("errors_total")) == (0, 0)


def test_memory_that_runs_out_midway_leaves_nothing_half_written(server, start_bot):
    bot = start_bot()
    bot.ask("!learn on", "mod")
    with redis.from_url(server.url) as client:
        client.config_set("maxmemory", client.info()["used_memory"] + 500_000)
    said = chatter(4_000)
    bot.deliver(*said)
    learned = stored()
    assert 0 < len(learned) < len(said)
    assert learned.items() <= outcome(said).items()


def test_sigterm_is_obeyed_even_while_the_store_hangs(server, start_bot):
    assert engine.DRAIN_SECONDS + 1 < platforms.STOP_SECONDS < 10  # As documented. The test shortens both.
    bot = start_bot(REDIS_SCRUB=True, FEED_DRAIN=0.1, FEED_STOP_SECONDS=2)
    bot.deliver(message("!learn on", "mod"), *chatter(1))
    server.freeze()
    bot.post(*chatter(10))
    bot.process.terminate()
    bot.wait()
    assert "still queued: {'Message': 10}" in bot.log
    assert bot.log.endswith("after 2 seconds, so stopping anyway.\n")
