"""The Markov bot on a real Synapse, inside the test's process."""

import asyncio
import copy
import html
import re
from contextlib import asynccontextmanager, suppress
from types import SimpleNamespace

from backtalk import Channel, Engine, Joined, Message
from backtalk.chain import timeline
from backtalk_adapters.matrix import MatrixAdapter
from tests.adapters.matrix.synapse import PASSWORD, replying_to
from tests.waiting import until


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


def as_shown(content):
    content = content.get("m.new_content", content)
    if "formatted_body" not in content:
        return content["body"]
    return html.unescape(re.sub("<[^>]*>", "", content["formatted_body"].replace("<br>", "\n")))


class WatchedEngine(Engine):
    def __init__(self, store, plugins):
        super().__init__(MatrixAdapter(), store, plugins)
        self.dispatcher.rate_limit = None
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
        self._heard = set()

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
        self.room = self.synapse.mod.create_room(*guests, invite=[self.account.id], **options)
        await self.saw(Joined)

    async def open_channel(self, name):
        other = copy.copy(self)
        await other.enter(self.synapse.ann, self.synapse.bob, name=name)
        other.news()
        return other

    async def post(self, person, text, reply_to=None, extra=None):
        relation = replying_to(reply_to) if reply_to else {}
        event = self.people[person].say(self.room, text, self._pills(text) | relation | (extra or {}))
        await self.handled(event)
        return event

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
        event = self.people[person].edit(self.room, message_id, text)
        await self.settle()
        return event

    async def delete(self, person, message_id):
        self.people[person].redact(self.room, message_id)
        await self.settle()

    async def react(self, person, message_id, emoji):
        self.people[person].react(self.room, message_id, emoji)
        await self.settle()

    async def reactions(self, message_id):
        path = f"/_matrix/client/v1/rooms/{self.room}/relations/{message_id}/m.annotation"
        events = self.synapse.mod.call("GET", path, dir="f")["chunk"]
        return [one["content"]["m.relates_to"]["key"] for one in events if one["sender"] == self.account.id]

    async def last_post(self):
        return [one["event_id"] for one in self._posts() if "m.new_content" not in one["content"]][-1]

    async def exists(self, message_id):
        return bool(self.synapse.mod.call("GET", f"rooms/{self.room}/event/{message_id}")["content"])

    def _posts(self):
        return [event for event in self.synapse.mod.events_from(self.room, self.account) if event["content"]]

    def news(self):
        """The events that the bot has sent since the last look."""
        new = [event for event in self._posts() if event["event_id"] not in self._heard]
        self._heard.update(event["event_id"] for event in new)
        return new

    async def heard(self, notifying=None):
        contents = [event["content"] for event in self.news()]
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
        await asyncio.gather(*self.engine.dispatcher.background)
        return (await self.heard())[-1]

    def user_id(self, person):
        return self.people[person].id


@asynccontextmanager
async def running_bot(store, request):
    stage = MatrixStage(request.getfixturevalue("synapse"), store, request.getfixturevalue("bot_plugins"))
    for name, value in variables(stage.account).items():
        request.getfixturevalue("monkeypatch").setenv(name, value)
    try:
        await stage.start()
        yield stage
    finally:
        await stage.stop()


@asynccontextmanager
async def open_stage(store, request):
    async with running_bot(store, request) as stage:
        await stage.enter(stage.synapse.ann, stage.synapse.bob)
        stage.news()
        yield stage
