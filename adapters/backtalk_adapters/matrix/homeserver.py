"""Requests to the homeserver: its refusals as sentences, and retries through its outages and rate limits."""

import asyncio
import json
import logging
import re
from collections.abc import Awaitable, Callable
from functools import partial
from io import BytesIO
from random import uniform
from typing import Any, TypeVar
from urllib.parse import quote, urlencode

import aiohttp
from yarl import URL

from backtalk.errors import BacktalkError
from backtalk.files import File
from backtalk.retrying import pauses, retry

log = logging.getLogger(__name__)

Json = dict[str, Any]
Body = Json | File | None
Result = TypeVar("Result")

TIMEOUT = aiohttp.ClientTimeout(sock_connect=10, sock_read=120)
LONGEST_ID = 255
FIRST_PAUSE = 0.25
LONGEST_PAUSE = 30
TOO_LARGE = 413
LOCKED = 423
RATE_LIMITED = 429
OUTAGE_STATUSES = (0, LOCKED, RATE_LIMITED, *range(502, 600))
TRIES_AFTER_FAULTS = 8
"""An internal error or a proxy's refusal may be down to one request, so it is not waited out for ever."""


class HomeserverError(BacktalkError):
    def __init__(self, sentence: str, status: int = 0, retry_after: float = 0) -> None:
        super().__init__(sentence)
        self.status = status
        self.retry_after = retry_after

    @property
    def is_sign_out(self) -> bool:
        return self.status == 401


class ApiError(HomeserverError):
    """The homeserver refused a request. Only its error code is kept: its wording may quote a message."""

    def __init__(self, status: int, answer: Json) -> None:
        self.code = code if re.fullmatch(r"[\w.]{1,60}", code := str(answer.get("errcode", ""))) else ""
        self.soft_logout = answer.get("soft_logout") is True
        self.reason = self.code or str(status)
        super().__init__(f"The homeserver refused that ({self.reason}).", status)


class UnavailableError(HomeserverError):
    """The homeserver cannot take a request now, but may later."""


class Homeserver:
    def __init__(self, address: str) -> None:
        self.address = address
        self.token = ""
        self.renew_token: Callable[[], Awaitable[None]] | None = None
        """What to do about a soft logout."""
        self._renewing = asyncio.Lock()
        self._http = aiohttp.ClientSession(timeout=TIMEOUT)

    async def aclose(self) -> None:
        await self._http.close()

    async def request(self, method: str, path: str, body: Body = None, **query: str | int) -> Json:
        """Make a request that is safe to repeat, until the homeserver is there for it."""
        return await retry_outages(partial(self.request_once, method, path, body, **query))

    async def request_once(self, method: str, path: str, body: Body = None, **query: str | int) -> Json:
        token = self.token
        try:
            return await self._exchange(method, path, body, query, token)
        except ApiError as refusal:
            if not (refusal.code == "M_UNKNOWN_TOKEN" and refusal.soft_logout and self.renew_token):
                raise
        async with self._renewing:
            if self.token == token:
                await self.renew_token()
        return await self._exchange(method, path, body, query, self.token)

    async def find(self, path: str) -> Json | None:
        """Something that may not exist."""
        try:
            return await self.request("GET", path)
        except ApiError as refusal:
            if refusal.code != "M_NOT_FOUND":
                raise
            return None

    async def joined_rooms(self) -> set[str]:
        return set((await self.request("GET", "v3/joined_rooms"))["joined_rooms"])

    async def is_member(self, room_id: str, user_id: str) -> bool:
        member = await self.find(endpoint("v3/rooms/{}/state/m.room.member/{}", room_id, user_id)) or {}
        return member.get("membership") == "join"

    async def log_in(self, body: Json) -> Json:
        return await self._exchange("POST", "v3/login", body, {}, token="")

    async def _exchange(self, method: str, path: str, body: Body, query: Json, token: str) -> Json:
        """A path that begins with a slash is outside the client API."""
        given = urlencode({name: value for name, value in query.items() if value != ""})
        api = "" if path.startswith("/") else "/client/"
        url = URL(f"{self.address}/_matrix{api}{path}?{given}", encoded=True)
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        try:
            async with self._http.request(
                method, url, data=_payload(body), headers=headers, allow_redirects=False
            ) as response:
                answer = _as_object(await response.read())
        except (aiohttp.ClientError, TimeoutError) as failure:
            trouble = (
                "make a trusted connection to" if isinstance(failure, aiohttp.ClientSSLError) else "reach"
            )
            raise UnavailableError(
                f"Cannot {trouble} the homeserver at {self.address}: check BACKTALK_MATRIX_HOMESERVER."
            ) from None
        status = response.status
        if status == RATE_LIMITED:
            wait = _retry_after(response, answer or {})
            raise UnavailableError(f"The homeserver asks for a pause of {wait:.0f} s.", status, wait)
        if status >= 500:
            raise UnavailableError(f"The homeserver at {self.address} is failing ({status}).", status)
        if status == TOO_LARGE:  # A proxy says so in HTML.
            raise ApiError(status, answer or {})
        if answer is None:
            raise self.impostor(status)
        if answer.get("errcode") == "M_USER_LOCKED":  # It comes as a 401, but the login stays good.
            raise UnavailableError("The homeserver has locked the bot's account: ask its admin.", LOCKED)
        if status != 200:
            raise ApiError(status, answer)
        return answer

    def impostor(self, status: int = 200) -> UnavailableError:
        return UnavailableError(
            f"{self.address} does not answer as a homeserver ({status}): set BACKTALK_MATRIX_HOMESERVER"
            " to the address that a Matrix client shows in its settings.",
            status,
        )


def endpoint(template: str, *ids: str) -> str:
    """Ids can come from anyone's message. A proxy may hang up on a long one, or follow one up the path."""
    if any(len(id) > LONGEST_ID or ".." in id.split("/") for id in ids):
        raise ApiError(400, {"errcode": "M_INVALID_PARAM"})
    return template.format(*(quote(id, safe="", errors="replace") for id in ids))


async def retry_outages(work: Callable[[], Awaitable[Result]]) -> Result:
    """Repeat some work, ever more slowly, for as long as the homeserver is unavailable."""
    return await retry(work, UnavailableError, pauses(FIRST_PAUSE, LONGEST_PAUSE), _pause_after)


def _pause_after(outage: UnavailableError, tries: int, pause: float) -> float:
    if outage.status not in OUTAGE_STATUSES and tries >= TRIES_AFTER_FAULTS:
        raise outage
    return pause_for(outage, tries, pause)


def pause_for(failure: HomeserverError, tries: int, pause: float) -> float:
    if tries == 3 or failure.retry_after > LONGEST_PAUSE:
        log.warning("%s Still trying.", failure)
    return max(failure.retry_after, pause * uniform(0.5, 1))


def _payload(body: Body) -> aiohttp.Payload | None:
    if isinstance(body, File):
        return aiohttp.BytesIOPayload(BytesIO(body.data), content_type=body.type, disposition=None)
    return None if body is None else aiohttp.JsonPayload(body)


def _as_object(body: bytes) -> Json | None:
    """Every answer is an object, except for a room's state. That list is put under the key `list`."""
    try:
        value = json.loads(body)
    except ValueError:
        return None
    if isinstance(value, list):
        return {"list": value}
    return value if isinstance(value, dict) else None


def _retry_after(response: aiohttp.ClientResponse, answer: Json) -> float:
    if isinstance(milliseconds := answer.get("retry_after_ms"), int):
        return milliseconds / 1000
    seconds = response.headers.get("Retry-After", "")
    return int(seconds) if seconds.isdecimal() else 1
