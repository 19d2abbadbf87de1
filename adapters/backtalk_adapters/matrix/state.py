"""What the bot keeps of a joined room's state."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import inf
from typing import Any

from backtalk.events import Channel, User
from backtalk_adapters.markup.names import plain_name
from backtalk_adapters.matrix.wire import (
    BRIDGES,
    ENCRYPTION,
    MEMBER,
    SPACE_CHILD,
    SPACE_PARENT,
    TOMBSTONE,
    RoomEvent,
)

LONGEST_NAME = 255


@dataclass
class RoomState:
    id: str
    own_id: str
    direct: bool = False
    known: bool = False
    """Whether this is its whole state. That always holds the create event, which no later change does."""
    name: str = ""
    alias: str = ""
    encryption: Mapping[str, Any] | None = None
    """Its settings. Once on, it stays on, whatever becomes of the event."""
    version: int = 1
    creators: tuple[str, ...] = ()
    predecessor: str = ""
    successor: str = ""
    joined_at: int = 0
    bridges: dict[tuple[str, str], str] = field(default_factory=dict)
    """Each bridge's bot, if it names one, by the type and key of the event that tells of it."""
    is_space: bool = False
    children: set[str] = field(default_factory=set)
    """The rooms that it lists, if it is a Space."""
    parents: dict[str, bool] = field(default_factory=dict)
    """The Spaces that it claims to be in, and whether each is canonical."""
    space: str = ""
    """The parent that counts as its server."""
    join_rules: Mapping[str, Any] = field(default_factory=dict)
    departures: int = 0
    """How often the bot has seen someone leave, or lose an invitation."""
    display_names: dict[str, str] = field(default_factory=dict)
    """Of the members who have been heard from."""

    def apply(self, event: RoomEvent) -> None:
        if event.state_key == "":
            self._described(event)
        if event.state_key is None:
            return
        if event.type == MEMBER:
            self._member_changed(event.state_key, event)
        elif event.type in BRIDGES:
            self._bridge_changed((event.type, event.state_key), event)
        elif event.type in (SPACE_CHILD, SPACE_PARENT):
            self._link_changed(event.state_key, event)

    def _described(self, event: RoomEvent) -> None:
        match event.type:
            case "m.room.create":
                self._created(event)
            case "m.room.name":
                self.name = event.string("name")
            case "m.room.canonical_alias":
                self.alias = event.string("alias")
            case "m.room.join_rules":
                self.join_rules = event.content
            case kind if kind == ENCRYPTION:
                self.encryption = event.content
            case kind if kind == TOMBSTONE:
                successor = event.string("replacement_room")
                self.successor = successor if successor.startswith("!") else ""  # Never an alias.

    def _bridge_changed(self, key: tuple[str, str], event: RoomEvent) -> None:
        if event.content:
            self.bridges[key] = event.string("bridgebot")
        else:
            self.bridges.pop(key, None)

    def _link_changed(self, other_id: str, event: RoomEvent) -> None:
        """A link between a Space and a room is withdrawn by leaving out its servers."""
        via = event.content.get("via")
        holds = isinstance(via, list) and bool(via)
        if event.type == SPACE_CHILD:
            (self.children.add if holds else self.children.discard)(other_id)
        elif holds:
            self.parents[other_id] = event.content.get("canonical") is True
        else:
            self.parents.pop(other_id, None)

    def _member_changed(self, user_id: str, event: RoomEvent) -> None:
        self.display_names.pop(user_id, None)
        self.note_name(event)
        self.departures += event.string("membership") not in ("join", "invite")
        if event.is_join_of(self.own_id):
            self.joined_at = event.milliseconds

    @property
    def is_bridged(self) -> bool:
        return bool(self.bridges)

    @property
    def bridge_bots(self) -> set[str]:
        return set(self.bridges.values()) - {"", self.own_id}

    @property
    def is_open_to_its_space(self) -> bool:
        """Whether every member of its Space can join it."""
        match self.join_rules:
            case {"join_rule": "restricted" | "knock_restricted", "allow": list(allowed)}:
                return {"type": "m.room_membership", "room_id": self.space} in allowed
        return self.join_rules.get("join_rule") == "public"

    def note_name(self, member: RoomEvent) -> None:
        if member.state_key and member.string("membership") == "join" and member.string("displayname"):
            self.display_names.setdefault(member.state_key, member.string("displayname"))

    def _created(self, event: RoomEvent) -> None:
        self.known = True
        self.is_space = event.string("type") == "m.space"
        version = event.string("room_version")
        self.version = int(version) if version.isdecimal() else 1
        others = event.content.get("additional_creators") if self.version >= 12 else None
        self.creators = (event.sender, *(others if isinstance(others, list) else ()))
        match event.content.get("predecessor"):
            case {"room_id": str(room_id)}:
                self.predecessor = room_id

    def channel(self, thread: str = "") -> Channel:
        return Channel(
            key=channel_key(self.id),
            name=(self.name or self.alias)[:LONGEST_NAME],
            server=self.space,
            thread=thread,
            direct=self.direct,
            encrypted=self.encryption is not None or not self.known,
        )

    def user(self, user_id: str, *, bot: bool = False) -> User:
        name = plain_name(self.display_names.get(user_id) or localpart(user_id))
        return User(id=user_id, name=name, bot=bot or user_id == self.own_id)

    def own_names(self) -> list[str]:
        """Longest first, since one may hold another."""
        names = {self.own_id, self.user(self.own_id).name, self.display_names.get(self.own_id, "")}
        return sorted(
            (names | {plain_name(self.own_id), localpart(self.own_id)}) - {""}, key=len, reverse=True
        )

    def witnessed(self, event: RoomEvent) -> bool:
        """Whether the bot was a member when it was posted."""
        if event.own_membership is None:
            return event.milliseconds >= self.joined_at
        return bool(event.own_membership == "join")

    def redacted_by(self, redaction: RoomEvent) -> str:
        """Servers check only the field that the room's version uses, so the other proves nothing."""
        target = redaction.content.get("redacts") if self.version >= 11 else redaction.redacts
        return target if isinstance(target, str) else ""

    def may_redact(self, user_id: str, power_levels: Mapping[str, Any] | None) -> bool:
        return self._level_of(user_id, power_levels) >= int((power_levels or {}).get("redact", 50))

    def may_manage(self, user_id: str, power_levels: Mapping[str, Any] | None) -> bool:
        """Whether someone's level lets them both add rooms to this Space and ban. Some let anyone add."""
        levels = power_levels or {}
        to_add = levels.get("events", {}).get(SPACE_CHILD, levels.get("state_default", 50))
        return self._level_of(user_id, power_levels) >= max(int(to_add), int(levels.get("ban", 50)))

    def _level_of(self, user_id: str, power_levels: Mapping[str, Any] | None) -> float:
        if user_id in self.creators and (self.version >= 12 or power_levels is None):
            return inf
        levels = power_levels or {}
        # Old rooms allow numbers in strings.
        return int(levels.get("users", {}).get(user_id, levels.get("users_default", 0)))


def channel_key(room_id: str) -> str:
    return f"matrix:{room_id}"


def localpart(user_id: str) -> str:
    return user_id[1:].partition(":")[0]
