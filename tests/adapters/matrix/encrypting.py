"""A person whose client is stock matrix-nio, with encryption."""

from nio import AsyncClient, AsyncClientConfig
from nio.store import SqliteMemoryStore

from tests.waiting import until


class EncryptingClient:
    def __init__(self, person, folder):
        self.person = person
        config = AsyncClientConfig(store=SqliteMemoryStore)
        self.nio = AsyncClient(person.synapse.url, person.id, store_path=str(folder), config=config)
        self.nio.restore_login(person.id, person.device, person.token)

    async def sync(self):
        await self.nio.sync(timeout=0)
        if self.nio.should_upload_keys:
            await self.nio.keys_upload()
        if self.nio.should_query_keys:
            await self.nio.keys_query()

    async def send(self, room, content):
        await self.sync()
        assert self.nio.rooms[room].encrypted
        sent = await self.nio.room_send(room, "m.room.message", content, ignore_unverified_devices=True)
        return sent.event_id

    async def say(self, room, text):
        return await self.send(room, {"msgtype": "m.text", "body": text})

    async def read(self, room, event):
        """The text of an encrypted event, or None if this device was not given its key."""
        assert event["type"] == "m.room.encrypted"
        await self.sync()
        return getattr((await self.nio.room_get_event(room, event["event_id"])).event, "body", None)

    async def ask(self, room, bot, text):
        before = len(self.person.events_from(room, bot))
        await self.say(room, text)
        [answer] = await until(lambda: self.person.events_from(room, bot)[before:])
        return await self.read(room, answer)


def own_keys(account):
    answer = account.call("POST", "keys/query", {"device_keys": {account.id: []}})
    return [answer[kind].get(account.id) for kind in ("master_keys", "self_signing_keys", "device_keys")]
