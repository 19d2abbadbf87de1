"""A moderator's erasures, and how they are confirmed."""

from datetime import UTC, datetime, timedelta
from io import BytesIO

import pytest

from backtalk import User
from backtalk.testing import CHANNEL
from backtalk.upkeep.backup import back_up
from backtalk.upkeep.restore import restore
from tests.chatting import OTHER, THREAD, ago, another, confirmed, imported, known, mod, teach

ALL = ["old rye bread", "buy coins here", "owls hunt late"]
ERASURES = {
    "!forget": [],
    "!forget all": [],
    "!forget user bob": ["old rye bread", "owls hunt late"],
    "!forget word COINS": ["old rye bread", "owls hunt late"],
    "!forget word buy coins": ["old rye bread", "owls hunt late"],
    "!forget last 10m": ["old rye bread"],
}


@pytest.fixture
async def history(bot, store):
    old = bot.message(ALL[0], time=ago(hours=1))
    await imported(store, old)
    return [old, *await teach(bot, ALL[1], by="bob"), *await teach(bot, ALL[2])]


@pytest.mark.parametrize(("text", "left"), ERASURES.items())
async def test_says_how_many_then_erases_them_here_alone(bot, store, history, text, left):
    await teach(bot, "buy coins here", by="bob", channel=OTHER)
    count = len(ALL) - len(left)
    assert f" {count} message" in await mod(bot, text)
    assert bot.replies[-1].confirm
    assert await known(store) == ALL
    assert (await mod(bot, "!confirm")).startswith(f"Erased {count} message")
    await bot.deliver(*history)
    assert await known(store) == left
    assert await known(store, OTHER) == ["buy coins here"]


@pytest.mark.parametrize("text", ERASURES)
async def test_others_are_pointed_to_forget_me(bot, store, history, text):
    assert "!forget me" in (await bot.say(text))[0]
    assert "nothing to confirm" in (await bot.say("!confirm"))[0]
    assert await known(store) == ALL


@pytest.mark.parametrize(("text", "left"), [(text, left) for text, left in ERASURES.items() if left])
async def test_neither_an_import_nor_an_edit_brings_them_back(bot, store, history, text, left):
    await confirmed(bot, text)
    await imported(store, *history)
    await bot.change(history[1], "buy other things")
    assert await known(store) == left


@pytest.mark.parametrize("text", ["!forget user bob", "!forget last 10m"])
async def test_what_a_backfill_had_yet_to_reach_stays_out_too(bot, store, history, text):
    await confirmed(bot, text)
    await imported(store, bot.message("more coins", "bob", time=ago(minutes=5)))
    await teach(bot, "sorry about that", by="bob")
    assert await known(store) == [*ERASURES[text], "sorry about that"]


async def test_after_a_wipe_the_settings_stay_and_an_import_starts_afresh(bot, store, history):
    await mod(bot, "!set length 7")
    await confirmed(bot, "!forget user bob")
    await confirmed(bot, "!forget last 10m")
    await confirmed(bot, "!forget")
    await bot.say("a new start")
    await imported(store, *history)
    assert await known(store) == ["a new start", *ALL]
    assert "length: 7" in await mod(bot, "!settings")


@pytest.mark.parametrize("moderator", ["never", "before", "after"])
@pytest.mark.parametrize("restored", [False, True])
async def test_a_wipe_does_not_undo_a_deletion_or_an_edit(bot, store, moderator, restored):
    kept, deleted, edited = await teach(bot, "owls hunt late", "deleted words", "edited words")
    await bot.advance("1s")
    if moderator == "before":
        await confirmed(bot, "!forget user ann")
    await bot.delete(deleted)
    await bot.change(edited, "other words")
    if moderator == "after":
        await confirmed(bot, "!forget user ann")
    if restored:
        await back_up(store, file := BytesIO())
        await restore(store, BytesIO(file.getvalue()), replace=True)
    await bot.advance("1s")
    await (await store.room(CHANNEL)).wipe()
    await imported(store, kept, deleted, edited)
    assert await known(store) == ["owls hunt late"]
    await imported(store, edited.model_copy(update={"text": "other words", "edited": bot.clock.now()}))
    assert await known(store) == ["owls hunt late", "other words"]


