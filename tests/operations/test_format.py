"""The stored formats, which every later release must keep reading. Never change the files in `format*/`.

Each folder holds made-up chat: as a server's append-only file, and as a backup. That of format 1 is the
chat of `community.py`. Each later one has one of each thing that its format added.
"""

import json
from datetime import UTC, datetime, timedelta
from io import BytesIO
from pathlib import Path
from time import time

import hiredis
import pytest
import redis

from backtalk import Channel, Store, clock
from backtalk.chain import contents
from backtalk.chain.names import name_digest
from backtalk.redis import keys
from backtalk.testing import CHANNEL
from backtalk.upkeep import backup_file
from backtalk.upkeep.backup import back_up
from backtalk.upkeep.restore import restore
from tests.chatting import OTHER, THREAD, confirmed, imported, known, mod
from tests.operations.chat import verified_texts
from tests.operations.community import ATTIC, GARDEN, KITCHEN, START, said

FORMAT_1 = Path(__file__).parent / "format1"
FORMAT_2 = Path(__file__).parent / "format2"
FORMAT_3 = Path(__file__).parent / "format3"
WRITTEN = datetime(2027, 1, 1, 12, tzinfo=UTC)
"""When the chats of formats 2 and 3 took place."""


def raw_commands(files=FORMAT_1):
    reader = hiredis.Reader()
    reader.feed((files / "store.aof").read_bytes())
    return [[command.decode(), *rest] for command, *rest in iter(reader.gets, False) if command != b"SELECT"]


@pytest.fixture(params=["raw keys", "backup"])
def load(request, store):
    async def load(files):
        if request.param == "backup":
            with (files / "store.backup").open("rb") as file:
                await restore(store, file)
        else:
            await store.connection.call_all(raw_commands(files))
            await (await Store.open(store.config)).close()

    return load


@pytest.fixture
async def garden(store, load):
    await load(FORMAT_1)
    return await store.room(GARDEN)


async def test_its_messages_are_read_and_spoken(store, garden):
    texts = await verified_texts(store, GARDEN)
    assert len(texts) == 169
    assert texts["m0"] == "An edited otter"
    assert texts["m306"] == "今日は猫が好き 🐈\nStraße,  two spaces!"
    assert await garden.speaker.raw("otter", None, 1) == ["An edited otter"]
    assert await garden.speaker.raw("pike3", None, 1) == ["The heron saw pike3, the end"]
    assert await garden.top_words(1) == [("the", 332)]
    assert await store.connection.call("HLEN", garden.chain.keys.pages)

    found = await garden.chain.find(["e1", "m300"])
    edited = found["e1"].record.as_message(GARDEN)
    assert (edited.id, edited.author.id, edited.time, edited.edited) == (
        "m0",
        "ann",
        START,
        START + timedelta(1),
    )
    assert found["m300"].record.thread == "pond"


async def test_its_rules_still_hold(store, garden):
    assert (garden.learning, garden.settings.length, garden.channel.name) == (True, 12, "garden")
    assert (garden.blocked.words, garden.ignored) == ({"turnip", "swede"}, {"gus": "Gus"})
    assert await garden.notes("dice").get("rolls") == [4, 2]
    assert (await store.room(ATTIC.model_copy(update={"encrypted": False}))).channel.encrypted
    assert await garden.consent.has_opted_out("fay")
    barred = [said(1), said(400, by="eve"), said(9_000, by="fay")]
    assert (await garden.learn(barred, archive=True)).learned == 0
    kitchen = await store.room(KITCHEN)
    assert (await kitchen.learn([said(400, KITCHEN, by="dan")], archive=True)).learned == 0


async def test_it_can_be_added_to_and_erased_from(store, garden):
    assert (await garden.learn([said(9_000, by="eve"), said(2)], archive=True)).learned == 1
    await store.jobs.do_due()
    assert (await verified_texts(store, KITCHEN)).keys() == {"m0", "m1", "m6", "m7"}
    assert (await store.erasure.forget("discord", "bob")).channels == 2
    await garden.delete(list(await verified_texts(store, GARDEN)))
    assert await store.connection.call("EXISTS", *garden.chain.keys) == 3  # Room, marks, former names.


async def test_opening_format_1_marks_it_as_3_and_changes_nothing_else(store):
    async def contents():
        return {
            key: await call("DUMP", key) for key in await call("KEYS", "*") if key.decode() != keys.FORMAT
        }

    call = store.connection.call
    await store.connection.call_all(raw_commands())
    before = await contents()
    assert await call("GET", keys.FORMAT) == b"1"
    async with await Store.open(store.config):
        assert await call("GET", keys.FORMAT) == b"3"
        assert await contents() == before


@pytest.fixture
def an_hour_later(monkeypatch):
    behind = time() - (WRITTEN + timedelta(hours=1)).timestamp()
    monkeypatch.setattr(clock, "time", lambda: time() - behind)


