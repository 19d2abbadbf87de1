"""Reading messages again from a platform's history, after they were shed from a full queue."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from datetime import datetime, timedelta

from backtalk.adapter import Adapter
from backtalk.events import Channel, Event, Message
from backtalk.faults import contained

MOST_REMEMBERED = 200_000
CLOCK_SKEW = timedelta(minutes=10)
"""History goes by the platform's clock, and on some platforms live messages go by the bot's."""

Shed = dict[str, datetime]
"""Message id -> when it was heard. Erasures go by that time, so it is kept."""


class Recovery:
    def __init__(
        self,
        adapter: Adapter,
        wait_for_space: Callable[[str], Awaitable[None]],
        deliver: Callable[[Sequence[Event]], Awaitable[bool]],
    ) -> None:
        self._adapter = adapter
        self._wait_for_space = wait_for_space
        self._deliver = deliver
        self._shed: dict[Channel, Shed] = {}
        self._remembered = 0
        self.readers: dict[Channel, asyncio.Task[None]] = {}

    def note(self, message: Message) -> None:
        channel = message.channel
        if message.time and not channel.direct and self._remembered < MOST_REMEMBERED:
            shed = self._shed.setdefault(channel, {})
            self._remembered += message.id not in shed
            shed[message.id] = message.time
            if channel not in self.readers:
                self.readers[channel] = asyncio.create_task(self._recover(channel))

    async def finished(self, key: str) -> None:
        while readers := [reader for channel, reader in self.readers.items() if channel.key == key]:
            await asyncio.wait(readers)

    async def _recover(self, channel: Channel) -> None:
        try:
            while channel in self._shed:
                await self._wait_for_space(channel.key)
                wanted = self._shed.pop(channel)
                self._remembered -= len(wanted)
                with contained("Reading shed messages again"):
                    await self._read_again(channel, wanted)
        finally:
            del self.readers[channel]

    async def _read_again(self, channel: Channel, wanted: Shed) -> None:
        """Deliver the shed messages that the channel's history holds. Any others were deleted meanwhile."""
        floor = min(wanted.values()) - CLOCK_SKEW
        async for page in self._adapter.history(channel):
            found = [
                message.model_copy(update={"time": wanted.pop(message.id), "replayed": True})
                for message in sorted(page.messages, key=lambda message: message.time or floor)
                if message.id in wanted
            ]
            await self._deliver(found)
            if not wanted or any(message.time and message.time < floor for message in page.messages):
                return
