"""Signing the bot's device with its account's identity. Strict clients ignore unsigned devices."""

import json
import logging
from base64 import b64encode
from secrets import token_hex

from Crypto.Signature import eddsa
from pydantic import BaseModel, Field

from backtalk_adapters.matrix.account import Device
from backtalk_adapters.matrix.folder import Folder
from backtalk_adapters.matrix.homeserver import ApiError, Homeserver, Json

log = logging.getLogger(__name__)

SEEDS_FILE = "cross-signing.json"
UNSIGNED = (
    "The bot's device is not cross-signed, because another client holds the account's identity. Clients that"
    " exclude unverified devices will ignore it: give the bot an account that no other client has used."
)


class Seeds(BaseModel):
    master: str = Field(default_factory=token_hex, pattern="^[0-9a-f]{64}$")
    self_signing: str = Field(default_factory=token_hex, pattern="^[0-9a-f]{64}$")


class PublishedKeys:
    """What the homeserver tells everyone about the bot's account and device."""

    def __init__(self, own: Device, answer: Json) -> None:
        self._user_id = own.user_id
        self.device: Json | None = answer.get("device_keys", {}).get(own.user_id, {}).get(own.device_id)
        self.master: Json = answer.get("master_keys", {}).get(own.user_id, {}).get("keys", {})
        self.self_signing: Json = answer.get("self_signing_keys", {}).get(own.user_id, {}).get("keys", {})

    @property
    def is_cross_signed(self) -> bool:
        signatures = (self.device or {}).get("signatures", {}).get(self._user_id, {})
        return not self.self_signing.keys().isdisjoint(signatures)


class SigningKey:
    def __init__(self, user_id: str, usage: str, seed: str) -> None:
        self._user_id = user_id
        self._key = eddsa.import_private_key(bytes.fromhex(seed))
        public = _base64(self._key.public_key().export_key(format="raw"))
        self.id = f"ed25519:{public}"
        self.description = {"user_id": user_id, "usage": [usage], "keys": {self.id: public}}

    def sign(self, value: Json) -> Json:
        signed = {name: part for name, part in value.items() if name not in ("signatures", "unsigned")}
        canonical = json.dumps(signed, ensure_ascii=False, separators=(",", ":"), sort_keys=True)
        signature = _base64(eddsa.new(self._key, "rfc8032").sign(canonical.encode()))
        return signed | {"signatures": {self._user_id: {self.id: signature}}}


async def published_keys(server: Homeserver, own: Device) -> PublishedKeys:
    return PublishedKeys(
        own, await server.request_once("POST", "v3/keys/query", {"device_keys": {own.user_id: []}})
    )


async def cross_sign(server: Homeserver, own: Device, folder: Folder) -> None:
    """An account without an identity gets one. An identity made elsewhere is never replaced."""
    published = await published_keys(server, own)
    if published.is_cross_signed or published.device is None:
        return
    seeds = folder.load(SEEDS_FILE, Seeds) or Seeds()
    master = SigningKey(own.user_id, "master", seeds.master)
    self_signing = SigningKey(own.user_id, "self_signing", seeds.self_signing)
    if published.master and self_signing.id not in published.self_signing:
        log.warning(UNSIGNED)
        return
    try:
        if not published.master:
            folder.save(SEEDS_FILE, seeds)
            identity = {
                "master_key": master.description,
                "self_signing_key": master.sign(self_signing.description),
            }
            await server.request_once("POST", "v3/keys/device_signing/upload", identity)
        signatures = {own.user_id: {own.device_id: self_signing.sign(published.device)}}
        if (await server.request_once("POST", "v3/keys/signatures/upload", signatures)).get("failures"):
            log.warning("The homeserver did not take the device's cross-signature.")
    except ApiError as refusal:
        log.warning("The bot's device could not be cross-signed. %s", refusal)


def _base64(data: bytes) -> str:
    return b64encode(data).decode().rstrip("=")
