"""What each reader makes of a well-formed file."""

import json
from datetime import UTC, datetime

import pytest

from backtalk.errors import BacktalkError
from backtalk.events import Channel, Message, User
from backtalk_adapters.archives.archive import Skipped
from backtalk_adapters.archives.recognise import DOCUMENT_FORMATS, LINE_FORMATS, TABLE_FORMATS, reader_of
from backtalk_adapters.archives.sources import find_sources
from backtalk_adapters.archives.text import Text
from tests.adapters.archives import samples
from tests.adapters.archives.samples import discord_post, matrix_event, messages, skipped, texts, tweet

WHEN = datetime(2024, 3, 25, 11, 30, tzinfo=UTC)


def test_json_lines_keeps_every_exported_field_and_ignores_others(save):
    fields = {"id": 900000000000000001, "author": 7, "name": "Ada", "time": "2024-03-25T11:30:00Z"}
    fields |= {"edited": "2024-03-25T12:30+01:00", "thread": "t", "edit_ids": ["$e"], "channel": "discord:1"}
    assert messages(save(samples.json_lines(fields | {"text": "one\u2028line", "messages": []}))) == [
        Message(
            channel=Channel(key="console:main", thread="t"),
            id="900000000000000001",
            author=User(id="7", name="Ada"),
            text="one\u2028line",
            time=WHEN,
            edited=WHEN,
            edit_ids=("$e",),
        )
    ]


def test_json_lines_needs_only_text(save):
    path = save('{"text": "hi", "id": null, "author": null}\n\n{"text": null}\n\ufeff{"text": "there"}')
    assert [(one.text, one.author.id, one.time) for one in messages(path)] == [
        ("hi", "", None),
        ("there", "", None),
    ]
    assert skipped(path) == [Skipped.NO_TEXT]


def test_a_long_line_of_text_is_split_at_sentence_ends_and_loses_nothing(save):
    line = " ".join(f"Sentence number {number} is here." for number in range(50_000))
    parts = texts(save(line))
    assert " ".join(parts) == line
    assert all(len(part) <= 4000 and part.endswith(".") for part in parts)


def test_discord_json(save):
    path = save(
        samples.discord_json(
            discord_post(
                1,
                "@Bo Peep and <@8> like :cat: <:cat:5> :dog:",
                type="Reply",
                reference={"messageId": "99"},
                timestampEdited="2024-03-25T11:30:00+00:00",
                mentions=[{"id": "9", "name": "b", "nickname": "Bo"}, {"id": "8", "nickname": "Bo Peep"}],
                inlineEmojis=[{"id": "5", "name": "cat", "isAnimated": True}, {"id": "", "name": "dog"}],
            ),
            discord_post(2, "Pinned a message.", type="ChannelPinnedMessage"),
            discord_post(3, "boosted", type="8"),
            discord_post(4, "beep", author={"id": "2", "name": "robot", "isBot": True}),
            discord_post(5, "", forwardedMessage={"content": "someone else's words"}),
        )
    )
    assert messages(path) == [
        Message(
            channel=Channel(key="discord:20", name="tea", server="1"),
            id="1",
            author=User(id="7", name="Ada B"),
            text="Bo Peep and Bo Peep like <a:cat:5> <:cat:5> :dog:",
            time=WHEN.replace(microsecond=730_000),
            reply_to="99",
            edited=WHEN,
        )
    ]
    assert skipped(path) == [Skipped.SYSTEM, Skipped.SYSTEM, Skipped.BOT, Skipped.NO_TEXT]


@pytest.mark.parametrize(
    ("kind", "places"),
    [
        ("GuildPublicThread", [("discord:10", "20")]),
        ("GuildPrivateThread", [("discord:20", "")]),
        ("DirectTextChat", []),
        ("DirectGroupTextChat", []),
    ],
)
def test_discord_threads_and_direct_messages(save, kind, places):
    path = save(samples.discord_json(discord_post(1, "hi"), type=kind))
    assert [(one.channel.key, one.channel.thread) for one in messages(path)] == places


