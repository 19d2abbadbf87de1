"""`!mydata` on each platform, each with its own way of being private."""

import json

import pytest

from tests.conversations.chat import on_networks

TEXT = "*owls* hunt <late> & so does bob"


def on(*platforms):
    return pytest.mark.parametrize("chat", platforms, indirect=True)


def texts(lines):
    return [json.loads(line)["text"] for line in lines.splitlines()]


@pytest.fixture
async def hers(chat):
    await chat.start_learning()
    await chat.tell("ann", TEXT)
    await chat.tell("bob", "not hers")


@on_networks
async def test_in_a_channel_it_says_how(chat, hers):
    assert "in a direct message" in await chat.ask("ann", "!mydata")
    assert await chat.stage.files() == []


@on("console")
async def test_the_terminal_saves_it(chat, hers):
    await chat.stage.post("ann", "!mydata")
    [(_, data)] = await chat.stage.files()
    assert texts(data) == [TEXT]


@on("discord")
async def test_discord_sends_it_in_a_direct_message_or_to_a_slash_command(chat, hers):
    stage = chat.stage
    await stage.ann.send_dm("!mydata")
    await stage.settle()
    [(name, data)] = await stage.files()
    assert (name, texts(data)) == ("mydata.jsonl", [TEXT])
    result = await stage.slash(stage.ann, "mydata")
    assert result.ephemeral
    assert await stage.files() == [(name, data)]


@on("matrix", "encrypted_matrix")
async def test_matrix_sends_it_in_a_direct_chat_of_two(chat):
    stage = chat.stage
    await chat.start_learning()
    await chat.tell("mod", TEXT)
    await stage.enter(is_direct=True, preset="trusted_private_chat")
    await stage.post("mod", "!mydata")
    [(name, data)] = await stage.files()
    assert (name, texts(data)) == ("mydata.jsonl", [TEXT])

    await stage.heard()
    stage.people["mod"].call("POST", f"rooms/{stage.room}/invite", {"user_id": stage.user_id("bob")})
    assert "Others can read this chat" in await chat.ask("mod", "!mydata")
    assert await stage.files() == []


@on("xmpp")
async def test_xmpp_sends_it_as_text_since_an_upload_is_public(chat, hers):
    stage = chat.stage
    ann, bot = stage.people["ann"], f"{stage.room}/backtalk"
    await stage.post("ann", "!mydata", to=bot, kind="chat")
    await ann.send()
    [answer] = [one["body"] for one in ann.messages("chat", bot)]
    assert texts(answer.partition("\n")[2]) == [TEXT]
    assert await stage.heard() == await stage.files() == []
