"""Many callers on one connection."""

import asyncio

import pytest

from backtalk.errors import StoreUnavailableError
from backtalk.redis import links
from backtalk.store import Store


async def test_each_caller_gets_its_own_answer(store):
    call = store.connection.call
    asked = [call("ECHO", n) if n % 7 else call("HGET") for n in range(160)]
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


async def test_a_caller_that_gives_up_does_not_take_the_next_answer(store):
    abandoned = asyncio.create_task(store.connection.call("BLPOP", "backtalk:nothing", 0.05))
    await asyncio.sleep(0)
    abandoned.cancel()
    assert await store.connection.call("ECHO", "mine") == b"mine"


async def test_a_dropped_connection_is_opened_again_for_all_who_waited(store):
    call = store.connection.call
    dropped = await call("CLIENT ID")
    dropping = call("CLIENT", "KILL", "ID", dropped, "SKIPME", "no")
    _, *answers = await asyncio.gather(dropping, *(call("ECHO", n) for n in range(3)))
    assert answers == [b"0", b"1", b"2"]
    assert await call("CLIENT ID") != dropped


async def test_closing_fails_those_who_wait_and_opens_nothing_again(backtalk_config):
    async with await Store.open(backtalk_config) as store:
        waiting = asyncio.create_task(store.connection.call("BLPOP", "backtalk:nothing", 1))
        await asyncio.sleep(0)
        await store.connection.close()
        with pytest.raises(StoreUnavailableError, match="closed"):
            await waiting
        await store.connection.open()
