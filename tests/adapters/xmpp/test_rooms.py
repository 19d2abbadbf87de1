"""What is particular to XMPP rooms, against a real Prosody."""

from xml.etree.ElementTree import fromstring

import pytest

from backtalk import Channel, Message
from backtalk.engine import lanes
from tests.adapters.xmpp.prosody import Prosody
from tests.adapters.xmpp.stage import MUC, empty_stage, make_bot_moderator, new_room, start_learning
from tests.waiting import until


@pytest.mark.parametrize("kind", ["anonymous", "addresses shown", "old, with the bot as moderator"])
async def test_a_taken_nickname_brings_neither_powers_nor_data(empty, learned, kind):
    room = await empty.add_room("old" if "old" in kind else "rooms")
    mod, ann, eve = empty.people["mod"], empty.people["ann"], await empty.person("eve")
    if kind == "addresses shown":
        await mod.configure(room, "whois", "anyone")
    if "moderator" in kind:
        await make_bot_moderator(empty, room)
    await mod.administer(room, "nick='ann' role='moderator'")
    await start_learning(empty)
    message = await empty.post("ann", "my own words")
    claim = f"<occupant-id xmlns='urn:xmpp:occupant-id:0' id='{empty.user_id('ann').partition('@')[0]}'/>"
    await empty.post("ann", "!forget")
    assert "!confirm" in (await empty.heard())[0]

    await ann.leave(room)
    await eve.join(room, "ann")
    for text in ("!confirm", "!learn off", "!mimic ann", "!forget me"):
        await empty.post("eve", text, extra=claim)
    await empty.edit("eve", message, "words put in her mouth")
    await empty.delete("eve", message)
    confirm, learn, mimic, forget = await empty.heard()
    assert "nothing to confirm" in confirm
    assert "Only a moderator" in learn
    assert "only yourself" in mimic
    assert "Erased 0" in forget
    assert await learned(room) == ["my own words"]

    await ann.join(room, "annie")
    await empty.delete("ann", message)
    assert await learned(room) == []


async def test_a_room_that_cannot_tell_people_apart_is_told_once(empty, learned):
    room = await empty.add_room("old")
    await empty.start_bot()
    for text in ("!learn on", "some words", "!say"):
        await empty.post("mod", text, extra="<occupant-id xmlns='urn:xmpp:occupant-id:0' id='made-up'/>")
    [answer] = await empty.heard()
    assert "cannot tell people apart" in answer
    assert await learned(room) == []


async def test_a_direct_message_erases_an_address_from_every_room(empty, learned):
    for _ in range(2):
        await make_bot_moderator(empty, await empty.add_room())
    await start_learning(empty)
    for room in empty.rooms:
        await empty.post("ann", "said in both", to=room)
    await empty.post("ann", "!forget me", to="backtalk@localhost", kind="chat")
    await empty.people["ann"].send()
    [answer] = [one["body"] for one in empty.people["ann"].inbox if one["type"] == "chat"]
    assert answer == "Erased 2 messages of yours from 2 channels."
    assert [await learned(room) for room in empty.rooms] == [[], []]


async def test_private_messages_in_a_room(stage, learned, store):
    bot, mod, ann = f"{stage.room}/backtalk", stage.people["mod"], stage.people["ann"]
    await stage.post("ann", "said aloud")
    await stage.post("ann", "whispered words", to=bot, kind="chat")
    assert await learned(stage.room) == ["said aloud"]
    assert await store.channel_keys() == [stage.key]
    await stage.post("ann", "!forget me", to=bot, kind="chat")
    await stage.post("mod", "!block turnip")
    await stage.post("mod", "!block")
    assert "turnip" not in " ".join(await stage.heard())
    assert "turnip" in mod.take("chat", bot)[0]
    await ann.send()
    what_works, erased = ann.take("chat", bot)
    assert "!forget me" in what_works
    assert erased == "Erased 1 message of yours from 1 channel."


async def test_a_moderators_retraction_comes_from_the_room_itself(stage, learned):
    """Prosody has no XEP-0425 of its own, so the room's announcement is handed to the adapter."""
    announcements = [
        "<retract xmlns='urn:xmpp:message-retract:1' id='{}'>"
        "<moderated xmlns='urn:xmpp:message-moderate:1'/></retract>",
        "<apply-to xmlns='urn:xmpp:fasten:0' id='{}'><moderated xmlns='urn:xmpp:message-moderate:0'>"
        "<retract xmlns='urn:xmpp:message-retract:0'/></moderated></apply-to>",
    ]
    for announcement in announcements:
        payload = announcement.format(await stage.post("ann", "buy coins"))
        await stage.post("bob", "", extra=payload)
        assert await learned(stage.room) == ["buy coins"]
        stanza = fromstring(f"<message xmlns='jabber:client' from='{stage.room}'>{payload}</message>")
        stage.adapter._memberships[stage.room].on_message(stanza)
        await stage.settle()
        assert await learned(stage.room) == []


async def test_only_a_persons_own_visible_words_are_learned(stage, learned):
    await stage.post("ann", "the butler did it", extra="<spoiler xmlns='urn:xmpp:spoiler:0'/>")
    await stage.post("ann", "This is encrypted", extra="<encryption xmlns='urn:xmpp:eme:0' namespace='x'/>")
    await stage.post("ann", "/me waves <both> hands & feet")
    reply = f"<reply xmlns='urn:xmpp:reply:0' to='{stage.room}/backtalk' id='1'/>"
    await stage.post("bob", "> old words\nnice feet", extra=reply)
    assert await stage.heard() == ["waves <both> hands & feet"]
    assert await learned(stage.room) == ["nice feet", "waves <both> hands & feet"]


