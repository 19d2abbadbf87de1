"""No request and no retraction is lost when the server, the link or the store fails."""

import pytest

from backtalk import BacktalkError
from tests.adapters.xmpp.prosody import Prosody
from tests.adapters.xmpp.relay import Relay
from tests.adapters.xmpp.stage import MUC, empty_stage, make_bot_moderator, start_learning
from tests.waiting import until

BOT = "backtalk@localhost"


@pytest.fixture
def becomes(learned):
    async def becomes(room, texts):
        async def is_so():
            return await learned(room) == texts

        await until(is_so)

    return becomes


@pytest.fixture
def failing(monkeypatch):
    """Make the turns of events fail, for as long as the list that it returns begins with True."""
    from backtalk.engine.recorder import Recorder

    async def record(recorder, room, event):
        if state[0] and type(event).__name__ == "Deleted":
            state.append(event)
            raise BacktalkError("A made-up failure.")
        return await real(recorder, room, event)

    state, real = [True], Recorder.record
    monkeypatch.setattr(Recorder, "record", record)
    return state


@pytest.mark.parametrize("restart", [False, True])
async def test_a_request_outlasts_a_failing_archive(stage, learned, becomes, restart):
    await stage.post("ann", "my secret")
    await stage.stop_bot()
    await stage.post("ann", "!forget me")
    for _ in range(21):  # That is more than the room replays.
        await stage.post("bob", "!stats")
    regret, typo = [await stage.post("bob", text) for text in ("regret", "a tpyo")]
    with stage.prosody.archives_refusing():
        await stage.start_bot()
        await stage.post("bob", "live words")
        await stage.delete("bob", regret)
        await stage.edit("bob", typo, "a typo")
        assert "live words" in await learned(stage.room)
        if restart:
            await stage.stop_bot()
    if restart:
        await stage.start_bot()
    await becomes(stage.room, ["a typo", "live words"])


async def test_an_archive_that_is_closed_to_the_bot_leaves_it_the_short_history(stage, learned):
    await stage.post("ann", "my secret")
    await stage.stop_bot()
    await stage.post("ann", "!forget me")
    with stage.prosody.archives_refusing("forbidden"):
        await stage.start_bot()
        assert await learned(stage.room) == []


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize("away", [False, True])
async def test_a_retraction_whose_turn_failed_is_tried_again(stage, becomes, failing, away, restart):
    regret = await stage.post("ann", "regret")
    if away:
        await stage.stop_bot()
    await stage.delete("ann", regret)
    if away:
        await stage.start_bot()
    for text in ("later", "words"):
        await stage.post("bob", text)
    await until(lambda: len(failing) > 2)
    if restart:
        await stage.stop_bot()
    failing[0] = False
    if restart:
        await stage.start_bot()
    await becomes(stage.room, ["later", "words"])


async def test_a_moderators_retraction_that_the_archive_lacks(stage, learned):
    mod = stage.people["mod"]
    await mod.configure(stage.room, "historylength", 2)  # Prosody fills a longer one from its archive.
    spam = await stage.post("bob", "buy coins")
    await stage.stop_bot()
    await mod.iq("set", stage.room, f"<moderate xmlns='urn:xmpp:message-moderate:1' id='{spam}'/>")
    await stage.post("ann", "good riddance")
    await stage.start_bot()
    assert await learned(stage.room) == ["good riddance"]


@pytest.mark.parametrize("modules", [["smacks"], ["mam"], ["smacks", "mam"]], ids=" and ".join)
@pytest.mark.parametrize("through_room", [False, True])
async def test_a_direct_request_sent_into_a_dead_link(
    store, request, tmp_path, becomes, modules, through_room
):
    with Prosody(tmp_path, ["tls", *modules]) as server:
        async with Relay(server.port) as relay, empty_stage(store, request, server) as stage:
            await make_bot_moderator(stage, room := await stage.add_room())
            await start_learning(stage, BACKTALK_XMPP_SERVER=relay.address)
            ann, to = stage.people["ann"], f"{room}/backtalk" if through_room else BOT
            await stage.post("ann", "my secret")
            relay.go_dead()
            await ann.send(f"<message to='{to}' type='chat' id='1'><body>!forget me</body></message>")
            relay.hang_up()
            await becomes(room, [])
            await stage.until_inside()

            await stage.post("ann", "a fresh start")
            await stage.stop_bot()
            await stage.start_bot()
            await ann.send()
            [answer] = [one["body"] for one in ann.inbox if one["type"] == "chat" and one["body"]]
            assert "Erased 1 message" in answer
            await becomes(room, ["a fresh start"])


async def test_a_direct_request_that_comes_before_the_bot_is_online(empty, becomes, monkeypatch):
    async def while_logging_in(*_):
        body = "<body>!forget me</body><no-store xmlns='urn:xmpp:hints'/>"
        await empty.people["ann"].send(f"<message to='{BOT}/backtalk' type='chat'>{body}</message>")
        await empty.adapter._connection.ping("localhost")

    await make_bot_moderator(empty, room := await empty.add_room())
    await start_learning(empty)
    await empty.post("ann", "my secret")
    monkeypatch.setattr("backtalk_adapters.xmpp.adapter.lose_unlisted", while_logging_in)
    await empty.restart()
    await becomes(room, [])


async def test_a_direct_request_that_the_server_kept_needs_no_archive(empty, learned):
    await make_bot_moderator(empty, room := await empty.add_room())
    await start_learning(empty)
    await empty.post("ann", "my secret")
    await empty.stop_bot()
    await empty.post("ann", "!forget me", to=BOT, kind="chat")
    with empty.prosody.archives_refusing():
        await empty.start_bot()
        assert await learned(room) == []


@pytest.mark.parametrize("persistent", [False, True])
async def test_a_room_that_was_destroyed_meanwhile_is_lost(stage, stored, persistent):
    mod = stage.people["mod"]
    await mod.configure(stage.room, "persistentroom", int(persistent))  # Only such a room leaves a tombstone.
    await stage.stop_bot()
    await mod.iq("set", stage.room, f"<query xmlns='{MUC}#owner'><destroy/></query>")
    await stage.start_bot(wait=False)

    async def is_lost():
        return (await stored(stage.room)).lost

    await until(is_lost)


async def test_a_room_that_is_no_longer_listed_is_lost_until_it_is_listed_again(empty, stored):
    kept, dropped = await empty.add_room(), await empty.add_room()
    await start_learning(empty)
    await empty.post("ann", "!privacy", to=BOT, kind="chat")
    for rooms, lost in [([kept], [dropped]), ([kept, dropped], [])]:
        await empty.stop_bot()
        await empty.start_bot(BACKTALK_XMPP_ROOMS=",".join(rooms))
        assert [one for one in (kept, dropped, "ann@localhost") if (await stored(one)).lost] == lost


async def test_the_rooms_of_another_account_in_the_same_store_are_not_lost(stage, stored):
    await stage.stop_bot()
    await stage.start_bot(BACKTALK_XMPP_JID="eve@localhost", BACKTALK_XMPP_ROOMS=await stage.add_room())
    assert (await stored(stage.room)).lost is None