async def test_a_wipe_does_not_undo_anyones_own_erasure(bot, store, history):
    await bot.say("!forget me", "bob")
    await confirmed(bot, "!forget")
    assert await known(store) == []
    await imported(store, *history)
    assert await known(store) == ["old rye bread", "owls hunt late"]


@pytest.mark.parametrize("text", ["!forget", "!forget user bob"])
async def test_in_a_thread_it_says_that_the_chain_is_the_parents(bot, history, text):
    assert "parent channel" in await mod(bot, text, channel=THREAD)


@pytest.mark.parametrize("text", ERASURES)
async def test_asks_nothing_when_nothing_would_go(bot, text):
    assert (await mod(bot, text)).startswith(("There is nothing to erase", "I hold no messages"))


@pytest.mark.parametrize(
    "text", ["!forget user", "!forget word", "!forget last", "!forget last x", "!forget m"]
)
async def test_a_slip_is_never_taken_for_a_wipe(bot, history, text):
    assert "Usage: !forget" in await mod(bot, text)
    assert "nothing to confirm" in await mod(bot, "!confirm")


@pytest.mark.parametrize("skew", [-3, 3])
async def test_last_goes_by_the_platforms_clock_at_the_time_of_asking(bot, store, skew):
    now = datetime.now(UTC) + timedelta(hours=skew)
    await imported(
        store,
        bot.message("just outside", time=now - timedelta(seconds=601)),
        bot.message("just inside", time=now - timedelta(seconds=599)),
    )
    await mod(bot, "!forget last 10m", time=now)
    await mod(bot, "!confirm", time=now + timedelta(seconds=50))
    assert await known(store) == ["just outside"]


@pytest.mark.usefixtures("history")
class TestConfirm:
    async def test_only_the_same_person_in_the_same_channel_and_only_once(self, bot, store):
        bot.moderators.add("eve")
        await mod(bot, "!forget user bob")
        assert "nothing to confirm" in (await bot.say("!confirm", "eve"))[0]
        assert "nothing to confirm" in await mod(bot, "!confirm", channel=OTHER)
        assert await known(store) == ALL
        assert await mod(bot, "!confirm") == "Erased 1 message."
        assert "nothing to confirm" in await mod(bot, "!confirm")

    async def test_the_question_lapses_after_a_minute(self, bot, store):
        await mod(bot, "!forget")
        [pending] = await store.connection.call("KEYS", "*pending*")
        assert 0 < await store.connection.call("TTL", pending) <= 60
        await store.connection.call("EXPIRE", pending, 0)
        assert "nothing to confirm" in await mod(bot, "!confirm")
        assert await known(store) == ALL

    async def test_the_moderator_is_checked_again(self, bot, store):
        await mod(bot, "!forget")
        bot.moderators.clear()
        assert "Only a moderator" in await mod(bot, "!confirm")
        assert await known(store) == ALL

    async def test_the_latest_question_is_the_one_that_counts(self, bot):
        await mod(bot, "!forget")
        assert await confirmed(bot, "!forget word owls") == "Erased 1 message."

    @pytest.mark.parametrize(
        "text",
        [
            "!forget word zzz",
            "!forget user",
            "!forget me",
            "!optout",
            "!set keep lots",
            "!forget that",
            "!cancel",
        ],
    )
    async def test_any_later_erasure_drops_the_question(self, bot, store, text):
        await mod(bot, "!forget")
        await mod(bot, text)
        assert "nothing to confirm" in await mod(bot, "!confirm")
        assert await known(store) == ALL

    async def test_other_commands_leave_it_open(self, bot):
        await mod(bot, "!forget user bob")
        for text in ("!stats", "!ignore bob", "!block coins", "!privacy"):
            await mod(bot, text)
        assert await mod(bot, "!confirm") == "Erased 1 message."

    async def test_it_outlasts_a_restart(self, bot, store):
        await mod(bot, "!forget")
        async with another(store.config) as restarted:
            assert await mod(restarted, "!confirm") == "Erased 3 messages."

    async def test_a_bot_a_replay_or_an_edit_cannot_give_it(self, bot, store):
        [chat] = await teach(bot, "!", by="mod", channel=CHANNEL)
        await mod(bot, "!forget")
        assert await bot.say("!confirm", author=User(id="mod", bot=True)) == []
        assert await bot.say("!confirm", "mod", replayed=True) == []
        assert await bot.change(chat, "!confirm") == []
        assert await known(store) == ALL


