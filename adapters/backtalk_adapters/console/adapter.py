"""One person, the operator, in one channel."""

import asyncio
import sys
from collections.abc import AsyncIterator, Sequence
from datetime import UTC, datetime, timedelta
from secrets import token_hex
from typing import Protocol

from backtalk import Adapter, Channel, Command, Host, MemberJoined, Message, Reply, User
from backtalk.privacy.consent import digest
from backtalk.text.cleaning import printable
from backtalk_adapters.console.pipe import Pipe
from backtalk_adapters.console.saving import save
from backtalk_adapters.console.styles import Plain

NAME = "backtalk"
TICK = timedelta(microseconds=1)


class Console(Protocol):
    """Where lines come from, and where answers go."""

    read_ahead: int
    """How many lines may be read before the first of them is dealt with."""
    renderer: Plain

    def lines(self, commands: Sequence[Command]) -> AsyncIterator[str]: ...

    def show(self, text: str, generated: bool) -> None: ...

    def close(self) -> None:
        """Raise `OSError` if input or output failed."""


def standard_console(user: User, welcome: str) -> Console:
    if not (sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()):
        return Pipe()
    from backtalk_adapters.console.terminal import Terminal

    return Terminal(str(user), NAME, welcome)


class ConsoleAdapter(Adapter):
    platform = "console"
    local = True
    sends_files = True

    def __init__(self, channel: Channel, user: User, console: Console) -> None:
        self._channel = channel
        self._user = user
        self._console = console
        self._time = datetime.now(UTC)

    async def run(self, host: Host) -> None:
        self.connected = True
        await self._arrive(host)
        read = 0
        async for line in self._console.lines(host.commands):
            host.submit(self._message(line))
            read += 1
            if read % self._console.read_ahead == 0:
                await host.idle()
        await host.idle()
        self._console.close()

    async def _arrive(self, host: Host) -> None:
        """Someone's first visit to a channel is their joining it. It is noted only if a plugin cares."""
        visit = digest(f"{self._channel.key} {self._user.id}").hex()
        if self._user.id and host.listens_for(MemberJoined) and not await host.notes.get(visit):
            await host.notes.set(visit, True)
            await host.submit(MemberJoined(channel=self._channel, user=self._user))

    def _message(self, line: str) -> Message:
        # No two lines share a time, so a line after an erasure is never mistaken for one before it.
        self._time = max(datetime.now(UTC), self._time + TICK)
        return Message(channel=self._channel, id=token_hex(8), author=self._user, text=line, time=self._time)

    async def send(self, reply: Reply) -> str:
        text = reply.markdown.render(self._console.renderer) if reply.markdown else printable(reply.text)
        text = f"{text} {printable(reply.spoiler)}".strip()
        if reply.generated and not reply.choices:
            text = text.replace("\n", " ")
        if text or not reply.files:
            self._console.show(text, reply.generated)
        for file in reply.files:
            self._console.show(printable(f"Saved {await asyncio.to_thread(save, file)}"), False)
        return token_hex(8)

    async def react(self, channel: Channel, message_id: str, emoji: str) -> None:
        self._console.show(printable(emoji), False)

    def serves(self, channel: Channel) -> bool:
        return channel.key == self._channel.key

    async def joined_channels(self) -> list[Channel]:
        return [self._channel]

    async def find_channel(self, channel: Channel, text: str) -> Channel | None:
        """Only the terminal's own: the people in any other would not see a notice."""
        found = Channel.named(text.removeprefix("#"))
        return found if found.platform == self.platform else None

    async def is_moderator(self, channel: Channel, user: User, *, server: bool = False) -> bool:
        return True

    def names(self, channel: Channel) -> Sequence[str]:
        return (NAME,)

    async def find_user(self, channel: Channel, text: str) -> User | None:
        name = text.removeprefix("@") or text
        return User(id=name, name=name)
