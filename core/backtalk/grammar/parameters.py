"""The types that a command's signature may use, and how typed words become their values."""

import inspect
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import ConfigDict, TypeAdapter, ValidationError

from backtalk.errors import UsageError
from backtalk.events import User
from backtalk.text.durations import parse_duration

Kind = Literal["word", "rest", "integer", "number", "choice", "duration", "user"]

TRAILING_MARKS = ".,:!?"
"""People end a command as they end a sentence, and phones do it for them."""
GROUPED_DIGITS = re.compile(r"-?\d{1,3}(,\d{3})+")
SWITCH = ("on", "off")
SPELLED_OUT = 4
"""The most choices that a usage lists."""
REST_OF_LINE = "rest of the line"

Rest = Annotated[str, REST_OF_LINE]
"""The rest of the line, spaces included. A plain `str` is one word, or a "quoted phrase"."""

KINDS: dict[object, Kind] = {
    str: "word",
    int: "integer",
    float: "number",
    timedelta: "duration",
    User: "user",
    list[User]: "user",
}


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: Kind
    choices: tuple[str, ...]
    required: bool
    validator: TypeAdapter[Any] | None
    many: bool = False
    """It is a `list[User]`: one person or several."""
    nullable: bool = False
    is_switch: bool = False
    """It is a `bool`, typed as on or off."""
    takes_zero: bool = False
    """It is a duration that says so, with `Field(ge=timedelta(0))`."""

    @classmethod
    def of(cls, declared: inspect.Parameter) -> "Parameter":
        """Read one parameter of a signature, or raise `TypeError`."""
        if declared.kind not in (declared.POSITIONAL_OR_KEYWORD, declared.KEYWORD_ONLY):
            raise TypeError(f"`{declared.name}` must be a plain parameter (Rest takes many words)")
        hint = _without_none(declared.annotation)
        bare, *extras = get_args(hint) if get_origin(hint) is Annotated else [hint]
        choices = get_args(bare) if get_origin(bare) is Literal else SWITCH if bare is bool else ()
        kind = "rest" if REST_OF_LINE in extras else "choice" if choices else KINDS.get(bare)
        if kind is None or not all(isinstance(choice, str) for choice in choices):
            raise TypeError(
                f"`{declared.name}` must be a str, Rest, int, float, bool, Literal of strings, timedelta, "
                "User or list[User]"
            )
        limits = [limit for extra in extras for limit in getattr(extra, "metadata", ())]
        return cls(
            declared.name,
            kind,
            choices,
            required=declared.default is declared.empty,
            validator=None if kind == "user" else TypeAdapter(hint, config=ConfigDict(allow_inf_nan=False)),
            many=bare == list[User],
            nullable=hint is not declared.annotation,
            is_switch=bare is bool,
            takes_zero=any(getattr(limit, "ge", None) == timedelta(0) for limit in limits),
        )

    @property
    def is_greedy(self) -> bool:
        """Whether it takes all the words that are left, apart from a flag at their end."""
        return self.kind == "rest" or self.many

    @property
    def is_flag(self) -> bool:
        """Whether it is one optional word, such as `server`."""
        return len(self.choices) == 1 and not self.required

    @property
    def label(self) -> str:
        return "|".join(self.choices) if self._is_short_choice else self.name.upper() + "..." * self.many

    @property
    def missing(self) -> str:
        return (
            f"Add {_either(self.choices)}." if self._is_short_choice else f"{self.name.upper()} is missing."
        )

    @property
    def _is_short_choice(self) -> bool:
        return 0 < len(self.choices) <= SPELLED_OUT

    @property
    def usage(self) -> str:
        return self.label if self.required else f"[{self.label}]"

    def convert(self, given: object) -> Any:
        """The value for what was typed. An error never repeats it, since it could be a blocked word."""
        if self.validator is None:
            return [given] if self.many and isinstance(given, User) else given
        if self.choices:
            return self._choose(str(given).casefold())
        if self.kind == "integer" and GROUPED_DIGITS.fullmatch(str(given)):
            given = str(given).replace(",", "")
        try:
            if self.kind == "duration":
                given = parse_duration(str(given), zero=self.takes_zero)
            return self.validator.validate_python(given)
        except ValidationError as invalid:
            raise UsageError(f"{self.label} {_wanted(invalid)}.") from None
        except ValueError as invalid:
            raise UsageError(f"{self.label} should be {invalid}.") from None

    def _choose(self, typed: str) -> str | bool:
        if self.is_switch and self.validator:
            with suppress(ValidationError):
                return bool(self.validator.validate_python(typed.rstrip(TRAILING_MARKS)))
        for choice in self.choices:
            if choice.casefold() in (typed, typed.rstrip(TRAILING_MARKS)):
                return choice
        if self.is_flag:
            raise UsageError("I did not expect that last word. A phrase goes in quotation marks.")
        raise UsageError(
            f"{'That' if self._is_short_choice else self.label} should be {_either(self.choices)}."
        )


def _either(choices: tuple[str, ...]) -> str:
    *others, last = choices
    return f"{', '.join(others)} or {last}" if others else last


def is_parameter_type(hint: Any) -> bool:
    return hint in (*KINDS, bool) or get_origin(hint) is not None


def _wanted(invalid: ValidationError) -> str:
    """Pydantic's complaint, as in "Input should be less than 7", without its subject."""
    error = invalid.errors()[0]
    if error["type"].startswith("int_"):
        return "should be a whole number"
    if error["type"].startswith(("float_", "finite_")):
        return "should be a number"
    _, should, rest = error["msg"].partition("should")
    return f"{should}{rest}" if should else "is not valid"


def _without_none(hint: Any) -> Any:
    if get_origin(hint) in (Union, UnionType):
        options = [option for option in get_args(hint) if option is not NoneType]
        if len(options) == 1:
            return options[0]
    return hint
