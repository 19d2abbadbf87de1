"""The last few lines of each channel. They are held in memory alone, and briefly."""

from collections import OrderedDict, deque
from collections.abc import Container
from typing import NamedTuple

from backtalk.clock import Clock
from backtalk.events import Channel, Message
from backtalk.room import Room
from backtalk.text.cleaning import LONGEST_MESSAGE

LINES = 8
KEPT_SECONDS = 15 * 60
MOST_CHANNELS = 10_000


class Line(NamedTuple):
    heard: float
    revision: str
    """Every erasure gives a room a new one, so no line outlives an erasure."""
    message: Message


class Conversations:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._lines: OrderedDict[str, deque[Line]] = OrderedDict()
        """By channel key, the quietest first. A channel's threads share its lines."""

    def hear(self, room: Room, message: Message) -> None:
        channel = message.channel
        is_a_line = 0 < len(message.text) <= LONGEST_MESSAGE
        if message.replayed or message.author.bot or channel.direct or not is_a_line:
            return
        lines = self._lines.pop(channel.key, None) or deque(maxlen=LINES)
        lines.append(Line(self._clock.time(), room.entry.rules.revision, message))
        self._lines[channel.key] = lines
        if len(self._lines) > MOST_CHANNELS:
            self._lines.popitem(last=False)

    def drop(self, channel: Channel, ids: Container[str]) -> None:
        lines = self._lines.get(channel.key, deque())
        for line in [line for line in lines if line.message.id in ids]:
            lines.remove(line)

    def lines(self, room: Room, thread: str) -> list[Message]:
        since, revision = self._clock.time() - KEPT_SECONDS, room.entry.rules.revision
        return [
            line.message
            for line in self._lines.get(room.channel.key, ())
            if line.heard >= since and (line.revision, line.message.channel.thread) == (revision, thread)
        ]

    def expire(self) -> None:
        """Drop every line that is past its time, in busy channels too."""
        since = self._clock.time() - KEPT_SECONDS
        for key in [key for key, lines in self._lines.items() if not lines or lines[0].heard < since]:
            lines = self._lines[key]
            while lines and lines[0].heard < since:
                lines.popleft()
            if not lines:
                del self._lines[key]
