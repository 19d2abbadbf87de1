"""An erasure is confirmed only once it is on the disk."""

import os
import shutil
from pathlib import Path

import pytest
import redis
from pydantic import SecretStr

from backtalk import Config, MarkovChain, Store
from backtalk.redis.connection import Connection
from backtalk.testing import CHANNEL
from tests.chatting import another, known, teach
from tests.servers import RedisServer

ERASURES = [
    ["!optout"],
    ["!forget user mod", "!confirm"],
    ["!forget", "!confirm"],
    ["!set keep 1", "!confirm"],
    ["the library's forget"],
]


@pytest.mark.parametrize("commands", ERASURES, ids=lambda commands: commands[0])
async def test_the_embedded_store_holds_it_when_cut_back_to_its_last_sync(tmp_path, monkeypatch, commands):
    config, survivor = (Config.model_construct(data_dir=tmp_path / name) for name in ("running", "cut"))
    fsync, synced = os.fsync, {}

    def noting(descriptor):
        status = os.fstat(descriptor)
        fsync(descriptor)
        synced[status.st_ino] = status.st_size

    monkeypatch.setattr(os, "fsync", noting)
    async with another(config) as bot:
        secret, _ = await teach(bot, "my secret recipe", "nice weather", by="mod")
        await bot.engine.store.connection.synced()
        for text in commands:
            if text.startswith("!"):
                await bot.say(text, "mod")
            else:
                await MarkovChain(await bot.engine.store.room(CHANNEL)).forget(secret.id)
        files = config.data_dir / "store" / "data"
        copy = Path(shutil.copytree(files, survivor.data_dir / "store" / "data"))
        for file in files.glob("*.incr.aof"):
            os.truncate(copy / file.name, synced[file.stat().st_ino])
    async with await Store.open(survivor) as store:
        assert "my secret recipe" not in await known(store)
        room = await store.room(CHANNEL)
        assert room.learning
        assert await room.consent.has_opted_out("mod") == (commands == ["!optout"])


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
