"""Saying, seeding, imitating, answering and joining in."""

import pytest

from backtalk import User
from backtalk.commands.ratelimit import RateLimit
from backtalk.speech.speaker import Speaker
from tests.chatting import ABROAD, DIRECT, OTHER, THREAD, another, known, mod, teach


@pytest.mark.parametrize("asked", ["!say", "!SAY", "!say rye", "!seed rye", "!seed Rye,", "!seed rye bread"])
async def test_says_what_it_learned(bot, asked):
    await teach(bot, "we bake rye bread")
    assert await bot.say(asked) == ["we bake rye bread"]
    assert bot.replies[-1].generated


@pytest.mark.parametrize(
    ("text", "seed"),
    [
        ("Owls, they say, hunt late", "owls"),
        ("nice <:BigCat:123> and <a:Spin:456>", "nice"),
        ("fine :)", "fine"),
    ],
)
async def test_keeps_spelling_and_emoji(bot, text, seed):
    await teach(bot, text)
    assert await bot.say(f"!seed {seed}") == [text]


async def test_adds_no_spaces_to_a_script_without_them(bot):
    await teach(bot, "今日は猫が好き", "明日は猫が来る")
    [said] = await bot.say("!seed 猫")
    assert said in {f"{day}は猫が{end}" for day in ("今日", "明日") for end in ("好き", "来る")}


async def test_marks_are_balanced_or_gone(bot):
    await teach(bot, "(we like green tea)", "**they like green hats**")
    for _ in range(10):
        [said] = await bot.say("!seed green")
        assert "like green" in said
        assert said.count("(") == said.count(")")
        assert said.count("**") in (0, 2)


async def test_says_what_it_lacks(bot):
    assert "!learn on" in (await bot.say("!say"))[0]
    await teach(bot, "https://example.org/x")
    assert "need a few messages" in (await bot.say("!say"))[0]
    await teach(bot, "we bake rye bread")
    assert await bot.say("!seed zzz") == ["I don't know the word “zzz” here."]
    assert "Usage: !seed WORDS" in (await bot.say("!seed"))[0]


async def test_never_starts_like_a_command(bot):
    await teach(bot, "!!! !play loud", "try !play song")
    for seed in ("play", "loud", "song") * 3:
        [said] = await bot.say(f"!seed {seed}")
        assert bot.replies[-1].generated
        assert seed in said
        assert not said.startswith("!play")


async def test_channels_keep_to_themselves(bot):
    await teach(bot, "we bake rye bread")
    for channel in (OTHER, ABROAD):
        await teach(bot, "owls hunt late", channel=channel)
        assert await bot.say("!say", channel=channel) == ["owls hunt late"]
        assert "don't know" in (await bot.say("!seed rye", channel=channel))[0]


async def test_a_public_thread_shares_its_parents_chain_and_is_answered_in_place(bot):
    await teach(bot, "we bake rye bread")
    await teach(bot, "owls hunt late", channel=THREAD)
    assert await bot.say("!seed owls") == ["owls hunt late"]
    assert await bot.say("!seed rye", channel=THREAD) == ["we bake rye bread"]
    assert bot.replies[-1].channel == THREAD


@pytest.mark.parametrize(
    ("text", "addressed"),
    [
        ("backtalk, any owls", False),
        ("any owls, Backtalk", False),
        ("@backtalk any owls", True),
        ("any owls", True),
    ],
)
async def test_answers_first_then_learns_without_its_name(bot, store, text, addressed):
    await teach(bot, "we bake rye bread")
    assert await bot.say(text, addressed=addressed) == ["we bake rye bread"]
    assert await known(store) == ["we bake rye bread", "any owls"]


async def test_answers_on_topic(bot):
    await teach(bot, "we bake rye bread", "owls hunt late", "the train is slow")
    assert await bot.say("backtalk: tell me of owls") == ["owls hunt late"]


