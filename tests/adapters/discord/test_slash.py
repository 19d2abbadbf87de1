"""Slash commands and the Confirm button."""

import asyncio
import sys
from typing import Literal

import discord
import pytest

from backtalk import BacktalkError, Context, Reply, User, command
from backtalk_adapters.discord import exchange

TABLES = tuple(f"table {number}" for number in range(40))


@command
async def brew(ctx: Context, cups: int, kind: Literal["green", "black"], heat: float, guest: User) -> str:
    """Brew tea, in a manner that takes far more than a hundred characters to describe,
    as {prefix}help does so very well.
    """
    return f"{cups + 1} {kind} {heat / 2} {guest.name}"


@command
async def dawdle(ctx: Context, ending: str) -> str | None:
    """Answer only once the bot has been shown to be thinking."""
    while not ctx.adapter.client.outbox._exchanges[ctx.event.id]._thinking:
        await asyncio.sleep(0.001)
    if ending == "refusal":
        raise BacktalkError("No.")
    if ending == "call":
        await ctx.reply("Hey.", notify=ctx.author)
    return {"answer": "Yes.", "link": "https://example.org"}.get(ending)


@command(private=True)
async def redraft(ctx: Context) -> None:
    """Change a private answer."""
    await ctx.adapter.edit(await ctx.reply("Draft"), Reply(channel=ctx.channel, text="Final"))


@command(private=True)
async def retract(ctx: Context) -> None:
    """Delete a private answer."""
    await ctx.adapter.delete_post(ctx.channel, await ctx.reply("Oops"))


@command(menu="Point at this", private=True)
async def point(ctx: Context) -> str:
    """Say which message was picked."""
    return f"{ctx.event.reply_to} {ctx.event.private}"


@command
async def toast(ctx: Context, table: Literal[TABLES], guest: list[User]) -> None:
    """Drink to some people."""
    await ctx.reply(f"{' '.join(one.name for one in guest)} {table}", notify=ctx.author)


@pytest.fixture
def bot_plugins():
    return ["backtalk_bots.markov", sys.modules[__name__]]


@pytest.fixture(autouse=True)
def _no_hurry(monkeypatch):
    monkeypatch.setattr(exchange, "DEFER_AFTER", 60)


def registered(stage):
    return {name: declared for (name, kind), declared in stage.backend.commands[None].items() if kind == 1}


def syncs(stage):
    return sum(request.method == "PUT" for request in stage.env.http_requests)


async def test_every_command_is_registered_with_typed_options(stage):
    commands = registered(stage)
    assert commands.keys() == {one.name for one in stage.engine.commands}
    assert [option["name"] for option in commands["forget"]["options"]] == [
        "all",
        "me",
        "that",
        "user",
        "word",
        "last",
    ]
    assert "chance" in [choice["value"] for choice in commands["set"]["options"][0]["choices"]]
    assert [option["type"] for option in commands["brew"]["options"]] == [4, 3, 10, 6]
    assert len(commands["brew"]["description"]) == 100
    assert "{prefix}" not in str(commands)
    cy = stage.guild.add_member(stage.env.create_user("cy"), nick="Cyrus")
    result = await stage.slash(stage.ann, "brew", cups=2, kind="green", heat=1.5, guest=cy)
    assert (result.response.content, result.ephemeral) == ("3 green 0.75 Cyrus", False)


async def test_only_commands_that_are_all_for_moderators_are_hidden(stage):
    commands = registered(stage)
    assert commands["learn"]["default_member_permissions"] == str(1 << 13)
    assert not commands["forget"].get("default_member_permissions")
    refused = await stage.slash(stage.ann, "forget all")
    assert refused.ephemeral
    assert "Only a moderator" in refused.response.content


async def test_commands_are_synced_only_when_they_change(stage):
    async with stage.downtime():
        pass
    assert syncs(stage) == 1
    async with stage.downtime():
        stage.plugins = ["backtalk_bots.markov"]
    assert syncs(stage) == 2
    assert "brew" not in registered(stage)


async def test_typed_commands_survive_a_refused_sync(stage, caplog):
    async with stage.downtime():
        stage.env.inject_error("GET", "/applications/*/commands", status=400)
    assert "slash commands were not updated" in caplog.text
    assert await stage.say(stage.ann, "!stats")


async def test_the_notice_is_public_and_other_moderation_is_not(stage):
    notice = await stage.slash(stage.mod, "learn", state="on")
    assert not notice.ephemeral
    assert "Learning is on" in notice.response.content
    assert (await stage.slash(stage.mod, "block", word="turnip")).ephemeral
    listed = await stage.slash(stage.mod, "block")
    assert (listed.response.content, listed.ephemeral) == ("Blocked here: turnip", True)


