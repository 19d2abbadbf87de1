"""A person whose client is stock matrix-nio, with encryption."""

from secrets import token_hex

from nio import AsyncClient, AsyncClientConfig
from nio.store import SqliteMemoryStore

from backtalk_adapters.matrix.cross_signing import SigningKey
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

    async def send(self, room, content, kind="m.room.message"):
        await self.sync()
        assert self.nio.rooms[room].encrypted
        sent = await self.nio.room_send(room, kind, content, ignore_unverified_devices=True)
        return sent.event_id

    async def say(self, room, text):
        return await self.send(room, {"msgtype": "m.text", "body": text})

    async def say_as(self, puppet, room, text):
        """Encrypt a message for someone else to send, as a bridge's bot does."""
        await self.sync()
        await self.nio.joined_members(room)
        await self.sync()
        if self.nio.olm.should_share_group_session(room):
            await self.nio.share_group_session(room, ignore_unverified_devices=True)
        kind, content = self.nio.encrypt(room, "m.room.message", {"msgtype": "m.text", "body": text})
        return puppet.send(room, content, kind)

    def cross_sign(self):
        person = self.person
        master, key = (SigningKey(person.id, usage, token_hex()) for usage in ("master", "self_signing"))
        identity = {"master_key": master.description, "self_signing_key": master.sign(key.description)}
        person.call("POST", "keys/device_signing/upload", identity)
        signed = key.sign(own_keys(person)[2][person.device])
        person.call("POST", "keys/signatures/upload", {person.id: {person.device: signed}})

    async def read(self, room, event):
        """The text of an encrypted event, or None if this device was not given its key."""
        assert event["type"] == "m.room.encrypted"
        await self.sync()
        return getattr((await self.nio.room_get_event(room, event["event_id"])).event, "body", None)

    async def decrypt(self, room, event):
        assert event["type"] == "m.room.encrypted"
        await self.sync()
        return (await self.nio.room_get_event(room, event["event_id"])).event.source

    async def ask(self, room, bot, text):
        before = len(self.person.events_from(room, bot))
        await self.say(room, text)
        [answer] = await until(lambda: self.person.events_from(room, bot)[before:])
        return await self.read(room, answer)


def own_keys(account):
    answer = account.call("POST", "keys/query", {"device_keys": {account.id: []}})
    return [answer[kind].get(account.id) for kind in ("master_keys", "self_signing_keys", "device_keys")]
