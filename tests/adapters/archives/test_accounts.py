"""Exports of a whole account or workspace, which hold private talk too. All of them are made up."""

import json
from datetime import UTC, datetime

import pytest

from backtalk.events import Channel, Message, User
from backtalk_adapters.archives.archive import Skipped
from tests.adapters.archives import samples
from tests.adapters.archives.samples import (
    indented,
    messages,
    skipped,
    slack_post,
    telegram_chat,
    telegram_post,
    texts,
    toot,
)

WHEN = datetime(2024, 3, 25, 11, 30, tzinfo=UTC)


def test_telegram(save):
    marked = {"mention": "@bo", "phone": "+15550100199", "spoiler": "a <b>", "blockquote": "old"}
    parts = ["ask ", *({"type": kind, "text": text} for kind, text in marked.items()), "two\nlines"]
    chat = telegram_chat(
        telegram_post(1, "", type="service"),
        telegram_post(
            2, parts, reply_to_message_id=1, edited_unixtime="1711366200", **{"from": "+1 555 0100"}
        ),
        telegram_post(3, "not mine", forwarded_from=None),
        telegram_post(4, [{"type": "bot_command", "text": "/start"}]),
        telegram_post(5, "", photo="a.jpg"),
        name="Tea +1 555 010 0199",
    )
    path = save(indented(chat))
    assert messages(path) == [
        Message(
            channel=Channel(key="telegram:20", name="Tea"),
            id="20/2",
            author=User(id="telegram:user7"),
            text="ask bo||a <b>||\n> old\ntwo\nlines",
            time=WHEN,
            edited=WHEN,
            reply_to="20/1",
        )
    ]
    assert skipped(path) == [Skipped.SYSTEM, Skipped.FORWARDED, Skipped.COMMAND, Skipped.NO_TEXT]


@pytest.mark.parametrize("write", [indented, json.dumps])
def test_of_a_telegram_account_only_public_chats_are_read(save, write):
    kinds = ["saved_messages", "personal_chat", "private_group", "public_supergroup", "bot_chat"]
    chats = [telegram_chat(telegram_post(1, kind), type=kind, id=id) for id, kind in enumerate(kinds)]
    account = {
        "about": "Here is the data you requested.",
        "contacts": {"about": "", "list": [{"phone_number": "+1 555 010 0199"}] * 50_000},
        "chats": {"about": "", "list": chats},
        "left_chats": {"list": [telegram_chat(telegram_post(1, "left"), id=9)]},
    }
    path = save(write(account))
    assert [(one.channel.key, one.text) for one in messages(path)] == [
        ("telegram:3", "public_supergroup"),
        ("telegram:9", "left"),
    ]
    assert skipped(path) == [Skipped.PRIVATE] * 4


def test_a_personal_telegram_chat_is_read_only_when_it_is_named(save):
    path = save(indented(telegram_chat(telegram_post(1, "hi"), type="personal_chat")), "all/result.json")
    assert (texts(path), texts(path.parent)) == (["hi"], [])


@pytest.mark.parametrize("name", ["telegram", "telegram account"])
def test_a_telegram_chat_may_be_described_after_its_messages(save, name):
    clean = samples.FORMATS[name](["word" * 875] * 400)
    turned = json.dumps(json.loads(clean, object_pairs_hook=lambda pairs: dict(reversed(pairs))))
    assert messages(save(turned)) == messages(save(clean))
    assert messages(save(turned, "all/result.json").parent) == messages(save(clean))


def test_a_telegram_chat_that_turns_out_to_be_private_is_not_read(save):
    chats = [
        telegram_chat(telegram_post(1, "first"), id=1),
        {"messages": [telegram_post(1, "secret")], "id": 2, "type": "personal_chat"},
        {"messages": [telegram_post(1, "last")], "id": "3", "type": "public_channel"},
    ]
    found = messages(save(indented({"chats": {"list": chats}})))
    assert [(one.channel.key, one.id) for one in found] == [("telegram:1", "1/1"), ("telegram:3", "3/1")]


