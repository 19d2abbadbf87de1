"""What the shared conversations need from a platform. Each adapter's tests supply one `Stage`."""

from typing import Protocol


class Stage(Protocol):
    """A fresh channel that holds the running Markov bot, called `backtalk`, and three made-up people.

    `mod` is a moderator; `ann` and `bob` are not. Learning is off. Every method that acts returns only
    once the bot has dealt with the act, so that a test can check for silence without sleeping.
    """

    key: str
    """The channel's key in the store."""

    async def post(self, person: str, text: str) -> str:
        """Post a message and return its id."""

    async def edit(self, person: str, message_id: str, text: str) -> None: ...

    async def delete(self, person: str, message_id: str) -> None: ...

    async def heard(self) -> list[str]:
        """What the bot has said since the last call, as a reader sees it (no escapes)."""

    def user_id(self, person: str) -> str: ...
