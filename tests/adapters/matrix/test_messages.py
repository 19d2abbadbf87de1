"""What people post, as the bot hears and answers it."""

import asyncio

import pytest

from backtalk import Channel, Message, Reply, User
from backtalk_adapters.matrix.state import RoomState
from backtalk_adapters.matrix.wire import room_events
from tests.adapters.matrix.synapse import edit_of, in_thread, replying_to
from tests.waiting import until


async def test_an_edit_replaces_and_a_redaction_unlearns(chat):
    message = await chat.post("ann", "I like cats")
    await chat.edit("bob", message, "I like forgery")
    assert await chat.learned() == ["I like cats"]
    await chat.edit("ann", message, "backtalk I like dogs")
    assert await chat.learned() == ["I like dogs"]
    await chat.delete("mod", message)
    assert await chat.learned() == []
    assert await chat.heard() == []


async def test_redacting_an_edit_brings_back_the_version_before_it(chat):
    message = await chat.post("ann", "I like cats")
    dogs = await chat.edit("ann", message, "I like dogs")
    owls = await chat.edit("ann", message, "I like owls")
    await chat.edit("bob", message, "I like forgery")
    await chat.delete("ann", owls)
    assert await chat.learned() == ["I like dogs"]
    await chat.delete("ann", dogs)
    assert await chat.learned() == ["I like cats"]


@pytest.mark.parametrize(("version", "target"), [(10, "$outer"), (11, "$inner")])
def test_a_redaction_names_only_what_its_room_version_has_servers_check(version, target):
    envelope = {"type": "m.room.redaction", "event_id": "$e", "sender": "@a:x", "origin_server_ts": 1}
    [redaction] = room_events([envelope | {"redacts": "$outer", "content": {"redacts": "$inner"}}])
    assert RoomState("!room", "@bot:x", version=version).redacted_by(redaction) == target


async def test_a_reply_to_the_bot_is_answered_and_quotations_are_not_heard(chat):
    said = await chat.post("ann", "we bake rye bread")
    quoted = f"> <{chat.user_id('ann')}> old words\n\n"
    await chat.post("bob", f"{quoted}!say", said)
    [answer] = chat.news()
    assert answer["content"]["body"] == "we bake rye bread"
    await chat.post("bob", f"{quoted}good bread", said, {"m.mentions": {"user_ids": [chat.account.id]}})
    await chat.post("bob", "more bread", extra=in_thread(said, latest=answer["event_id"]))
    assert await chat.heard() == []
    assert "bread" in await chat.ask("bob", "yum bread", answer["event_id"])
    assert await chat.learned() == ["good bread", "more bread", "we bake rye bread", "yum bread"]


async def test_a_thread_shares_the_chain_and_gets_its_own_answers(chat):
    root = await chat.post("ann", "we bake rye bread")
    asked = await chat.post("bob", "!say", extra=in_thread(root))
    [answer] = chat.news()
    assert answer["content"]["body"] == "we bake rye bread"
    assert answer["content"]["m.relates_to"] == {
        "rel_type": "m.thread",
        "event_id": root,
        "is_falling_back": False,
        "m.in_reply_to": {"event_id": asked},
    }


async def test_the_bot_is_known_by_pill_id_and_present_name(chat):
    await chat.post("ann", "we bake rye bread")
    own = f"rooms/{chat.room}/state/m.room.member/{chat.account.id}"
    assert await chat.ask("ann", "i bet @backtalk knows rye")
    chat.account.call("PUT", own, {"membership": "join", "displayname": "Polly"})
    await chat.settle()
    await chat.stop()
    await chat.start()
    assert await chat.ask("ann", "Polly: rye please")
    assert await chat.ask("ann", f"{chat.account.id}: rye again")
    assert await chat.learned() == [
        "i bet backtalk knows rye",
        "rye again",
        "rye please",
        "we bake rye bread",
    ]


async def test_a_command_takes_a_pill_an_id_or_a_name(chat):
    for person in ("@bob", chat.user_id("bob"), "Bob"):
        await chat.ask("mod", f"!ignore {person}")
        assert list((await chat.stored()).ignored) == [chat.user_id("bob")]
        await chat.ask("mod", f"!unignore {person}")
        assert not (await chat.stored()).ignored


async def test_notices_files_and_malformed_events_teach_and_break_nothing(chat, synapse, caplog):
    ann, first = synapse.ann, await chat.post("ann", "hello there")
    ann.say(chat.room, "!stats marker", {"msgtype": "m.notice"})
    ann.say(chat.room, "marker.png", {"msgtype": "m.image", "url": 7})
    ann.say(chat.room, "x" * 60_000)
    ann.send(chat.room, edit_of(first, "marker") | {"m.new_content": "marker"})
    for content in ({"algorithm": 5, "body": "marker"}, {"session_id": [], "ciphertext": {}}):
        ann.send(chat.room, content, "m.room.encrypted")
    synapse.mod.set_state(chat.room, "m.room.tombstone", {"replacement_room": 5})
    ann.say(chat.room, "", replying_to("$" + "marker" * 10_000))
    await chat.post("ann", "still\x07here", "../../marker", {"formatted_body": 5, "format": []})
    assert await chat.heard() == []
    assert await chat.learned() == ["hello there", "still here"]
    assert "2 messages" in await chat.ask("ann", "!stats")
    assert "marker" not in caplog.text
    assert "ERROR" not in caplog.text


