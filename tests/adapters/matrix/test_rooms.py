"""Invitations, direct chats, moderators, kicks and upgrades."""

import json

import pytest

from backtalk import Channel, Joined, Lost, Moved, Store, User
from tests.waiting import until


def membership(stage, room):
    return stage.synapse.mod.state(room, "m.room.member", stage.account.id)["membership"]


async def test_invitations_follow_the_list_even_if_they_came_while_it_was_down(stage, synapse, monkeypatch):
    await stage.stop()
    monkeypatch.setenv("BACKTALK_MATRIX_INVITERS", f"example.org, {synapse.mod.id}")
    unwanted = synapse.ann.create_room(synapse.mod, invite=[stage.account.id])
    stage.room = synapse.mod.create_room(invite=[stage.account.id])
    await stage.start()
    await stage.saw(Joined)
    [greeting] = await stage.heard()
    assert "!learn on" in greeting
    await until(lambda: membership(stage, unwanted) == "leave")

    await stage.stop()
    await stage.start()
    await stage.settle()
    assert await stage.heard() == []


async def test_a_direct_chat_never_learns_but_a_room_of_two_does(stage):
    await stage.enter(is_direct=True, preset="trusted_private_chat")
    assert await stage.heard() == []
    await stage.stop()
    await stage.start()
    assert "only in a channel" in await stage.ask("mod", "!learn on")
    assert "!forget me" in await stage.ask("mod", "!privacy")

    await stage.enter(preset="private_chat")
    await stage.ask("mod", "!learn on")
    await stage.post("mod", "just the two of us")
    assert await stage.learned() == ["just the two of us"]


@pytest.mark.parametrize("version", ["10", "12"])
async def test_moderators_are_read_from_the_present_state(stage, synapse, version):
    creators = {"additional_creators": [synapse.bob.id]}
    await stage.enter(synapse.ann, synapse.bob, room_version=version, creation_content=creators)
    levels = synapse.mod.state(stage.room, "m.room.power_levels")

    async def moderators():
        check = stage.engine.adapter.is_moderator
        return {
            name for name, one in stage.people.items() if await check(Channel(key=stage.key), User(id=one.id))
        }

    founders = {"mod", "bob"} if version == "12" else {"mod"}
    assert await moderators() == founders
    promoted = levels | {"users": levels["users"] | {synapse.ann.id: 50}}
    for change, expected in [(promoted, {"ann"}), (promoted | {"redact": 51}, set()), (levels, set())]:
        synapse.mod.set_state(stage.room, "m.room.power_levels", change)
        assert await moderators() == founders | expected


async def test_after_a_kick_it_takes_back_what_was_deleted_and_hears_nothing_else(chat, synapse):
    await chat.post("ann", "said before the kick")
    regretted = await chat.post("ann", "said and regretted")
    await chat.ask("mod", "!forget")
    synapse.mod.kick(chat.room, chat.account)
    await chat.saw(Lost)
    assert (await chat.stored()).lost

    synapse.ann.redact(chat.room, regretted)
    synapse.ann.edit(chat.room, synapse.ann.say(chat.room, "said behind its back"), "edited behind its back")
    for number in range(100):  # More than the sync after a join repeats.
        synapse.ann.send(chat.room, {"number": number}, "org.example.filler")
    synapse.mod.say(chat.room, "!confirm")
    synapse.mod.invite(chat.room, chat.account)
    await chat.saw(Joined, times=2)
    await chat.settle()
    assert [answer[:6] for answer in await chat.heard()] == ["Hello!"]
    assert await chat.learned() == ["said before the kick"]
    assert not (await chat.stored()).lost


async def test_a_quick_return_repeats_no_command(chat, synapse):
    await chat.ask("ann", "!stats")
    synapse.mod.kick(chat.room, chat.account)
    synapse.mod.invite(chat.room, chat.account)
    await until(lambda: membership(chat, chat.room) == "join")
    await chat.settle()
    assert [answer for answer in await chat.heard() if not answer.startswith("Hello!")] == []


