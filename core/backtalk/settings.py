"""What moderators can set for a channel. Values are stored, shown and typed as the same text."""

import re
from datetime import timedelta
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, ValidationError

from backtalk.errors import BacktalkError
from backtalk.events import Frozen
from backtalk.text.durations import format_duration, parse_duration

SettingName = Literal["talk", "chance", "keep", "expire", "length", "order", "links", "mimic", "prefix"]


def _percentage(text: str) -> str:
    return text.removesuffix("%").strip().replace(",", ".")


def _count(text: str) -> str:
    groups = re.split(r"[\s,.']", text)  # However a language groups its thousands: 50.000 is not 50.
    return "".join(groups) if all(len(group) == 3 for group in groups[1:]) else ""


def _lifetime(text: str) -> timedelta | None:
    return None if text.lower() in ("never", "off") else parse_duration(text)


class Settings(Frozen):
    """Each description completes "It takes ..."."""

    talk: bool = Field(True, description="on or off")
    chance: Annotated[float, BeforeValidator(_percentage)] = Field(
        0, ge=0, le=100, description="a percentage from 0% to 100%, such as 0.5%"
    )
    keep: Annotated[int, BeforeValidator(_count)] = Field(
        1_000_000, ge=1, le=1_000_000_000, description="a number of messages, such as 50,000"
    )
    expire: Annotated[timedelta | None, BeforeValidator(_lifetime)] = Field(
        None, description="never, or an age such as 90d"
    )
    length: int = Field(30, ge=1, le=200, description="a number of words from 1 to 200")
    order: int = Field(2, ge=1, le=2, description="1 or 2")
    links: bool = Field(False, description="on or off")
    mimic: Annotated[Literal["self", "all", "off"], BeforeValidator(str.lower)] = Field(
        "self", description="self, all or off"
    )
    prefix: str = Field(
        "!", pattern=r"^[^\s@<>`|\\\p{C}]{1,8}$", description="up to 8 characters, without spaces or @<>`|\\"
    )

    def changed(self, name: str, text: str) -> Self:
        """These settings with one of them changed, or a `BacktalkError` that says what it takes."""
        if name not in type(self).model_fields:
            raise BacktalkError("There is no such setting.")
        try:
            value = getattr(self.model_validate({name: text.strip()}), name)
        except ValidationError:
            raise BacktalkError(
                f"The {name} setting takes {type(self).model_fields[name].description}."
            ) from None
        return self.model_copy(update={name: value})

    def keeps_less_than(self, other: Self) -> bool:
        return self.keep < other.keep or (self.expire or timedelta.max) < (other.expire or timedelta.max)

    def shown(self, name: str) -> str:
        match getattr(self, name):
            case bool() as on:
                return "on" if on else "off"
            case None:
                return "never"
            case timedelta() as span:
                return format_duration(span)
            case value if name == "chance":
                return f"{abs(value):f}".rstrip("0").rstrip(".") + "%"
            case value:
                return f"{value:,}" if name == "keep" else str(value)
