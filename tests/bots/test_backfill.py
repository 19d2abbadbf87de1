"""Learning a channel's history, from an adapter whose pages the test lets through one at a time."""

import asyncio
from importlib import import_module

import pytest

from backtalk import BacktalkError, Joined, Moved, Page, User
from backtalk.learning.admission import Admission
from backtalk.testing import CHANNEL, TestBot
from tests.chatting import OTHER, REFUSED, ago, another, confirmed, known, mod, teach
from tests.waiting import until

PAGE = 10


class Historian(TestBot):
    """Its history, newest first, is `past` and then `size` made-up messages in all."""

    __test__ = False

    def __init__(self, store, plugins):
        super().__init__(store, plugins)
        self.past, self.size, self.failure = [], 30, None
        self.cursors = []
        self.pages_allowed = asyncio.Semaphore(0)

    def old(self, place):
        if place < len(self.past):
            return self.past[place]
        return self.message(f"old news {place}", id=f"h{place}", time=ago(hours=1, minutes=place))

    async def history(self, channel, cursor=""):
        for start in range(int(cursor or 0), self.size, PAGE):
            page = Page(messages=map(self.old, range(start, start + PAGE)), cursor=str(start + PAGE))
            self.cursors.append(start)
            await self.pages_allowed.acquire()
            if self.failure:
                raise self.failure
            yield page

    async def one_page(self):
        """Return when a page is learned, and the next is fetched but held back."""

        async def fetched(count):
            return len(self.cursors) >= count

        await until(lambda: fetched(1))
        wanted = len(self.cursors) + 1
        self.pages_allowed.release()
        await until(lambda: fetched(wanted))

    async def finish(self):
        """Let every page through, and return the first lines of the progress message."""
        for _ in range(2_000):
            self.pages_allowed.release()
        await asyncio.gather(*self.engine.runtime.background)
        [progress] = [reply.text for reply in self.replies if reply.text.startswith("Backfill")]
        return progress.rpartition("\n")[0]


@pytest.fixture
async def bot(store):
    async with another(store.config, Historian) as historian:
        await teach(historian)
        yield historian


def news(*places):
    return [f"old news {place}" for place in range(*places)]


async def test_learns_history_whose_last_page_is_exactly_full(bot, store):
    started = await mod(bot, "!backfill")
    assert "under way" in started
    assert "!optout" in started
    assert not bot.replies[-1].private
    assert await bot.finish() == "Backfill finished: read 30 messages, learned 30."
    assert await known(store) == news(30)
    assert await mod(bot, "!backfill stop") == "No backfill is under way here."
    assert await store.connection.call("KEYS", "*:plugins") == []


@pytest.mark.parametrize(("text", "count"), [("!backfill 15", 15), ("!backfill", 10_000)])
async def test_is_bounded(bot, store, text, count):
    bot.size = 10**9
    await mod(bot, text)
    assert await bot.finish() == f"Backfill finished: read {count:,} messages, learned {count:,}."
    assert await known(store) == news(count)


async def test_refusals(bot):
    for text in ("!backfill", "!backfill stop"):
        assert REFUSED in (await bot.say(text))[0]
    for count in ("0", "-1", "many", "99999999999"):
        assert "Usage: !backfill" in await mod(bot, f"!backfill {count}")
    assert "!learn on first" in await mod(bot, "!backfill", channel=OTHER)
    assert bot.cursors == []
    await mod(bot, "!backfill")
    assert "already under way" in await mod(bot, "!backfill")
    await bot.deliver(Joined(channel=CHANNEL))
    await bot.finish()
    assert bot.cursors == [0, 10, 20]


async def test_says_so_on_a_platform_without_history(store):
    async with another(store.config) as plain:
        await teach(plain)
        assert await mod(plain, "!backfill") == "I cannot read history on this platform."


async def test_answers_and_shows_progress_meanwhile(bot, monkeypatch):
    monkeypatch.setattr(import_module("backtalk_bots.markov.backfill"), "PROGRESS_SECONDS", 0)
    await mod(bot, "!backfill")
    await bot.one_page()
    assert bot.replies[0].text.startswith("Backfill under way: read 10 messages, learned 10.")
    assert await bot.say("!seed 7") == ["old news 7"]


async def test_resumes_where_it_was_after_a_restart(store):
    async with another(store.config, Historian) as before:
        await teach(before)
        await mod(before, "!backfill 25")
        await before.one_page()
    async with another(store.config, Historian) as after:
        after.replies = before.replies
        await after.deliver(Joined(channel=CHANNEL))
        assert await after.finish() == "Backfill finished: read 25 messages, learned 25."
        assert after.cursors == [10, 20]
    assert await known(store) == news(25)


@pytest.mark.parametrize("text", ["!backfill stop", "!learn off"])
async def test_stops_for_good_and_keeps_what_it_learned(bot, store, text):
    await mod(bot, "!backfill")
    await bot.one_page()
    await mod(bot, text)
    assert await bot.finish() == "Backfill stopped: read 10 messages, learned 10."
    await bot.deliver(Joined(channel=CHANNEL))
    await bot.finish()
    assert await known(store) == news(10)