def test_discord_csv(save):
    date = "2024-03-25T18:30:00.0000000+07:00"
    rows = [(date, 'say ""hi"",\n<@1>'), (date, "Joined the server."), (date, "")]
    path = save(samples.discord_csv(*rows), "Garden - Talk - tea [20] (after 2024-01-01) [part 2].csv")
    [message] = messages(path)
    assert (message.channel.key, message.channel.name) == ("discord:20", "tea")
    assert (message.author, message.time) == (User(id="700000000000000007", name="ada"), WHEN)
    assert message.text == 'say "hi",\nsomeone'
    assert skipped(path) == [Skipped.SYSTEM, Skipped.NO_TEXT]
    assert skipped(save(path.read_text(), "Direct Messages - Bo [21].csv")) == [Skipped.DIRECT] * 3


def test_element(save):
    edit = {
        "event_id": "$edit",
        "sender": "@ada:example.org",
        "origin_server_ts": 1711366200000,
        "content": {"m.new_content": {"msgtype": "m.text", "body": "dogs"}},
    }
    thread = {"rel_type": "m.thread", "event_id": "$1", "m.in_reply_to": {"event_id": "$1"}}
    path = save(
        samples.element_json(
            matrix_event(0, type="m.room.member", content={"membership": "join", "displayname": "Ada"}),
            matrix_event(1, "cats", unsigned={"m.relations": {"m.replace": edit}}),
            matrix_event(2, "owls", unsigned={"m.relations": {"m.replace": edit | {"sender": "@eve:x"}}}),
            matrix_event(3, content={"msgtype": "m.text", "body": "> <@a:x> a\n\nb", "m.relates_to": thread}),
            matrix_event(4, content={"msgtype": "m.notice", "body": "beep"}),
            matrix_event(5, content={"msgtype": "m.bad.encrypted", "body": "** Unable to decrypt **"}),
            matrix_event(6, content={}),
            matrix_event(7, content={"msgtype": "m.image", "body": "cat.png"}),
        )
    )
    edited, forged, reply = messages(path)
    assert edited == Message(
        channel=Channel(key="matrix:!tea:example.org", name="Tea"),
        id="$1",
        author=User(id="@ada:example.org", name="Ada"),
        text="dogs",
        time=WHEN,
        edited=WHEN,
        edit_ids=("$edit",),
    )
    assert (forged.text, forged.edit_ids) == ("owls", ())
    assert (reply.text, reply.channel.thread, reply.reply_to) == ("b", "$1", "$1")
    assert skipped(path) == [Skipped.SYSTEM, Skipped.BOT, Skipped.ENCRYPTED, Skipped.DELETED, Skipped.NO_TEXT]


def test_an_edit_that_element_did_not_decrypt_takes_its_message_out(save):
    edit = matrix_event(2, type="m.room.encrypted", content={"ciphertext": "AwgA"})
    path = save(
        samples.element_json(matrix_event(1, "before", unsigned={"m.relations": {"m.replace": edit}}))
    )
    assert (texts(path), skipped(path)) == ([], [Skipped.UNREADABLE_EDIT])


@pytest.mark.parametrize("name", ["discord json", "discord csv"])
def test_flattened_mentions_read_as_live_ones_do(save, name):
    flat = (
        "@Unknown and @deleted-role left #deleted-channel for #Tea Room [voice] with @Mods, a@b and @everyone"
    )
    live = "someone and someone left #somewhere for #Tea Room with Mods, a@b and @everyone"
    assert texts(save(samples.FORMATS[name]([flat]))) == [live]


def test_long_posts_of_the_same_second_keep_their_own_text(save):
    wholes = ["1. cats & dogs, and more", "2. owls, and more", "3. " + "hens " * 60 + "and more"]
    notes = [{"noteTweet": {"createdAt": "2024-03-25T11:30:00Z", "core": {"text": one}}} for one in wholes]
    save(samples.twitter_js(*notes, kind="note_tweet"), "note-tweet.js")
    cut = ["@bo 1. cats &amp; dogs… https://t.co/a", "2. owls…", wholes[2][:250] + " https://t.co/b", "well…"]
    entries = (tweet(number, one, in_reply_to_status_id_str="9") for number, one in enumerate(cut))
    path = save(samples.twitter_js(*entries), "tweets.js")
    assert [(one.text, one.reply_to) for one in messages(path)] == [(one, "9") for one in [*wholes, "well…"]]


