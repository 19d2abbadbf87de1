"""WhatsApp's "Export chat", from Android or iOS. Its dates and notices follow the phone's language.

Other programs write logs of the same shape, `[date time] Name: text`, and those are read here too.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from backtalk.events import Channel, Message
from backtalk_adapters.archives.archive import (
    OVERSIZED,
    RECORD_LIMIT,
    Archive,
    BrokenLineError,
    Item,
    Skipped,
)
from backtalk_adapters.archives.formats.whatsapp_notices import notice_in
from backtalk_adapters.archives.identity import RunningIds, Senders
from backtalk_adapters.archives.text import DIRECTION_MARKS, Text
from backtalk_adapters.archives.times import Times, day_comes_first
from backtalk_adapters.markup.names import UNKNOWN, plain_name, without_phone_numbers

_MARK = "\u200e"
"""iOS puts it before whatever WhatsApp wrote itself, and at the start of a line with an attachment."""
_OPENING = r"[\ufeff\u200e\u200f\s]*+"
_DATE_AND_CLOCK = r"""(?P<date>\d{1,4} (?:\u200f?[./-][ ]?\d{1,4}){2}) [^\d\]]{1,14}
                      \d\d? (?: (?:[:.]\d\d){1,2} | \s?h\s?\d\d (?:\smin\s\d\d\ss)? )"""
# `[date, time] ` on iOS, and `date, time - ` on Android.
_STAMP = re.compile(
    rf"""{_OPENING} (?P<bracket>\[)? [\u200e\u200f]? (?P<time> {_DATE_AND_CLOCK} [^\d\]:-]{{0,20}}? )
         (?(bracket)\]:?|\s[-–])\s""",
    re.VERBOSE,
)
# `date time: `, in older exports.
_OLD_STAMP = re.compile(
    rf"{_OPENING} (?P<time> {_DATE_AND_CLOCK} (?i:\s?[ap]\.?\s?m\.?|\s(?:vor|nach)m\.)? ) :\s", re.VERBOSE
)
_COMMON_STAMP = re.compile(r"\[\d{4}-\d\d-\d\d[ ,T]+\d\d:")
"""Signal's and Twitch's logs open their lines so, as do iPhones in a few countries."""
# A notice may quote a group's subject, with a colon in it.
_SENDER = re.compile(r'(?P<name>(?:[^:"“„«\n]|["“„«][^:"“”»\n]*["“”»]){1,100}+):(?:\s|$)')
_IRC_NICK = re.compile(r"\s*(?:<[^<>]+> |\*\*\* |-!- )")
_MENTION = re.compile(r"@\u2068~?([^\u2069\n]{0,100})\u2069|@\+?\d{7,}")
# Android's first line: `<Media omitted>` or `a.jpg (file attached)`. A caption may follow.
_ATTACHMENT = re.compile(
    r"(?:<[^<>\n]{3,60}>|.{1,200}(?:-WA\d{4}\.\w* \(.{1,30}\)"
    r"|\.\w{2,5} \([\w ]{0,15}(?:attach|adjunt|allegat|anexad|angehängt|bijgevoegd|joint|добавлен)\w*\)))$",
    re.MULTILINE,
)
# `<This message was edited>` in any language: several words with a capital, or a word in another script.
_EDITED = re.compile(r"(?:^| )(?:\u200e<[^<>\n]+|<(?:[A-Z][^\W\d]* |[^\0-\x7f])[^<>\n\d=/@:]{2,60})>$")
_NOT_TALK = re.compile(
    r"(?:null|Waiting for this message.*|(?:image|video|audio|sticker|GIF|document|Contact card) omitted)\Z"
    r"|\w+ ?: https://maps\.google\.com/|POLL:\n"
)
# `POLL:`, a question, and lines such as `OPTION: tea (2 votes)`, in any language.
_POLL = re.compile(
    r"[^\n:：a-z]{2,20}[:：]\n(?:.*\n)+[^\n:：a-z]{2,20}[:：].*[(（][^()\n\d]{0,20}\d[^()\n]{0,20}[)）]"
)


def recognises(text: Text) -> bool:
    stamps = list(map(_stamp_in(text).match, text.first_lines))
    bodies = [stamp.string[stamp.end() :] for stamp in stamps if stamp]
    return (
        any(map(_SENDER.match, bodies))
        and not any(map(_IRC_NICK.match, bodies))
        and (bool(stamps[0]) or 2 * len(bodies) > len(stamps))
    )


def archives(text: Text) -> Iterator[Archive]:
    text.head()  # So that a pipe has something to look ahead in.
    day_first, sure = _date_order(text)
    is_whatsapp = _MARK in text.opening or not any(map(_COMMON_STAMP.match, text.first_lines))
    kind, platform = ("WhatsApp's export", "whatsapp") if is_whatsapp else ("This kind of log", "log")
    caveat = f"{kind} marks no direct chats, and its times are taken to be in UTC."
    if not sure:
        order = "day/month" if day_first else "month/day"
        caveat += f" Nothing in {text.name} tells days from months, so its dates were read as {order}."
    times = Times(day_first=day_first)
    yield Archive(lambda channel: _read(text, channel, times, Senders(platform)), caveat=caveat)


def _stamp_in(text: Text) -> re.Pattern[str]:
    """The kind of stamp that most of a file's messages have. One of the other kind is only quoted."""
    return max(_STAMP, _OLD_STAMP, key=lambda stamp: sum(map(bool, map(stamp.match, text.first_lines))))


