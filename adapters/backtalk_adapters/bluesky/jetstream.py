"""Jetstream, the network's changes as JSON. Its old and new endpoints wrap the same facts differently."""

import asyncio
import json
import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from aiohttp import (
    ClientError,
    ClientSession,
    ClientWebSocketResponse,
    ClientWSTimeout,
    WSMsgType,
    WSServerHandshakeError,
)
from pydantic import AwareDatetime, Field

from backtalk import BacktalkError
from backtalk_adapters.bluesky.records import DID, POST, PROFILE, Wire

log = logging.getLogger(__name__)

NEW_ENDPOINT = "/xrpc/network.bsky.jetstream.subscribeEvents"
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)

LARGEST_FRAME = 1_000_000
BATCH_BYTES = 500_000
BATCH_SECONDS = 0.25
HEARTBEAT_SECONDS = 30

PASSING_TROUBLE = ("desynchronized", "throttled")
"""An account with one of these is not active, but nobody has taken its posts down."""


class DisconnectedError(BacktalkError):
    """Connecting again may help."""


class Account(Wire):
    active: bool
    status: str | None = None

    @property
    def is_gone(self) -> bool:
        return not self.active and self.status not in PASSING_TROUBLE


class Change(Wire):
    """A record was written or deleted, or an account's status changed."""

    did: str = Field(pattern=f"^{DID}$")
    time: AwareDatetime
    """When Jetstream saw it. Unlike a record's `createdAt`, it is not the author's to choose."""
    collection: str = ""
    rkey: str = Field("", pattern=r"^[A-Za-z0-9._:~-]+$", max_length=512)
    operation: str = ""
    record: Any = None
    account: Account | None = None

    @property
    def uri(self) -> str:
        return f"at://{self.did}/{self.collection}/{self.rkey}"


def read_frame(text: str) -> Change | None:
    with suppress(ValueError, OverflowError, RecursionError):
        match json.loads(text):
            case {"time_us": int(time), "did": did} as old if isinstance(old.get("commit") or {}, dict):
                facts = {"did": did, "time": EPOCH + time * MICROSECOND, "account": old.get("account")}
                return Change.read((old.get("commit") or {}) | facts)
            case {"payload": {"name": "OutdatedCursor"}}:
                log.warning("Jetstream no longer has all that happened since the last run.")
            case {"payload": new}:
                return Change.read(new)
    return None


class Subscription:
    def __init__(self, socket: ClientWebSocketResponse) -> None:
        self._socket = socket
        self._ended = False

    async def receive(self) -> list[Change]:
        """What arrives within a moment. Nothing is read between calls, so a slow caller slows the server."""
        if self._ended:
            raise DisconnectedError("Jetstream closed the connection.")
        frames, size = list[str](), 0
        with suppress(TimeoutError):
            async with asyncio.timeout(BATCH_SECONDS):
                while size < BATCH_BYTES and not self._ended:
                    frame = await self._socket.receive()
                    if frame.type is WSMsgType.TEXT:
                        frames.append(frame.data)
                        size += len(frame.data)
                    else:
                        self._ended = True
        return list(filter(None, map(read_frame, frames)))


class Jetstream:
    def __init__(self, session: ClientSession, address: str) -> None:
        self._session = session
        self._address = address
        self._has_answered = False

    @asynccontextmanager
    async def subscribe(
        self, since: datetime | None = None, dids: Sequence[str] = (), *, profiles: bool = False
    ) -> AsyncIterator[Subscription]:
        """Posts and accounts: those of some people, or everyone's. It may begin well before `since`."""
        is_new = self._address.endswith(NEW_ENDPOINT)
        query = {
            "collections" if is_new else "wantedCollections": [POST, PROFILE] if profiles else [POST],
            "dids" if is_new else "wantedDids": dids,
            "maxMessageSizeBytes": [str(LARGEST_FRAME)],
            # A time works on both endpoints and on every server. A sequence number is one server's own.
            "cursor": [str((since - EPOCH) // MICROSECOND)] if since else [],
        }
        try:
            async with self._session.ws_connect(
                self._address,
                params=[(name, value) for name, values in query.items() for value in values],
                protocols=["xrpc.v1.json"] if is_new else [],
                heartbeat=HEARTBEAT_SECONDS,
                timeout=ClientWSTimeout(ws_close=1),
            ) as socket:
                self._has_answered = True
                yield Subscription(socket)
        except WSServerHandshakeError as refusal:
            if self._has_answered or refusal.status == 429 or refusal.status >= 500:
                raise DisconnectedError(f"Jetstream answered with HTTP {refusal.status}.") from None
            raise BacktalkError(
                f"The stream's address answered with HTTP {refusal.status}: check BACKTALK_BLUESKY_STREAM."
            ) from None
        except (ClientError, OSError):
            raise DisconnectedError("Jetstream cannot be reached.") from None