def test_slack(bundle):
    users = [{"id": "U7", "name": "ada", "profile": {"display_name": "Ada"}}, {"id": "U9", "is_bot": True}]
    said = "<@U7> &amp; <@U8> in <#C1|thé> <!here> <https://example.org|see> <tel:5550100199|555 010 0199>"
    day = [
        slack_post(0, said, thread_ts="1711366100.000000", edited={"ts": "1711366200.000000"}),
        slack_post(1, "<@U7> has joined the channel", subtype="channel_join"),
        slack_post(2, "beep", user="U9"),
        slack_post(3, "This message was deleted.", subtype="tombstone"),
    ]
    files = {"users.json": users, "channels.json": [{"id": "C1", "name": "thé"}], "thé/2024-03-25.json": day}
    files |= {f"{folder}/2024-03-25.json": [slack_post(0, "secret")] for folder in ("D0123ABCDE", "board")}
    path = bundle({name: indented(value) for name, value in files.items()} | {"__uploads/a.txt": "secret"})
    assert messages(path) == [
        Message(
            channel=Channel(key="slack:C1", name="thé"),
            id="C1/1711366200.000000",
            author=User(id="U7", name="Ada"),
            text="Ada & someone in #thé @here see ",
            time=WHEN,
            edited=WHEN,
            reply_to="C1/1711366100.000000",
        )
    ]
    assert skipped(path) == [Skipped.PRIVATE, Skipped.PRIVATE, Skipped.SYSTEM, Skipped.BOT, Skipped.DELETED]


def test_mastodon(save):
    mention = '<span class="h-card"><a href="https://example.org/@bo">@<span>bo</span></a></span>'
    followers = ["https://example.org/users/ada/followers"]
    export = samples.outbox(
        toot(1, f"{mention} it&#39;s</p><p>for @cy@example.org", inReplyTo="https://example.org/0"),
        toot(2, "unlisted", to=followers, cc=[samples.EVERYONE]),
        toot(3, "secret", to=followers),
        toot(4, "secret", to=["https://example.org/users/bo"]),
        toot(5, "the butler did it", summary="Spoilers"),
        {"type": "Announce", "to": [samples.EVERYONE], "object": "https://example.org/9"},
    )
    # Some versions write an empty list first.
    path = save(export.replace('"orderedItems"', '"orderedItems": [], "orderedItems"'))
    assert [(one.author.name, one.text, one.time, one.reply_to) for one in messages(path)] == [
        ("ada", "it's\nfor cy", WHEN, "https://example.org/0"),
        ("ada", "unlisted", WHEN, ""),
    ]
    assert skipped(path) == [Skipped.PRIVATE, Skipped.PRIVATE, Skipped.CONTENT_WARNING, Skipped.BOOST]


@pytest.mark.parametrize(
    ("name", "file", "kinds"),
    [
        ("discord package", "messages.json", ["GUILD_TEXT", "DM", "GROUP_DM", "PRIVATE_THREAD"]),
        ("discord package csv", "messages.csv", [0, 1, 3, 12]),
    ],
)
@pytest.mark.parametrize("account", ["Account", "アカウント"])
def test_discords_own_package(bundle, name, file, kinds, account):
    files = {
        "README.txt": "Your data",
        f"{account}/user.json": json.dumps({"id": "7", "username": "ada", "phone": "+15550100199"}),
        "Activity/events.json": '{"event_type": "search", "text": "secret"}',
    }
    for id, kind in enumerate(kinds):
        place = {"id": str(id), "type": kind, "name": "tea", "guild": {"id": "1"}}
        files[f"Messages/c{id}/channel.json"] = json.dumps(place)
        files[f"Messages/c{id}/{file}"] = samples.FORMATS[name](["hi <@8>"])
    path = bundle(files)
    assert [(one.channel, one.id, one.author, one.text) for one in messages(path)] == [
        (Channel(key="discord:0", name="tea", server="1"), "0", User(id="7", name="ada"), "hi someone")
    ]
    assert skipped(path) == [Skipped.DIRECT, Skipped.DIRECT, Skipped.PRIVATE]


def test_twitters_old_archive(bundle):
    table = (
        "tweet_id,in_reply_to_status_id,retweeted_status_id,timestamp,text,expanded_urls\n"
        '2,1,,2024-03-25 11:30:00 +0000,"@bo tea &amp; cake",http://example.org/a,http://example.org/b\n'
        "3,,9,2024-03-25 11:30:00 +0000,not mine\n"
    )
    details = 'var user_details =  {\n "screen_name" : "ada",\n "id" : "7"\n}'
    path = bundle({"tweets.csv": table, "README.txt": "Your archive", "data/js/user_details.js": details})
    assert [(one.id, one.author, one.text, one.time, one.reply_to) for one in messages(path)] == [
        ("2", User(id="7", name="ada"), "tea & cake", WHEN, "1")
    ]
    assert skipped(path) == [Skipped.RETWEET]
