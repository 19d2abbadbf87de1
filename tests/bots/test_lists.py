"""Blocked words and ignored people."""

import pytest

from backtalk import Channel, room
from backtalk.testing import CHANNEL
from tests.chatting import ABROAD, OTHER, REFUSED, another, imported, known, mod, teach


@pytest.mark.parametrize("text", ["!block", "!block rye", "!unblock rye", "!ignore bob", "!unignore bob"])
async def test_only_moderators_keep_the_lists(bot, store, text):
    assert REFUSED in (await bot.say(text))[0]
    assert await store.channel_keys() == []


@pytest.mark.parametrize("spelling", ["rye", "RYE", "ｒｙｅ", "rye's", "**rye**", "r\u200bye", "oat/rye"])
async def test_a_blocked_word_is_not_learned_on_any_path(bot, store, spelling):
    await mod(bot, "!block Rye")
    [edited] = await teach(bot, "we bake bread")
    await bot.change(edited, f"we bake {spelling} bread")
    await teach(bot, f"more {spelling} bread", "a dryer is fine")
    await imported(store, bot.message(f"old {spelling} bread"))
    assert await known(store) == ["a dryer is fine"]


async def test_a_blocked_word_is_never_said_though_it_was_learned(bot):
    await teach(bot, "we bake ＲＹＥ bread", "Rye is best", "we bake oat cakes")
    await mod(bot, "!block rye")
    asked = ["!say", "!seed bake", "!seed bread", "!seed RYE", "!seed rye zzz", "!mimic me", "!mimic me rye"]
    asked += ["!mimic rye", "!stats", "backtalk: rye?", "!help rye", "!set keep rye", "!forget word rye"]
    for text in asked * 2:
        for by in ("ann", "mod"):
            assert len(await bot.say(text, by)) == 1
            assert "rye" not in bot.replies[-1].text.lower().replace("ｒｙｅ", "rye"), text
    assert {reply.text for reply in bot.replies if reply.generated} == {
        "we bake oat cakes",
        "Imitating Ann: we bake oat cakes",
    }


async def test_a_phrase_is_blocked_whole(bot, store):
    await mod(bot, '!block "buy coins"')
    await teach(bot, "Buy, coins here", "buy bread with coins")
    assert await known(store) == ["buy bread with coins"]


async def test_blocked_words_are_listed_out_of_sight(bot):
    assert await mod(bot, "!block") == "No words are blocked here."
    await mod(bot, "!block rye")
    await mod(bot, "!block oats server")
    for text in ("!block", "!unblock"):
        await mod(bot, text)
        reply = bot.replies[-1]
        assert (reply.text, reply.spoiler, reply.private) == ("Blocked here:", "oats, rye", True)


async def test_unblocking(bot):
    await teach(bot, "we bake rye bread")
    assert await mod(bot, "!unblock rye") == "That word is not blocked here."
    await mod(bot, "!block rye")
    await mod(bot, "!block rye server")
    assert "server's list still" in await mod(bot, "!unblock rye")
    assert await mod(bot, "!unblock RYE server") == "Unblocked across the server."
    assert await bot.say("!seed rye") == ["we bake rye bread"]


async def test_lists_have_limits(bot, monkeypatch):
    assert "1 to 100 characters" in await mod(bot, f"!block {'a' * 101}")
    monkeypatch.setattr(room, "LONGEST_LIST", 1)
    await mod(bot, "!block rye")
    assert "full" in await mod(bot, "!block oats")
    assert await mod(bot, "!unblock rye") == "Unblocked here."


async def test_an_ignored_person_is_neither_learned_nor_answered(bot, store):
    await teach(bot, "we bake rye bread", by="bob")
    assert await mod(bot, "!ignore bob") == "Ignoring Bob here."
    assert await mod(bot, "!ignore") == await mod(bot, "!unignore") == "Ignored here: Bob"
    for text in ("owls hunt late", "!say", "backtalk: hello"):
        assert await bot.say(text, "bob") == []
    await imported(store, bot.message("old news", "bob"))
    assert await known(store) == ["we bake rye bread"]
    assert await mod(bot, "!unignore bob") == "No longer ignoring Bob here."
    assert await mod(bot, "!unignore bob") == "That person is not ignored here."
    assert await bot.say("!say", "bob") == ["we bake rye bread"]


async def test_an_ignored_person_keeps_their_rights(bot, store):
    await teach(bot, "we bake rye bread", by="bob")
    await mod(bot, "!ignore bob")
    assert await bot.say("!say", "bob") == []
    answers = {
        "!privacy": "I never store",
        "!forget me": "Erased 1 message",
        "!optout": "I will not learn from you",
        "!optin": "I will learn from what you say",
    }
    for text, answer in answers.items():
        assert answer in (await bot.say(text, "bob"))[0]
    assert await known(store) == []


async def test_a_servers_lists_reach_its_channels_in_every_process_and_no_others(bot, store):
    new = Channel(key="test:new", server="home")
    for channel in (OTHER, ABROAD):
        await teach(bot, "hello there", by="bob", channel=channel)
    async with another(store.config) as shard:
        await mod(shard, "!block rye server")
        await mod(shard, "!ignore bob server")
    assert await bot.say("backtalk hello", "bob", channel=OTHER) == []
    for channel in (OTHER, new, ABROAD):
        await teach(bot, "rye bread", channel=channel)
        await teach(bot, "owls hunt", by="bob", channel=channel)
    assert await known(store, OTHER) == ["hello there"]
    assert await known(store, new) == []
    assert await known(store, ABROAD) == ["hello there", "rye bread", "owls hunt"]


async def test_a_servers_lists_hold_where_an_import_named_no_server(bot, store):
    await bot.say("just chatting")
    await mod(bot, "!block rye server", channel=OTHER)
    await imported(store, bot.message("we bake rye bread", channel=Channel(key=CHANNEL.key)))
    assert await bot.say("!seed rye") == ["That word is blocked here."]


async def test_a_phrase_without_quotation_marks_blocks_nothing_and_says_why(bot):
    assert "quotation marks" in (await bot.say("!block green tea", "mod"))[0]
    assert await bot.say("!block", "mod") == ["No words are blocked here."]


@pytest.mark.parametrize(("listing", "entry"), [("block", "rye"), ("ignore", "bob")])
@pytest.mark.parametrize(
    ("listed", "lifted", "hint"),
    [("server", "", "The server's list"), ("", "server", "This channel's own list")],
)
async def test_lifting_an_entry_from_the_wrong_list_says_so(bot, listing, entry, listed, lifted, hint):
    await mod(bot, f"!{listing} {entry} {listed}")
    assert (await mod(bot, f"!un{listing} {entry} {lifted}")).startswith(f"{hint} still has that")
