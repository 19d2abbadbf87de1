"""A file's bytes as a stream of text, with `\\n` for every kind of line end."""

import codecs
from collections.abc import Callable, Generator, Iterator
from io import IncrementalNewlineDecoder

from backtalk_adapters.archives.archive import RECORD_LIMIT, BrokenLineError, UnknownFormatError
from backtalk_adapters.archives.sources import Source

# What Notepad and Excel write. Given more to choose from, detectors misread short files.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"]


class Text:
    """It can be read once. Looking at its `head` uses nothing up."""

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
        return self._head

    def chunks(self) -> Iterator[str]:
        yield self._head
        yield from self._rest

    def blocks(self, limit: int = RECORD_LIMIT) -> Iterator[tuple[int, list[str]]]:
        """Whole lines, as many at a time as have arrived, with the number of the first."""
        number, length = 1, 0
        unfinished: list[str] = []
        for chunk in self.chunks():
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
            try:
                text = newlines.decode(decoder.decode(chunk, final=not chunk), final=not chunk)
            except UnicodeDecodeError as error:
                if line == 1 and b"\0" in chunk:
                    raise self.not_text() from None
                line += error.object[: error.start].decode(self.encoding, "replace").count("\n")
                problem = f"is not valid {self.encoding.upper()}; save the file as UTF-8"
                raise BrokenLineError(self.name, line, problem) from None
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


def _encoding_of(sample: bytes) -> str:
    import chardet

    return codecs.lookup(chardet.detect(sample, include_encodings=_ENCODINGS)["encoding"] or "utf-8").name
