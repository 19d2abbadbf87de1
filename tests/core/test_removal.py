"""Messages leave a chain by one way, which takes what was asked for, finishes, and leaves little behind."""

import logging
from contextlib import suppress
from datetime import timedelta

import pytest

from backtalk import Deleted, Selection, Store, ThreadDeleted, Withdrawn
from backtalk.chain.chain import Chain
from backtalk.privacy.consent import Consent
from backtalk.redis import keys
from backtalk.testing import CHANNEL
from backtalk.upkeep.verify import verify
from tests.chatting import DIRECT, THREAD, ago, another, confirmed, imported, known, mod, teach

LONG = " ".join(f"w{n}" for n in range(800))


class CrashError(Exception):
    pass


class TestAfterACrash:
    @pytest.fixture
    def crash(self, monkeypatch):
        """Ends the work in hand right after its first write that takes something out."""
        write = Chain._write

        async def write_and_crash(chain, request):
            await write(chain, request)
            if request["old"]:
                monkeypatch.undo()
                raise CrashError

        return lambda: monkeypatch.setattr(Chain, "_write", write_and_crash)

    @staticmethod
    async def left_after_a_restart(store):
        async with await Store.open(store.config, terminal=True) as restarted:
            await restarted.jobs.do_due()
            assert await verify(await restarted.room(CHANNEL)) == []
        return await known(store)

    @pytest.mark.parametrize("kind", [Deleted, Withdrawn])
    async def test_a_deletion_is_finished(self, store, crash, kind):
        async with another(store.config) as bot:
            raid = await teach(bot, *(f"buy some of our shiny coins, offer {n}" for n in range(600)))
            await teach(bot, "owls hunt late")
            crash()
            await bot.deliver(kind(channel=CHANNEL, ids=tuple(one.id for one in raid)))
        assert await self.left_after_a_restart(store) == ["owls hunt late"]

    async def test_the_old_text_of_a_long_edit_goes(self, store, crash):
        async with another(store.config) as bot:
            [said] = await teach(bot, LONG)
            crash()
            await bot.change(said, "never mind", edited=said.time + timedelta(seconds=1))
        assert await self.left_after_a_restart(store) == []


class TestSelection:
    @pytest.fixture
    async def room(self, bot, store):
        await imported(store, bot.message("old rye", time=ago(days=2)))
        await teach(bot, "new rye", "new oats")
        await teach(bot, "threaded rye", channel=THREAD)
        await teach(bot, "bob's rye", by="bob")
        return await store.room(CHANNEL)

    @pytest.mark.parametrize(
        ("fields", "erased"),
        [
            ({"author": "ann", "word": "rye"}, {"old rye", "new rye", "threaded rye"}),
            ({"author": "bob", "thread": "t1"}, set()),
            ({"thread": "t1", "word": "oats"}, set()),
            ({"author": "ann", "word": "rye", "since": ago(days=1).timestamp()}, {"new rye", "threaded rye"}),
            ({"word": "rye", "ids": ("m2", "m3")}, {"new rye"}),
            ({"author": "ann", "ids": ()}, set()),
            ({"author": "", "word": "rye"}, set()),
            ({}, set()),
        ],
    )
    async def test_all_the_given_fields_must_hold(self, store, room, fields, erased):
        before = set(await known(store))
        assert await room.erase(Selection(**fields)) == len(erased)
        assert before - set(await known(store)) == erased

    async def test_it_keeps_out_no_more_than_it_selects(self, bot, store, room):
        await room.erase(Selection(author="ann", word="rye"))
        assert (await imported(store, bot.message("old oats", time=ago(days=3)))).learned == 1


async def test_the_revision_changes_once_an_erasure_has_unlearned(bot, store, monkeypatch):
    await teach(bot, "we bake rye bread")
    room, write, revisions = await store.room(CHANNEL), Chain._write, []

    async def noting(chain, request):
        revisions.append((await room.entry.read()).revision)
        await write(chain, request)

    monkeypatch.setattr(Chain, "_write", noting)
    await bot.say("!forget me")
    assert (await room.entry.read()).revision != revisions[-1]


