"""`backtalk matrix` as a process of its own, on a real store and a real Synapse."""

import asyncio
import os
import subprocess
import sys

import pytest

from backtalk import Store
from backtalk.config import Config
from tests.adapters.matrix.stage import learned, variables
from tests.adapters.matrix.synapse import ENCRYPTION, PASSWORD
from tests.servers import RedisServer
from tests.waiting import until


class Bot:
    def __init__(self, account, redis, log):
        self.account, self.redis, self.log = account, redis, log
        self.process = None

    async def start(self):
        environment = os.environ | variables(self.account) | {"BACKTALK_REDIS_URL": self.redis.url}
        with self.log.open("a") as output:
            before = self.log.read_text().count("Connected as")
            command = [sys.executable, "-m", "backtalk_bots", "matrix"]
            self.process = subprocess.Popen(command, env=environment, stdout=output, stderr=output)
        await until(
            lambda: self.process.poll() is not None or self.log.read_text().count("Connected as") > before
        )
        assert self.process.poll() is None, self.log.read_text()

    def stop(self):
        self.process.terminate()
        assert self.process.wait() == 0

    def kill(self):
        self.process.kill()
        self.process.wait()

    async def enter(self, host, **options):
        room = host.create_room(invite=[self.account.id], **options)
        await until(lambda: host.events_from(room, self.account))
        return room

    async def ask(self, person, room, text):
        before = len(person.events_from(room, self.account))
        person.say(room, text)
        [answer] = await until(lambda: person.events_from(room, self.account)[before:])
        return answer["content"]["body"]

    async def learned(self, room):
        async with await Store.open(Config(redis_url=self.redis.url)) as store:
            return await learned(store, room)


@pytest.fixture
async def bot(synapse, tmp_path):
    with RedisServer(tmp_path / "redis") as redis:
        bot = Bot(synapse.register("backtalk"), redis, tmp_path / "bot.log")
        try:
            await bot.start()
            yield bot
        finally:
            bot.kill()
    for unwanted in ("Traceback", "ERROR", "marker", PASSWORD, "syt_"):
        assert unwanted not in bot.log.read_text()


async def test_an_encrypted_room_works_across_a_restart(bot, synapse, encrypting):
    eve = await encrypting(synapse.register("eve"))
    room = await bot.enter(eve.person, initial_state=[ENCRYPTION])
    await eve.say(room, "a marker from before learning")
    assert "Learning is on" in await eve.ask(room, bot.account, "!learn on")
    await eve.say(room, "we bake marker bread")
    await eve.send(room, {"msgtype": "m.text", "body": ["a malformed marker"]})
    assert await eve.ask(room, bot.account, "!say") == "we bake marker bread"

    bot.stop()
    await eve.say(room, "with the old session")
    eve.nio.invalidate_outbound_session(room)
    await eve.say(room, "under a new one")
    await bot.start()
    assert await eve.ask(room, bot.account, "!seed old") == "with the old session"
    assert await eve.ask(room, bot.account, "!seed new") == "under a new one"

    before = len(eve.person.events_from(room, bot.account))
    await eve.say(room, "!backfill")
    [report] = await until(lambda: eve.person.events_from(room, bot.account)[before + 1 :])
    assert "learned 1." in await eve.read(room, report)
    sent = eve.person.events_from(room, bot.account)
    assert {event["type"] for event in sent} == {"m.room.encrypted"}
    assert len({event["content"]["sender_key"] for event in sent}) == 1


@pytest.mark.timeout(600)  # Synapse takes each message slowly on a busy machine.
async def test_exactly_500_are_learned_across_kill_9(bot, synapse):
    room = await bot.enter(synapse.mod)
    await bot.ask(synapse.mod, room, "!learn on")
    texts = [f"marker number {number:03}" for number in range(500)]

    def post(some):
        return asyncio.create_task(asyncio.to_thread(lambda: [synapse.mod.say(room, text) for text in some]))

    async def is_under_way():
        return len(await bot.learned(room)) > 100

    await post(texts[:100])
    posting = post(texts[100:350])
    await until(is_under_way)
    bot.kill()
    await posting
    await asyncio.gather(post(texts[350:]), bot.start())
    assert "500 messages" in await bot.ask(synapse.mod, room, "!stats")
    assert await bot.learned(room) == texts


async def test_nobody_is_pinged_by_text_that_would_ping(bot, synapse):
    mod, watcher = synapse.mod, synapse.register("watcher")
    room = await bot.enter(mod, power_level_content_override={"notifications": {"room": 0}})
    watcher.join(room)
    # With this default rule on, no notice could ping, whatever it held.
    watcher.call("PUT", "pushrules/global/override/.m.rule.suppress_notices/enabled", {"enabled": False})

    def highlights():
        unread = watcher.call("GET", "sync")["rooms"]["join"][room]["unread_notifications"]
        return unread["highlight_count"]

    text = "wake up @room and watcher"
    await bot.ask(mod, room, "!learn on")
    mod.say(room, text, {"m.mentions": {}})
    assert await bot.ask(mod, room, "!say") == text
    assert await bot.ask(watcher, room, "!seed zzz")  # An error, as a reply to the watcher.
    assert highlights() == 0

    bot.account.say(room, text, {"msgtype": "m.notice"})  # The control: the same, without `m.mentions`.
    assert highlights() == 1


async def test_it_tells_of_a_store_outage_and_loses_nothing_if_killed_in_it(bot, synapse):
    mod = synapse.mod
    room = await bot.enter(mod)
    await bot.ask(mod, room, "!learn on")
    regretted = mod.say(room, "a regretted marker")
    assert "1 message" in await bot.ask(mod, room, "!stats")
    bot.redis.stop()
    mod.say(room, "a marker in the outage")
    mod.redact(room, regretted)
    await until(lambda: "wait until it is back" in bot.log.read_text())
    assert "cannot reach my store" in await bot.ask(mod, room, "!stats")

    bot.kill()
    bot.redis.start()
    await bot.start()
    assert await bot.ask(mod, room, "!say") == "a marker in the outage"
    assert await bot.learned(room) == ["a marker in the outage"]
