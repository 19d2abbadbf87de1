"""The operator's settings for Discord."""

import re
from typing import Self

from pydantic import Field, SecretStr, field_validator, model_validator
from pydantic_settings import SettingsConfigDict

from backtalk.config import EnvSettings


class DiscordSettings(EnvSettings):
    model_config = SettingsConfigDict(env_prefix="BACKTALK_DISCORD_")

    token: SecretStr
    shard_count: int | None = Field(None, ge=1, le=100_000)
    """How many shards the whole bot has. Unset, Discord chooses."""
    shards: str = ""
    """Those that this process runs, such as `4` or `0-3`. Unset, all."""

    @field_validator("token")
    @classmethod
    def _fits_a_header(cls, token: SecretStr) -> SecretStr:
        if not re.fullmatch(r"\s*[!-~]+\s*", token.get_secret_value()):
            raise ValueError("it should be the token alone, as the Developer Portal shows it")
        return token

    @field_validator("shards")
    @classmethod
    def _is_a_range(cls, shards: str) -> str:
        if shards and not (re.fullmatch(r"[0-9]{1,5}(-[0-9]{1,5})?", shards) and _span(shards)):
            raise ValueError("it should be a shard or a range of them, such as 4 or 0-3")
        return shards

    @model_validator(mode="after")
    def _shards_exist(self) -> Self:
        if self.shard_ids and self.shard_ids[-1] >= (self.shard_count or 0):
            raise ValueError(
                "BACKTALK_DISCORD_SHARDS counts from 0, and must stay below BACKTALK_DISCORD_SHARD_COUNT"
            )
        return self

    @property
    def shard_ids(self) -> list[int] | None:
        return list(_span(self.shards)) if self.shards else None

    @property
    def share(self) -> float:
        """This process's part of the whole bot."""
        return len(self.shard_ids) / self.shard_count if self.shard_ids and self.shard_count else 1


def _span(shards: str) -> range:
    first, _, last = shards.partition("-")
    return range(int(first), int(last or first) + 1)
