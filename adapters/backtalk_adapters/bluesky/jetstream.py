"""The connection to Jetstream: where it resumes, and how it is kept alive."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import asynccontextmanager
from datetime import datetime, timedelta
from typing import NamedTuple

from aiohttp import (
    ClientError,
    ClientSession,
    ClientWebSocketResponse,
    ClientWSTimeout,
    WSMsgType,
    WSServerHandshakeError,
)

from backtalk import BacktalkError
from backtalk_adapters.bluesky.changes import EPOCH, MICROSECOND, Change, read_frame
from backtalk_adapters.bluesky.records import AI_PREFERENCE, POST, PROFILE
from backtalk_adapters.bluesky.web import UnavailableError

NEW_ENDPOINT = "/xrpc/network.bsky.jetstream.subscribeEvents"

LARGEST_FRAME = 1_000_000
BUFFER_BYTES = 8_000_000
BATCH = 1_000
BATCH_SECONDS = 1.0
HEARTBEAT_SECONDS = 30
SKEW = timedelta(seconds=10)
"""How much earlier one server may have seen a change than another."""


class Position(NamedTuple):
    """The last change that was dealt with."""

    time: datetime
    seq: int | None = None
    stream: str = ""
    """The address that it came from. A number holds only there."""

    def on(self, stream: str, *, numbered: bool) -> "Position":
        """The same place on a stream, as nearly as can be told."""
        if self.stream not in ("", stream):
            return Position(self.time - SKEW)
        return self if numbered else Position(self.time)

    def fits(self, first: Change) -> bool:
        """Whether a stream began as it should. Asked for a number, it first repeats that very change."""
        return not self.seq or (first.seq == self.seq and abs(first.time - self.time) <= SKEW)

    def precedes(self, change: Change) -> bool:
        return change.seq > self.seq if self.seq and change.seq else change.time >= self.time


class Subscription:
    """It reads on while its changes are being learned, since the server waits only 5 seconds for a client.

    Once it is too far ahead it hangs up, and the next subscription begins where this one ended.
    """

    def __init__(self, socket: ClientWebSocketResponse, stream: str, start: Position | None) -> None:
        self.stream = stream
        self.start = start
        self.is_misnumbered = False
        """The server's numbers are no longer those that `start` was counted in."""
        self._socket = socket
        self._waiting: list[tuple[Change, int]] = []
        self._waiting_bytes = 0

    async def batches(self, silence: float) -> AsyncGenerator[list[Change], None]:
        """The new changes of each moment. It fails if the server hangs up, or is silent for that long."""
        reading = asyncio.create_task(self._read(silence))
        try:
            while self._waiting or not reading.done():
                if len(self._waiting) < BATCH:
                    await asyncio.wait([reading], timeout=BATCH_SECONDS)
                batch, self._waiting = self._waiting[:BATCH], self._waiting[BATCH:]
                self._waiting_bytes -= sum(size for _, size in batch)
                yield [change for change, _ in batch]
            reading.result()
        finally:
            reading.cancel()
            await asyncio.gather(reading, return_exceptions=True)

    async def _read(self, silence: float) -> None:
        start, is_first = self.start, True
        while self._waiting_bytes < BUFFER_BYTES:
            text = await self._frame(silence)
            if not (change := read_frame(text)):
                continue
            if is_first and start and not start.fits(change):
                self.is_misnumbered = True
                break
            is_first = False
            if start is None or start.precedes(change):
                self._waiting.append((change, len(text)))
                self._waiting_bytes += len(text)
        await self._socket.close()

    async def _frame(self, silence: float) -> str:
        try:
            async with asyncio.timeout(silence):  # The socket's own would start again at each ping.
                frame = await self._socket.receive()
        except TimeoutError:
            raise UnavailableError(f"Jetstream has sent nothing for {silence:g} s.") from None
        if frame.type is not WSMsgType.TEXT:
            raise UnavailableError("Jetstream closed the connection.")
        return str(frame.data)


class Jetstream:
    def __init__(self, session: ClientSession, addresses: Sequence[str]) -> None:
        self._session = session
        self._addresses = list(addresses)
        self._is_known_good = len(addresses) > 1
        self._doubted: Position | None = None
        """One whose number the server has refused, or counts differently."""

    def switch(self) -> None:
        """Go on to the next server, if there are several."""
        self._addresses.append(self._addresses.pop(0))

    @asynccontextmanager
    async def subscribe(
        self, position: Position | None = None, dids: Sequence[str] = ()
    ) -> AsyncIterator[Subscription]:
        """The changes after a position, or from now: those of some people, or everyone's."""
        address = self._addresses[0]
        start = position and position.on(address, numbered=position != self._doubted)
        try:
            async with await self._connect(address, start, dids) as socket:
                self._is_known_good = True
                yield (subscription := Subscription(socket, address, start))
                if subscription.is_misnumbered:
                    self._doubted = position
        except WSServerHandshakeError as refusal:
            if refusal.status == 400 and start and start.seq:
                self._doubted = position
                raise UnavailableError(
                    "Jetstream no longer has all that happened since the last run."
                ) from None
            if self._is_known_good or refusal.status in (408, 429) or refusal.status >= 500:
                raise UnavailableError(f"Jetstream answered with HTTP {refusal.status}.") from None
            raise BacktalkError(
                f"The stream's address answered with HTTP {refusal.status}: check BACKTALK_BLUESKY_STREAM."
            ) from None
        except (ClientError, OSError):
            raise UnavailableError("Jetstream cannot be reached.") from None

    async def _connect(
        self, address: str, start: Position | None, dids: Sequence[str]
    ) -> ClientWebSocketResponse:
        is_new = address.endswith(NEW_ENDPOINT)
        query = {
            "collections" if is_new else "wantedCollections": [POST, PROFILE, AI_PREFERENCE],
            "dids" if is_new else "wantedDids": dids,
            "maxMessageSizeBytes": [str(LARGEST_FRAME)],
            # A number is exact. For a time, the server may replay all of its newest segment.
            "cursor": [str(start.seq or (start.time - EPOCH) // MICROSECOND)] if start else [],
        }
        return await self._session.ws_connect(
            address,
            params=[(name, value) for name, values in query.items() for value in values],
            protocols=["xrpc.v1.json"] if is_new else [],
            heartbeat=HEARTBEAT_SECONDS,
            timeout=ClientWSTimeout(ws_close=1),
        )
