"""A channel's rules at one revision, read from its own fields and its server's."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from math import inf
from typing import NamedTuple

from backtalk.rules.settings import Settings
from backtalk.text.wordlist import word_list

Fields = Mapping[bytes, bytes]


class Defaults(NamedTuple):
    """What holds in every room of a process, before moderators have decided anything."""

    settings: Settings
    most_messages: int
    """The operator's limit for a channel."""
    terminal: bool


class Rules:
    """It never changes. A write that relies on it names its `revision`, and fails if that is outdated."""

    def __init__(self, defaults: Defaults, platform: str, fields: Fields, server_fields: Fields) -> None:
        own, server = _grouped(fields), _grouped(server_fields)
        facts = own[""]
        self.revision = facts.get("revision", "")
        self.settings = replace(defaults.settings, server=server["set"], own=own["set"])
        self.most_messages = defaults.most_messages
        # The terminal's own channels have no members to be told, so they need no switch.
        learns = defaults.terminal and platform == "console"
        self.learning = facts["learning"] == "on" if "learning" in facts else learns
        self.since = float(facts.get("since", -inf))
        """When learning last began. Live messages from before then are replays."""
        self.wiped = float(facts.get("wiped", -inf))
        self.lifted = float(facts.get("lifted", -1))
        """The last wipe lifted moderators' marks on ids made up to this time, in milliseconds."""
        self.lost = float(facts["lost"]) if "lost" in facts else None
        self.unvisited = "unvisited" in facts
        """The operator made the room, and the bot has never been in its channel."""
        self.left_server = "left-server" in facts
        self.followed = "followed" in facts
        """It is a public feed's, with no end of authors."""
        self.blocked = word_list(frozenset(own["block"].keys() | server["block"].keys()))
        self.ignored = server["ignore"] | own["ignore"]
        """User id -> name."""
        self.sources = tuple(filter(None, own["set"].get("source", "").split("\n")))
        """The keys of the channels that it is set to talk from, which may include its own."""
        self.shared_with = frozenset(own["shared"])
        """The keys of the channels that may talk from this one."""
        self.groups: Mapping[str, Mapping[str, str]] = own
        """The channel's own fields named `group:name`, by group."""
        self.inherited: Mapping[str, Mapping[str, str]] = server
        """The same for its server's fields."""

    @property
    def capacity(self) -> int:
        return min(self.settings.keep, self.most_messages)


def _grouped(fields: Fields) -> dict[str, dict[str, str]]:
    groups: dict[str, dict[str, str]] = defaultdict(dict)
    for field, value in fields.items():
        group, colon, name = field.decode().partition(":")
        groups[group if colon else ""][name if colon else group] = value.decode()
    return groups
