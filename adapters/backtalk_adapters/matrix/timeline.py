"""Reading one room: its state, new events, stretches that a sync left out, history, and single messages."""

import asyncio
import json
import logging
from collections import deque
from collections.abc import AsyncIterator
from datetime import timedelta
from typing import NamedTuple

from backtalk.adapter import Page
from backtalk.errors import BacktalkError
from backtalk.events import Deleted, Edited, Event, Message, Reacted, Unreacted
from backtalk_adapters.markup.keycaps import is_keycap
from backtalk_adapters.markup.matrix import notified
from backtalk_adapters.matrix.encryption import Encryption
from backtalk_adapters.matrix.homeserver import LONGEST_ID, ApiError, Homeserver, Json, endpoint
from backtalk_adapters.matrix.reactions import Reaction, Reactions
from backtalk_adapters.matrix.roster import Roster
from backtalk_adapters.matrix.state import RoomState
from backtalk_adapters.matrix.translation import (
    may_replace,
    new_content,
    to_edited_message,
    to_message,
    to_reaction,
)
from backtalk_adapters.matrix.wire import (
    ENCRYPTED,
    ENCRYPTION,
    MEMBER,
    MESSAGE,
    REACTION,
    REDACTION,
    TOMBSTONE,
    RoomEvent,
    room_events,
)

log = logging.getLogger(__name__)

PAGE = 100
HISTORY_TYPES = [MESSAGE, ENCRYPTED]
GAP_TYPES = [*HISTORY_TYPES, MEMBER, REACTION, REDACTION, TOMBSTONE]
AWAITING_KEYS = 10_000
UNDECRYPTABLE = "not decryptable"


class _Waiting(NamedTuple):
    """An event that could not be decrypted. It is fetched again if its key comes."""

    id: str
    sender: str
    session_id: str
    live: bool


