"""Which messages each of the bot's sentences came from. The record holds ids, and no text or author."""

import asyncio
import json
from collections import ChainMap
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

from backtalk.chain import contents
from backtalk.clock import Clock
from backtalk.errors import StoreFullError
from backtalk.events import Channel, Message
from backtalk.jobs import Job, Jobs, planning
from backtalk.redis import keys
from backtalk.redis.connection import Connection
from backtalk.rules.directory import Directory
from backtalk.rules.entry import RoomEntry
from backtalk.speech.sentence import Source

KEPT_SECONDS = 7 * 24 * 60 * 60
PRUNE_EVERY = 60 * 60
READ_AT_ONCE = 1_000


class Trace(NamedTuple):
    post: Channel
    """Where the sentence was posted, with its thread."""
    post_id: str
    origins: list[Channel]
    """The channels whose chains it came from. A post of several sentences can have several."""
    messages: list[Message | None]
    """In order of use. One that has since been erased or edited is None, so the others keep their numbers."""


@dataclass
class Tracer:
    connection: Connection
    directory: Directory
    jobs: Jobs
    clock: Clock

    def __post_init__(self) -> None:
        self.jobs.register("prune", Job, self._prune)

    async def note(
        self,
        entry: RoomEntry,
        thread: str,
        post_id: str,
        origins: Sequence[RoomEntry],
        sources: Iterable[Source],
    ) -> None:
        """Note a post's messages, each of which is in one of the `origins`.

        The note names the first one's channel, unless that is the post's own. Any other follows its message.
        """
        versions = {source.id: source.version for source in sources}
        held = await still_held(origins, versions) if len(origins) > 1 else []
        homes = {message.id: message.channel.key for message in held if message}
        first = next(iter(homes.values()), origins[0].channel.key)
        used = [[id, version, *{homes.get(id, first)} - {first}] for id, version in versions.items()]
        elsewhere = "" if first == entry.channel.key else first
        noted, now = json.dumps([post_id, thread, elsewhere, used]), self.clock.time()
        pruning = planning([Job(kind="prune", room=entry.id)], due=now + KEPT_SECONDS)
        with suppress(StoreFullError):  # Talking goes on.
            await self.connection.call_all([pruning, ("ZADD", keys.replies(entry.id), now, noted)])

    async def trace(self, entry: RoomEntry, thread: str, post_id: str) -> Trace | None:
        """The sources of one post, or without an id of the latest in a thread."""
        span = ("+inf", self.clock.time() - KEPT_SECONDS, "BYSCORE", "REV", "LIMIT")
        for start in count(0, READ_AT_ONCE):
            replies = await self.connection.call("ZRANGE", keys.replies(entry.id), *span, start, READ_AT_ONCE)
            for id, posted_in, elsewhere, used in map(json.loads, replies):
                if id == post_id if post_id else posted_in == thread:
                    homes = [elsewhere or entry.channel.key, *(key for one in used for key in one[2:])]
                    origins = [await self.directory.open(Channel(key=key)) for key in dict.fromkeys(homes)]
                    held = await still_held(origins, dict(one[:2] for one in used))
                    post = entry.channel.model_copy(update={"thread": posted_in})
                    return Trace(post, id, [origin.channel for origin in origins], held)
            if len(replies) < READ_AT_ONCE:
                break
        return None

    async def _prune(self, job: Job) -> None:
        key, now = keys.replies(job.room), self.clock.time()
        await self.jobs.postpone(job, now + PRUNE_EVERY)
        await self.connection.call("ZREMRANGEBYSCORE", key, "-inf", now - KEPT_SECONDS)
        if not await self.connection.call("EXISTS", key):
            await self.jobs.finish(job)
            if await self.connection.call("EXISTS", key):  # The bot spoke meanwhile.
                await self.jobs.plan(job, due=now + KEPT_SECONDS)


async def still_held(entries: Sequence[RoomEntry], versions: dict[str, int]) -> list[Message | None]:
    """The message of each id in any of some rooms, or None if it is gone or no longer at that version.

    An import can put one message into two rooms. It is then that of the room that holds more of the others.
    """
    found = await asyncio.gather(*(_held_in(entry, versions) for entry in entries))
    held = ChainMap(*sorted(found, key=len, reverse=True))
    return list(map(held.get, versions))


async def _held_in(entry: RoomEntry, versions: dict[str, int]) -> dict[str, Message]:
    found = await entry.chain.find(list(versions))
    records = {id: record for id, (_, record) in found.items() if record.version == versions[id]}
    authors = await contents.users(entry.chain, list({record.author for record in records.values()}))
    names = {author.id: author.name for author in authors}
    return {id: record.as_message(entry.channel, names[record.author]) for id, record in records.items()}
