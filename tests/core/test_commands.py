"""Commands as people really type them, and who may run them."""

import sys
from datetime import UTC, datetime, timedelta
from typing import Annotated, Literal

import pytest
from pydantic import Field

from backtalk import Channel, Context, Invoked, Message, Rest, User, command, listen
from backtalk.commands import ratelimit
from backtalk.rules.directory import Directory
from backtalk.testing import CHANNEL


@command
async def roll(ctx: Context, sides: Annotated[int, Field(ge=2)] = 6):
    """Roll a die.

    Try {prefix}roll 20, for
    example.
    """
    return sides


@command
async def scale(ctx: Context, factor: float, way: Literal["up", "down"] = "up"):
    return f"{factor} {way}"


@command
async def tag(ctx: Context, name: str, text: Annotated[Rest, Field(max_length=30)] = ""):
    return f"{name}|{text}"


@command
async def nap(ctx: Context, span: timedelta):
    return int(span.total_seconds())


@command
async def hug(ctx: Context, user: User, how: Rest = ""):
    return f"{user.id}|{how}"


@command(moderator=True, bare="all")
async def sweep(ctx: Context, what: str = "everything"):
    try:
        await ctx.confirm(f"Sweep {what}?")
    except Exception:
        return "carried on unconfirmed"
    return f"swept {what}"


@sweep.subcommand(moderator=False, privacy=True)
async def mine(ctx: Context):
    await ctx.data.set("swept", await ctx.data.get("swept", 0) + 1)
    return "swept yours"


@sweep.subcommand()
async def count(ctx: Context):
    return await ctx.data.get("swept", 0)


@listen(when=lambda ctx: ctx.text == "marco")
async def polo(ctx: Context, message: Message):
    return "polo"


@pytest.fixture
def bot_plugins():
    return [sys.modules[__name__]]


def invoked(name, by="mod", **arguments):
    now = datetime.now(UTC)
    return Invoked(channel=CHANNEL, id="i", author=User(id=by), time=now, command=name, arguments=arguments)


@pytest.mark.parametrize(
    ("typed", "answer"),
    [
        ("!roll", "6"),
        ("  !ROLL \t 20 ", "20"),
        ("!roll\u00a020", "20"),
        ("!roll\n20", "20"),
        ("!roll?", "6"),
        ("!roll 10,000", "10000"),
        ("backtalk, !roll 8", "8"),
        ("> an old quotation\n!roll", "6"),
        ("!scale -1.5 DOWN.", "-1.5 down"),
        ('!tag "two words" it\'s  "all" kept', 'two words|it\'s  "all" kept'),
        ("!tag “from a phone”", "from a phone|"),
        ('!tag "unclosed quote', '"unclosed|quote'),
        ("!tag backtalk", "backtalk|"),
        ("!nap 1h30m", "5400"),
        ("!nap 10 minutes", "600"),
        ("!hug me gently", "ann|gently"),
        ("!Sweep Mine.", "swept yours"),
    ],
)
async def test_what_is_understood(bot, typed, answer):
    assert await bot.say(typed) == [answer]


@pytest.mark.parametrize(
    ("typed", "answer"),
    [
        ("!roll many", "SIDES should be a whole number. Usage: !roll [SIDES]"),
        ("!roll 2,5", "SIDES should be a whole number."),
        ("!roll 1", "SIDES should be greater than or equal to 2."),
        ("!roll 6 6", "I did not expect those last words."),
        ("!roll " + "9" * 5_000, "That is too long"),
        ("!scale", "FACTOR is missing. Usage: !scale FACTOR [up|down]"),
        ("!scale nan", "FACTOR should be a number."),
        ("!scale 2 sideways", "That should be up or down."),
        ("!tag a " + "long " * 9, "TEXT should have at most 30 characters."),
        ("!nap soon", "SPAN should be"),
        ("!nap 99999999999999999999d", "SPAN should be"),
        ('!hug " "', "A name is missing."),
    ],
    ids=lambda value: value[:20],
)
async def test_what_gets_a_usage_error(bot, typed, answer):
    [said] = await bot.say(typed)
    assert said.startswith(answer)


