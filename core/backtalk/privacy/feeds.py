"""Rooms that learn a public feed, where nothing may be kept for each post or person that passes through.

A feed repeats itself only in order and from its cursor, so its marks are needed only until that has moved on.
"""

from collections.abc import Sequence
from datetime import datetime

from backtalk.chain.marks import marks_in
from backtalk.chain.record import milliseconds
from backtalk.privacy.removal import SUPERSEDED, Remover
from backtalk.rules.entry import RoomEntry


async def follow(entry: RoomEntry, keep: int | None) -> None:
    """Set a feed's room up. It happens once, so whatever the operator changes afterwards stays."""
    rules = await entry.read()
    if rules.followed:
        return
    changes = {"followed": "", "learning": rules.groups[""].get("learning", "on")}
    if keep and rules.settings.origin("keep") == "default" and await entry.chain.size() <= keep:
        changes["set:keep"] = str(keep)
    await entry.amend(changes)


async def withdraw(entry: RoomEntry, ids: Sequence[str], authors: Sequence[str], remover: Remover) -> None:
    """Unlearn some posts and all those of some authors. Later versions may come."""
    await entry.read()
    chain = entry.chain
    numbers = {number for number, _ in (await chain.find(ids)).values()}
    numbers.update(await chain.every_number("authors", [author.encode() for author in authors]))
    posts, people = set(ids), set(authors)
    found = await chain.fetch(sorted(numbers))  # A wipe may have given the numbers to other posts.
    await remover.remove(
        chain, SUPERSEDED, [one for one in found if one.record.id in posts or one.record.author in people]
    )


async def drop_marks(entry: RoomEntry, until: datetime) -> None:
    """Drop the marks that bar versions up to a time. Those of erasures that somebody asked for stay."""
    await entry.read()
    key, latest = entry.chain.keys.erased, milliseconds(until)
    async for marks in marks_in(entry.connection, key):
        if passed := [id for id, mark in marks.items() if mark.until <= latest]:
            await entry.connection.call("HDEL", key, *passed)
