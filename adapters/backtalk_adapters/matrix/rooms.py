"""The rooms that the bot is in: what each sync says about them, as events for the engine."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial
from time import monotonic

from backtalk.adapter import Host
from backtalk.events import Deleted, Edited, Event, Joined, Lost, Moved
from backtalk.retrying import retry
from backtalk_adapters.matrix.bookmark import Bookmark
from backtalk_adapters.matrix.feed import Feed, tolerated
from backtalk_adapters.matrix.homeserver import Json
from backtalk_adapters.matrix.membership import Membership
from backtalk_adapters.matrix.spaces import space_of
from backtalk_adapters.matrix.state import RoomState, channel_key
from backtalk_adapters.matrix.timeline import Timeline
from backtalk_adapters.matrix.translation import to_member_events
from backtalk_adapters.matrix.wire import MEMBER, TOMBSTONE, RoomEvent, room_events

log = logging.getLogger(__name__)

STALE_SECONDS = 120
"""A message that took longer to arrive is learned, but not answered."""
HANDOVER_SECONDS = 60


@dataclass
class _News:
    """What one sync holds for one room."""

    since: str
    gap_end: str
    """Where the stretch that the sync left out ends, if there is one."""
    events: list[RoomEvent]
    first: bool
    """It is the first sync of this run."""
    arrived: bool
    left: bool


@dataclass
class Rooms:
    own_id: str
    host: Host
    membership: Membership
    bookmark: Bookmark
    tasks: asyncio.TaskGroup
    open_timeline: Callable[[RoomState], Timeline]
    timelines: dict[str, Timeline]
    _feeds: dict[str, Feed] = field(default_factory=dict)
    _started: float = field(default_factory=monotonic)

    def take_quiet(self, joined: set[str], sections: Json) -> None:
        """Some homeservers leave rooms without news out of the first sync."""
        for room_id in joined.difference(*sections.values()):
            self._take_room(room_id, {}, first=True, left=False)

    def take(self, sections: Json, *, first: bool) -> None:
        for section in ("leave", "join"):
            for room_id, part in sections.get(section, {}).items():
                with tolerated("Syncing a room"):
                    self._take_room(room_id, part, first=first, left=section == "leave")
        self.membership.inviters.note_rooms(self.timelines)
        for room_id, part in sections.get("invite", {}).items():
            is_successor = any(one.room.successor == room_id for one in self.timelines.values())
            answer = partial(self.membership.answer_invitation, room_id, part, is_successor=is_successor)
            self._see_through("Answering an invitation", answer)

    def retry_undecrypted(self) -> None:
        for timeline in self.timelines.values():
            if timeline.awaits_keys:
                self._feed(timeline).add(self._read_unlocked(timeline))

    async def report_losses(self) -> None:
        with tolerated("Looking for lost rooms"):
            stored = await retry(self.host.channels)
            joined = await self.membership.joined_rooms()
            for channel in stored:
                if channel.id not in joined and channel.id not in self.timelines:
                    self.host.submit(Lost(channel=channel))

    def _take_room(self, room_id: str, part: Json, *, first: bool, left: bool) -> None:
        """State takes effect at once, so that a busy feed cannot delay the news that a room is encrypted."""
        known = self.timelines.pop(room_id, None)
        if left and not (known or first):
            return  # An invitation was declined or withdrawn.
        timeline = known or self.open_timeline(
            RoomState(room_id, self.own_id, self.membership.is_direct(room_id))
        )
        recent = part.get("timeline", {})
        events = room_events(recent.get("events", ()))
        for event in (*room_events(part.get("state", {}).get("events", ())), *events):
            timeline.room.apply(event)
        if not left:
            self.timelines[room_id] = timeline
        gap_end = recent.get("prev_batch", "") if recent.get("limited") else ""
        news = _News(self.bookmark.latest.token, gap_end, events, first, not (known or left), left)
        self._feed(timeline).add(self._take_in(timeline, news))
        if timeline.room.is_space or not timeline.room.known:
            for child in self.timelines.values():
                if room_id in child.room.parents:
                    self._feed(child).add(self._check_space(child.room))

    async def _take_in(self, timeline: Timeline, news: _News) -> AsyncIterator[Event]:
        """A Space is joined, upgraded and left like any room, but it is no channel."""
        room = timeline.room
        if not news.left:  # Else it may be closed to the bot. While unknown, it counts as encrypted.
            await timeline.load_state()
        if news.arrived:
            room.space = await space_of(room, self.timelines)
        for events in (self._check_space(room), self._read_news(timeline, news)):
            async for event in events:
                if not room.is_space:
                    yield event

    async def _check_space(self, room: RoomState) -> AsyncIterator[Event]:
        """Tell the engine if a room has entered or left a Space."""
        if room.id in self.timelines and (space := await space_of(room, self.timelines)) != room.space:
            room.space = space
            if not room.is_space:
                yield Joined(channel=room.channel())

    async def _read_news(self, timeline: Timeline, news: _News) -> AsyncIterator[Event]:
        room, gap_start = timeline.room, news.since
        # After a join, the sync repeats what was said earlier, even to a bot that was there to hear it.
        joins = [place for place, event in enumerate(news.events) if event.is_join_of(self.own_id)]
        just_joined = news.arrived and (bool(joins) or not news.first)
        for event in await self._arrive(room, just_joined=just_joined) if news.arrived else ():
            yield event
        if just_joined:  # People may have taken things back since the bot was last here.
            gap_start = await retry(partial(self.host.notes.get, room.id, gap_start))
        if gap_start and news.gap_end:
            with self._feed(timeline).reading("Filling a gap"):
                live = not (news.first or news.arrived or joins)
                async for event in self._read_between(timeline, gap_start, news.gap_end, live=live):
                    yield event
        for place, posted in enumerate(news.events):
            live = not news.first and place >= max(joins, default=0)
            for event in await self._read(timeline, posted, live=live):
                yield event
        if news.left:
            log.info("Left %r.", room.id)
            yield Lost(channel=room.channel())
            await retry(partial(self.host.notes.set, room.id, news.since))

    async def _read_between(
        self, timeline: Timeline, since: str, until: str, *, live: bool
    ) -> AsyncIterator[Event]:
        async for posted in timeline.between(since, until):
            for event in await self._read(timeline, posted, live=live):
                yield event

    async def _read_unlocked(self, timeline: Timeline) -> AsyncIterator[Event]:
        async for posted, live in timeline.unlocked():
            for event in await self._read(timeline, posted, live=live):
                yield event

    async def _read(self, timeline: Timeline, posted: RoomEvent, *, live: bool) -> list[Event]:
        room = timeline.room
        # A homeserver may answer the first sync from its cache, so later ones can hold old events too.
        is_fresh = posted.seconds_old < min(STALE_SECONDS, monotonic() - self._started)
        with self._feed(timeline).reading("Reading an event"):
            if (
                (posted.type, posted.state_key) == (TOMBSTONE, "")
                and room.successor
                and room.witnessed(posted)
            ):
                self._see_through("Following an upgrade", partial(self._follow, room, posted.sender))
            elif posted.type == MEMBER:
                removed = await timeline.removed_with(posted) if posted.redacts_member else []
                changes = to_member_events(room, posted, live=live and is_fresh)
                return await self._with_successors(room, removed + changes)
            elif event := await timeline.translate(posted, live=live and is_fresh):
                return await self._with_successors(room, [event])
        return []

    async def _arrive(self, room: RoomState, *, just_joined: bool) -> list[Event]:
        entry = self.membership.entry_to(room.id)
        events: list[Event] = []
        if just_joined and await self.membership.is_upgrade(room):
            events.append(await self._handover(room))
        elif entry.on_trial:
            await self.membership.leave(room.id, "This room does not continue the one that led me here.")
            return []
        if just_joined:
            log.info("Joined %r.", room.id)
        return [*events, Joined(channel=room.channel(), invited=entry.invited)]

    async def _follow(self, old: RoomState, upgrader: str) -> None:
        new = self.timelines.get(old.successor)
        if new is None:
            await self.membership.follow_upgrade(old, upgrader)
            return
        await new.load_state()
        if new.room.predecessor == old.id:
            await self.host.deliver([await self._handover(new.room)])

    async def _handover(self, room: RoomState) -> Moved:
        """The old room's last messages belong in the chain before it moves."""
        if feed := self._feeds.get(room.predecessor):
            await asyncio.wait([self.tasks.create_task(feed.settled.wait())], timeout=HANDOVER_SECONDS)
        return Moved(channel=room.channel(), old_key=channel_key(room.predecessor))

    async def _with_successors(self, room: RoomState, events: list[Event]) -> list[Event]:
        return events + [echo for event in events for echo in await self._in_successors(room, event)]

    async def _in_successors(self, room: RoomState, event: Event) -> list[Event]:
        """A message that is taken back in an upgraded room has moved on with its chain."""
        echoes: dict[str, Event] = {}
        while isinstance(event, Deleted | Edited) and (new := self.timelines.get(room.successor)):
            await new.load_state()
            if new.room.predecessor != room.id or new.room.id in echoes:
                break
            room = new.room
            changes: Json = {"channel": room.channel()}
            if isinstance(event, Edited):
                changes["message"] = event.message.model_copy(update=changes | {"time": None})
            echoes[room.id] = event.model_copy(update=changes)
        return list(echoes.values())

    def _feed(self, timeline: Timeline) -> Feed:
        if timeline.room.id not in self._feeds:
            self._feeds[timeline.room.id] = Feed(
                timeline.room.channel(), self.host, self.bookmark, self.tasks
            )
        return self._feeds[timeline.room.id]

    def _see_through(self, doing: str, work: Callable[[], Awaitable[None]]) -> None:
        """Work in the background, on something that must come up again if the bot stops meanwhile."""
        position = self.bookmark.hold()

        async def run() -> None:
            with tolerated(doing):
                await work()
            self.bookmark.release(position)

        self.tasks.create_task(run())
