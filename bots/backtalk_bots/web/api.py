"""The questions that the page may ask. None of them writes."""

from collections.abc import Awaitable
from dataclasses import replace
from typing import TypeVar

from aiohttp import web
from pydantic import BaseModel, ValidationError

from backtalk.chain import contents
from backtalk.errors import BacktalkError, NothingToSayError
from backtalk.events import Channel
from backtalk.room import Room
from backtalk.speech.sentence import Sentence
from backtalk.store import Store
from backtalk.text.cleaning import LONGEST_MESSAGE
from backtalk_bots.web import graph, people, seeds, sentences
from backtalk_bots.web.directory import Directory, name_of, summary
from backtalk_bots.web.excerpts import Excerpts
from backtalk_bots.web.phrases import with_emoji_ids
from backtalk_bots.web.search import Search

TOP_WORDS = 15
LONGEST_PARAMETER = 300

Body = TypeVar("Body", bound=BaseModel)


class Prompt(BaseModel):
    text: str


class Api:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._directory = Directory(store)
        self._excerpts = Excerpts()

    def routes(self) -> list[web.RouteDef]:
        got = (self.channels, self.channel, self.words, self.sentence, self.graph)
        posted = (self.people, self.answer, self.review)  # These carry what is too private or long for a URL.
        return [
            *(web.get(f"/{handler.__name__}", handler) for handler in got),
            *(web.post(f"/{handler.__name__}", handler) for handler in posted),
        ]

    async def channels(self, request: web.Request) -> web.Response:
        page = _given(request, "page") or "1"
        if not page.isdecimal():
            raise BacktalkError("A page is a whole number.")
        return web.json_response(await self._directory.page(Search(_given(request, "search")), int(page)))

    async def channel(self, request: web.Request) -> web.Response:
        return web.json_response(await summary(await self._room(request)))

    async def words(self, request: web.Request) -> web.Response:
        room = await self._room(request)
        if not (author := _given(request, "author")):
            return web.json_response({"top": await room.top_words(TOP_WORDS)})
        person = await people.one(room, author)
        theirs = await self._excerpts.by_author(room, author)
        top = contents.commonest(theirs.counts(), TOP_WORDS, room.blocked)
        return web.json_response({"top": top, "person": person, "counted": len(theirs.records)})

    async def sentence(self, request: web.Request) -> web.Response:
        room = await self._room(request)
        sources = {source.chain.room_id: source for source in room.sources}
        speaker = replace(
            room.operators_speaker,
            by_author=lambda chain, author: self._excerpts.by_author(sources[chain.room_id], author),
        )
        typed = _given(request, "seed")
        seed = await _as_learned(room, typed)
        sentence = await _said(room, speaker.say(seed, _given(request, "author") or None))
        pieces, is_exact = seeds.marked(sentence.text, seed)
        note = f"“{typed}” was not found as typed, so the nearest words are used and marked.{_origin(room)}"
        return web.json_response(
            {**sentence.model_dump(), "pieces": pieces, "note": "" if is_exact else note}
        )

    async def answer(self, request: web.Request) -> web.Response:
        room, prompt = await self._room(request), await _posted(request, Prompt)
        if len(prompt.text) > LONGEST_MESSAGE:
            raise BacktalkError(f"A message can have {LONGEST_MESSAGE:,} characters at most.")
        speaker = room.operators_speaker
        sentence = await _said(room, speaker.answer(await _as_learned(room, prompt.text)))
        return web.json_response(sentence.model_dump())

    async def review(self, request: web.Request) -> web.Response:
        room, on_page = await self._room(request), await _posted(request, sentences.OnPage)
        return web.json_response(await sentences.review(room, on_page))

    async def people(self, request: web.Request) -> web.Response:
        room, wanted = await self._room(request), await _posted(request, people.Wanted)
        return web.json_response(await people.some(room, wanted))

    async def graph(self, request: web.Request) -> web.Response:
        return web.json_response(await graph.around(await self._room(request), _given(request, "word")))

    async def _room(self, request: web.Request) -> Room:
        room = await self._store.room(Channel.named(_given(request, "channel")))
        if not room.id:
            raise BacktalkError("There is no such channel in this store.")
        if _given(request, "author"):
            people.check_allowed(room)
        return room


async def _said(room: Room, saying: Awaitable[Sentence]) -> sentences.Shown:
    try:
        return await sentences.described(room, saying)
    except NothingToSayError as refusal:
        raise NothingToSayError(f"{refusal}{_origin(room)}") from None


async def _as_learned(room: Room, text: str) -> str:
    for source in room.sources:
        text = await with_emoji_ids(source.chain, text)
    return text


def _origin(room: Room) -> str:
    """What to add where a channel's sentences would seem to contradict its charts."""
    if not room.other_sources:
        return ""
    but = "" if room in room.sources else ", and not from this channel's own words"
    return f" Sentences come from {', '.join(map(name_of, room.sources))}{but}."


def _given(request: web.Request, name: str) -> str:
    value = request.query.get(name, "")
    if len(value) > LONGEST_PARAMETER:
        raise BacktalkError(f"The {name} can have {LONGEST_PARAMETER} characters at most.")
    return value


async def _posted(request: web.Request, model: type[Body]) -> Body:
    try:
        return model.model_validate_json(await request.read())
    except (ValidationError, web.HTTPRequestEntityTooLarge):
        raise BacktalkError("That request is malformed or too large.") from None
