"""As a reply, a moderator's command means that message or its author."""

import pytest

from tests.chatting import OTHER, confirmed, imported, known, mod, teach


@pytest.fixture
async def spam(bot):
    await teach(bot, "owls hunt late")
    return (await teach(bot, "buy coins", "more coins", by="bob"))[0]


async def test_the_message_may_be_deleted_while_the_question_is_open(bot, store, spam):
    assert "2 messages by Bob" in await mod(bot, "!forget user", reply_to=spam.id)
    await bot.delete(spam)
    assert await mod(bot, "!confirm") == "Erased 1 message."
    assert await known(store) == ["owls hunt late"]


async def test_the_word_server_is_a_scope_only_in_a_reply(bot, store, spam):
    await teach(bot, "coins here too", by="bob", channel=OTHER)
    assert await mod(bot, "!ignore server") == "Ignoring Server here."
    assert await mod(bot, "!ignore server", reply_to=spam.id) == "Ignoring Bob across the server."
    assert (
        await confirmed(bot, "!forget user server", reply_to=spam.id) == "Erased 3 messages from 2 channels."
    )


async def test_a_name_beats_the_reply(bot, store, spam):
    assert await confirmed(bot, "!forget user ann", reply_to=spam.id) == "Erased 1 message."
    assert await known(store) == ["buy coins", "more coins"]


async def test_a_reply_that_names_nobody(bot, spam):
    await bot.say("!say")
    assert "USER is missing" in await mod(bot, "!forget user", reply_to="0")
    assert await mod(bot, "!ignore", reply_to="0") == "Nobody is ignored here."
    for text in ("!forget user", "!ignore"):
        assert "cannot tell who wrote" in await mod(bot, text, reply_to="gone")


async def test_a_bare_forget_is_no_wipe(bot, spam):
    assert "reply with !forget that" in await mod(bot, "!forget", reply_to=spam.id)
    assert "nothing to confirm" in await mod(bot, "!confirm")
    assert "only 1 message" in await mod(bot, "!forget that 2", reply_to=spam.id)


async def test_a_reply_to_an_edit_means_its_message(bot, store, spam):
    await bot.change(spam, "buy gold", edit_ids=("edit",))
    assert await confirmed(bot, "!forget that", reply_to="edit") == "Erased 1 message."
    assert await known(store) == ["owls hunt late", "more coins"]


@pytest.mark.parametrize("channel_is_stored", [False, True])
async def test_a_message_that_is_not_held_is_kept_out(bot, store, channel_is_stored):
    if channel_is_stored:
        await mod(bot, "!set length 9")
    await bot.say("buy coins", "bob")
    unlearned = bot.posted[-1]
    assert "will not learn it" in await mod(bot, "!forget that", reply_to=unlearned.id)
    assert (await imported(store, unlearned)).learned == 0
