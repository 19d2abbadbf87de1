"""Subtitles in SRT or WebVTT. A sentence that is spread over several lines or cues becomes one message."""

import html
import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from backtalk.events import Channel, Message, User
from backtalk_adapters.archives.archive import Archive, Item
from backtalk_adapters.archives.identity import RunningIds, Senders
from backtalk_adapters.archives.text import Text
from backtalk_adapters.archives.wrapping import ends_sentence, joined
from backtalk_adapters.markup.names import without_phone_numbers

_OFFSET = r"((?:\d{1,3}:)?\d\d?:\d\d?)(?:[,.]\d+)?"
_TIMING = re.compile(rf"{_OFFSET} *--> *{_OFFSET}")
_WORD_TIMING = re.compile(rf"<{_OFFSET}>")
_VOICE = re.compile(r"<v(?:\.[^\s<>]*)?\s+([^<>]+)>")
_TAG = re.compile(r"<rt>[^<]*|</?\w[^<>]*>|\{[^{}]*\}")
_SOUND = re.compile(r"\[[^\[\]]*\]|\([^()]*\)|[♪♫]")
_NEW_SPEAKER = re.compile(r"(?:[-–—]|>>)++\s*|(?=[A-Z][A-Z .'-]{1,30}:(?:\s|$))")
_LABEL = re.compile(r"^([A-Z][A-Z .'-]{1,30}):(?:\s+|$)")
_LONGEST_PAUSE = 5
_LONGEST_SENTENCE = 500
_ON_SCREEN = 4
"""The most lines that rolling captions show at once."""


class _Line(NamedTuple):
    text: str
    pause: int | None
    """The seconds since the cue before, if it opens a cue."""


def recognises(text: Text) -> bool:
    return text.opening.startswith("WEBVTT") or any(map(_TIMING.match, text.first_lines[:5]))


def archives(text: Text) -> Iterator[Archive]:
    yield Archive(lambda channel: _read(text, channel), caveat="Subtitles have no dates.")


def _read(text: Text, channel: Channel) -> Iterator[Item]:
    ids, senders = RunningIds(), Senders("subtitles")
    for speaker, said in _sentences(text):
        id = ids.next(without_phone_numbers(said))
        yield Message(
            channel=channel, id=id, author=senders.of(speaker, id) if speaker else User(id=""), text=said
        )


def _sentences(text: Text) -> Iterator[tuple[str, str]]:
    """Each with its speaker's name, where it is given."""
    # Machine-made captions have few full stops to go by.
    ends = sum(ends_sentence(_TAG.sub("", line)) for line in text.first_lines)
    punctuated = 3 * ends >= sum("-->" in line for line in text.first_lines)
    rolling, lines = _rolls(text.opening), _lines(row for _, row in text.lines())
    speaker = sentence = ""
    for line, pause in _without_repeats(lines) if rolling else lines:
        said = _spoken(line)
        voice, turn = _VOICE.search(line), _NEW_SPEAKER.match(said)
        label = _LABEL.match(said := said[turn.end() :] if turn else said)
        name = voice[1].strip() if voice else label[1] if label else ""
        said = said[label.end() :] if label else said
        trails_on = sentence.endswith(("...", "…")) and (said[:1].islower() or said.startswith(("...", "…")))
        over = (ends_sentence(sentence) and not trails_on) or len(sentence) > _LONGEST_SENTENCE
        runs_on = punctuated or sentence.endswith(",")
        apart = (pause or 0) > _LONGEST_PAUSE or (not runs_on and (rolling or pause is not None))
        if over or apart or turn or name not in ("", speaker) or not sentence:
            if sentence:
                yield speaker, sentence
            sentence, speaker = "", name or ("" if turn or pause is not None else speaker)
        if any(map(str.isalnum, said)):
            sentence = joined(sentence, said.lstrip(".… ")) if sentence else said
    if sentence:
        yield speaker, sentence


def _spoken(line: str) -> str:
    return " ".join(_SOUND.sub("", html.unescape(_TAG.sub("", line))).split())


def _rolls(opening: str) -> bool:
    """Whether the captions scroll, so that most cues of several lines open with a line of the cue before."""
    cues: list[list[str]] = []
    for line, pause in _lines(opening.split("\n")):
        if pause is not None:
            cues.append([])
        cues[-1].append(_TAG.sub("", line))
    repeats = [cue[0] in before for before, cue in pairwise(cues) if len(cue) > 1]
    return 2 * sum(repeats) > len(repeats) or bool(_WORD_TIMING.search(opening))


def _without_repeats(lines: Iterable[_Line]) -> Iterator[_Line]:
    """The lines that were not on the screen already."""
    before, shown = list[str](), deque[str](maxlen=_ON_SCREEN)
    for line in lines:
        if line.pause is not None:
            before = list(shown)
            shown.clear()
        shown.append(said := _spoken(line.text))
        if said not in before:
            yield line


def _lines(rows: Iterable[str]) -> Iterator[_Line]:
    """The lines of each cue, without numbers, notes and styles."""
    in_cue, ended, pause, held = False, 0, None, None
    for row in rows:
        timing = _TIMING.match(line := row.strip())
        # Where the blank line is missing, a cue's number is known only by the timing after it.
        if held and not (timing and held.text.isdecimal()):
            yield held
        held = None
        if timing:
            in_cue, pause, ended = True, _seconds(timing[1]) - ended, _seconds(timing[2])
        elif in_cue and line:
            held, pause = _Line(line, pause), None
        elif pause is None:
            in_cue = False
    if held:
        yield held


def _seconds(offset: str) -> int:
    return sum(int(part) * unit for part, unit in zip(offset.split(":")[::-1], (1, 60, 3600), strict=False))
