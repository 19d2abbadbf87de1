"""What is particular to XMPP in formatting, files, reactions, members and typing."""

from types import ModuleType

import pytest

from backtalk import (
    Attachment,
    BacktalkError,
    Banned,
    Channel,
    Context,
    File,
    Markdown,
    MemberJoined,
    MemberLeft,
    Message,
    Reacted,
    Reply,
    Unreacted,
    User,
    listen,
)
from backtalk_adapters.xmpp import memory
from tests.adapters.xmpp.prosody import UPLOADS, Prosody
from tests.adapters.xmpp.stage import KEYCAPS, MUC, empty_stage, make_bot_moderator, open_stage
from tests.waiting import until


@pytest.fixture
def kinds():
    return (Message, Reacted, Unreacted, MemberJoined, MemberLeft, Banned)


@pytest.fixture
def events():
    return []


@pytest.fixture
def bot_plugins(events, kinds):
    plugin = ModuleType("recorder")
    for kind in kinds:

        async def record(ctx: Context, event: kind):
            events.append(event)

        setattr(plugin, kind.__name__, listen(record))
    return [plugin]


@pytest.fixture
async def stage(store, request):
    async with open_stage(store, request) as stage:
        yield stage


def reply(stage, content="", **fields):
    markdown = content if isinstance(content, Markdown) else None
    return Reply(channel=Channel(key=stage.key), text=str(content), markdown=markdown, **fields)


def summary(events):
    told = [(type(one).__name__, getattr(one, "emoji", None) or str(one.user)) for one in events]
    events.clear()
    return told


async def test_markdown_is_styled_and_its_values_are_not(stage):
    page = Markdown("**Top** and *rest*, ~~not~~ `!say`\n\n- {}\n- ```\n  {}\n  ```")
    for value in ["plain", "*a* _b_ ~c~ `d`", "x *_a_*", "```", "a_b_c 2 * 3"]:
        post = await stage.adapter.send(reply(stage, page.format(value, value)))
        assert await stage.styled(post) == {
            "bold": ["Top"],
            "italic": ["rest"],
            "strike": ["not"],
            "code": ["!say"],
            "code_block": [value],
        }
        assert f"\n- {value}\n" in await stage.reads(post)


async def test_a_value_can_end_no_style_and_begin_no_block(stage):
    for page, value in [("**{}**", "a* b"), ("`{}`", "a` *b*"), ("{}", "> a\n```\nb"), ("{}", "/me resigns")]:
        post = await stage.adapter.send(reply(stage, Markdown(page).format(value)))
        assert await stage.reads(post) == value
        assert not any((await stage.styled(post)).values())
        assert not any(line.startswith((">", "/me")) for line in stage.seen(post)["body"].splitlines())


async def test_markdown_notifies_only_whom_it_should_and_marks_a_spoiler(stage):
    ann = User(id=stage.user_id("ann"))
    await stage.adapter.send(reply(stage, Markdown("```\nbob\n```"), notify=ann))
    assert await stage.heard(notifying="ann") == ["ann:\nbob"]
    post = await stage.adapter.send(reply(stage, Markdown("It was ||the butler||")))
    assert await stage.heard() == ["It was ||the butler||"]
    assert stage.seen(post).xml.findtext("{urn:xmpp:spoiler:0}spoiler") == "It was [Spoiler]"


async def test_files_follow_their_text_and_their_names_notify_nobody(stage):
    files = (File("ann.png", b"\x89PNG" * 200_000), File("grüße & #1?.txt", "hello"))
    post = await stage.adapter.send(reply(stage, "Here", files=files))
    assert await stage.reads(post) == "Here"
    assert await stage.files() == [(file.name, file.data) for file in files]
    assert not any("/ann" in one["body"] for one in stage.people["mod"].inbox if one.name == "message")
    alone = await stage.adapter.send(reply(stage, files=files[1:]))
    assert stage.seen(alone)["body"].startswith("https://localhost")
    assert await stage.heard() == ["Here"]


async def test_a_file_that_cannot_go_is_one_sentence_and_nothing_is_posted(stage):
    small, direct = File("a.txt", "a"), Channel(key="xmpp:ann@localhost", direct=True)
    for refused, sentence in [
        (reply(stage, "x", files=(small, File("b.png", bytes(1_000_001)))), "up to 1,000,000 bytes"),
        (reply(stage, "x", files=(small, File("b.zip", b"b"))), "size or type"),
        (reply(stage, "x", files=(small,), private=True), "private file"),
        (Reply(channel=direct, text="x", files=(small,)), "private file"),
    ]:
        with pytest.raises(BacktalkError, match=sentence):
            await stage.adapter.send(refused)
    assert (await stage.heard(), await stage.files()) == ([], [])


@pytest.mark.parametrize(
    ("uploads", "sentence"),
    [
        ("", "no upload service"),
        (UPLOADS + 'http_external_url = "http://localhost/"', "does not use HTTPS"),
        (UPLOADS + 'http_file_share_access = { "mod@localhost" }', "does not let me"),
    ],
    ids=["none", "unencrypted", "closed"],
)
async def test_a_server_that_takes_no_files(store, request, tmp_path, uploads, sentence):
    with Prosody(tmp_path, uploads=uploads) as server:
        async with empty_stage(store, request, server) as stage:
            await stage.add_room()
            await stage.start_bot()
            with pytest.raises(BacktalkError, match=sentence):
                await stage.adapter.send(reply(stage, files=(File("a.txt", "a"),)))


