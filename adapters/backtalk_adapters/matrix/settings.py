"""The bot's account, as the operator describes it."""

from typing import Self

from pydantic import HttpUrl, SecretStr, field_validator, model_validator
from pydantic_settings import SettingsConfigDict

from backtalk.config import EnvSettings


class MatrixSettings(EnvSettings):
    model_config = SettingsConfigDict(env_prefix="BACKTALK_MATRIX_")

    homeserver: HttpUrl
    user: str = ""
    password: SecretStr = SecretStr("")
    token: SecretStr = SecretStr("")
    inviters: str = ""
    """User ids and server names, or `*` for everyone."""

    @field_validator("homeserver", mode="before")
    @classmethod
    def _add_scheme(cls, address: str) -> str:
        if "@" in address:
            raise ValueError("It should be the server's address alone, such as https://matrix.example.org")
        return address if "://" in address else f"https://{address}"

    @field_validator("token")
    @classmethod
    def _fit_for_a_header(cls, token: SecretStr) -> SecretStr:
        if not token.get_secret_value().isprintable():
            raise ValueError("It should be a single line")
        return token

    @model_validator(mode="after")
    def _can_sign_in(self) -> Self:
        if not (self.token or (self.user and self.password)):
            raise ValueError(
                "Set BACKTALK_MATRIX_USER and BACKTALK_MATRIX_PASSWORD, or BACKTALK_MATRIX_TOKEN"
            )
        return self

    @property
    def address(self) -> str:
        return str(self.homeserver).rstrip("/")

    def may_invite(self, inviter: str, own_id: str) -> bool:
        allowed = self.inviters.replace(",", " ").split() or [server_of(own_id)]
        return not {"*", inviter, server_of(inviter)}.isdisjoint(allowed)


def server_of(user_id: str) -> str:
    return user_id.partition(":")[2]
