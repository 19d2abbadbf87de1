"""What the bot neither learns nor says, and what it leaves as it is. All chat here is made up."""

import gc

import pytest

from backtalk.learning.sieve import Sieve
from backtalk.testing import CHANNEL
from tests.chatting import confirmed, known, mod, teach

PRIVATE = "mail ada@example.org or +1 555 010 0199 about discord.gg/abc123 today"
SILENCE = "I found no sentence of up to 30 words that I may say here."


@pytest.fixture
def stored_earlier(bot, monkeypatch):
    """Teaches texts uncleaned, as the first release stored these."""

    async def store(*texts):
        with monkeypatch.context() as patch:
            patch.setattr(Sieve, "learnable", lambda self, said, addressed: said)
            await teach(bot, *texts)
        assert await known(bot.engine.store) == list(texts)

    return store


async def test_the_rest_of_a_message_is_learned(bot):
    await teach(bot, PRIVATE, "m!play lofi", "$wa", "$5 is fine", "# big news")
    assert await known(bot.engine.store) == ["mail […] or […] about […] today", "$5 is fine", "big news"]


async def test_what_was_stored_earlier_is_not_said_or_shown(bot, stored_earlier):
    await stored_earlier(PRIVATE, "m!play lofi", "we bake rye bread")
    room = await bot.engine.store.room(CHANNEL)
    for asked in ("!say", "!mimic me"):
        assert (await bot.say(asked, "ann"))[0].removeprefix("Imitating Ann: ") == "we bake rye bread"
    assert set(await room.speaker.raw(count=20)) == {"we bake rye bread"}
    for seed in ("mail", "0199", "lofi"):
        assert await bot.say(f"!seed {seed}") == [SILENCE]
    shown = " ".join(word for word, _ in await room.top_words(20))
    assert "mail" in shown
    assert not any(part in shown for part in ("example", "discord", "555", "0199"))


async def test_links_are_learned_and_said_only_while_they_are_on(bot):
    await mod(bot, "!set links on")
    await teach(bot, PRIVATE, "join discord.gg/abc123 today")
    assert await bot.say("!say") == ["join discord.gg/abc123 today"]
    await mod(bot, "!set links off")
    assert await bot.say("!say") == [SILENCE]


async def test_no_stump_is_said(bot):
    await teach(
        bot, "I use socket.io and X.org daily", "backtalk is a silly goose", "backtalk pizza or tacos?"
    )
    assert {(await bot.say("!say", by))[0] for by in ("ann", "bob", "cyd")} == {"backtalk is a silly goose"}
    assert await bot.say("!seed daily") == [SILENCE]
    assert await bot.say("!seed pizza") == ["I don't know the word “pizza” here."]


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
    assert await bot.say(text) == ["the goose is loose"] * answered


async def test_a_greeting_does_not_hide_a_request(bot):
    await teach(bot, "hello")
    assert "!seed WORDS" in (await bot.say("hey backtalk, help"))[0]


async def test_a_blocked_phrase_that_cleaning_would_make_is_not_learned(bot):
    await mod(bot, '!block "bad egg"')
    await teach(bot, "a bad example.org egg", "a good egg")
    assert await known(bot.engine.store) == ["a good egg"]


@pytest.mark.parametrize(
    ("word", "erased", "kept"),
    [
        ("a part", "a part of it", "we drifted apart slowly"),
        ("a$$", "what an a$$", "what a cat"),
        ("rye", "some r**y**e bread", "a fryer"),
        ("lol*", "lolol", "trolol"),
        ("$$", "pay up$$ now", "pay up"),
    ],
)
async def test_erasing_and_blocking_match_the_same_messages(bot, word, erased, kept):
    await teach(bot, erased, kept)
    await confirmed(bot, f"!forget word {word}")
    assert await known(bot.engine.store) == [kept]
    await mod(bot, f'!block "{word}"')
    await teach(bot, erased, kept)
    assert await known(bot.engine.store) == [kept, kept]


async def test_an_erased_word_stays_in_no_compiled_pattern(bot):
    await teach(bot, "Quokka's bread")
    await confirmed(bot, "!forget word quokka")
    gc.collect()
    keys = [key for table in gc.get_objects() if type(table) is dict for key in table if type(key) is tuple]
    assert not [part for key in keys for part in key if type(part) is str and "quokka" in part]