async def test_the_log_has_each_request_even_if_nothing_was_held(bot, caplog):
    caplog.set_level(logging.INFO, "backtalk.privacy")
    for request in ("!forget me", "!optout", "!optin"):
        await bot.say(request, channel=DIRECT)
    assert caplog.messages == [
        "'ann' was forgotten on 'test'.",
        "'ann' opted out on 'test'.",
        "'ann' opted in on 'test'.",
    ]


class TestWhatIsLeft:
    @staticmethod
    async def marks(store):
        room = await store.room(CHANNEL)
        fields = await store.connection.call("HKEYS", room.chain.keys.room)
        in_fields = sum(field.startswith((b"erased", b"deleted")) for field in fields)
        return in_fields, await store.connection.call("HLEN", room.chain.keys.erased)

    async def test_marks_go_with_expire_and_what_they_barred_stays_out(self, bot, store):
        deleted, edited = await teach(bot, "I like cats", "I like owls")
        await confirmed(bot, "!set expire 2d")
        await bot.delete(deleted, *(bot.message("never learned") for _ in range(20)))
        await bot.change(edited, "I like dogs")
        await bot.deliver(ThreadDeleted(channel=THREAD))
        for troll in ("bob", "cat"):
            await (await store.room(CHANNEL)).erase(Selection(author=troll))
        await bot.advance("1d")
        await bot.delete(recent := bot.message("not yet heard"))
        await bot.advance("36h")
        assert await self.marks(store) == (1, 1)
        await mod(bot, "!set expire never")
        await imported(store, deleted, edited, recent)
        assert await known(store) == []

    async def test_a_threads_mark_is_not_among_the_rules(self, bot, store):
        await teach(bot)
        threads = [CHANNEL.model_copy(update={"thread": f"t{n}"}) for n in range(20)]
        await bot.deliver(*(ThreadDeleted(channel=thread) for thread in threads))
        assert await self.marks(store) == (0, 20)

    @staticmethod
    async def crowded(bot):
        await confirmed(bot, "!set keep 5")
        for n in range(30):
            await teach(bot, "hello there", by=f"guest{n}")

    async def test_only_those_whose_messages_are_held_stay_listed(self, bot, store):
        await self.crowded(bot)
        await bot.advance("1d")
        assert await store.connection.call("ZCARD", keys.whereabouts("test")) == 5
        await bot.say("back again", "guest0")
        for guest in ("guest0", "guest29"):
            assert await bot.say("!forget me", guest) == ["Erased 1 message of yours from 1 channel."]

    async def test_nobody_stays_listed_after_a_wipe(self, bot, store):
        await self.crowded(bot)
        await confirmed(bot, "!forget")
        await bot.advance("1d")
        assert not await store.connection.call("EXISTS", keys.whereabouts("test"))

    @pytest.mark.parametrize("crashes", [False, True])
    async def test_someone_who_returns_as_they_are_unlisted_can_be_forgotten(
        self, bot, store, monkeypatch, crashes
    ):
        await self.crowded(bot)
        unlist = Consent.unlist

        async def overtaken(*arguments):
            monkeypatch.undo()
            await bot.say("back again", "guest0")
            await unlist(*arguments)
            assert await Consent(store.connection, "test").rooms("guest0")
            if crashes:
                raise CrashError

        monkeypatch.setattr(Consent, "unlist", overtaken)
        for _ in range(2):
            store.clock.advance(24 * 60 * 60)
            with suppress(CrashError):
                await store.jobs.do_due()
        assert await Consent(store.connection, "test").rooms("guest1") == []
        assert await bot.say("!forget me", "guest0") == ["Erased 1 message of yours from 1 channel."]