def test_a_second_room_in_one_element_file_is_not_mixed_in(save):
    path = save(samples.element_json(matrix_event(1, "a"), matrix_event(2, "b", room_id="!other:x")))
    with pytest.raises(BacktalkError, match="belongs to another room"):
        messages(path)


def test_twitter(save):
    entities = {
        "urls": [{"url": "https://t.co/a", "expanded_url": "https://example.org/?a&copy"}],
        "media": [{"url": "https://t.co/ab"}],
    }
    versions = {"initial": {"editTweetIds": ["3", "4"]}}
    save(samples.twitter_js({"account": {"accountId": "7", "username": "ada"}}, kind="account"), "account.js")
    long_post = {"noteTweet": {"createdAt": "2024-03-25T11:30:00.000Z", "core": {"text": "a long story"}}}
    save(samples.twitter_js(long_post, kind="note_tweet"), "note-tweet.js")
    path = save(
        samples.twitter_js(
            tweet(1, "@bo @cy tea &amp;lt; @di https://t.co/a https://t.co/ab", entities=entities),
            tweet(2, "RT @bo: not mine", retweeted=False),
            tweet(3, "frist", edit_info=versions),
            tweet(4, "first", edit_info=versions),
            tweet(5, "gone", deleted_at="Mon Mar 25 11:31:00 +0000 2024"),
            tweet(6, "a long…")["tweet"],
        ),
        "tweets.js",
    )
    assert texts(path) == ["tea &lt; di https://example.org/?a&copy", "first", "a long story"]
    assert {(one.author, one.time) for one in messages(path)} == {(User(id="7", name="ada"), WHEN)}
    assert skipped(path) == [Skipped.RETWEET, Skipped.OTHER_VERSION, Skipped.DELETED]


@pytest.mark.parametrize("data", [[{"message": "hi <@1>"}, {"message": ""}], {"messages": ["hi <@1>", ""]}])
def test_markov_discord(save, data):
    assert texts(save(json.dumps(data))) == ["hi someone"]


@pytest.mark.parametrize("name", samples.FORMATS)
def test_ids_survive_growth_and_tell_repeats_apart(save, name):
    def ids(*said):
        return [message.id for message in messages(save(samples.FORMATS[name](said)))]

    assert ids() == []
    assert ids("caf\u00e9") == ids("cafe\u0301")
    assert len(set(ids("ha", "ha", "ho", "ha"))) == 4
    assert ids("ha", "ha", "ho", "ha")[:2] == ids("ha", "ha")


@pytest.mark.parametrize(
    ("name", "ids"),
    [
        ("plain", ["05520cb1dc2c0653", "09a4a1121ebc78c0"]),
        ("json lines", ["05520cb1dc2c0653", "09a4a1121ebc78c0"]),
        ("discord json", ["0", "1"]),
        ("discord csv", ["c4c866dc6f674166", "ceadce8ff01c828c"]),
        ("element", ["$0", "$1"]),
        ("twitter", ["0", "1"]),
        ("markov-discord", ["05520cb1dc2c0653", "09a4a1121ebc78c0"]),
    ],
)
def test_ids_are_those_of_the_first_release(save, name, ids):
    assert [message.id for message in messages(save(samples.FORMATS[name](["call 555 0100", "ha"])))] == ids


@pytest.mark.parametrize("name", samples.FORMATS)
def test_one_reader_at_most_recognises_a_file(save, name):
    [source] = find_sources(save(samples.FORMATS[name](["Topic: tea", "ha"])))
    text = Text(source)
    claims = [
        format
        for format in {*DOCUMENT_FORMATS, *LINE_FORMATS, *TABLE_FORMATS}
        if reader_of(format).recognises(text)
    ]
    assert len(claims) == (name != "plain")


def test_timed_records_without_ids_agree_across_overlapping_files(save):
    def ids(*days):
        rows = [(f"2024-03-0{day}T00:00Z", "ha") for day in days]
        return [message.id for message in messages(save(samples.discord_csv(*rows)))]

    assert ids(1, 2, 2, 3)[1:] == ids(2, 2, 3, 4)[:3]
    assert len(set(ids(1, 2, 1, 2))) == 4
