"""`kill -9`, SIGTERM and rival writers, with real processes."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
import redis

from backtalk.redis import keys
from backtalk.redis.embedded.folder import Folder
from tests.operations.chat import GENERAL, chatter, deletion, edit, in_store, message, outcome, stored
from tests.programs import BACKTALK
from tests.servers import wait_for

SIZE = 3_000


class Embedded:
    """The embedded server of this test's data folder."""

    def __init__(self):
        self.folder = Folder(Path(os.environ["BACKTALK_DATA_DIR"]))

    def call(self, *command):
        try:
            with redis.Redis(unix_socket_path=str(self.folder.socket), retry=None) as client:
                return client.execute_command(*command)
        except redis.ConnectionError:
            return None

    def size(self):
        room_id = self.call("HGET", keys.CHANNELS, GENERAL.key)
        return room_id and self.call("HLEN", keys.RoomKeys.of(room_id.decode()).messages)

    def kill(self):
        os.kill(int((self.folder.path / "server.lock").read_text()), signal.SIGKILL)


@pytest.fixture
def embedded():
    return Embedded()


def as_lines(messages):
    rows = (
        {"id": one.id, "author": one.author.id, "time": str(one.time), "text": one.text} for one in messages
    )
    return "".join(json.dumps(row) + "\n" for row in rows)


def started(*arguments, **options):
    return subprocess.Popen([*BACKTALK, *arguments], text=True, **options)


async def learn(store, messages):
    room = await store.room(GENERAL)
    await room.learn(messages, archive=True)
    return room


def replayed(messages):
    return [one.model_copy(update={"replayed": True}) for one in messages]


def test_the_bot_is_killed_during_chat(start_bot):
    bot = start_bot()
    bot.ask("!learn on", "mod")
    said = chatter(SIZE)
    bot.deliver(*said[:500])
    bot.post(*said[500:2_000])
    bot.kill()
    assert outcome(said[:500]).items() <= stored().items() <= outcome(said).items()
    start_bot().deliver(*replayed(said))
    assert stored() == outcome(said)


def test_the_embedded_server_is_killed_during_chat(start_bot, embedded):
    bot = start_bot()
    bot.ask("!learn on", "mod")
    embedded.call("CONFIG SET", "appendfsync", "always")  # Else its last second may go with it.
    bot.ask("!set length 20", "mod")
    said = chatter(SIZE)
    numbers = bot.post(*said[:2_000])
    embedded.kill()
    assert all(bot.outcomes(numbers + bot.post(*said[2_000:], deletion(*said[:10]))))
    assert stored() == outcome(said[10:])


@pytest.mark.parametrize("victim", ["importer", "server"])
def test_running_a_killed_import_again_completes_it(backtalk, feed_installed, embedded, victim):
    said = chatter(SIZE)
    with started("import", "-", "--channel", GENERAL.key, stdin=subprocess.PIPE) as importer:
        importer.stdin.write(as_lines(said[:2_000]))
        importer.stdin.flush()
        wait_for(embedded.size)
        (importer if victim == "importer" else embedded).kill()
    assert stored().items() < outcome(said).items()
    backtalk("import", "-", "--channel", GENERAL.key, stdin=as_lines(said))
    assert stored() == outcome(said)


@pytest.mark.parametrize("victim", ["bot", "server"])
def test_a_killed_erasure_is_finished(start_bot, backtalk, embedded, victim):
    kept, theirs = chatter(100), chatter(SIZE, by="bob")
    bot = start_bot()
    in_store(learn, kept + theirs)
    embedded.call("CONFIG SET", "appendfsync", "always")
    bot.post(message("!forget me", "bob"))
    wait_for(lambda: embedded.size() < len(kept + theirs))
    if victim == "bot":
        bot.kill()
        assert stored().items() >= outcome(kept).items()
        start_bot()
    else:
        embedded.kill()
    wait_for(lambda: embedded.size() == len(kept))
    assert stored() == outcome(kept)
    backtalk("import", "-", "--channel", GENERAL.key, stdin=as_lines(theirs[-50:]), check=False)
    assert stored() == outcome(kept)


def test_a_killed_repair_loses_nothing(backtalk, embedded):
    said = chatter(1_000)

    async def damage(store):
        words = (await learn(store, said)).chain.keys.words
        await store.connection.call("DEL", words)
        return words

    words = in_store(damage)
    with started("doctor", "--repair") as doctor:
        wait_for(lambda: embedded.call("HLEN", words))
        doctor.kill()
    backtalk("doctor", "--repair")
    assert stored() == outcome(said)


def test_two_processes_write_one_channel_at_once(start_bot):
    bots = [start_bot(), start_bot()]
    bots[0].ask("!learn on", "mod")
    shared, own = chatter(1_000), [chatter(1_000, by="bob"), chatter(1_000, by="cat")]
    changes = [*(edit(one, f"changed {one.text}") for one in shared[:100]), *map(deletion, shared[100:200])]
    numbers = [[], []]
    for start in range(0, 1_000, 50):
        for n, bot in enumerate(bots):
            part = slice(start, start + 50)
            numbers[n] += bot.post(*shared[part], *own[n][part], *changes[part])
    for bot, posted in zip(bots, numbers, strict=True):
        assert all(bot.outcomes(posted))
    assert stored() == outcome(shared + own[0] + own[1] + changes)
    assert all(bot.metric("learned_messages_total") >= 1_000 for bot in bots)


def test_a_flood_in_one_channel_does_not_stall_another(start_bot):
    bot, quiet = start_bot(), GENERAL.model_copy(update={"key": "feed:quiet"})
    for channel in (GENERAL, quiet):
        bot.ask("!learn on", "mod", channel)
    bot.deliver(message("all is calm here", channel=quiet))
    said = chatter(1_200)
    flood = bot.post(*said, *map(deletion, said))
    [aside] = bot.post(message("and still calm", channel=quiet))
    assert bot.ask("!seed is", channel=quiet).startswith("all is calm")
    assert all(bot.outcomes(flood))
    assert bot.finished.index(aside) < bot.finished.index(flood[-1])


def test_sigterm_drains_the_queue_and_scrubs_the_disk(start_bot, embedded):
    bot = start_bot()
    bot.ask("!learn on", "mod")
    events = [regret := message("a regrettable remark"), deletion(regret), *chatter(3_000)]
    numbers = bot.post(*events)
    bot.process.terminate()
    assert bot.wait() == 0
    assert all(bot.outcomes(numbers))
    assert bot.log.endswith("Stopped.\n")
    on_disk = b"".join(file.read_bytes() for file in embedded.folder.path.glob("data/*"))
    assert (b"heron" in on_disk, b"regrettable" in on_disk) == (True, False)
    assert stored() == outcome(events)
