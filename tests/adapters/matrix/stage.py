"""The Markov bot on a real Synapse, inside the test's process."""

import asyncio
import copy
import html
import json
import re
from contextlib import asynccontextmanager, suppress
from types import SimpleNamespace

from nio.crypto.attachments import decrypt_attachment

from backtalk import Channel, Engine, Joined, Message
from backtalk.chain import timeline
from backtalk_adapters.matrix import MatrixAdapter
from tests.adapters.matrix.encrypting import EncryptingClient
from tests.adapters.matrix.synapse import ENCRYPTION, PASSWORD, edit_of, replying_to
from tests.waiting import until

KEYCAPS = [*(f"{digit}\ufe0f\u20e3" for digit in range(1, 10)), "🔟"]
VIA = {"via": ["localhost"]}
STYLES = {"bold": "strong", "italic": "em", "code": "code"}


async def stored_room(store, room_id):
    room = await store.room(Channel(key=f"matrix:{room_id}"))
    await room.refresh()
    return room


async def learned(store, room_id):
    chain = (await stored_room(store, room_id)).chain
    return sorted(record.text for _, record in await chain.fetch(await timeline.everything(chain)))


def variables(account):
    return {
        "BACKTALK_MATRIX_HOMESERVER": account.synapse.url,
        "BACKTALK_MATRIX_USER": account.id,
        "BACKTALK_MATRIX_PASSWORD": PASSWORD,
    }


def without_tags(markup):
    return html.unescape(re.sub("<[^>]*>", "", markup.replace("<br>", "\n")))


def as_shown(content):
    """What a reader sees, with spoilers opened."""
    content = content.get("m.new_content", content)
    markup = content.get("formatted_body", "")
    return without_tags(markup) if "data-mx-spoiler" in markup else content["body"]


def relation(event, kind):
    found = event["content"].get("m.relates_to", {})
    return found if found.get("rel_type") == kind else {}


class WatchedEngine(Engine):
    def __init__(self, store, plugins):
        super().__init__(MatrixAdapter(), store, plugins)
        self.runtime.rate_limit = None
        self.seen = []

    def submit(self, event):
        self.seen.append(event)
        return super().submit(event)


