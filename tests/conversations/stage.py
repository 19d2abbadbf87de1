"""What the shared conversations need from a platform.

Each has a `tests/adapters/<platform>/stage.py` with `open_stage(store, request)`, an async context manager
that gives a `Stage`. Its bot runs the plugins in `request.getfixturevalue("bot_plugins")`.
"""

from typing import Protocol


class Stage(Protocol):
    """A fresh channel that holds the running Markov bot, called `backtalk`, and three made-up people.

    `mod` is a moderator; `ann` and `bob` are not. Learning is off. Every method that acts returns only
    once the bot has dealt with the act, so that a test can check for silence without sleeping.
    """

    key: str
    """The channel's key in the store."""

    async def post(self, person: str, text: str) -> str:
        """Post a message and return its id. `@ann`, `@bob` and `@backtalk` are sent as real mentions."""

    async def edit(self, person: str, message_id: str, text: str) -> None: ...

    async def delete(self, person: str, message_id: str) -> None: ...

    async def heard(self) -> list[str]:
        """What the bot has said since the last call, as a reader sees it (no escapes).

        It fails the test if any of that would notify someone.
        """

    def user_id(self, person: str) -> str: ...
