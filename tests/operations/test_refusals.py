"""The store answers, but will not write: its disk is full, it has become a replica, or an ACL forbids it."""

import asyncio
import os
import resource
import shlex
import threading
from contextlib import contextmanager, suppress

import pytest
import redis

from backtalk.redis.embedded import find_server
from tests.operations.chat import chatter, message, stored
from tests.servers import RedisServer, free_port, wait_for

LINES = "".join(f"line number {n} of many\n" for n in range(100))


@pytest.fixture
def limited_binary(tmp_path):
    """A server program whose files cannot grow past $LIMIT blocks, as if the disk were full."""
    (program := tmp_path / "bin/valkey-server").parent.mkdir()
    real = shlex.quote(str(find_server()))
    program.write_text(f"#!/bin/sh\ntrap '' XFSZ\nulimit -S -f ${{LIMIT:-unlimited}}\nexec {real} \"$@\"\n")
    program.chmod(0o700)
    return program


@pytest.mark.parametrize(
    "command",
    [
        ("import", "-"),
        ("forget", "--channel", "main", "--user", "you", "--yes"),
        ("restore", "earlier.backup", "--replace"),
    ],
    ids=lambda command: command[0],
)
def test_no_command_claims_what_a_full_disk_lost(backtalk, limited_binary, tmp_path, command):
    backtalk("chat", stdin="the heron waits\n" * 300)
    backtalk("backup", "earlier.backup")
    (increment,) = tmp_path.rglob("*.incr.aof")
    path = f"{limited_binary.parent}:{os.environ['PATH']}"
    done = backtalk(*command, stdin=LINES, check=False, PATH=path, LIMIT=increment.stat().st_size // 512 + 8)
    assert (done.returncode, done.stdout) == (1, "")
    assert "its disk is full" in done.stderr.splitlines()[-1]
    backtalk("doctor", "--repair")


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_a_request_in_chat_is_confirmed_only_once_the_disk_has_room(
    limited_binary, start_bot, tmp_path, monkeypatch
):
    with RedisServer(tmp_path / "server", binary=limited_binary) as server:
        monkeypatch.setenv("BACKTALK_REDIS_URL", server.url)
        bot = start_bot()
        bot.ask("!learn on", "mod")
        bot.deliver(*chatter(5, by="bob"))
        _, most = resource.prlimit(server.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (1, most))
        assert "cannot" in bot.ask("!set length 5", "mod")
        bot.post(request := message("!forget me", "bob"))
        assert "as soon as it is back" in bot.answers(request)[0]
        wait_for(lambda: bot.get("/health")[0] == 503)

        resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (most, most))
        assert "Erased 5" in bot.answers(request, 2)[1]
        server.kill()
        server.start()
        assert stored() == {}


@contextmanager
def moving_address(ports):
    """Like a name in DNS: new connections go to the last of some ports, and old ones stay where they are."""

    async def pipe(reader, writer):
        with suppress(OSError):
            while data := await reader.read(2**16):
                writer.write(data)
        writer.close()

    async def connect(reader, writer):
        back, onward = await asyncio.open_connection("127.0.0.1", ports[-1])
        with suppress(asyncio.CancelledError):
            await asyncio.gather(pipe(reader, onward), pipe(back, writer))

    async def serve():
        async with await asyncio.start_server(connect, "127.0.0.1", port):
            listening.set()
            await asyncio.to_thread(done.wait)

    port, listening, done = free_port(), threading.Event(), threading.Event()
    threading.Thread(target=asyncio.run, args=[serve()], daemon=True).start()
    listening.wait()
    try:
        yield f"redis://127.0.0.1:{port}"
    finally:
        done.set()


def test_it_follows_a_failover_and_is_unhealthy_meanwhile(server, start_bot, backtalk, tmp_path, monkeypatch):
    with (
        RedisServer(tmp_path / "replica", "--replicaof", "127.0.0.1", server.port) as replica,
        moving_address(ports := [server.port]) as url,
        redis.from_url(server.url) as old,
        redis.from_url(replica.url) as new,
    ):
        old.config_set("repl-diskless-sync-delay", 0)
        monkeypatch.setenv("BACKTALK_REDIS_URL", url)
        bot = start_bot()
        bot.ask("!learn on", "mod")
        bot.deliver(*chatter(5, by="bob"))
        wait_for(
            lambda: new.info()["master_repl_offset"] >= old.info()["master_repl_offset"] and new.dbsize()
        )
        new.replicaof("NO", "ONE")
        old.replicaof("127.0.0.1", replica.port)
        wait_for(lambda: bot.get("/health")[0] == 503)
        bot.post(request := message("!forget me", "bob"))
        assert "as soon as it is back" in bot.answers(request)[0]
        assert "is a replica" in backtalk("doctor", check=False).stdout

        ports.append(replica.port)
        assert "Erased 5" in bot.answers(request, 2)[1]
        wait_for(lambda: bot.get("/health") == (200, "ok"))
        assert stored() == {}


@pytest.mark.parametrize(
    ("rule", "named"), [("-@scripting", "EVAL"), ("-eval", "EVAL"), ("-@sortedset", "Z")]
)
def test_an_acl_that_is_too_tight_is_named(server, backtalk, rule, named):
    backtalk("import", "-", stdin="the heron waits\n")
    with redis.from_url(server.url) as client:
        client.execute_command("ACL", "SETUSER", "bot", "on", ">pw", "~backtalk:*", "+@all", "-@dangerous")
        url = server.url.replace("//", "//bot:pw@")
        backtalk("doctor", BACKTALK_REDIS_URL=url)
        client.execute_command("ACL", "SETUSER", "bot", rule)
    for command in ("doctor", "chat"):
        done = backtalk(command, stdin="!say\n", check=False, BACKTALK_REDIS_URL=url)
        assert done.returncode == 1
        assert f"does not allow {named}" in done.stdout + done.stderr
