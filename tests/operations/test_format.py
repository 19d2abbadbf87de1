"""Format version 1, which every later release must keep reading. Never change the files in `format1/`.

They hold the made-up chat of `community.py`: as a server's append-only file, and as a backup.
"""

from datetime import timedelta
from pathlib import Path

import hiredis
import pytest
import redis

from backtalk.redis import keys
from backtalk.upkeep.restore import restore
from tests.operations.chat import verified_texts
from tests.operations.community import ATTIC, GARDEN, KITCHEN, START, said

FILES = Path(__file__).parent / "format1"


def raw_commands():
    reader = hiredis.Reader()
    reader.feed((FILES / "store.aof").read_bytes())
    return [[command.decode(), *rest] for command, *rest in iter(reader.gets, False) if command != b"SELECT"]


@pytest.fixture(params=["raw keys", "backup"])
async def garden(request, store):
    if request.param == "backup":
        with (FILES / "store.backup").open("rb") as file:
            await restore(store, file)
    else:
        await store.connection.call_all(raw_commands())
    return await store.room(GARDEN)


async def test_its_messages_are_read_and_spoken(store, garden):
    texts = await verified_texts(store, GARDEN)
    assert len(texts) == 169
    assert texts["m0"] == "An edited otter"
    assert texts["m306"] == "今日は猫が好き 🐈\nStraße,  two spaces!"
    assert await garden.speaker.raw("otter", None, 1) == ["An edited otter"]
    assert await garden.speaker.raw("pike3", None, 1) == ["The heron saw pike3, the end"]
    assert await garden.top_words(1) == [("the", 332)]
    assert await store.connection.call("HLEN", garden.chain.keys.pages)

    found = await garden.chain.find(["e1", "m300"])
    edited = found["e1"].record.as_message(GARDEN)
    assert (edited.id, edited.author.id, edited.time, edited.edited) == (
        "m0",
        "ann",
        START,
        START + timedelta(1),
    )
    assert found["m300"].record.thread == "pond"


async def test_its_rules_still_hold(store, garden):
    assert (garden.learning, garden.settings.length, garden.channel.name) == (True, 12, "garden")
    assert (garden.blocked.words, garden.ignored) == ({"turnip", "swede"}, {"gus": "Gus"})
    assert await garden.notes("dice").get("rolls") == [4, 2]
    assert (await store.room(ATTIC.model_copy(update={"encrypted": False}))).channel.encrypted
    assert await garden.consent.has_opted_out("fay")
    barred = [said(1), said(400, by="eve"), said(9_000, by="fay")]
    assert (await garden.learn(barred, archive=True)).learned == 0
    kitchen = await store.room(KITCHEN)
    assert (await kitchen.learn([said(400, KITCHEN, by="dan")], archive=True)).learned == 0


async def test_it_can_be_added_to_and_erased_from(store, garden):
    assert (await garden.learn([said(9_000, by="eve"), said(2)], archive=True)).learned == 1
    await store.jobs.do_due()
    assert (await verified_texts(store, KITCHEN)).keys() == {"m0", "m1", "m6", "m7"}
    assert (await store.erasure.forget("discord", "bob")).channels == 2
    await garden.delete(list(await verified_texts(store, GARDEN)))
    assert await store.connection.call("EXISTS", *garden.chain.keys) == 2  # The room and its marks.


def test_a_newer_format_is_refused_and_left_alone(server, backtalk):
    with redis.from_url(server.url) as client:
        for command in (*raw_commands(), ["SET", keys.FORMAT, 99]):
            client.execute_command(*command)
        changes = client.info()["rdb_changes_since_last_save"]
        for command in (
            ["say"],
            ["import", "-"],
            ["doctor", "--repair"],
            ["restore", FILES / "store.backup"],
        ):
            done = backtalk(*command, stdin="new words\n", check=False)
            assert done.returncode == 1
            assert "upgrade Backtalk" in done.stdout + done.stderr
        assert client.info()["rdb_changes_since_last_save"] == changes