async def test_a_files_address_is_never_its_caption(stage, events):
    address = "https://localhost/f/my%20cat.jpg?v=1"
    extra = f"<x xmlns='jabber:x:oob'><url>{address}</url></x>"
    await stage.post("ann", address, extra=extra)
    await stage.post("ann", address, extra=extra, to="backtalk@localhost", kind="chat")
    await stage.upload("ann", "dog.png", b"1234", "good dog")
    cat, dog = (
        Attachment(name="my cat.jpg", type="image/jpeg"),
        Attachment(name="dog.png", type="image/png", size=4),
    )
    assert [(one.text, *one.attachments) for one in events] == [("", cat), ("", cat), ("good dog", dog)]


async def test_a_post_is_edited_after_a_restart_and_keeps_its_id(stage, events):
    post = await stage.adapter.send(reply(stage, "first"))
    for _ in range(12):
        await stage.post("ann", "chatter")
    await stage.restart()
    await stage.adapter.edit(post, reply(stage, Markdown("**second**")))
    assert (await stage.reads(post), (await stage.styled(post))["bold"]) == ("second", ["second"])
    correction = stage.people["mod"].messages("groupchat", f"{stage.room}/backtalk")[-1]
    await stage.react("ann", correction.xml.find("{urn:xmpp:sid:0}stanza-id").get("id"), "👍")
    assert events[-1].message_id == post


async def test_reactions_are_followed_across_a_restart_and_downtime(stage, events):
    post = await stage.adapter.send(reply(stage, "vote"))
    await stage.react("ann", post, "👍")
    await stage.restart()
    await stage._set_reactions("ann", post, ["👎"])
    await stage.stop_bot()
    await stage.unreact("ann", post, "👎")
    await stage.start_bot()
    await stage.restart()
    assert summary(events) == [("Reacted", "👍"), ("Unreacted", "👍"), ("Reacted", "👎"), ("Unreacted", "👎")]


async def test_reactions_in_a_direct_chat(stage, events):
    for listed in ("<reaction>👍</reaction>", ""):
        extra = f"<reactions xmlns='urn:xmpp:reactions:0' id='1'>{listed}</reactions>"
        await stage.post("ann", "👍", extra=extra, to="backtalk@localhost", kind="chat")
    assert summary(events) == [("Reacted", "👍"), ("Unreacted", "👍")]


@pytest.mark.parametrize("kinds", [(Message,)])
async def test_without_listeners_only_votes_are_stored_and_only_so_many(stage, monkeypatch, kinds):
    monkeypatch.setattr(memory, "REMEMBERED", 2)
    posts = [await stage.adapter.send(reply(stage, "vote")) for _ in range(4)]
    for post, emoji in zip(posts, [*KEYCAPS[1:4], "👍"], strict=True):
        await stage.react("ann", post, emoji)
    await stage.join("cy")
    await stage.stop_bot()
    notes = await stage.engine.notes.all()
    lasting = [note[1] for name, note in notes.items() if name.startswith(("reactions ", "visitor "))]
    assert sorted(lasting) == [[KEYCAPS[2]], [KEYCAPS[3]]]


async def test_only_a_newcomer_joins(stage, events, monkeypatch):
    ann, room = stage.people["ann"], stage.room
    await ann.send(f"<presence to='{room}/ann'><show>away</show></presence>")
    await ann.send(f"<presence to='{room}/annie'/>")
    await ann.leave(room, "annie")
    await stage.join("ann")
    await (await stage.person("bob")).join(room, "phone")
    await stage.join("cy")
    await stage.leave("cy")
    await stage.restart()
    await stage.join("cy")
    assert summary(events) == [("MemberJoined", "cy"), ("MemberLeft", "cy")]

    await stage.leave("cy")
    monkeypatch.setattr(memory, "KEPT_DAYS", 0)
    await stage.join("cy")
    assert summary(events) == [("MemberLeft", "cy"), ("MemberJoined", "cy")]


async def test_someone_leaves_with_their_last_device_unless_they_are_soon_back(stage, events):
    first = stage.people["bob"]
    await (await stage.person("bob")).join(stage.room, "phone")
    await first.leave(stage.room)
    await stage.people["ann"].leave(stage.room)
    await stage.settle()
    [timer] = stage.adapter._memberships[stage.room].members._leaving.values()
    await stage.join("ann")
    assert timer.cancelled()
    assert events == []


async def test_kicks_and_bans(empty, events):
    await make_bot_moderator(empty, room := await empty.add_room())
    await empty.start_bot()
    await empty.people["mod"].administer(room, "nick='ann' role='none'")
    await empty.ban("bob")
    await empty.ban("eve")
    claim = "<item affiliation='outcast' jid='ann@localhost'/><invite to='backtalk@localhost'/>"
    await empty.people["mod"].send(f"<message to='{room}'><x xmlns='{MUC}#user'>{claim}</x></message>")
    await empty.settle()
    assert events[-2].user.id == "bob@localhost"
    assert summary(events) == [
        ("MemberLeft", "ann"),
        ("MemberLeft", "bob"),
        ("Banned", "bob"),
        ("Banned", "eve@localhost"),
    ]


async def test_typing_shows_and_ends(stage):
    async def has_stopped():
        return not await stage.is_typing()

    async with stage.adapter.typing(Channel(key=stage.key)):
        await until(stage.is_typing)
    await until(has_stopped)
    assert await stage.heard() == []


async def test_it_lists_the_rooms_that_it_got_into(empty):
    room = await empty.add_room()
    await empty.start_bot(wait=False, BACKTALK_XMPP_ROOMS=f"missing@rooms.localhost,{room}")
    assert [channel.id for channel in await empty.adapter.joined_channels()] == [room]