def _read(text: Text, channel: Channel, times: Times, senders: Senders) -> Iterator[Item]:
    # Ids owe nothing to names or to how a date is understood, since a later export may differ in both.
    ids_at = lru_cache(maxsize=256)(lambda digits: RunningIds())
    for number, stamp, body in _entries(text):
        sender = _SENDER.match(body)
        said = _own_words(body[sender.end() :], stamp.string.startswith(_MARK)) if sender else Skipped.SYSTEM
        if not sender or isinstance(said, Skipped):
            yield Skipped(said)
            continue
        try:
            time = times.read(stamp["time"])
        except ValueError as error:
            raise BrokenLineError(text.name, number, str(error)) from None
        when = f"{stamp['date']} {time:%X}"
        id = ids_at(when).next(without_phone_numbers(said), when)
        name = " ".join(sender["name"].translate(DIRECTION_MARKS).removeprefix("~").split())
        yield Message(channel=channel, id=id, author=senders.of(name, id), text=said, time=time)


def _entries(text: Text) -> Iterator[tuple[int, re.Match[str], str]]:
    """Each stamp, with its line's number and everything up to the next stamp."""
    start, stamp, lines, length = 0, None, list[str](), 0
    stamp_of = _stamp_in(text).match
    for number, line in text.lines():
        if following := stamp_of(line):
            if stamp:
                yield start, stamp, "\n".join(lines)
            start, stamp, lines, length = number, following, [line[following.end() :].rstrip()], 0
        elif stamp and line.strip():
            lines.append(line.rstrip())
            if (length := length + len(line)) > RECORD_LIMIT:
                raise BrokenLineError(text.name, start, OVERSIZED)
    if stamp:
        yield start, stamp, "\n".join(lines)


def _own_words(said: str, attached: bool) -> str | Skipped:
    said = said.strip()
    if notice := notice_in(said):
        return notice
    if attached:  # What stands before the mark is a caption, or a document's name and size.
        said = said.partition(_MARK)[0]
        said = "" if said.endswith("• ") else said
    elif said.lstrip("\u200f").startswith(_MARK):
        return Skipped.SYSTEM
    if _NOT_TALK.match(said) or _POLL.fullmatch(said):
        return Skipped.NO_TEXT
    if attachment := _ATTACHMENT.match(said):
        said = said[attachment.end() :]
    said = _MENTION.sub(lambda mention: plain_name(mention[1] or UNKNOWN), _EDITED.sub("", said))
    return said.strip() or Skipped.NO_TEXT


def _date_order(text: Text) -> tuple[bool, bool]:
    """Whether days stand before months, and whether the file proves it."""
    dates: dict[str, None] = {}
    with suppress(BrokenLineError):  # Reading will come to it, and report it in its turn.
        for _, stamp, _ in _entries(text.again()):
            date = stamp["date"].translate(DIRECTION_MARKS)
            if date[:3].isdecimal() or (order := day_comes_first(date)) is not None:
                return date[:3].isdecimal() or bool(order), True
            dates[date] = None
    parts = [[int(part) for part in re.findall(r"\d+", date)] for date in dates]
    as_day_first = [(year, second, first) for first, second, year in parts]
    as_month_first = [(year, first, second) for first, second, year in parts]
    rising = [days == sorted(days) for days in (as_day_first, as_month_first)]
    if rising[0] != rising[1] or as_day_first == as_month_first:
        return rising[0], True
    # The countries that put the month first mostly write it with no leading zero.
    return not any(re.match(r"(\d+/)?\d/", date) for date in dates), False
