"""Which channel each export goes to."""

from dataclasses import dataclass

from backtalk.errors import BacktalkError
from backtalk.events import Channel
from backtalk_adapters.archives.archive import Archive

DEFAULT_CHANNEL = "console:main"


@dataclass
class MergeGuard:
    """Keeps exports of different channels from going into the same one by accident."""

    into: str | None
    first: str = ""

    def admit(self, origin: Channel | None) -> None:
        if self.into and origin:
            self.first = self.first or origin.key
            if origin.key != self.first:
                raise BacktalkError(
                    f"These exports are of several channels, among them {self.first} and {origin.key}: "
                    f"add --merge to mix them in {self.into}, or leave out --channel to keep them apart."
                )


def destination(archive: Archive, key: str | None) -> Channel:
    origin = archive.channel
    if origin and key in (None, origin.key):
        return origin
    return Channel(key=key or DEFAULT_CHANNEL, thread=origin.thread if origin else "")
