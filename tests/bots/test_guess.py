"""Real or bot."""

import json
import re

import pytest

from backtalk import BacktalkError, Channel, Deleted, Selection
from backtalk.redis import keys
from backtalk.testing import CHANNEL, TestBot, running
from backtalk_bots.play import scores
from tests.bots.playing import PLUGINS, teach_demo
from tests.chatting import OTHER, confirmed, mod, teach


@pytest.fixture
def bot_plugins():
    return PLUGINS


@pytest.fixture
async def chat(bot):
    """The learned messages, by their text."""
    return {message.text: message for message in await teach_demo(bot)}


async def ask(bot, **fields):
    """Start a round, and give its line and the place of its post."""
    [question] = await bot.say("!guess", **fields)
    return re.search("“(.*)”", question)[1], len(bot.replies) - 1


async def ask_for(bot, chat, real):
    while ((asked := await ask(bot))[0] in chat) != real:
        await bot.advance("31s")
    return asked


async def plugin_data(bot):
    room = await bot.engine.store.room(CHANNEL)
    stored = await bot.engine.store.connection.call("HGETALL", keys.plugin_data(room.id))
    return json.dumps({name.decode(): value.decode() for name, value in stored.items()})


@pytest.mark.parametrize("real", [True, False])
async def test_edits_in_the_answer_and_who_was_right(bot, chat, real):
    line, post = await ask_for(bot, chat, real)
    await bot.choose(bot.replies[post], "Bot", by="ann")
    await bot.choose(bot.replies[post], "Real", by="ann")
    await bot.choose(bot.replies[post], "Bot", by="bob")
    for _ in range(2):  # The second press takes it back.
        await bot.choose(bot.replies[post], "Bot", by="cy")
    await bot.advance("20s")
    assert bot.replies[post].choices == ("Real", "Bot")
    assert "still open" in (await bot.say("!guess"))[0]

    await bot.advance("14s")
    _, shown, answer, results = bot.replies[post].text.split("\n")
    assert (shown, bot.replies[post].choices) == (f"“{line}”", ())
    assert answer.startswith("Real!" if real else "Bot!")
    assert results == ("Right: Ann. Wrong: Bob." if real else "Right: Bob. Fooled: Ann.")
    [top] = await bot.say("!guess top")
    assert top.startswith(f"1. {'Ann' if real else 'Bob'}: 1 of 1 right\n2. ")
    assert ("fooled people in 1 of 2 attempts (50%)" in top) != real


async def test_only_the_wording_tells(bot):
    endings = ["", " Mabel", "", " @someone", "", " **now**", "", " see notes.txt", "", "\nand more", ""]
    messages = await teach_demo(bot, dress=lambda number, text: text + endings[number % len(endings)])
    texts = [message.text for message in messages]
    real, own, manners = [], [], set()
    for _ in range(24):
        line, post = await ask(bot)
        assert not re.search(r"Mabel|@|\*|\.txt|\n", line)
        manners.add((bot.replies[post].text.replace(line, ""), bot.replies[post].generated))
        (real if line in texts else own).append(line)
        await bot.advance("31s")
    assert len(manners) == 1
    assert len(set(real)) == len(real) > 3
    assert len(own) > 3
    assert not any(line in text for line in own for text in texts)


@pytest.mark.parametrize("real", [True, False])
@pytest.mark.parametrize("how", ["delete", "edit", "forget me", "erase", "wipe", "block", "talk off"])
async def test_a_line_that_may_not_be_shown_is_taken_down(bot, chat, real, how):
    line, post = await ask_for(bot, chat, real)
    await bot.choose(bot.replies[post], "Real", by="bob")
    assert line[:15] not in await plugin_data(bot)
    room = await bot.engine.store.room(CHANNEL)
    source, *_ = (await bot.engine.store.tracer.trace(room.entry, "", str(post))).messages
    match how:
        case "delete":
            await bot.delete(source)
        case "edit":
            await bot.change(source, "something else")
        case "forget me":
            await bot.say("!forget me", source.author.id)
        case "erase":
            await room.erase(Selection(ids=(source.id,)))
        case "wipe":
            await confirmed(bot, "!forget")
        case "block":
            await mod(bot, f"!block {max(re.findall('[a-z]+', line), key=len)}")
        case "talk off":
            await mod(bot, "!set talk off")
    await bot.advance("4s")
    assert bot.replies[post].text == "Real or bot? I have taken this line down, so the round does not count."
    assert "bob" not in await plugin_data(bot)
    assert not bot.errors


