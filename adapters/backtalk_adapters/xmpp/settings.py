"""The bot's account and rooms."""

from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, SecretStr
from pydantic_settings import NoDecode, SettingsConfigDict
from slixmpp import JID, InvalidJID

from backtalk import EnvSettings


def _address(text: str) -> str:
    try:
        address = JID(text.strip())
    except InvalidJID:
        address = JID()
    if not address.user:
        raise ValueError("An address looks like name@example.org")
    return address.bare


def _addresses(text: str) -> list[str]:
    return list(dict.fromkeys(map(_address, text.replace(",", " ").split() or [""])))


def _host_and_port(text: str) -> tuple[str, int]:
    server = urlsplit(f"//{text.strip()}")
    if not server.hostname or server.path:
        raise ValueError("It should be a host, or host:port")
    return server.hostname, server.port or 5222


def _nickname(text: str) -> str:
    try:
        return JID(f"room@example.org/{text.strip()}").resource
    except InvalidJID:
        raise ValueError("XMPP does not allow that nickname") from None


class XmppSettings(EnvSettings):
    model_config = SettingsConfigDict(env_prefix="BACKTALK_XMPP_")

    jid: Annotated[str, AfterValidator(_address)]
    password: SecretStr
    rooms: Annotated[list[str], NoDecode, BeforeValidator(_addresses)]
    nick: Annotated[str, AfterValidator(_nickname)] = "backtalk"
    server: Annotated[Annotated[tuple[str, int], BeforeValidator(_host_and_port)] | None, NoDecode] = None
    """Where to connect, if the address's domain does not say so in DNS."""