async def test_markup_stays_text_and_a_huge_reply_is_cut_to_fit(chat):
    channel, send = Channel(key=chat.key), chat.engine.adapter.send
    await send(Reply(channel=channel, text="<b>a</b>\n&", spoiler="</span><img src=x>"))
    await send(Reply(channel=channel, text="😀" * 70_000, spoiler="<" * 70_000, generated=True))
    marked, huge = (event["content"] for event in chat.news())
    assert marked["body"] == "<b>a</b>\n& [Spoiler]"
    assert marked["formatted_body"] == (
        "&lt;b&gt;a&lt;/b&gt;<br>&amp; <span data-mx-spoiler>&lt;/span&gt;&lt;img src=x&gt;</span>"
    )
    assert huge["body"].endswith("😀… [Spoiler]")


async def test_a_rate_limited_answer_is_sent_later_and_once(chat, synapse):
    limit = {"messages_per_second": 1, "burst_count": 1}
    synapse.admin.call("POST", f"/_synapse/admin/v1/users/{chat.account.id}/override_ratelimit", limit)
    replies = [Reply(channel=Channel(key=chat.key), text=text) for text in ("one", "two")]
    await asyncio.gather(*map(chat.engine.adapter.send, replies))
    assert await chat.heard() == ["one", "two"]


@pytest.mark.parametrize("thread", [False, True])
async def test_backfill_reads_history_as_it_stands_now(stage, synapse, monkeypatch, thread):
    monkeypatch.setattr("backtalk_adapters.matrix.timeline.PAGE", 3)
    ann, bob = synapse.ann, synapse.bob
    room = stage.room = synapse.mod.create_room(ann, bob)
    root = ann.say(room, "outside the thread")
    place = in_thread(root) if thread else {}
    edited, deleted, kept = (ann.say(room, text, place) for text in ("I like cats", "oops", "we bake bread"))
    ann.edit(room, edited, "I like dogs")
    bob.edit(room, kept, "I like forgery")
    ann.redact(room, deleted)
    ann.send(room, {"algorithm": "m.megolm.v1.aes-sha2", "session_id": "lost"} | place, "m.room.encrypted")
    synapse.mod.say(room, "!forget", place)
    synapse.mod.invite(room, stage.account)
    await until(stage.news)
    await stage.ask("mod", "!learn on")
    assert await stage.learned() == []

    await stage.post("mod", "!backfill", extra=place)
    await asyncio.gather(*stage.engine.runtime.background)
    progress, report = stage.news()
    assert report["content"]["m.relates_to"] == {"rel_type": "m.replace", "event_id": progress["event_id"]}
    assert report["content"]["m.mentions"] == report["content"]["m.new_content"]["m.mentions"] == {}
    assert "not decryptable (1)" in report["content"]["m.new_content"]["body"]
    assert await stage.learned() == ["I like dogs", *["outside the thread"] * (not thread), "we bake bread"]


async def test_history_goes_on_from_a_cursor_after_a_restart(chat, monkeypatch):
    monkeypatch.setattr("backtalk_adapters.matrix.timeline.PAGE", 2)
    for text in ("one", "two", "three", "four"):
        await chat.post("ann", text)
    newest = await anext(chat.engine.adapter.history(Channel(key=chat.key)))
    await chat.stop()
    await chat.start()
    older = [page async for page in chat.engine.adapter.history(Channel(key=chat.key), newest.cursor)]
    texts = [message.text for page in (newest, *older) for message in page.messages]
    assert texts == ["four", "three", "two", "one", "!learn on"]


async def test_backfill_leaves_out_what_the_room_hides_from_newcomers(stage, synapse):
    room = stage.room = synapse.mod.create_room(synapse.ann)
    synapse.ann.say(room, "while it was shared")
    synapse.mod.set_state(room, "m.room.history_visibility", {"history_visibility": "joined"})
    synapse.ann.say(room, "for members only")
    synapse.mod.invite(room, stage.account)
    await until(stage.news)
    await stage.ask("mod", "!learn on")
    assert "finished" in await stage.backfill()
    assert await stage.learned() == ["while it was shared"]


async def test_an_imported_message_that_the_bot_cannot_see_is_edited_by_its_author_alone(stage, synapse):
    room = stage.room = synapse.mod.create_room(synapse.ann, synapse.bob)
    synapse.mod.set_state(room, "m.room.history_visibility", {"history_visibility": "joined"})
    hidden = synapse.ann.say(room, "I like cats")
    imported = Message(
        channel=Channel(key=stage.key), id=hidden, author=User(id=synapse.ann.id), text="I like cats"
    )
    await (await stage.stored()).learn([imported], archive=True)
    synapse.mod.invite(room, stage.account)
    await until(stage.news)
    await stage.ask("mod", "!learn on")
    await stage.edit("bob", hidden, "I like forgery")
    assert await stage.learned() == ["I like cats"]
    await stage.edit("ann", hidden, "I like dogs")
    assert await stage.learned() == ["I like dogs"]
