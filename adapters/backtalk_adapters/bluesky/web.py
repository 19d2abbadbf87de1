"""Asking AT Protocol's servers for JSON, within their rate limits."""

import asyncio
import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from time import time
from typing import TypeVar

from aiohttp import ClientError, ClientSession
from pydantic import ValidationError
from yarl import URL

from backtalk import BacktalkError, retry
from backtalk_adapters.bluesky.records import Wire

log = logging.getLogger(__name__)

LARGEST_ANSWER = 20_000_000
# In seconds.
PAUSES = (0.5, 1, 2)
LONGEST_WAIT = 60
"""A request that a rate limit would hold up for longer fails at once."""
LONGEST_LIMIT = 3_600

Answer = TypeVar("Answer", bound=Wire)


class UnavailableError(BacktalkError):
    """There was no real answer, so nothing can be concluded. Trying again may help."""


class NotShownError(BacktalkError):
    """Someone's posts may not be read. The message says why."""


class Refusal(Wire):
    """XRPC's account of an HTTP 400."""

    error: str
    message: str = ""

    def raise_if_final(self) -> None:
        """Only the AppView's own words for it mean that an account has gone."""
        if self.error in ("AccountDeactivated", "AccountTakedown"):
            raise NotShownError("the account is deactivated or was taken down")
        if self.message == "Profile not found":
            raise NotFoundError("there is no such account")


class NotFoundError(NotShownError):
    pass


class Web:
    def __init__(self, session: ClientSession) -> None:
        self._session = session
        self._limited_until: dict[URL, float] = {}

    async def get(self, address: str, model: type[Answer], **query: str | Sequence[str]) -> Answer:
        """Ask a few times if need be, and then raise `UnavailableError`."""
        try:
            get = partial(self._get, URL(address).with_query(query), model)
        except ValueError:
            raise UnavailableError("A server's address is not valid.") from None
        return await retry(get, UnavailableError, PAUSES, announce)

    async def _get(self, address: URL, model: type[Answer]) -> Answer:
        status, body = await self._fetch(address)
        with suppress(ValidationError):
            if status == 200:
                return model.model_validate_json(body)
            if status == 400:
                Refusal.model_validate_json(body).raise_if_final()
        raise UnavailableError(f"{address.host} gave no answer to {address.name} (HTTP {status}).")

    async def _fetch(self, address: URL) -> tuple[int, bytes]:
        server, body = address.origin(), bytearray()
        if (wait := self._limited_until.get(server, 0) - time()) > LONGEST_WAIT:
            raise UnavailableError(f"The rate limit of {address.host} is spent.")
        await asyncio.sleep(wait)
        try:
            # People name their own servers, which must not be able to send the bot elsewhere.
            async with self._session.get(address, allow_redirects=False) as response:
                if pause := _pause_asked(response.headers):
                    self._limited_until[server] = time() + min(pause, LONGEST_LIMIT)
                async for chunk in response.content.iter_any():
                    body += chunk
                    if len(body) > LARGEST_ANSWER:
                        raise UnavailableError(f"{address.host} sent too much.")
                return response.status, bytes(body)
        except (ClientError, OSError):
            raise UnavailableError(f"{address.host} cannot be reached.") from None


def _pause_asked(headers: Mapping[str, str]) -> float:
    """For how many seconds a server wants no request."""
    with suppress(KeyError, ValueError, OverflowError):
        if "Retry-After" in headers:
            return int(headers["Retry-After"])
        if headers["RateLimit-Remaining"] == "0":
            return int(headers["RateLimit-Reset"]) + 1 - time()  # It is rounded down.
    return 0


def announce(failure: BacktalkError, _tries: int, pause: float) -> float:
    log.warning("%s Trying again in %g s.", failure, pause)
    return pause
