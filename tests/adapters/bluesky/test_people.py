"""A person's channel."""

from datetime import timedelta

import pytest

from backtalk import BacktalkError
from backtalk_adapters.bluesky import BlueskyAdapter, person
from tests.adapters.bluesky.network import NEW, did, labelled
from tests.waiting import until

ANN = "ann.test"


async def test_past_and_live_posts_on_both_endpoints(reader, network):
    past = [f"goose number {n}" for n in range(250)]
    uris = list(map(network.post, past))
    network.repost(network.post("bob said it", "bob"))
    network.post("self-labelled", labels=labelled("sexual"))
    network.views[network.post("labelled by a moderator")]["labels"] = [{"val": "porn"}]
    network.post(None)
    network.log.clear()
    network.failures = [429]
    async with reader.running(people=["@Ann.Test", did("ann"), "https://bsky.app/profile/bob.test"]):
        network.post("a stranger", "cat")
        network.delete(uris[0])
        network.post("auf deutsch", langs=["de"])
        assert await reader.texts(ANN) == sorted([*past[1:], "auf deutsch"])
        assert await reader.texts("bob.test") == ["bob said it"]
    assert await reader.store.channel_keys() == ["bluesky:ann.test", "bluesky:bob.test"]
    assert did("ann") in network.subscriptions[0].values()


async def test_a_language_and_a_person_at_once(reader, network):
    network.post("earlier")
    network.log.clear()
    async with reader.running("en", [ANN]):
        network.post("by bob", "bob")
        network.post("by ann")
        assert await reader.texts() == ["by ann", "by bob"]
        assert await reader.texts(ANN) == ["by ann", "earlier"]


async def test_the_newest_stay_if_not_all_fit(reader, network):
    for n in range(250):
        network.post(f"goose {n}")
    network.log.clear()
    await (await reader.room(ANN)).set("keep", "2")
    async with reader.running(people=[ANN]):
        assert [record.text for record in await reader.records(ANN)] == ["goose 248", "goose 249"]


async def test_the_past_is_read_again_only_after_a_long_absence(reader, network, monkeypatch):
    network.post("kept")
    missed = network.post("deleted in the gap")
    for _ in range(2):
        async with reader.running(people=[ANN]):
            assert len(await reader.texts(ANN)) == 2
    assert sum("getAuthorFeed" in path for path in network.requests) == 1
    network.delete(missed)
    network.log.clear()
    monkeypatch.setattr(person, "STREAM_MEMORY", timedelta(0))
    async with reader.running(people=[ANN]):
        assert [record.text for record in await reader.records(ANN)] == ["kept"]


async def test_someone_who_hides_is_unlearned_until_they_are_back_on_both_endpoints(reader, network):
    network.post("first")
    async with reader.running(people=[ANN]):
        network.label_profile("ann", "!no-unauthenticated")
        network.post("second")
        assert await reader.texts(ANN) == []
        network.set_status("ann", "deactivated")
        network.set_status("ann")
        assert await reader.texts(ANN) == []
        network.label_profile("ann")
        assert await reader.texts(ANN) == ["first", "second"]
        network.set_status("ann", "takendown")
        assert await reader.texts(ANN) == []


async def test_an_appview_that_is_behind_is_asked_again(reader, network, monkeypatch):
    network.post("first")
    async with reader.running(people=[ANN]):
        monkeypatch.setattr(person, "APPVIEW_LAG", timedelta(0))
        network.set_status("ann", "deactivated")
        network.set_status("ann")
        network.statuses[did("ann")] = "deactivated"
        assert await reader.texts(ANN) == []
        network.statuses.clear()
        await until(lambda: reader.records(ANN))


@pytest.mark.parametrize(("hides", "typed"), [(True, ANN), (False, ANN), (True, did("ann"))])
async def test_someone_who_left_meanwhile_is_unlearned_at_the_start(reader, network, hides, typed):
    network.post("first")
    async with reader.running(people=[ANN]):
        assert await reader.texts(ANN) == ["first"]
    network.label_profile("ann", "!no-unauthenticated") if hides else network.set_status("ann", "deleted")
    with pytest.raises(BacktalkError, match="nobody left"):
        async with reader.running(people=[typed]):
            pass
    assert not await reader.records(ANN)


async def test_someone_hidden_is_left_out_and_the_others_are_read(reader, network, caplog):
    network.post("private")
    network.label_profile("ann", "!no-unauthenticated")
    network.post("public", "bob")
    async with reader.running(people=[ANN, "bob.test"]):
        assert await reader.texts("bob.test") == ["public"]
        assert await reader.store.channel_keys() == ["bluesky:bob.test"]
        assert "Leaving out ann.test: they have asked not to be shown" in caplog.text
        network.label_profile("ann")
        assert await reader.texts(ANN) == ["private"]


async def test_a_channel_stays_with_its_person_when_the_handle_passes_on(reader, network):
    network.post("first")
    async with reader.running(people=[ANN]):
        await reader.texts(ANN)
    network.handles = {"renamed.test": did("ann"), ANN: did("cat")}
    async with reader.running(people=[ANN]):
        network.post("an impostor", "cat")
        network.post("second")
        assert await reader.texts(ANN) == ["first", "second"]


async def test_a_new_handle_leads_to_the_same_channel(reader, network, caplog):
    caplog.set_level("INFO")
    first = network.post("first")
    async with reader.running(people=[ANN]):
        network.rename("ann", "renamed.test")
        await reader.texts(ANN)
        assert "The person in bluesky:ann.test is now renamed.test." in caplog.text
    network.delete(first)
    network.post("second")
    async with reader.running(people=["renamed.test"]):
        assert await reader.store.channel_keys() == ["bluesky:ann.test"]
        assert await reader.texts(ANN) == ["second"]


async def test_the_next_holder_of_a_handle_gets_a_channel_of_their_own(reader, network):
    network.post("by ann")
    async with reader.running(people=[ANN]):
        await reader.texts(ANN)
    network.post("by cat", "cat")
    network.rename("ann", "renamed.test")
    network.rename("cat", ANN)
    async with reader.running(people=[did("cat")]):
        assert [record.text for record in await reader.records(did("cat"))] == ["by cat"]
    assert [record.text for record in await reader.records(ANN)] == ["by ann"]


@pytest.mark.parametrize("network", [NEW], indirect=True)
async def test_a_replaced_repository_keeps_only_what_it_still_holds(reader, network):
    network.post("kept")
    gone = network.post("deleted meanwhile")
    async with reader.running(people=[ANN]):
        await reader.texts(ANN)
        [kept, _] = await reader.records(ANN)
        network.resync("ann", without=gone)
        await reader.texts(ANN)
        assert [(one.text, one.time) for one in await reader.records(ANN)] == [("kept", kept.time)]


def test_too_many_people_are_refused(monkeypatch):
    monkeypatch.setattr("backtalk_adapters.bluesky.adapter.MOST_PEOPLE", 1)
    with pytest.raises(BacktalkError, match="follows up to 1 people"):
        BlueskyAdapter(people=[ANN, "bob.test"])
