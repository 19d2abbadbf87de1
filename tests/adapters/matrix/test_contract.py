"""Replies, reactions, notifying, deleting, links, and finding a room."""

from secrets import token_hex
from urllib.parse import quote

import pytest

from backtalk import BacktalkError, Channel, Message, Reply, User
from backtalk.events import Reacted
from tests.adapters.matrix.synapse import in_thread


async def test_a_reply_names_its_message_which_can_be_fetched(chat):
    channel, fetch = Channel(key=chat.key), chat.engine.adapter.fetch
    first, own = await chat.post("ann", "I like cats"), await chat.last_post()
    await chat.post("bob", "so do I", reply_to=first)
    assert (await chat.saw(Message)).reply_to == first
    await chat.post("bob", "in a thread", extra=in_thread(first))
    assert (await chat.saw(Message)).reply_to == ""

    await chat.edit("ann", first, "I like dogs")
    theirs, its = await fetch(channel, first), await fetch(channel, own)
    assert (theirs.text, theirs.author.name, theirs.author.bot) == ("I like dogs", "ann", False)
    assert "Learning is on" in its.text
    assert its.author.bot
    await chat.delete("ann", first)
    assert await fetch(channel, first) is await fetch(channel, "$none") is None


async def test_reactions_go_both_ways_but_old_ones_are_not_heard(chat, synapse):
    message = await chat.post("ann", "I like cats")
    for _ in range(2):
        await chat.engine.adapter.react(Channel(key=chat.key), message, "🐈")
    assert await chat.reactions(message) == ["🐈"]
    synapse.bob.react(chat.room, message, "mxc://localhost/abc", {"shortcode": ":goose:"})
    for key in ("👍\ufe0f", "❤\ufe0f", "x" * 200):
        await chat.react("bob", message, key)
    heard = [(one.message_id, one.author.name, one.emoji) for one in chat.engine.seen if type(one) is Reacted]
    assert heard == [(message, "bob", emoji) for emoji in (":goose:", "👍", "❤\ufe0f")]

    await chat.stop()
    synapse.ann.react(chat.room, message, "⭐")
    await chat.start()
    await chat.settle()
    assert Reacted not in map(type, chat.engine.seen)


async def test_the_homeserver_pings_the_one_person_named(stage, synapse):
    people = {name: synapse.register(name) for name in ("cat", "dan")}
    stage.people |= people
    await stage.enter(*people.values(), power_level_content_override={"notifications": {"room": 0}})
    stage.news()
    asked = await stage.post("dan", "remind cat")
    text = f"@room dan {people['dan'].id} https://matrix.to/#/{people['dan'].id}"
    reply = Reply(
        channel=Channel(key=stage.key), text=text, to=asked, notify=User(id=people["cat"].id, name="cat")
    )

    def highlights():
        rooms = [one.call("GET", "sync")["rooms"]["join"][stage.room] for one in people.values()]
        return [room["unread_notifications"]["highlight_count"] for room in rooms]

    cats, dans = highlights()
    post = await stage.engine.adapter.send(reply)
    assert await stage.heard(notifying="cat") == [f"cat: {text}"]
    await stage.engine.adapter.edit(post, reply)
    assert highlights() == [cats + 1, dans]


async def test_it_deletes_its_own_posts_and_no_others(stage, synapse):
    await stage.enter(synapse.ann, power_level_content_override={"redact": 0})
    channel, adapter = Channel(key=stage.key), stage.engine.adapter
    own, theirs = await adapter.send(Reply(channel=channel, text="oops")), await stage.post("ann", "mine")
    assert await stage.last_post() == own
    await adapter.delete_post(channel, own)
    with pytest.raises(BacktalkError, match="not a message of mine"):
        await adapter.delete_post(channel, theirs)
    assert [await stage.exists(own), await stage.exists(theirs)] == [False, True]


async def test_a_link_to_a_message_can_be_clicked(chat):
    channel, adapter = Channel(key=chat.key), chat.engine.adapter
    message = await chat.post("ann", "I like cats")
    link = adapter.link_to(channel, message)
    assert link == f"https://matrix.to/#/{quote(chat.room)}/{quote(message)}?via=localhost"
    assert adapter.link_to(channel, "line-7") == ""
    await adapter.send(Reply(channel=channel, text=f"<ann>: {link}."))
    [content] = (event["content"] for event in chat.news())
    assert content["formatted_body"] == f'&lt;ann&gt;: <a href="{link}">{link}</a>.'
    assert content["m.mentions"] == {}


async def test_a_room_is_found_however_it_is_named(chat, synapse):
    other, local = await chat.open_channel("Rye Bakery"), f"rye-{token_hex(4)}"
    alias, room = f"#{local}:localhost", other.room
    synapse.mod.call("PUT", f"directory/room/{alias}", {"room_id": room})
    synapse.mod.set_state(room, "m.room.canonical_alias", {"alias": alias})
    await other.settle()

    async def find(text):
        found = await chat.engine.adapter.find_channel(Channel(key=chat.key), text)
        return found and found.key

    links = [other.mention, f"https://matrix.to/#/{quote(alias)}?via=localhost", f"matrix:r/{alias[1:]}"]
    for text in (room, other.key, alias, *links, f"matrix:roomid/{room[1:]}", "rye  bakery", f"#{local}"):
        assert await find(text) == other.key, text
    for text in (synapse.mod.create_room(name="Elsewhere"), "Elsewhere", "#none:localhost", "", "#"):
        assert await find(text) is None, text

    await chat.open_channel("rye bakery")
    with pytest.raises(BacktalkError, match="Several rooms"):
        await find("Rye Bakery")
    pill = {"format": "org.matrix.custom.html", "formatted_body": f'<a href="{other.mention}">Rye Bakery</a>'}
    await chat.post("ann", "Rye Bakery", extra=pill)
    assert await find((await chat.saw(Message)).text) == other.key
