"""`backtalk import` against a real server."""

import asyncio
import gzip
import os
import sys
from pathlib import Path

import pytest

from backtalk.errors import BacktalkError, ChannelFullError
from backtalk.events import Channel
from backtalk_bots.importing import import_paths
from tests.adapters.archives import samples
from tests.adapters.archives.samples import FORMATS, discord_json, discord_post, json_lines


@pytest.fixture
def run(store, tmp_path, capsys):
    """Save files in a folder, import them by name or as the folder, and return the summary."""

    async def run(files, channel=None, *, merge=False, folder=False):
        top = tmp_path / "files"
        top.mkdir(exist_ok=True)
        for name, content in files.items():
            (top / name).write_bytes(content.encode() if isinstance(content, str) else content)
        await import_paths(store, [top] if folder else [top / name for name in files], channel, merge)
        return " ".join(capsys.readouterr().out.split())

    return run


async def sizes(store):
    rooms = [await store.room(Channel(key=key)) for key in await store.channel_keys()]
    return {room.channel.key: await room.chain.size() for room in rooms}


@pytest.mark.parametrize("name", FORMATS)
async def test_a_file_adds_only_what_is_new(run, store, name):
    said = ["we bake rye bread", "ha", "ha"]
    first = await run({"history": FORMATS[name](said)}, "console:tea")
    assert f"Learned 3 messages into console:tea, in {store.name}." in first
    grown = await run({"renamed": FORMATS[name]([*said, "ha"])}, "console:tea")
    assert "Learned 1 message into" in grown
    assert "Skipped 3: 3 already learned" in grown
    assert await sizes(store) == {"console:tea": 4}


async def test_the_summary_says_what_was_skipped_and_what_cannot_be_known(run):
    await run({"a": json_lines({"id": 1, "text": "cats"})})
    summary = await run(
        {
            "a": json_lines({"id": 1, "text": "dogs"}, {"text": "!say"}, {"text": "a" * 65_536}),
            "b": samples.discord_csv(("2024-03-25", "Joined the server."), ("2024-03-25", "café")).encode(
                "cp1252"
            ),
        }
    )
    for part in ["1 same id, other text", "1 command", "1 over 4,000 characters", "1 system message"]:
        assert part in summary
    assert "CSV marks no bots" in summary
    assert "was read as Windows-1252" in summary


@pytest.mark.parametrize("name", ["discord json", "discord csv"])
async def test_a_blank_discord_export_points_to_the_intent(run, name):
    assert "Message Content Intent" in await run({"a": FORMATS[name](["", ""])})
    assert "Intent" not in await run({"a": FORMATS[name](["", "tea"])})
    assert "Intent" not in await run({"a": FORMATS[name]([])})


async def test_dialogue_is_learned_and_a_command_is_not(run):
    summary = await run({"a": "-Buenos días -dijo Ana.\n-skip\n"})
    assert "Learned 1 message " in summary
    assert "1 command" in summary


async def test_what_comes_before_a_bad_byte_is_learned(run, store):
    with pytest.raises(BacktalkError, match="Line 301"):
        await run({"a": ("чайник поёт\n" * 300).encode() + b"\xff\n"})
    assert await sizes(store) == {"console:main": 300}


EXPORTS = {
    "tea [20].json": discord_json(discord_post(1, "one")),
    "tea [20] [part 2].json": discord_json(discord_post(2, "two")),
    "thread [21].json": discord_json(
        discord_post(3, "three"), id="21", type="GuildPublicThread", categoryId="20"
    ),
}
ROOM = {"room.json": samples.element_json(samples.matrix_event(1, "four"))}


async def test_a_folder_keeps_its_channels_apart_and_names_what_it_leaves_out(run, store):
    others = {"notes.txt": "five", "run.sh": "echo six", "settings.json": '{\n"a": 1}'}
    summary = await run(EXPORTS | ROOM | others, folder=True)
    assert await sizes(store) == {"console:main": 1, "discord:20": 3, "matrix:!tea:example.org": 1}
    assert "Learned 5 messages into 3 channels" in summary
    assert "Left out 2 files:" in summary


