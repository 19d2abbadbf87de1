"""A stage, with shorthand for what conversations do on it."""

import pytest

from backtalk import Channel
from backtalk.chain import timeline

NETWORKS = ["discord", "matrix", "xmpp"]

everywhere = pytest.mark.parametrize("chat", ["console", *NETWORKS], indirect=True)
# The terminal has no edits, deletions or history, and everyone in it is a moderator.
on_networks = pytest.mark.parametrize("chat", NETWORKS, indirect=True)
on_servers = pytest.mark.parametrize("chat", ["discord", "space_matrix"], indirect=True)
without_servers = pytest.mark.parametrize("chat", ["console", "matrix", "xmpp"], indirect=True)


class Chat:
    def __init__(self, stage, store):
        self.stage, self.store = stage, store

    async def ask(self, person, text, **options):
        """The one answer to a message."""
        await self.stage.post(person, text, **options)
        [answer] = await self.stage.heard()
        return answer

    async def tell(self, person, text):
        """Post a message that gets no answer."""
        message_id = await self.stage.post(person, text)
        assert await self.stage.heard() == []
        return message_id

    async def start_learning(self):
        assert "!optout" in await self.ask("mod", "!learn on")

    async def records(self):
        room = await self.store.room(Channel(key=self.stage.key))
        return [record for _, record in await room.chain.fetch(await timeline.everything(room.chain))]

    async def learned(self):
        return sorted(record.text for record in await self.records())

    async def confirmed(self, text, **options):
        assert "!confirm within 60 seconds" in await self.ask("mod", text, **options)
        return await self.ask("mod", "!confirm")

    async def open_channel(self, name):
        return Chat(await self.stage.open_channel(name), self.store)

    async def wait(self, seconds, notifying=None):
        """What the bot says by itself as time passes."""
        self.store.clock.advance(seconds)
        await self.stage.engine.worker.do_due()
        await self.stage.engine.idle()
        return await self.stage.heard(notifying)
