"""Rooms that learn a public feed, where nothing may be kept for each post or person that passes through.

A feed repeats itself only in order and from its cursor, so its marks are needed only until that has moved on.
"""

from collections.abc import Sequence
from datetime import datetime

from backtalk.chain.record import milliseconds
from backtalk.privacy.unlearning import unlearn
from backtalk.redis.scanning import scan
from backtalk.rules.rulebook import Rulebook


async def follow(book: Rulebook, keep: int | None) -> None:
    """Set a feed's room up. It happens once, so whatever the operator changes afterwards stays."""
    rules = await book.read()
    if rules.followed:
        return
    changes = {"followed": "", "learning": rules.groups[""].get("learning", "on")}
    if keep and rules.settings.origin("keep") == "default" and await book.chain.size() <= keep:
        changes["set:keep"] = str(keep)
    await book.amend(changes)


async def withdraw(book: Rulebook, ids: Sequence[str], authors: Sequence[str]) -> int:
    """Unlearn some posts and all those of some authors, and count them. Later versions may come."""
    await book.read()
    chain = book.chain
    numbers = {number for number, _ in (await chain.find(ids)).values()}
    numbers.update(await chain.every_number("authors", [author.encode() for author in authors]))
    count, posts, people = 0, set(ids), set(authors)
    async for some in chain.stream(sorted(numbers)):
        # A wipe may have given the numbers to other posts.
        gone = [one for one in some if one.record.id in posts or one.record.author in people]
        count += await unlearn(chain, gone, mark=lambda record: record.version + 1)
    return count


async def drop_marks(book: Rulebook, until: datetime) -> None:
    """Those of erasures that somebody asked for are later than any time, and stay."""
    await book.read()
    key, latest = book.chain.keys.erased, milliseconds(until)
    async for marks in scan(book.connection, key):
        if passed := [id for id, time in marks.items() if float(time) <= latest]:
            await book.connection.call("HDEL", key, *passed)
