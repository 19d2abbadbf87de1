"""Requests wait their turn, by a clock that moves only while they do."""

from contextlib import nullcontext
from types import SimpleNamespace

import pytest
from yarl import URL

from backtalk_adapters.discord import pacing


@pytest.mark.parametrize(
    ("share", "manner", "path", "in_first_second"),
    [
        (1, nullcontext, "/channels/1", 45),
        (1, pacing.background, "/channels/1", 25),
        (0.2, nullcontext, "/channels/1", 9),
        (1, nullcontext, "/interactions/1", 100),
    ],
)
async def test_how_many_go_at_once(monkeypatch, share, manner, path, in_first_second):
    async def sleep(seconds):
        waits.append(seconds)

    waits, times = [], []
    monkeypatch.setattr(pacing, "asyncio", SimpleNamespace(sleep=sleep))
    monkeypatch.setattr(pacing, "monotonic", lambda: sum(waits))
    [wait_for_turn] = pacing.tracer(share).on_request_start
    with manner():
        for _ in range(100):
            await wait_for_turn(None, None, SimpleNamespace(url=URL(path)))
            times.append(sum(waits))
    assert times.count(0) == in_first_second
    assert set(waits) <= {1}
