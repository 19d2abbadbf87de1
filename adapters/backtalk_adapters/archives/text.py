"""A file's bytes as a stream of text, with `\\n` for every kind of line end."""

import codecs
import re
from collections.abc import Callable, Generator, Iterator
from dataclasses import replace
from functools import cached_property
from io import BufferedReader, BytesIO, IncrementalNewlineDecoder
from itertools import chain, islice
from typing import cast

from backtalk_adapters.archives.archive import RECORD_LIMIT, BrokenLineError
from backtalk_adapters.archives.sources import Source

DIRECTION_MARKS = dict.fromkeys(map(ord, "\u061c\u200e\u200f\u202a\u202b\u202c\u202d\u202e"))
"""For `str.translate` to remove. Phones put them around dates and numbers."""

# What Notepad and Excel write. Given more to choose from, detectors misread short files.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"]
_SAMPLE = re.compile(
    rb"\A(\xef\xbb\xbf|\xff\xfe(?:\0\0)?|(?:\0\0)?\xfe\xff)(?s:.*)|([\x80-\xff][^\r\n]{0,200})[^\r\n]*"
)
"""What shows an encoding: a byte order mark, or else a line from where it stops being ASCII."""
_SAMPLES = 9
_OPENING = 1 << 16
_WHOLE_LINE = re.compile(r"\s*+.+\n")
_INVALID = "\ud800"
"""Stands for bytes that the encoding does not allow. No valid text decodes to it."""

codecs.register_error("backtalk.mark", lambda error: (_INVALID, cast(UnicodeDecodeError, error).end))


class Text:
    """It can be read once. Looking at its `head` or `opening` first uses nothing up."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.name = source.name
        self.encoding = ""
        """Empty for as long as the file has been plain ASCII, which reads the same in UTF-8 and the rest."""
        self._head = ""
        self._rest = self._decode()

    def head(self, enough: Callable[[str], object] = lambda head: False) -> str:
        """Its start, up to a record's length. It waits for no more input than is `enough`."""
        while len(self._head) <= RECORD_LIMIT and not enough(self._head):
            if (chunk := next(self._rest, None)) is None:
                break
            self._head += chunk
        return self._head.replace(_INVALID, "\ufffd")

    @cached_property
    def opening(self) -> str:
        """Enough to tell its format by. Of a pipe it waits only for a first line: more may never come."""
        piped = self.source.size is None
        head = self.head(lambda head: _WHOLE_LINE.match(head) and (piped or len(head) >= _OPENING))
        return head.lstrip()[:_OPENING]

    @cached_property
    def first_lines(self) -> list[str]:
        """Those of the opening that are not blank."""
        return list(filter(None, map(str.strip, self.opening.split("\n"))))[:200]

    def again(self) -> "Text":
        """The same text from its start, for looking ahead. Of a pipe, only the head can be had again."""
        if self.source.size is None:
            head = self._head.encode("utf-8-sig", "replace")
            return Text(replace(self.source, open=lambda: BufferedReader(BytesIO(head))))
        return Text(replace(self.source))

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each line with its number."""
        for first, lines in self.blocks():
            yield from enumerate(lines, first)

    def chunks(self, *, lenient: bool = False) -> Iterator[str]:
        """Its text, up to any bytes that its encoding does not allow. If `lenient`, those come as U+FFFD."""
        line = 1
        for chunk in chain([self._head], self._rest):
            valid, invalid, _ = (chunk.replace(_INVALID, "\ufffd") if lenient else chunk).partition(_INVALID)
            yield valid
            line += valid.count("\n")
            if invalid:
                encoding = self.encoding.upper().removesuffix("-SIG")
                raise BrokenLineError(self.name, line, f"is not valid {encoding}; save the file as UTF-8")

    def blocks(self, limit: int = RECORD_LIMIT, *, lenient: bool = False) -> Iterator[tuple[int, list[str]]]:
        """Whole lines, as many at a time as have arrived, with the number of the first."""
        number, length = 1, 0
        unfinished: list[str] = []
        for chunk in self.chunks(lenient=lenient):
            *lines, rest = chunk.split("\n")
            if length + len(lines[0] if lines else rest) > limit:
                raise BrokenLineError(self.name, number, f"is over the limit of {limit:,} characters")
            if lines:
                lines[0] = "".join([*unfinished, lines[0]])
                yield number, lines
                number, unfinished, length = number + len(lines), [], 0
            unfinished.append(rest)
            length += len(rest)
        if length:
            yield number, ["".join(unfinished)]

    def close(self) -> None:
        self._rest.close()

    def _decode(self) -> Generator[str, None, None]:
        newlines = IncrementalNewlineDecoder(None, translate=True)
        chunks = self.source.chunks()
        for chunk in chunks:
            if chunk.isascii():
                yield newlines.decode(chunk.decode())
                continue
            if chunk[-1] > 127:  # Half a character would mislead the detector.
                chunk += next(chunks, b"")
            self.encoding = _encoding_of(chunk)
            rest = codecs.iterdecode(chain([chunk], chunks), self.encoding, "backtalk.mark")
            yield from map(newlines.decode, rest)
        yield newlines.decode("", final=True)


def unescaped(said: str) -> str:
    """Twitter and Slack escape these three alone. `html.unescape` would also change the `&copy` of a link."""
    return said.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def _encoding_of(chunk: bytes) -> str:
    """The encoding of most of its first lines. Shown them together, chardet lets one bad byte decide."""
    import chardet

    samples = (sample[1] or sample[2] for sample in islice(_SAMPLE.finditer(chunk), _SAMPLES))
    names = (chardet.detect(sample, include_encodings=_ENCODINGS)["encoding"] for sample in samples)
    return max(_ENCODINGS, key=[codecs.lookup(name).name for name in names if name].count)
