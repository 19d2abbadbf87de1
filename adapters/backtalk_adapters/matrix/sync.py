"""The sync loop. It only sorts what arrives, so nothing that a room needs can hold it up."""

import asyncio
import json
import logging
from collections.abc import Callable
from functools import partial

from backtalk.errors import BacktalkError
from backtalk_adapters.matrix.bookmark import Bookmark
from backtalk_adapters.matrix.encryption import Encryption
from backtalk_adapters.matrix.feed import tolerated
from backtalk_adapters.matrix.homeserver import (
    LONGEST_PAUSE,
    Homeserver,
    Json,
    RefusedError,
    UnavailableError,
    patiently,
)
from backtalk_adapters.matrix.rooms import Rooms
from backtalk_adapters.matrix.timeline import PAGE

log = logging.getLogger(__name__)

POLL_MILLISECONDS = 30_000

_NOTHING = {"not_types": ["*"]}
FILTER = json.dumps(
    {
        "presence": _NOTHING,
        "account_data": _NOTHING,
        "room": {
            "ephemeral": _NOTHING,
            "account_data": _NOTHING,
            # Without the redundant ones, a restarted bot would never hear people's names again.
            "state": {"lazy_load_members": True, "include_redundant_members": True},
            "timeline": {"limit": PAGE},
        },
    }
)


class Sync:
    def __init__(
        self,
        server: Homeserver,
        encryption: Encryption,
        bookmark: Bookmark,
        set_connected: Callable[[bool], None],
    ) -> None:
        self._server = server
        self._encryption = encryption
        self._bookmark = bookmark
        self._set_connected = set_connected
        self._synced = asyncio.Event()

    async def run(self, rooms: Rooms, tasks: asyncio.TaskGroup) -> None:
        await self._step(rooms, first=True)
        log.info("Connected as %s. Rooms: %d.", rooms.own_id, len(rooms.timelines))
        tasks.create_task(rooms.report_losses())
        tasks.create_task(self._maintain_keys())
        while True:
            await self._step(rooms, first=False)

    async def _step(self, rooms: Rooms, *, first: bool) -> None:
        sync = await self._next(first=first)
        if self._encryption.receive(sync):
            rooms.retry_undecrypted(sync["next_batch"])
        rooms.take(sync.get("rooms", {}), sync["next_batch"], first=first)
        self._bookmark.advance(sync["next_batch"])
        self._synced.set()

    async def _next(self, *, first: bool) -> Json:
        query: Json = {"full_state": "true"} if first else {"timeout": POLL_MILLISECONDS}
        while True:
            try:
                return await patiently(partial(self._poll, query))
            except (RefusedError, UnavailableError) as failure:
                if failure.status == 401:
                    raise
                if failure.status == 400 and first and self._bookmark.latest.token:
                    log.warning("The homeserver no longer knows where the bot left off; it starts from now.")
                    self._bookmark.advance("")
                else:
                    log.warning("Syncing failed: %s", failure)
                    await asyncio.sleep(LONGEST_PAUSE)

    async def _poll(self, query: Json) -> Json:
        since = self._bookmark.latest.token
        try:
            sync = await self._server.request("GET", "v3/sync", since=since, filter=FILTER, **query)
        except BacktalkError:
            self._set_connected(False)
            raise
        self._set_connected(True)
        return sync

    async def _maintain_keys(self) -> None:
        while await self._synced.wait():
            self._synced.clear()
            with tolerated("Renewing encryption keys"):
                await self._encryption.maintain()