async def test_a_kick_is_noticed_without_the_sync_that_told_of_it(chat, synapse, tmp_path):
    await chat.stop()
    synapse.mod.kick(chat.room, chat.account)
    next(tmp_path.rglob("bookmark.json")).unlink()
    await chat.start()
    await chat.saw(Lost)
    assert (await chat.stored()).lost


async def test_an_import_of_a_room_that_it_was_never_in_is_not_lost(stage, store):
    await stage.stop()
    async with await Store.open(store.config, terminal=True) as terminal:
        imported = await terminal.room(Channel(key="matrix:!elsewhere:example.org"))
        await imported.set_learning(True)
        await stage.start()
        await stage.saw(Lost, imported.channel.id)
        await imported.refresh()
        assert imported.lost is None


async def test_being_silenced_in_one_room_harms_no_other(chat, synapse):
    levels = synapse.mod.state(chat.room, "m.room.power_levels")
    synapse.mod.set_state(chat.room, "m.room.power_levels", levels | {"events_default": 50})
    await chat.post("mod", "!stats")
    assert await chat.heard() == []
    await chat.enter()
    assert "0 messages" in await chat.ask("mod", "!stats")


@pytest.mark.parametrize("preset", ["public_chat", "private_chat"])
async def test_the_chain_moves_with_an_upgraded_room(stage, synapse, preset, caplog):
    await stage.enter(preset=preset, room_version="10")
    await stage.ask("mod", "!learn on")
    kept, regretted = await stage.post("mod", "we bake bread"), await stage.post("mod", "said and regretted")
    await stage.stop()
    old = stage.room
    synapse.mod.say(old, "last words")
    new = synapse.mod.call("POST", f"rooms/{old}/upgrade", {"new_version": "12"})["replacement_room"]
    await stage.start()
    if preset == "private_chat":
        await until(lambda: "invite the bot there" in caplog.text)
        synapse.mod.invite(new, stage.account)
    await stage.saw(Moved, new)

    await stage.edit("mod", kept, "we bake rye bread")
    await stage.stop()
    synapse.mod.redact(old, regretted)
    await stage.start()
    await stage.settle()
    stage.room = new
    await stage.post("mod", "first words")
    assert await stage.learned() == ["first words", "last words", "we bake rye bread"]
    assert await stage.learned(old) == []


async def test_no_chain_moves_on_one_rooms_word_alone(chat, synapse):
    await chat.post("ann", "we bake bread")
    old = chat.room
    await chat.enter(creation_content={"predecessor": {"room_id": old, "event_id": "$none"}})
    assert await chat.learned() == []

    unrelated = synapse.mod.create_room()
    synapse.mod.set_state(old, "m.room.tombstone", {"replacement_room": unrelated, "body": "Moved"})
    await chat.saw(Lost, unrelated)
    assert membership(chat, unrelated) == "leave"
    assert await chat.learned(old) == ["we bake bread"]


async def answer_to_invitation(stage, inviter, room=None):
    room = room or inviter.create_room()
    inviter.invite(room, stage.account)

    def answer():
        return inviter.state(room, "m.room.member", stage.account.id)["membership"]

    await stage.until(lambda: answer() != "invite")
    return answer()


@pytest.mark.parametrize("upgraded", [False, True])
async def test_after_the_first_invitation_it_accepts_only_people_in_its_rooms(
    stage, synapse, tmp_path, upgraded
):
    friend, stranger = synapse.register("friend"), synapse.register("stranger")
    await stage.enter(friend, stranger)
    stranger.call("POST", f"rooms/{stage.room}/leave", {})
    await stage.stop()
    if upgraded:  # Release 0.1.0 wrote no such file.
        next(tmp_path.rglob("inviters.json")).unlink()
    await stage.start()
    assert await answer_to_invitation(stage, stranger) == "leave"
    assert await answer_to_invitation(stage, synapse.bob) == "leave"
    assert await answer_to_invitation(stage, friend) == "join"