class TestFormat2:
    FEED = Channel(key="test:feed")
    LIBRARY = Channel(key="test:library")

    @pytest.fixture
    def bot_plugins(self):
        return ["backtalk_bots.markov", "examples.reminders"]

    @pytest.fixture(autouse=True)
    async def _loaded(self, load, an_hour_later):
        await load(FORMAT_2)

    async def test_its_servers_settings_and_its_source_link_hold(self, bot):
        settings = await mod(bot, "!settings", channel=OTHER)
        assert "length: 12 (server)" in settings
        assert "source: #general (set here)" in settings
        assert "horizon: 3d (set here)" in await mod(bot, "!settings")
        assert await bot.say("!seed rye", channel=OTHER) == ["we bake rye bread"]

    @pytest.mark.parametrize("channel", [CHANNEL, OTHER], ids=["source", "playground"])
    async def test_its_replies_can_be_traced_and_erased(self, bot, store, channel):
        assert "1. Ann, 2027-01-01 12:00 UTC" in await mod(bot, "!why", channel=channel)
        assert (await confirmed(bot, "!forget that", channel=channel)).startswith("Erased 1 message")
        assert await known(store) == ["owls hunt late", "back again"]

    async def test_its_timer_rings_once(self, bot):
        assert await bot.advance("22h") == []
        assert await bot.advance("2h") == ["Reminder: feed the starter"]
        assert await bot.advance("2d") == []

    async def test_its_requests_are_not_obeyed_twice_and_a_missed_one_is(self, bot, store):
        def replayed(text, by, minutes=0):
            return bot.message(text, by, time=WRITTEN + timedelta(minutes=minutes), replayed=True)

        assert await bot.deliver(replayed("!optout", "cat"), replayed("!forget me", "dan")) == []
        assert await (await store.room(CHANNEL)).consent.has_opted_out("eve")
        # Only the times of Eve's own requests tell that this one is later than her opt-out.
        [answer] = await bot.deliver(replayed("!optin", "eve", minutes=30))
        assert "I will learn from what you say" in answer
        assert await known(store) == ["we bake rye bread", "owls hunt late", "back again"]

    async def test_its_feed_keeps_its_marks_and_can_be_erased_from(self, bot, store):
        feed = await store.room(self.FEED)
        assert (feed.entry.rules.followed, feed.learning, feed.settings.keep) == (True, True, 500)
        await bot.deliver(bot.message("a withdrawn post", "gus", channel=self.FEED, id="p2", time=WRITTEN))
        assert await verified_texts(store, self.FEED) == {"p1": "a public post"}
        assert await bot.say("!forget me", "fay") == ["Erased 1 message of yours from 1 channel."]

    async def test_its_unfinished_import_is_whole(self, store):
        async with await Store.open(store.config, terminal=True) as operator:
            await operator.jobs.do_due()
        library = await store.room(self.LIBRARY)
        assert not await library.chain.backlog.extent()
        assert len(await verified_texts(store, self.LIBRARY)) == 200
        book = "a book about the birds of the northern lakes and where they go in winter"
        assert await library.speaker.raw("7") == [f"shelf 7 holds {book}"]


async def test_the_raw_keys_of_format_2_have_a_backlog(store):
    await store.connection.call_all(raw_commands(FORMAT_2))
    assert (await (await store.room(TestFormat2.LIBRARY)).chain.backlog.extent())[:2] == (0, 200)


class TestFormat3:
    ATTIC = Channel(key="test:attic")

    @pytest.fixture
    def bot_plugins(self):
        return ["backtalk_bots.markov", "examples.reminders"]

    @pytest.fixture(autouse=True)
    async def _loaded(self, store, load, an_hour_later):
        await load(FORMAT_3)
        await store.jobs.do_due()

    async def test_its_unfinished_deletion_is_finished(self, store):
        assert await verified_texts(store, CHANNEL) == {
            "kept": "we bake rye bread",
            "edited": "owls hunt late",
        }

    async def test_each_kind_of_mark_holds_and_a_lifted_one_does_not(self, bot, store):
        def earlier(by="ann", days=0, **fields):
            return bot.message("some words", by, time=WRITTEN - timedelta(days, minutes=1), **fields)

        for barred in (earlier(id="deleted"), earlier(channel=THREAD), earlier("troll"), earlier("mary")):
            assert (await imported(store, barred)).skipped == {"erased earlier": 1}
        new = Channel(key="test:new", server="home")
        assert (await imported(store, earlier("troll", channel=new))).skipped == {"erased earlier": 1}
        assert (await imported(store, earlier(days=4, channel=self.ATTIC))).skipped == {"expired": 1}
        for allowed in (earlier(channel=self.ATTIC), earlier(id="lifted", channel=OTHER)):
            assert (await imported(store, allowed)).learned == 1

    async def test_its_former_names_are_known(self, store):
        plain = (b"mary", b"mary jane watson", b"mary jane ")
        assert await contents.former_names((await store.room(CHANNEL)).chain) == set(map(name_digest, plain))

    async def test_its_channels_descriptions_hold(self, store):
        assert (await store.room(OTHER)).channel.age_restricted
        assert (await store.room(self.ATTIC.model_copy(update={"server": "elsewhere"}))).channel.server == ""

    async def test_its_timer_is_known_by_when_it_was_set(self, bot):
        assert (await mod(bot, "!forget last 30m")).startswith("I hold no messages")
        assert "2 messages and 1 timer" in await mod(bot, "!forget last 2h")
        assert await bot.advance("1d") == ["Reminder: feed the starter"]


