"""Signing the bot's device with its account's identity. Strict clients ignore unsigned devices."""

import json
import logging
from base64 import b64encode
from secrets import token_hex

from Crypto.Signature import eddsa
from pydantic import BaseModel, Field

from backtalk.errors import BacktalkError
from backtalk_adapters.matrix.account import Device
from backtalk_adapters.matrix.folder import Folder
from backtalk_adapters.matrix.homeserver import ApiError, Homeserver, Json, endpoint
from backtalk_adapters.matrix.secret_storage import decode_recovery_key, decrypt_secret

log = logging.getLogger(__name__)

SEEDS_FILE = "cross-signing.json"
SELF_SIGNING_SECRET = "m.cross_signing.self_signing"
UNSIGNED = "The bot's device is not cross-signed, so clients that exclude unverified devices will ignore it"
NEEDS_RECOVERY_KEY = (
    f"{UNSIGNED}. Another client made the account's identity: set BACKTALK_MATRIX_RECOVERY_KEY to the"
    " recovery key from that client's encryption settings."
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


class CrossSigning:
    """An account without an identity gets one. An identity made elsewhere is never replaced."""

    def __init__(self, server: Homeserver, own: Device, folder: Folder, recovery_key: str) -> None:
        self._server = server
        self._own = own
        self._folder = folder
        self._recovery_key = recovery_key

    async def sign_device(self) -> None:
        published = await published_keys(self._server, self._own)
        if published.is_cross_signed or published.device is None:
            return
        try:
            key = await (self._existing_key(published) if published.master else self._new_identity())
            if key is None:
                log.warning(NEEDS_RECOVERY_KEY)
                return
            signatures = {self._own.user_id: {self._own.device_id: key.sign(published.device)}}
            if (await self._server.request_once("POST", "v3/keys/signatures/upload", signatures)).get(
                "failures"
            ):
                log.warning("The homeserver did not take the device's cross-signature.")
        except ApiError as refusal:
            log.warning("The bot's device could not be cross-signed. %s", refusal)

    async def check(self) -> str:
        """This changes nothing."""
        published = await published_keys(self._server, self._own)
        if published.is_cross_signed:
            return "It is cross-signed."
        if published.master and not await self._existing_key(published):
            raise BacktalkError(NEEDS_RECOVERY_KEY)
        if published.device is None:
            return "Encryption is set up when the bot first runs."
        raise BacktalkError(f"{UNSIGNED}. Start the bot again to sign it; its log tells if that fails.")

    async def _new_identity(self) -> SigningKey:
        seeds = self._folder.load(SEEDS_FILE, Seeds) or Seeds()
        self._folder.save(SEEDS_FILE, seeds)
        master = SigningKey(self._own.user_id, "master", seeds.master)
        key = SigningKey(self._own.user_id, "self_signing", seeds.self_signing)
        identity = {"master_key": master.description, "self_signing_key": master.sign(key.description)}
        await self._server.request_once("POST", "v3/keys/device_signing/upload", identity)
        return key

    async def _existing_key(self, published: PublishedKeys) -> SigningKey | None:
        """The key that signs the account's devices. One that is recovered is not kept."""
        seeds = self._folder.load(SEEDS_FILE, Seeds)
        if seeds and (key := self._if_published(seeds.self_signing, published)):
            return key
        if not self._recovery_key:
            return None
        path = endpoint("v3/user/{}/account_data/{}", self._own.user_id, SELF_SIGNING_SECRET)
        stored = await self._server.find(path) or {}
        seed = decrypt_secret(SELF_SIGNING_SECRET, stored, decode_recovery_key(self._recovery_key))
        if seed and (key := self._if_published(seed.hex(), published)):
            return key
        raise BacktalkError(
            f"BACKTALK_MATRIX_RECOVERY_KEY does not open the present identity of {self._own.user_id}:"
            " set up recovery anew in the client that made it, and use the new key."
        )

    def _if_published(self, seed: str, published: PublishedKeys) -> SigningKey | None:
        key = SigningKey(self._own.user_id, "self_signing", seed)
        return key if key.id in published.self_signing else None


def _base64(data: bytes) -> str:
    return b64encode(data).decode().rstrip("=")
