"""The real adapter, engine and discord.py on simcord, which stands in for Discord."""

import asyncio
import re
from contextlib import asynccontextmanager, suppress

import discord
import pytest
import simcord
from simcord.backend import serializers
from simcord.backend.models import Overwrite
from simcord.enums import ChannelType, OverwriteType

from backtalk.engine import Engine
from backtalk.events import Channel
from backtalk_adapters.discord import DiscordAdapter, login
from tests.adapters.discord import display
from tests.adapters.discord.local_gateway import TOKEN, old_guild, start_at_present
from tests.adapters.discord.realism import Realism

DISCORD_TASKS = ("_run_event", "_delay_shard_ready", "_delay_ready")


class DiscordStage:
    """A server with the channel #general, the moderator `mod`, and `ann` and `bob`."""

    def __init__(self, store, monkeypatch, plugins):
        self.store = store
        self.plugins = plugins
        self.env = None
        self._monkeypatch = monkeypatch
        self._running = None
        self._heard = set()
        self._downloaded = set()
        self._is_typing = False
        monkeypatch.setenv("BACKTALK_DISCORD_TOKEN", TOKEN)
        monkeypatch.setenv("BACKTALK_DISCORD_SHARD_COUNT", "1")

    async def open(self):
        await self.start()
        self.backend = self.env.backend
        self.backend.subscribers.append(self._watch_typing)
        self.guild = old_guild(self.env, "Teahouse")
        self._enter(self.guild.create_text_channel("general"))
        powers = discord.Permissions(manage_messages=True, manage_guild=True)
        self.moderators = self.guild.create_role("moderators", permissions=powers)
        subscribers, self.backend.subscribers = self.backend.subscribers, []  # These three joined long ago.
        self.mod = self.guild.add_member(self.env.create_user("mod"), roles=[self.moderators])
        self.ann = self.guild.add_member(self.env.create_user("ann"))
        self.bob = self.guild.add_member(self.env.create_user("bob"))
        self.backend.subscribers = subscribers
        await self.settle()

    def _enter(self, channel):
        self.general, self.key, self.mention = channel, f"discord:{channel.id}", channel.mention

    async def start(self):
        """Run a new bot. simcord signs it in and feeds its gateway."""
        self.adapter = DiscordAdapter()
        self.engine = Engine(self.adapter, self.store, self.plugins)
        self.engine.runtime.rate_limit = None
        client, connected = self.adapter.client, asyncio.Event()
        is_first = self.env is None
        if is_first:
            self.env = simcord.Env(client)
            # simcord would put the bot's timers on its own clock, which cannot wait for a real store.
            self.env._bot_scope = self.env.time_context
            self.env.backend.bot_user.name = "backtalk"
            start_at_present(self.env)
            self.realism = Realism(self.env.backend, self._monkeypatch)

        async def sign_in(*_):
            await (self.env.start() if is_first else self.env.restart_bot(client))

        async def announce_servers():  # With simcord's timeout of 0, discord.py would skip that.
            client._connection.guild_ready_timeout = 0.01

        async def connect():
            connected.set()
            await asyncio.Future()

        client.setup_hook, client.connect = announce_servers, connect
        self._monkeypatch.setattr(login, "sign_in", sign_in)
        with self.env.time_context():
            self._running = asyncio.create_task(self.engine.run())
        self._running.add_done_callback(lambda _: connected.set())
        await connected.wait()
        if self._running.done():
            self._running.result()
        await self.settle()

    async def stop(self):
        self._running.cancel()
        with suppress(asyncio.CancelledError):
            await self._running

    @asynccontextmanager
    async def downtime(self):
        await self.stop()
        yield
        self.pass_time(60)
        await self.start()

    async def restart(self):
        async with self.downtime():
            pass

    async def settle(self):
        await self.engine.idle()
        while busy := self._busy():
            await asyncio.wait(busy)
            await self.engine.idle()
        self.pass_time(0.01)

    def _busy(self):
        own = self.adapter.client._tasks
        named = {task: task.get_coro().__name__ for task in asyncio.all_tasks()}
        return [
            task
            for task, name in named.items()
            if name in DISCORD_TASKS or (task in own and name != "_repeat")
        ]

    def pass_time(self, seconds):
        """simcord's clock stands still, and the order of events is told by their times."""
        self.env.backend.advance_clock(seconds)

    async def say(self, person, text, channel=None, **options):
        """Post a message, and return what the bot says to it."""
        self._read(self.sent())
        self.last = await person.send(channel or self.general, text, **options)
        await self.settle()
        return self._read(self.sent())

    async def slash(self, person, name, channel=None, /, **options):
        result = await person.slash(channel or self.general, name, **options)
        await self.settle()
        return result

    def thread(self, parent, *, private=False):
        kind = ChannelType.PRIVATE_THREAD if private else ChannelType.PUBLIC_THREAD
        thread = self.backend.create_thread(parent.id, "aside", self.ann.id, type=kind)
        for member in (self.mod, self.bob, self.backend.bot_user):
            self.backend.add_thread_member(thread.id, member.id)
        return next(one for one in parent.threads if one.id == thread.id)

    def overwrite(self, channel, target, **permissions):
        """Allow or deny something in a channel, to a member or a role. Everyone's has the server's id."""
        allow, deny = discord.PermissionOverwrite(**permissions).pair()
        kind = (
            OverwriteType.ROLE if target in self.backend.guilds[self.guild.id].roles else OverwriteType.MEMBER
        )
        self.backend.set_overwrite(channel.id, Overwrite(target, kind, allow.value, deny.value))

    def fill(self, channel, count):
        for number in range(count):
            self.backend.create_message(channel.id, self.ann.id, f"cup number {number}")

    async def room(self, channel=None):
        room = await self.store.room(Channel(key=f"discord:{(channel or self.general).id}"))
        await room.refresh()
        return room

    async def learned(self, channel=None):
        """The texts in a channel's chain, sorted."""
        messages = await self.engine.recent((await self.room(channel)).channel, 10_000)
        return sorted(message.text for message in messages)

    def sent(self):
        """All the bot's messages that still exist, as simcord holds them."""
        every = (message for channel in self.backend.messages.values() for message in channel.values())
        return sorted((one for one in every if one.author_id == self.backend.bot_user.id), key=lambda m: m.id)

    # What the shared conversations use.

    async def open_channel(self, name):
        stage = OtherChannel(self, self.guild.create_text_channel(name))
        await self.settle()
        return stage

    async def post(self, person, text, reply_to=None):
        ids = {
            "ann": self.ann.id,
            "bob": self.bob.id,
            "mod": self.mod.id,
            "backtalk": self.backend.bot_user.id,
        }
        text = re.sub(r"@(ann|bob|mod|backtalk)\b", lambda name: f"<@{ids[name[1]]}>", text)
        replied = reply_to and self._message(reply_to)
        message = await getattr(self, person).send(self.general, text, reply_to=replied)
        await self.settle()
        return str(message.id)

    async def react(self, person, message_id, emoji):
        self.backend.add_reaction(self.general.id, int(message_id), emoji, getattr(self, person).id)
        await self.settle()

    async def unreact(self, person, message_id, emoji):
        self.backend.remove_reaction(self.general.id, int(message_id), emoji, getattr(self, person).id)
        await self.settle()

    async def choose(self, person, message_id, number):
        """Press a button. The private acknowledgement does not count as heard."""
        button = self._buttons(message_id)[number - 1]
        await getattr(self, person).click(self._message(message_id), custom_id=button["custom_id"])
        await self.settle()
        told = [one for one in self.sent() if one.is_ephemeral and one.content.startswith("You ")]
        self._heard.update(one.id for one in told)

    unchoose = choose

    async def offered(self, message_id):
        return len(self._buttons(message_id))

    async def reads(self, message_id):
        return self._as_shown(self._stored(message_id).content)

    async def styled(self, message_id):
        return display.styles(self._stored(message_id).content)

    async def files(self):
        new = [one for post in self.sent() for one in post.attachments if one["id"] not in self._downloaded]
        self._downloaded.update(one["id"] for one in new)
        return [(one["filename"], self.backend.cdn.get(one["url"])) for one in new]

    async def upload(self, person, name, data, caption=""):
        message = await getattr(self, person).send(self.general, caption, attachments=[(name, data)])
        await self.settle()
        return str(message.id)

    async def join(self, person):
        setattr(self, person, self.guild.add_member(self.env.create_user(person)))
        await self.settle()

    async def leave(self, person):
        self.guild.remove_member(getattr(self, person))
        await self.settle()

    async def ban(self, person):
        self.backend.apply_ban(self.guild.id, getattr(self, person).id, None)
        await self.settle()

    async def is_typing(self):
        return self._is_typing

    def _watch_typing(self, event, payload):
        me = str(self.backend.bot_user.id)
        if event == "TYPING_START" and payload["user_id"] == me:
            self._is_typing = True
        elif event == "MESSAGE_CREATE" and payload["author"]["id"] == me:
            self._is_typing = False

    def _message(self, message_id):
        return next(one for one in self.general.history() if one.id == int(message_id))

    def _stored(self, message_id):
        return self.backend.get_message(self.general.id, int(message_id))

    def _buttons(self, message_id):
        return [button for row in self._stored(message_id).components for button in row["components"]]

    async def reactions(self, message_id):
        return [
            one.emoji
            for one in self._stored(message_id).reactions
            if self.backend.bot_user.id in one.user_ids
        ]

    async def last_post(self):
        return str([one for one in self.sent() if one.channel_id == self.general.id][-1].id)

    async def exists(self, message_id):
        return int(message_id) in self.backend.messages[self.general.id]

    async def edit(self, person, message_id, text):
        self.backend.edit_message(self.general.id, int(message_id), {"content": text})
        await self.settle()

    async def delete(self, person, message_id):
        self.backend.delete_message(self.general.id, int(message_id))
        await self.settle()

    async def heard(self, notifying=None):
        """What the bot has said here and in direct messages."""
        here = [
            message
            for message in self.sent()
            if message.channel_id == self.general.id or not self.backend.channels[message.channel_id].guild_id
        ]
        return self._read(here, notifying)

    def _read(self, messages, notifying=None):
        new = [message for message in messages if message.id not in self._heard]
        self._heard.update(message.id for message in new)
        assert not any(message.mention_everyone or message.ping_role_ids for message in new)
        notified = {id for message in new for id in message.ping_user_ids}
        assert notified == ({getattr(self, notifying).id} if notifying else set())
        return [self._as_shown(message.content) for message in new if message.content]

    def _as_shown(self, content):
        content = re.sub(r"^<@([0-9]+)>", lambda id: "@" + self.backend.users[int(id[1])].name, content)
        return display.shown(content)

    def user_id(self, person):
        return str(getattr(self, person).id)


class OtherChannel(DiscordStage):
    """Another channel of a stage's server. All else is that stage's, also after a restart."""

    def __init__(self, stage, channel):
        self._stage = stage
        self._enter(channel)

    def __getattr__(self, name):
        return getattr(self._stage, name)


def here(stage, **details):
    return Channel(key=stage.key, server=str(stage.guild.id), **details)


def remove_bot(stage):
    guild = stage.backend.guilds.pop(stage.guild.id)
    stage.backend.emit("GUILD_DELETE", {"id": str(guild.id)})
    return guild


def add_bot(stage, guild):
    stage.backend.guilds[guild.id] = guild
    stage.backend.emit("GUILD_CREATE", serializers.guild_create_payload(stage.backend, guild))


def pings(message):
    return bool(message.mention_everyone or message.ping_user_ids or message.ping_role_ids)


@asynccontextmanager
async def open_stage(store, request):
    with pytest.MonkeyPatch.context() as monkeypatch:
        stage = DiscordStage(store, monkeypatch, request.getfixturevalue("bot_plugins"))
        try:
            await stage.open()
            yield stage
        finally:
            await stage.stop()
            await stage.env.shutdown()
    stage.env.raise_errors()
