"""The types that a command's signature may use, and how typed words become their values."""

import inspect
import re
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
REST_OF_LINE = "rest of the line"

Rest = Annotated[str, REST_OF_LINE]
"""The rest of the line, spaces included. A plain `str` is one word, or a "quoted phrase"."""

KINDS: dict[object, Kind] = {
    str: "word",
    int: "integer",
    float: "number",
    timedelta: "duration",
    User: "user",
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

    @classmethod
    def of(cls, declared: inspect.Parameter) -> "Parameter":
        """Read one parameter of a signature, or raise `TypeError`."""
        if declared.kind not in (declared.POSITIONAL_OR_KEYWORD, declared.KEYWORD_ONLY):
            raise TypeError(f"`{declared.name}` must be a plain parameter (Rest takes many words)")
        hint = _without_none(declared.annotation)
        bare, *extras = get_args(hint) if get_origin(hint) is Annotated else [hint]
        if bare == list[User]:
            return cls(declared.name, "user", (), declared.default is declared.empty, None, many=True)
        choices = get_args(bare) if get_origin(bare) is Literal else ()
        kind = "rest" if REST_OF_LINE in extras else "choice" if choices else KINDS.get(bare)
        if kind is None or not all(isinstance(choice, str) for choice in choices):
            raise TypeError(
                f"`{declared.name}` must be a str, Rest, int, float, Literal of strings, timedelta or User"
            )
        validator = None if kind == "user" else TypeAdapter(hint, config=ConfigDict(allow_inf_nan=False))
        return cls(declared.name, kind, choices, declared.default is declared.empty, validator)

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
        return "|".join(self.choices) or self.name.upper() + "..." * self.many

    @property
    def usage(self) -> str:
        return self.label if self.required else f"[{self.label}]"

    def convert(self, given: object) -> Any:
        """The value for what was typed. An error never repeats it, since it could be a blocked word."""
        if self.validator is None:
            return [given] if self.many and isinstance(given, User) else given
        if self.choices:
            for choice in self.choices:
                if choice.casefold() in (typed := str(given).casefold(), typed.rstrip(TRAILING_MARKS)):
                    return choice
            if self.is_flag:
                raise UsageError("I did not expect that last word. A phrase goes in quotation marks.")
            raise UsageError(f"{self.name.upper()} should be {' or '.join(self.choices)}.")
        if self.kind == "integer" and GROUPED_DIGITS.fullmatch(str(given)):
            given = str(given).replace(",", "")
        try:
            return self.validator.validate_python(
                parse_duration(str(given)) if self.kind == "duration" else given
            )
        except ValidationError as invalid:
            raise UsageError(f"{self.label} {_wanted(invalid)}.") from None
        except ValueError as invalid:
            raise UsageError(f"{self.label} should be {invalid}.") from None


def is_parameter_type(hint: Any) -> bool:
    return hint in KINDS or get_origin(hint) is not None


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