class MatrixStage:
    def __init__(self, synapse, store, plugins):
        self.plugins = plugins
        self.synapse = synapse
        self.store = store
        self.account = synapse.register("backtalk")
        self.people = {"mod": synapse.mod, "ann": synapse.ann, "bob": synapse.bob}
        self.room = ""
        self._bot = SimpleNamespace(engine=None, running=None)  # The stages of other rooms share it.
        self._heard, self._downloaded = set(), set()
        self._reactions = {}

    @property
    def key(self):
        return f"matrix:{self.room}"

    @property
    def mention(self):
        return f"https://matrix.to/#/{self.room}"

    @property
    def engine(self):
        return self._bot.engine

    async def start(self):
        self._bot.engine = WatchedEngine(self.store, self.plugins)
        self._bot.running = asyncio.create_task(self.engine.run())
        await self.until(lambda: self.engine.adapter.connected)

    async def stop(self):
        if self._bot.running:
            self._bot.running.cancel()
            with suppress(asyncio.CancelledError):
                await self.stopped()

    async def restart(self):
        await self.stop()
        await self.start()
        await self.settle()

    async def stopped(self):
        running, self._bot.running = self._bot.running, None
        await running

    async def until(self, condition):
        """Wait for something that the bot brings about, and fail at once if it has stopped."""
        return await until(lambda: self._bot.running.result() if self._bot.running.done() else condition())

    async def saw(self, kind, room=None, times=1):
        def found():
            return [
                one for one in self.engine.seen if type(one) is kind and one.channel.id == (room or self.room)
            ]

        await self.until(lambda: len(found()) >= times)
        await self.engine.idle()
        return found()[-1]

    async def enter(self, *guests, **options):
        """Move to a new room of mod's, once the bot has accepted its invitation and greeted it."""
        self.room = self.people["mod"].create_room(*guests, invite=[self.account.id], **options)
        await self.saw(Joined)

    async def open_channel(self, name):
        other = copy.copy(self)
        await other.enter(self.people["ann"], self.people["bob"], name=name)
        other.news()
        return other

    async def post(self, person, text, reply_to=None, extra=None):
        content = {"msgtype": "m.text", "body": text} | self._pills(text)
        event = await self.send(person, content | (replying_to(reply_to) if reply_to else {}) | (extra or {}))
        await self.handled(event)
        return event

    async def upload(self, person, name, data, caption=""):
        image = {"msgtype": "m.image", "filename": name, "url": self.people[person].upload(data)}
        info = {"mimetype": "image/png", "size": len(data)}
        return await self.post(person, caption or name, extra=image | {"info": info})

    async def send(self, person, content, kind="m.room.message"):
        return self.people[person].send(self.room, content, kind)

    async def content_of(self, event):
        return event["content"]

    def _pills(self, text):
        ids = {name: person.id for name, person in self.people.items()} | {"backtalk": self.account.id}
        mention = re.compile(f"@({'|'.join(ids)})(?![\\w-])")
        if not (named := mention.findall(text)):
            return {}
        markup = html.escape(text).replace("\n", "<br>")
        return {
            "body": mention.sub(r"\1", text),
            "format": "org.matrix.custom.html",
            "formatted_body": mention.sub(
                lambda m: f'<a href="https://matrix.to/#/{ids[m[1]]}">{m[1]}</a>', markup
            ),
            "m.mentions": {"user_ids": [ids[name] for name in named]},
        }

    async def handled(self, event):
        await self.until(lambda: any(type(one) is Message and one.id == event for one in self.engine.seen))
        await self.engine.idle()

    async def settle(self):
        """A room's events keep their order, so the bot has dealt with whatever came before this notice."""
        await self.post("mod", "(a pause)", extra={"msgtype": "m.notice"})

    async def edit(self, person, message_id, text):
        event = await self.send(person, edit_of(message_id, text))
        await self.settle()
        return event

    async def delete(self, person, message_id):
        self.people[person].redact(self.room, message_id)
        await self.settle()

    async def react(self, person, message_id, emoji):
        annotation = {"rel_type": "m.annotation", "event_id": message_id, "key": emoji}
        event = await self.send(person, {"m.relates_to": annotation}, "m.reaction")
        self._reactions[person, message_id, emoji] = event
        await self.settle()

    async def unreact(self, person, message_id, emoji):
        await self.delete(person, self._reactions.pop((person, message_id, emoji)))

    async def choose(self, person, message_id, number):
        await self.react(person, message_id, KEYCAPS[number - 1])

    async def unchoose(self, person, message_id, number):
        await self.unreact(person, message_id, KEYCAPS[number - 1])

    async def join(self, person):
        self.people[person] = self.people.get(person) or self.synapse.register(person)
        self.people[person].join(self.room)
        await self.settle()

    async def leave(self, person):
        self.people[person].leave(self.room)
        await self.settle()

    async def ban(self, person):
        self.people["mod"].call("POST", f"rooms/{self.room}/ban", {"user_id": self.user_id(person)})
        await self.settle()

    async def reactions(self, message_id):
        path = f"/_matrix/client/v1/rooms/{self.room}/relations/{message_id}/m.annotation"
        events = self.people["mod"].call("GET", path, dir="f", limit=100)["chunk"]
        return [one["content"]["m.relates_to"]["key"] for one in events if one["sender"] == self.account.id]

    async def offered(self, message_id):
        return len(await self.reactions(message_id))

    async def last_post(self):
        originals = [one for one in self._posts() if not relation(one, "m.replace")]
        return [one["event_id"] for one in originals if not relation(one, "m.annotation")][-1]

    async def exists(self, message_id):
        return bool(self.people["mod"].call("GET", f"rooms/{self.room}/event/{message_id}")["content"])

    async def reads(self, message_id):
        return as_shown(await self.latest_content(message_id))

    async def styled(self, message_id):
        markup = (await self.latest_content(message_id)).get("formatted_body", "")
        return {
            style: [without_tags(inner) for inner in re.findall(f"(?s)<{tag}\\b[^>]*>(.*?)</{tag}>", markup)]
            for style, tag in STYLES.items()
        }

    async def latest_content(self, message_id):
        versions = [
            one
            for one in self._posts()
            if message_id in (one["event_id"], relation(one, "m.replace").get("event_id"))
        ]
        content = await self.content_of(versions[-1])
        return content.get("m.new_content", content)

    async def files(self):
        new = [one for one in self._posts() if one["event_id"] not in self._downloaded]
        self._downloaded.update(one["event_id"] for one in new)
        contents = [await self.content_of(event) for event in new]
        return [(one["filename"], self.download(one)) for one in contents if "filename" in one]

    def download(self, content):
        return self.people["mod"].download(content["url"])

    async def is_typing(self):
        only_here = json.dumps({"room": {"rooms": [self.room], "timeline": {"limit": 1}}})
        room = self.people["mod"].call("GET", "sync", filter=only_here)["rooms"]["join"][self.room]
        return any(
            self.account.id in one["content"].get("user_ids", ()) for one in room["ephemeral"]["events"]
        )

    def _posts(self):
        return [one for one in self.people["mod"].events_from(self.room, self.account) if one["content"]]

    def news(self):
        """The events that the bot has sent since the last look."""
        new = [event for event in self._posts() if event["event_id"] not in self._heard]
        self._heard.update(event["event_id"] for event in new)
        return new

    async def heard(self, notifying=None):
        contents = [await self.content_of(one) for one in self.news() if not relation(one, "m.annotation")]
        assert all(one["m.mentions"] == {} for one in contents if "filename" in one)
        contents = [one for one in contents if "filename" not in one]
        # Only ordinary text notifies, and a notice without `m.mentions` could where people allow notices to.
        loud = [(one["msgtype"], one["m.mentions"]) for one in contents]
        loud = [one for one in loud if one != ("m.notice", {})]
        assert bool(loud) == bool(notifying)
        assert all(one == ("m.text", {"user_ids": [self.user_id(notifying)]}) for one in loud)
        return [as_shown(content) for content in contents]

    async def ask(self, person, text, reply_to=None, extra=None):
        """The one answer to a message."""
        self.news()
        await self.post(person, text, reply_to, extra)
        [answer] = await self.heard()
        return answer

    async def stored(self, room=None):
        return await stored_room(self.store, room or self.room)

    async def learned(self, room=None):
        return await learned(self.store, room or self.room)

    async def backfill(self):
        """Run one to its end, and return its last report."""
        await self.post("mod", "!backfill")
        await asyncio.gather(*self.engine.runtime.background)
        return (await self.heard())[-1]

    def user_id(self, person):
        return self.people[person].id