class Timeline:
    def __init__(
        self, room: RoomState, server: Homeserver, encryption: Encryption, reactions: Reactions
    ) -> None:
        self.room = room
        self.roster = Roster(room, server)
        self._server = server
        self._encryption = encryption
        self._reactions = reactions
        self._awaiting_keys: deque[_Waiting] = deque(maxlen=AWAITING_KEYS)
        self._loading = asyncio.Lock()

    async def load_state(self) -> None:
        """Some homeservers leave a room's state out of the first sync, even if all of it is asked for."""
        room = self.room
        async with self._loading:
            if not room.known:
                state = await self._server.request("GET", endpoint("v3/rooms/{}/state", room.id))
                wanted = (
                    one for one in state["list"] if one["type"] != MEMBER or one["state_key"] == room.own_id
                )
                for event in room_events(wanted):
                    room.apply(event)
        if not room.known:
            raise BacktalkError("The homeserver does not tell me that room's state.")

    async def check_encryption(self) -> None:
        """Syncs lag behind, most of all after an outage, so the homeserver is asked before it matters."""
        if self.room.encryption is None:
            path = endpoint("v3/rooms/{}/state/{}/", self.room.id, ENCRYPTION)
            if (settings := await self._server.find(path)) is not None:
                self.room.encryption = settings

    async def removed_with(self, ban: RoomEvent) -> list[Event]:
        """The messages that a kick or ban takes with it, if its sender may redact them."""
        if not await self.roster.may_redact(ban.sender):
            return []
        around = await self._server.request(
            "GET", endpoint("v3/rooms/{}/context/{}", self.room.id, ban.id), limit=0
        )
        theirs = {"types": HISTORY_TYPES, "senders": [ban.redacts_member]}
        return [
            Deleted(channel=self.room.channel(), ids=tuple(event.id for event in events))
            async for events, _ in self._messages(theirs, "b", around["start"])
            if events
        ]

    async def translate(self, event: RoomEvent, *, live: bool) -> Event | None:
        """What an event means to the engine, if anything. Only a `live` message may be answered."""
        room = self.room
        if event.type == REDACTION and (target := room.redacted_by(event)):
            return await self._redaction(target)
        if event.sender == room.own_id:
            return None
        if event.reacts_to:
            return await self._reaction(event, live=live)
        # What came before the bot joined is for a backfill to learn. A direct chat learns nothing, and
        # whoever opens one to be forgotten does not wait for the bot to join.
        if not (event.is_message and (event.replaces or room.direct or room.witnessed(event))):
            return None
        clear = await self._decrypt(event)
        if clear.type == ENCRYPTED:
            self._await_key(event, live=live)
        if event.replaces:
            return await self._edit(event, clear)
        message = to_message(room, clear)
        if message is None:
            return None
        # Catching up is spared a request for each reply, unless that mentions the bot.
        may_answer_it = (
            message.reply_to and not message.author.bot and (live or room.own_id in notified(clear.content))
        )
        addressed = message.addressed or bool(may_answer_it and await self.is_own(message.reply_to))
        return message.model_copy(update={"addressed": addressed, "replayed": not live})

    async def _reaction(self, event: RoomEvent, *, live: bool) -> Reacted | None:
        """Of those made while the bot was away, only votes on its own posts still matter."""
        reacted = to_reaction(self.room, await self._decrypt(event))
        if not (reacted and (live or (is_keycap(reacted.emoji) and await self.is_own(reacted.message_id)))):
            return None
        self._reactions.add(self.room.id, event.id, Reaction(reacted.message_id, reacted.emoji))
        return reacted

    async def _redaction(self, target: str) -> Deleted | Unreacted:
        room = self.room
        reaction = self._reactions.take(room.id, target)
        if reaction and (remains := await self._event(target)):
            return Unreacted(channel=room.channel(), author=room.user(remains.sender), **reaction._asdict())
        return Deleted(channel=room.channel(), ids=(target,))

    async def is_own(self, event_id: str) -> bool:
        event = await self._event(event_id)
        return event is not None and event.sender == self.room.own_id

    async def _edit(self, edit: RoomEvent, clear: RoomEvent) -> Edited | None:
        if clear.type != ENCRYPTED and new_content(clear) is None:
            return None
        original = await self._event(edit.replaces)
        if original and not may_replace(edit, original):
            return None
        # An original that the bot may not see can still have been imported, and the store checks its author.
        known_as = (
            await self._decrypt(original) if original else clear.model_copy(update={"id": edit.replaces})
        )
        message = to_edited_message(self.room, known_as, clear)
        if not (original and self.room.witnessed(original)):
            message = message.model_copy(update={"time": None})  # It replaces, but is not learned anew.
        if clear.type == ENCRYPTED:  # The real edit must outrank this blank one if its key comes.
            message = message.model_copy(update={"edited": edit.time - timedelta(milliseconds=1)})
        return Edited(channel=message.channel, message=message)

    def _await_key(self, event: RoomEvent, *, live: bool) -> None:
        waiting = _Waiting(event.id, event.sender, event.string("session_id")[:LONGEST_ID], live)
        if not self._awaiting_keys or self._awaiting_keys[-1].sender != event.sender:
            log.info("No key yet for what %r writes in %r.", event.sender, self.room.id)
        self._awaiting_keys.append(waiting)

    @property
    def awaits_keys(self) -> bool:
        return bool(self._awaiting_keys)

    async def unlocked(self) -> AsyncIterator[tuple[RoomEvent, bool]]:
        """The events whose keys have come after them, and whether each came live."""
        for _ in range(len(self._awaiting_keys)):
            waiting = self._awaiting_keys.popleft()
            if not await self._encryption.has_key(self.room, waiting.sender, waiting.session_id):
                self._awaiting_keys.append(waiting)
            elif (event := await self._event(waiting.id)) and (await self._decrypt(event)).type != ENCRYPTED:
                yield event, waiting.live

    async def between(self, since: str, until: str) -> AsyncIterator[RoomEvent]:
        """The events between two sync tokens, oldest first."""
        async for events, _ in self._messages({"types": GAP_TYPES}, "f", since, until):
            for event in events:
                yield event

    async def history(self, thread: str, cursor: str) -> AsyncIterator[Page]:
        """The homeserver leaves out whatever the room's history visibility hides from the bot."""
        edited: set[str] = set()  # Not every homeserver marks an edited message.
        pages = (
            self._relations(thread, "m.thread", cursor)
            if thread
            else self._messages({"types": HISTORY_TYPES}, "b", cursor)
        )
        async for events, next_cursor in pages:
            messages, undecryptable = [], 0
            for event in events:
                if event.replaces:
                    edited.add(event.replaces)
                elif event.is_message and event.sender != self.room.own_id:
                    message = await self._as_it_reads(event, bool(event.latest_edit) or event.id in edited)
                    edited.discard(event.id)
                    if isinstance(message, Message):
                        messages.append(message)
                    undecryptable += message == UNDECRYPTABLE
            skipped = {UNDECRYPTABLE: undecryptable} if undecryptable else {}
            yield Page(messages=tuple(messages), cursor=next_cursor, skipped=skipped)

    async def message(self, event_id: str) -> Message | None:
        event = await self._event(event_id)
        message = await self._as_it_reads(event, True) if event and event.is_message else None
        return message if isinstance(message, Message) else None

    async def _as_it_reads(self, original: RoomEvent, maybe_edited: bool) -> Message | str | None:
        edit = await self._latest_edit(original) if maybe_edited else None
        clear = await self._decrypt(original)
        if (edit or clear).type == ENCRYPTED:
            return UNDECRYPTABLE
        message = to_edited_message(self.room, clear, edit) if edit else to_message(self.room, clear)
        return message and message.model_copy(update={"replayed": True})

    async def _latest_edit(self, original: RoomEvent) -> RoomEvent | None:
        async for events, _ in self._relations(original.id, "m.replace"):
            edits = [await self._decrypt(event) for event in events if may_replace(event, original)]
            if valid := [edit for edit in edits if edit.type == ENCRYPTED or new_content(edit) is not None]:
                return max(valid, key=lambda edit: (edit.milliseconds, edit.id))
        return None

    async def _decrypt(self, event: RoomEvent) -> RoomEvent:
        return await self._encryption.decrypt(self.room, event)

    async def _event(self, event_id: str) -> RoomEvent | None:
        try:
            found = await self._server.request(
                "GET", endpoint("v3/rooms/{}/event/{}", self.room.id, event_id)
            )
        except ApiError as refusal:
            if refusal.is_sign_out:
                raise
            return None
        return next(iter(room_events([found])), None)

    def _messages(
        self, wanted: Json, direction: str, start: str, stop: str = ""
    ) -> AsyncIterator[tuple[list[RoomEvent], str]]:
        path = endpoint("v3/rooms/{}/messages", self.room.id)
        query = {"dir": direction, "to": stop, "filter": json.dumps(wanted | {"lazy_load_members": True})}
        return self._pages(path, start, "end", query)

    def _relations(
        self, event_id: str, kind: str, start: str = ""
    ) -> AsyncIterator[tuple[list[RoomEvent], str]]:
        path = endpoint("v1/rooms/{}/relations/{}/{}", self.room.id, event_id, kind)
        return self._pages(path, start, "next_batch", {})

    async def _pages(
        self, path: str, start: str, onward: str, query: Json
    ) -> AsyncIterator[tuple[list[RoomEvent], str]]:
        """Pages, each with the token to go on from. An empty one is not the end: it may all be hidden."""
        while True:
            page = await self._server.request("GET", path, None, limit=PAGE, **query | {"from": start})
            for member in room_events(page.get("state", ())):
                self.room.note_name(member)
            following = page.get(onward) or start
            yield room_events(page.get("chunk", ())), following
            if following == start:
                return
            start = following
