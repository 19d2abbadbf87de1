"""The settings that every bot has, and the values that settings have in one channel."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Annotated, Any, Literal, Self

import regex
from pydantic import Field

from backtalk.errors import BacktalkError
from backtalk.grammar.parameters import Rest
from backtalk.rules.setting import Setting, Value
from backtalk.text.lists import read_list

DEFAULT = "default"
"""Typed as a value, it drops one's own."""
MOST_NAMES = 10

Origin = Literal["channel", "server", "default"]
Mimic = Literal["off", "self", "all"]
"""Strictest first."""


def _count(text: str) -> str:
    groups = re.split(r"[\s,.']", text)  # However a language groups its thousands: 50.000 is not 50.
    return "".join(groups) if all(len(group) == 3 for group in groups[1:]) else ""


def _prefix(text: str) -> str:
    return text if regex.fullmatch(r"[^\s@<>`|\\\p{C}]{1,8}", text) else ""


def _names(text: str) -> str:
    names = list(dict.fromkeys(name.removeprefix("@") for name in read_list(text)))
    fit = all(0 < len(name) <= 32 and "," not in name and regex.search(r"\w", name) for name in names)
    return ", ".join(names) if fit and len(names) <= MOST_NAMES else ""


Filled = Annotated[Rest, Field(min_length=1)]

GUIDE = Setting(
    "guide",
    bool,
    True,
    "Whether my operator's guide, if any, steers my answers.",
    takes="on or off",
    overridable=True,
)

CORE_SETTINGS: tuple[Setting[Any], ...] = (
    Setting("talk", bool, True, "Whether I say things of my own.", takes="on or off"),
    Setting(
        "keep",
        Annotated[int, Field(ge=1, le=1_000_000_000)],
        1_000_000,
        "How many messages I keep.",
        takes="a number of messages, such as 50,000",
        read=_count,
        show="{:,}".format,
    ),
    Setting("expire", timedelta | None, None, "How long I keep them.", takes="never, or an age such as 90d"),
    Setting(
        "length",
        Annotated[int, Field(ge=1, le=200)],
        30,
        "The most words in a reply.",
        takes="a number of words from 1 to 200",
    ),
    Setting("order", Annotated[int, Field(ge=1, le=2)], 2, "Words of context: 1 is wilder.", takes="1 or 2"),
    GUIDE,
    Setting("links", bool, False, "Whether I learn and say links.", takes="on or off"),
    Setting("mimic", Mimic, "self", "Whom people may imitate: self, all or off.", takes="self, all or off"),
    Setting(
        "prefix",
        Filled,
        "!",
        "How commands begin.",
        takes="up to 8 characters, without spaces or @<>`|\\",
        read=_prefix,
    ),
    Setting(
        "names",
        Filled | None,
        None,
        "More names that I answer to.",
        takes=f"none, or up to {MOST_NAMES} short names with commas between",
        read=_names,
    ),
    Setting("source", Filled | None, None, "The channels that I talk from.", takes="some channels"),
)


@dataclass
class Settings:
    """Each setting is an attribute, a plugin's too. `settings[SETTING]` is the same, with its type."""

    declared: Mapping[str, Setting[Any]]
    defaults: Mapping[str, str]
    """The operator's, where they are not the declared ones."""
    server: Mapping[str, str]
    own: Mapping[str, str]

    def __post_init__(self) -> None:
        self.talk: bool
        self.keep: int
        self.expire: timedelta | None
        self.length: int
        self.order: int
        self.links: bool
        self.mimic: Mimic
        self.prefix: str
        self.names: str | None

    def __getattr__(self, name: str) -> Any:
        if name not in vars(self).get("declared", ()):
            raise AttributeError(name)
        return vars(self).setdefault(name, self._find(name)[0])

    def __getitem__(self, setting: Setting[Value]) -> Value:
        if setting.overridable and self.declared.get(setting.name) is not setting:
            return setting.default
        return getattr(self, setting.name)  # type: ignore[no-any-return]

    def shown(self, name: str) -> str:
        return self.declared[name].show(getattr(self, name))

    def origin(self, name: str) -> Origin:
        return self._find(name)[1]

    def stored_form(self, name: str, text: str) -> str | None:
        """A typed value as it is stored, or None for the word that drops one."""
        if name not in self.declared:
            raise BacktalkError("There is no such setting.")
        setting = self.declared[name]
        return None if text.strip().lower() == DEFAULT else setting.show(setting.parse(text))

    def changed(self, name: str, text: str, *, server: bool = False) -> Self:
        """These settings as they would be, with a value of the channel's own or of its server's."""
        values = {**(self.server if server else self.own), name: self.stored_form(name, text)}
        kept = {name: text for name, text in values.items() if text is not None}
        return replace(self, server=kept) if server else replace(self, own=kept)

    def keeps_less_than(self, other: Self) -> bool:
        return self.keep < other.keep or (self.expire or timedelta.max) < (other.expire or timedelta.max)

    def _find(self, name: str) -> tuple[Any, Origin]:
        """A stored value that this release cannot read is passed over."""
        setting = self.declared[name]
        layers: dict[Origin, Mapping[str, str]] = {
            "channel": self.own,
            "server": self.server,
            "default": self.defaults,
        }
        for origin, values in layers.items():
            if name in values:
                with suppress(BacktalkError):
                    return setting.parse(values[name]), origin
        return setting.default, "default"


RESERVED = {*dir(Settings), *Settings.__annotations__}
"""Names that no setting can have."""
