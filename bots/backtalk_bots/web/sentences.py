"""The sentences on a page: whether each may stay, and the messages that it came from.

The page hands back what it was given, so the server remembers nothing.
"""

from collections.abc import Awaitable, Mapping, Sequence
from hashlib import blake2b
from typing import Annotated

from pydantic import BaseModel, Field

from backtalk.events import Message
from backtalk.privacy.tracing import still_held
from backtalk.room import Room
from backtalk.speech.sentence import Sentence, Source
from backtalk_bots.web import people
from backtalk_bots.web.masking import Masking


class Shown(BaseModel):
    text: Annotated[str, Field(max_length=20_000)]
    sources: Annotated[list[Source], Field(max_length=1_000)]
    digest: Annotated[str, Field(max_length=100)]
    picked: bool = False


class OnPage(BaseModel):
    sentences: Annotated[list[Shown], Field(max_length=30)]


async def described(room: Room, saying: Awaitable[Sentence]) -> Shown:
    wiped = {one.channel.key: one.wiped for one in room.sources}  # First, in case of a wipe meanwhile.
    sentence = await saying
    digest = _digest(wiped, await _held(room, sentence.sources))
    return Shown(text=sentence, sources=list(sentence.sources), digest=digest)


async def review(room: Room, on_page: OnPage) -> list[list[dict[str, object]] | None]:
    """None for each sentence that must go. For the others a list, which holds a picked one's messages."""
    speaker = room.operators_speaker
    masking = Masking(speaker.blocked, speaker.links)
    return [await _reviewed(room, sentence, masking) for sentence in on_page.sentences]


async def _reviewed(room: Room, sentence: Shown, masking: Masking) -> list[dict[str, object]] | None:
    held = await _held(room, sentence.sources)
    wiped = {one.channel.key: one.wiped for one in room.sources}
    if not (all(held) and _digest(wiped, held) == sentence.digest and masking.allows(sentence.text)):
        return None

    def quoted(message: Message) -> dict[str, object]:
        used = [source.span for source in sentence.sources if source.id == message.id]
        named = message.author.id and people.are_shown(room)
        return {
            "pieces": masking.pieces(message.text, used),
            "author": people.described(message.author, masking.blocked) if named else None,
        }

    return list(map(quoted, filter(None, held))) if sentence.picked else []


async def _held(room: Room, sources: Sequence[Source]) -> list[Message | None]:
    return await still_held(
        [one.entry for one in room.sources], {source.id: source.version for source in sources}
    )


def _digest(wiped: Mapping[str, float], messages: Sequence[Message | None]) -> str:
    """An id and a time are not enough: a message that has left can be imported again with other text."""
    texts = [message and (wiped.get(message.channel.key), message.text) for message in messages]
    return blake2b(ascii(texts).encode(), digest_size=16).hexdigest()
