"""A long import learns the same with its second process, without it, and if that dies."""

import sys

import pytest

from backtalk.learning import assistant, learner
from backtalk.learning.assistant import Assistant
from backtalk.learning.sieve import Sieve
from tests.core.teaching import CHANNEL, message

TEXTS = ["Hello, World", "!say", "rye bread", "猫が好き", "", "see https://example.com now", "bot, hi \ud800"]


async def learned(store, happening=lambda: None):
    def messages():
        for n in range(700):
            if n == 400:
                happening()
            yield message("x").model_copy(update={"id": f"m{n}", "text": TEXTS[n % len(TEXTS)]})

    room = await store.room(CHANNEL)
    await room.wipe()
    await room.block("rye")
    report = await room.learn(messages(), archive=True, names=["bot"])
    return report, [(record.id, record.text) for _, record in await room.chain.fetch(range(700))]


@pytest.fixture
def processes(monkeypatch):
    """From the first batch on, each waits for its assistant to be ready."""
    started, sift = [], Assistant.sift

    async def sift_when_ready(self, *arguments):
        if self._greeting:
            self._greeting.result()
            started.append(self._process)
        return await sift(self, *arguments)

    monkeypatch.setattr(learner, "ARCHIVE_BYTES", 1_000)
    monkeypatch.setattr(Assistant, "sift", sift_when_ready)
    return started


async def test_the_assistant_does_the_sifting_and_then_ends(store, processes, monkeypatch):
    alone, here, sift = await learned(store), [], Sieve.sift
    monkeypatch.setattr(assistant, "WORTH_STARTING", 0)
    monkeypatch.setattr(Sieve, "sift", lambda *arguments: here.append(1) or sift(*arguments))
    assert await learned(store) == alone
    assert alone[0].learned == 400
    assert len(here) < 100
    assert processes[0].returncode is not None


async def test_an_import_goes_on_without_its_assistant(store, processes, monkeypatch):
    alone = await learned(store)
    monkeypatch.setattr(assistant, "WORTH_STARTING", 0)
    assert await learned(store, lambda: processes[0].kill()) == alone
    monkeypatch.setattr(sys, "executable", "/nonexistent")
    assert await learned(store) == alone


def test_the_assistant_ends_when_its_importer_is_gone():
    with assistant._start() as process:
        process.stdin.close()
        assert process.wait() == 0
