"""A channel's authors, where its moderators let people be singled out."""

from collections.abc import Sequence
from typing import TypedDict

from backtalk.chain import contents
from backtalk.chain.indexes import START
from backtalk.errors import BacktalkError
from backtalk.events import User
from backtalk.room import Room
from backtalk.text.tokens import fold

SHOWN = 24
RECENT_PAGES = 8
"""Pages of sentences whose authors are offered before anything is typed: about a thousand sentences."""
MOST_COMPARED = 500


class Person(TypedDict):
    id: str
    name: str
    messages: int


def check_allowed(room: Room) -> None:
    # With `self`, people may imitate only themselves, and whoever holds the token is nobody's self.
    if room.settings.mimic != "all":
        raise BacktalkError(
            f"This channel's moderators have set mimic to {room.settings.mimic}, so people are not shown."
        )


async def one(room: Room, author: str) -> Person:
    check_allowed(room)
    [person] = await _counted(room, await contents.users(room.chain, [author]))
    if not person["messages"]:
        raise BacktalkError("Nothing by that person is stored in this channel.")
    return person


async def some(room: Room, search: str) -> list[Person]:
    """Those who match a search, or else those who spoke lately. An exact match leads, then the talkative."""
    check_allowed(room)
    chain, wanted = room.chain, fold(search.strip().lstrip("@"))
    if wanted:
        users = await contents.authors_like(chain, wanted)
    else:
        latest = await contents.excerpt(chain, set(await chain.numbers("words", START, RECENT_PAGES)))
        users = await contents.users(chain, list({record.author for record in latest.records} - {""}))
    exact = {user.id for user in users if wanted and wanted in (fold(user.name), fold(user.id.lstrip("@")))}
    users.sort(key=lambda user: (user.id not in exact, len(str(user)), user.id))
    found = await _counted(room, users[:MOST_COMPARED])
    found.sort(key=lambda person: (person["id"] not in exact, -person["messages"]))
    return [person for person in found if person["messages"]][:SHOWN]


async def _counted(room: Room, users: Sequence[User]) -> list[Person]:
    _, bags = await room.chain.bags("authors", [user.id.encode() for user in users], pages=0)
    return [
        Person(id=user.id, name=room.blocked.mask(str(user)), messages=bag.size)
        for user, bag in zip(users, bags, strict=True)
    ]
