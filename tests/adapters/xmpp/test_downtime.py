"""What is said while the bot is away."""

import asyncio
from datetime import timedelta

import pytest

from backtalk_adapters.xmpp import stanzas
from tests.adapters.xmpp.stage import make_bot_moderator, start_learning
from tests.waiting import until


@pytest.fixture(params=[-3600, 0, 3600], ids=["server behind", "clocks agree", "server ahead"])
def skew(request, monkeypatch):
    stamp = stanzas.delayed_since
    monkeypatch.setattr(stanzas, "delayed_since", lambda *at: stamp(*at) + timedelta(seconds=request.param))


@pytest.mark.usefixtures("skew")
@pytest.mark.parametrize("archive", [True, False])
async def test_missed_talk_is_learned_and_old_commands_do_not_run(empty, learned, archive):
    room = await empty.add_room()
    await empty.people["mod"].configure(room, "enablearchiving", int(archive))
    await start_learning(empty)
    regretted, typo = [await empty.post("ann", text) for text in ("soon regretted", "a tpyo")]
    await empty.stop_bot()
    for text in ("said while away", "backtalk: anyone there", "!stats", "!forget", "!confirm"):
        await empty.post("mod", text)
    await empty.delete("ann", regretted)
    await empty.edit("ann", typo, "a typo")
    await empty.start_bot()
    assert await empty.heard() == []
    assert await learned(room) == ["a typo", "anyone there", "said while away"]


async def test_it_reads_past_what_a_room_replays(stage, learned, monkeypatch):
    monkeypatch.setattr("backtalk_adapters.xmpp.archive.PAGE_SIZE", 7)
    await stage.stop_bot()
    for number in range(30):
        await stage.post("ann", f"line {number}")
    await stage.start_bot()
    assert len(await learned(stage.room)) == 30


@pytest.mark.usefixtures("skew")
async def test_missed_requests_are_obeyed_once_and_in_order(stage, learned):
    for text in ("!optout", "!optin", "an old secret"):
        await stage.post("ann", text)
    await stage.heard()
    await stage.stop_bot()
    for person, text in [
        ("ann", "!optout"),
        ("bob", "regret"),
        ("bob", "!forget me"),
        ("bob", "a fresh start"),
    ]:
        await stage.post(person, text)
    await stage.start_bot()
    assert len(await stage.heard()) == 2
    await stage.post("ann", "off the record")
    assert await learned(stage.room) == ["a fresh start"]

    await stage.stop_bot()
    await stage.start_bot()
    assert await stage.heard() == []
    assert await learned(stage.room) == ["a fresh start"]


@pytest.mark.usefixtures("skew")
async def test_a_direct_message_that_the_server_kept_is_obeyed(empty, learned):
    await make_bot_moderator(empty, room := await empty.add_room())
    await start_learning(empty)
    await empty.post("ann", "!forget me", to="backtalk@localhost", kind="chat", id="1")
    await empty.post("ann", "my secret")
    await empty.stop_bot()
    for text in ("!help", "!forget me"):
        await empty.post("ann", text, to="backtalk@localhost", kind="chat", id="1")
    await empty.start_bot()
    assert await learned(room) == []
    await empty.people["ann"].send()
    _, answer = [one["body"] for one in empty.people["ann"].inbox if one["type"] == "chat"]
    assert "Erased 1 message" in answer


async def test_a_request_that_a_stop_cuts_short_is_obeyed_at_the_next_start(
    stage, learned, store, monkeypatch
):
    await stage.post("ann", "my secret")
    with monkeypatch.context() as stuck:
        stuck.setattr(store.erasure, "forget", lambda *_, **__: asyncio.Event().wait())
        stuck.setattr("backtalk.engine.engine.DRAIN_SECONDS", 0.01)
        stuck.setattr("backtalk.engine.turns.HOLD_FOR_RULES", 0)
        for person, text in [("ann", "!forget me"), ("bob", "later words")]:
            await stage.people[person].send(
                f"<message to='{stage.room}' type='groupchat'><body>{text}</body></message>"
            )

        async def later_words_are_learned():
            return "later words" in await learned(stage.room)

        await until(later_words_are_learned)
        await stage.stop_bot()
    await stage.start_bot()
    assert await learned(stage.room) == ["later words"]
