"""Formatting, files, reactions, members and typing, in plain and in encrypted rooms."""

import json

import pytest
from aiohttp import web

from backtalk import BacktalkError, Channel, File, Markdown, Message, Reply
from backtalk.events import Attachment, Banned, Deleted, MemberJoined, MemberLeft, Reacted, Unreacted
from backtalk_adapters.matrix.rendering import LARGEST_CONTENT, to_content
from tests.adapters.matrix.stage import KEYCAPS, open_encrypted_stage, open_stage
from tests.waiting import until

PICTURE = File("cat.png", b"\x89PNG made up")
HERE = Channel(key="matrix:!here")


@pytest.fixture(params=[open_stage, open_encrypted_stage], ids=["plain", "encrypted"])
async def either(store, request):
    async with request.param(store, request) as stage:
        yield stage


async def say(stage, text="", **manner):
    return await stage.engine.adapter.send(Reply(channel=Channel(key=stage.key), text=text, **manner))


def seen(stage, *kinds):
    return [event for event in stage.engine.seen if type(event) in kinds]


def rendered(markdown, **manner):
    return to_content(Reply(channel=HERE, text="unused", markdown=markdown, **manner), bridged=False)


@pytest.mark.parametrize(
    ("source", "markup"),
    [
        ("**a** *b* ~~c~~ `d`", "<strong>a</strong> <em>b</em> <del>c</del> <code>d</code>"),
        ("**a**\nb\n\nc", "<strong>a</strong><br>b<br><br>c"),
        ("a\n- b\n- c\n\n3. d", 'a<ul><li>b</li><li>c</li></ul><ol start="3"><li>d</li></ol>'),
        (
            "> a\n\n```py\n1 < 2\n```",
            '<blockquote>a</blockquote><pre><code class="language-py">1 &lt; 2</code></pre>',
        ),
        ("[a](https://example.org/?b&c)", '<a href="https://example.org/?b&amp;c">a</a>'),
    ],
)
def test_markdown_becomes_html(source, markup):
    assert rendered(Markdown(source))["formatted_body"] == markup


def test_values_stay_text_and_spoilers_stay_out_of_the_body():
    content = rendered(Markdown("**{0}** `{0}` ||secret||").format("<b>@room"))
    assert content["formatted_body"] == (
        "<strong>&lt;b&gt;@room</strong> <code>&lt;b&gt;@room</code> <span data-mx-spoiler>secret</span>"
    )
    assert (content["body"], content["m.mentions"]) == ("<b>@room <b>@room [Spoiler]", {})


def test_a_post_too_large_for_its_formatting_goes_plain_and_keeps_its_spoiler_hidden():
    content = rendered(Markdown("||secret|| **{}**").format("word " * 5000))
    assert len(json.dumps(content)) <= LARGEST_CONTENT
    assert content["body"].count("word") == 5000
    assert "secret" not in json.dumps(content)


async def test_files_follow_their_text_and_images_are_inline(either):
    notes = File("notes é.txt", "tea")
    post = await say(either, "Here", markdown=Markdown("**Here**"), files=(PICTURE, notes))
    assert (await either.styled(post))["bold"] == await either.heard() == ["Here"]
    assert await either.files() == [("cat.png", PICTURE.data), ("notes é.txt", b"tea")]
    alone = await either.latest_content(await say(either, files=(PICTURE,)))
    assert (alone["msgtype"], alone["info"]["mimetype"]) == ("m.image", "image/png")
    assert await either.heard() == []

    stored = either.synapse.admin.call("GET", f"/_synapse/admin/v1/users/{either.account.id}/media")["media"]
    plain = {("cat.png", "image/png"), ("notes é.txt", "text/plain")}
    expected = {(None, "application/octet-stream")} if "file" in alone else plain
    assert {(one["upload_name"], one["media_type"]) for one in stored} == expected


async def test_a_file_past_the_limit_is_refused_before_anything_is_posted(chat):
    with pytest.raises(BacktalkError, match=r"too large: the homeserver takes up to 1 MiB\."):
        await say(chat, "Here", files=(PICTURE, File("big.bin", bytes(2**20 + 1))))
    assert chat.news() == []


@pytest.mark.parametrize(
    ("status", "answer", "sentence"),
    [(413, "<html>", "too large"), (403, '{"errcode": "M_FORBIDDEN"}', "does not take that file")],
)
async def test_a_refused_upload_is_one_sentence(proxy, chat, status, answer, sentence):
    proxy.answers["/media/v3/upload"] = lambda _: web.Response(status=status, text=answer)
    with pytest.raises(BacktalkError, match=sentence):
        await say(chat, "Here", files=(PICTURE,))
    assert chat.news() == []


