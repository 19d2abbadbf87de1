"""One person's data, as they or the operator get it."""

import json

from tests.chatting import OTHER, mod, teach


async def test_it_has_their_part_of_each_entry_and_nobody_elses(bot, store):
    await teach(bot, "we bake rye bread")
    await teach(bot, "owls hunt late", by="bob")
    await mod(bot, "!ignore ann")
    notes = (await store.room(OTHER)).notes("games")
    stored = {
        "motto:ann": "Carpe diem",
        "motto:bob": "Never trust a duck",
        "scores": {"ann": 1, "bob": 2},
        "players": ["bob", "ann"],
        "quotes": [{"by": "bob", "text": "quack"}, {"by": "ann", "text": "hoot"}],
    }
    for name, value in stored.items():
        await notes.set(name, value)
    message, ignored, *others = [json.loads(line) async for line in store.personal_data("test", "ann")]
    assert (message["channel"], message["name"], message["text"]) == (
        "test:general",
        "Ann",
        "we bake rye bread",
    )
    assert ignored == {"channel": "test:general", "kind": "ignored", "name": "Ann"}
    assert {name: part for entry in others for name, part in entry["data"].items()} == {
        "motto:ann": "Carpe diem",
        "scores": {"ann": 1},
        "players": "ann",
        "quotes": {"by": "ann", "text": "hoot"},
    }
    assert [line async for line in store.personal_data("discord", "ann")] == []
