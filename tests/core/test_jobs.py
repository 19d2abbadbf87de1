"""What must happen with nobody speaking, and what must finish after a crash."""

import asyncio
import os
import signal
import sys
from datetime import timedelta
from time import time
from types import ModuleType

import pytest

from backtalk import Forgotten, Joined, Lost, Store, listen
from backtalk.chain import timeline
from backtalk.engine.worker import SETTLING
from backtalk.privacy import erasure
from backtalk.privacy.consent import Consent
from backtalk.privacy.removal import UNNEEDED
from backtalk.redis import keys
from backtalk.testing import CHANNEL, TestBot
from backtalk.upkeep.verify import verify
from tests.chatting import OTHER, ago, another, confirmed, imported, known, mod, teach
from tests.waiting import until

DAY = 24 * 60 * 60

# A bot that says its arguments as a moderator, and kills itself after the first slice of an erasure.
DOOMED_BOT = """
import asyncio, os, signal, sys
from backtalk import Config
from backtalk.chain.chain import Chain
from tests.chatting import another

write = Chain.write

async def write_and_die(*arguments):
    await write(*arguments)
    os.kill(os.getpid(), signal.SIGKILL)

async def main():
    async with another(Config.load()) as bot:
        Chain.write = write_and_die
        for text in sys.argv[1:]:
            await bot.say(text, "mod")

asyncio.run(main())
"""


@pytest.fixture
def days_pass(bot):
    async def skip_to(days):
        await bot.advance(timedelta(seconds=time() + days * DAY - bot.clock.time()))

    return skip_to


async def loaves(bot, store, count, by="ann"):
    messages = [bot.message(f"we bake loaf {n}", by, time=ago(days=2, seconds=-n)) for n in range(count)]
    await imported(store, *messages)
    return [message.text for message in messages]


async def test_lowering_keep_erases_the_oldest_by_age_not_by_arrival(bot, store):
    await teach(bot, "heard live")
    texts = await loaves(bot, store, 5)
    assert "erases 3 messages now" in await mod(bot, "!set keep 3")
    assert await mod(bot, "!confirm") == "keep is now 3. Erased 3 messages."
    assert await known(store) == ["heard live", *texts[3:]]


async def test_two_processes_rolling_off_at_once_erase_no_more_than_one_would(bot, store, monkeypatch):
    texts = await loaves(bot, store, 10)
    oldest = timeline.oldest

    async def be_overtaken(*arguments):
        monkeypatch.undo()
        async with await Store.open(store.config) as dashboard:
            await dashboard.jobs.do_due()
        return await oldest(*arguments)

    monkeypatch.setattr(timeline, "oldest", be_overtaken)
    assert await confirmed(bot, "!set keep 6") == "keep is now 6. Erased 4 messages."
    assert await known(store) == texts[4:]


async def test_a_trim_that_is_overtaken_as_it_looks_for_the_oldest_keeps_the_newest(bot, store, monkeypatch):
    texts = await loaves(bot, store, 4_000)
    room, read = await store.room(CHANNEL), timeline._read
    # With gaps, the first blocks do not hold enough, and more are looked for.
    await room.delete([record.id for _, record in await room.chain.fetch(range(0, 4_000, 5))])

    async def read_and_be_overtaken(chain, blocks):
        monkeypatch.undo()
        await store.remover.remove(chain, UNNEEDED, await chain.fetch(range(500)))
        async for entries in read(chain, blocks):
            yield entries

    monkeypatch.setattr(timeline, "_read", read_and_be_overtaken)
    await room.entry.amend({"set:keep": "20"})
    await store.retention.roll_off(room.entry)
    assert await known(store) == [text for n, text in enumerate(texts) if n % 5][-20:]


async def test_a_full_channel_stays_level(bot, store):
    async def size():
        chain = (await store.room(CHANNEL)).chain
        hashes = [key for key in chain.keys if await store.connection.call("TYPE", key) == b"hash"]
        return sum([await store.connection.call("HLEN", key) for key in hashes])

    await confirmed(bot, "!set keep 100")
    texts = [f"loaf{n} and cake{n}" for n in range(1_000)]
    await teach(bot, *texts[:200])
    early = await size()
    await teach(bot, *texts[200:])
    assert await known(store) == texts[-100:]
    assert await size() <= early * 1.05


