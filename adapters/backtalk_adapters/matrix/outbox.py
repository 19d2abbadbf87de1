"""All that the bot puts into rooms."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from secrets import token_hex

from backtalk.adapter import Reply
from backtalk.errors import BacktalkError
from backtalk_adapters.matrix.homeserver import ApiError, Homeserver, Json, endpoint
from backtalk_adapters.matrix.media import upload_all
from backtalk_adapters.matrix.rendering import to_content, to_file_content
from backtalk_adapters.matrix.room_keys import RoomKeys
from backtalk_adapters.matrix.state import RoomState
from backtalk_adapters.matrix.timeline import Timeline
from backtalk_adapters.matrix.waiting import Attempt, Priority, WaitingLine
from backtalk_adapters.matrix.wire import ENCRYPTED, MESSAGE, REACTION

log = logging.getLogger(__name__)

TIMEOUT_SECONDS = 120
TYPING_MILLISECONDS = 10_000


class Outbox:
    def __init__(self, server: Homeserver, room_keys: RoomKeys) -> None:
        self._server = server
        self._room_keys = room_keys
        self._line = WaitingLine()

    async def post(self, timeline: Timeline, reply: Reply) -> str:
        """Post a reply's text and then its files. Give the first one's id, or nothing if it went stale."""
        contents = await self._upload(timeline, reply) if reply.files else []
        if reply.text or reply.spoiler or reply.notify or not contents:
            contents.insert(0, to_content(reply, bridged=timeline.room.is_bridged))
        first, *others = (self._attempt(timeline, MESSAGE, content) for content in contents)
        if post_id := await self._send(timeline.room, _priority(reply), first):
            for attempt in others:
                await self._send(timeline.room, _priority(reply), attempt)
        return post_id

    async def edit(self, timeline: Timeline, event_id: str, reply: Reply) -> None:
        content = to_content(reply, event_id, bridged=timeline.room.is_bridged)
        await self._send(timeline.room, _priority(reply), self._attempt(timeline, MESSAGE, content))

    async def react(self, timeline: Timeline, event_id: str, emoji: str) -> None:
        content = {"m.relates_to": {"rel_type": "m.annotation", "event_id": event_id, "key": emoji}}
        try:
            await self._send(timeline.room, Priority.ANSWER, self._attempt(timeline, REACTION, content))
        except ApiError as refusal:
            if refusal.code != "M_DUPLICATE_ANNOTATION":
                raise

    async def redact(self, timeline: Timeline, event_id: str) -> None:
        """It is important, since the post may hold what someone has had erased."""
        async with in_time():
            if not await timeline.is_own(event_id):  # Given a power level, it could redact anyone's.
                raise BacktalkError("That is not a message of mine.")
        path = endpoint("v3/rooms/{}/redact/{}/{}", timeline.room.id, event_id, token_hex(16))
        await self._send(timeline.room, Priority.IMPORTANT, partial(self._put, path, {}))

    async def signal_typing(self, room: RoomState, typing: bool) -> None:
        path = endpoint("v3/rooms/{}/typing/{}", room.id, room.own_id)
        await self._server.request_once("PUT", path, {"typing": typing, "timeout": TYPING_MILLISECONDS})

    async def _upload(self, timeline: Timeline, reply: Reply) -> list[Json]:
        async with in_time():
            if reply.private:  # A direct chat stays one, whoever is invited later.
                readers = await timeline.roster.readers()
                if len({*readers.joined, *readers.invited}) > 2:
                    raise BacktalkError("Others can read this chat, so ask me in one of just us two.")
            await timeline.check_encryption()
            is_encrypted = timeline.room.encryption is not None
            uploads = await upload_all(self._server, reply.files, encrypted=is_encrypted)
        return [to_file_content(reply, *pair) for pair in zip(reply.files, uploads, strict=True)]

    async def _send(self, room: RoomState, priority: Priority, attempt: Attempt) -> str:
        """A stale post raises nothing, since the excuse for it would only join the queue."""
        try:
            return await self._line.send(room.id, priority, attempt)
        except TimeoutError:
            log.warning("Dropped a post to %r: the homeserver is away, or limits the bot's rate.", room.id)
            return ""

    def _attempt(self, timeline: Timeline, kind: str, content: Json) -> Attempt:
        """Its tries share a transaction id, so the homeserver posts it once."""
        return partial(self._post_once, timeline, kind, content, token_hex(16))

    async def _post_once(self, timeline: Timeline, kind: str, content: Json, transaction: str) -> str:
        room = timeline.room
        await timeline.check_encryption()
        if room.encryption is not None:
            readers = await timeline.roster.readers()
            kind, content = ENCRYPTED, await self._room_keys.encrypt(room, readers, kind, content)
        return await self._put(endpoint("v3/rooms/{}/send/{}/{}", room.id, kind, transaction), content)

    async def _put(self, path: str, content: Json) -> str:
        return str((await self._server.request_once("PUT", path, content))["event_id"])


def _priority(reply: Reply) -> Priority:
    return Priority.IMPORTANT if reply.important else Priority.CHATTER if reply.generated else Priority.ANSWER


@asynccontextmanager
async def in_time() -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            yield
    except TimeoutError:
        raise BacktalkError("The homeserver did not answer in time.") from None
