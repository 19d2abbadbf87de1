"""IRC logs, as irssi, WeeChat, ZNC and the like write them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from backtalk.events import Channel, Message
from backtalk.text.cleaning import COLOUR_CODE
from backtalk_adapters.archives.archive import Archive, BrokenLineError, Item, Skipped
from backtalk_adapters.archives.identity import RunningIds, Senders
from backtalk_adapters.archives.text import Text
from backtalk_adapters.archives.times import Times
from backtalk_adapters.markup.names import without_phone_numbers

_LINE = re.compile(
    r"""\[? (?P<time> (?P<date>\d{1,4}[./-]\d\d?[./-]\d{1,4}[T ])?
                      (?P<hour>[01]?\d|2[0-3]) : (?P<minute>[0-5]\d) (?::(?P<second>[0-5]\d))?
                      (?:\.\d+)? (?:Z|[+-]\d\d:?\d\d)? ) \]?
        (?: \s+ <(?!--) \s*+ [~&@%+]? (?P<nick>[^\s>].*?)> (?:\s(?P<said>.*))?
          | \s+ (?P<action>\*)\s.*
          | \s+ (?P<event>\*\*\*|-!-|-->|<--|--|=!=|-[^\s-]\S*-)\s.*
          | (?<=\d\d:\d\d:\d\d) \t [~&@%+]?(?P<weechat_nick>[^\s:][^\t:]*) \t (?P<weechat_said>.*) )""",
    re.VERBOSE,
)
_NEW_DAY = re.compile(
    r"---\s(?:Log\sopened|Day\schanged)\s\S+\s(?P<month>\S+)\s+(?P<day>\d+)\s(?:\S+\s)?(?P<year>\d{4})"
)
_DAY_IN_PATH = re.compile(r"(?<!\d)((?:19|20)\d\d)[/_.-]?(\d\d)[/_.-]?(\d\d)(?!\d)[^/]*$")
_FORMATTING = re.compile(
    rf"{COLOUR_CODE.pattern}|\x03(?:\d\d?(?:,\d\d?)?)?|\x04(?:[0-9a-fA-F]{{6}})?|[\x02\x0f\x11\x16\x1d-\x1f]"
)
_BRIDGE = re.compile("bridge|relay|discord|gitter|matrix|slack|telegram", re.IGNORECASE)
_RELAYED = re.compile(r"(?:\[\w+\] )?<(?P<nick>[^<>]{1,60})> (?P<said>.*)")
_SERVICES = {"chanserv", "nickserv", "memoserv"}
_CLOCK_CHANGE = timedelta(hours=1)


def recognises(text: Text) -> bool:
    lines = list(map(_unformatted, text.first_lines))
    return 2 * sum(bool(_LINE.fullmatch(line) or line.startswith("--- Log ")) for line in lines) > len(lines)


def archives(text: Text) -> Iterator[Archive]:
    caveat = "IRC logs mark no bots, their times are taken to be in UTC, and a log with no date gives none."
    yield Archive(lambda channel: _read(text, channel), caveat=caveat)


def _read(text: Text, channel: Channel) -> Iterator[Item]:
    ids, senders, calendar = RunningIds(), Senders("irc"), _Calendar(text)

    def convert(row: str) -> Item:
        if not (line := _LINE.fullmatch(row)):
            calendar.notice(row)
            return Skipped.SYSTEM
        time = calendar.time_of(line)
        if isinstance(speech := _speech(line), Skipped):
            return speech
        nick, said = speech
        id = ids.next(without_phone_numbers(said), without_phone_numbers(nick), time)
        return Message(channel=channel, id=id, author=senders.of(nick, id), text=said, time=time)

    # IRC has no encoding, and servers cut long lines in mid-character.
    for first, rows in text.blocks(lenient=True):
        for number, row in enumerate(map(_unformatted, rows), first):
            try:
                if row:
                    yield convert(row)
            except ValueError as error:
                raise BrokenLineError(text.name, number, str(error)) from None
        yield None


def _unformatted(row: str) -> str:
    return _FORMATTING.sub("", row).strip()


def _speech(line: re.Match[str]) -> tuple[str, str] | Skipped:
    """Who spoke, and what they said."""
    if not (nick := line["nick"] or line["weechat_nick"]):
        return Skipped.ACTION if line["action"] else Skipped.SYSTEM
    if nick.lower() in _SERVICES:
        return Skipped.BOT
    if not (said := (line["said"] or line["weechat_said"] or "").strip()):
        return Skipped.NO_TEXT
    if "\ufffd" in said:
        return Skipped.GARBLED
    if _BRIDGE.search(nick) and (relayed := _RELAYED.fullmatch(said)):
        return relayed["nick"], relayed["said"]
    return nick, said


class _Calendar:
    """The day of a line that gives only the clock: from the file's name, or from irssi's notes."""

    def __init__(self, text: Text) -> None:
        self._times = Times(_times_in(text))
        self._latest: datetime | None = None
        if day := _DAY_IN_PATH.search(text.source.path.as_posix()):
            with suppress(ValueError):
                self._latest = datetime(int(day[1]), int(day[2]), int(day[3]), tzinfo=UTC)

    def notice(self, row: str) -> None:
        if day := _NEW_DAY.match(row):
            self._latest = self._times.read("{day} {month} {year}".format_map(day.groupdict()))

    def time_of(self, line: re.Match[str]) -> datetime | None:
        if line["date"]:
            return self._times.read(line["time"])
        if self._latest:
            hour, minute, second = (int(part or 0) for part in line.group("hour", "minute", "second"))
            time = self._latest.replace(hour=hour, minute=minute, second=second)
            self._latest = time + timedelta(days=1) if time < self._latest - _CLOCK_CHANGE else time
        return self._latest


def _times_in(text: Text) -> Iterator[str]:
    for _, row in text.again().lines():
        if line := _LINE.match(row):
            yield line["time"]
