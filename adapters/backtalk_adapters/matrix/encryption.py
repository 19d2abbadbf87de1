"""End-to-end encryption: this device's keys, other people's devices, and each room's sessions."""

import asyncio
import json
import logging
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta
from secrets import token_hex
from typing import Any

from nio.crypto import Olm
from nio.events import OlmEvent, RoomKeyEvent, ToDeviceEvent
from nio.responses import KeysClaimResponse, KeysQueryResponse, KeysUploadResponse
from nio.store import SqliteStore
from pydantic import BaseModel, Field

from backtalk.errors import BacktalkError
from backtalk_adapters.matrix.account import LOGIN_FILE, Device
from backtalk_adapters.matrix.folder import Folder
from backtalk_adapters.matrix.homeserver import Homeserver, Json, endpoint
from backtalk_adapters.matrix.state import RoomState
from backtalk_adapters.matrix.wire import ENCRYPTED, RoomEvent

log = logging.getLogger(__name__)

# nio's warnings quote whole events, decrypted ones too, and its database logs keys.
for library in ("nio", "peewee"):
    logging.getLogger(library).setLevel(logging.CRITICAL + 1)

MEGOLM = "m.megolm.v1.aes-sha2"
ONE_TIME_KEY = "signed_curve25519"
KEYS_FILE = "keys.db"
KEYRING_FILE = "keyring.json"
_WAYS_OUT = (
    f"restore them, or start a new device by deleting {LOGIN_FILE} or with a token that no client has used."
)


class Keyring(BaseModel):
    pickle_key: str = Field(default_factory=token_hex)
    sender_keys: dict[str, set[str]] = {}
    """The device keys from which each user has sent room keys. nio does not record whose they are."""


