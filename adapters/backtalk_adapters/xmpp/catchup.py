"""Reading messages again from a room's archive, after the engine has shed them from a full queue."""

import asyncio
import logging
from collections.abc import AsyncIterator
from datetime import datetime, timedelta
from functools import partial

from backtalk import BacktalkError, Host, Message, Page, retry
from backtalk_adapters.xmpp import history
from backtalk_adapters.xmpp.connection import Connection
from backtalk_adapters.xmpp.membership import Membership

log = logging.getLogger(__name__)

MOST_SHED = 10_000
RETRY_SECONDS = 1
CLOCK_SKEW = timedelta(minutes=10)
"""The archive goes by the server's clock, and live messages by the bot's."""


class CatchUp:
    """One room's. It outlasts a connection."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._shed: dict[str, datetime] = {}
        """Message id -> when it was heard. Erasures go by that time, so it is kept."""
        self._needed = asyncio.Event()

    def submit(self, message: Message) -> asyncio.Future[bool]:
        taken = self._host.submit(message)
        taken.add_done_callback(partial(self._note, message))
        return taken

    async def keep(self, connection: Connection, membership: Membership) -> None:
        room = membership.room
        while await self._needed.wait():
            await asyncio.sleep(RETRY_SECONDS)
            await retry(partial(self._host.recent, room.channel, 1))  # Until the store is back.
            if not membership.inside:
                continue
            wanted = dict(self._shed)
            try:
                await self._read_again(history.pages(connection, room), wanted)
            except BacktalkError as problem:
                log.warning("Could not read shed messages again in %s: %s", room.address, problem)
            for id in wanted:  # They were retracted, or the archive lacks them.
                del self._shed[id]
            if not self._shed:
                self._needed.clear()

    def _note(self, message: Message, taken: asyncio.Future[bool]) -> None:
        if not taken.cancelled() and not taken.result() and message.time and len(self._shed) < MOST_SHED:
            self._shed[message.id] = message.time
            self._needed.set()

    async def _read_again(self, pages: AsyncIterator[Page], wanted: dict[str, datetime]) -> None:
        """Submit the wanted messages, and strike off each that is found."""
        floor = min(wanted.values()) - CLOCK_SKEW
        async for page in pages:
            taken = []
            for message in reversed(page.messages):
                if heard := wanted.pop(message.id, None):
                    del self._shed[message.id]
                    taken.append(self.submit(message.model_copy(update={"time": heard, "replayed": True})))
            await asyncio.gather(*taken)
            if not wanted or any(message.time and message.time < floor for message in page.messages):
                return