async def test_privacy_commands_work_in_a_direct_message(stage):
    person = stage.env.create_user("dee")
    result = await person.slash("forget me")
    await stage.settle()
    assert "Erased 0 messages" in result.response.content


async def test_the_button_confirms_for_the_asker_alone(learning):
    stage = learning
    await stage.say(stage.ann, "we bake rye bread")
    await stage.say(stage.mod, "!forget")
    question = stage.general.last_message
    meddled = await stage.ann.click(question, label="Confirm")
    await stage.settle()
    assert meddled.ephemeral
    assert await stage.learned() == ["we bake rye bread"]
    confirmed = await stage.mod.click(question, label="Confirm")
    await stage.settle()
    assert (confirmed.response.content, confirmed.ephemeral) == ("Erased 1 message.", True)


async def test_a_button_confirms_only_its_own_question_even_after_a_restart(learning):
    stage = learning
    await stage.say(stage.ann, "we bake rye bread")
    await stage.say(stage.bob, "owls hunt late")
    earlier = await stage.slash(stage.mod, "forget word", word="owls")
    latest = await stage.slash(stage.mod, "forget user", user=stage.ann)
    async with stage.downtime():
        pass
    await stage.mod.click(earlier.response, label="Confirm")
    await stage.settle()
    assert len(await stage.learned()) == 2
    await stage.mod.click(latest.response, label="Confirm")
    await stage.settle()
    assert await stage.learned() == ["owls hunt late"]


@pytest.mark.parametrize(
    ("ending", "shown"), [("answer", [("Yes.", False)]), ("refusal", [("No.", True)]), ("silence", [])]
)
async def test_a_slow_command_thinks_and_then_reaches_the_right_people(stage, monkeypatch, ending, shown):
    monkeypatch.setattr(exchange, "DEFER_AFTER", 0)
    await stage.slash(stage.ann, "dawdle", ending=ending)
    assert [(message.content, message.is_ephemeral) for message in stage.sent()] == shown


async def test_a_private_answer_can_be_edited(stage):
    result = await stage.slash(stage.ann, "redraft")
    assert (result.response.content, result.ephemeral) == ("Final", True)


async def test_a_private_answer_can_be_deleted(stage):
    await stage.slash(stage.ann, "retract")
    assert stage.env.http_requests[-1].method == "DELETE"
    assert stage.sent() == []


async def test_a_command_that_has_been_removed_says_so(stage):
    del stage.engine.runtime.commands["redraft"]
    assert "no longer" in (await stage.slash(stage.ann, "redraft")).response.content


async def test_a_menu_command_runs_as_a_reply_to_the_picked_message(stage):
    picked = await stage.bob.send(stage.general, "pick me")
    result = await stage.ann.context_menu(stage.general, "Point at this", picked)
    await stage.settle()
    assert (result.response.content, result.ephemeral) == (f"{picked.id} True", True)


async def test_a_list_takes_one_person_or_several(stage):
    await stage.slash(stage.ann, "toast", table="table 1", guest=stage.bob)
    await stage.slash(
        stage.ann, "toast", table="table 1", guest=stage.bob, guest2=stage.bob, guest10=stage.mod
    )
    assert await stage.heard(notifying="ann") == ["@ann bob table 1", "@ann bob mod table 1"]


async def test_many_choices_are_suggested_as_they_are_typed(stage):
    assert len(await stage.ann.autocomplete(stage.general, "toast", "table", "")) == 25
    offered = await stage.ann.autocomplete(stage.general, "toast", "table", "9")
    assert [choice["value"] for choice in offered] == ["table 9", "table 19", "table 29", "table 39"]
    await stage.slash(stage.ann, "toast", table="table 39", guest=stage.bob)
    assert await stage.heard(notifying="ann") == ["@ann bob table 39"]


async def test_a_slow_answer_still_notifies(stage, monkeypatch):
    monkeypatch.setattr(exchange, "DEFER_AFTER", 0)
    await stage.slash(stage.ann, "dawdle", ending="call")
    assert await stage.heard(notifying="ann") == ["@ann Hey."]


async def test_a_slow_answer_shows_no_preview_of_a_link(stage, monkeypatch):
    monkeypatch.setattr(exchange, "DEFER_AFTER", 0)
    await stage.slash(stage.ann, "dawdle", ending="link")
    [answer] = stage.sent()
    assert answer.flags & discord.MessageFlags.suppress_embeds.flag
