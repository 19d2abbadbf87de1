"""Replies, reactions and the bot's own posts, and the ids that tie them together."""

from types import ModuleType

import pytest

from backtalk import BacktalkError, Channel, Context, Message, Reacted, Reply, User, listen
from tests.adapters.xmpp.stage import make_bot_moderator, start_learning
from tests.waiting import until


@pytest.fixture
def events():
    return []


@pytest.fixture
def bot_plugins(events):
    plugin = ModuleType("recorder")

    @listen
    async def messages(ctx: Context, event: Message):
        events.append(event)

    @listen
    async def reactions(ctx: Context, event: Reacted):
        events.append(event)

    plugin.messages, plugin.reactions = messages, reactions
    return ["backtalk_bots.markov", plugin]


async def test_a_reply_names_the_id_that_its_message_had(stage, events):
    channel = Channel(key=stage.key)
    posted = await stage.adapter.send(Reply(channel=channel, text="unprompted"))
    assert posted == await stage.last_post()
    await stage.post("bob", "quite", reply_to=await stage.post("ann", "says who", reply_to=posted))
    first, second = events
    assert (first.reply_to, first.addressed) == (posted, True)
    assert (second.reply_to, second.addressed) == (first.id, False)


async def test_fetching_gives_a_message_as_it_reads_now(stage):
    channel = Channel(key=stage.key)
    corrected, retracted = [await stage.post("ann", text) for text in ("typo", "regret")]
    await stage.edit("ann", corrected, "mended")
    await stage.delete("ann", retracted)
    await stage.stop_bot()
    await stage.start_bot()
    own = await stage.adapter.send(Reply(channel=channel, text="my own"))

    mended, mine, *gone = [
        await stage.adapter.fetch(channel, id) for id in (corrected, own, retracted, "none")
    ]
    assert (mended.id, mended.text, mended.author.id) == (corrected, "mended", stage.user_id("ann"))
    assert (mine.text, mine.author.bot, mended.author.bot) == ("my own", True, False)
    assert gone == [None, None]


async def test_each_new_reaction_is_one_event_and_the_bots_own_add_up(stage, events):
    message = await stage.post("ann", "good news")
    for emoji in "👍🎉":
        await stage.react("bob", message, emoji)
        await stage.adapter.react(Channel(key=stage.key), message, emoji)
    await stage.settle()
    assert [(one.message_id, one.author.name, one.emoji) for one in events[1:]] == [
        (events[0].id, "bob", emoji) for emoji in "👍🎉"
    ]
    assert await stage.reactions(message) == ["👍", "🎉"]


async def test_it_notifies_one_person_and_takes_a_post_back(stage):
    channel, ann = Channel(key=stage.key), User(id=stage.user_id("ann"), name="bob")
    posted = await stage.adapter.send(Reply(channel=channel, text="call bob", notify=ann))
    assert await stage.heard(notifying="ann") == ["ann: call bob"]
    await stage.people["ann"].leave(stage.room)
    await stage.settle()
    await stage.adapter.send(Reply(channel=channel, text="too late", notify=ann))
    assert await stage.heard() == ["bob: too late"]

    assert await stage.exists(posted)
    await stage.adapter.delete_post(channel, posted)
    assert not await stage.exists(posted)
    assert await stage.adapter.fetch(channel, posted) is None


async def test_it_finds_its_rooms_by_address_or_name(stage):
    await stage.people["mod"].configure(stage.room, "roomname", "The Lobby")
    games, here = await stage.open_channel("games"), Channel(key=stage.key)
    name = games.room.partition("@")[0]
    for typed in (games.mention, f"xmpp:{games.room}?join", name.upper(), f"#{name}"):
        assert (await stage.adapter.find_channel(here, typed)).key == games.key
    assert (await stage.adapter.find_channel(here, "the lobby")).key == stage.key
    assert await stage.adapter.find_channel(here, "elsewhere@rooms.localhost") is None
    await games.post("ann", "!help")
    assert (len(await games.heard()), await stage.heard()) == (1, [])

    await stage.people["mod"].configure(games.room, "roomname", "The Lobby")
    await stage.open_channel("third")
    with pytest.raises(BacktalkError, match="give its address"):
        await stage.adapter.find_channel(here, "the lobby")


@pytest.mark.parametrize("service", ["rooms", "old"])
async def test_an_id_that_a_client_uses_again_names_a_new_message(empty, learned, service):
    await make_bot_moderator(empty, room := await empty.add_room(service))
    await start_learning(empty)
    await empty.post("ann", "first words", id="1")
    await empty.edit("ann", await empty.post("ann", "second wrods", id="1"), "second words")
    assert await learned(room) == ["first words", "second words"]


async def test_a_replys_quotation_is_not_learned(stage, learned):
    quoted = "Bob wrote 🎉:\nmy secret\n"
    fallback = (
        "<fallback xmlns='urn:xmpp:fallback:0' for='urn:xmpp:reply:0'><body start='0' end='{}'/></fallback>"
    )
    await stage.post("ann", f"{quoted}well said", extra=fallback.format(len(quoted)))
    await stage.post("ann", f"{quoted}unclear", extra=fallback.format("far"))
    assert await learned(stage.room) == ["well said"]


async def test_what_a_phone_sends_late_is_live_and_counts_once(stage, learned):
    late = "<delay xmlns='urn:xmpp:delay' stamp='2020-01-01T00:00:00Z'/>"
    await stage.post("bob", "wrods", id="first")
    await stage.post("bob", "wrods", extra=late, id="first")
    await stage.post("bob", "words", extra=f"{late}<replace xmlns='urn:xmpp:message-correct:0' id='first'/>")
    await stage.post("ann", "!optout", extra=late)
    await stage.post("ann", "off the record")
    assert await learned(stage.room) == ["words"]
    assert len(await stage.heard()) == 1


async def test_someone_who_has_said_nothing_is_found_by_their_nickname(stage):
    channel = Channel(key=stage.key)
    assert (await stage.adapter.find_user(channel, "@BOB")).id == stage.user_id("bob")
    assert await stage.adapter.find_user(channel, "zed") is None


async def test_without_a_voice_it_says_why_it_cannot_post(stage):
    await stage.people["mod"].administer(stage.room, "nick='backtalk' role='visitor'")
    await stage.settle()
    with pytest.raises(BacktalkError, match="no voice"):
        await stage.adapter.send(Reply(channel=Channel(key=stage.key), text="hello"))


async def test_a_quiet_room_is_asked_whether_the_bot_is_still_inside(stage, monkeypatch, events):
    async def ping(connection, to):
        answer = await real_ping(connection, to)
        answers.extend([answer] * to.startswith(stage.room))
        return answer

    answers, real_ping = [], type(stage.adapter._connection).ping
    monkeypatch.setattr(type(stage.adapter._connection), "ping", ping)
    monkeypatch.setattr("backtalk_adapters.xmpp.membership.HEARTBEAT", 0.05)
    await stage.stop_bot()
    await stage.start_bot()
    await until(lambda: len(answers) > 1)
    assert set(answers) == {""}
    await stage.post("ann", "still here")
    assert events[-1].text == "still here"
