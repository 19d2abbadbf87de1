"""Every key that Backtalk uses. Keys that one script touches share a `{hash tag}`, for Redis Cluster."""

from typing import NamedTuple, Self

PREFIX = "backtalk"

FORMAT = f"{PREFIX}:format"
"""The version of the stored format."""
CHANNELS = f"{PREFIX}:channels"
"""Hash: channel key -> room id. Moving a channel repoints one value."""
JOBS = f"{PREFIX}:chores"
"""Sorted set: work that must outlive a crash -> when it is due."""
RESTORING = f"{PREFIX}:restoring"
"""Hash: room id -> channel key, for rooms that a restore drops unless the channel leads to them."""
RESTORE_LEASE = f"{PREFIX}:restore-lease"
"""A restore is running. It expires by itself unless that renews it."""


class RoomKeys(NamedTuple):
    """One channel's keys. Scripts receive them all, under these names."""

    room: str
    """Hash: its description, settings, lists, revision and next message number."""
    erased: str
    """Hash: the id of a message or a thread -> its mark against relearning. A wipe drops the keys below."""
    messages: str
    """Hash: message number -> record."""
    names: str
    """Hash: author id -> display name."""
    former: str
    """Sorted set: the digest of an id or name that has left the chain -> its rank, lowest dropped first."""

    # Indexes: hashes of bags of message numbers.
    words: str
    pairs: str
    ids: str
    authors: str
    threads: str
    times: str
    pages: str
    """Hash: the full pages of long bags, and their directories."""

    top: str
    """Sorted set: common word -> how many of its occurrences are in full pages."""
    oldest: str
    """Sorted set: bag of `times` -> its earliest time."""
    newest: str
    """Sorted set: bag of `times` -> its latest time."""
    backlog: str
    """Hash, during a bulk write: from which message on `words` and `pairs` have yet to catch up."""
    leaving: str
    """Set: messages that are being unlearned in steps, and so may be out of `words` and `pairs`."""

    @classmethod
    def of(cls, room_id: str) -> Self:
        return cls(*(_in_room(room_id, name) for name in cls._fields))


def room_fields(room_id: str) -> str:
    return _in_room(room_id, "room")


def replies(room_id: str) -> str:
    """Sorted set: which messages one of the bot's sentences came from -> when it was said."""
    return _in_room(room_id, "replies")


def all_of_room(room_id: str) -> list[str]:
    return [*RoomKeys.of(room_id), plugin_data(room_id), replies(room_id)]


def plugin_data(room_id: str) -> str:
    """Hash: what plugins keep for a channel, and their timers."""
    return _in_room(room_id, "plugins")


def pending(asker: str) -> str:
    """A command that waits for confirmation. It expires by itself."""
    return f"{PREFIX}:pending:{asker}"


def shown(asker: str) -> str:
    """The sentence that a moderator last asked about. It expires by itself."""
    return f"{PREFIX}:shown:{asker}"


def server_rules(platform: str, server: str) -> str:
    """Hash: the settings, blocked words and ignored people of a whole server."""
    return f"{PREFIX}:{platform}:server:{server}:lists"


def server_rooms(platform: str, server: str) -> str:
    """Set: the ids of a server's rooms."""
    return f"{PREFIX}:{platform}:server:{server}:rooms"


def consent(platform: str) -> str:
    """Sorted set: a person's digest -> the time up to which nothing of theirs may be learned.

    Their digest and the name of a request -> when they last made it.
    """
    return f"{PREFIX}:{{{platform}}}:consent"


def obeyed(platform: str, request: str) -> str:
    """A request to be forgotten, or to opt out or in, has been obeyed. It expires by itself."""
    return f"{PREFIX}:{platform}:obeyed:{request}"


def whereabouts(platform: str) -> str:
    """Sorted set, in lexical order: a person's digest, then the id of a room that has heard them."""
    return f"{PREFIX}:{{{platform}}}:whereabouts"


def plugin_rooms(platform: str) -> str:
    """Set: the ids of the rooms that hold plugin data."""
    return f"{PREFIX}:{platform}:plugin-rooms"


def adapter_notes(platform: str) -> str:
    """Hash: an adapter's own state."""
    return f"{PREFIX}:{platform}:notes"


def _in_room(room_id: str, name: str) -> str:
    return f"{PREFIX}:{{{room_id}}}:{name}"
