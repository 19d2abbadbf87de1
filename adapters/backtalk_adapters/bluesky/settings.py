"""Where to read, and what."""

import re
from typing import Annotated

from pydantic import AfterValidator
from pydantic_settings import SettingsConfigDict
from yarl import URL

from backtalk import BacktalkError, EnvSettings
from backtalk_adapters.bluesky.records import DID, HANDLE

STREAMS = [
    f"wss://jetstream{number}.{region}.bsky.network/subscribe"
    for region in ("us-east", "us-west")
    for number in (1, 2)
]
LANGUAGE = r"[a-z]{2,3}(?:-[a-z0-9]{1,8}){0,4}"
ACTOR = re.compile(rf"(?:(?:https://)?bsky\.app/profile/|at://|@)?({DID}|{HANDLE})/?")


def _address(text: str, *schemes: str) -> URL:
    address = URL(text.strip())
    if address.scheme not in schemes or not address.host:
        raise ValueError(f"It should begin with {schemes[0]}:// and a host")
    return address


def _stream(text: str) -> str:
    address = _address(text, "wss", "ws", "https", "http")
    return str(address.with_path(address.path.rstrip("/") or "/subscribe"))


def _api(text: str) -> str:
    return str(_address(text, "https", "http")).rstrip("/").removesuffix("/xrpc")


class BlueskySettings(EnvSettings):
    model_config = SettingsConfigDict(env_prefix="BACKTALK_BLUESKY_")

    stream: Annotated[str, AfterValidator(_stream)] | None = None
    api: Annotated[str, AfterValidator(_api)] = "https://public.api.bsky.app"
    directory: Annotated[str, AfterValidator(_api)] = "https://plc.directory"

    @property
    def streams(self) -> list[str]:
        """The one that was set, or else Bluesky's own."""
        return [self.stream] if self.stream else STREAMS


def read_language(typed: str) -> str:
    code = typed.strip().lower().replace("_", "-")
    if not re.fullmatch(LANGUAGE, code):
        raise BacktalkError("--lang takes one language's code, such as en, ja or pt-BR.")
    return code


def read_actor(typed: str) -> str:
    """A handle or a DID. The app puts direction marks around a handle, and they get copied with it."""
    match = ACTOR.fullmatch(typed.strip(" \t\r\n\u202a\u202c\u2066\u2069"))
    if not match:
        raise BacktalkError(f"--user takes a whole handle, such as name.bsky.social, and not {typed!r}.")
    return match[1] if match[1].startswith("did:") else match[1].lower()