async def test_a_wipe_ends_it_and_another_backfill_starts_afresh(bot, store):
    await mod(bot, "!backfill")
    await bot.one_page()
    await confirmed(bot, "!forget")
    assert "stopped" in await bot.finish()
    assert await known(store) == []
    bot.replies.clear()
    await mod(bot, "!backfill")
    assert "learned 30" in await bot.finish()


async def test_a_wipe_in_the_middle_of_a_page_wins(bot, store, monkeypatch):
    await teach(bot, "we bake rye bread")
    check_consent = Admission.check_consent

    async def wipe_meanwhile(admission):
        monkeypatch.undo()
        await (await store.room(CHANNEL)).wipe()
        return await check_consent(admission)

    await mod(bot, "!backfill")
    monkeypatch.setattr(Admission, "check_consent", wipe_meanwhile)
    assert "stopped" in await bot.finish()
    assert await known(store) == []


async def test_what_happens_to_a_fetched_page_wins(bot, store):
    await mod(bot, "!backfill 20")
    await bot.one_page()
    await bot.delete(bot.old(10))
    await bot.change(bot.old(11), "on second thought")
    await bot.finish()
    assert await known(store) == news(10) + news(12, 20)


@pytest.mark.parametrize("text", ["!forget me", "!optout"])
async def test_someone_who_leaves_meanwhile_stays_out(bot, store, text):
    await mod(bot, "!backfill")
    await bot.one_page()
    await bot.say(text, "ann")
    await bot.finish()
    assert await known(store) == []


async def test_obeys_every_rule_runs_no_command_and_reports_what_it_skipped(bot, store):
    await bot.say("!optout", "bob")
    await mod(bot, "!ignore eve")
    await mod(bot, "!block coins")
    bot.past = [
        *await teach(bot, "heard live"),
        bot.message("!forget", "mod"),
        bot.message("!confirm", "mod"),
        bot.message("private words", "bob"),
        bot.message("rude words", "eve"),
        bot.message("buy coins"),
        bot.message("beep", author=User(id="hook", bot=True)),
    ]
    await mod(bot, "!backfill 10")
    totals, skipped = (await bot.finish()).split("\n")
    assert totals == "Backfill finished: read 10 messages, learned 3."
    assert set(skipped.removeprefix("Skipped: ").removesuffix(".").split(", ")) == {
        *("command (2)", "opted out (1)", "ignored author (1)"),
        *("blocked word (1)", "from a bot (1)", "already learned (1)"),
    }
    assert await known(store) == ["heard live", *news(7, 10)]


async def test_stops_at_keep_and_pushes_nothing_out(bot, store):
    await teach(bot, "heard live")
    await confirmed(bot, "!set keep 15")
    await mod(bot, "!backfill")
    assert "keep setting allows 15" in await bot.finish()
    assert await known(store) == ["heard live", *news(14)]


async def test_says_why_when_the_platform_refuses(bot):
    bot.failure = BacktalkError("I may not read this channel's history.")
    await mod(bot, "!backfill")
    assert "stopped (I may not read this channel's history)" in await bot.finish()
    assert await mod(bot, "!backfill stop") == "No backfill is under way here."


async def test_a_room_that_moves_leaves_its_backfill_behind(bot, store):
    await mod(bot, "!backfill")
    await bot.one_page()
    await bot.deliver(Moved(channel=OTHER, old_key=CHANNEL.key))
    assert "stopped" in await bot.finish()
    assert await mod(bot, "!backfill stop", channel=OTHER) == "No backfill is under way here."
    assert await store.channel_keys() == [OTHER.key]


@pytest.mark.parametrize("objection", [[], ["!backfill stop"], ["!forget", "!confirm"], ["!learn off"]])
async def test_a_servers_backfill_can_be_ended_in_a_channel_that_is_waiting(bot, store, objection):
    for channel in (CHANNEL, OTHER):
        await teach(bot, "heard live", channel=channel)
    await mod(bot, "!backfill 10 server")
    for text in objection:
        await mod(bot, text, channel=OTHER)
    assert (await bot.finish()).startswith(f"Backfill finished: read {10 if objection else 20} messages")
    assert set(news(10)) < set(await known(store))
    assert ("old news 0" in await known(store, OTHER)) == (not objection)
    assert "No backfill" in await mod(bot, "!backfill stop", channel=OTHER)


async def test_a_closed_channel_does_not_cost_a_server_the_others(bot, store):
    async def history(channel, cursor=""):
        if channel.key == CHANNEL.key:
            raise BacktalkError("I may not read that.")
        async for page in Historian.history(bot, channel, cursor):
            yield page

    bot.history = history
    await teach(bot, channel=OTHER)
    await mod(bot, "!backfill 10 server")
    assert (await bot.finish()).startswith("Backfill finished: read 10 messages")
    assert (await known(store), len(await known(store, OTHER))) == ([], 10)


async def test_stopping_a_servers_backfill_frees_the_channels_that_were_waiting(bot, store):
    await teach(bot, channel=OTHER)
    await mod(bot, "!backfill 30 server")
    await bot.one_page()
    await mod(bot, "!backfill stop")
    assert (await bot.finish()).startswith("Backfill stopped")
    assert sorted([len(await known(store, channel)) for channel in (CHANNEL, OTHER)]) == [0, PAGE]
    assert "No backfill" in await mod(bot, "!backfill stop", channel=OTHER)
