"""Where the dashboard listens, and the token that opens it."""

import re
import sys
from dataclasses import dataclass, field
from secrets import compare_digest, token_urlsafe
from typing import Self
from urllib.parse import unquote_to_bytes

from pydantic import SecretStr, field_validator
from pydantic_settings import SettingsConfigDict

from backtalk.config import EnvSettings, NotConfiguredError


class WebSettings(EnvSettings):
    model_config = SettingsConfigDict(env_prefix="BACKTALK_WEB_")

    host: str = "127.0.0.1"
    token: SecretStr | None = None

    @field_validator("token")
    @classmethod
    def _hard_to_guess(cls, token: SecretStr | None) -> SecretStr | None:
        if token and not re.fullmatch(r"[!-~]{16,1000}", token.get_secret_value()):
            raise ValueError("it takes 16 to 1,000 ASCII characters, without spaces")
        return token


@dataclass(frozen=True)
class Access:
    host: str
    token: str = field(repr=False)
    generated: bool = False

    @classmethod
    def load(cls) -> Self:
        settings = WebSettings.load()
        if settings.token:
            return cls(settings.host, settings.token.get_secret_value())
        if not sys.stdout.isatty():
            raise NotConfiguredError(
                "Set BACKTALK_WEB_TOKEN to a secret of 16 characters or more: "
                "the output is not a terminal, so a token printed here could end up in a log."
            )
        return cls(settings.host, token_urlsafe(24), generated=True)

    def admits(self, authorization: str) -> bool:
        """A token that has been through a link may come percent-encoded, in whole or in part."""
        if not (authorization.isascii() and authorization.startswith("Bearer ")):
            return False
        given = unquote_to_bytes(authorization.removeprefix("Bearer "))
        return any(compare_digest(given, own) for own in (self.token.encode(), unquote_to_bytes(self.token)))

    def invitation(self, port: int) -> str:
        """The line that tells the operator where to go. A token that they chose is never printed."""
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        link = f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
        if self.generated:  # Browsers send a fragment to nobody: not in a request, nor as a referrer.
            return f"The dashboard is at {link}#token={self.token}"
        return f"The dashboard is at {link} and asks for BACKTALK_WEB_TOKEN."