async def test_stays_out_of_what_is_not_for_it(bot):
    await teach(bot, "we bake rye bread")
    for text in ("that backtalk thing is odd", "!play song", "backtalk !play song", "```\n!say\n```"):
        assert await bot.say(text) == []


async def test_a_quotation_hides_no_command(bot):
    await teach(bot, "we bake rye bread")
    assert await bot.say("> old words\n\n!say") == ["we bake rye bread"]


async def test_does_not_chat_in_direct_messages(bot):
    for text in ("!say", "backtalk hello"):
        assert "!privacy" in (await bot.say(text, channel=DIRECT))[0]


async def test_with_talk_off_it_learns_and_generates_nothing(bot, store):
    await teach(bot, "we bake rye bread")
    await mod(bot, "!set talk off")
    await mod(bot, "!set chance 100%")
    for text in ("!say", "!seed rye", "!mimic me"):
        assert "Talking is off" in (await bot.say(text))[0]
    assert await bot.say("backtalk: rye please") == await bot.say("owls hunt late") == []
    assert await known(store) == ["we bake rye bread", "rye please", "owls hunt late"]


async def test_joins_in_by_chance_and_never_twice_in_a_minute(bot):
    await teach(bot, "we bake rye bread")
    assert await bot.say("rye is good") == []
    await mod(bot, "!set chance 100%")
    [said] = await bot.deliver(*(bot.message("more rye") for _ in range(5)))
    assert "rye" in said
    await bot.advance("55s")
    assert await bot.say("rye again") == []
    await bot.advance("5s")
    assert len(await bot.say("more bread")) == 1


async def test_does_not_join_in_once_another_process_has_hushed_it(bot, store):
    await teach(bot, "we bake rye bread")
    await mod(bot, "!set chance 100%")
    async with another(store.config) as dashboard:
        assert await mod(dashboard, "!set talk off") == "talk is now off."
    assert await bot.say("rye is good") == []


async def test_starts_no_loop_with_itself_or_another_bot(bot, store):
    await teach(bot, "we bake rye bread")
    await mod(bot, "!set chance 100%")
    for text in ("backtalk: we bake more", "!say", "rye again"):
        assert await bot.say(text, author=User(id="rival", bot=True), addressed=True) == []
    assert await known(store) == ["we bake rye bread"]
    assert await bot.say("rye again") == ["we bake rye bread"]


async def test_one_person_gets_five_answers_in_ten_seconds(bot):
    await teach(bot, "we bake rye bread")
    bot.engine.runtime.rate_limit = RateLimit(seconds=1_000)
    said = await bot.deliver(*map(bot.message, ["!seed bake", "backtalk: bread"] * 5))
    assert ["bread" in one for one in said] == [True] * 5
    assert await bot.say("!seed rye", "bob") == ["we bake rye bread"]
    assert (RateLimit().answers, RateLimit().seconds) == (5, 10)


class TestMimic:
    @pytest.fixture(autouse=True)
    async def _two_people(self, bot):
        await teach(bot, "we bake rye bread", by="ann")
        await teach(bot, "owls hunt late", by="bob")

    @pytest.mark.parametrize("who", ["me", "ann", "Ann", "@Ann", "me rye"])
    async def test_people_may_imitate_themselves(self, bot, who):
        assert await bot.say(f"!mimic {who}") == ["Imitating Ann: we bake rye bread"]

    async def test_others_only_if_the_setting_allows(self, bot):
        assert "only yourself" in (await bot.say("!mimic bob"))[0]
        assert "only yourself" in await mod(bot, "!mimic bob")
        await mod(bot, "!set mimic all")
        assert await bot.say("!mimic bob") == ["Imitating Bob: owls hunt late"]
        await mod(bot, "!set mimic off")
        assert await bot.say("!mimic me") == ["Imitation is off here."]

    async def test_by_a_mention_whose_name_has_spaces(self, bot):
        await mod(bot, "!set mimic all")
        said = await bot.say("!mimic Big Bob owls", mentions=(User(id="bob", name="Big Bob"),))
        assert said == ["Imitating Big Bob: owls hunt late"]

    async def test_draws_on_that_person_in_this_channel_alone(self, bot):
        await teach(bot, "trains are slow", by="ann", channel=OTHER)
        for word in ("owls", "trains"):
            assert "from them" in (await bot.say(f"!mimic me {word}"))[0]
        assert await bot.say("!mimic me", "cat") == ["I have learned nothing from that person here."]

    async def test_a_blocked_name_is_not_said(self, bot):
        await mod(bot, "!block ann")
        assert await bot.say("!mimic me") == ["Imitating ▇▇▇: we bake rye bread"]


