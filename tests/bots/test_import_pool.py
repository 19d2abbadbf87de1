"""An import learns the same with its second process, without it, and if that dies."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from unittest.mock import Mock

import pytest

from backtalk.learning import learner
from backtalk.learning.sieve import Sieve
from backtalk_bots.importing import pool as pools
from tests.core.teaching import CHANNEL, message

TEXTS = ["Hello, World", "!say", "rye bread", "猫が好き", "", "see https://example.com now", "bot, hi \ud800"]


@pytest.fixture
def pool(monkeypatch):
    monkeypatch.setattr(learner, "ARCHIVE_BYTES", 1_000)
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        yield pool


async def learned(store, pool=None, happening=lambda: None):
    def messages():
        for n in range(700):
            if n == 400:
                happening()
            yield message("x").model_copy(update={"id": f"m{n}", "text": TEXTS[n % len(TEXTS)]})

    room = await store.room(CHANNEL)
    await room.wipe()
    await room.block("rye")
    report = await room.learn(messages(), archive=True, names=["bot"], pool=pool)
    return report, [(record.id, record.text) for _, record in await room.chain.fetch(range(700))]


async def test_the_pool_does_the_sifting(store, pool, monkeypatch):
    alone = await learned(store)
    monkeypatch.delattr(Sieve, "sift")
    assert await learned(store, pool) == alone
    assert alone[0].learned == 400


async def test_an_import_goes_on_if_its_pool_dies(store, pool):
    alone, worker = await learned(store), pool.submit(os.getpid).result()
    assert await learned(store, pool, lambda: os.kill(worker, signal.SIGKILL)) == alone


def test_there_is_no_pool_where_the_system_lacks_semaphores(monkeypatch):
    monkeypatch.setattr(pools, "ProcessPoolExecutor", Mock(side_effect=OSError))
    with pools.second_process() as pool:
        assert pool is None


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT], ids=lambda ending: ending.name)
def test_no_process_outlives_an_import(backtalk, ending):
    command, pipe = [sys.executable, "-m", "backtalk_bots", "import", "-"], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, process_group=0) as process:
        process.stdin.write(b"we bake rye bread\n")
        process.stdin.flush()
        while "rye" not in backtalk("export", check=False).stdout:
            assert process.poll() is None
        (os.killpg if ending == signal.SIGINT else os.kill)(process.pid, ending)  # Ctrl-C reaches both.
        assert b"Traceback" not in process.stderr.read()  # It ends once neither process holds it open.
