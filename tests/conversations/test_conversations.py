"""The same conversations on every platform, so that they cannot drift apart.

Nobody in them asks for more than five answers, so the real rate limit stays on.
"""

import re

from tests.conversations.chat import everywhere, on_networks
from tests.waiting import until


@everywhere
async def test_it_learns_only_when_told_to_and_talks_back(chat):
    await chat.tell("ann", "nobody agreed to this")
    assert "!learn on" in await chat.ask("ann", "!say")
    await chat.start_learning()
    await chat.tell("ann", "The quick brown fox")
    await chat.tell("bob", "!play another bot's song")
    await chat.tell("bob", "```\n!say\n```")
    assert [(one.author, one.text) for one in await chat.records()] == [
        (chat.stage.user_id("ann"), "The quick brown fox")
    ]

    assert await chat.ask("ann", "!SAY") == "The quick brown fox"
    assert await chat.ask("bob", "!seed Brown,") == "The quick brown fox"
    assert "zzz" in await chat.ask("bob", "!seed zzz")
    assert "Usage: !seed WORDS" in await chat.ask("bob", "!seed")
    assert await chat.ask("ann", "!mimic me") == "Imitating ann: The quick brown fox"
    assert "1 message from 1 author" in await chat.ask("bob", "!stats")

    assert "Learning is off" in await chat.ask("mod", "!learn off")
    await chat.tell("ann", "nor to this")
    assert await chat.learned() == ["The quick brown fox"]


@everywhere
async def test_it_answers_its_name_then_learns_the_rest(chat):
    await chat.start_learning()
    await chat.tell("ann", "owls hunt at night")
    assert await chat.ask("bob", "backtalk, tell me about owls") == "owls hunt at night"
    assert re.search("owls|evening", await chat.ask("bob", "good evening Backtalk"))
    assert re.search("owls|evening", await chat.ask("bob", "@backtalk sleep well"))
    await chat.tell("bob", "no backtalk from you")
    assert await chat.learned() == [
        "good evening",
        "no backtalk from you",
        "owls hunt at night",
        "sleep well",
    ]


@everywhere
async def test_mentions_are_names_and_nobody_is_pinged(chat):
    await chat.start_learning()
    await chat.tell("ann", "thanks @bob for lunch")
    await chat.tell("bob", "wake up @everyone in this @room")
    assert re.fullmatch("thanks @?bob for lunch", await chat.ask("ann", "!seed lunch"))
    assert re.fullmatch("wake up @?everyone in this @?room", await chat.ask("ann", "!seed wake"))
    assert "only yourself" in await chat.ask("bob", "!mimic @ann")
    assert await chat.ask("mod", "!set mimic all") == "mimic is now all."
    assert (await chat.ask("bob", "!mimic @ann lunch")).startswith("Imitating ann: thanks")


@everywhere
async def test_it_explains_itself_and_takes_settings(chat):
    assert "!seed WORDS" in await chat.ask("ann", "!help")
    assert "!forget me" in await chat.ask("ann", "!help forget")
    assert "!optout" in await chat.ask("ann", "!privacy")
    assert "!learn on" in await chat.ask("mod", "!backfill")
    assert "No backfill" in await chat.ask("mod", "!backfill stop")
    assert "1 to 200" in await chat.ask("mod", "!set length lots")
    assert await chat.ask("mod", "!set prefix ?") == "prefix is now ? as in ?help"
    await chat.tell("bob", "!settings")
    assert "prefix: ?" in await chat.ask("bob", "?settings")


@everywhere
async def test_people_take_back_what_they_said(chat):
    await chat.start_learning()
    await chat.tell("ann", "my secret recipe")
    await chat.tell("bob", "plain toast")
    assert "Erased 1 message" in await chat.ask("ann", "!forget me")
    await chat.tell("ann", "a second secret")
    assert await chat.learned() == ["a second secret", "plain toast"]

    assert "Erased 1 message" in await chat.ask("ann", "!optout")
    await chat.tell("ann", "off the record")
    assert "I will learn from" in await chat.ask("ann", "!optin")
    await chat.tell("ann", "back again")
    assert await chat.learned() == ["back again", "plain toast"]