async def test_a_kick_from_its_only_room_does_not_hand_it_to_the_public(stage, synapse):
    await stage.enter(synapse.ann)
    synapse.mod.kick(stage.room, stage.account)
    await stage.saw(Lost)
    await stage.stop()
    await stage.start()
    assert await answer_to_invitation(stage, synapse.bob) == "leave"
    assert await answer_to_invitation(stage, synapse.mod) == "join"
    levels = synapse.mod.state(stage.room, "m.room.power_levels")
    synapse.mod.set_state(stage.room, "m.room.power_levels", levels | {"invite": 0})
    assert await answer_to_invitation(stage, synapse.ann, stage.room) == "join"


def send_server_notice(stage):
    """Return the room to which that invites the bot."""
    notice = {"user_id": stage.account.id, "content": {"msgtype": "m.text", "body": "Welcome"}}
    stage.synapse.admin.call("POST", "/_synapse/admin/v1/send_server_notice", notice)
    [room] = stage.account.call("GET", "sync")["rooms"]["invite"]
    return room


@pytest.mark.parametrize("past", ["notice", "accepted notice", "room"])
async def test_what_the_homeserver_did_to_a_new_account_does_not_use_up_the_first_invitation(
    stage, synapse, tmp_path, past
):
    await stage.stop()
    room = synapse.admin.create_room() if past == "room" else send_server_notice(stage)
    if past != "notice":
        stage.account.join(room)
    if past == "accepted notice":  # As release 0.2.0 left it.
        saved = next(tmp_path.rglob("bookmark.json")).with_name("inviters.json")
        saved.write_text(json.dumps({"first": "@notices:localhost", "rooms": [room]}))
    await stage.start()
    assert await answer_to_invitation(stage, synapse.ann) == "join"
    assert await answer_to_invitation(stage, synapse.bob) == "leave"


async def test_the_first_invitation_has_to_come_from_its_own_server(proxy, stage, synapse):
    def from_afar(sync):
        for invitation in sync.get("rooms", {}).get("invite", {}).values():
            for event in invitation["invite_state"]["events"]:
                event["sender"] = event["sender"].replace(":localhost", ":far.invalid")

    proxy.rewrites["/sync"] = from_afar
    assert await answer_to_invitation(stage, synapse.ann) == "leave"
    proxy.rewrites.clear()
    assert await answer_to_invitation(stage, synapse.bob) == "join"


REDACTING = {"org.matrix.msc4293.redact_events": True}


@pytest.mark.parametrize(("action", "down"), [("ban", False), ("kick", True)])
async def test_a_ban_that_redacts_unlearns_the_spam(chat, synapse, monkeypatch, action, down):
    monkeypatch.setattr("backtalk_adapters.matrix.timeline.PAGE", 2)
    await chat.post("ann", "we bake bread")
    spam = [await chat.post("bob", f"buy my coin number {number}") for number in range(4)]
    await chat.edit("bob", spam[0], "buy my other coin")
    if down:
        await chat.stop()
    synapse.mod.call("POST", f"rooms/{chat.room}/{action}", {"user_id": synapse.bob.id} | REDACTING)
    if down:
        synapse.bob.join(chat.room)
        synapse.bob.say(chat.room, "sorry about that")
        for number in range(100):
            synapse.ann.send(chat.room, {"number": number}, "org.example.filler")
        await chat.start()
    await chat.settle()
    assert await chat.learned() == ["sorry about that"] * down + ["we bake bread"]


async def test_a_removal_redacts_nothing_without_the_flag_or_the_power(chat, synapse):
    await chat.post("bob", "we bake bread")
    synapse.mod.kick(chat.room, synapse.bob)
    synapse.bob.join(chat.room)
    levels = synapse.mod.state(chat.room, "m.room.power_levels")
    promoted = levels | {"users": levels["users"] | {synapse.ann.id: 50}, "redact": 51}
    synapse.mod.set_state(chat.room, "m.room.power_levels", promoted)
    synapse.ann.call("POST", f"rooms/{chat.room}/kick", {"user_id": synapse.bob.id} | REDACTING)
    await chat.settle()
    assert await chat.learned() == ["we bake bread"]
