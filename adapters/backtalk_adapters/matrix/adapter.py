"""The adapter: connecting, speaking, and answering the engine's questions about rooms."""

import asyncio
import re
from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, aclosing
from functools import partial
from secrets import token_hex

from backtalk.adapter import Adapter, Host, Page, Reply
from backtalk.config import Config
from backtalk.errors import BacktalkError
from backtalk.events import Channel, Message, User
from backtalk.grammar.people import named_first
from backtalk_adapters.matrix.account import Account, Device
from backtalk_adapters.matrix.bookmark import Bookmark
from backtalk_adapters.matrix.cross_signing import UNSIGNED, cross_sign, published_keys
from backtalk_adapters.matrix.encryption import Encryption
from backtalk_adapters.matrix.folder import Folder
from backtalk_adapters.matrix.homeserver import Homeserver, Json, RefusedError, endpoint, patiently
from backtalk_adapters.matrix.membership import Membership
from backtalk_adapters.matrix.room import Room, localpart
from backtalk_adapters.matrix.rooms import Rooms
from backtalk_adapters.matrix.settings import MatrixSettings
from backtalk_adapters.matrix.sync import Sync
from backtalk_adapters.matrix.timeline import Timeline
from backtalk_adapters.matrix.translation import to_content
from backtalk_adapters.matrix.wire import ENCRYPTED, MESSAGE

SEND_SECONDS = 120
CHECK_SECONDS = 20
USER_ID = re.compile(r"@[!-9;-~]{1,250}:[\w.:\[\]-]{1,250}", re.ASCII)


class MatrixAdapter(Adapter):
    platform = "matrix"

    _server: Homeserver
    _encryption: Encryption

    def __init__(self) -> None:
        self._settings = MatrixSettings.load()
        self._folder = Folder(Config.load().data_dir.expanduser() / "matrix")
        self._timelines: dict[str, Timeline] = {}
        self._speaking: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._resources = AsyncExitStack()

    async def run(self, host: Host) -> None:
        try:
            await self._follow_rooms(host, await self._connect())
        except* (BacktalkError, OSError) as failures:
            failure = failures.exceptions[0]
        finally:
            self.connected = False
        if isinstance(failure, RefusedError) and failure.status == 401:
            fix = (
                "set a new BACKTALK_MATRIX_TOKEN" if self._settings.token else "start it again to log in anew"
            )
            raise BacktalkError(f"The homeserver has signed the bot out ({failure.code}): {fix}.")
        raise failure

    async def _connect(self) -> Device:
        self._resources.enter_context(self._folder.locked())
        self._server = server = Homeserver(self._settings.address)
        self._resources.push_async_callback(server.aclose)
        account = Account(self._settings, server, self._folder)
        # An address that has never worked is more likely a mistake than an outage.
        device = await (patiently(account.sign_in) if account.has_worked else account.sign_in())
        self._encryption = Encryption(server, device, device.folder(self._folder))
        self._resources.callback(self._encryption.close)
        await self._encryption.publish((await patiently(partial(published_keys, server, device))).device)
        await patiently(partial(cross_sign, server, device, device.account_folder(self._folder)))
        return device

    async def _follow_rooms(self, host: Host, device: Device) -> None:
        server, encryption = self._server, self._encryption
        bookmark = Bookmark(device.account_folder(self._folder))
        membership = Membership(self._settings, server, device.user_id)
        await membership.load()
        open_timeline = partial(Timeline, server=server, encryption=encryption)
        async with asyncio.TaskGroup() as tasks:
            rooms = Rooms(device.user_id, host, membership, bookmark, tasks, open_timeline, self._timelines)
            await Sync(server, encryption, bookmark, partial(setattr, self, "connected")).run(rooms, tasks)

    async def close(self) -> None:
        await self._resources.aclose()

    async def send(self, reply: Reply) -> str:
        return await self._post(reply.channel, to_content(reply))

    async def edit(self, message_id: str, reply: Reply) -> None:
        await self._post(reply.channel, to_content(reply, replacing=message_id))

    async def _post(self, channel: Channel, content: Json) -> str:
        """Every message leaves through here, and only for a room whose state is known."""
        room = self._timeline(channel).room
        try:
            async with asyncio.timeout(SEND_SECONDS), self._speaking[room.id]:
                # Retries share the transaction id, so the homeserver posts it once.
                return await patiently(partial(self._try_posting, room, content, token_hex(16)))
        except TimeoutError:
            raise BacktalkError("The homeserver did not take my message in time.") from None

    async def _try_posting(self, room: Room, content: Json, transaction: str) -> str:
        kind = MESSAGE
        if room.encryption is not None:
            kind, content = (
                ENCRYPTED,
                await self._encryption.encrypt(room, await self._members(room), content),
            )
        path = endpoint("v3/rooms/{}/send/{}/{}", room.id, kind, transaction)
        return str((await self._server.request("PUT", path, content))["event_id"])

    async def is_moderator(self, channel: Channel, user: User, *, server: bool = False) -> bool:
        room = self._timeline(channel).room
        try:
            levels = await self._server.insist(
                "GET", endpoint("v3/rooms/{}/state/m.room.power_levels/", room.id)
            )
        except RefusedError as refusal:
            if refusal.code != "M_NOT_FOUND":
                raise
            levels = None
        return not server and room.may_redact(user.id, levels)

    def names(self, channel: Channel) -> Sequence[str]:
        timeline = self._timelines.get(channel.id)
        return timeline.room.own_names() if timeline else ()

    def history(self, channel: Channel, cursor: str = "") -> AsyncIterator[Page]:
        return self._timeline(channel).history(channel.thread, cursor)

    async def fetch(self, channel: Channel, message_id: str) -> Message | None:
        return await self._timeline(channel).message(message_id)

    async def find_user(self, channel: Channel, text: str) -> User | None:
        room = self._timeline(channel).room
        if USER_ID.fullmatch(text):
            return room.user(text)
        members = await self._members(room)
        people = [User(id=id, name=profile.get("display_name") or "") for id, profile in members.items()]
        found = named_first(text, people + [User(id=id, name=localpart(id)) for id in members])
        return found[0] if found else None

    async def check(self) -> str:
        try:
            async with asyncio.timeout(CHECK_SECONDS), aclosing(Homeserver(self._settings.address)) as server:
                device = await self._look_at_account(server)
                keys = await published_keys(server, device)
        except TimeoutError:
            raise BacktalkError(f"The homeserver at {self._settings.address} does not answer.") from None
        signed_in = f"Signed in as {device.user_id}, on the device {device.device_id}."
        if keys.device is None:
            return f"{signed_in} Encryption is set up when the bot first runs."
        return f"{signed_in} {'It is cross-signed.' if keys.is_cross_signed else UNSIGNED}"

    async def _look_at_account(self, server: Homeserver) -> Device:
        """If it takes a login, that is kept for the bot. A running bot's files are left alone."""
        if device := await Account(self._settings, server, self._folder).current_device():
            return device
        with self._folder.locked():
            return await Account(self._settings, server, self._folder).sign_in()

    def _timeline(self, channel: Channel) -> Timeline:
        if channel.id not in self._timelines:
            raise BacktalkError("I am not in that room.")
        return self._timelines[channel.id]

    async def _members(self, room: Room) -> Json:
        answer = await self._server.insist("GET", endpoint("v3/rooms/{}/joined_members", room.id))
        return dict(answer["joined"])
