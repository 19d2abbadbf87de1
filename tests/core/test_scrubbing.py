"""A server that does not rewrite its files as asked."""

import pytest

from backtalk import BacktalkError, Config, Store
from backtalk.redis.scrubbing import rewrite_files
from tests.servers import RedisServer


@pytest.fixture
async def connection(request, tmp_path, monkeypatch):
    with RedisServer(tmp_path / "server", *request.param) as server:
        monkeypatch.setenv("BACKTALK_REDIS_URL", server.url)
        async with await Store.open(Config.load()) as store:
            yield store.connection


@pytest.mark.parametrize("connection", [["--rename-command", "BGREWRITEAOF", ""]], indirect=True)
async def test_a_refusal_is_not_taken_for_success(connection):
    with pytest.raises(BacktalkError, match="erased text is still on its disk"):
        await rewrite_files(connection)


@pytest.mark.parametrize("connection", [["--appendonly", "no"]], indirect=True)
async def test_one_that_keeps_no_such_file_is_not_made_to_write_one(connection, tmp_path):
    await rewrite_files(connection)
    assert (await connection.call("INFO", "persistence"))["aof_rewrites"] == 0


@pytest.mark.parametrize(("setting", "rewrites"), [("", 1), ("false", 0)])
async def test_a_server_of_ones_own_is_scrubbed_unless_told_not_to(tmp_path, monkeypatch, setting, rewrites):
    with RedisServer(tmp_path / "server") as server:
        monkeypatch.setenv("BACKTALK_REDIS_URL", server.url)
        monkeypatch.setenv("BACKTALK_REDIS_SCRUB", setting)
        async with await Store.open(Config.load()) as store:
            await store.erasure.forget("test", "ann")
            await store.scrubber.scrub()
            assert (await store.connection.call("INFO", "persistence"))["aof_rewrites"] == rewrites
