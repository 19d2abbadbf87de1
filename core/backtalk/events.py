"""What happens in chat, in words that name no platform."""

from typing import Self

from pydantic import AwareDatetime, BaseModel, ConfigDict

from backtalk.errors import BacktalkError


class Frozen(BaseModel):
    # Errors reach logs, so they must not quote what people wrote.
    model_config = ConfigDict(frozen=True, defer_build=True, hide_input_in_errors=True)


class User(Frozen):
    id: str
    """Stable, and never passed on to someone else. Empty if the author is unknown."""
    name: str = ""
    bot: bool = False
    """A bot, a webhook or this bot itself: never learned from and never obeyed."""

    def __str__(self) -> str:
        return self.name or self.id


class Channel(Frozen):
    key: str
    """`platform:id`. It names the chain: a public thread has its parent's key, a private one its own."""
    name: str = ""
    server: str = ""
    """The id of the community that the channel belongs to, on platforms that have them."""
    thread: str = ""
    """The id of the public thread in which the event happened."""
    direct: bool = False
    encrypted: bool = False
    age_restricted: bool | None = None
    """Whether it is for adults only. None where that is not known, which leaves what is stored as it is."""

    @classmethod
    def named(cls, key: str) -> Self:
        """The channel with a typed key. A bare name is the console's."""
        key = key.strip()
        platform, colon, id = key.partition(":") if ":" in key else ("console", ":", key)
        if not (platform.isidentifier() and id and key.isprintable() and len(key) <= 300):
            raise BacktalkError(
                "A channel is a name, or a key such as discord:123 or matrix:!room:example.org."
            )
        return cls(key=f"{platform.lower()}{colon}{id}")

    @property
    def platform(self) -> str:
        return self.key.partition(":")[0]

    @property
    def id(self) -> str:
        return self.key.partition(":")[2]


class Event(Frozen):
    channel: Channel


class Attachment(Frozen):
    """A file that came with a message. The bot does not download it."""

    name: str
    type: str = ""
    """Its media type, such as `image/png`, if the platform says."""
    size: int | None = None
    """In bytes, if the platform says."""


class Message(Event):
    """Someone posted a message."""

    id: str
    author: User = User(id="")
    text: str
    """Plain text in which mentions are bare names. `> quotes`, ```code blocks``` and ||spoilers|| are
    marked like that, so that one rule keeps them out of the chain."""
    time: AwareDatetime | None = None
    """When it was first posted, by the platform's clock. Only archives may leave it out."""
    edited: AwareDatetime | None = None
    edit_ids: tuple[str, ...] = ()
    """Other ids that a deletion may name, such as those of its edits. If one is deleted, the message
    becomes what `Adapter.fetch` then gives, or is unlearned if that is nothing."""
    mentions: tuple[User, ...] = ()
    attachments: tuple[Attachment, ...] = ()
    """With these, `text` is the caption, and may be empty."""
    addressed: bool = False
    """It mentions the bot or replies to it. The engine spots the bot's bare name by itself."""
    reply_to: str = ""
    """The id of the message that it replies to."""
    replayed: bool = False
    """It was posted while the bot was away. It may be learned, and a request to be forgotten, to opt out or
    to opt in is obeyed once. Nothing else is answered."""


class Invoked(Event):
    """Someone ran a command through the platform's own controls, such as a slash command or a button."""

    id: str
    author: User
    time: AwareDatetime
    command: str
    """The full name, such as `forget user`."""
    arguments: dict[str, User | list[User] | str | int | float] = {}
    reply_to: str = ""
    """The id of the message that it is about, as when it is picked from that message's menu."""
    private: bool = False
    """Private answers to it are shown to nobody but its author."""


class Edited(Event):
    """A message's own author changed it."""

    message: Message
    """As it now reads, with `edited` set. `id` may be any of its ids, and `edit_ids` only the new one."""


class Deleted(Event):
    """Messages, or edits of messages, were deleted."""

    ids: tuple[str, ...]
    inferred: bool = False
    """They are only missing from the channel's history, which proves nothing of an import from elsewhere."""


class Reacted(Event):
    """Someone put a reaction on a message."""

    message_id: str
    author: User
    emoji: str
    """The emoji itself, or `:name:` for a custom one."""


class Unreacted(Event):
    """Someone's reaction was taken off a message."""

    message_id: str
    author: User
    """Whose reaction it was, whoever removed it."""
    emoji: str


class Pressed(Event):
    """Someone pressed a button under one of the bot's posts. The engine works out what that means."""

    id: str
    """Replies to the press have this as `Reply.to`, and private ones are shown to its author alone."""
    message_id: str
    author: User
    time: AwareDatetime
    number: int
    """The button's place in `Reply.choices`, from 1."""


class Chosen(Event):
    """Someone's choice on a post has changed. Only the plugin that offered the choices hears of it."""

    message_id: str
    author: User
    choice: str | None
    """It replaces their earlier choice. None means that they have taken that back."""


class MemberJoined(Event):
    """Someone has come into a channel, or into a server that greets people in that channel.

    Reconnections, renames and replayed history are not joins.
    """

    user: User


class MemberLeft(Event):
    """Someone has left a channel or its server, or was removed."""

    user: User


class Banned(Event):
    """Someone was banned from a channel, and what they said there in the day before is erased.

    A ban from a whole server comes once for each stored channel.
    """

    user: User
    time: AwareDatetime


class ThreadDeleted(Event):
    """The public thread `channel.thread` was deleted, and its messages with it."""


class Joined(Event):
    """The bot itself is in a channel: it has joined, started or reconnected. It calls off a removal."""

    invited: bool = False
    """It has just been invited, and should introduce itself."""


class Moved(Event):
    """`channel` has replaced another, as when a room is upgraded, and inherits all that it had."""

    old_key: str


class Identified(Event):
    """Someone had another id in this channel. Their messages, opt-out and the like move to this one."""

    user: User
    former_id: str


class Lost(Event):
    """A channel was deleted, or the bot was removed from it. An outage is not a loss.

    It does nothing to an imported channel that the bot was never in.
    """


class Followed(Event):
    """The operator has the bot read a public feed. The first time, that turns learning on."""

    keep: int | None = None
    """The channel's `keep` to start with, unless it has one or already holds more."""


class Withdrawn(Event):
    """Some of a feed's posts are gone, and so are all those of some authors, who may come back.

    Unlike `Deleted`, it leaves nothing behind for a post that was never learned.
    """

    ids: tuple[str, ...] = ()
    authors: tuple[str, ...] = ()


class Passed(Event):
    """A feed will not repeat what it said up to a time, so the marks that guard against that can go."""

    time: AwareDatetime


class Forgotten(Event):
    """Someone asked to be forgotten. Listeners get it for each channel with plugin data, or else once."""

    user: User
