"""The keys under which the bot writes in encrypted rooms, and who gets them."""

import json
from collections import defaultdict, deque
from collections.abc import Collection
from time import time

from vodozemac import GroupSession

from backtalk.errors import BacktalkError
from backtalk_adapters.matrix.devices import Devices, Recipient
from backtalk_adapters.matrix.homeserver import Json
from backtalk_adapters.matrix.olm import MEGOLM, OlmMachine
from backtalk_adapters.matrix.roster import Readers
from backtalk_adapters.matrix.state import RoomState

MOST_MESSAGES = 100
SHORTEST_SECONDS, LONGEST_SECONDS = 3600, 7 * 24 * 3600
SESSIONS_KEPT = 5
"""For each room, so that a device can still get a key that it missed."""


class _Session:
    def __init__(self, room: RoomState, shared_history: bool) -> None:
        rules = room.encryption or {}
        self._room = room
        self._departures = room.departures
        self._shared_history = shared_history
        self.megolm = GroupSession()
        self.keys: dict[Recipient, Json] = {}
        """Each device's key, which opens the messages since the first that it was there for."""
        self.unsent: set[Recipient] = set()
        self.resent: set[Recipient] = set()
        self._most_messages = _within(rules.get("rotation_period_msgs"), 1, MOST_MESSAGES)
        period = _within(rules.get("rotation_period_ms"), SHORTEST_SECONDS * 1000, LONGEST_SECONDS * 1000)
        self._expires = time() + period / 1000

    def suits(self, room: RoomState, audience: set[Recipient], shared_history: bool) -> bool:
        """Whether it can serve for another message. Nobody who has left may hold its key."""
        is_spent = self.megolm.message_index >= self._most_messages or time() >= self._expires
        # Someone who came and went between two posts can have got a shared key from their inviter.
        may_have_leaked = shared_history and (room is not self._room or room.departures != self._departures)
        is_outdated = shared_history != self._shared_history or not audience.issuperset(self.keys)
        return not (is_spent or may_have_leaked or is_outdated)

    def admit(self, audience: set[Recipient]) -> None:
        newcomers = audience.difference(self.keys)
        key = {
            "algorithm": MEGOLM,
            "room_id": self._room.id,
            "session_id": self.megolm.session_id,
            "session_key": self.megolm.session_key.to_base64(),
            "shared_history": self._shared_history,
        }
        self.keys |= dict.fromkeys(newcomers, key)
        self.unsent |= newcomers


class RoomKeys:
    def __init__(self, olm: OlmMachine, devices: Devices) -> None:
        self._olm = olm
        self._devices = devices
        self._sessions: defaultdict[str, deque[_Session]] = defaultdict(lambda: deque(maxlen=SESSIONS_KEPT))
        self._requests: set[tuple[_Session, Recipient]] = set()

    async def encrypt(self, room: RoomState, readers: Readers, kind: str, content: Json) -> Json:
        """Encrypt an event for the readers' present devices. The caller does one at a time in a room."""
        if room.encryption is None or room.encryption.get("algorithm") not in (MEGOLM, None):
            raise BacktalkError("This room uses a kind of encryption that I do not know.")
        audience = await self._devices.of(readers.joined + readers.invited, untracked=readers.invited)
        sessions = self._sessions[room.id]
        if not (sessions and sessions[-1].suits(room, audience, readers.shared_history)):
            sessions.append(self._new_session(room, readers.shared_history))
        sessions[-1].admit(audience)
        await self._share(sessions, audience)
        megolm = sessions[-1].megolm
        plaintext = json.dumps({"type": kind, "content": content, "room_id": room.id})
        return {
            "algorithm": MEGOLM,
            "sender_key": self._olm.account.identity_keys["curve25519"],
            "device_id": self._olm.device_id,
            "session_id": megolm.session_id,
            "ciphertext": megolm.encrypt(plaintext.encode()).to_base64(),
        } | {name: content[name] for name in content.keys() & {"m.relates_to"}}

    def note_request(self, user_id: str, device_id: str, room_id: str, session_id: str) -> None:
        """A device may ask once for a key that it was meant to have."""
        for session in self._sessions.get(room_id, ()):
            if session.megolm.session_id == session_id and (
                device := self._olm.device_store[user_id].get(device_id)
            ):
                recipient = Recipient(user_id, device_id, device.curve25519)
                if recipient in session.keys and recipient not in session.resent:
                    self._requests.add((session, recipient))

    async def answer_requests(self) -> None:
        requests, self._requests = self._requests, set()
        # The old session with the device may be why the key did not arrive.
        await self._devices.open_sessions({recipient for _, recipient in requests})
        for session, recipient in requests:
            session.resent.update(await self._send(session, {recipient}))

    def _new_session(self, room: RoomState, shared_history: bool) -> _Session:
        session, own = _Session(room, shared_history), self._olm.account.identity_keys
        id, key = session.megolm.session_id, session.megolm.session_key.to_base64()
        # To read its own.
        self._olm.create_group_session(own["curve25519"], own["ed25519"], room.id, id, key)
        return session

    async def _share(self, sessions: Collection[_Session], audience: set[Recipient]) -> None:
        """A device that cannot be reached is tried again, once for each post."""
        for session in reversed(list(sessions)):
            due = session.unsent & audience
            audience = audience - due.difference(await self._send(session, due))

    async def _send(self, session: _Session, recipients: set[Recipient]) -> list[Recipient]:
        reached = await self._devices.send("m.room_key", {one: session.keys[one] for one in recipients})
        session.unsent.difference_update(reached)
        return reached


def _within(value: object, least: int, most: int) -> int:
    return min(max(value, least), most) if isinstance(value, int) else most
