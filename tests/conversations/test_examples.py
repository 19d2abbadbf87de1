"""The example plugins, which name no platform, on every platform."""

import re

from tests.conversations.chat import everywhere, on_networks


@everywhere
async def test_dice(chat):
    rolled = re.fullmatch(r"You rolled (\d+)\.", await chat.ask("ann", "!roll 20"))
    assert 1 <= int(rolled[1]) <= 20
    assert "Usage: !roll [SIDES]" in await chat.ask("bob", "!roll many")
    assert await chat.ask("ann", "!roll last") == f"Your last roll was {rolled[1]}."
    await chat.ask("ann", "!forget me")
    assert await chat.ask("ann", "!roll last") == "You have not rolled yet."


@everywhere
async def test_the_quote_book_saves_the_latest_line_until_its_author_is_forgotten(chat):
    assert "no quotes yet" in await chat.ask("ann", "!quote")
    await chat.tell("bob", "never trust a duck")
    await chat.stage.post("ann", "!quote add")
    await chat.stage.heard()
    assert await chat.ask("ann", "!quote") == "“never trust a duck” — bob"
    await chat.ask("bob", "!optout")
    assert "no quotes yet" in await chat.ask("ann", "!quote")
    await chat.tell("bob", "off the record")
    assert "nothing there that I may quote" in await chat.ask("mod", "!quote add")


@on_networks
async def test_the_quote_book_takes_replies_and_reactions(chat):
    duck = await chat.tell("bob", "never trust a duck")
    goose = await chat.tell("bob", "nor a goose")
    await chat.wait(3_600)  # So the platform must be asked for them.
    await chat.stage.post("ann", "!quote add", reply_to=duck)
    assert await chat.stage.reactions(duck) == ["📖"]
    assert await chat.ask("ann", "!quote") == "“never trust a duck” — bob"
    await chat.stage.delete("bob", duck)

    assert await chat.ask("mod", "!set star 🦆") == "star is now 🦆."
    await chat.stage.react("ann", goose, "⭐")
    assert await chat.stage.reactions(goose) == []
    await chat.stage.react("mod", goose, "🦆")
    assert await chat.stage.reactions(goose) == ["📖"]
    assert await chat.ask("ann", "!quote") == "“nor a goose” — bob"


@everywhere
async def test_a_reminder_rings_once_and_notifies_its_asker_alone(chat):
    assert await chat.ask("ann", "!remind 10 minutes tell @bob and @everyone") == "I will remind you in 10m."
    assert await chat.wait(590) == []
    [rung] = await chat.wait(10, notifying="ann")
    assert re.search("Reminder: tell @?bob and @?everyone", rung)
    assert await chat.wait(3_600) == []


@everywhere
async def test_reminders_obey_their_setting_and_go_with_their_person(chat):
    assert await chat.ask("mod", "!set horizon 1h") == "horizon is now 1h."
    assert "horizon: 1h (set here)" in await chat.ask("bob", "!settings")
    assert await chat.ask("ann", "!remind 2h the tea") == "I look only 1h ahead here."
    await chat.ask("ann", "!remind 5m the tea")
    await chat.ask("bob", "!remind 5m the cake")
    await chat.ask("ann", "!forget me")
    assert await chat.ask("bob", "!remind clear") == "Dropped 1."
    assert await chat.wait(600) == []
