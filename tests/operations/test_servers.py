"""The store's own tests again, on each kind of server that is supported."""

import re
import shutil
import subprocess
from io import BytesIO
from itertools import count

import pytest
from pydantic import SecretStr

from backtalk.config import Config
from backtalk.events import Channel
from backtalk.store import Store
from backtalk.upkeep.backup import back_up
from backtalk.upkeep.checkup import check_store
from backtalk.upkeep.restore import restore
from backtalk.upkeep.verify import repair
from tests.core.test_chain_model import *  # noqa: F403
from tests.core.test_chain_odds import *  # noqa: F403
from tests.core.test_consent import *  # noqa: F403
from tests.core.test_erasure import *  # noqa: F403
from tests.operations.chat import verified_texts
from tests.operations.community import GARDEN, found_community, portrait
from tests.servers import RedisCluster, RedisServer
from tests.waiting import until

del test_generating_takes_one_round_trip_however_long_the_sentence  # noqa: F821 - it reads one node's counters

SERVERS = {"Redis": "redis-server", "Valkey": "valkey-server", "cluster": None}


@pytest.fixture(scope="module", params=SERVERS)
def deployment(request, tmp_path_factory):
    folder, binary = tmp_path_factory.mktemp("server"), SERVERS[request.param]
    if binary and not shutil.which(binary):
        pytest.skip(f"{binary} is not on PATH")
    options = ("--rdbcompression", "no", "--appendfsync", "no")  # Legible files, and no wait for the disk.
    with (
        RedisServer(folder, *options, binary=binary) if binary else RedisCluster(folder, *options) as running
    ):
        running.title, running.folder = request.param, folder
        yield running


@pytest.fixture(scope="module")
def backtalk_config(deployment):
    return Config.model_construct(
        redis_url=SecretStr(deployment.url), redis_cluster=deployment.title == "cluster", redis_scrub=True
    )


async def test_it_is_the_server_that_it_is_said_to_be(store, deployment):
    findings = [finding async for finding in check_store(store)]
    versions = [text for _, text in findings if "The server is" in text]
    if binary := SERVERS[deployment.title]:
        printed = subprocess.run([binary, "--version"], capture_output=True, text=True, check=True).stdout
        product, version = re.match(r"(\w+) server v=(\S+)", printed).groups()
        assert versions == [f"The server is {product} {version}."]
    else:
        assert len(versions) == 3
    assert "problem" not in dict(findings)


async def test_forget_me_reaches_every_node_and_its_disk(bot, store, deployment):
    def files_with(word):
        return {file.parent for file in deployment.folder.rglob("appendonly.*") if word in file.read_bytes()}

    channels = []
    for n in count():
        channels.append(channel := Channel(key=f"test:{n}"))
        await bot.say("!learn on", "mod", channel=channel)
        await bot.say("my secret recipe", "bob", channel=channel)
        await bot.say("nice weather today", channel=channel)
        if n and len(files_with(b"recipe")) == len(store.connection.servers()):
            break

    [answer] = await bot.say("!forget me", "bob")
    assert f"{len(channels)} messages of yours from {len(channels)} channels" in answer
    for channel in channels:
        assert list((await verified_texts(store, channel)).values()) == ["nice weather today"]
    await store.scrubber.scrub()
    await until(lambda: not files_with(b"recipe"))  # The server deletes its old files in the background.
    assert len(files_with(b"weather")) == len(store.connection.servers())


async def test_repair(store):
    await found_community(store)
    before, garden = await portrait(store), await store.room(GARDEN)
    await store.connection.call("DEL", garden.chain.keys.pages, garden.chain.keys.ids)
    assert await repair(store, garden) == []
    assert await portrait(store) == before


async def test_a_backup_moves_to_the_embedded_store_and_back(store, tmp_path):
    await found_community(store)
    before = await portrait(store)
    async with await Store.open(Config.model_construct(data_dir=tmp_path)) as embedded:
        for source, target in ((store, embedded), (embedded, store)):
            await back_up(source, file := BytesIO())
            await source.connection.call("FLUSHALL")
            await restore(target, BytesIO(file.getvalue()))
            assert await portrait(target) == before
