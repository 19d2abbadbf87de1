"""Reading the secrets that clients keep on the homeserver, encrypted under the account's recovery key."""

import hmac
from base64 import b64decode
from functools import reduce
from operator import xor

from Crypto.Cipher import AES
from Crypto.Hash import SHA256
from Crypto.Protocol.KDF import HKDF

from backtalk_adapters.matrix.homeserver import Json

BASE58 = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz"
KEY_HEADER = b"\x8b\x01"
KEY_LETTERS = 48


def decode_recovery_key(typed: str) -> bytes:
    """In base 58 it holds a header, 32 bytes of key, and a parity byte."""
    digits = [BASE58.find(letter) for letter in "".join(typed.split())]
    if len(digits) == KEY_LETTERS and min(digits) >= 0:
        data = reduce(lambda number, digit: number * 58 + digit, digits).to_bytes(36).removeprefix(b"\0")
        if data.startswith(KEY_HEADER) and not reduce(xor, data):
            return data[len(KEY_HEADER) : -1]
    raise ValueError("It should be the 48 characters that your client showed, such as EsTc 2Lw4 ...")


def decrypt_secret(name: str, stored: Json, recovery_key: bytes) -> bytes | None:
    """A secret can be stored under several keys, and its MAC tells which copy is for this one."""
    keys = HKDF(recovery_key, 64, bytes(32), SHA256, context=name.encode())
    cipher_key, mac_key = keys[:32], keys[32:]
    for copy in stored.get("encrypted", {}).values():
        iv, ciphertext, mac = (_from_base64(copy.get(part, "")) for part in ("iv", "ciphertext", "mac"))
        if hmac.compare_digest(hmac.digest(mac_key, ciphertext, "sha256"), mac):
            cipher = AES.new(cipher_key, AES.MODE_CTR, nonce=b"", initial_value=iv)
            return _from_base64(cipher.decrypt(ciphertext).decode())
    return None


def _from_base64(text: str) -> bytes:
    return b64decode(text + "==")  # Clients may leave the padding out, and more of it does no harm.
