"""The rules after a restore: a backup's, together with whatever has been tightened since."""

from collections.abc import Callable, Mapping
from datetime import timedelta
from math import inf
from typing import Any, get_args

from backtalk.privacy.marks import FLOOR, GROUPS
from backtalk.rules.settings import CORE_SETTINGS, Mimic, Settings

Fields = Mapping[str, str]

SOURCE = "set:source"
LISTS = ("block", "ignore")
TIMES = (*GROUPS, "since", "foreign")
"""The later, the more they keep out."""
LOOSENESS: dict[str, Callable[[Any], Any]] = {
    "talk": bool,
    "links": bool,
    "mimic": get_args(Mimic).index,
    "keep": int,
    "expire": lambda age: age or timedelta.max,
}
HARMLESS = ("length", "order", "prefix", "names")
"""Settings that are never stricter or looser. Of any other, such as a plugin's, that cannot be known."""


def merged_rules(backed_up: Fields, present: Fields, inherited: Fields) -> dict[str, str]:
    """The lists, marks and settings of a server, or of a room that has `inherited` its server's."""
    merged = dict(backed_up)
    for field, value in present.items():
        group, _, name = field.partition(":")
        if group in LISTS or (group in TIMES and float(value) > float(backed_up.get(field, -inf))):
            merged[field] = value
        elif group in ("set", "unset") and _present_value_stays(name, backed_up, present, inherited):
            merged.pop(f"set:{name}", None)
            merged.pop(f"unset:{name}", None)
            merged[field] = value
    return merged


def merged_room(backed_up: Fields, present: Fields, inherited: Fields, taken: float) -> dict[str, str]:
    """All of a room's fields. `taken` is the time up to which the backup holds every mark."""
    merged = merged_rules(backed_up, present, inherited)
    # Channels go on sharing only if they did then, and do now.
    for field in [field for field in merged if field.startswith("shared:") and field not in present]:
        del merged[field]
    then, now = (fields.get(SOURCE, "").split("\n") for fields in (backed_up, present))
    merged.pop(SOURCE, None)
    if sources := "\n".join(key for key in then if key in now):
        merged[SOURCE] = sources
    if present.get("learning") == "off":
        merged["learning"] = "off"
    if float(present.get(FLOOR, -inf)) > taken:
        merged[FLOOR] = present[FLOOR]
    if "unvisited" not in present:  # What the bot has seen of the channel is newer than the backup.
        merged.pop("lost", None)
        merged |= {field: present[field] for field in ("channel", "left-server", "lost") if field in present}
    return merged


def _present_value_stays(name: str, backed_up: Fields, present: Fields, inherited: Fields) -> bool:
    if name not in LOOSENESS:
        return name not in HARMLESS
    now, then = (getattr(_settings(own, inherited), name) for own in (present, backed_up))
    return bool(LOOSENESS[name](now) < LOOSENESS[name](then))


def _settings(own: Fields, inherited: Fields) -> Settings:
    server, channel = (
        {field.removeprefix("set:"): value for field, value in fields.items() if field.startswith("set:")}
        for fields in (inherited, own)
    )
    return Settings({setting.name: setting for setting in CORE_SETTINGS}, {}, server, channel)
