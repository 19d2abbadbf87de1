"""Posts, profiles and preferences, as AT Protocol's lexicons define them. Anyone can publish a misfit."""

import re
from collections.abc import Iterable
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from backtalk_adapters.markup.names import plain_name

POST = "app.bsky.feed.post"
PROFILE = "app.bsky.actor.profile"
AI_PREFERENCE = "community.lexicon.preference.ai"

DID = r"did:[a-z]{1,20}:[A-Za-z0-9._:%-]{0,300}[A-Za-z0-9._-]"
HANDLE = r"(?:[A-Za-z0-9-]{1,63}\.){1,8}[A-Za-z][A-Za-z0-9-]{0,62}"

ADULT = frozenset({"porn", "sexual", "sexual-figurative", "nudity", "graphic-media", "gore"})
HIDDEN = frozenset({"!no-unauthenticated", "!hide", "!takedown", "!suspend"})
"""Not to be shown to a reader who is logged out."""
BOT = "bot"
UNWANTED_AUTHOR = HIDDEN | {BOT}

MENTION = re.compile(rf"(?<![\w/.@-])@({HANDLE})", re.ASCII)
SHORTENED_LINK = re.compile(r"\S+\.\S+")
WEB_ADDRESS = re.compile(r"https?://\S{1,1000}")


class Wire(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, defer_build=True, hide_input_in_errors=True)

    @classmethod
    def read(cls, data: object) -> Self | None:
        try:
            return cls.model_validate(data)
        except ValidationError:
            return None


class Label(Wire):
    val: str
    neg: bool = False


def applied(labels: Iterable[Label]) -> set[str]:
    return {label.val for label in labels if not label.neg}


class SelfLabels(Wire):
    values: tuple[Label, ...] = ()


class Labelled(Wire):
    """A post's or a profile's record."""

    labels: SelfLabels | None = None

    def has_label(self, among: frozenset[str]) -> bool:
        return self.labels is not None and not among.isdisjoint(applied(self.labels.values))


def is_objection(preference: object) -> bool:
    """Whether an AI preference denies training on its author's posts, or making new text from them."""
    match preference:
        case {"scope": {"entity": _}}:  # It is about somebody else's service.
            return False
        case {"scope": {"collection": collection}} if collection != POST:
            return False
        case {"preferences": {"training": {"allow": False}} | {"syntheticContent": {"allow": False}}}:
            return True
    return False


class ByteSlice(Wire):
    byte_start: int
    byte_end: int


class Feature(Wire):
    uri: str = ""
    """Only a link has one."""


class Facet(Wire):
    index: ByteSlice
    features: tuple[Feature, ...]


class Post(Labelled):
    text: str = Field(max_length=3_000)
    langs: tuple[str, ...] | None = None
    facets: tuple[Facet, ...] | None = None

    @property
    def is_fit(self) -> bool:
        return not self.has_label(ADULT | HIDDEN)

    def is_in(self, language: str) -> bool:
        """`pt` covers `pt-BR`."""
        return any(f"{code.lower()}-".startswith(f"{language}-") for code in self.langs or ())

    @property
    def plain_text(self) -> str:
        """With links whole and mentions as bare names. Hashtags stay as they are."""
        return MENTION.sub(lambda found: plain_name(found[1].partition(".")[0]), self._with_whole_links())

    def _with_whole_links(self) -> str:
        links = sorted(
            (facet.index.byte_start, facet.index.byte_end, feature.uri)
            for facet in self.facets or ()
            for feature in facet.features
            if feature.uri
        )
        encoded, text, done = self.text.encode(), "", 0
        for start, end, address in links:
            if done <= start < end and _is_boundary(encoded, start) and _is_boundary(encoded, end):
                text += encoded[done:start].decode() + _link(encoded[start:end].decode(), address)
                text += " " * encoded[end:].decode()[:1].isalnum()
                done = end
        return text + encoded[done:].decode()


def _link(label: str, address: str) -> str:
    """Apps cut an address short to show it. Any other label is the author's own words."""
    if not SHORTENED_LINK.fullmatch(label):
        return label
    return address if WEB_ADDRESS.fullmatch(address) else ""


def _is_boundary(encoded: bytes, place: int) -> bool:
    return place == len(encoded) or (place < len(encoded) and encoded[place] & 0xC0 != 0x80)