async def test_what_is_not_a_command(bot):
    for typed in ("!rolls", "!", "!!", "! roll", "please !roll", "```!roll```", "> !roll", "||!roll||"):
        assert await bot.say(typed) == []
    assert await bot.say("!roll", replayed=True) == []
    assert await bot.say("!roll", author=User(id="robot", bot=True)) == []


async def test_people_by_mention_with_spaces_and_namesakes(bot):
    mary, mary_ann = User(id="1", name="Mary"), User(id="2", name="Mary Ann")
    assert await bot.say("!hug @Mary Ann warmly", mentions=(mary, mary_ann)) == ["2|warmly"]
    assert await bot.say('!hug "mary" Ann', mentions=(mary, mary_ann)) == ["1|Ann"]
    [answer] = await bot.say("!hug Mary", mentions=(mary, User(id="3", name="Mary")))
    assert answer.startswith("Several people")


async def test_help_comes_from_signatures_and_docstrings(bot):
    [anyone], [moderators] = await bot.say("!help"), await bot.say("!help moderators")
    assert "!sweep count" not in anyone
    assert "!roll [SIDES] — Roll a die.\n" in anyone
    assert "!sweep mine" in anyone
    assert "!sweep count" in moderators
    assert await bot.say("!help !Roll") == ["!roll [SIDES] — Roll a die.\nTry !roll 20, for example."]
    assert await bot.say("!help sweep count") == ["!sweep count (moderators) — No description."]
    assert "no such command" in (await bot.say("!help juggle"))[0]


async def test_slash_commands_meet_the_same_checks(bot):
    assert await bot.deliver(invoked("roll", sides=12)) == ["12"]
    assert "greater than" in (await bot.deliver(invoked("roll", sides=0)))[0]
    assert await bot.deliver(invoked("sweep count", by="ann")) == ["Only a moderator can do that."]


async def test_only_the_asker_confirms_there_and_once(bot):
    bot.moderators.add("bob")
    assert await bot.say("!sweep all dust", by="mod") == ["Sweep dust? Say !confirm within 60 seconds."]
    assert "nothing to confirm" in (await bot.say("!confirm", by="bob"))[0]
    assert "nothing to confirm" in (await bot.say("!confirm", by="mod", channel=Channel(key="test:other")))[0]
    assert await bot.say("!confirm", by="mod") == ["swept dust"]
    assert "nothing to confirm" in (await bot.say("!confirm", by="mod"))[0]


async def test_an_old_button_does_not_confirm_a_newer_question(bot):
    await bot.say("!sweep dust", by="mod")
    await bot.say("!sweep", by="mod")
    old, new = bot.replies
    assert "nothing to confirm" in (await bot.choose(old, "Confirm", by="mod"))[0]
    assert await bot.choose(new, "Confirm", by="mod") == ["swept everything"]


async def test_direct_messages_take_only_commands_that_allow_them(bot):
    direct = Channel(key="test:direct", direct=True)
    assert "only in a channel" in (await bot.say("!roll", channel=direct))[0]
    assert "Roll a die" in (await bot.say("!help", channel=direct))[0]


async def test_the_ignore_list_of_another_process_holds_at_once(bot, store):
    elsewhere = store.room_of(Directory(store.connection, store.config, False).last_seen(CHANNEL))
    for typed, answer in [("!roll", "6"), ("marco", "polo")]:
        await elsewhere.ignore(User(id="ann"))
        assert await bot.say(typed) == []
        assert await bot.say("!sweep mine") == ["swept yours"]
        await elsewhere.unignore(User(id="ann"))
        assert await bot.say(typed) == [answer]


async def test_the_rate_limit_silences_but_never_drops_a_privacy_command(bot):
    now = 0
    bot.engine.runtime.rate_limit = ratelimit.RateLimit(clock=lambda: now)
    assert len([answer for typed in ["!roll", "marco"] * 4 for answer in await bot.say(typed)]) == 5
    assert await bot.say("!roll", by="bob") == ["6"]
    assert len([answer for _ in range(8) for answer in await bot.say("!sweep mine")]) == 5
    assert await bot.say("!sweep count", by="mod") == ["8"]
    now = 10
    assert await bot.say("!roll") == ["6"]