async def test_parts_and_threads_of_one_channel_need_no_merge(run, store):
    await run(EXPORTS, "console:tea")
    assert await sizes(store) == {"console:tea": 3}


async def test_several_channels_go_into_one_only_with_merge(run, store):
    with pytest.raises(BacktalkError, match="add --merge"):
        await run(EXPORTS | ROOM, "console:all")
    assert await sizes(store) == {}
    await run(EXPORTS | ROOM, "console:all", merge=True)
    assert await sizes(store) == {"console:all": 4}


async def test_one_file_of_several_channels_keeps_them_apart(run, store):
    chats = [samples.telegram_chat(samples.telegram_post(1, f"chat {id}"), id=id) for id in (1, 2)]
    files = {"result.json": samples.indented({"chats": {"list": chats}})}
    with pytest.raises(BacktalkError, match="add --merge"):
        await run(files, "console:all")
    await run(files)
    await run(files, "console:all", merge=True)
    assert await sizes(store) == {"console:all": 2, "telegram:1": 1, "telegram:2": 1}


@pytest.mark.parametrize(
    ("content", "sentence"),
    [("<!doctype html>", "HTML"), (gzip.compress(b"a\n" * 1_000_000) * 100, "200 times")],
    ids=["unknown", "bomb"],
)
async def test_a_refused_file_is_found_before_anything_is_learned(run, store, content, sentence):
    with pytest.raises(BacktalkError, match=sentence):
        await run({"good": "hello", "bad": content})
    assert await sizes(store) == {}


async def test_a_folder_without_history(run):
    with pytest.raises(BacktalkError, match="holds no chat history"):
        await run({"run.sh": "echo hi"}, folder=True)


async def test_mending_a_broken_line_completes_the_import(run, store, capsys):
    before = json_lines(*({"text": "ha"} for _ in range(20_001)))
    with pytest.raises(BacktalkError, match=r"Line 20002 of .* is not valid JSON"):
        await run({"a": before + '{"text": "ho\n{"text": "ha"}'})
    assert "Learned 20,001 messages" in capsys.readouterr().out
    assert "Learned 2 messages" in await run({"a": before + '{"text": "ho"}\n{"text": "ha"}'})
    assert await sizes(store) == {"console:main": 20_003}


async def test_an_import_stops_at_the_limit_and_says_how_far_it_got(run, store, capsys):
    await (await store.room(Channel(key="console:main"))).set("keep", "100")
    with pytest.raises(ChannelFullError):
        await run({"a": "ha\n" * 101})
    assert "Learned 100 messages" in capsys.readouterr().out


@pytest.fixture
def feed(monkeypatch):
    reading, writing = os.pipe()
    with os.fdopen(reading) as stdin, os.fdopen(writing, "wb", buffering=0) as feed:
        monkeypatch.setattr(sys, "stdin", stdin)
        yield feed
        feed.close()


@pytest.mark.parametrize("name", ["plain", "json lines", "irssi"])
async def test_a_live_feed_is_learned_as_it_arrives(store, feed, name):
    importing = asyncio.create_task(import_paths(store, [Path("-")], None, False))
    for count, text in enumerate(["hello", "café", "hello"], 1):
        feed.write(FORMATS[name]([text]).encode())
        while await (await store.room(Channel(key="console:main"))).chain.size() < count:
            assert not importing.done()
            await asyncio.sleep(0.01)
    feed.close()
    await importing
    assert await sizes(store) == {"console:main": 3}


async def test_it_warns_that_a_lost_channel_will_go(run, store):
    room = await store.room(Channel(key="discord:20"))
    await room.set_learning(True)
    await store.retention.lose(room.entry)
    assert "removed from discord:20" in await run({"a": discord_json(discord_post(1, "we bake rye bread"))})


async def test_a_file_with_no_messages_makes_no_channel(run, store):
    files = {
        "talk": discord_json(discord_post(1, "we bake rye bread")),
        "direct": discord_json(discord_post(2, "between us"), type="DirectTextChat"),
        "empty": discord_json(id="21"),
    }
    assert "Learned 1 message into discord:20," in await run(files)
    with pytest.raises(BacktalkError, match="Line 1"):
        await run({"broken.jsonl": '{"text": '})
    assert await sizes(store) == {"discord:20": 1}
