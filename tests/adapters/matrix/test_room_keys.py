"""Who gets the keys to the bot's messages, and when."""

import asyncio
from base64 import b64encode
from secrets import token_hex

import pytest
from aiohttp import web
from nio.crypto import InboundSession, OlmAccount
from nio.events import RoomKeyEvent

from backtalk import Channel, Reply
from backtalk.events import Reacted
from tests.adapters.matrix.encrypting import own_keys
from tests.adapters.matrix.synapse import ENCRYPTION
from tests.waiting import until


@pytest.fixture
async def member(proxy, stage, synapse, encrypting):
    """Adds someone to the bot's encrypted room."""
    await stage.enter(initial_state=[ENCRYPTION])

    async def join(name):
        client = await encrypting(synapse.register(name))
        client.person.join(stage.room)
        await stage.settle()
        return client

    return join


async def say(stage, text):
    await stage.engine.adapter.send(Reply(channel=Channel(key=stage.key), text=text))
    return stage.news()[-1]


def recipients(proxy):
    return [user for body in proxy.sent_to("/sendToDevice/") for user in body["messages"]]


def ask_for_key(person, bot, event):
    body = {name: event["content"][name] for name in ("algorithm", "sender_key", "session_id")}
    request = {"action": "request", "request_id": "1", "requesting_device_id": person.device}
    messages = {bot.id: {"*": request | {"body": body | {"room_id": event["room_id"]}}}}
    person.call("PUT", f"sendToDevice/m.room_key_request/{token_hex(8)}", {"messages": messages})


async def test_a_newcomer_alone_is_sent_the_key_and_cannot_read_back(member, stage, proxy):
    eve = await member("eve")
    before = await say(stage, "before")
    fay = await member("fay")
    after = await say(stage, "after")
    assert before["content"]["session_id"] == after["content"]["session_id"]
    assert recipients(proxy) == [eve.person.id, fay.person.id]
    assert [await eve.read(stage.room, event) for event in (before, after)] == ["before", "after"]
    assert [await fay.read(stage.room, event) for event in (before, after)] == [None, "after"]


def set_visibility(stage, visibility):
    stage.synapse.mod.set_state(stage.room, "m.room.history_visibility", {"history_visibility": visibility})


@pytest.mark.parametrize(("visibility", "read"), [("shared", "hi"), ("invited", "hi"), ("joined", None)])
async def test_an_invitee_gets_the_key_if_they_may_see_the_post(member, stage, encrypting, visibility, read):
    set_visibility(stage, visibility)
    invitee = stage.synapse.register("invitee")
    stage.synapse.mod.invite(stage.room, invitee)
    await say(stage, "before they have a device")
    client = await encrypting(invitee)
    post = await say(stage, "hi")
    invitee.join(stage.room)
    await client.sync()
    assert bool(list(client.nio.olm.inbound_group_store)) == bool(read)
    assert not read or await client.read(stage.room, post) == read


async def test_keys_say_whether_history_is_shared_and_change_with_that(member, stage, monkeypatch):
    eve, flags = await member("eve"), []
    parse = RoomKeyEvent.from_dict

    def noting(payload, *sender):
        flags.append(payload["content"]["shared_history"])
        return parse(payload, *sender)

    monkeypatch.setattr(RoomKeyEvent, "from_dict", noting)
    for visibility in ("shared", "world_readable", "invited", "joined", "shared"):
        set_visibility(stage, visibility)
        assert await eve.read(stage.room, await say(stage, visibility)) == visibility
    assert flags == [True, False, True]


@pytest.mark.parametrize("is_there_for_a_post", [True, False])
async def test_an_invitee_who_leaves_brings_a_new_key(member, stage, encrypting, is_there_for_a_post):
    """Even one whom the bot sent no key may have been given it by their inviter."""
    invitee = (await encrypting(stage.synapse.register("invitee"))).person
    before = await say(stage, "before")
    stage.synapse.mod.invite(stage.room, invitee)
    if is_there_for_a_post:
        await say(stage, "meanwhile")
    invitee.leave(stage.room)
    await stage.settle()
    assert (await say(stage, "after"))["content"]["session_id"] != before["content"]["session_id"]


async def test_a_signed_out_device_and_the_rooms_own_limit_each_bring_a_new_key(member, stage, encrypting):
    phone = await encrypting((await member("eve")).person.log_in())
    stage.synapse.mod.set_state(
        stage.room, "m.room.encryption", ENCRYPTION["content"] | {"rotation_period_msgs": 2}
    )
    await stage.settle()
    await stage.stop()
    await stage.start()
    events = [await say(stage, "one")]
    phone.person.call("POST", "logout", {})
    await stage.settle()
    events += [await say(stage, text) for text in ("two", "three", "four")]
    one, two, three, four = (event["content"]["session_id"] for event in events)
    assert one != two == three != four


