"""All that the bot puts into rooms."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from secrets import token_hex

from backtalk.errors import BacktalkError
from backtalk_adapters.matrix.homeserver import ApiError, Homeserver, Json, endpoint, retry_outages
from backtalk_adapters.matrix.room_keys import RoomKeys
from backtalk_adapters.matrix.timeline import Timeline
from backtalk_adapters.matrix.wire import ENCRYPTED, REACTION

TIMEOUT_SECONDS = 120


class Outbox:
    def __init__(self, server: Homeserver, room_keys: RoomKeys) -> None:
        self._server = server
        self._room_keys = room_keys
        self._turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def post(self, timeline: Timeline, kind: str, content: Json) -> str:
        async with in_time(), self._turns[timeline.room.id]:
            # Retries share the transaction id, so the homeserver posts it once.
            return await retry_outages(partial(self._post_once, timeline, kind, content, token_hex(16)))

    async def react(self, timeline: Timeline, event_id: str, emoji: str) -> None:
        relation = {"rel_type": "m.annotation", "event_id": event_id, "key": emoji}
        try:
            await self.post(timeline, REACTION, {"m.relates_to": relation})
        except ApiError as refusal:
            if refusal.code != "M_DUPLICATE_ANNOTATION":
                raise

    async def redact(self, timeline: Timeline, event_id: str) -> None:
        async with in_time():
            if not await timeline.is_own(event_id):  # Given a power level, it could redact anyone's.
                raise BacktalkError("That is not a message of mine.")
            path = endpoint("v3/rooms/{}/redact/{}/{}", timeline.room.id, event_id, token_hex(16))
            await self._server.request("PUT", path, {})

    async def _post_once(self, timeline: Timeline, kind: str, content: Json, transaction: str) -> str:
        room = timeline.room
        await timeline.check_encryption()
        if room.encryption is not None:
            readers = await timeline.readers()
            kind, content = ENCRYPTED, await self._room_keys.encrypt(room, readers, kind, content)
        path = endpoint("v3/rooms/{}/send/{}/{}", room.id, kind, transaction)
        return str((await self._server.request_once("PUT", path, content))["event_id"])


@asynccontextmanager
async def in_time() -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            yield
    except TimeoutError:
        raise BacktalkError("The homeserver did not answer in time.") from None
