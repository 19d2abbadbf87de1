"""The sync loop. It only sorts what arrives, so nothing that a room needs can hold it up."""

import asyncio
import json
import logging
from collections.abc import Awaitable, Callable

from backtalk.retrying import pauses, retry
from backtalk_adapters.matrix.bookmark import Bookmark
from backtalk_adapters.matrix.encryption import Encryption
from backtalk_adapters.matrix.feed import tolerated
from backtalk_adapters.matrix.homeserver import (
    FIRST_PAUSE,
    LONGEST_PAUSE,
    Homeserver,
    HomeserverError,
    Json,
    pause_for,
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

    async def start(self, rooms: Rooms) -> None:
        joined = await self._server.joined_rooms()
        sync = await self._next({"full_state": "true"})
        rooms.take_quiet(joined, sync.get("rooms", {}))
        self._take(sync, rooms, first=True)
        log.info("Connected as %s. Rooms: %d.", rooms.own_id, len(rooms.timelines))

    async def follow(self, rooms: Rooms, tasks: asyncio.TaskGroup) -> None:
        tasks.create_task(rooms.report_losses())
        tasks.create_task(self._maintain_keys())
        while True:
            self._take(await self._next({"timeout": POLL_MILLISECONDS}), rooms, first=False)

    def _take(self, sync: Json, rooms: Rooms, *, first: bool) -> None:
        if self._encryption.receive(sync):
            rooms.retry_undecrypted()
        rooms.take(sync.get("rooms", {}), first=first)
        self._bookmark.advance(sync["next_batch"])
        self._synced.set()

    async def _next(self, query: Json) -> Json:
        def pause_after(failure: HomeserverError, tries: int, pause: float) -> float:
            self._set_connected(False)
            if failure.is_sign_out:
                raise failure
            if failure.status == 400 and "full_state" in query and self._bookmark.latest.token:
                log.warning("The homeserver no longer knows where the bot left off; it starts from now.")
                self._bookmark.advance("")
            return pause_for(failure, tries, pause)

        def poll() -> Awaitable[Json]:
            since = self._bookmark.latest.token
            return self._server.request_once("GET", "v3/sync", since=since, filter=FILTER, **query)

        sync = await retry(poll, HomeserverError, pauses(FIRST_PAUSE, LONGEST_PAUSE), pause_after)
        self._set_connected(True)
        return sync

    async def _maintain_keys(self) -> None:
        while await self._synced.wait():
            self._synced.clear()
            with tolerated("Renewing encryption keys"):
                await self._encryption.maintain()
