"""Who may not be learned: people who hide or object, bots, and accounts that were taken down."""

from datetime import timedelta

import pytest

from backtalk import BacktalkError
from tests.adapters.bluesky.network import POST, PREFERENCE, did
from tests.waiting import until

ANN = "ann.test"


def look_ups(network):
    return sum(path.endswith("getProfiles") for path in network.requests)


@pytest.mark.parametrize("label", ["!no-unauthenticated", "bot"])
async def test_a_language_leaves_out_a_labelled_profile(reader, network, label):
    network.label_profile("ann", label)
    async with reader.running():
        network.post("private")
        network.post("public", "bob")
        assert await reader.texts() == ["public"]


async def test_a_language_follows_profiles_on_both_endpoints(reader, network):
    async with reader.running():
        network.post("before")
        assert await reader.texts() == ["before"]
        network.label_profile("ann", "!no-unauthenticated")
        network.profile_labels.clear()  # The AppView is behind.
        await reader.texts()
        network.post("hidden")
        assert await reader.texts() == []
        network.label_profile("ann")
        network.post("after")
        assert await reader.texts() == ["after"]


async def test_profiles_are_looked_up_in_batches_and_once(reader, network):
    async with reader.running():
        for _ in range(2):
            for number in range(100):
                network.post("hello", f"p{number}x")
            network.post("hallo", "german", langs=["de"])
            texts = await reader.texts()
    assert len(texts) == 200
    assert 4 <= look_ups(network) <= 8


@pytest.mark.parametrize("use", ["training", "syntheticContent"])
async def test_a_language_remembers_an_objection_on_both_endpoints(reader, network, use):
    async with reader.running():
        network.post("before")
        await reader.texts()
        network.prefer("ann", **{use: False})
        assert await reader.texts() == []
    async with reader.running():
        network.prefer("ann", "3mother", "app.example.photo", training=True)
        network.post("still objecting")
        assert await reader.texts() == []
        network.commit("ann", "delete", PREFERENCE, "self")
        network.post("after")
        assert await reader.texts() == ["after"]


@pytest.mark.parametrize(
    ("preference", "is_read"),
    [
        ({"training": False}, False),
        ({"training": True, "syntheticContent": False}, False),
        ({"rkey": "3mposts", "collection": POST, "training": False}, False),
        ({"rkey": "3mphotos", "collection": "app.example.photo", "training": False}, True),
        ({"training": True, "embedding": False}, True),
    ],
)
async def test_a_person_is_asked_for_their_preference(reader, network, preference, is_read):
    network.post("past")
    network.post("past", "bob")
    network.prefer("ann", **preference)
    network.log.clear()
    async with reader.running(people=[ANN, "bob.test"]):
        assert bool(await reader.records(ANN)) == is_read


async def test_a_person_who_objects_is_unlearned_until_they_stop_on_both_endpoints(reader, network):
    network.post("first")
    async with reader.running(people=[ANN]):
        await reader.texts(ANN)
        network.prefer("ann", training=False)
        network.label_profile("ann")
        network.post("second")
        assert await reader.texts(ANN) == []
        network.prefer("ann", training=True)
        assert await reader.texts(ANN) == ["first", "second"]


async def test_a_bot_is_not_followed(reader, network, caplog):
    network.label_profile("ann", "bot")
    with pytest.raises(BacktalkError, match="nobody left"):
        async with reader.running(people=[ANN]):
            pass
    assert "it is labelled as a bot" in caplog.text


@pytest.mark.parametrize(("people", "name", "module"), [([ANN], ANN, "person"), ([], "en", "authors")])
async def test_a_takedown_by_label_is_noticed(reader, network, monkeypatch, people, name, module):
    monkeypatch.setattr(f"backtalk_adapters.bluesky.{module}.LOOK_AGAIN", timedelta(seconds=1))
    network.label_profile("ann")
    async with reader.running(people=people):
        network.post("spam")
        assert await reader.texts(name) == ["spam"]
        network.statuses[did("ann")] = "takendown"

        async def is_empty():
            return not await reader.records(name)

        await until(is_empty)
