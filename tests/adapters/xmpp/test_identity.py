"""A bot that went by occupant ids comes to see addresses, and nobody loses anything by it."""

from time import time
from types import ModuleType
from xml.etree.ElementTree import fromstring

import pytest

from backtalk import Context, Forgotten, Message, User, listen
from backtalk.upkeep.verify import verify
from backtalk_adapters.xmpp import archive
from backtalk_adapters.xmpp.reading import alias
from tests.adapters.xmpp.stage import MUC, make_bot_moderator
from tests.waiting import until


@pytest.fixture
def forgotten():
    return []


@pytest.fixture
def bot_plugins(forgotten):
    @listen
    async def forget(ctx: Context, event: Forgotten):
        forgotten.append(event.user.id)

    plugin = ModuleType("mottos")
    plugin.forget = forget
    return ["backtalk_bots.markov", plugin]


async def promote(stage, restart=True):
    if restart:
        await stage.stop_bot()
    await make_bot_moderator(stage, stage.room)
    await (stage.start_bot() if restart else stage.settle())


@pytest.mark.parametrize("restart", [True, False])
async def test_opt_outs_and_the_ignore_list_follow_people(stage, learned, restart):
    await stage.post("ann", "!optout")
    await stage.post("mod", "!ignore @bob")
    await promote(stage, restart)
    assert stage.user_id("ann") == "ann@localhost"
    for person in ("ann", "bob", "mod"):
        await stage.post(person, f"words of {person[0]}")
    assert await learned(stage.room) == ["words of m"]

    await stage.post("ann", "!optin")
    await stage.post("mod", "!unignore @bob")
    await stage.stop_bot()
    await stage.start_bot()
    for person in ("ann", "bob"):
        await stage.post(person, "back again")
    assert await learned(stage.room) == ["back again", "back again", "words of m"]


async def test_earlier_messages_can_be_corrected_retracted_and_forgotten(stage, learned, stored):
    typo, regret, _ = [await stage.post("ann", text) for text in ("a tpyo", "regret", "my secret")]
    await stage.post("bob", "here to stay")
    await promote(stage)
    await stage.edit("ann", typo, "a typo")
    await stage.delete("ann", regret)
    assert await learned(stage.room) == ["a typo", "here to stay", "my secret"]
    assert await verify(await stored(stage.room)) == []
    await stage.post("ann", "!forget me")
    assert await learned(stage.room) == ["here to stay"]


async def test_plugins_forget_a_person_under_both_ids(stage, stored, forgotten):
    former = stage.user_id("ann")
    await (await stored(stage.room)).notes("mottos").set(former, "carpe diem")
    await promote(stage)
    await stage.post("ann", "!forget me")
    assert forgotten == ["ann@localhost", former]


async def test_a_request_made_from_outside_takes_effect_when_its_sender_returns(stage, learned):
    await stage.post("ann", "my secret")
    await stage.people["ann"].leave(stage.room)
    await promote(stage)
    await stage.post("ann", "!forget me", to="backtalk@localhost", kind="chat")
    await stage.people["ann"].join(stage.room)
    await stage.settle()
    assert await learned(stage.room) == []


async def test_an_archive_that_gives_a_moderator_addresses(empty, learned, monkeypatch):
    """As ejabberd's does, ahead of any that a sender claims. Prosody's does not, so they are written in."""
    read = archive.read

    async def with_addresses(*query):
        entries, complete = await read(*query)
        for entry in entries:
            claimed = ["mod"] * (entry.stanza.findtext("{jabber:client}body") == "under a false name")
            for name in (entry.stanza.get("from").partition("/")[2], *claimed):
                entry.stanza.append(fromstring(f"<x xmlns='{MUC}#user'><item jid='{name}@localhost/a'/></x>"))
        return entries, complete

    room = await empty.add_room()
    await empty.start_bot()
    for person, text in [
        ("ann", "just passing"),
        ("ann", "under a false name"),
        ("bob", "private"),
        ("bob", "!optout"),
    ]:
        await empty.post(person, text)
    for person in ("ann", "bob"):
        await empty.people[person].leave(room)
    await promote(empty)
    monkeypatch.setattr(archive, "read", with_addresses)
    for text in ("!learn on", "!backfill"):
        await empty.post("mod", text)
    await empty.finish_background_work()
    assert await learned(room) == ["just passing"]


async def test_messages_from_the_first_release_are_neither_doubled_nor_brought_back(empty, learned, stored):
    """It stored them under a hash of their author's id and the client's."""
    room = await empty.add_room()
    await empty.start_bot()
    ann, notes, kept = User(id=empty.user_id("ann")), empty.engine.notes, await stored(room)
    for text in ("kept", "erased"):
        await empty.post("ann", text, id=text)
        old = Message(channel=kept.channel, id=alias(ann.id, text), author=ann, text=text)
        await kept.learn([old], archive=True)
    await kept.delete([old.id])
    await notes.set(f"{room} floor", floor := int(time()) + 1)  # As the migration does.
    await until(lambda: time() > floor + 0.1)  # Prosody's stamps come from a coarse clock.
    await empty.post("ann", "newer")
    await promote(empty)
    for text in ("!learn on", "!backfill"):
        await empty.post("mod", text)
    await empty.finish_background_work()
    assert "finished" in (await empty.heard())[-1]
    assert await learned(room) == ["kept", "newer"]
