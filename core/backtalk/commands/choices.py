"""Posts that offer choices, and what each person has picked, whether by button, reaction or number.

Both lie among the channel's plugin data, and so outlast a restart and go with the channel.
"""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple
from weakref import WeakValueDictionary

from backtalk.adapter import Adapter
from backtalk.clock import Clock
from backtalk.errors import BacktalkError, StoreFullError
from backtalk.events import Chosen, Event, Frozen, Message, Pressed, Reacted, Unreacted
from backtalk.privacy.consent import digest
from backtalk.redis.notes import Notes
from backtalk.retrying import retry
from backtalk.room import Room
from backtalk.text.cleaning import printable

KEYCAPS = (*(f"{digit}\ufe0f\u20e3" for digit in range(1, 10)), "🔟")
LONGEST_LABEL = 80
MOST_OPEN = 100
"""Past this many in a channel, the oldest post stops taking choices."""
BARE_NUMBER_SECONDS = 24 * 60 * 60
"""For this long, a number that replies to nothing is meant for the latest post, where numbers are typed."""

# Some clients leave out the variation selector.
REACTED = {form: n for n, cap in enumerate(KEYCAPS, 1) for form in (cap, cap.replace("\ufe0f", ""))}
TYPED = {str(number): number for number in range(len(KEYCAPS) + 1)} | REACTED

OPEN = "open"
"""The entry that lists the ids of a channel's open posts, oldest first."""

Act = Pressed | Reacted | Unreacted | Message


class Offer(Frozen):
    post: str
    plugin: str
    labels: tuple[str, ...]
    thread: str
    time: float


class Pick(NamedTuple):
    """An act that names one of an offer's choices, or with 0 takes all back."""

    offer: Offer
    act: Act
    number: int


def checked(choices: Sequence[str]) -> tuple[str, ...]:
    """The labels, if every platform can show them. People often type them, so a bad one is a refusal."""
    if isinstance(choices, str) or not all(isinstance(label, str) for label in choices):
        raise TypeError("choices is a list of strings.")
    if len(choices) > len(KEYCAPS):
        raise BacktalkError(f"There can be at most {len(KEYCAPS)} choices.")
    if not all(0 < len(shown(label)) <= LONGEST_LABEL for label in choices):
        raise BacktalkError(f"A choice must have 1 to {LONGEST_LABEL} characters.")
    if len(set(map(shown, choices))) < len(choices):
        raise BacktalkError("Two of the choices are the same.")
    return tuple(choices)


def shown(label: str) -> str:
    return " ".join(printable(label).split())


class Choices:
    def __init__(self, adapter: Adapter, clock: Clock) -> None:
        self._adapter = adapter
        self._clock = clock
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def offer(self, room: Room, thread: str, post: str, plugin: str, labels: tuple[str, ...]) -> None:
        offer = Offer(post=post, plugin=plugin, labels=labels, thread=thread, time=self._clock.time())
        async with self._turn(room):
            posts = [*await _notes(room).get(OPEN, []), post]
            await _drop(room, posts[:-MOST_OPEN])
            await _notes(room).set(OPEN, posts[-MOST_OPEN:])
            await _notes(room).set(_entry(post), offer.model_dump())

    async def close(self, room: Room, posts: Sequence[str]) -> None:
        """Take no more choices on some posts, and drop who picked what."""
        async with self._turn(room):
            open_posts = await _notes(room).get(OPEN, []) if room.id else []
            if closing := set(open_posts).intersection(posts):
                await _drop(room, list(closing))
                with suppress(StoreFullError):  # A stale id there does no harm.
                    await _notes(room).set(OPEN, [post for post in open_posts if post not in closing])

    async def offered(self, room: Room, post: str) -> Offer | None:
        stored = await _notes(room).get(_entry(post))
        return Offer.model_validate(stored) if stored else None

    async def pick_in(self, room: Room, event: Event, text: str) -> Pick | None:
        """The pick that an event makes, if any. `text` is a message's own words."""
        match event:
            case Message():
                if event.replayed or event.edited or text.strip() not in TYPED:
                    return None
                post, number = event.reply_to or None, TYPED[text.strip()]
            case Reacted(emoji=emoji) | Unreacted(emoji=emoji) if emoji in REACTED:
                post, number = event.message_id, REACTED[emoji]
            case Pressed():
                post, number = event.message_id, event.number
            case _:
                return None
        if event.author.bot or not event.author.id:
            return None
        offer = await retry(partial(self._meant, room, event.channel.thread, post))
        return Pick(offer, event, number) if offer and number <= len(offer.labels) else None

    async def count(self, room: Room, pick: Pick) -> Chosen | None:
        """Store a pick, and give the event for it if it changes its author's choice."""
        offer, act, _ = pick
        notes, entry = _notes(room), f"{_entry(offer.post)}:{act.author.id}"
        before = await retry(partial(notes.get, entry, []))
        after = _standing(before, pick)
        try:
            await retry(partial(notes.set, entry, after) if after else partial(notes.delete, entry))
        except StoreFullError:  # As with learning, that must not make the adapter offer the event again.
            return None
        if before[-1:] == after[-1:]:
            return None
        return Chosen(
            channel=act.channel.model_copy(update={"thread": offer.thread}),
            message_id=offer.post,
            author=act.author,
            choice=offer.labels[after[-1] - 1] if after else None,
        )

    async def _meant(self, room: Room, thread: str, post: str | None) -> Offer | None:
        await room.refresh()
        if post is not None:
            return await self.offered(room, post)
        if self._adapter.choosing == "numbers":
            for latest in reversed(await _notes(room).get(OPEN, [])):
                if (offer := await self.offered(room, latest)) and offer.thread == thread:
                    return offer if self._clock.time() - offer.time <= BARE_NUMBER_SECONDS else None
        return None

    def _turn(self, room: Room) -> asyncio.Lock:
        return self._turns.setdefault(room.channel.key, asyncio.Lock())


async def forget(room: Room, user_id: str) -> None:
    """Drop all that someone has picked in a channel."""
    for entry in await _notes(room).all():
        if entry.partition(":")[2] == user_id:
            await _notes(room).delete(entry)


def _standing(before: list[int], pick: Pick) -> list[int]:
    """Someone's picks after this one. The last counts, and the others are reactions that they left up."""
    others = [number for number in before if number != pick.number]
    match pick.act:
        case Reacted():
            return [*others, pick.number]
        case Unreacted():
            return others
        case Pressed() if before[-1:] == [pick.number]:
            return []
    return [pick.number] if pick.number else []


async def _drop(room: Room, posts: Sequence[str]) -> None:
    doomed = set(map(_entry, posts))
    for entry in await _notes(room).all() if doomed else ():
        if entry.partition(":")[0] in doomed:
            await _notes(room).delete(entry)


def _entry(post: str) -> str:
    """The name of a post's offer. A person's picks are under `NAME:ID`, where a restore can find them."""
    return digest(post).hex()


def _notes(room: Room) -> Notes:
    return room.notes("backtalk.choices")
