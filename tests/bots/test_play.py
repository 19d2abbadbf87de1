"""Stories, people's own words, reactions, butting in and hushing."""

import re
from itertools import pairwise
from types import ModuleType

import pytest

from backtalk import BacktalkError, Config, Context, Setting, command
from backtalk.commands.ratelimit import RateLimit
from backtalk.testing import TestBot, running
from backtalk_bots.cli.platforms import plugin_names
from tests.bots.playing import PLUGINS, teach_demo
from tests.chatting import DIRECT, OTHER, mod, teach

GOSSIP = "I think backtalk is drunk again"


@pytest.fixture
def bot_plugins():
    return PLUGINS


@pytest.mark.parametrize("words", ["", "soup"])
async def test_each_sentence_of_a_story_picks_up_a_word(bot, words):
    await teach_demo(bot)
    [story] = await bot.say(f"!story {words}")
    sentences = [set(re.findall(r"[\w']+", one.lower())) for one in re.split(r"(?<=[.?!]) ", story)]
    assert len(sentences) >= 4
    assert not words or words in story.lower()
    assert sum(bool(one & next) for one, next in pairwise(sentences)) >= 3
    assert len(set(map(frozenset, sentences))) == len(sentences)
    assert "That came from" in await mod(bot, "!why")


async def test_says_why_there_is_no_story(bot):
    await teach(bot, "we bake rye bread", "they eat rye bread")
    assert await bot.say("!story") == ["I do not know enough for a story yet."]
    assert await bot.say("!story zzz") == ["I don't know the word “zzz” here."]
    await mod(bot, "!set talk off")
    assert "Talking is off" in (await bot.say("!story"))[0]


async def test_shows_someones_own_words_as_mimic_allows(bot):
    await teach_demo(bot)
    assert await bot.say("!stats juno") == ["Here you may imitate only yourself: try !stats me."]
    [own] = await bot.say("!stats me", "juno")
    assert own.startswith("I know 61 messages from Juno.\n")
    assert "trombone" in own
    assert not {"the", "and", "garlic"} & set(re.findall(r"\w+", own))
    await mod(bot, "!set mimic all")
    assert await bot.say("!stats juno") == [own]
    assert await bot.say("!stats zed") == ["I have learned nothing from that person here."]
    await mod(bot, "!block trombone")
    assert "trombone" not in (await bot.say("!stats juno"))[0]
    await mod(bot, "!set mimic off")
    assert await bot.say("!stats me", "juno") == ["Imitation is off here."]


async def test_imitates_someone_at_random_under_mimic_all(bot):
    await teach(bot, "we bake rye bread", by="ann")
    await teach(bot, "cats sleep all day", by="bob")
    await teach(bot, "buy my coins", by="cy")
    await mod(bot, "!ignore cy")
    assert "only yourself" in (await bot.say("!mimic random"))[0]
    await mod(bot, "!set mimic all")
    said = {(await bot.say("!mimic random"))[0] for _ in range(20)}
    assert said == {"Imitating Ann: we bake rye bread", "Imitating Bob: cats sleep all day"}
    assert await bot.say("!mimic random cats") == ["Imitating Bob: cats sleep all day"]
    assert await bot.say("!mimic random zzz") == ["I found nobody to imitate on that here."]


async def reaction_to(bot, text):
    bot.reactions.clear()
    assert await bot.say(text) == []
    return "".join(emoji for id, emoji in bot.reactions if id == bot.posted[-1].id)


@pytest.mark.parametrize("emoji", ["🍲", "❤️", "👍🏽", "🇮🇹", "👩‍🍳", "<:Soup:123>"])
async def test_reacts_with_the_emoji_of_a_subject(bot, emoji):
    def dress(number, text):
        return (
            f"{text} {emoji}" if "soup" in text and number % 2 else f"{text} 😂" * (number % 7 == 0) or text
        )

    await teach_demo(bot, dress=dress)
    assert await reaction_to(bot, "who wants soup?") == ""
    await mod(bot, "!set reactions 100%")
    assert await reaction_to(bot, "who wants soup?") == emoji
    for text in ("where is the goose", "it is what it is", "zzz", "!other soup"):
        assert await reaction_to(bot, text) == ""


@pytest.mark.parametrize("stop", ["!hush", "!set talk off", "!block 🍕"])
async def test_reacts_in_a_young_channel_until_it_is_stopped(bot, stop):
    await teach(bot, "pizza tonight 🍕", "I love pizza 🍕", "more pizza 🍕", "rain again", "my bus is late")
    await mod(bot, "!set reactions 100%")
    assert await reaction_to(bot, "anyone for pizza") == "🍕"
    await mod(bot, stop)
    assert await reaction_to(bot, "pizza then") == ""


async def test_one_use_is_enough_only_for_an_emoji_that_shows_the_subject(bot):
    await teach(bot, "cold pizza on Sunday 🍕", "pizza again", "Sunday again", "rain", "my bus is late")
    await mod(bot, "!set reactions 100%")
    assert await reaction_to(bot, "see you Sunday") == ""
    assert await reaction_to(bot, "anyone for pizza") == "🍕"


