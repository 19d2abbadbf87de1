"""What each setting takes, and that a change has its effect."""

import pytest

from backtalk import BacktalkError
from backtalk.commands.plugins import Plugins
from backtalk.rules.settings import Settings
from tests.chatting import OTHER, REFUSED, another, confirmed, known, mod, teach

DEFAULTS = Settings(Plugins(["backtalk_bots.markov"]).settings, {}, {}, {})


@pytest.mark.parametrize(
    ("name", "typed", "shown"),
    [
        ("talk", "OFF", "off"),
        ("chance", "0.5%", "0.5%"),
        ("chance", "2,5 %", "2.5%"),
        ("chance", "100", "100%"),
        ("chance", "0.00001", "0.00001%"),
        ("chance", "-0", "0%"),
        *(("keep", typed, "50,000") for typed in ("50000", "50,000", "50.000", "50 000", "50'000")),
        ("expire", "90d", "90d"),
        ("expire", "1h 30m", "90m"),
        ("expire", "Never", "never"),
        ("length", "200", "200"),
        ("order", "1", "1"),
        ("links", "on", "on"),
        ("mimic", "All", "all"),
        ("prefix", "m.", "m."),
        *(("cooldown", typed, "0s") for typed in ("0", "0s", "0 minutes")),
        ("every", "6 hours", "6h"),
        ("every", "off", "never"),
        ("names", "Goose,@gander,  Old Tom", "Goose, gander, Old Tom"),
        ("names", "none", "none"),
    ],
)
def test_a_value_is_shown_as_it_can_be_typed_again(name, typed, shown):
    changed = DEFAULTS.changed(name, typed)
    assert changed.shown(name) == shown
    assert DEFAULTS.changed(name, shown) == changed


@pytest.mark.parametrize(
    ("name", "values"),
    {
        "talk": ["maybe", ""],
        "chance": ["101%", "-1", "nan", "often"],
        "keep": ["0", "-5", "1.5", "1,00", "5.0", "1" * 30],
        "expire": ["90", "0d", "1000y", "soon"],
        "length": ["0", "201"],
        "order": ["0", "3"],
        "mimic": ["on"],
        "cooldown": ["-1m", "soon", "5"],
        "every": ["0s", "daily"],
        "names": ["", ",", "x" * 33, "?!", ",".join("abcdefghijk")],
        "prefix": ["", "a b", "@", ">", "`", "||", "\u200b", "x" * 9],
    }.items(),
)
def test_a_wrong_value_is_told_what_would_be_right(name, values):
    for value in values:
        with pytest.raises(BacktalkError, match=f"The {name} setting takes"):
            DEFAULTS.changed(name, value)


def test_there_are_no_other_settings():
    with pytest.raises(BacktalkError):
        DEFAULTS.changed("colour", "red")


async def test_anyone_sees_the_defaults(bot):
    assert (await bot.say("!settings"))[0].replace(" (default)", "").split("\n") == [
        *("talk: on", "keep: 1,000,000", "expire: never", "length: 30", "order: 2"),
        *("guide: on", "links: off"),
        *("mimic: self", "prefix: !", "names: none", "source: this channel"),
        *("chance: 0%", "cooldown: 1m", "every: never"),
    ]


async def test_only_a_moderator_changes_one_and_only_here(bot, store):
    assert REFUSED in (await bot.say("!set length 9"))[0]
    assert "1 to 200" in await mod(bot, "!set length 0")
    assert "length: 30" in await mod(bot, "!settings")
    assert await mod(bot, "!set LENGTH 9") == "length is now 9."
    async with another(store.config) as restarted:
        assert "length: 9" in await mod(restarted, "!settings")
        assert "length: 30" in await mod(restarted, "!settings", channel=OTHER)


async def test_prefix(bot, store):
    await mod(bot, "!set prefix ?")
    await teach(bot, "we bake rye bread", "?play song", "!play song")
    assert await bot.say("!say") == []
    assert await bot.say("?say") == await known(store) == ["we bake rye bread"]


async def test_length(bot):
    await teach(bot, "we bake rye bread", "we bake a great many loaves each day")
    await mod(bot, "!set length 4")
    for _ in range(5):
        assert await bot.say("!seed we") == ["we bake rye bread"]


@pytest.mark.parametrize("text", ["!set keep 5", "!set expire 1d"])
async def test_lowering_a_limit_waits_for_confirmation_and_raising_it_does_not(bot, text):
    defaults = await mod(bot, "!settings")
    assert "!confirm" in await mod(bot, text)
    assert await mod(bot, "!settings") == defaults
    await confirmed(bot, text)
    assert await mod(bot, "!settings") != defaults
    await mod(bot, "!set keep default")
    await mod(bot, "!set expire default")
    assert await mod(bot, "!settings") == defaults


async def test_keep_above_the_operators_limit_says_so(bot):
    assert "no more than 1,000,000" in await mod(bot, "!set keep 2000000")
