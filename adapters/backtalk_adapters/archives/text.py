"""A file's bytes as a stream of text, with `\\n` for every kind of line end."""

import codecs
import re
from collections.abc import Callable, Generator, Iterator
from dataclasses import replace
from functools import cached_property
from io import BufferedReader, BytesIO, IncrementalNewlineDecoder
from itertools import chain

from backtalk_adapters.archives.archive import RECORD_LIMIT, BrokenLineError, UnknownFormatError
from backtalk_adapters.archives.sources import Source

DIRECTION_MARKS = dict.fromkeys(map(ord, "\u061c\u200e\u200f\u202a\u202b\u202c\u202d\u202e"))
"""For `str.translate` to remove. Phones put them around dates and numbers."""

# What Notepad and Excel write. Given more to choose from, detectors misread short files.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"]
_OPENING = 1 << 16
_WHOLE_LINE = re.compile(r"\s*+.+\n")


class Text:
    """It can be read once. Looking at its `head` or `opening` first uses nothing up."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.name = source.name
        self.encoding = ""
        """Empty for as long as the file has been plain ASCII, which reads the same in UTF-8 and the rest."""
        self._head = ""
        self._undecodable: BrokenLineError | None = None
        self._rest = self._decode()

    def head(self, enough: Callable[[str], object] = lambda head: False) -> str:
        """Its start, up to a record's length. It waits for no more input than is `enough`."""
        while len(self._head) <= RECORD_LIMIT and not enough(self._head):
            if (chunk := next(self._rest, None)) is None:
                break
            self._head += chunk
        return self._head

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
            head = self._head.encode("utf-8-sig")
            return Text(replace(self.source, open=lambda: BufferedReader(BytesIO(head))))
        return Text(replace(self.source))

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each line with its number."""
        for first, lines in self.blocks():
            yield from enumerate(lines, first)

    def chunks(self, *, lenient: bool = False) -> Iterator[str]:
        """If `lenient`, bytes that the file's encoding does not allow come as U+FFFD, and do not stop it."""
        for chunk in chain([self._head], self._rest):
            if self._undecodable and not lenient:
                raise self._undecodable
            yield chunk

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

    def not_text(self) -> UnknownFormatError:
        return UnknownFormatError(f"{self.name} is not a text file, or is UTF-16 without a byte order mark.")

    def _decode(self) -> Generator[str, None, None]:
        decoder = codecs.getincrementaldecoder("ascii")()
        newlines = IncrementalNewlineDecoder(None, translate=True)
        line = 1
        for chunk in self._whole_characters():
            if not self.encoding and not chunk.isascii():
                self.encoding = _encoding_of(chunk)
                decoder = codecs.getincrementaldecoder(self.encoding)()
            state = decoder.getstate()
            try:
                text = decoder.decode(chunk, final=not chunk)
            except UnicodeDecodeError as error:
                if line == 1 and b"\0" in chunk:
                    raise self.not_text() from None
                line += error.object[: error.start].decode(self.encoding, "replace").count("\n")
                problem = f"is not valid {self.encoding.upper()}; save the file as UTF-8"
                self._undecodable = self._undecodable or BrokenLineError(self.name, line, problem)
                decoder.setstate(state)
                decoder.errors = "replace"
                text = decoder.decode(chunk, final=not chunk)
            text = newlines.decode(text, final=not chunk)
            line += text.count("\n")
            yield text

    def _whole_characters(self) -> Iterator[bytes]:
        """Chunks, and an empty one at the end. The one that decides the encoding is not cut short."""
        chunks = self.source.chunks()
        for chunk in chunks:
            if not self.encoding and chunk[-1] > 127:
                chunk += next(chunks, b"")
            yield chunk
        yield b""


def unescaped(said: str) -> str:
    """Twitter and Slack escape these three alone. `html.unescape` would also change the `&copy` of a link."""
    return said.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def _encoding_of(sample: bytes) -> str:
    import chardet

    return codecs.lookup(chardet.detect(sample, include_encodings=_ENCODINGS)["encoding"] or "utf-8").name
