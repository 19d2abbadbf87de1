"""The bot's account, as the operator describes it."""

from typing import Self

from pydantic import HttpUrl, SecretStr, field_validator, model_validator
from pydantic_settings import SettingsConfigDict

from backtalk.config import EnvSettings, NotConfiguredError
from backtalk_adapters.matrix.secret_storage import decode_recovery_key
from backtalk_adapters.matrix.wire import USER_ID


class MatrixSettings(EnvSettings):
    model_config = SettingsConfigDict(env_prefix="BACKTALK_MATRIX_")

    homeserver: HttpUrl | None = None
    """Without it, the server in the user id is asked."""
    user: str = ""
    password: SecretStr = SecretStr("")
    token: SecretStr = SecretStr("")
    recovery_key: SecretStr = SecretStr("")
    inviters: str = ""
    """User ids and server names, or `*` for everyone."""

    @field_validator("homeserver", mode="before")
    @classmethod
    def _add_scheme(cls, address: str | None) -> str | None:
        if not address:
            return None
        if "@" in address:
            raise ValueError("It should be the server's address alone, such as https://matrix.example.org")
        return address if "://" in address else f"https://{address}"

    @field_validator("token")
    @classmethod
    def _fit_for_a_header(cls, token: SecretStr) -> SecretStr:
        if not token.get_secret_value().isprintable():
            raise ValueError("It should be a single line")
        return token

    @field_validator("recovery_key")
    @classmethod
    def _is_recovery_key(cls, key: SecretStr) -> SecretStr:
        if key:
            decode_recovery_key(key.get_secret_value())
        return key

    @model_validator(mode="after")
    def _can_sign_in(self) -> Self:
        if not (self.homeserver or USER_ID.fullmatch(self.user)):
            raise NotConfiguredError(
                "Set BACKTALK_MATRIX_HOMESERVER, or set BACKTALK_MATRIX_USER to a whole id such as"
                " @backtalk:example.org."
            )
        if not (self.token or (self.user and self.password)):
            raise ValueError(
                "Set BACKTALK_MATRIX_USER and BACKTALK_MATRIX_PASSWORD, or BACKTALK_MATRIX_TOKEN"
            )
        return self

    def lists_inviter(self, inviter: str) -> bool:
        allowed = self.inviters.replace(",", " ").split()
        return not {"*", inviter, server_of(inviter)}.isdisjoint(allowed)


def server_of(user_id: str) -> str:
    return user_id.partition(":")[2]
