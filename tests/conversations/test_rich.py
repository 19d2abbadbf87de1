"""Formatting, files, choices, members and typing, and the two examples that use them."""

import asyncio

import pytest

from backtalk import Channel
from tests.conversations import showcase
from tests.conversations.chat import NETWORKS

# Files, edits and reactions take another path in an encrypted room.
on_networks = pytest.mark.parametrize("chat", [*NETWORKS, "encrypted_matrix"], indirect=True)
everywhere = pytest.mark.parametrize("chat", ["console", *NETWORKS, "encrypted_matrix"], indirect=True)


@pytest.fixture
def bot_plugins():
    return ["backtalk_bots.markov", showcase, "examples.poll", "examples.welcome"]


async def offered(chat, command):
    await chat.ask("ann", command)
    return await chat.stage.last_post()


async def chooses(chat, person, post, number):
    await chat.stage.choose(person, post, number)
    return await chat.stage.heard()


@everywhere
async def test_values_in_markdown_stay_text_and_ping_nobody(chat):
    name = "_a_ <b>[c](d) @everyone"
    assert await chat.ask("ann", f"!score {name}") == f"{name} wins with x = 1\n- one\n- two"
    assert await chat.ask("ann", "!literal") == "**not** `code`"


@on_networks
async def test_markdown_is_shown_natively_and_a_str_is_not(chat):
    styled = await chat.stage.styled(await offered(chat, "!score the duck"))
    assert styled == {"bold": ["the duck"], "italic": ["wins"], "code": ["x = 1"]}
    assert not any((await chat.stage.styled(await offered(chat, "!literal"))).values())


@everywhere
async def test_files_arrive_whole(chat):
    await chat.tell("ann", "!draw")
    assert await chat.stage.files() == [("dot.png", showcase.PIXEL)]
    assert await chat.ask("ann", "!report") == "Here it is."
    assert await chat.stage.files() == [("notes.txt", "café".encode())]


@on_networks
async def test_a_private_file_is_never_posted_in_a_channel(chat):
    assert "That file is private" in await chat.ask("ann", "!secret")
    assert await chat.stage.files() == []


@everywhere
async def test_a_post_is_edited(chat):
    await chat.stage.post("ann", "!redraft")
    assert await chat.stage.reads(await chat.stage.last_post()) == "Second."


@everywhere
async def test_the_latest_choice_counts_and_outlasts_a_restart(chat):
    post = await offered(chat, "!offer")
    assert await chooses(chat, "ann", post, 1) == ["Chosen: Tea"]
    assert await chooses(chat, "bob", post, 1) == ["Chosen: Tea"]
    await chat.stage.restart()
    assert await chooses(chat, "ann", post, 3) == ["Chosen: Milk"]
    await chat.stage.unchoose("bob", post, 1)
    assert await chat.stage.heard() == ["Chosen: None"]


@on_networks
async def test_choices_are_offered_natively_and_taken_by_reply_too(chat):
    post = await offered(chat, "!offer")
    assert await chat.stage.offered(post) == 3
    assert await chat.ask("bob", "2", reply_to=post) == "Chosen: Coffee"
    await chat.tell("bob", "3")
    await chat.stage.post("ann", "!close")
    assert await chat.stage.reads(post) == "Too late."
    await chat.stage.post("bob", "1", reply_to=post)
    assert "Chosen: Tea" not in await chat.stage.heard()


@on_networks
async def test_a_reaction_is_taken_back(chat):
    duck = await chat.tell("bob", "never trust a duck")
    await chat.stage.react("ann", duck, "⭐")
    await chat.stage.unreact("ann", duck, "⭐")
    assert await chat.stage.heard() == ["Starred", "Unstarred"]


@on_networks
async def test_an_image_reaches_listeners_and_only_its_caption_is_learned(chat):
    await chat.start_learning()
    await chat.stage.upload("ann", "dot.png", showcase.PIXEL, "my best dot")
    await chat.stage.upload("ann", "dot.png", showcase.PIXEL)
    assert await chat.stage.heard() == ["Saw dot.png image/png (my best dot)", "Saw dot.png image/png ()"]
    assert await chat.learned() == ["my best dot"]


@on_networks
async def test_leaving_and_bans_are_heard(chat):
    await chat.stage.join("cy")
    await chat.stage.heard()
    await chat.stage.leave("cy")
    assert await chat.stage.heard() == ["Left: cy"]
    await chat.start_learning()
    await chat.stage.ban("bob")
    room = await chat.store.room(Channel(key=chat.stage.key))
    assert await room.notes(showcase.__name__).get("banned") == chat.stage.user_id("bob")


@on_networks
async def test_the_bot_is_seen_typing_until_it_answers(chat):
    await chat.tell("ann", "!think")
    while not await chat.stage.is_typing():
        await asyncio.sleep(0.05)
    showcase.thoughts.pop().set()
    await asyncio.gather(*chat.stage.engine.runtime.background)
    while await chat.stage.is_typing():
        await asyncio.sleep(0.05)


@everywhere
async def test_a_channel_is_listed_before_anything_is_stored_of_it(chat):
    showcase.listed_at_start.clear()
    await chat.stage.restart()
    await chat.stage.engine.idle()
    assert chat.stage.key in showcase.listed_at_start
    assert not (await chat.store.room(Channel(key=chat.stage.key))).id


@everywhere
async def test_the_poll_keeps_a_live_tally(chat):
    post = await offered(chat, "!poll Lunch? | Soup | Pie")

    async def tally():
        return (await chat.stage.reads(post)).splitlines()[:2]

    assert await tally() == ["Lunch?", "No votes yet"]
    await chat.stage.choose("ann", post, 1)
    await chat.stage.choose("bob", post, 1)
    assert await tally() == ["Lunch?", "Soup: 2"]
    await chat.stage.unchoose("ann", post, 1)
    assert await tally() == ["Lunch?", "Soup: 1"]
    await chat.stage.restart()
    await chat.stage.choose("bob", post, 2)
    assert await tally() == ["Lunch?", "Pie: 1"]


@everywhere
async def test_the_welcome_greets_a_newcomer_once(chat):
    await chat.stage.join("cy")
    assert await chat.stage.heard() == ["Welcome, cy! Make yourself at home."]
    await chat.stage.restart()
    assert await chat.stage.heard() == []
