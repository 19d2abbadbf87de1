"""What each person has asked for and when, so that a request read again from history is obeyed only once."""

from typing import Literal

from backtalk.privacy.consent import OPTED_OUT, digest
from backtalk.redis import keys
from backtalk.redis.connection import Connection

Kind = Literal["forget", "optout", "optin"]

ID_SECONDS = 30 * 24 * 60 * 60
"""A request's id is kept too, because one message may be timed by two clocks: the bot's and an archive's."""


class Requests:
    def __init__(self, connection: Connection, platform: str, user_id: str) -> None:
        self._connection = connection
        self._platform = platform
        self._key = keys.consent(platform)
        self._person = digest(user_id)

    async def latest(self, now: float) -> dict[Kind, float]:
        """The time of the last request of each kind. Call it before the person's consent changes.

        Consent can be older than these records. All that came before such consent counts as obeyed.
        """
        consent = float(await self._connection.call("ZSCORE", self._key, self._person) or 0)
        kinds: tuple[Kind, ...] = ("forget", "optout", "optin")
        members = [self._person + kind.encode() for kind in kinds]
        settled = now if consent == OPTED_OUT else consent
        await self._connection.force("ZADD", self._key, "NX", *(x for one in members for x in (settled, one)))
        times = await self._connection.call("ZMSCORE", self._key, *members)
        return dict(zip(kinds, map(float, times), strict=True))

    async def has_obeyed(self, message_id: str) -> bool:
        return bool(await self._connection.call("EXISTS", self._id_key(message_id)))

    async def note(self, kind: Kind, time: float, message_id: str) -> None:
        await self._connection.force("ZADD", self._key, "GT", time, self._person + kind.encode())
        await self._connection.force("SET", self._id_key(message_id), "", "EX", ID_SECONDS)

    def _id_key(self, message_id: str) -> str:
        return keys.obeyed(self._platform, digest(f"{self._person.hex()} {message_id}").hex())
