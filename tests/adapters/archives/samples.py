"""Small made-up exports in each format, and a way to read them."""

import json

from backtalk.events import Channel, Message
from backtalk_adapters.archives.archive import Skipped
from backtalk_adapters.archives.contents import contents_of
from backtalk_adapters.archives.recognise import recognise
from backtalk_adapters.archives.text import Text


def items(path):
    for source in contents_of(path).sources:
        text = Text(source)
        for archive in recognise(text).archives(text):
            yield from filter(None, archive.read(archive.channel or Channel(key="console:main")))


def messages(path):
    return [item for item in items(path) if isinstance(item, Message)]


def texts(path):
    return [message.text for message in messages(path)]


def skipped(path):
    return [item for item in items(path) if isinstance(item, Skipped)]


def said_by(path):
    return [(message.author.name, message.text) for message in messages(path)]


def json_lines(*records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def discord_post(number, content, **fields):
    return {
        "id": str(number),
        "type": "Default",
        "timestamp": "2024-03-25T12:30:00.73+01:00",
        "timestampEdited": None,
        "content": content,
        "author": {"id": "7", "name": "ada", "nickname": "Ada B", "isBot": False},
        "mentions": [],
    } | fields


def discord_json(*posts, **channel):
    place = {"id": "20", "type": "GuildTextChat", "categoryId": "10", "category": "Talk", "name": "tea"}
    export = {"guild": {"id": "1", "name": "Garden"}, "channel": place | channel, "messages": posts}
    return json.dumps(export | {"messageCount": len(posts)}, indent=2, ensure_ascii=False)


def discord_csv(*rows):
    """Each row is a date and a content."""
    lines = (f'"700000000000000007","ada#1234","{date}","{content}","",""\n' for date, content in rows)
    return "AuthorID,Author,Date,Content,Attachments,Reactions\n" + "".join(lines)


def matrix_event(number, body="", **fields):
    return {
        "type": "m.room.message",
        "sender": "@ada:example.org",
        "event_id": f"${number}",
        "room_id": "!tea:example.org",
        "origin_server_ts": 1711366200000,
        "content": {"msgtype": "m.text", "body": body},
    } | fields


def element_json(*events):
    export = {"room_name": "Tea", "export_date": "25/03/2024", "messages": events}
    return json.dumps(export, indent=2, ensure_ascii=False)


def tweet(number, text, **fields):
    created = "Mon Mar 25 11:30:00 +0000 2024"
    return {"tweet": {"id_str": str(number), "full_text": text, "created_at": created} | fields}


def twitter_js(*entries, kind="tweets"):
    return f"window.YTD.{kind}.part0 = " + json.dumps(entries, indent=2, ensure_ascii=False)


def telegram_post(number, text, **fields):
    when = {"date": "2024-03-25T12:30:00", "date_unixtime": "1711366200"}
    return {"id": number, "type": "message", **when, "from": "Ada", "from_id": "user7", "text": text} | fields


def telegram_chat(*posts, **fields):
    return {"name": "Tea", "type": "public_supergroup", "id": 20} | fields | {"messages": posts}


def slack_post(number, text, **fields):
    return {"type": "message", "user": "U7", "text": text, "ts": f"1711366200.{number:06}"} | fields


EVERYONE = "https://www.w3.org/ns/activitystreams#Public"


def toot(number, content, **fields):
    post = {"id": f"https://example.org/{number}", "published": "2024-03-25T11:30:00Z", "to": [EVERYONE]}
    post |= {"content": f"<p>{content}</p>", "summary": None, "inReplyTo": None} | fields
    return {"type": "Create", "actor": "https://example.org/users/ada", "object": post}


def outbox(*activities):
    return json.dumps({"type": "OrderedCollection", "orderedItems": activities}, ensure_ascii=False)


def package_json(*said):
    rows = [{"ID": id, "Timestamp": "2024-03-25 11:30:00", "Contents": one} for id, one in enumerate(said)]
    return json.dumps(rows, ensure_ascii=False)


def indented(value):
    return json.dumps(value, indent=1, ensure_ascii=False)


def subtitles(*cues):
    return "".join(f"{at + 1}\n00:00:01,000 --> 00:00:02,000\n{cue}\n\n" for at, cue in enumerate(cues))


def _each(line, said):
    return "".join(line.format(number=number, text=text) + "\n" for number, text in enumerate(said))


# Each writes a file in which the given things were said.
FORMATS = {
    "plain": lambda said: "".join(f"{text}\n" for text in said),
    "json lines": lambda said: json_lines(*({"text": text} for text in said)),
    "discord json": lambda said: discord_json(*(discord_post(*post) for post in enumerate(said))),
    "discord csv": lambda said: discord_csv(*(("2024-03-25T11:30:00Z", text) for text in said)),
    "element": lambda said: element_json(*(matrix_event(*event) for event in enumerate(said))),
    "twitter": lambda said: twitter_js(*(tweet(*entry) for entry in enumerate(said))),
    "markov-discord": lambda said: json.dumps([{"message": one} for one in said], ensure_ascii=False),
    "whatsapp ios": lambda said: _each("[25/03/24, 11:30:00] Ada: {text}", said),
    "whatsapp android": lambda said: _each("3/25/24, 11:30 AM - Ada: {text}", said),
    "irssi": lambda said: _each("11:30 < ada> {text}", said),
    "znc": lambda said: _each("[11:30:00] <ada> {text}", said),
    "weechat": lambda said: _each("2024-03-25 11:30:00\t@ada\t{text}", said),
    "telegram": lambda said: indented(telegram_chat(*(telegram_post(*post) for post in enumerate(said)))),
    "telegram account": lambda said: indented(
        {"chats": {"list": [telegram_chat(*(telegram_post(*post) for post in enumerate(said)))]}}
    ),
    "slack": lambda said: indented([slack_post(*post) for post in enumerate(said)]),
    "mastodon": lambda said: outbox(*(toot(*post) for post in enumerate(said))),
    "discord package": lambda said: package_json(*said),
    "discord package csv": lambda said: "ID,Timestamp,Contents\n" + _each("{number},2024-03-25,{text}", said),
    "twitter csv": lambda said: "tweet_id,timestamp,text\n" + _each("{number},2024-03-25,{text}", said),
    "srt": lambda said: subtitles(*(f"- {text}" for text in said)),
    "webvtt": lambda said: "WEBVTT\n\n" + _each("00:01.000 --> 00:02.000\n- {text}\n", said),
}
