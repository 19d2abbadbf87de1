"""What the bot neither learns nor says, and what it leaves as it is. All chat here is made up."""

import pytest

from backtalk.learning.admission import Admission
from backtalk.testing import CHANNEL
from tests.chatting import known, mod, teach

PRIVATE = "mail ada@example.org or +1 555 010 0199 about discord.gg/abc123 today"


@pytest.fixture
def stored_earlier(bot, monkeypatch):
    """Teaches texts uncleaned, as the first release stored these."""

    async def store(*texts):
        with monkeypatch.context() as patch:
            patch.setattr(Admission, "learnable", lambda self, message: message.text)
            await teach(bot, *texts)
        assert await known(bot.engine.store) == list(texts)

    return store


async def test_the_rest_of_a_message_is_learned(bot):
    await teach(bot, PRIVATE, "m!play lofi", "$wa", "$5 is fine", "# big news")
    assert await known(bot.engine.store) == ["mail or about today", "$5 is fine", "big news"]


async def test_what_was_stored_earlier_is_not_said_or_shown(bot, stored_earlier):
    await stored_earlier(PRIVATE, "m!play lofi")
    room = await bot.engine.store.room(CHANNEL)
    for asked in ("!say", "!seed mail", "!seed 0199", "!mimic me"):
        assert (await bot.say(asked, "ann"))[0].removeprefix("Imitating Ann: ") == "mail or about today"
    assert set(await room.speaker.raw(count=20)) == {"mail or about today"}
    assert await bot.say("!seed lofi") == ["I found no sentence of up to 30 words that I may say here."]
    shown = " ".join(word for word, _ in await room.top_words(20))
    assert "mail" in shown
    assert not any(part in shown for part in ("example", "discord", "555", "0199"))


async def test_links_are_learned_and_said_only_while_they_are_on(bot):
    await mod(bot, "!set links on")
    await teach(bot, PRIVATE)
    assert await bot.say("!say") == ["mail or about discord.gg/abc123 today"]
    await mod(bot, "!set links off")
    assert await bot.say("!say") == ["mail or about today"]


@pytest.mark.parametrize("seed", ["discord.gg/abc123", "discord.gg(/abc123", "ada@example.org"])
async def test_a_refusal_quotes_no_address(bot, seed):
    await teach(bot, "we bake rye bread")
    [refusal] = await bot.say(f"!seed {seed}")
    assert refusal.endswith("that you gave here.")


async def test_a_replayed_command_is_not_learned_in_any_case(bot):
    await mod(bot, "!set prefix geese+")
    await teach(bot, "hello")
    await bot.deliver(bot.message("Geese+say it", replayed=True))
    assert await known(bot.engine.store) == ["hello"]


@pytest.mark.parametrize("text", ["oh well ¯\\_(ツ)_/¯", ">_< that stings", "привет)))", 'it is 27" wide 8)'])
async def test_faces_are_said_whole(bot, text):
    await teach(bot, text)
    assert await bot.say("!say") == [text]


@pytest.mark.parametrize(
    ("text", "answered"),
    [
        ("hey backtalk how is the goose", True),
        ("goose backtalk :D", True),
        ("**backtalk** goose", True),
        ("backtalké goose", False),
        ("no backtalk from you", False),
    ],
)
async def test_it_knows_when_it_is_called(bot, text, answered):
    await teach(bot, "the goose is loose")
    assert bool(await bot.say(text)) == answered
