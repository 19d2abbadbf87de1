"""The adapter: connecting, speaking, and answering the engine's questions about rooms."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, aclosing, closing
from functools import partial

from backtalk.adapter import Adapter, Host, Page, Reply
from backtalk.config import Config
from backtalk.errors import BacktalkError
from backtalk.events import Channel, Message, User
from backtalk.grammar.people import named_first
from backtalk_adapters.markup.matrix_links import message_link
from backtalk_adapters.matrix.account import Account, Device, homeserver_address
from backtalk_adapters.matrix.bookmark import Bookmark
from backtalk_adapters.matrix.cross_signing import CrossSigning, published_keys
from backtalk_adapters.matrix.directory import chat_rooms, find_room
from backtalk_adapters.matrix.encryption import Encryption
from backtalk_adapters.matrix.folder import Folder
from backtalk_adapters.matrix.homeserver import ApiError, Homeserver, retry_outages
from backtalk_adapters.matrix.inviters import Inviters
from backtalk_adapters.matrix.membership import Membership
from backtalk_adapters.matrix.outbox import Outbox, in_time
from backtalk_adapters.matrix.reactions import Reactions
from backtalk_adapters.matrix.rooms import Rooms
from backtalk_adapters.matrix.settings import MatrixSettings, server_of
from backtalk_adapters.matrix.state import RoomState, localpart
from backtalk_adapters.matrix.sync import Sync
from backtalk_adapters.matrix.timeline import Timeline
from backtalk_adapters.matrix.wire import USER_ID

CHECK_SECONDS = 20


class MatrixAdapter(Adapter):
    platform = "matrix"
    sends_files = True
    choosing = "reactions"

    _server: Homeserver
    _encryption: Encryption
    _outbox: Outbox

    def __init__(self) -> None:
        self._settings = MatrixSettings.load()
        self._folder = Folder(Config.load().data_dir.expanduser() / "matrix")
        self._timelines: dict[str, Timeline] = {}
        self._synced = asyncio.Event()
        self._resources = AsyncExitStack()

    async def run(self, host: Host) -> None:
        try:
            await self._follow_rooms(host, await self._connect())
        except* (BacktalkError, OSError) as failures:
            failure = failures.exceptions[0]
        finally:
            self.connected = False
        if isinstance(failure, ApiError) and failure.is_sign_out:
            fix = (
                "set a new BACKTALK_MATRIX_TOKEN" if self._settings.token else "start it again to log in anew"
            )
            raise BacktalkError(f"The homeserver has signed the bot out ({failure.code}): {fix}.")
        raise failure

    async def _connect(self) -> Device:
        self._resources.enter_context(self._folder.locked())
        self._server = server = Homeserver(await homeserver_address(self._settings, self._folder))
        self._resources.push_async_callback(server.aclose)
        account = Account(self._settings, server, self._folder)
        # An address that has never worked is more likely a mistake than an outage.
        device = await (retry_outages(account.sign_in) if account.has_worked else account.sign_in())
        self._encryption = Encryption(server, device, device.folder(self._folder))
        self._resources.callback(self._encryption.close)
        self._outbox = Outbox(server, self._encryption.room_keys)
        await self._encryption.publish((await retry_outages(partial(published_keys, server, device))).device)
        await retry_outages(self._cross_signing(server, device).sign_device)
        return device

    def _cross_signing(self, server: Homeserver, device: Device) -> CrossSigning:
        recovery_key = self._settings.recovery_key.get_secret_value()
        return CrossSigning(server, device, device.account_folder(self._folder), recovery_key)

    async def _follow_rooms(self, host: Host, device: Device) -> None:
        server, encryption = self._server, self._encryption
        folder = device.account_folder(self._folder)
        bookmark = Bookmark(folder)
        inviters = Inviters(self._settings, server, device.user_id, folder)
        membership = Membership(inviters, server, device.user_id)
        await membership.load()
        reactions = self._resources.enter_context(closing(Reactions(folder)))
        open_timeline = partial(Timeline, server=server, encryption=encryption, reactions=reactions)
        async with asyncio.TaskGroup() as tasks:
            rooms = Rooms(device.user_id, host, membership, bookmark, tasks, open_timeline, self._timelines)
            sync = Sync(server, encryption, bookmark, partial(setattr, self, "connected"))
            await sync.start(rooms)
            self._synced.set()
            await sync.follow(rooms, tasks)

    async def close(self) -> None:
        await self._resources.aclose()

    async def send(self, reply: Reply) -> str:
        timeline = await self._timeline(reply.channel.id)
        return await self._outbox.post(timeline, reply)

    async def announce(self, reply: Reply) -> None:
        await self.send(reply.model_copy(update={"important": True}))

    async def edit(self, message_id: str, reply: Reply) -> None:
        timeline = await self._timeline(reply.channel.id)
        await self._outbox.edit(timeline, message_id, reply)

    async def signal_typing(self, channel: Channel, typing: bool) -> None:
        timeline = await self._timeline(channel.id)
        await self._outbox.signal_typing(timeline.room, typing)

    async def react(self, channel: Channel, message_id: str, emoji: str) -> None:
        timeline = await self._timeline(channel.id)
        await self._outbox.react(timeline, message_id, emoji)

    async def delete_post(self, channel: Channel, message_id: str) -> None:
        timeline = await self._timeline(channel.id)
        await self._outbox.redact(timeline, message_id)

    def link_to(self, channel: Channel, message_id: str) -> str:
        timeline = self._timelines.get(channel.id)
        if not (timeline and message_id.startswith("$")):  # An imported message can have any id.
            return ""
        return message_link(channel.id, message_id, via=server_of(timeline.room.own_id))

    async def is_moderator(self, channel: Channel, user: User, *, server: bool = False) -> bool:
        """A Space's managers moderate those of its rooms that they are in."""
        timeline = await self._timeline(channel.id)
        if not server and await timeline.roster.may_redact(user.id):
            return True
        # What was asked for under one Space must not be allowed by the managers of another.
        space = self._timelines.get(timeline.room.space) if timeline.room.space == channel.server else None
        return bool(
            space and await space.roster.may_manage(user.id) and await timeline.roster.has_member(user.id)
        )

    def names(self, channel: Channel) -> Sequence[str]:
        timeline = self._timelines.get(channel.id)
        return timeline.room.own_names() if timeline else ()

    async def joined_channels(self) -> list[Channel]:
        return [room.channel() for room in await self._chat_rooms()]

    async def public_channels(self, server: str) -> list[Channel]:
        rooms = await self._chat_rooms() if server else []
        return [room.channel() for room in rooms if room.space == server and room.is_open_to_its_space]

    async def _chat_rooms(self) -> list[RoomState]:
        async with in_time():
            await self._synced.wait()
            return await chat_rooms(self._timelines)

    async def history(self, channel: Channel, cursor: str = "") -> AsyncIterator[Page]:
        async for page in (await self._timeline(channel.id)).history(channel.thread, cursor):
            yield page

    async def fetch(self, channel: Channel, message_id: str) -> Message | None:
        return await (await self._timeline(channel.id)).message(message_id)

    async def find_channel(self, channel: Channel, text: str) -> Channel | None:
        async with in_time():
            await self._synced.wait()
            if not (room_id := await find_room(self._server, self._timelines, text, channel.server)):
                return None
            timeline = await self._timeline(room_id)
            await timeline.check_encryption()
        return timeline.room.channel()

    async def find_user(self, channel: Channel, text: str) -> User | None:
        timeline = await self._timeline(channel.id)
        if USER_ID.fullmatch(text):
            return timeline.room.user(text)
        members = await timeline.roster.members()
        people = [User(id=id, name=profile.get("display_name") or "") for id, profile in members.items()]
        found = named_first(text, people + [User(id=id, name=localpart(id)) for id in members])
        return found[0] if found else None

    async def check(self) -> str:
        address = await homeserver_address(self._settings, self._folder)
        try:
            async with asyncio.timeout(CHECK_SECONDS), aclosing(Homeserver(address)) as server:
                device = await self._look_at_account(server)
                signing = await self._cross_signing(server, device).check()
        except TimeoutError:
            raise BacktalkError(f"The homeserver at {address} does not answer.") from None
        return f"Signed in as {device.user_id}, on the device {device.device_id}. {signing}"

    async def _look_at_account(self, server: Homeserver) -> Device:
        """If it takes a login, that is kept for the bot. A running bot's files are left alone."""
        if device := await Account(self._settings, server, self._folder).current_device():
            return device
        with self._folder.locked():
            return await Account(self._settings, server, self._folder).sign_in()

    async def _timeline(self, room_id: str) -> Timeline:
        """The only way to a room, so nothing is sent to one, or told of one, before its state is known."""
        async with in_time():
            await self._synced.wait()
            if not (timeline := self._timelines.get(room_id)):
                raise BacktalkError("I am not in that room.")
            await timeline.load_state()
        return timeline
