"""The questions that the page may ask. None of them writes."""

from dataclasses import replace

from aiohttp import web

from backtalk.chain import contents
from backtalk.errors import BacktalkError
from backtalk.events import Channel
from backtalk.room import Room
from backtalk.store import Store
from backtalk_bots.web import graph, people
from backtalk_bots.web.directory import Directory, summary
from backtalk_bots.web.excerpts import Excerpts

TOP_WORDS = 15
LONGEST_PARAMETER = 300


class Api:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._directory = Directory(store)
        self._excerpts = Excerpts()

    def routes(self) -> list[web.RouteDef]:
        handlers = (self.channels, self.channel, self.words, self.sentence, self.people, self.graph)
        return [web.get(f"/{handler.__name__}", handler) for handler in handlers]

    async def channels(self, request: web.Request) -> web.Response:
        page = _given(request, "page") or "1"
        if not page.isdecimal():
            raise BacktalkError("A page is a whole number.")
        return web.json_response(await self._directory.page(_given(request, "search"), int(page)))

    async def channel(self, request: web.Request) -> web.Response:
        return web.json_response(await summary(await self._room(request)))

    async def words(self, request: web.Request) -> web.Response:
        room = await self._room(request)
        if not (author := _given(request, "author")):
            return web.json_response({"top": await room.top_words(TOP_WORDS)})
        person = await people.one(room, author)
        theirs = await self._excerpts.by_author(room.chain, author)
        top = contents.commonest(theirs.counts(), TOP_WORDS, room.blocked)
        return web.json_response({"top": top, "person": person, "counted": len(theirs.records)})

    async def sentence(self, request: web.Request) -> web.Response:
        room = await self._room(request)
        if author := _given(request, "author"):
            people.check_allowed(room)
        speaker = replace(room.operators_speaker, by_author=self._excerpts.by_author)
        return web.json_response({"text": await speaker.say(_given(request, "seed"), author or None)})

    async def people(self, request: web.Request) -> web.Response:
        return web.json_response(await people.some(await self._room(request), _given(request, "search")))

    async def graph(self, request: web.Request) -> web.Response:
        return web.json_response(await graph.around(await self._room(request), _given(request, "word")))

    async def _room(self, request: web.Request) -> Room:
        room = await self._store.room(Channel.named(_given(request, "channel")))
        if not room.id:
            raise BacktalkError("There is no such channel in this store.")
        return room


def _given(request: web.Request, name: str) -> str:
    value = request.query.get(name, "")
    if len(value) > LONGEST_PARAMETER:
        raise BacktalkError(f"The {name} can have {LONGEST_PARAMETER} characters at most.")
    return value
