"""Encrypted rooms, with stock matrix-nio as the other side."""

import pytest

from backtalk import Joined
from tests.adapters.matrix.encrypting import own_keys
from tests.adapters.matrix.synapse import ENCRYPTION, edit_of
from tests.waiting import until


@pytest.fixture
async def eve(stage, synapse, encrypting):
    """The moderator of an encrypted room in which the bot is learning."""
    client = await encrypting(synapse.register("eve"))
    stage.people["mod"] = client.person
    stage.room = client.person.create_room(synapse.mod, invite=[stage.account.id], initial_state=[ENCRYPTION])
    await stage.saw(Joined)
    assert "not end-to-end encrypted" in await client.ask(stage.room, stage.account, "!learn on")
    return client


async def test_edits_and_their_redactions_work_encrypted(stage, eve, caplog):
    room = stage.room
    message = await eve.say(room, "I like cats\ud800")
    edit = await eve.send(room, edit_of(message, "I like dogs"))
    await eve.send(room, {"msgtype": 5, "body": "marker"})
    await stage.edit("mod", message, "a plaintext edit of an encrypted message")
    assert await stage.learned() == ["I like dogs"]
    await stage.delete("mod", edit)
    assert await stage.learned() == ["I like cats"]
    assert not [
        one for one in caplog.records if one.name.startswith("backtalk") and "marker" in one.getMessage()
    ]


async def test_a_room_that_turns_encryption_on_gets_no_more_plaintext(chat, synapse):
    synapse.mod.set_state(chat.room, "m.room.encryption", ENCRYPTION["content"])
    await chat.post("ann", "!stats")
    synapse.mod.set_state(chat.room, "m.room.encryption", {})
    await chat.stop()
    await chat.start()
    await chat.post("ann", "!stats")
    assert [event["type"] for event in chat.news()] == ["m.room.encrypted"] * 2


async def test_keys_go_to_new_devices_and_not_to_people_who_left(stage, eve, encrypting):
    room, bot = stage.room, stage.account
    guest = await encrypting(stage.synapse.register("guest"))
    guest.person.join(room)
    assert await guest.ask(room, bot, "!stats")
    phone = await encrypting(eve.person.log_in())
    assert await phone.ask(room, bot, "!stats")
    with_guest = stage.news()[-1]

    eve.person.kick(room, guest.person)
    assert await eve.ask(room, bot, "!stats")
    await guest.sync()
    sessions = {session.id for session in guest.nio.olm.inbound_group_store}
    assert with_guest["content"]["session_id"] in sessions
    assert stage.news()[-1]["content"]["session_id"] not in sessions


async def test_a_message_is_learned_when_its_key_comes_late(stage, eve):
    olm, room = eve.nio.olm, stage.room
    olm.create_outbound_group_session(room)
    [(_, keys)] = olm.share_group_session_parallel(room, [stage.account.id], ignore_unverified_devices=True)
    olm.outbound_group_sessions[room].shared = True
    message = await eve.say(room, "ahead of its key")
    await stage.settle()
    assert await stage.learned() == []
    eve.person.call("PUT", "sendToDevice/m.room.encrypted/late", keys)
    await stage.handled(message)
    assert await stage.learned() == ["ahead of its key"]


async def test_an_edit_that_cannot_be_read_still_takes_back_the_old_text(stage, eve):
    message = await eve.say(stage.room, "I like cats")
    relation = edit_of(message, "")["m.relates_to"]
    eve.person.send(stage.room, {"session_id": "lost", "m.relates_to": relation}, "m.room.encrypted")
    await stage.settle()
    assert await stage.learned() == []


async def test_reposted_ciphertext_is_not_read_out_for_someone_else(stage, eve, synapse):
    await eve.say(stage.room, "eve alone wrote this")
    original = eve.person.events_from(stage.room, eve.person)[-1]
    synapse.mod.send(stage.room, original["content"], "m.room.encrypted")
    await stage.settle()
    assert await stage.learned() == ["eve alone wrote this"]


async def test_malformed_key_traffic_stops_nothing(stage, eve, synapse, caplog):
    *_, devices = own_keys(stage.account)
    [(device, keys)] = devices.items()
    ciphertext = {keys["keys"][f"curve25519:{device}"]: {"type": 0, "body": "marker"}}
    olm = {"algorithm": "m.olm.v1.curve25519-aes-sha2", "sender_key": "marker", "ciphertext": ciphertext}
    for number, content in enumerate([olm, {"algorithm": ["marker"]}]):
        messages = {"messages": {stage.account.id: {"*": content}}}
        eve.person.call("PUT", f"sendToDevice/m.room.encrypted/bad{number}", messages)
    odd = synapse.register("odd")
    broken = {f"{kind}:{odd.device}": "marker" for kind in ("ed25519", "curve25519")}
    described = {"user_id": odd.id, "device_id": odd.device, "algorithms": [], "keys": broken}
    odd.call("POST", "keys/upload", {"device_keys": described | {"signatures": {odd.id: broken}}})
    odd.join(stage.room)
    stage.news()
    await stage.post("mod", "!stats")  # Not by eve's own client, which such a key crashes.
    [answer] = stage.news()
    assert answer["type"] == "m.room.encrypted"
    assert caplog.text.count("Skipped a malformed") == 2
    assert "marker" not in caplog.text


async def test_people_can_write_to_it_after_its_one_time_keys_ran_out(stage, eve, synapse, encrypting):
    await stage.stop()
    *_, [device] = own_keys(stage.account)

    def claim_is_one_time():
        wanted = {"one_time_keys": {stage.account.id: {device: "signed_curve25519"}}}
        [key] = synapse.ann.call("POST", "keys/claim", wanted)["one_time_keys"][stage.account.id][
            device
        ].values()
        return not key.get("fallback")

    while claim_is_one_time():
        pass
    phone = await encrypting(eve.person.log_in())
    await phone.say(stage.room, "from a new phone")
    await stage.start()
    await stage.settle()
    assert await stage.learned() == ["from a new phone"]
    assert await until(claim_is_one_time)