async def test_imported_text_that_xml_cannot_hold_does_not_break_the_stream(stage, stored):
    room = await stored(stage.room)
    await room.learn([Message(channel=room.channel, id="1", text="odd \uffff\ufffe bytes")], archive=True)
    await stage.post("ann", "!say")
    assert [text.split() for text in await stage.heard()] == [["odd", "bytes"]]


async def test_a_demoted_moderator_cannot_confirm(stage, learned):
    mod = stage.people["mod"]
    await stage.post("bob", "here to stay")
    await mod.administer(stage.room, "nick='ann' role='moderator'")
    await stage.post("ann", "!forget")
    await mod.administer(stage.room, "nick='ann' role='participant'")
    await stage.post("ann", "!confirm")
    assert "Only a moderator" in (await stage.heard())[1]
    assert await learned(stage.room) == ["here to stay"]


async def test_a_ban_or_a_destroyed_room_is_a_loss_and_a_kick_is_not(stage, stored):
    mod = stage.people["mod"]

    async def put_out(act):
        await act
        await until(lambda: not stage.is_inside())
        await stage.settle()
        return (await stored(stage.room)).lost

    assert not await put_out(mod.administer(stage.room, "nick='backtalk' role='none'"))
    await stage.until_inside()
    assert await put_out(mod.administer(stage.room, "jid='backtalk@localhost' affiliation='outcast'"))
    await mod.administer(stage.room, "jid='backtalk@localhost' affiliation='none'")
    await stage.until_inside()
    assert (await stored(stage.room)).lost is None
    assert await put_out(mod.iq("set", stage.room, f"<query xmlns='{MUC}#owner'><destroy/></query>"))


async def test_it_waits_for_a_missing_room_and_steps_around_a_taken_nickname(empty, caplog):
    empty.rooms.append(room := new_room())
    mod, eve = await empty.person("mod"), await empty.person("eve")
    await empty.start_bot(wait=False)
    await until(lambda: "does not exist" in caplog.text)
    await empty.stop_bot()
    await mod.join(room)
    await eve.join(room, "backtalk")
    empty.bot_nick = "backtalk_"
    await start_learning(empty)
    await empty.post("eve", "not the bot")
    await empty.post("mod", "backtalk_: hello")
    assert await empty.heard() == ["not the bot"]


async def test_it_comes_back_after_the_server_dies(store, request, tmp_path):
    with Prosody(tmp_path) as server:
        async with empty_stage(store, request, server) as stage:
            room = await stage.add_room()
            await stage.people["mod"].configure(room, "roomname", "Saved")  # With its occupant ids' secret.
            await start_learning(stage)
            await stage.post("ann", "before the crash")
            server.kill()
            await until(lambda: not stage.adapter.connected)
            server.start()
            for name in ("mod", "ann"):
                await (await stage.person(name)).join(stage.room)
            await stage.until_inside()
            await stage.post("ann", "!mimic me")
            assert await stage.heard() == ["Imitating ann: before the crash"]


@pytest.mark.parametrize("bot_moderates", [False, True])
async def test_backfill_reads_the_archive_in_pages(empty, learned, monkeypatch, bot_moderates):
    from backtalk_adapters.xmpp import archive

    monkeypatch.setattr(archive, "PAGE_SIZE", 2)
    room, eve = await empty.add_room(), await empty.person("eve")
    if bot_moderates:
        await make_bot_moderator(empty, room)
    await empty.start_bot()
    kept, corrected, retracted = [await empty.post("ann", text) for text in ("kept", "typo", "regret")]
    await empty.post("bob", "off the record")
    await empty.post("bob", "!optout")
    await eve.join(room)
    await empty.delete("eve", kept)
    await empty.post("eve", "just passing")
    await eve.leave(room)
    await empty.edit("ann", corrected, "first fix")
    await empty.edit("ann", corrected, "second fix")
    await empty.delete("ann", retracted)

    newest = await anext(empty.adapter.history(Channel(key=empty.key)))
    resumed = [page async for page in empty.adapter.history(Channel(key=empty.key), newest.cursor)]
    assert [one.text for page in resumed for one in page.messages if one.author.name == "ann"] == ["kept"]

    await empty.post("mod", "!learn on")
    await empty.post("mod", "!backfill")
    await empty.finish_background_work()
    report = (await empty.heard())[-1]
    assert "finished" in report
    # By address, someone who has left an anonymous room is unknown, and could never ask to be forgotten.
    assert ("cannot identify" in report) == bot_moderates
    assert await learned(room) == [*([] if bot_moderates else ["just passing"]), "kept", "second fix"]


async def test_shed_messages_are_read_again_from_the_archive(stage, learned, monkeypatch):
    from backtalk_adapters.xmpp import archive

    monkeypatch.setattr(archive, "PAGE_SIZE", 2)
    with monkeypatch.context() as full:
        full.setattr(lanes, "CAPACITY", 0)
        for text in ("first words", "!stats", "backtalk: second words"):
            await stage.post("ann", text)
        await stage.delete("ann", await stage.post("ann", "soon regretted"))
        await stage.post("bob", "off the record")
        await stage.post("bob", "!forget me")
        assert await learned(stage.room) == []
    await stage.engine.recovered(Channel(key=stage.key))
    await stage.settle()
    assert await learned(stage.room) == ["first words", "second words"]
    [answer] = await stage.heard()
    assert "Erased 0" in answer


async def test_a_room_with_no_archive_logs_that_shed_messages_are_lost(empty, monkeypatch, caplog):
    await make_bot_moderator(empty, await empty.add_room("old"))
    await start_learning(empty)
    with monkeypatch.context() as full:
        full.setattr(lanes, "CAPACITY", 0)
        await empty.post("ann", "lost words")
    await until(lambda: "keeps no archive" in caplog.text)
