"""The operator's settings, from the environment, a `.env` file or a folder of secrets."""

import os
from pathlib import Path
from typing import Self

from platformdirs import user_data_path
from pydantic import Field, PositiveInt, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from backtalk.errors import BacktalkError


class NotConfiguredError(BacktalkError):
    """A required variable is not set."""


class EnvSettings(BaseSettings):
    """A group of variables. An adapter subclasses it with an `env_prefix` of its own."""

    model_config = SettingsConfigDict(
        env_prefix="BACKTALK_",
        env_file=".env",
        env_file_encoding="utf-8-sig",
        env_ignore_empty=True,
        extra="ignore",
        frozen=True,
    )

    @classmethod
    def load(cls) -> Self:
        """Read the variables, or raise one sentence that names the wrong one."""
        secrets = Path(os.environ.get("BACKTALK_SECRETS_DIR", "/run/secrets"))
        try:
            return cls(_secrets_dir=secrets if secrets.is_dir() else None)
        except UnicodeError:
            raise BacktalkError("The .env file, or a secret's file, is not saved as UTF-8.") from None
        except ValidationError as invalid:
            error = invalid.errors()[0]
            problem = error["msg"].removeprefix("Value error, ").rstrip(".")
            if not error["loc"]:
                raise BacktalkError(f"{problem}.") from None
            variable = f"{cls.model_config['env_prefix']}{error['loc'][0]}".upper()
            if error["type"] == "missing":
                raise NotConfiguredError(f"Set {variable}, in the environment or in a .env file.") from None
            raise BacktalkError(f"{variable} is not valid: {problem[0].lower()}{problem[1:]}.") from None


class Config(EnvSettings):
    redis_url: SecretStr | None = None
    redis_cluster: bool = False
    redis_scrub: bool | None = None
    """Have the server rewrite its files after erasures. By default it does so if it allows that."""
    data_dir: Path = Field(default_factory=lambda: user_data_path("backtalk"))
    max_messages: PositiveInt = 1_000_000
    prefix: str = Field("!", pattern=r"^\S{1,8}$")
    plugins: str = ""
    guide: str = "off"
    """`on` for the default model, or a model's hub name or folder."""
    contact: str = ""
    """How people reach the operator; `!privacy` shows it."""
    metrics_port: int | None = Field(None, ge=1, le=65_535)
    metrics_host: str = "127.0.0.1"

    @property
    def has_guide(self) -> bool:
        return self.guide.strip().lower() not in ("off", "false", "no", "0", "")
