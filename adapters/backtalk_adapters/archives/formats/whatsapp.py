"""WhatsApp's "Export chat", from Android or iOS. Its dates and notices follow the phone's language."""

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
from backtalk_adapters.archives.identity import RunningIds, Senders
from backtalk_adapters.archives.text import DIRECTION_MARKS, Text
from backtalk_adapters.archives.times import Times, day_comes_first
from backtalk_adapters.markup.names import UNKNOWN, plain_name, without_phone_numbers

_MARK = "\u200e"
"""iOS puts it before whatever WhatsApp wrote itself, and at the start of a line with an attachment."""
# `[date, time] ` on iOS, and `date, time - ` on Android.
_STAMP = re.compile(
    r"""[\ufeff\u200e\u200f\s]*+ (?P<bracket>\[)? [\u200e\u200f]?
        (?P<time> (?P<date>\d{1,4} (?:\u200f?[./-][ ]?\d{1,4}){2})
                  [^\d\]]{1,14} \d\d?(?:[:.]\d\d){1,2} [^\d\]:-]{0,20}? )
        (?(bracket)\]:?|\s[-–])\s""",
    re.VERBOSE,
)
# A notice may quote a group's subject, with a colon in it.
_SENDER = re.compile(r'(?P<name>(?:[^:"“„«\n]|["“„«][^:"“”»\n]*["“”»]){1,100}+):(?:\s|$)')
_IRC_NICK = re.compile(r"\s*(?:<\S+> |\*\*\* |-!- )")
_MENTION = re.compile(r"@\u2068~?([^\u2069\n]{0,100})\u2069|@\+?\d{7,}")
# Android's first line: `<Media omitted>` or `a.jpg (file attached)`. A caption may follow.
_ATTACHMENT = re.compile(
    r"(?:<[^<>\n]{3,60}>|.{1,200}(?:-WA\d{4}\.\w* \(.{1,30}\)"
    r"|\.\w{2,5} \([\w ]{0,15}(?:attach|adjunt|allegat|anexad|angehängt|bijgevoegd|joint|добавлен)\w*\)))$",
    re.MULTILINE,
)
_EDITED = re.compile(r" \u200e<[^<>\n]+>$| <[^<>\n]*(?:edit|bearbeitet|modifi|bewerkt|измен)[^<>\n]*>$")
_DELETED = re.compile(
    "(?:This message was deleted|You deleted this message|Se eliminó este mensaje|Eliminaste este mensaje"
    "|Diese Nachricht wurde gelöscht|Du hast diese Nachricht gelöscht|Ce message a été supprimé"
    "|Vous avez supprimé ce message|Mensagem apagada|Esta mensagem foi apagada|Você apagou esta mensagem"
    "|Questo messaggio è stato eliminato|Hai eliminato questo messaggio|Dit bericht is verwijderd"
    r"|Pesan ini (?:telah )?dihapus|Bu mesaj silindi|Данное сообщение удалено)\.?"
)
_NOT_TALK = re.compile(
    r"(?:null|Missed (?:group )?(?:voice|video) call|Waiting for this message.*|live location shared"
    r"|(?:image|video|audio|sticker|GIF|document|Contact card) omitted)\Z|POLL:\n|\w+: https://maps\.google\.com/"
)


def recognises(text: Text) -> bool:
    stamps = [_STAMP.match(line) for line in text.first_lines]
    bodies = [stamp.string[stamp.end() :] for stamp in stamps if stamp]
    return (
        any(map(_SENDER.match, bodies))
        and not any(map(_IRC_NICK.match, bodies))
        and (bool(stamps[0]) or 2 * len(bodies) > len(stamps))
    )


def archives(text: Text) -> Iterator[Archive]:
    text.head()  # So that a pipe has something to look ahead in.
    day_first, sure = _date_order(text)
    caveat = "WhatsApp's export marks no direct chats, and its times are taken to be in UTC."
    if not sure:
        order = "day/month" if day_first else "month/day"
        caveat += f" Nothing in {text.name} tells days from months, so its dates were read as {order}."
    yield Archive(lambda channel: _read(text, channel, Times(day_first=day_first)), caveat=caveat)


def _read(text: Text, channel: Channel, times: Times) -> Iterator[Item]:
    senders = Senders("whatsapp")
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
    for number, line in text.lines():
        if following := _STAMP.match(line):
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
    if _DELETED.fullmatch(said.translate(DIRECTION_MARKS)):
        return Skipped.DELETED
    if attached:  # What stands before the mark is a caption, or a document's name and size.
        said = said.partition(_MARK)[0]
        said = "" if said.endswith("• ") else said
    elif said.lstrip("\u200f").startswith(_MARK):
        return Skipped.SYSTEM
    if _NOT_TALK.match(said):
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
