"""The bot's device is signed by its account's identity, whoever made that."""

import hmac
import json
from base64 import b64encode

import pytest
import vodozemac
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from backtalk import BacktalkError
from backtalk_adapters.matrix import MatrixAdapter
from backtalk_adapters.matrix.cross_signing import SigningKey
from backtalk_adapters.matrix.secret_storage import decode_recovery_key
from tests.adapters.matrix.encrypting import own_keys
from tests.adapters.matrix.stage import WatchedEngine

RECOVERY_KEY = "EsSz ykH7 LCZx 7Cae cmKD wcmY JRXi Ybtu 8iQ3 t8Ez nRwK pUY1"
"""The bytes from 0 to 31."""
OTHER_KEY = "EsSz ygLv VP1b xF1C v7kE eBQx MxDP buG5 w25T L3b6 hfyG Kkrd"


def verify(signed, signer):
    [(key_id, key)] = signer["keys"].items()
    signature = vodozemac.Ed25519Signature.from_base64(signed["signatures"][signer["user_id"]][key_id])
    covered = {name: value for name, value in signed.items() if name not in ("signatures", "unsigned")}
    canonical = json.dumps(covered, separators=(",", ":"), sort_keys=True).encode()
    vodozemac.Ed25519PublicKey.from_base64(key).verify_signature(canonical, signature)


def store_secret(account, name, seed):
    """As the spec has clients do it, with another library than the bot's."""
    keys = HKDF(SHA256(), 64, bytes(32), name.encode()).derive(bytes(range(32)))
    iv = bytes(range(16))
    ciphertext = Cipher(algorithms.AES(keys[:32]), modes.CTR(iv)).encryptor().update(b64encode(seed))
    parts = {"iv": iv, "ciphertext": ciphertext, "mac": hmac.digest(keys[32:], ciphertext, "sha256")}
    copy = {part: b64encode(value).decode().rstrip("=") for part, value in parts.items()}
    encrypted = {"older": copy | {"mac": "AAAA"}, "present": copy}
    account.call("PUT", f"user/{account.id}/account_data/{name}", {"encrypted": encrypted})


@pytest.fixture
async def used(stage, synapse, monkeypatch):
    """The bot is stopped, and has an account that another client has given an identity and a recovery key."""
    await stage.stop()
    stage.account = account = synapse.register("backtalk")
    master, signing = (
        SigningKey(account.id, "master", "01" * 32),
        SigningKey(account.id, "self_signing", "02" * 32),
    )
    identity = {"master_key": master.description, "self_signing_key": master.sign(signing.description)}
    account.call("POST", "keys/device_signing/upload", identity)
    store_secret(account, "m.cross_signing.self_signing", b"\2" * 32)
    monkeypatch.setenv("BACKTALK_MATRIX_USER", account.id)
    return stage


async def test_each_device_is_signed_by_one_lasting_identity(stage):
    master, self_signing, devices = own_keys(stage.account)
    [(first, keys)] = devices.items()
    verify(self_signing, master)
    verify(keys, self_signing)

    await stage.stop()
    stage.synapse.admin.call("DELETE", f"/_synapse/admin/v2/users/{stage.account.id}/devices/{first}")
    await stage.start()
    later_master, _, devices = own_keys(stage.account)
    [(second, keys)] = devices.items()
    assert second != first
    assert later_master["keys"] == master["keys"]
    verify(keys, self_signing)


async def test_it_is_a_problem_until_the_recovery_key_has_signed_the_device(used, monkeypatch, caplog):
    theirs = own_keys(used.account)[:2]
    with pytest.raises(BacktalkError, match="set BACKTALK_MATRIX_RECOVERY_KEY"):
        await MatrixAdapter().check()
    await used.start()
    assert "not cross-signed" in caplog.text
    with pytest.raises(BacktalkError, match="set BACKTALK_MATRIX_RECOVERY_KEY"):
        await MatrixAdapter().check()
    await used.stop()

    monkeypatch.setenv("BACKTALK_MATRIX_RECOVERY_KEY", f" {RECOVERY_KEY}\n")
    with pytest.raises(BacktalkError, match="Start the bot again"):
        await MatrixAdapter().check()
    await used.start()
    assert "It is cross-signed" in await MatrixAdapter().check()
    *identity, devices = own_keys(used.account)
    assert identity == theirs
    [keys] = devices.values()
    verify(keys, identity[1])


@pytest.mark.parametrize("stale", [False, True])
async def test_a_recovery_key_that_does_not_open_the_identity_is_refused(used, monkeypatch, stale):
    monkeypatch.setenv("BACKTALK_MATRIX_RECOVERY_KEY", RECOVERY_KEY if stale else OTHER_KEY)
    if stale:
        store_secret(used.account, "m.cross_signing.self_signing", b"\3" * 32)
    for attempt in (MatrixAdapter().check, WatchedEngine(used.store, []).run):
        with pytest.raises(BacktalkError, match="does not open the present identity"):
            await attempt()


@pytest.mark.parametrize(
    "typed", [RECOVERY_KEY[:-1], RECOVERY_KEY.replace("Es", "sE"), RECOVERY_KEY[:-1] + "z", "z" * 48]
)
def test_a_slip_in_the_recovery_key_is_noticed(typed):
    with pytest.raises(ValueError, match="48 characters"):
        decode_recovery_key(typed)