async def test_a_caption_is_learned_and_a_files_name_is_not(either):
    await either.post("mod", "!learn on")
    await either.upload("ann", "holiday.png", PICTURE.data)
    await either.upload("ann", "cat.png", PICTURE.data, "my cat sleeps")
    await either.post("bob", "old.pdf", extra={"msgtype": "m.file", "info": {"size": "big", "mimetype": 5}})
    size = len(PICTURE.data)
    assert [(one.text, *one.attachments) for one in seen(either, Message)[-3:]] == [
        ("", Attachment(name="holiday.png", type="image/png", size=size)),
        ("my cat sleeps", Attachment(name="cat.png", type="image/png", size=size)),
        ("", Attachment(name="old.pdf")),
    ]
    assert await either.learned() == ["my cat sleeps"]


async def test_a_reaction_that_a_moderator_removes_after_a_restart_is_its_authors(either):
    message = await either.post("bob", "we bake bread")
    annotation = {"rel_type": "m.annotation", "event_id": message, "key": "⭐"}
    reaction = await either.send("ann", {"m.relates_to": annotation}, "m.reaction")
    await either.settle()
    await either.restart()
    await either.delete("mod", reaction)
    [event] = seen(either, Unreacted, Deleted)
    assert (event.message_id, event.author.id, event.emoji) == (message, either.user_id("ann"), "⭐")


async def test_votes_from_downtime_are_reported_in_order_and_other_reactions_are_not(chat, synapse):
    poll, message = await say(chat, "Tea or coffee?"), await chat.post("bob", "we bake bread")
    first = synapse.ann.react(chat.room, poll, KEYCAPS[0])
    await chat.settle()
    await chat.stop()
    synapse.ann.redact(chat.room, first)
    for target, emoji in [(poll, KEYCAPS[9]), (poll, "⭐"), (message, KEYCAPS[0])]:
        synapse.ann.react(chat.room, target, emoji)
    await chat.start()
    await chat.settle()
    votes = [(type(one), one.emoji) for one in seen(chat, Reacted, Unreacted)]
    assert votes[-2:] == [(Unreacted, KEYCAPS[0]), (Reacted, KEYCAPS[9])]


async def test_only_the_latest_reactions_are_remembered(chat, monkeypatch):
    monkeypatch.setattr("backtalk_adapters.matrix.reactions.KEPT", 2)
    message = await chat.post("bob", "we bake bread")
    for act in (chat.react, chat.unreact):
        for emoji in "🍞🥐🥖":
            await act("ann", message, emoji)
    assert [one.emoji for one in seen(chat, Unreacted)] == ["🥐", "🥖"]


def comings_and_goings(stage):
    return [(type(one), one.user.name) for one in seen(stage, MemberJoined, MemberLeft, Banned)]


async def test_renames_rejoins_and_declined_invitations_are_not_joins(stage, synapse):
    await stage.stop()
    stage.room = synapse.mod.create_room(synapse.ann, synapse.bob, invite=[stage.account.id])
    synapse.mod.call("POST", f"rooms/{stage.room}/ban", {"user_id": synapse.ann.id})
    await stage.start()
    await stage.until(lambda: synapse.mod.events_from(stage.room, stage.account))
    await stage.join("cy")
    cy, guest = stage.people["cy"], synapse.register("guest")
    cy.set_state(stage.room, "m.room.member", {"membership": "join", "displayname": "Cyril"}, cy.id)
    await stage.leave("cy")
    await stage.join("cy")
    synapse.mod.invite(stage.room, guest)
    guest.leave(stage.room)
    await stage.ban("bob")
    assert comings_and_goings(stage) == [
        (MemberJoined, "cy"),
        (MemberLeft, "Cyril"),
        (Banned, "bob"),
        (MemberLeft, "bob"),
    ]


async def test_of_the_changes_during_downtime_only_a_ban_is_reported(chat, synapse):
    await chat.stop()
    synapse.register("cy").join(chat.room)
    synapse.mod.call("POST", f"rooms/{chat.room}/ban", {"user_id": synapse.bob.id})
    await chat.start()
    await chat.settle()
    assert comings_and_goings(chat) == [(Banned, "bob")]
    ban = synapse.mod.call("GET", f"rooms/{chat.room}/state/m.room.member/{synapse.bob.id}", format="event")
    assert round(seen(chat, Banned)[0].time.timestamp() * 1000) == ban["origin_server_ts"]


async def test_it_shows_as_typing_until_it_is_done(chat):
    async def has_stopped():
        return not await chat.is_typing()

    async with chat.engine.adapter.typing(Channel(key=chat.key)):
        assert await until(chat.is_typing)
    assert await until(has_stopped)


async def test_its_channels_include_direct_chats_and_not_rooms_that_it_left(chat, synapse):
    first, kicked = chat.key, await chat.open_channel("Bakery")
    synapse.mod.kick(kicked.room, chat.account)
    await chat.enter(is_direct=True)
    channels = await chat.engine.adapter.joined_channels()
    assert {one.key: one.direct for one in channels} == {first: False, chat.key: True}
