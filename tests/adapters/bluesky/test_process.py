"""`backtalk bluesky`, as the operator runs it."""

import asyncio
import json
import signal
import subprocess
from contextlib import asynccontextmanager

import pytest

from tests.adapters.bluesky.network import did
from tests.programs import BACKTALK
from tests.servers import RedisServer
from tests.waiting import until


@pytest.fixture
def command(backtalk):
    """In a thread, since the network runs on this loop."""
    return lambda *arguments, **options: asyncio.to_thread(backtalk, *arguments, **options)


@asynccontextmanager
async def reading(network, *options):
    connections = len(network.subscriptions)
    with subprocess.Popen([*BACKTALK, "bluesky", *options]) as process:
        try:
            await until(lambda: len(network.subscriptions) > connections)
            yield process
        finally:
            process.kill()


async def test_nothing_is_lost_or_doubled_by_an_outage_or_a_crash(command, network, tmp_path, monkeypatch):
    expected = set()

    def post(count):
        for n in range(count):
            uri = network.post(f"gans nummer {n}", langs=["de"])
            expected.add(uri) if n % 5 else network.delete(uri)

    async def has_learned_all():
        lines = (await command("export", "--channel", "bluesky:de")).stdout.splitlines()
        return sorted(json.loads(line)["id"] for line in lines) == sorted(expected)

    with RedisServer(tmp_path / "server", "--appendfsync", "always") as server:
        monkeypatch.setenv("BACKTALK_REDIS_URL", server.url)
        async with reading(network, "--lang", "DE"):
            post(50)
            await until(has_learned_all)
            server.kill()
            post(2_000)
            await asyncio.to_thread(server.start)
            await until(has_learned_all)
            post(2_000)
        async with reading(network, "--lang", "de") as process:
            await until(has_learned_all)
            await command("chat", "--channel", "bluesky:de", stdin="!set keep 20\n!confirm\n")
            assert "20 messages" in (await command("stats", "--channel", "bluesky:de")).stdout
            process.send_signal(signal.SIGTERM)
            assert await asyncio.to_thread(process.wait) == 0


async def test_the_operator_can_keep_someone_out_for_good(command, network):
    async def learned(last):
        lines = (await command("export", "--channel", "bluesky:en", check=False)).stdout.splitlines()
        texts = [json.loads(line)["text"] for line in lines]
        return last in texts and texts

    async with reading(network):
        network.post("before")
        await until(lambda: learned("before"))
        await command("forget", "--all", "--user", did("ann"), "--optout", "--yes")
        network.now += 60_000_000
        network.post("after")
        network.post("the end", "bob")
        assert await until(lambda: learned("the end")) == ["the end"]


@pytest.mark.parametrize(
    ("options", "variables", "expected"),
    [
        (["--lang", "english"], {}, "--lang takes one language's code"),
        (["--user", "ann"], {}, "--user takes a whole handle"),
        (["--user", "nobody.test"], {}, "Bluesky has no account called nobody.test."),
        ([], {"BACKTALK_BLUESKY_STREAM": "127.0.0.1"}, "BACKTALK_BLUESKY_STREAM is not valid"),
    ],
)
async def test_a_slip_gets_one_sentence(command, options, variables, expected):
    done = await command("bluesky", *options, check=False, **variables)
    assert done.returncode == 1
    assert expected in done.stderr.splitlines()[-1]


async def test_the_doctor_tries_a_stream_that_was_named(command):
    assert "bluesky: The stream answers." in (await command("doctor")).stdout
