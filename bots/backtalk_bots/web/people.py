"""A channel's authors, where its moderators let people be singled out."""

from collections.abc import Sequence
from heapq import nsmallest
from typing import Annotated

from pydantic import BaseModel, Field

from backtalk.chain import contents
from backtalk.chain.indexes import START
from backtalk.errors import BacktalkError
from backtalk.events import User
from backtalk.room import Room
from backtalk.text.wordlist import WordList
from backtalk_bots.web.search import Search, searchable

SHOWN = 24
RECENT_PAGES = 8
"""Pages of sentences whose authors are offered before anything is typed: about a thousand sentences."""
MOST_COMPARED = 1_200


class Wanted(BaseModel):
    search: Annotated[str, Field(max_length=300)] = ""
    listed: Annotated[list[str], Field(max_length=SHOWN)] = []
    """The ids on the page. They stay until they are outdone, or a busy channel's list would never rest."""


def are_shown(room: Room) -> bool:
    # With `self`, people may imitate only themselves, and whoever holds the token is nobody's self.
    return room.mimic == "all"


def check_allowed(room: Room) -> None:
    if not are_shown(room):
        raise BacktalkError(f"Moderators have set mimic to {room.mimic}, so people are not shown here.")


def described(user: User, blocked: WordList) -> dict[str, object]:
    """The label is the id, where that says more than the name."""
    label = "" if user.id == str(user) else blocked.mask(user.id)
    return {"name": blocked.mask(str(user)), "label": label}


async def one(room: Room, author: str) -> dict[str, object]:
    if not (found := await _ranked(room, {author: 0})):
        raise BacktalkError("Nothing by that person is stored in this channel.")
    return found[0]


async def some(room: Room, wanted: Wanted) -> dict[str, object]:
    """Those who match a search, or else those who spoke lately, and how many they are."""
    check_allowed(room)
    chain, search = room.chain, Search(wanted.search)
    if search.typed:
        distances = {
            id: search.distance(id, name)
            async for id, name in contents.every_author(chain)
            if search.finds(searchable(f"{id} {name}"))
        }
    else:
        latest = await chain.fetch(set(await chain.numbers("words", START, RECENT_PAGES)))
        distances = dict.fromkeys({record.author for _, record in latest}.union(wanted.listed) - {""}, 0)
    return {"people": await _ranked(room, distances, wanted.listed), "found": len(distances)}


async def _ranked(
    room: Room, distances: dict[str, int], listed: Sequence[str] = ()
) -> list[dict[str, object]]:
    """The closest matches lead, and then the talkative."""
    ids = nsmallest(MOST_COMPARED, distances, key=lambda id: (distances[id], id not in listed, len(id), id))
    _, bags = await room.chain.bags("authors", [id.encode() for id in ids], pages=0)
    messages = {id: bag.size for id, bag in zip(ids, bags, strict=True) if bag.size}
    best = nsmallest(SHOWN, messages, key=lambda id: (distances[id], -messages[id]))
    return [
        {"id": user.id, **described(user, room.blocked), "messages": messages[user.id]}
        for user in await contents.users(room.chain, best)
    ]
