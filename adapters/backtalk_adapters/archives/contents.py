"""What a path holds: the files that are history, and why each of the others is left out."""

import re
from collections import defaultdict
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path, PurePath

from backtalk.errors import BacktalkError
from backtalk.events import Channel
from backtalk_adapters.archives.archive import UnknownFormatError, WrongExportError
from backtalk_adapters.archives.recognise import recognise
from backtalk_adapters.archives.sources import Source, find_sources
from backtalk_adapters.archives.text import Text

_ABOUT = re.compile(r"(read[ _-]?me|licen[cs]e|copying|contributing|changelog)\b", re.IGNORECASE)
_DOWNLOADED = re.compile("-([0-9A-F]{5}|[0-9a-f]{16})$")
"""How DiscordChatExporter ends the name of each attachment that it saves."""
_DISCORD = ("discord_csv", "discord_json")


@dataclass
class Contents:
    sources: list[Source] = field(default_factory=list)
    origins: list[Channel] = field(default_factory=list)
    """The channels that they say they were exported from."""
    left_out: list[str] = field(default_factory=list)


@dataclass
class _File:
    source: Source
    format: str = ""
    origins: list[Channel] = field(default_factory=list)
    problem: BacktalkError | None = None


def contents_of(path: Path) -> Contents:
    """Look at the start of every file, so that a mistake is found before anything is learned."""
    files = [_inspect(source) for source in find_sources(path)]
    neighbours, contents = _Neighbours(files, path), Contents()
    for file in files:
        if not file.source.named and (reason := neighbours.reason_to_leave(file)):
            contents.left_out.append(f"{file.source.name} {reason}; name it to import it.")
        elif not file.source.named and isinstance(file.problem, UnknownFormatError):
            contents.left_out.append(str(file.problem))
        elif file.problem:
            raise file.problem
        else:
            contents.sources.append(file.source)
            contents.origins += file.origins
    if not contents.sources:
        near_misses = [file for file in files if isinstance(file.problem, WrongExportError)]
        largest = max(near_misses, key=lambda file: file.source.size or 0, default=None)
        advice = f" {largest.problem}" if largest else ""
        raise BacktalkError(f"{path} holds no chat history in a format that Backtalk knows.{advice}")
    return contents


def _inspect(source: Source) -> _File:
    file = _File(source)
    try:
        if source.size is not None:
            source.probe()
            with closing(Text(source)) as text:
                reader = recognise(text)
                file.format = reader.__name__.rpartition(".")[2]
                file.origins = [archive.channel for archive in reader.archives(text) if archive.channel]
    except BacktalkError as problem:
        file.problem = problem.with_traceback(None)  # Its frames would keep the file's head in memory.
    source.position = 0
    return file


class _Neighbours:
    """Tells from the exports around a file that it only came along with them."""

    def __init__(self, files: list[_File], top: Path) -> None:
        folders: defaultdict[str, set[PurePath]] = defaultdict(set)
        for file in files:
            folders[file.format].add(file.source.path.parent)
        self._discord = set[PurePath]().union(*(folders[format] for format in _DISCORD))
        self._whatsapp = folders["whatsapp"]
        self._depth = len(top.parts)
        self._has_irc_channels = any(file.format == "irc" and self._names_channel(file) for file in files)

    def reason_to_leave(self, file: _File) -> str:
        path = file.source.path
        if file.format == "plain" and _ABOUT.match(path.name):
            return "is about the other files"
        if file.format == "irc" and self._has_irc_channels and not self._names_channel(file):
            return "names no #channel as the other logs do, so it may be private"
        downloaded = self._discord and file.format not in _DISCORD and _DOWNLOADED.search(path.stem)
        enclosed = not (
            self._discord.isdisjoint(path.parents[1:]) and self._whatsapp.isdisjoint(path.parents)
        )
        return "may be an attachment" if downloaded or (enclosed and file.format == "plain") else ""

    def _names_channel(self, file: _File) -> bool:
        return any("#" in part for part in file.source.path.parts[self._depth :])
