"""Where a sentence came from, and what is kept to know that."""

import pytest

from backtalk import Invoked, Reply, User
from backtalk.redis import keys
from backtalk.testing import CHANNEL
from tests.chatting import OTHER, THREAD, ago, confirmed, known, mod, teach


@pytest.fixture
async def said(bot):
    [message] = await teach(bot, "we bake rye bread")
    await bot.say("!say", "bob")
    return message


@pytest.mark.parametrize("text", ["!say", "!mimic me", "backtalk, any bread?"])
async def test_in_public_it_shows_a_name_a_time_and_a_link(bot, text):
    [said] = await teach(bot, "we bake rye bread")
    await bot.say(text)
    assert (await mod(bot, "!why")).split("\n")[:2] == [
        "That came from 1 message:",
        f"1. Ann, {said.time:%Y-%m-%d %H:%M} UTC https://chat.example/general/{said.id}",
    ]


async def test_in_private_it_shows_the_text_too(bot, said):
    menu = Invoked(
        channel=CHANNEL, id="i", author=User(id="mod"), time=ago(), command="why", reply_to="0", private=True
    )
    assert "“we bake rye bread”" in (await bot.deliver(menu))[0]


@pytest.mark.parametrize(
    "erase",
    [
        lambda bot, said: bot.delete(said),
        lambda bot, said: bot.change(said, "hi"),
        lambda bot, _: bot.say("!optout"),
    ],
    ids=["deleted", "edited", "opted out"],
)
async def test_it_shows_nothing_of_what_has_gone(bot, said, erase):
    await erase(bot, said)
    assert await mod(bot, "!why") == "That came from 1 message:\n1. Since erased or edited."
    assert await confirmed(bot, "!forget that") == "Erased 0 messages, and deleted my post."


async def test_the_record_holds_no_text_or_author_and_lasts_a_week(bot, store, said):
    key = keys.replies((await store.room(CHANNEL)).id)
    [entry] = await store.connection.call("ZRANGE", key, 0, -1)
    assert not any(word in entry for word in (b"rye", b"ann", b"bob"))
    await bot.advance("6d")
    assert "1. Ann" in await mod(bot, "!why")
    await bot.advance("25h")
    assert "no sentence here" in await mod(bot, "!why")
    assert not await store.connection.call("EXISTS", key)


async def test_only_its_own_sentences_in_this_thread_have_sources(bot, said):
    assert "1. Ann" in await mod(bot, "!why")
    assert "no sentence here" in await mod(bot, "!why", channel=THREAD)
    assert "not a sentence that I made" in await mod(bot, "!why", reply_to=said.id)
    refusal = str(len(bot.replies) - 1)
    assert "not a sentence that I made" in await mod(bot, "!forget that", reply_to=refusal)


async def test_a_post_that_was_dropped_is_neither_traced_nor_offered(bot, store, said):
    async def dropping(reply):
        return ""

    room, runtime = await store.room(CHANNEL), bot.engine.runtime
    await teach(bot, "owls hunt late", by="bob")
    sentence = await room.speaker.say("owls")
    before = set(await store.connection.call("KEYS", "*"))
    send, bot.send, bot.choosing = bot.send, dropping, "reactions"
    reply = Reply(channel=CHANNEL, text=sentence, choices=("Real", "Bot"), generated=True)
    assert await runtime.outbox.send(room, reply, sentence.sources, "game") == ""
    await bot.engine.idle()
    bot.send = send
    assert (await runtime.choices.offered(room, ""), bot.reactions) == (None, [])
    assert set(await store.connection.call("KEYS", "*")) <= before
    assert "1. Ann" in await mod(bot, "!why")


async def test_a_sentence_said_while_it_waits_is_not_the_one_erased(bot, store, said):
    await teach(bot, "owls hunt late")
    await mod(bot, "!forget that")
    assert await bot.say("!seed owls") == ["owls hunt late"]
    await mod(bot, "!confirm")
    await bot.deliver(said)
    assert (await known(store), bot.deleted) == (["owls hunt late"], ["0"])


async def test_a_bare_forget_in_reply_asks_nothing(bot, said):
    assert "!forget that" in await mod(bot, "!forget", reply_to="0")
    assert "nothing to confirm" in await mod(bot, "!confirm")
    assert "all that I have learned" in await mod(bot, "!forget all", reply_to="0")


@pytest.mark.parametrize(
    ("chatter", "text", "reply_to", "deleted"),
    [
        ([], "!forget that", "", "0"),
        (["!seed owls"], "!forget that 1", "", "0"),
        (["!seed owls"], "!forget that", "2", "0"),
        (["!seed owls"], "!forget that", "", "3"),
    ],
)
async def test_after_why_that_is_the_sentence_shown_unless_a_later_one_could_be_meant(
    bot, said, chatter, text, reply_to, deleted
):
    await teach(bot, "owls hunt late")
    assert await bot.say("!seed owls") == ["owls hunt late"]
    await mod(bot, "!why", reply_to="0")
    await bot.deliver(*map(bot.message, chatter))
    await confirmed(bot, text, reply_to=reply_to)
    assert bot.deleted == [deleted]


async def test_a_name_that_is_a_link_is_not_repeated(bot):
    author = User(id="eve", name="discord.gg/abc123")
    await teach(bot)
    await bot.say("owls hunt late", author=author)
    assert await bot.say("!mimic me", author=author) == ["Imitating ▇▇▇: owls hunt late"]
    assert "1. ▇▇▇," in await mod(bot, "!why")


async def test_a_sentence_posted_in_another_channel_is_not_traced_there(bot, store, said):
    await teach(bot, "owls hunt late", channel=OTHER)
    sentence = await (await store.room(CHANNEL)).speaker.say()
    for channel, answer in [(OTHER, "no sentence here"), (THREAD, "1. Ann")]:
        await bot.engine.runtime.bot.post(channel, sentence)
        assert answer in await mod(bot, "!why", channel=channel)


async def test_a_wipe_takes_the_record_too(bot, said):
    assert await confirmed(bot, "!forget all") == "Erased 1 message."
    assert "no sentence here" in await mod(bot, "!why")