class TestContext:
    """What the speaker is given beside the prompt."""

    @pytest.fixture
    async def given(self, bot, monkeypatch):
        async def answer(speaker, prompt, **more):
            calls.append(more)
            return "hm"

        calls = []
        await teach(bot, "we bake rye bread")
        monkeypatch.setattr(Speaker, "answer", answer)
        await bot.say("!optout", "bob")
        await mod(bot, "!ignore cat")
        return calls

    async def test_the_last_lines_of_people_who_take_part(self, bot, given):
        for by in ("ann", "bob", "cat", "dan"):
            await bot.say(f"{by} has a beagle", by)
        await bot.delete(bot.posted[-1])
        await bot.say("in a thread", channel=THREAD)
        await bot.say("backtalk, thoughts?")
        await bot.advance("16m")
        await bot.say("backtalk, thoughts?")
        assert [call["context"] for call in given] == [["ann has a beagle"], []]

    async def test_never_the_earlier_text_of_an_edited_line(self, bot, given):
        await bot.say("a secret beagle")
        await bot.change(bot.posted[-1], "a dog")
        await bot.say("backtalk, thoughts?")
        assert given[0]["context"] == []

    @pytest.mark.parametrize(("by", "used"), [("ann", "a beagle"), ("bob", ""), ("cat", "")])
    async def test_the_message_replied_to(self, bot, given, by, used):
        await bot.say("a beagle", by)
        await bot.advance("1h")
        await bot.say("backtalk is this true?", reply_to=bot.posted[-1].id)
        assert given == [{"context": [], "replied_to": used, "asker": "Ann", "unasked": False}]


async def test_it_speaks_by_itself_on_time_but_never_twice_in_a_row(bot):
    await teach(bot, "we bake rye bread")
    await mod(bot, "!set every 1h")
    assert await bot.advance("1h") == ["we bake rye bread"]
    assert await bot.advance("150m") == []
    await bot.say("we bake rye bread")
    assert await bot.advance("29m") == []
    assert await bot.advance("2m") == ["we bake rye bread"]
    for hush in ("!set talk off", "!set every never"):
        await mod(bot, "!set talk on")
        await bot.say("we bake rye bread")
        await mod(bot, hush)
        assert await bot.advance("1d") == []


@pytest.mark.parametrize(
    ("chance", "cooldown", "ending"),
    [("0%", "1m", "chance is now 0%."), ("5%", "0s", "There is no cooldown between such remarks.")],
)
async def test_setting_a_chance_mentions_only_a_cooldown_that_matters(bot, chance, cooldown, ending):
    await mod(bot, f"!set cooldown {cooldown}")
    assert (await mod(bot, f"!set chance {chance}")).endswith(ending)


async def test_having_nothing_to_join_in_with_is_silent_and_starts_no_cooldown(bot):
    await teach(bot)
    await mod(bot, "!set chance 100%")
    assert await bot.say("we bake rye bread") == []
    assert await bot.say("any rye") == ["we bake rye bread"]


async def test_speaking_by_itself_waits_for_the_cooldown(bot):
    await teach(bot, "we bake rye bread")
    for setting in ("every 1h", "cooldown 90m", "chance 100%"):
        await mod(bot, f"!set {setting}")
    assert await bot.say("we bake rye bread") == ["we bake rye bread"]
    assert await bot.advance("89m") == []
    assert await bot.advance("2m") == ["we bake rye bread"]
