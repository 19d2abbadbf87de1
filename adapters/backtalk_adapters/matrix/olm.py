"""nio's Olm machine and its file, without the writes that make a large room slow."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from nio.crypto import DeviceStore, Olm, OutboundSession
from nio.store import OlmSessions, SqliteStore

log = logging.getLogger(__name__)

# nio's warnings quote whole events, decrypted ones too, and its database logs keys.
for library in ("nio", "peewee"):
    logging.getLogger(library).setLevel(logging.CRITICAL + 1)

MEGOLM = "m.megolm.v1.aes-sha2"
ONE_TIME_KEY = "signed_curve25519"


class KeyStore(SqliteStore):  # type: ignore[misc]
    """Other people's devices are not saved, since each run has to ask for them anyway."""

    _unsaved: list[tuple[str, Any]] | None = None

    def load_device_keys(self) -> Any:
        return DeviceStore()

    def save_device_keys(self, device_keys: object) -> None:
        pass

    def save_session(self, curve_key: str, session: Any) -> None:
        if self._unsaved is None:
            super().save_session(curve_key, session)
        else:
            self._unsaved.append((curve_key, session))

    @contextmanager
    def one_write(self) -> Iterator[None]:
        """Save the sessions that change meanwhile in one statement. Nothing may be awaited inside."""
        sessions: list[tuple[str, Any]] = []
        self._unsaved = sessions
        try:
            yield
        finally:
            self._unsaved = None
        account = self._get_account()
        rows = [
            {
                "account": account,
                "sender_key": curve_key,
                "session": session.pickle(self.pickle_key),
                "session_id": session.id,
                "creation_time": session.creation_time,
                "last_usage_date": session.use_time,
            }
            for curve_key, session in sessions
        ]
        with self.database.bind_ctx(self.models):
            OlmSessions.replace_many(rows).execute()


class OlmMachine(Olm):  # type: ignore[misc]
    def __init__(self, user_id: str, device_id: str, store: KeyStore) -> None:
        super().__init__(user_id, device_id, store)
        self.unreadable: set[tuple[str, str]] = set()
        """The users and device keys from which a message to this device did not decrypt."""

    def create_session(self, one_time_key: str, curve_key: str) -> Any:
        """It is saved when it is first used, and the account does not change."""
        session = OutboundSession(self.account, curve_key, one_time_key)
        self.session_store.add(curve_key, session)
        return session

    def encrypt_for(self, device: Any, kind: str, content: dict[str, Any]) -> Any:
        return self._olm_encrypt(self.session_store.get(device.curve25519), device, kind, content)

    def cross_signed_keys(self, user_id: str, published: dict[str, Any]) -> set[str]:
        """The keys of someone's devices that their identity has signed, from the answer to a key query."""

        def is_signed(value: dict[str, Any], signer: dict[str, Any]) -> bool:
            return any(self.verify_json(dict(value), key, user_id, key) for key in signer["keys"].values())

        with skipping_malformed("cross-signing key"):
            master = published.get("master_keys", {}).get(user_id)
            signing = published.get("self_signing_keys", {}).get(user_id)
            if master and signing and is_signed(signing, master):
                devices = published["device_keys"][user_id].items()
                return {one["keys"][f"curve25519:{id}"] for id, one in devices if is_signed(one, signing)}
        return set()

    def _mark_device_for_unwedging(self, sender: str, sender_key: str) -> None:
        """The sender's devices may have to be fetched first, so this is put off."""
        self.unreadable.add((sender, sender_key))

    def take_broken(self, unreadable: set[tuple[str, str]]) -> list[Any]:
        """Those of these devices that need a new session. nio allows each one an hour."""
        for sender, sender_key in unreadable:
            super()._mark_device_for_unwedging(sender, sender_key)
        broken: list[Any] = self.wedged_devices.copy()
        self.wedged_devices.clear()
        return broken


@contextmanager
def skipping_malformed(what: str) -> Iterator[None]:
    """Anyone can send these, and nio raises all kinds of errors at them."""
    try:
        yield
    except Exception as fault:
        log.warning("Skipped a malformed %s (%s).", what, type(fault).__name__)
