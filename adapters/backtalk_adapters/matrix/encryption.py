"""End-to-end encryption: this device's keys, and reading what is sent to it."""

import json
from secrets import token_hex
from typing import Any

from nio.events import OlmEvent, RoomKeyEvent, RoomKeyRequest, ToDeviceEvent
from nio.responses import KeysUploadResponse
from pydantic import BaseModel, Field

from backtalk.errors import BacktalkError
from backtalk_adapters.matrix.account import LOGIN_FILE, Device
from backtalk_adapters.matrix.devices import Devices
from backtalk_adapters.matrix.folder import Folder
from backtalk_adapters.matrix.homeserver import Homeserver, Json
from backtalk_adapters.matrix.olm import ONE_TIME_KEY, KeyStore, OlmMachine, skipping_malformed
from backtalk_adapters.matrix.originals import Originals
from backtalk_adapters.matrix.room_keys import RoomKeys
from backtalk_adapters.matrix.state import RoomState
from backtalk_adapters.matrix.wire import ENCRYPTED, RoomEvent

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
            self._olm = OlmMachine(
                *ids, KeyStore(*ids, str(folder.path), self._keyring.pickle_key, KEYS_FILE)
            )
        except Exception:  # The database and the cipher each fail in their own ways.
            raise BacktalkError(f"The encryption keys in {folder.path} are damaged: {_WAYS_OUT}") from None
        self._keyring.sender_keys.setdefault(device.user_id, set()).add(
            self._olm.account.identity_keys["curve25519"]
        )
        self._devices = Devices(server, self._olm)
        self.room_keys = RoomKeys(self._olm, self._devices)
        self._originals = Originals(folder)
        self._needs_fallback_key = False

    def close(self) -> None:
        self._originals.close()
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
        """Take in what a sync says about keys, and say whether more messages may now be readable."""
        lists = sync.get("device_lists", {})
        changed = {*lists.get("changed", ()), *lists.get("left", ())}
        is_about_a_bridge = not changed.isdisjoint(self._devices.bridge_keys)
        self._devices.note_changes(changed)
        counts = sync.get("device_one_time_keys_count")
        self._olm.uploaded_key_count = None if counts is None else counts.get(ONE_TIME_KEY, 0)
        self._needs_fallback_key = ONE_TIME_KEY not in sync.get(
            "device_unused_fallback_key_types", [ONE_TIME_KEY]
        )
        return (
            sum(map(self._receive_key, sync.get("to_device", {}).get("events", ()))) > 0 or is_about_a_bridge
        )

    def _receive_key(self, entry: Json) -> bool:
        with skipping_malformed("message to this device"):
            event = ToDeviceEvent.parse_event(entry)
            if isinstance(event, RoomKeyRequest):
                self.room_keys.note_request(
                    event.sender, event.requesting_device_id, event.room_id, event.session_id
                )
            if isinstance(event, OlmEvent) and isinstance(self._olm.decrypt_event(event), RoomKeyEvent):
                known = self._keyring.sender_keys.setdefault(event.sender, set())
                if event.sender_key not in known:
                    known.add(event.sender_key)
                    self._folder.save(KEYRING_FILE, self._keyring)
                return True
        return False

    async def maintain(self) -> None:
        """Top up the one-time keys, and help the devices that cannot read the bot or be read by it."""
        olm = self._olm
        if olm.uploaded_key_count is None:
            # No count means none left. Asking costs less than flooding a server that omits it otherwise.
            await self._upload_keys({})
        if olm.should_upload_keys:
            await self._upload_keys(olm.share_keys())
        if self._needs_fallback_key:
            await self._upload_keys(self._new_fallback_key())
            self._needs_fallback_key = False
        await self._devices.mend_sessions()
        await self.room_keys.answer_requests()

    async def has_key(self, room: RoomState, sender: str, session_id: str) -> bool:
        return await self._session(room, sender, session_id) is not None

    async def decrypt(self, room: RoomState, event: RoomEvent) -> RoomEvent:
        """The event as its sender wrote it, or unchanged if that cannot be had."""
        session_id = event.string("session_id")
        session = event.type == ENCRYPTED and await self._session(room, event.sender, session_id)
        if not session:
            return event
        try:
            plaintext, index = session.decrypt(event.string("ciphertext"))
            payload = json.loads(plaintext)
        except Exception:  # vodozemac's errors share no base, and the plaintext can be anything.
            return event
        is_bridged = any(self._sessions_from(bot, room, session_id) for bot in room.bridge_bots)
        if is_bridged and not self._originals.claim(session_id, index, event.id):
            return event
        match payload:
            case {"type": str(kind), "content": dict(content)} if payload.get("room_id") == room.id:
                # Relations travel in the clear, and only those count.
                content["m.relates_to"] = event.content.get("m.relates_to") or _reply_only(content)
                return event.model_copy(update={"type": kind, "content": content})
        return event

    async def _session(self, room: RoomState, sender: str, session_id: str) -> Any:
        """The sender's own session, or one from a cross-signed device of the room's bridge bot.

        With anyone's, a member could repost ciphertext for the bot to read out.
        """
        for session in self._sessions_from(sender, room, session_id).values():
            return session
        for bot in room.bridge_bots:
            for key, session in self._sessions_from(bot, room, session_id).items():
                if await self._devices.is_trusted_bridge(bot, key):
                    return session
        return None

    def _sessions_from(self, user_id: str, room: RoomState, session_id: str) -> dict[str, Any]:
        """The sessions with an id that someone has sent, by the key of the device that did."""
        sessions = self._olm.inbound_group_store[room.id]
        keys = self._keyring.sender_keys.get(user_id, ())
        return {key: session for key in keys if (session := sessions.get(key, {}).get(session_id))}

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


def _reply_only(content: Json) -> Json:
    match content:
        case {"m.relates_to": {"m.in_reply_to": reply}}:
            return {"m.in_reply_to": reply}
    return {}