class EncryptedStage(MatrixStage):
    """The same in encrypted rooms, where everyone's client is stock matrix-nio."""

    def __init__(self, synapse, store, plugins):
        super().__init__(synapse, store, plugins)
        self.people = {name: synapse.register(name) for name in self.people}
        self.clients = {}

    async def client(self, person):
        if person not in self.clients:
            self.clients[person] = EncryptingClient(self.people[person], self.synapse.folder)
            await self.clients[person].sync()
        return self.clients[person]

    async def enter(self, *guests, **options):
        await self.client("mod")
        await super().enter(*guests, initial_state=[ENCRYPTION], **options)

    async def send(self, person, content, kind="m.room.message"):
        return await (await self.client(person)).send(self.room, content, kind)

    async def content_of(self, event):
        return (await self.clients["mod"].decrypt(self.room, event))["content"]

    def download(self, content):
        assert "url" not in content
        file = content["file"]
        return decrypt_attachment(
            super().download(file), file["key"]["k"], file["hashes"]["sha256"], file["iv"]
        )


async def make_space(stage, manager, *members):
    space = manager.create_room(*members, creation_content={"type": "m.space"}, invite=[stage.account.id])
    await stage.until(
        lambda: stage.account.id in manager.call("GET", f"rooms/{space}/joined_members")["joined"]
    )
    return space


async def link(room, space, manager, **options):
    manager.set_state(space, "m.space.child", VIA, room.room)
    room.people["mod"].set_state(room.room, "m.space.parent", VIA | options, space)
    await belongs(room, space)


async def belongs(room, space):
    """Wait until the engine has been told of a room's server."""

    def is_told():
        told = [one for one in room.engine.seen if type(one) is Joined and one.channel.key == room.key]
        return told and told[-1].channel.server == space

    await room.until(is_told)
    await room.engine.idle()


class SpaceStage(MatrixStage):
    """The same in rooms of one Space, which mod manages."""

    space = ""

    async def enter(self, *guests, name="general", **options):
        mod = self.people["mod"]
        self.space = self.space or await make_space(self, mod, *guests)
        await super().enter(*guests, name=name, **options)
        await link(self, self.space, mod)


@asynccontextmanager
async def running_bot(store, request, kind=MatrixStage):
    stage = kind(request.getfixturevalue("synapse"), store, request.getfixturevalue("bot_plugins"))
    for name, value in variables(stage.account).items():
        request.getfixturevalue("monkeypatch").setenv(name, value)
    try:
        await stage.start()
        yield stage
    finally:
        await stage.stop()


@asynccontextmanager
async def open_stage(store, request, kind=MatrixStage):
    async with running_bot(store, request, kind) as stage:
        await stage.enter(stage.people["ann"], stage.people["bob"])
        stage.news()
        yield stage


def open_space_stage(store, request):
    return open_stage(store, request, SpaceStage)


@asynccontextmanager
async def open_encrypted_stage(store, request):
    async with open_stage(store, request, EncryptedStage) as stage:
        try:
            yield stage
        finally:
            for client in stage.clients.values():
                await client.nio.close()
