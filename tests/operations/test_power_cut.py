"""An erasure or a restriction is confirmed only once it is on the disk."""

import os
import shutil
from pathlib import Path

import pytest
import redis
from pydantic import SecretStr

from backtalk import Config, MarkovChain, Store
from backtalk.redis.connection import Connection
from backtalk.testing import CHANNEL
from tests.chatting import OTHER, another, known, teach
from tests.servers import RedisServer

ERASURES = [
    ["!optout"],
    ["!forget user mod", "!confirm"],
    ["!forget", "!confirm"],
    ["!set keep 1", "!confirm"],
    ["the library's forget"],
]
RESTRICTIONS = {
    "!learn off": lambda room: not room.learning,
    "!learn off server": lambda room: not room.learning,
    "!block rye": lambda room: room.blocked.found_in("rye"),
    "!ignore ann": lambda room: "ann" in room.ignored,
    "!unshare": lambda room: not room.is_shared,
}


@pytest.fixture
def config(tmp_path):
    return Config.model_construct(data_dir=tmp_path / "running")


@pytest.fixture
def cut_power(config, tmp_path, monkeypatch):
    """A function that copies the embedded store as it was at its last sync, and gives the copy's settings."""
    fsync, synced = os.fsync, {}

    def noting(descriptor):
        status = os.fstat(descriptor)
        fsync(descriptor)
        synced[status.st_ino] = status.st_size

    def cut():
        files = config.data_dir / "store" / "data"
        copy = Path(shutil.copytree(files, tmp_path / "cut" / "store" / "data"))
        for file in files.glob("*.incr.aof"):
            os.truncate(copy / file.name, synced[file.stat().st_ino])
        return Config.model_construct(data_dir=tmp_path / "cut")

    monkeypatch.setattr(os, "fsync", noting)
    return cut


@pytest.mark.parametrize("commands", ERASURES, ids=lambda commands: commands[0])
async def test_the_embedded_store_holds_it_when_cut_back_to_its_last_sync(config, cut_power, commands):
    async with another(config) as bot:
        secret, _ = await teach(bot, "my secret recipe", "nice weather", by="mod")
        await bot.engine.store.connection.synced()
        for text in commands:
            if text.startswith("!"):
                await bot.say(text, "mod")
            else:
                await MarkovChain(await bot.engine.store.room(CHANNEL)).forget(secret.id)
        survivor = cut_power()
    async with await Store.open(survivor) as store:
        assert "my secret recipe" not in await known(store)
        room = await store.room(CHANNEL)
        assert room.learning
        assert await room.consent.has_opted_out("mod") == (commands == ["!optout"])


@pytest.mark.parametrize("command", RESTRICTIONS)
async def test_a_confirmed_restriction_outlasts_a_power_cut(config, cut_power, command):
    holds = RESTRICTIONS[command]
    async with another(config) as bot:
        await teach(bot, "nice weather")
        await teach(bot, "nice weather", channel=OTHER)
        for text in ("!set source general", "!confirm"):
            await bot.say(text, "mod", channel=OTHER)
        await bot.engine.store.connection.synced()
        assert not holds(await bot.engine.store.room(CHANNEL))
        await bot.say(command, "mod")
        survivor = cut_power()
    async with await Store.open(survivor) as store:
        assert holds(await store.room(CHANNEL))


@pytest.mark.parametrize("hidden", [[], ["CONFIG"], ["CONFIG", "INFO"]], ids=repr)
async def test_a_server_of_ones_own_has_synced_by_then(tmp_path, monkeypatch, hidden):
    """Valkey can say whether a client's own writes are on its disk, and so can be the judge."""
    saved = Connection.saved

    async def with_a_write_of_the_judges(connection):
        judge.incr("writes")
        await saved(connection)

    options = [word for command in hidden for word in ("--rename-command", command, "")]
    with (
        RedisServer(tmp_path, *options, binary="valkey-server") as server,
        redis.from_url(server.url) as judge,
    ):
        async with another(Config.model_construct(redis_url=SecretStr(server.url))) as bot:
            monkeypatch.setattr(Connection, "saved", with_a_write_of_the_judges)
            await bot.say("!optout")
            assert judge.execute_command("WAITAOF", 1, 0, 1)[0] == 1