async def test_messages_expire_with_nobody_speaking(bot, store):
    await teach(bot, "heard live")
    await confirmed(bot, "!set expire 1s")

    async def empty():
        return not await known(store)

    await until(empty)


async def test_each_message_expires_at_its_own_time(bot, store, days_pass):
    await imported(store, bot.message("ancient", time=ago(days=40)))
    await teach(bot, "heard live")
    assert await confirmed(bot, "!set expire 30d") == "expire is now 30d. Erased 1 message."
    await imported(store, bot.message("old", time=ago(days=20)), bot.message("too old", time=ago(days=31)))
    for days, left in [(9, ["heard live", "old"]), (11, ["heard live"]), (31, [])]:
        await days_pass(days)
        assert await known(store) == left


async def test_nothing_expires_once_expiry_is_lifted(bot, store, days_pass):
    await teach(bot, "heard live")
    await confirmed(bot, "!set expire 1d")
    await mod(bot, "!set expire never")
    await days_pass(2)
    assert await known(store) == ["heard live"]


async def test_a_lost_channel_goes_after_seven_days_with_every_key(bot, store, days_pass):
    await teach(bot, "we bake rye bread")
    await mod(bot, "!block coins server")
    await confirmed(bot, "!set expire 90d")
    await (await store.room(CHANNEL)).notes("dice").set("best", 20)
    await bot.deliver(Lost(channel=CHANNEL))
    await days_pass(6.9)
    await bot.deliver(Lost(channel=CHANNEL))
    assert await known(store) == ["we bake rye bread"]
    await days_pass(7.1)
    await days_pass(7.2)

    async def no_key_is_left():
        return set(await store.connection.call("KEYS", "*")) <= {keys.FORMAT.encode()}

    await until(no_key_is_left)
    await bot.say("invited again")
    assert await known(store) == []


async def test_coming_back_calls_it_off_and_an_outage_never_starts_it(bot, store, days_pass):
    for channel in (CHANNEL, OTHER):
        await teach(bot, "we bake rye bread", channel=channel)
    await bot.deliver(Lost(channel=CHANNEL), Joined(channel=CHANNEL))
    await days_pass(6)
    await bot.deliver(Lost(channel=CHANNEL))
    await days_pass(12)
    await bot.deliver(Joined(channel=CHANNEL))
    await days_pass(100)
    assert await known(store) == await known(store, OTHER) == ["we bake rye bread"]


async def imported_by_the_operator(bot, store):
    async with await Store.open(store.config, terminal=True) as terminal:
        await (await terminal.room(CHANNEL)).learn([bot.message("we bake rye bread")], archive=True)


async def test_a_channel_that_the_bot_was_never_in_cannot_be_lost(bot, store, days_pass):
    await imported_by_the_operator(bot, store)
    await bot.deliver(Lost(channel=CHANNEL))
    await days_pass(8)
    assert await known(store) == ["we bake rye bread"]


@pytest.mark.parametrize("sign", ["joined before", "joined after", "heard"])
async def test_an_imported_channel_can_be_lost_once_the_bot_was_in_it(bot, store, days_pass, sign):
    if sign == "joined before":
        await bot.deliver(Joined(channel=CHANNEL))
    await imported_by_the_operator(bot, store)
    if sign != "joined before":
        async with another(store.config) as earlier:
            await earlier.deliver(bot.message("hello") if sign == "heard" else Joined(channel=CHANNEL))
    await bot.deliver(Lost(channel=CHANNEL))
    await days_pass(8)
    assert await known(store) == []