@pytest.mark.parametrize(
    ("typed", "shown", "matching", "other"),
    [
        ("a part", "a part", "play a part", "we drifted apart slowly"),
        ("A$$", "a$$", "what an a$$ he is", "a fine day"),
        ("rye!", "rye", "some r**y**e bread", "a dryer"),
        ("*oose", "*oose", "the goose", "loosely"),
    ],
)
async def test_a_word_is_matched_as_the_question_shows_it(bot, store, typed, shown, matching, other):
    await teach(bot, matching, other)
    await mod(bot, f"!forget word {typed}")
    assert bot.replies[-1].spoiler == f"I match: {shown}"
    await mod(bot, "!confirm")
    assert await known(store) == [other]


@pytest.mark.parametrize(
    ("typed", "left"),
    [
        ("rye, coins", ["owls, late", "owls hunt late"]),
        ("rye,coins,buy,", ["owls, late", "owls hunt late"]),
        ("hunt late, *oin*", ["old rye bread", "owls, late"]),
        ('"owls, late"', ALL),
        ("“owls, late”, rye", ALL[1:]),
    ],
)
async def test_commas_part_words_unless_they_are_quoted(bot, store, history, typed, left):
    await teach(bot, "owls, late")
    count = 4 - len(left)
    assert f"This erases {count} message" in await mod(bot, f"!forget word {typed}")
    assert (await mod(bot, "!confirm")).startswith(f"Erased {count} message")
    assert sorted(await known(store)) == sorted(left)


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        (f"!forget word {'x' * 201}", "1 to 200 characters"),
        ("!forget word ,", "1 to 200 characters"),
        (f"!forget word {', '.join(f'word{n}' for n in range(51))}", "50 words at once"),
        (f"!forget user {', '.join(f'p{n}' for n in range(300))}", "people at once"),
        ("!forget user" + " ann" * 300, "people at once"),
    ],
    ids=["word", "no word", "words", "people", "one person"],
)
async def test_past_a_limit_it_refuses(bot, text, limit):
    assert limit in await mod(bot, text)


@pytest.mark.parametrize("text", ["!forget user bob", "!forget last 10m"])
@pytest.mark.parametrize(("scope", "channel"), [("", CHANNEL), (" server", OTHER)], ids=["here", "server"])
async def test_a_raid_that_is_not_held_yet_is_not_learned_later(bot, store, text, scope, channel):
    raid = bot.message("buy coins here", "bob", time=ago(minutes=5), channel=channel)
    assert "will learn none" in await mod(bot, text + scope)
    await teach(bot, "sorry about that", by="bob", channel=channel)
    await imported(store, raid, bot.message("old rye bread", time=ago(hours=1), channel=channel))
    assert await known(store, channel) == ["sorry about that", "old rye bread"]


async def test_an_erasure_across_the_server_reaches_a_channel_that_learns_later(bot, store, history):
    raid = bot.message("buy coins there", "bob", channel=OTHER)
    await confirmed(bot, "!forget user bob server")
    await imported(store, raid)
    assert await known(store, OTHER) == []