@everywhere
async def test_a_moderator_erases_after_confirming(chat):
    await chat.start_learning()
    for person, text in [("ann", "green tea"), ("ann", "black coffee"), ("bob", "buy coins")]:
        await chat.tell(person, text)

    assert "1 message" in await chat.ask("mod", "!forget user @bob")
    assert "nothing to confirm" in await chat.ask("ann", "!confirm")
    assert len(await chat.learned()) == 3
    assert await chat.ask("mod", "!confirm") == "Erased 1 message."
    assert "1 message" in await chat.ask("mod", "!forget word coffee")
    await chat.ask("mod", "!confirm")
    assert await chat.learned() == ["green tea"]

    assert "1 message" in await chat.ask("mod", "!forget last 10m")
    await chat.ask("mod", "!confirm")
    await chat.tell("ann", "a fresh start")
    assert "1 message" in await chat.ask("mod", "!forget")
    assert await chat.ask("mod", "!confirm") == "Erased 1 message."
    assert await chat.learned() == []


@everywhere
async def test_a_moderator_blocks_words_and_ignores_people(chat):
    await chat.start_learning()
    await chat.ask("mod", "!block turnip")
    await chat.ask("mod", "!ignore @bob")
    await chat.tell("ann", "one Turnip please")
    await chat.tell("bob", "listen to me")
    await chat.tell("bob", "!say")
    assert "bob" in await chat.ask("mod", "!ignore")
    assert "Erased 0 messages" in await chat.ask("bob", "!forget me")
    assert await chat.learned() == []

    await chat.ask("mod", "!unblock turnip")
    await chat.ask("mod", "!unignore @bob")
    await chat.tell("bob", "two turnip pies")
    assert await chat.learned() == ["two turnip pies"]


@on_networks
async def test_only_moderators_moderate(chat):
    assert "Only a moderator" in await chat.ask("ann", "!learn on")
    await chat.tell("ann", "too early")
    await chat.start_learning()
    await chat.tell("bob", "here to stay")
    assert "!forget me" in await chat.ask("ann", "!forget")
    assert "nothing to confirm" in await chat.ask("ann", "!confirm")
    for command in ("!forget user @ann", "!block stay", "!ignore @ann", "!set talk off", "!backfill"):
        assert "Only a moderator" in await chat.ask("bob", command)
    assert await chat.ask("ann", "!say") == "here to stay"


@on_networks
async def test_edits_replace_and_deletions_unlearn(chat):
    await chat.start_learning()
    pets = await chat.tell("ann", "I like cats")
    lunch = await chat.tell("bob", "soup for lunch")
    spam = await chat.tell("bob", "buy coins")
    await chat.stage.edit("ann", pets, "backtalk, I like dogs")
    await chat.stage.delete("bob", spam)
    assert await chat.learned() == ["I like dogs", "soup for lunch"]
    await chat.stage.delete("ann", pets)
    assert await chat.learned() == ["soup for lunch"]
    assert await chat.stage.heard() == []

    await chat.ask("mod", "!learn off")
    await chat.stage.edit("bob", lunch, "!stats")
    assert await chat.learned() == []
    assert await chat.stage.heard() == []


@on_networks
async def test_backfill_learns_history_as_it_reads_now(chat):
    await chat.tell("ann", "said long ago")
    await chat.stage.edit("ann", await chat.tell("ann", "I like cats"), "I like dogs")
    await chat.stage.delete("bob", await chat.tell("bob", "soon regretted"))
    await chat.ask("bob", "!stats")
    await chat.start_learning()
    await chat.stage.post("mod", "!backfill")
    await until(chat.learned)
    assert await chat.learned() == ["I like dogs", "said long ago"]