async def test_a_device_whose_key_could_not_be_claimed_reads_everything_later(member, stage, proxy):
    eve, fay = await member("eve"), await member("fay")
    proxy.rewrites["/keys/claim"] = lambda answer: answer["one_time_keys"].pop(eve.person.id, None)
    events = [await say(stage, "one")]
    stage.synapse.mod.kick(stage.room, fay.person)
    events.append(await say(stage, "two"))
    assert await eve.read(stage.room, events[0]) is None
    proxy.rewrites.clear()
    events.append(await say(stage, "three"))
    assert [await eve.read(stage.room, event) for event in events] == ["one", "two", "three"]


async def test_a_lost_key_is_sent_again_once_and_opens_no_more_than_before(member, stage, proxy):
    eve = await member("eve")
    proxy.answers["/sendToDevice/"] = lambda _: web.json_response({})
    lost = await say(stage, "hello")
    assert await eve.read(stage.room, lost) is None
    proxy.answers.clear()
    fay = await member("fay")
    await say(stage, "to the newcomer too")
    proxy.requests.clear()

    ask_for_key(eve.person, stage.account, lost)
    assert await until(lambda: eve.read(stage.room, lost)) == "hello"
    for person in (eve.person, stage.synapse.bob, fay.person):
        ask_for_key(person, stage.account, lost)
    await until(lambda: fay.person.id in recipients(proxy))
    await stage.settle()
    assert recipients(proxy) == [eve.person.id, fay.person.id]
    assert await fay.read(stage.room, lost) is None


async def test_other_rooms_are_answered_while_keys_are_shared(member, stage, proxy):
    await member("eve")
    other = await stage.open_channel("Bakery")
    proxy.answers["/sendToDevice/"] = lambda _: web.Response(status=503)
    sharing = asyncio.create_task(say(stage, "hello"))
    await until(lambda: recipients(proxy))
    assert "0 messages" in await other.ask("ann", "!stats")
    proxy.answers.clear()
    await sharing


async def test_sessions_with_devices_outlast_a_restart(member, stage, proxy, monkeypatch):
    monkeypatch.setattr("backtalk_adapters.matrix.devices.PER_SEND", 2)
    people = [await member(name) for name in ("eve", "fay", "gus")]
    before = await say(stage, "before")
    await stage.stop()
    await stage.start()
    after = await say(stage, "after")
    assert len(proxy.sent_to("/keys/claim")) == 1
    for person in people:
        assert [await person.read(stage.room, event) for event in (before, after)] == ["before", "after"]


async def test_a_broken_session_is_replaced_even_with_a_device_not_yet_fetched(member, stage, proxy):
    eve = await member("eve")
    [(device, keys)] = own_keys(stage.account)[2].items()
    bot_key, olm = keys["keys"][f"curve25519:{device}"], eve.nio.olm
    unknown = OlmAccount()
    unknown.generate_one_time_keys(1)
    [one_time_key] = unknown.one_time_keys["curve25519"].values()
    session = olm.create_session(one_time_key, unknown.identity_keys["curve25519"])
    reader = InboundSession(unknown, session.encrypt("hello"), olm.account.identity_keys["curve25519"])
    reader.decrypt(session.encrypt("hello"))
    kind, body = reader.encrypt("under a session that the bot never had").to_parts()
    content = {
        "algorithm": "m.olm.v1.curve25519-aes-sha2",
        "sender_key": olm.account.identity_keys["curve25519"],
        "ciphertext": {bot_key: {"type": kind, "body": b64encode(body).decode().rstrip("=")}},
    }
    eve.person.call(
        "PUT", "sendToDevice/m.room.encrypted/broken", {"messages": {stage.account.id: {"*": content}}}
    )
    assert await until(lambda: recipients(proxy)) == [eve.person.id]


async def test_reactions_are_encrypted_and_read(member, stage):
    eve = await member("eve")
    message = await eve.say(stage.room, "I like cats")
    await stage.engine.adapter.react(Channel(key=stage.key), message, "🐈")
    [sent] = stage.news()[-1:]
    await eve.sync()
    assert sent["type"] == "m.room.encrypted"
    assert (await eve.nio.room_get_event(stage.room, sent["event_id"])).event.key == "🐈"

    relation = {"m.relates_to": {"rel_type": "m.annotation", "event_id": message, "key": "⭐"}}
    encrypted = eve.nio.olm.group_encrypt(stage.room, {"type": "m.reaction", "content": relation})
    eve.person.send(stage.room, encrypted | relation, "m.room.encrypted")
    assert (await stage.saw(Reacted)).emoji == "⭐"


async def test_an_omitted_count_of_one_time_keys_can_mean_none_left(proxy, stage, synapse):
    await stage.enter()
    [device] = own_keys(stage.account)[2]
    proxy.rewrites["/sync"] = lambda sync: sync.pop("device_one_time_keys_count", None)
    await stage.settle()
    proxy.requests.clear()
    await stage.settle()
    wanted = {"one_time_keys": {stage.account.id: {device: "signed_curve25519"}}}
    for _ in range(50):
        synapse.ann.call("POST", "keys/claim", wanted)
    await stage.settle()

    def uploaded():
        return sum(len(body.get("one_time_keys", ())) for body in proxy.sent_to("/keys/upload"))

    await until(uploaded)
    await stage.settle()
    await stage.settle()
    assert uploaded() == 50