async def test_taking_a_line_down_is_tried_again(bot, chat, monkeypatch):
    async def refuse(*_):
        raise BacktalkError("The platform is away.")

    line, post = await ask_for(bot, chat, real=True)
    await bot.delete(chat[line])
    with monkeypatch.context() as patch:
        patch.setattr(bot, "edit", refuse)
        await bot.advance("10s")
    await bot.advance("4s")
    assert line not in bot.replies[post].text


async def test_a_deleted_question_is_not_brought_back(bot, chat):
    _, post = await ask(bot)
    before = bot.replies[post]
    await bot.deliver(Deleted(channel=CHANNEL, ids=(str(post),)))
    await bot.advance("1m")
    assert bot.replies[post] is before
    await ask(bot)


async def test_a_round_outlasts_a_restart(store):
    first = TestBot(store, PLUGINS)
    async with running(first.engine):
        await teach_demo(first)
        _, post = await ask(first)
        await first.choose(first.replies[post], "Real")
    second = TestBot(store, PLUGINS)
    second.replies = first.replies
    async with running(second.engine):
        await second.advance("34s")
    assert re.fullmatch(r"Real! .*\nRight: Ann.|Bot! .*\nFooled: Ann.", second.replies[post].text)


async def test_scores_go_with_forget_me_and_none_is_kept_after_an_optout(bot, chat):
    await bot.say("!optout", "cy")
    for _ in range(2):
        await bot.advance("34s")
        _, post = await ask(bot)
        for player in ("ann", "bob", "cy"):
            await bot.choose(bot.replies[post], "Real", by=player)
    await bot.say("!forget me", "bob")
    await bot.advance("34s")
    assert "Bob" not in bot.replies[post].text
    assert not re.search("bob|cy", await plugin_data(bot), re.IGNORECASE)
    assert re.findall(r"\d\. (\w+): \d of (\d)", (await bot.say("!guess top"))[0]) == [("Ann", "2")]


async def test_shows_streaks_and_the_askers_own_place(bot, chat, monkeypatch):
    monkeypatch.setattr(scores, "PLACES", 1)
    assert "Nobody has a score" in (await bot.say("!guess top"))[0]
    for _ in range(3):
        line, post = await ask(bot)
        await bot.choose(bot.replies[post], "Real" if line in chat else "Bot", by="ann")
        await bot.choose(bot.replies[post], "Bot" if line in chat else "Real", by="bob")
        await bot.advance("34s")
    assert "Right: Ann (3 in a row)." in bot.replies[post].text
    [top] = await bot.say("!guess top", "bob")
    assert top.startswith("1. Ann: 3 of 3 right, the last 3 in a row\nYou are number 2: 0 of 3 right.")


async def test_someone_alone_at_a_terminal_need_not_wait(bot, chat):
    bot.local = True
    _, post = await ask(bot)
    await bot.choose(bot.replies[post], "Real")
    assert "Ann." in bot.replies[post].text


async def test_quotes_a_source_only_if_it_is_public(bot, chat, monkeypatch):
    await mod(bot, "!set talk off")
    await teach(bot, "hello")
    for text in ("!set source #general", "!confirm"):
        await bot.say(text, "mod", channel=OTHER)
    _, post = await ask(bot, channel=OTHER)
    await bot.advance("34s")
    assert bot.replies[post].text.endswith("Nobody guessed.")

    async def all_but_the_source(server):
        return [OTHER]

    monkeypatch.setattr(bot, "public_channels", all_but_the_source)
    assert "quotes real messages" in (await bot.say("!guess", channel=OTHER))[0]


async def test_of_several_sources_it_quotes_only_a_public_one(bot, chat, monkeypatch):
    staff = Channel(key="test:staff", name="staff", server="home")
    await teach(bot, *(f"the staff secret number {n} is safe" for n in range(2_000)), channel=staff)
    await teach(bot, "hello")
    for text in ("!set source #staff #general", "!confirm"):
        await bot.say(text, "mod", channel=OTHER)

    async def all_but_staff(server):
        return [CHANNEL, OTHER]

    monkeypatch.setattr(bot, "public_channels", all_but_staff)
    for _ in range(3):
        _, post = await ask(bot, channel=OTHER)
        await bot.advance("34s")
        assert bot.replies[post].text.endswith("Nobody guessed.")
        assert "staff secret" not in bot.replies[post].text


async def test_says_why_it_cannot_play(bot):
    assert "!learn on" in (await bot.say("!guess"))[0]
    await teach(bot, "we bake rye bread every single day", "cats sleep on the warm roof")
    assert "not know enough" in (await bot.say("!guess"))[0]
    await mod(bot, "!set talk off")
    assert "Talking is off" in (await bot.say("!guess"))[0]
