"""Which files an import reads, and which channel each goes to."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from backtalk.errors import BacktalkError
from backtalk.events import Channel
from backtalk_adapters.archives.archive import Archive, UnknownFormatError
from backtalk_adapters.archives.recognise import recognise
from backtalk_adapters.archives.sources import Source, find_sources
from backtalk_adapters.archives.text import Text
from backtalk_bots.importing.summary import Summary

DEFAULT_CHANNEL = "console:main"


def survey(paths: list[Path], summary: Summary) -> tuple[list[Source], list[Channel | None]]:
    """Look at the start of every file, so that a mistake is found before anything is learned."""
    sources: list[Source] = []
    origins = []
    for path in paths:
        found = len(sources)
        for source in find_sources(path):
            try:
                if source.size is not None:
                    source.probe()
                    with closing(Text(source)) as text:
                        origins.append(recognise(text).channel)
                    source.position = 0
                sources.append(source)
            except UnknownFormatError as unknown:
                if source.named:
                    raise
                summary.left_out.append(str(unknown))
        if len(sources) == found:
            raise BacktalkError(f"{path} holds no chat history in a format that Backtalk knows.")
    return sources, origins


@dataclass
class MergeGuard:
    """Keeps exports of different channels from going into the same one by accident."""

    into: str | None
    first: str = ""

    def admit(self, origin: Channel | None) -> None:
        if self.into and origin:
            self.first = self.first or origin.key
            if origin.key != self.first:
                raise BacktalkError(
                    f"These exports are of several channels, among them {self.first} and {origin.key}: "
                    f"add --merge to mix them in {self.into}, or leave out --channel to keep them apart."
                )


def destination(archive: Archive, key: str | None) -> Channel:
    origin = archive.channel
    if origin and key in (None, origin.key):
        return origin
    return Channel(key=key or DEFAULT_CHANNEL, thread=origin.thread if origin else "")
