"""A learned message as it is stored.

A record is its folded words, a zero byte, and a MessagePack list of everything else. The chain's states
are read from those stored words, so unlearning never depends on the tokenizer or on Unicode's tables.
"""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from itertools import compress, count
from typing import NamedTuple, Self

import msgpack

from backtalk.events import Channel, Message, User
from backtalk.text.tokens import LINE, fold_words, split

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
GAP_END = "\x01"
SPACE_GAP = "\x02"  # Stands for the commonest gap, one space, and its end.
SPELLED_OUT = " " + GAP_END
MOST_EDIT_IDS = 100  # Deleting an earlier edit than these would change nothing.

Wording = tuple[bytes, str, str]
"""A record's `words`, `gaps` and `spellings`."""

_pack = msgpack.Packer().pack


def milliseconds(time: datetime) -> int:
    return round(time.timestamp() * 1000)


def moment(milliseconds: float) -> datetime:
    return EPOCH + timedelta(milliseconds=milliseconds)


def spaced(words: Iterable[bytes]) -> bytes:
    """Words as a record holds them, ready to be searched for."""
    return b" %b " % b" ".join(words)


def wording_of(text: str) -> Wording:
    words, gaps = split(LINE + text)
    folded = fold_words(words)
    spellings = ""
    if folded != " ".join(words):
        pairs = zip(words, folded.split(" "), strict=True)
        spellings = " ".join(["" if word == plain else word for word, plain in pairs]).rstrip(" ")
    return (
        f"{folded} ".encode(),
        GAP_END.join(gaps[1:]).replace(SPELLED_OUT, SPACE_GAP).rstrip(SPACE_GAP),
        spellings,
    )


def weight_of(words: bytes) -> int:
    """The work of storing some words, by which writes are sized: 1 for each, and 1 for each 8 bytes."""
    return words.count(b" ") + len(words) // 8


class Record(NamedTuple):
    words: bytes
    """Folded words, each followed by a space. `\\n` is the word that opens a sentence."""
    id: str
    author: str
    time: int
    gaps: str
    """What stood between the words. Single spaces at the end are left out."""
    spellings: str
    """Each word as it was written, or nothing where that is its folded form."""
    edited: int = 0
    thread: str = ""
    edit_ids: tuple[str, ...] = ()

    @classmethod
    def of(cls, message: Message, wording: Wording, time: int) -> Self:
        """The record of a message, given the wording of its learnable part."""
        words, gaps, spellings = wording
        return cls(
            words,
            message.id,
            message.author.id,
            time,
            gaps,
            spellings,
            milliseconds(message.edited) if message.edited else 0,
            message.channel.thread,
            message.edit_ids[-MOST_EDIT_IDS:],
        )

    def pack(self) -> bytes:
        rest = self[1:] if self.edited or self.thread or self.edit_ids else self[1:6]
        return b"%b\0%b" % (self.words, _pack(rest))

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        words, _, rest = packed.partition(b"\0")
        return cls(words, *msgpack.unpackb(rest, use_list=False))

    @property
    def version(self) -> int:
        return self.edited or self.time

    @property
    def weight(self) -> int:
        return weight_of(self.words) + len(self.id + self.author + self.thread) // 8 + 4 * len(self.edit_ids)

    def cut_after(self, *places: int) -> list[str]:
        """Its text as it was written, cut into pieces after the words at some places."""
        words = self.words[:-1].decode().split(" ")
        if self.spellings:
            written = self.spellings.split(" ")
            for place in compress(count(), written):
                words[place] = written[place]
        for place in places:
            words[place] += "\0"  # No text holds one.
        gaps = self.gaps.replace(SPACE_GAP, SPELLED_OUT).split(GAP_END)
        pieces = gaps + gaps
        pieces[::2], pieces[1::2] = words[: len(gaps)], gaps
        return " ".join(["".join(pieces), *words[len(gaps) :]]).split("\0")

    def gap_list(self) -> list[str]:
        """The gap after each word."""
        gaps = self.gaps.replace(SPACE_GAP, SPELLED_OUT)
        return (gaps + SPELLED_OUT * (self.words.count(b" ") - 1 - gaps.count(GAP_END))).split(GAP_END)

    @property
    def text(self) -> str:
        return self.cut_after()[0].removeprefix(LINE)

    def span(self, first: int, last: int) -> tuple[int, int]:
        """Where the words at these places begin and end in `text`."""
        before, used, _ = self.cut_after(first - 1, last)
        start = len(before) - len(LINE)
        return start + len(self.gap_list()[first - 1]), start + len(used)

    def as_message(self, channel: Channel, name: str = "") -> Message:
        if channel.thread != self.thread:
            channel = channel.model_copy(update={"thread": self.thread})
        return Message(
            channel=channel,
            id=self.id,
            author=User(id=self.author, name=name),
            text=self.text,
            time=moment(self.time),
            edited=moment(self.edited) if self.edited else None,
            edit_ids=self.edit_ids,
        )


class Stored(NamedTuple):
    number: int
    record: Record