class TestMigration:
    """What formats 1 and 2 stored in ways that this release no longer reads."""

    @pytest.fixture(params=["store", "backup"])
    def upgraded(self, request, store, monkeypatch):
        async def upgrade(*commands):
            await store.connection.call_all([*commands, ("SET", keys.FORMAT, 2)])
            if request.param == "store":
                await (await Store.open(store.config)).close()
                return
            monkeypatch.setattr(backup_file, "HEADER", backup_file.SIGNATURE + b"2\n")
            await back_up(store, file := BytesIO())
            await store.connection.call("FLUSHALL")
            await restore(store, BytesIO(file.getvalue()))

        return upgrade

    async def test_a_deleted_thread_stays_out_and_an_erased_message_until_a_wipe(self, store, upgraded):
        garden = await store.room(GARDEN)
        await garden.learn([said(0)], archive=True)
        await upgraded(
            ("HSET", garden.chain.keys.room, "deleted-thread:pond", time()),
            ("HSET", garden.chain.keys.erased, "m2", "1e+18"),
        )
        barred = [said(1, GARDEN.model_copy(update={"thread": "pond"})), said(2)]
        assert (await garden.learn(barred, archive=True)).skipped == {"erased earlier": 2}
        assert "deleted-thread" not in garden.entry.rules.groups
        await garden.wipe()  # Format 2 did not tell a deletion from a moderator's erasure.
        assert [(await garden.learn([one], archive=True)).learned for one in barred] == [0, 1]

    async def test_each_blocked_word_can_be_unblocked_as_it_is_listed(self, bot, store, upgraded):
        room = await store.room(CHANNEL)
        await room.block("f ck", "子 猫", "Ｒye")
        await room.block("soft\xadhyphen", server=True)
        await upgraded()
        await store.directory.touch(room.id)
        assert await mod(bot, "!block") == "Blocked here: f ck, rye, softhyphen, 子 猫"
        await mod(bot, '!unblock "f ck", rye, "子 猫"')
        await mod(bot, "!unblock softhyphen server")
        assert await mod(bot, "!block") == "No words are blocked here."

    async def test_xmpp_rooms_that_format_1_was_in_get_a_floor(self, store, upgraded):
        notes = {"a@x": "address", "b@x": "address", "c@x": "address", "d@x": None}
        notes |= {"b@x upgraded": [5, "occupant-id"], "c@x upgraded": [5, None]}
        key, began = keys.adapter_notes("xmpp"), time()
        await upgraded(*(("HSET", key, f"\0{name}", json.dumps(value)) for name, value in notes.items()))
        a, *others = await store.connection.call("HMGET", key, *(f"\0{room}@x floor" for room in "abcd"))
        assert began <= json.loads(a) <= time()
        assert others == [b"5", None, None]

    async def test_a_staged_room_that_has_no_job_is_dropped(self, store):
        staged = [
            ("HSET", keys.RESTORING, "abc", "discord:1"),
            ("HSET", keys.room_fields("abc"), "revision", 1),
        ]
        await store.connection.call_all([*staged, ("SET", keys.FORMAT, 1)])
        async with await Store.open(store.config) as upgraded:
            await upgraded.jobs.do_due()
        assert await store.connection.call("KEYS", "*") == [keys.FORMAT.encode()]


def test_a_newer_format_is_refused_and_left_alone(server, backtalk):
    with redis.from_url(server.url) as client:
        for command in (*raw_commands(), ["SET", keys.FORMAT, 99]):
            client.execute_command(*command)
        changes = client.info()["rdb_changes_since_last_save"]
        for command in (
            ["say"],
            ["import", "-"],
            ["doctor", "--repair"],
            ["restore", FORMAT_1 / "store.backup"],
        ):
            done = backtalk(*command, stdin="new words\n", check=False)
            assert done.returncode == 1
            assert "upgrade Backtalk" in done.stdout + done.stderr
        assert client.info()["rdb_changes_since_last_save"] == changes