async def test_butts_in_at_its_name_if_it_is_set_to(bot):
    await teach_demo(bot)
    assert await bot.say(GOSSIP) == []
    await mod(bot, "!set anywhere on")
    for text in (GOSSIP, "I like Backtalk's jokes", "backtalk, hello"):
        assert len(await bot.say(text)) == 1
    for text in ("no backtalking here", "> so backtalk is drunk\nhm", "!other backtalk thing", "just chat"):
        assert await bot.say(text) == []
    await mod(bot, "!set chance 100%")
    await mod(bot, "!set cooldown 0s")
    assert len(await bot.say(GOSSIP)) == 1


async def test_hush_stops_every_unasked_remark_for_an_hour(bot):
    await teach_demo(bot)
    await teach_demo(bot, OTHER)
    for setting in ("chance 100% server", "anywhere on", "every 10m"):
        await mod(bot, f"!set {setting}")
    assert "For 1h" in (await bot.say("!hush"))[0]
    assert await bot.say("soup time") + await bot.say(GOSSIP) + await bot.advance("59m") == []
    assert await bot.say("backtalk, soup?")
    assert await bot.say("soup time", channel=OTHER)
    await bot.advance("2m")
    assert await bot.say("soup time")
    assert await bot.advance("10m")


async def test_members_hush_for_two_hours_at_most_and_cannot_end_a_moderators(bot):
    await teach_demo(bot)
    await mod(bot, "!set anywhere on")
    assert "For 2h" in (await bot.say("!hush 1y"))[0]
    await bot.advance("121m")
    assert await bot.say(GOSSIP)
    await bot.say("!hush 10m")
    assert await bot.say("!hush 0s", "bob") == ["I am no longer hushed."]
    assert await bot.say(GOSSIP)

    assert "For 1d" in await mod(bot, "!hush 1d")
    for attempt in ("!hush 0s", "!hush 1m"):
        assert "only a moderator" in (await bot.say(attempt))[0]
    await bot.advance("3h")
    assert await bot.say(GOSSIP) == []
    await mod(bot, "!hush 0s")
    assert await bot.say(GOSSIP)


async def test_the_new_names_give_way_to_a_plugins_own(store):
    async def answer(ctx: Context) -> str:
        return "mine"

    theirs = ModuleType("theirs")
    vars(theirs).update({name: command(name=name)(answer) for name in ("guess", "story", "hush")})
    vars(theirs).update({name: Setting(name, int, 100) for name in ("anywhere", "reactions")})
    first, _, last = plugin_names(Config.model_construct(plugins="theirs"))
    bot = TestBot(store, [first, theirs, last])
    async with running(bot.engine):
        await teach(bot, "pizza 🍕", "good pizza 🍕", "more pizza 🍕", "rain again", "late bus")
        for text in ("!guess", "!story", "!hush"):
            assert await bot.say(text) == ["mine"]
        assert "7" in await mod(bot, "!set anywhere 7")
        assert await bot.say("I think backtalk likes pizza too") == bot.reactions == bot.errors == []


async def test_help_is_one_short_screen(bot):
    [help] = await bot.say("!help")
    assert len(help.split("\n")) <= 11
    assert max(map(len, help.split("\n"))) <= 80
    assert all(f"!{name}" in help for name in ("story", "guess top", "hush", "mimic random"))


async def test_the_first_command_past_the_rate_limit_gets_a_sign(bot):
    now = 0
    bot.engine.runtime.rate_limit = RateLimit(clock=lambda: now)
    await mod(bot, "!ignore bob")
    for now in (0, 11):  # noqa: B007 - the clock reads it
        bot.reactions.clear()
        answers = [await bot.say("!stats") for _ in range(8)]
        assert list(map(len, answers)) == [1] * 5 + [0] * 3
        assert bot.reactions == [(bot.posted[-3].id, "⏳")]
    for _ in range(8):
        await bot.say("!stats", "bob")
    assert len(bot.reactions) == 1


async def test_the_sign_is_a_line_where_the_bot_may_not_react(bot, monkeypatch):
    async def refuse(*_):
        raise BacktalkError("I cannot react here.")

    monkeypatch.setattr(bot, "react", refuse)
    bot.engine.runtime.rate_limit = RateLimit(answers=1, clock=lambda: 0)
    _, [sign], silence = [await bot.say("!stats") for _ in range(3)]
    assert ("too fast" in sign, silence) == (True, [])


@pytest.mark.parametrize("text", ["hello", "backtalk, hello"])
async def test_hello_in_a_direct_message_gets_one_line_on_what_works(bot, text):
    [line] = await bot.say(text, channel=DIRECT)
    assert "\n" not in line
    assert all(f"!{name}" in line for name in ("help", "privacy", "forget me", "optout", "optin"))
    assert "!say" not in line
