"""A restore brings messages back. It undoes no erasure, and loosens no rule."""

from io import BytesIO

import pytest

from backtalk import Lost, Moved, ThreadDeleted
from backtalk.testing import CHANNEL
from backtalk.upkeep.backup import back_up
from backtalk.upkeep.restore import restore
from tests.chatting import OTHER, THREAD, ago, confirmed, imported, known, mod, teach


@pytest.fixture
def bot_plugins():
    return ["backtalk_bots.markov", "examples.reminders"]


@pytest.fixture
def backed_up(store):
    """Makes a backup, and returns the function that restores it."""

    async def make():
        await back_up(store, file := BytesIO())
        return lambda: restore(store, BytesIO(file.getvalue()), replace=True)

    return make


async def setting(bot, name):
    [line] = [line for line in (await mod(bot, "!settings")).split("\n") if line.startswith(f"{name}:")]
    return line.removeprefix(f"{name}: ")


class TestRules:
    @pytest.fixture(autouse=True)
    async def _taught(self, bot):
        await teach(bot, "we bake rye bread")

    async def test_sharing_stays_ended(self, bot, backed_up):
        for text in ("!set source #general", "!confirm"):
            await bot.say(text, "mod", channel=OTHER)
        bring_back = await backed_up()
        await bot.say("!unshare", "mod")
        await bring_back()
        assert await bot.say("!say", channel=OTHER) != ["we bake rye bread"]
        assert await mod(bot, "!unshare") == "This channel is not shared."

    async def test_sharing_that_never_ended_goes_on(self, bot, backed_up):
        for text in ("!set source #general", "!confirm"):
            await bot.say(text, "mod", channel=OTHER)
        await (await backed_up())()
        assert await bot.say("!say", channel=OTHER) == ["we bake rye bread"]

    @pytest.mark.parametrize(
        "text", ["!learn off", "!block coins", "!block coins server", "!ignore bob", "!ignore bob server"]
    )
    async def test_what_was_kept_out_since_stays_out(self, bot, store, backed_up, text):
        await mod(bot, "!block turnip server")
        bring_back = await backed_up()
        await mod(bot, text)
        await bring_back()
        await bot.say("buy coins", "bob")
        assert await known(store) == ["we bake rye bread"]

    async def test_what_was_said_while_learning_was_off_is_not_replayed(self, bot, store, backed_up):
        bring_back = await backed_up()
        await mod(bot, "!learn off")
        private = bot.message("off the record", replayed=True)
        await mod(bot, "!learn on")
        await bring_back()
        await bot.deliver(private)
        assert await known(store) == ["we bake rye bread"]

    @pytest.mark.parametrize("scope", ["", " server"])
    @pytest.mark.parametrize(
        ("name", "then", "since", "restored"),
        [
            ("talk", "on", "off", "off"),
            ("talk", "off", "on", "off"),
            ("links", "on", "default", "off"),
            ("mimic", "all", "self", "self"),
            ("mimic", "off", "all", "off"),
            ("keep", "default", "50", "50"),
            ("expire", "default", "9d", "9d"),
            ("chance", "5%", "default", "0%"),
            ("length", "12", "7", "12"),
        ],
    )
    async def test_a_setting_is_never_looser(self, bot, backed_up, scope, name, then, since, restored):
        await mod(bot, f"!set {name} {then}{scope}")
        bring_back = await backed_up()
        await mod(bot, f"!set {name} {since}{scope}")
        await mod(bot, "!confirm")
        await bring_back()
        assert (await setting(bot, name)).split()[0] == restored

    async def test_a_room_that_was_made_anew_gets_its_settings_back(self, bot, store, backed_up):
        await mod(bot, "!set links on")
        bring_back = await backed_up()
        await store.erasure.purge(CHANNEL)
        await mod(bot, "!block coins")
        await bring_back()
        assert await setting(bot, "links") == "on (set here)"
        assert (await store.room(CHANNEL)).learning

    async def test_restored_messages_expire_by_the_present_limit(self, bot, store, backed_up):
        bring_back = await backed_up()
        await confirmed(bot, "!set expire 1d")
        await bring_back()
        await bot.advance("2d")
        assert await known(store) == []

    async def test_a_lost_channel_still_goes(self, bot, store, backed_up):
        bring_back = await backed_up()
        await bot.deliver(Lost(channel=CHANNEL))
        await bring_back()
        await bot.advance("8d")
        assert await known(store) == []


class TestUndoingAWipe:
    @pytest.mark.parametrize("wipes", ["after", "before", "before and after"])
    async def test_nothing_else_comes_back(self, bot, store, backed_up, wipes):
        async def wipe(when):
            if when in wipes:
                await (await store.room(CHANNEL)).wipe()

        _, deleted, edited = await teach(bot, "owls hunt late", "deleted words", "edited words")
        await teach(bot, "buy coins", by="troll")
        await bot.say("!remind 1h buy coins", "troll")
        await teach(bot, "in a thread", channel=THREAD)
        bring_back = await backed_up()
        await wipe("before")
        await bot.delete(deleted)
        await bot.change(edited, "other words")
        await bot.deliver(ThreadDeleted(channel=THREAD))
        await mod(bot, "!forget user troll")
        await mod(bot, "!confirm")
        await wipe("after")
        await bring_back()
        assert await known(store) == ["owls hunt late"]
        assert (await imported(store, deleted, edited)).learned == 0
        assert await bot.advance("2h") == []

    async def test_what_was_imported_afresh_after_a_wipe_is_restored(self, bot, store, backed_up):
        history = await teach(bot, "buy coins", by="bob")
        await confirmed(bot, "!forget user bob")
        await (await store.room(CHANNEL)).wipe()
        await imported(store, *history)
        await (await backed_up())()
        assert await known(store) == ["buy coins"]


@pytest.mark.parametrize("key", ["test:earlier", "test:later"])
async def test_a_room_that_has_moved_is_restored_where_it_is_now(bot, store, backed_up, key):
    upgraded = CHANNEL.model_copy(update={"key": key})
    _, deleted = await teach(bot, "owls hunt late", "deleted words")
    await teach(bot, channel=upgraded)
    bring_back = await backed_up()
    await bot.delete(deleted)
    await bot.deliver(Moved(channel=upgraded, old_key=CHANNEL.key))
    await bring_back()
    assert (await store.channel_keys(), await known(store, upgraded)) == ([key], ["owls hunt late"])


class TestAfterMarksHaveExpired:
    @staticmethod
    async def expire_for_a_while(bot):
        await confirmed(bot, "!set expire 1d")
        await bot.advance("2d")
        await mod(bot, "!set expire never")

    async def test_a_deleted_message_stays_out(self, bot, store, backed_up):
        said = await teach(bot, "deleted words")
        bring_back = await backed_up()
        await bot.advance("1m")
        await bot.delete(*said)
        await self.expire_for_a_while(bot)
        await bring_back()
        assert await known(store) == []

    async def test_a_backup_that_knew_of_the_deletion_is_whole(self, bot, store, backed_up):
        await imported(store, bot.message("owls hunt late", time=ago(days=9)))
        await bot.delete(*await teach(bot, "deleted words"))
        await bot.advance("1m")
        bring_back = await backed_up()
        await self.expire_for_a_while(bot)
        await bring_back()
        assert await known(store) == ["owls hunt late"]
