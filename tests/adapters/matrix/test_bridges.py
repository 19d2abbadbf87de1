"""Rooms that are bridged to other networks, with the events that mautrix bridges send."""

import pytest

from tests.adapters.matrix.synapse import ENCRYPTION


@pytest.mark.parametrize("kind", ["m.bridge", "uk.half-shot.bridge"])
async def test_it_sends_ordinary_text_while_a_room_is_bridged(chat, synapse, kind):
    async def answer():
        await chat.post("ann", "!stats")
        [event] = chat.news()
        assert event["content"]["m.mentions"] == {}
        return event["content"]

    path = f"rooms/{chat.room}/state/{kind}/signal"
    synapse.mod.call("PUT", path, {"bridgebot": synapse.mod.id, "protocol": {"id": "signal"}})
    assert (await answer())["msgtype"] == "m.text"
    await chat.stop()
    await chat.start()
    bridged = await answer()
    assert bridged["msgtype"] == "m.text"

    await chat.post("bob", "", extra=bridged | {"body": "backtalk, hello from a second bot"})
    assert chat.news() == await chat.learned() == []

    synapse.mod.call("PUT", path, {})
    assert (await answer())["msgtype"] == "m.notice"


@pytest.mark.parametrize("field", ["com.beeper.per_message_profile", "m.per_message_profile"])
async def test_what_a_relay_passes_on_is_neither_learned_nor_obeyed(chat, field):
    await chat.post("bob", "my own words")
    profile = {field: {"id": "carol", "displayname": "Carol", "has_fallback": True}}
    for text in ("Carol: we bake bread", "Carol: !forget me", "!forget me"):
        await chat.post("bob", text, extra=profile)
    assert await chat.heard() == []
    await chat.backfill()
    assert await chat.learned() == ["my own words"]


@pytest.fixture
async def bridge(stage, synapse, encrypting):
    """The bot of a bridge in an encrypted room, where ann and bob are its puppets and learning is on."""
    client = await encrypting(synapse.register("bridge"))
    await stage.enter(synapse.ann, synapse.bob, client.person, initial_state=[ENCRYPTION])
    synapse.mod.set_state(stage.room, "m.bridge", {"bridgebot": client.person.id}, "signal")
    await stage.post("mod", "!learn on")
    return client


async def test_puppets_are_learned_and_obeyed_in_an_encrypted_room(bridge, stage, synapse):
    bridge.cross_sign()
    await bridge.say_as(synapse.ann, stage.room, "we bake bread")
    await bridge.say_as(synapse.bob, stage.room, "we brew tea")
    await stage.settle()
    assert await stage.learned() == ["we bake bread", "we brew tea"]
    await bridge.say_as(synapse.ann, stage.room, "!optout")
    await stage.settle()
    await bridge.say_as(synapse.ann, stage.room, "we bake cakes")
    await stage.settle()
    assert "!optin" in await bridge.read(stage.room, stage.news()[-1])
    assert "we bake cakes" not in await stage.learned()


async def test_puppets_are_read_only_once_the_bridge_is_cross_signed(bridge, stage, synapse, caplog):
    message = await bridge.say_as(synapse.ann, stage.room, "we bake bread")
    await stage.settle()
    assert await stage.learned() == []
    assert "not cross-signed" in caplog.text
    bridge.cross_sign()
    await stage.handled(message)
    assert await stage.learned() == ["we bake bread"]


async def test_only_the_named_bridge_bot_may_encrypt_for_others(bridge, stage, synapse, encrypting):
    bridge.cross_sign()
    other = await encrypting(synapse.register("other"))
    other.cross_sign()
    other.person.join(stage.room)
    await other.say_as(synapse.ann, stage.room, "from someone who is no bridge")
    await stage.settle()
    synapse.mod.set_state(stage.room, "m.bridge", {}, "signal")
    await bridge.say_as(synapse.ann, stage.room, "from a bridge that was removed")
    await stage.settle()
    assert await stage.learned() == []


async def test_a_copy_of_a_puppets_ciphertext_is_not_read_for_someone_else(bridge, stage, synapse):
    bridge.cross_sign()
    message = await bridge.say_as(synapse.ann, stage.room, "ann alone wrote this")
    await stage.handled(message)
    await stage.stop()
    await stage.start()
    synapse.bob.send(
        stage.room, synapse.bob.events_from(stage.room, synapse.ann)[-1]["content"], "m.room.encrypted"
    )
    await stage.settle()
    assert await stage.learned() == ["ann alone wrote this"]
    assert (
        await stage.engine.adapter.fetch((await stage.stored()).channel, message)
    ).text == "ann alone wrote this"
