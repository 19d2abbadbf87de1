"""Which channels the bot is in."""

from backtalk.adapter import Adapter
from backtalk.events import Channel, Event, Invoked, Joined, Lost, Message, Moved
from backtalk.rules.directory import Directory

MOST_HEARD = 20_000


class Presence:
    def __init__(self, adapter: Adapter, directory: Directory) -> None:
        self._adapter = adapter
        self._directory = directory
        self._heard: dict[str, Channel] = {}
        """By key. Nothing is stored of most direct channels, and most platforms cannot list them."""

    def note(self, event: Event) -> None:
        channel = event.channel
        if isinstance(event, Message | Invoked | Joined):
            self._heard[channel.key] = channel
            if len(self._heard) > MOST_HEARD:
                del self._heard[next(iter(self._heard))]
        elif isinstance(event, Lost | Moved):
            self._heard.pop(event.old_key if isinstance(event, Moved) else channel.key, None)

    async def channels(self, server: str) -> list[Channel]:
        """Those that the store knows, that events have come from, or that the adapter lists."""
        listed = await self._adapter.joined_channels()
        heard = [channel for channel in self._heard.values() if channel.direct or listed is None]
        known = {one.key: one for one in (*await self.stored(server), *heard, *(listed or ()))}
        return [
            channel.model_copy(update={"thread": ""})
            for channel in known.values()
            if server in ("", channel.server)
        ]

    async def stored(self, server: str) -> list[Channel]:
        """The channels that the store knows, of this platform or of one server, apart from lost ones."""
        directory, platform = self._directory, self._adapter.platform
        if server:
            entries = await directory.of_server(Channel(key=f"{platform}:", server=server))
        else:
            keys = await directory.channel_keys(platform)
            entries = [await directory.open(Channel(key=key), fresh=False) for key in keys]
        return [entry.channel for entry in entries if entry.rules.lost is None]
