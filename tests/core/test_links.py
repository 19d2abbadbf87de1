"""Many callers on one connection."""

import asyncio

import pytest

from backtalk.errors import StoreUnavailableError
from backtalk.redis import links, wire


async def test_each_caller_gets_its_own_answer(store):
    call = store.connection.call
    asked = [call("ECHO", n) if n % 7 else call("HGET") for n in range(5 * wire.AT_ONCE)]
    answers = await asyncio.gather(*asked, return_exceptions=True)
    assert [one for one in answers if isinstance(one, bytes)] == [
        b"%d" % n for n in range(len(asked)) if n % 7
    ]


async def test_a_silent_server_is_given_up_on_and_then_asked_afresh(store, monkeypatch):
    monkeypatch.setattr(links, "PATIENCE", 0.3)
    link = store.connection._link
    await link.close()  # Its alarm is set for the usual patience.
    await store.connection.ping()
    await asyncio.sleep(0.1)
    with pytest.raises(StoreUnavailableError, match="no answer"):
        await store.connection.call("BLPOP", "backtalk:nothing", 0)
    monkeypatch.undo()
    assert await store.connection.call("ECHO", "mine") == b"mine"
