"""What the shared conversations need from a platform.

Each has a `tests/adapters/<platform>/stage.py` with `open_stage(store, request)`, an async context manager
that gives a `Stage`. Its bot runs the plugins in `request.getfixturevalue("bot_plugins")`.
"""

from typing import Protocol

from backtalk import Engine


class Stage(Protocol):
    """A fresh channel that holds the running Markov bot, called `backtalk`, and three made-up people.

    `mod` is a moderator; `ann` and `bob` are not. Learning is off. Every method that acts returns only
    once the bot has dealt with the act, so that a test can check for silence without sleeping.
    """

    key: str
    """The channel's key in the store."""
    mention: str
    """What someone types to name the channel."""
    engine: Engine

    async def open_channel(self, name: str) -> "Stage":
        """A second channel with the same people, on the same server if the platform has servers."""

    async def post(self, person: str, text: str, reply_to: str | None = None) -> str:
        """Post a message and return its id. `@ann`, `@bob` and `@backtalk` are sent as real mentions."""

    async def edit(self, person: str, message_id: str, text: str) -> None: ...

    async def delete(self, person: str, message_id: str) -> None: ...

    async def react(self, person: str, message_id: str, emoji: str) -> None: ...

    async def unreact(self, person: str, message_id: str, emoji: str) -> None: ...

    async def choose(self, person: str, message_id: str, number: int) -> None:
        """Press a button, or react with a number. A button's acknowledgement is not `heard`."""

    async def unchoose(self, person: str, message_id: str, number: int) -> None: ...

    async def upload(self, person: str, name: str, data: bytes, caption: str = "") -> str:
        """Post a PNG image."""

    async def join(self, person: str) -> None:
        """Bring in someone new."""

    async def leave(self, person: str) -> None: ...

    async def ban(self, person: str) -> None: ...

    async def restart(self) -> None:
        """Stop the bot, and start a new adapter and engine on the same store."""

    async def reads(self, message_id: str) -> str:
        """One of the bot's posts as it reads now, after any edits."""

    async def styled(self, message_id: str) -> dict[str, list[str]]:
        """What a client shows of a post in `bold`, in `italic` and as `code`."""

    async def offered(self, message_id: str) -> int:
        """How many buttons, or reactions of the bot's, a post has."""

    async def files(self) -> list[tuple[str, bytes]]:
        """The name and downloaded bytes of each file that the bot has sent since the last call."""

    async def is_typing(self) -> bool: ...

    async def reactions(self, message_id: str) -> list[str]:
        """The bot's own."""

    async def last_post(self) -> str:
        """The id of the bot's latest post."""

    async def exists(self, message_id: str) -> bool: ...

    async def heard(self, notifying: str | None = None) -> list[str]:
        """What the bot has said since the last call, as a reader sees it (no escapes or marks).

        It fails the test unless that notifies nobody, or exactly the person given.
        """

    def user_id(self, person: str) -> str: ...
