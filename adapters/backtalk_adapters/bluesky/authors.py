"""Which of the network's authors a language's channel may learn from.

Profiles are looked up in batches. AI preferences are on each person's own server, too many to ask, so
objections are noted as they pass on the stream.
"""

import asyncio
from collections import OrderedDict
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from functools import partial
from itertools import islice, takewhile
from time import monotonic
from typing import NamedTuple

from backtalk import Notes, retry
from backtalk.errors import StoreFullError
from backtalk.privacy.consent import digest
from backtalk_adapters.bluesky.appview import AppView
from backtalk_adapters.bluesky.changes import Change
from backtalk_adapters.bluesky.records import AI_PREFERENCE

LOOK_AGAIN = timedelta(hours=1)
"""Moderators' labels are not on the stream, so each author is looked up once more after this."""
MOST_AT_ONCE = 100
"""How many of those second looks go with one batch of changes."""
MOST_OBJECTIONS = 20
"""How many of one person's records are kept track of."""


class Verdict(NamedTuple):
    allowed: bool
    reached: float


class Authors:
    def __init__(self, appview: AppView, notes: Notes) -> None:
        self._appview = appview
        self._notes = notes
        self._verdicts: OrderedDict[str, Verdict] = OrderedDict()
        """The oldest first."""

    def allows(self, did: str) -> bool:
        return did in self._verdicts and self._verdicts[did].allowed

    async def review(self, changes: Sequence[Change], posting: set[str]) -> set[str]:
        """Judge the people who post in a batch of changes, and return all whose posts must now go."""
        for change in changes:
            await self._follow(change)
        due = self._due()
        unknown = {did for did in posting if did in due or did not in self._verdicts}
        asked = unknown | set(filter(self.allows, due))
        found = await self._look_up(asked)
        for did in due:
            del self._verdicts[did]
        for did in unknown & found.keys():  # The others may be too new for the AppView.
            self._verdicts[did] = Verdict(found[did], monotonic())
        refused = {did for did in asked if not found.get(did)}
        return refused | {change.did for change in changes if change.bars_author}

    async def _follow(self, change: Change) -> None:
        """The stream is enough to bar someone. To let them back in takes a new look."""
        if change.collection == AI_PREFERENCE:
            await self._note_preference(change)
        if change.bars_author:
            self._verdicts.pop(change.did, None)
            self._verdicts[change.did] = Verdict(False, monotonic())
        elif change.is_about_author and not self.allows(change.did):
            self._verdicts.pop(change.did, None)

    def _due(self) -> set[str]:
        latest = monotonic() - LOOK_AGAIN.total_seconds()
        return set(
            takewhile(lambda did: self._verdicts[did].reached <= latest, islice(self._verdicts, MOST_AT_ONCE))
        )

    async def _look_up(self, dids: set[str]) -> dict[str, bool]:
        """Whether each may be learned from. One whom the AppView does not show is left out."""
        readable = await self._appview.readable(list(dids))
        objections = await asyncio.gather(*map(self._objections, readable))
        return {
            did: ok and not records for (did, ok), records in zip(readable.items(), objections, strict=True)
        }

    async def _objections(self, did: str) -> list[str]:
        """The keys of the records in which someone has been seen to object."""
        keys: list[str] = await retry(partial(self._notes.get, _note_name(did), []))
        return keys

    async def _note_preference(self, change: Change) -> None:
        before, name = await self._objections(change.did), _note_name(change.did)
        others = [key for key in before if key != change.rkey]
        keys = [*others, change.rkey][:MOST_OBJECTIONS] if change.bars_author else others
        if keys != before:
            with suppress(StoreFullError):
                await retry(
                    partial(self._notes.set, name, keys) if keys else partial(self._notes.delete, name)
                )


def _note_name(did: str) -> str:
    return f"objects {digest(did).hex()}"
