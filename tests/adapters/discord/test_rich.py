"""Files, buttons, members and typing, where Discord has ways of its own."""

import sys
from asyncio import Future

import pytest

from backtalk import (
    BacktalkError,
    Banned,
    Context,
    File,
    MemberJoined,
    MemberLeft,
    Pressed,
    Reply,
    Unreacted,
    command,
    listen,
)
from backtalk_adapters.discord import exchange
from tests.adapters.discord.stage import here

NOTES = File("notes.txt", "tea")
TEN = tuple("abcdefghij")


@listen
async def welcome(ctx: Context, event: MemberJoined) -> None:
    """Listening is what makes the bot ask for members."""


@command(private=True)
async def mine(ctx: Context) -> None:
    """Hand over a private file."""
    await ctx.adapter.send(Reply(channel=ctx.channel, text="", files=(NOTES,), to=ctx.event.id, private=True))


@command
async def drink(ctx: Context) -> None:
    """Offer a choice."""
    await ctx.reply("Which?", choices=["Tea", "Coffee"])


@pytest.fixture
def bot_plugins():
    return ["backtalk_bots.markov", sys.modules[__name__]]


def of_kind(events, *kinds):
    return [event for event in events if isinstance(event, kinds)]


async def test_a_long_reply_ends_with_its_files_and_buttons(stage):
    posted = await stage.adapter.send(
        Reply(channel=here(stage), text="tea " * 600, files=(NOTES,), choices=TEN)
    )
    assert [(len(one.attachments), len(one.components)) for one in stage.sent()] == [(0, 0), (1, 2)]
    assert await stage.offered(posted) == 10
    await stage.adapter.edit(posted, Reply(channel=here(stage), text="Closed."))
    assert (await stage.reads(posted), await stage.offered(posted)) == ("Closed.", 0)
    assert await stage.files() == [("notes.txt", b"tea")]
    with pytest.raises(BacktalkError, match="too long"):
        await stage.adapter.edit(posted, Reply(channel=here(stage), text="tea " * 600))


async def test_a_file_that_cannot_go_is_refused_before_anything_is_posted(stage):
    async def send(file, **manner):
        await stage.adapter.send(Reply(channel=here(stage), text="tea " * 600, files=(file,), **manner))

    with pytest.raises(BacktalkError, match="up to 10 MB"):
        await send(File("big.bin", bytes(10 * 2**20 + 1)))
    with pytest.raises(BacktalkError, match="you alone"):
        await send(NOTES, private=True, to="123")
    stage.overwrite(stage.general, stage.backend.bot_user.id, attach_files=False)
    with pytest.raises(BacktalkError, match="Attach Files"):
        await send(NOTES)
    assert stage.sent() == []


@pytest.mark.parametrize("patience", [0, 60])
async def test_a_private_file_is_shown_to_the_asker_alone(stage, monkeypatch, patience):
    monkeypatch.setattr(exchange, "DEFER_AFTER", patience)
    await stage.slash(stage.ann, "mine")
    assert [one.is_ephemeral for one in stage.sent()] == [True]
    assert await stage.files() == [("notes.txt", b"tea")]


async def test_a_press_is_heard_after_a_restart_and_needs_no_answer(stage, events, monkeypatch):
    monkeypatch.setattr(exchange, "DEFER_AFTER", 0)
    posted = await stage.adapter.send(Reply(channel=here(stage), text="Which?", choices=TEN))
    await stage.restart()
    monkeypatch.setattr(stage.engine, "submit", lambda event: events.append(event) or Future())
    await stage.choose("ann", posted, 10)
    [press] = of_kind(events, Pressed)
    assert (press.message_id, press.author.name, press.number) == (posted, "ann", 10)
    assert stage.backend.interactions[int(press.id)].responded
    assert len(stage.sent()) == 1


@pytest.mark.parametrize("patience", [0, 60])
async def test_a_choice_is_acknowledged_in_private(stage, monkeypatch, patience):
    monkeypatch.setattr(exchange, "DEFER_AFTER", patience)
    await stage.slash(stage.ann, "drink")
    await stage.choose("bob", await stage.last_post(), 2)
    question, answer = stage.sent()
    assert (question.is_ephemeral, answer.is_ephemeral) == (False, True)
    assert answer.content.startswith("You chose Coffee.")


async def test_a_reaction_that_is_taken_back_is_heard(stage, events):
    posted = await stage.post("ann", "tea?")
    await stage.react("bob", posted, "👍")
    await stage.unreact("bob", posted, "👍")
    [event] = of_kind(events, Unreacted)
    assert (event.message_id, event.author.id, event.emoji) == (posted, stage.user_id("bob"), "👍")


async def test_an_image_comes_with_its_caption(stage, events):
    await stage.upload("ann", "cat.png", b"meow", "my cat")
    [file] = events[-1].attachments
    assert (events[-1].text, file.name, file.type, file.size) == ("my cat", "cat.png", "image/png", 4)


async def test_members_come_and_go_once_in_the_channel_for_welcomes(stage, events):
    door = await stage.open_channel("door")
    stage.backend.edit_guild(stage.guild.id, {"system_channel_id": door.general.id})
    await stage.join("cy")
    stage.backend.edit_member(stage.guild.id, stage.cy.id, {"nick": "Cyrus"})
    stage.overwrite(door.general, stage.backend.bot_user.id, send_messages=False)
    await stage.leave("cy")
    assert [
        (type(one), one.channel.key, one.user.name) for one in of_kind(events, MemberJoined, MemberLeft)
    ] == [
        (MemberJoined, door.key, "cy"),
        (MemberLeft, stage.key, "cy"),
    ]
    assert [member.bot for member in stage.adapter.client.get_all_members()] == [True]


async def test_nobody_is_welcomed_in_a_private_channel(stage, events):
    stage.overwrite(stage.general, stage.backend.bot_user.id, view_channel=True)
    stage.overwrite(stage.general, stage.guild.id, view_channel=False)
    await stage.join("cy")
    assert not of_kind(events, MemberJoined)


async def test_a_ban_reaches_each_stored_channel(learning, events):
    stage = learning
    art, _ = await stage.open_channel("art"), await stage.open_channel("unused")
    await art.post("mod", "!learn on")
    await stage.ban("bob")
    assert sorted((one.channel.key, one.user.name) for one in of_kind(events, Banned)) == [
        (stage.key, "bob"),
        (art.key, "bob"),
    ]


async def test_typing_shows_until_the_next_post(stage):
    await stage.adapter.signal_typing(here(stage), True)
    assert await stage.is_typing()
    await stage.adapter.send(Reply(channel=here(stage), text="Tea."))
    await stage.adapter.signal_typing(here(stage), False)
    assert not await stage.is_typing()


async def test_it_lists_the_channels_that_it_can_read(stage):
    stage.overwrite(stage.guild.create_text_channel("hidden"), stage.backend.bot_user.id, view_channel=False)
    stage.thread(stage.general)
    private = stage.thread(stage.general, private=True)
    assert [one.key for one in await stage.adapter.joined_channels()] == [stage.key, f"discord:{private.id}"]
