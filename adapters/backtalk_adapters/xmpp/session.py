"""What the parts of the adapter share."""

from backtalk import Host
from backtalk_adapters.xmpp.bookmarks import Bookmarks
from backtalk_adapters.xmpp.memory import Lasting, Scribe
from backtalk_adapters.xmpp.reactions import Reactions


class Session:
    """One run of the bot. It outlasts a connection."""

    def __init__(self, host: Host) -> None:
        self.host = host
        self.scribe = Scribe(host.notes)
        self.marks = Bookmarks(host, self.scribe)
        self.visitors = Lasting("visitor", self.scribe)
        """Who has been in which room lately."""
        self._reacted = Lasting("reactions", self.scribe)
        self.reactions = Reactions(host, self._reacted)

    async def load(self) -> None:
        notes = await self.host.notes.all()
        for part in (self.marks, self.visitors, self._reacted):
            part.load(notes)
