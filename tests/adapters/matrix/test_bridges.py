"""Rooms that are bridged to other networks, with the events that mautrix bridges send."""

import pytest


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