class Encryption:
    def __init__(self, server: Homeserver, device: Device, folder: Folder) -> None:
        self._server = server
        self._folder = folder
        self._keyring = folder.load(KEYRING_FILE, Keyring) or Keyring()
        folder.save(KEYRING_FILE, self._keyring)
        folder.private_file(KEYS_FILE)
        ids = (device.user_id, device.device_id)
        try:
            self._olm = Olm(*ids, SqliteStore(*ids, str(folder.path), self._keyring.pickle_key, KEYS_FILE))
        except Exception:  # The database and the cipher each fail in their own ways.
            raise BacktalkError(f"The encryption keys in {folder.path} are damaged: {_WAYS_OUT}") from None
        self._keyring.sender_keys.setdefault(device.user_id, set()).add(
            self._olm.account.identity_keys["curve25519"]
        )
        self._up_to_date: set[str] = set()
        self._device_changes = 0
        self._needs_fallback_key = False
        self._audiences: dict[str, set[tuple[str, str]]] = {}

    def close(self) -> None:
        self._olm.store.database.close()

    async def publish(self, published: Json | None) -> None:
        """Make this device known. `published` is what the homeserver already has under its id."""
        olm = self._olm
        if published and olm.account.identity_keys["ed25519"] not in published["keys"].values():
            raise BacktalkError(
                f"The keys of the device {olm.device_id} are not in {self._folder.path}: {_WAYS_OUT}"
            )
        if not published:
            olm.account.shared = False
            await self._upload_keys(olm.share_keys())

    def receive(self, sync: Json) -> bool:
        """Take in what a sync says about keys, and say whether it brought any for rooms."""
        lists = sync.get("device_lists", {})
        if changed := {*lists.get("changed", ()), *lists.get("left", ())}:
            self._up_to_date -= changed
            self._device_changes += 1
        if "device_one_time_keys_count" in sync:  # nio's own client overlooks a count of zero.
            self._olm.uploaded_key_count = sync["device_one_time_keys_count"].get(ONE_TIME_KEY, 0)
        self._needs_fallback_key = ONE_TIME_KEY not in sync.get(
            "device_unused_fallback_key_types", [ONE_TIME_KEY]
        )
        return sum(map(self._receive_key, sync.get("to_device", {}).get("events", ()))) > 0

    def _receive_key(self, entry: Json) -> bool:
        with _skipping_malformed("message to this device"):
            event = ToDeviceEvent.parse_event(entry)
            if isinstance(event, OlmEvent) and isinstance(self._olm.decrypt_event(event), RoomKeyEvent):
                known = self._keyring.sender_keys.setdefault(event.sender, set())
                if event.sender_key not in known:
                    known.add(event.sender_key)
                    self._folder.save(KEYRING_FILE, self._keyring)
                return True
        return False

    async def maintain(self) -> None:
        """Top up the one-time keys, and start afresh with devices whose messages no longer decrypt."""
        olm = self._olm
        if olm.should_upload_keys:
            await self._upload_keys(olm.share_keys())
        if self._needs_fallback_key:
            await self._upload_keys(self._new_fallback_key())
            self._needs_fallback_key = False
        if wedged := list(olm.wedged_devices):
            await self._open_sessions({device.user_id: [device.id] for device in wedged})
            olm.wedged_devices.clear()
        while olm.outgoing_to_device_messages:
            await self._send_to_devices(olm.outgoing_to_device_messages.pop().as_dict())

    def has_key(self, room_id: str, sender: str, session_id: str) -> bool:
        return self._session(room_id, sender, session_id) is not None

    def decrypt(self, room_id: str, event: RoomEvent) -> RoomEvent:
        """The event as its sender wrote it, or unchanged if that cannot be had."""
        session = event.type == ENCRYPTED and self._session(room_id, event.sender, event.string("session_id"))
        if not session:
            return event
        try:
            payload = json.loads(session.decrypt(event.string("ciphertext"))[0])
        except Exception:  # vodozemac's errors share no base, and the plaintext can be anything.
            return event
        match payload:
            case {"type": str(kind), "content": dict(content)} if payload.get("room_id") == room_id:
                # Relations travel in the clear, and only those count.
                content["m.relates_to"] = event.content.get("m.relates_to") or _reply_only(content)
                return event.model_copy(update={"type": kind, "content": content})
        return event

    def _session(self, room_id: str, sender: str, session_id: str) -> Any:
        """Only the sender's own. Else a member could repost ciphertext for the bot to read out."""
        sessions = self._olm.inbound_group_store[room_id]
        for key in self._keyring.sender_keys.get(sender, ()):
            if session := sessions.get(key, {}).get(session_id):
                return session
        return None

    async def encrypt(self, room: RoomState, members: Collection[str], kind: str, content: Json) -> Json:
        """Encrypt a message for the members' present devices. The caller does one at a time in a room."""
        if room.encryption is None or room.encryption.get("algorithm") not in (MEGOLM, None):
            raise BacktalkError("This room uses a kind of encryption that I do not know.")
        olm = self._olm
        await self._update_devices(set(members) - self._up_to_date)
        audience = {(user, one.id) for user in members for one in olm.device_store.active_user_devices(user)}
        if self._audiences.get(room.id) != audience or olm.should_share_group_session(room.id):
            self._audiences.pop(room.id, None)
            await self._share_new_session(room.id, list(members), room.encryption)
            self._audiences[room.id] = audience
        encrypted: Json = olm.group_encrypt(room.id, {"type": kind, "content": content})
        return encrypted | {name: content[name] for name in content.keys() & {"m.relates_to"}}

    async def _share_new_session(self, room_id: str, members: list[str], rules: Mapping[str, Any]) -> None:
        olm = self._olm
        await self._open_sessions(olm.get_missing_sessions(members))
        olm.create_outbound_group_session(room_id)
        for _, messages in olm.share_group_session_parallel(room_id, members, ignore_unverified_devices=True):
            await self._send_to_devices(messages)
        session = olm.outbound_group_sessions[room_id]
        if isinstance(most := rules.get("rotation_period_msgs"), int):
            session.max_messages = min(max(most, 1), session.max_messages)
        if isinstance(milliseconds := rules.get("rotation_period_ms"), int):
            session.max_age = timedelta(
                seconds=min(max(milliseconds / 1000, 3600), session.max_age.total_seconds())
            )
        session.mark_as_shared()

    async def _update_devices(self, users: set[str]) -> None:
        if not users:
            return
        changes = self._device_changes
        answer = await self._server.request(
            "POST", "v3/keys/query", {"device_keys": {id: [] for id in users}}
        )
        found = answer.get("device_keys", {})
        await self._tell_olm(KeysQueryResponse, found)
        if changes == self._device_changes:  # Otherwise the answer may be stale already.
            self._up_to_date.update(found)

    async def _open_sessions(self, devices: Mapping[str, list[str]]) -> None:
        if wanted := {user: dict.fromkeys(ids, ONE_TIME_KEY) for user, ids in devices.items()}:
            answer = await self._server.request("POST", "v3/keys/claim", {"one_time_keys": wanted})
            await self._tell_olm(KeysClaimResponse, answer.get("one_time_keys", {}))

    async def _tell_olm(self, response: Any, keys_by_user: Json) -> None:
        """User by user, so that one's broken keys do not silence the room, nor a large room the bot."""
        for user, keys in keys_by_user.items():
            with _skipping_malformed("device key"):
                self._olm.handle_response(response({user: keys}, {}))
            await asyncio.sleep(0)

    def _new_fallback_key(self) -> Json:
        """For senders who find the one-time keys used up while the bot is down. nio makes none."""
        olm, account = self._olm, self._olm.account._account
        account.generate_fallback_key()
        [(id, public)] = account.fallback_key.items()
        key = {"key": public.to_base64(), "fallback": True}
        signatures = {olm.user_id: {f"ed25519:{olm.device_id}": olm.sign_json(key)}}
        return {"fallback_keys": {f"{ONE_TIME_KEY}:{id}": key | {"signatures": signatures}}}

    async def _upload_keys(self, keys: Json) -> None:
        self._olm.save_account()  # Before they are public: after a crash, their ids must not be used again.
        counts = (await self._server.request("POST", "v3/keys/upload", keys))["one_time_key_counts"]
        self._olm.handle_response(KeysUploadResponse(0, counts.get(ONE_TIME_KEY, 0)))

    async def _send_to_devices(self, messages: Json) -> None:
        await self._server.request(
            "PUT", endpoint("v3/sendToDevice/{}/{}", ENCRYPTED, token_hex(16)), messages
        )


def _reply_only(content: Json) -> Json:
    match content:
        case {"m.relates_to": {"m.in_reply_to": reply}}:
            return {"m.in_reply_to": reply}
    return {}


@contextmanager
def _skipping_malformed(what: str) -> Iterator[None]:
    """Anyone can send these, and nio raises all kinds of errors at them."""
    try:
        yield
    except Exception as fault:
        log.warning("Skipped a malformed %s (%s).", what, type(fault).__name__)