async def test_only_a_bot_that_serves_a_channel_and_has_caught_up_purges_it(store):
    async with another(store.config) as bot:
        for channel in (CHANNEL, OTHER):
            await teach(bot, "we bake rye bread", channel=channel)
            await bot.deliver(Lost(channel=channel))
    store.clock.advance(8 * DAY)
    await store.jobs.do_due()  # As a command line would.
    other_shard = TestBot(store, [])
    other_shard.connected, other_shard.serves = True, lambda channel: False
    await other_shard.advance("1d")
    restarted = TestBot(store, [])
    await restarted.advance("1d")
    restarted.connected = True
    await restarted.advance(timedelta(seconds=SETTLING - 5))
    await restarted.deliver(Joined(channel=CHANNEL))
    assert await known(store) == await known(store, OTHER) == ["we bake rye bread"]
    await restarted.advance("5s")
    assert (await known(store), await known(store, OTHER)) == (["we bake rye bread"], [])


async def test_a_failing_job_holds_up_no_other(store, monkeypatch):
    async def fail(*_, **__):
        raise ZeroDivisionError

    async with another(store.config) as bot:
        await teach(bot, "we bake rye bread")
        await confirmed(bot, "!set expire 7d")
    with monkeypatch.context() as patch:
        patch.setattr(erasure.Erasure, "_forget", fail)
        with pytest.raises(ZeroDivisionError):
            await store.erasure.forget("test", "bob")
        store.clock.advance(8 * DAY)
        with pytest.raises(ZeroDivisionError):
            await store.jobs.do_due()
        await store.jobs.do_due()
    assert await known(store) == []
    store.clock.advance(DAY)
    await store.jobs.do_due()
    assert await Consent(store.connection, "test").barred_until(["bob"]) > [0]


@pytest.mark.parametrize(
    "commands",
    [
        ["!forget me"],
        ["!optout"],
        ["!forget user mod", "!confirm"],
        ["!forget word loaf", "!confirm"],
        ["!set keep 1", "!confirm"],
    ],
    ids=lambda commands: commands[0],
)
async def test_an_erasure_that_is_killed_halfway_finishes_after_the_restart(store, request, commands):
    async with another(store.config) as bot:
        await loaves(bot, store, 600, by="mod")
        await teach(bot, "owls hunt late", by="bob")
    environment = os.environ | {"BACKTALK_DATA_DIR": str(store.config.data_dir)}
    environment["PYTHONPATH"] = str(request.config.rootpath)
    doomed = await asyncio.create_subprocess_exec(
        sys.executable, "-c", DOOMED_BOT, *commands, env=environment
    )
    assert await doomed.wait() == -signal.SIGKILL
    assert 1 < len(await known(store)) < 601

    async def finished():
        return await known(store) == ["owls hunt late"]

    async with another(store.config):
        await until(finished)
    assert await verify(await store.room(CHANNEL)) == []


async def test_finishing_an_erasure_spares_only_what_was_said_since(store, monkeypatch):
    async def die(*_):
        raise SystemExit

    async with another(store.config) as bot:
        pass
    await imported(
        store, bot.message("before", time=ago(hours=1)), bot.message("misdated", time=ago(days=-9))
    )
    with monkeypatch.context() as patch:
        patch.setattr(erasure.Erasure, "unlearn", die)
        with pytest.raises(SystemExit):
            await store.erasure.forget("test", "ann", ago(seconds=10))
    await imported(store, bot.message("since", time=ago(seconds=5)))
    await store.jobs.do_due()
    assert await known(store) == ["since"]


async def test_plugins_hear_of_a_forgetting_that_the_command_line_finished(store, monkeypatch):
    async def die(*_):
        raise SystemExit

    heard, plugin = [], ModuleType("remembering")

    async def note(ctx, event: Forgotten):
        heard.append(event.user.id)

    plugin.note = listen(note)
    async with another(store.config) as bot:
        await teach(bot, "we bake rye bread")
    with monkeypatch.context() as patch:
        patch.setattr(erasure.Erasure, "unlearn", die)
        with pytest.raises(SystemExit):
            await store.erasure.forget("test", "ann")
    for _ in range(2):
        await store.jobs.do_due()
    assert await known(store) == []
    TestBot(store, [plugin])
    for _ in range(2):
        await store.jobs.do_due()
    assert heard == ["ann"]
