"""Other people's devices: which there are, and sending them secrets. Rooms can hold thousands."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from secrets import token_hex
from typing import NamedTuple, TypeVar

from nio.responses import KeysClaimResponse, KeysQueryResponse

from backtalk_adapters.matrix.homeserver import Homeserver, Json, endpoint
from backtalk_adapters.matrix.olm import ONE_TIME_KEY, OlmMachine, skipping_malformed
from backtalk_adapters.matrix.wire import ENCRYPTED

log = logging.getLogger(__name__)

Item = TypeVar("Item")

PER_LOOKUP = 250
PER_SEND = 50
"""Encrypting for this many holds the event loop for a moment only."""
REMOTE_MILLISECONDS = 5_000
"""How long the homeserver may wait for other servers. Whoever it misses is tried again."""


class Recipient(NamedTuple):
    user_id: str
    device_id: str
    key: str
    """A device that changes its key is another recipient."""


class Devices:
    def __init__(self, server: Homeserver, olm: OlmMachine) -> None:
        self._server = server
        self._olm = olm
        self._up_to_date: set[str] = set()
        self._changes = 0
        self.bridge_keys: dict[str, set[str]] = {}
        """For each bridge bot that was asked about, the keys of its cross-signed devices."""

    def note_changes(self, users: set[str]) -> None:
        self._up_to_date -= users
        self._changes += bool(users)

    async def of(self, users: Collection[str], *, untracked: Collection[str] = ()) -> set[Recipient]:
        """The present devices of some people, apart from this one. Syncs tell nothing of the `untracked`."""
        self._up_to_date.difference_update(untracked)
        for some in _batches([user for user in users if user not in self._up_to_date], PER_LOOKUP):
            await self._fetch(some)
        store = self._olm.device_store
        return {
            Recipient(user, one.id, one.curve25519)
            for user in users
            for one in store.active_user_devices(user)
        }

    async def is_trusted_bridge(self, bot: str, key: str) -> bool:
        """Whether a bridge bot has cross-signed the device with this key."""
        if bot not in self.bridge_keys or bot not in self._up_to_date:
            self.bridge_keys.setdefault(bot, set())
            await self._fetch([bot])
            if key not in self.bridge_keys[bot]:
                log.warning("The device of the bridge %r is not cross-signed, so its people go unheard.", bot)
        return key in self.bridge_keys[bot]

    async def _fetch(self, users: Sequence[str]) -> None:
        changes = self._changes
        wanted = {"device_keys": {user: [] for user in users}, "timeout": REMOTE_MILLISECONDS}
        answer = await self._server.request("POST", "v3/keys/query", wanted)
        found = answer.get("device_keys", {})
        for bot in self.bridge_keys.keys() & found.keys():
            self.bridge_keys[bot] = self._olm.cross_signed_keys(bot, answer)
        for user, devices in found.items():
            await self._tell_olm(KeysQueryResponse({user: devices}, {}))
        if changes == self._changes:  # Otherwise the answer may be stale already.
            self._up_to_date.update(found)

    async def open_sessions(self, recipients: Collection[Recipient]) -> None:
        """Start new ones. A device gets none if it has no key left, or if its server is away."""
        for some in _batches(list(recipients), PER_LOOKUP):
            wanted = {
                "one_time_keys": _by_user(dict.fromkeys(some, ONE_TIME_KEY)),
                "timeout": REMOTE_MILLISECONDS,
            }
            answer = await self._server.request("POST", "v3/keys/claim", wanted)
            for user, devices in answer.get("one_time_keys", {}).items():
                for device, keys in devices.items():
                    await self._tell_olm(KeysClaimResponse({user: {device: keys}}, {}))

    async def send(self, kind: str, contents: Mapping[Recipient, Json]) -> list[Recipient]:
        """Send each device its content, encrypted, and say which could be reached."""
        olm = self._olm
        await self.open_sessions([one for one in contents if not olm.session_store.get(one.key)])
        reachable = [one for one in contents if olm.session_store.get(one.key)]
        sent: list[Recipient] = []
        for some in _batches(reachable, PER_SEND):
            devices = {one: olm.device_store[one.user_id][one.device_id] for one in some}
            with olm.store.one_write():
                messages = {
                    one: olm.encrypt_for(device, kind, contents[one])
                    for one, device in devices.items()
                    if device.curve25519 == one.key
                }
            path = endpoint("v3/sendToDevice/{}/{}", ENCRYPTED, token_hex(16))
            await self._server.request("PUT", path, {"messages": _by_user(messages)})
            sent += messages
        return sent

    async def mend_sessions(self) -> None:
        """Start afresh with the devices whose messages no longer decrypt."""
        unreadable, self._olm.unreadable = self._olm.unreadable, set()
        await self.of({sender for sender, _ in unreadable})
        broken = [Recipient(one.user_id, one.id, one.curve25519) for one in self._olm.take_broken(unreadable)]
        await self.open_sessions(broken)
        await self.send("m.dummy", {recipient: {} for recipient in broken})

    async def _tell_olm(self, response: object) -> None:
        """Bit by bit, so that one person's broken keys do not silence the room, nor a large room the bot."""
        with skipping_malformed("device key"):
            self._olm.handle_response(response)
        await asyncio.sleep(0)


def _batches(items: Sequence[Item], size: int) -> Iterator[Sequence[Item]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def _by_user(values: Mapping[Recipient, object]) -> Json:
    nested: Json = defaultdict(dict)
    for recipient, value in values.items():
        nested[recipient.user_id][recipient.device_id] = value
    return nested
