"""The learning switch, and what is never learned even when it is on."""

import pytest

from backtalk import BacktalkError, Channel, Joined, User
from backtalk.testing import CHANNEL
from tests.chatting import ABROAD, DIRECT, OTHER, REFUSED, THREAD, ago, known, mod, teach

MUTED = Channel(key="test:muted", server="home")


def cannot_post_in(bot, key):
    send = bot.send

    async def refusing(reply):
        if reply.channel.key == key:
            raise BacktalkError("I may not post there.")
        return await send(reply)

    bot.send = refusing


def offer(bot, *channels):
    async def public_channels(server):
        return list(channels)

    bot.public_channels = public_channels


async def test_nothing_is_learned_or_stored_until_a_moderator_says_so(bot, store):
    await bot.say("too early")
    assert REFUSED in (await bot.say("!learn on"))[0]
    await bot.say("still too early")
    assert await store.channel_keys() == []
    notice = await mod(bot, "!learn on")
    assert all(part in notice for part in ("text, author and time", "!forget me", "!optout"))
    assert not bot.replies[-1].private
    await bot.say("we bake rye bread")
    await bot.say("replayed from before", time=ago(hours=1), replayed=True)
    assert await known(store) == ["we bake rye bread"]


async def test_the_notice_warns_an_encrypted_room(bot):
    assert "encrypted" not in await mod(bot, "!learn on")
    encrypted = CHANNEL.model_copy(update={"encrypted": True})
    assert "not end-to-end encrypted" in await mod(bot, "!learn on", channel=encrypted)


async def test_no_notice_means_no_learning(bot, store):
    cannot_post_in(bot, CHANNEL.key)
    await bot.say("!learn on", "mod")
    await bot.say("nobody was told")
    assert await known(store) == []


async def test_from_a_thread_the_parent_is_told_too(bot):
    await bot.say("!learn on", "mod", channel=THREAD)
    assert [reply.channel for reply in bot.replies] == [CHANNEL, THREAD]


async def test_a_thread_starts_nothing_if_its_parent_cannot_be_told(bot, store):
    async def refuse(reply):
        raise BacktalkError("I may not post there.")

    bot.announce = refuse
    assert "nothing has changed" in await mod(bot, "!learn on", channel=THREAD)
    assert await store.channel_keys() == []


async def test_stopping_keeps_what_was_learned(bot, store):
    await teach(bot, "we bake rye bread")
    assert REFUSED in (await bot.say("!learn off"))[0]
    await mod(bot, "!learn off")
    missed = bot.message("said while it was off")
    await bot.deliver(missed)
    assert await bot.say("!say") == ["we bake rye bread"]
    await mod(bot, "!learn on")
    await bot.deliver(missed)
    assert await known(store) == ["we bake rye bread"]


async def test_a_server_learns_where_the_notice_could_be_posted(bot, store):
    offer(bot, CHANNEL, OTHER, MUTED)
    cannot_post_in(bot, MUTED.key)
    *_, summary = await bot.say("!learn on server", "mod")
    assert summary == "Learning is on in 2 channels. I left out 1 where I could not post the notice."
    assert [reply.channel for reply in bot.replies if "!optout" in reply.text] == [CHANNEL, OTHER]
    secret = Channel(key="test:secret", server="home")
    for channel in (CHANNEL, OTHER, MUTED, secret):
        await bot.say("hello there", channel=channel)
        assert bool(await known(store, channel)) == (channel in (CHANNEL, OTHER))


async def test_a_channel_that_is_learning_is_not_told_again(bot):
    offer(bot, CHANNEL, OTHER)
    await teach(bot, channel=OTHER)
    *notices, summary = await bot.say("!learn on server", "mod")
    assert (len(notices), summary) == (1, "Learning is on in 2 channels.")


async def test_a_server_stops_everywhere_and_no_further(bot, store):
    for channel in (OTHER, ABROAD):
        await teach(bot, channel=channel)
    await mod(bot, "!learn off server")
    for channel in (OTHER, ABROAD):
        await bot.say("hello there", channel=channel)
    assert (await known(store, OTHER), await known(store, ABROAD)) == ([], ["hello there"])


@pytest.mark.parametrize(
    "text",
    ["!learn on", "!learn off", "!block rye", "!unblock rye", "!ignore ann", "!unignore ann"],
)
async def test_server_needs_a_server_and_someone_who_manages_it(bot, store, text):
    assert "not part of a server" in await mod(bot, f"{text} server", channel=Channel(key="test:alone"))
    bot.server_moderators.clear()
    assert "manages this server" in await mod(bot, f"{text} server")
    assert await store.channel_keys() == []


async def test_the_greeting_says_how_to_start(bot):
    assert await bot.deliver(Joined(channel=CHANNEL)) == []
    assert "!learn on" in (await bot.deliver(Joined(channel=CHANNEL, invited=True)))[0]


@pytest.mark.parametrize(
    ("text", "learned"),
    [
        ("!seed cat", []),
        ("!play song", []),
        ("```\n!say\n```", []),
        ("word " * 801, []),
        ("> old words\nmy words", ["my words"]),
        ("look ```secret()``` here", ["look […] here"]),
        ("it ends ||in tears|| soon", ["it ends […] soon"]),
        ("see https://example.org/x?key=abc now", ["see […] now"]),
    ],
    ids=range(8),
)
async def test_what_is_left_out(bot, store, text, learned):
    await teach(bot, text)
    assert await known(store) == learned


async def test_bots_and_direct_messages_are_never_learned(bot, store):
    await teach(bot)
    await bot.say("beep boop", author=User(id="hook", bot=True))
    assert "only in a channel" in await mod(bot, "!learn on", channel=DIRECT)
    await teach(bot, "a secret", channel=DIRECT)
    assert await known(store) == await known(store, DIRECT) == []


async def test_each_line_and_each_sentence_of_a_long_line_stands_alone(bot, store):
    sentences = [f"Sentence number {n} goes on for a while." for n in range(20)]
    await teach(bot, "owls hunt\nwe bake", " ".join(sentences))
    assert await bot.say("!seed owls") == ["owls hunt"]
    assert (await known(store))[1].split("\n") == sentences


async def test_links_are_learned_if_a_moderator_wants_them(bot, store):
    await mod(bot, "!set links on")
    await teach(bot, "see https://example.org/x now")
    assert await known(store) == ["see https://example.org/x now"]


async def test_a_replay_is_learned_once_and_runs_no_command(bot, store):
    [first] = await teach(bot, "we bake rye bread")
    history = [
        first,
        bot.message("!forget", "mod"),
        bot.message("!confirm", "mod"),
        bot.message("backtalk hi"),
    ]
    for _ in range(2):
        assert await bot.deliver(*(one.model_copy(update={"replayed": True}) for one in history)) == []
    assert await known(store) == ["we bake rye bread", "hi"]


async def test_a_channel_where_it_cannot_post_harms_no_other(bot):
    await teach(bot, "we bake rye bread")
    await teach(bot, "owls hunt late", channel=OTHER)
    cannot_post_in(bot, CHANNEL.key)
    assert await bot.deliver(bot.message("!say"), bot.message("!say", channel=OTHER)) == ["owls hunt late"]


async def test_a_word_that_is_not_the_scope_changes_nothing(bot, store):
    assert "I did not expect that last word" in await mod(bot, "!learn on everywhere")
    assert await store.channel_keys() == []
