"""`backtalk import`: deciding where each file goes, learning it in batches, and saying what happened."""

import asyncio
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from threading import Thread
from typing import TypeVar

from backtalk.errors import BacktalkError
from backtalk.events import Channel, Message
from backtalk.store.learning import Report
from backtalk.store.store import Store
from backtalk_adapters.archives.archive import Archive, Item, UnknownFormatError
from backtalk_adapters.archives.recognise import recognise
from backtalk_adapters.archives.sources import Source, find_sources
from backtalk_adapters.archives.text import Text

T = TypeVar("T")

DEFAULT_CHANNEL = "console:main"
STRETCH = 200_000
"""Characters between two moves of the progress bar, and the most that a live feed holds back."""


@dataclass
class Summary:
    learned: Counter[str] = field(default_factory=Counter)
    """By channel key."""
    skipped: Counter[str] = field(default_factory=Counter)
    """By reason."""
    left_out: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add(self, key: str, report: Report) -> None:
        self.learned[key] += report.learned
        self.skipped.update(report.skipped)

    def print(self, store: str) -> None:
        print(*self._lines(store), sep="\n", flush=True)

    def _lines(self, store: str) -> Iterator[str]:
        channels = (
            next(iter(self.learned)) if len(self.learned) == 1 else _count(len(self.learned), "channel")
        )
        yield f"Learned {_count(self.learned.total(), 'message')} into {channels}, in {store}."
        if len(self.learned) > 1:
            yield from (f"  {count:>9,}  {key}" for key, count in self.learned.items())
        if self.skipped:
            yield f"Skipped {self.skipped.total():,}:"
            yield from (f"  {count:>9,}  {reason}" for reason, count in self.skipped.most_common())
        if self.left_out:
            yield f"Left out {_count(len(self.left_out), 'file')}:"
            yield from (f"  {reason}" for reason in self.left_out[:5])
            if len(self.left_out) > 5:
                yield f"  And {len(self.left_out) - 5:,} more."
        yield from dict.fromkeys(filter(None, self.notes))


async def import_paths(store: Store, paths: list[Path], channel: str | None, merge: bool) -> None:
    """Learn files, folders or `-`. The summary is printed even if the import stops partway."""
    summary = Summary()
    sources, origins = await _in_background(lambda: _survey(paths, summary))
    if merge:
        channel = channel or DEFAULT_CHANNEL
    guard = _MergeGuard(None if merge else channel)
    for origin in origins:
        guard.admit(origin)
    try:
        with _progress(sources, summary) as show:
            for source in sources:
                text = Text(source)
                archive = await _in_background(partial(recognise, text))
                guard.admit(archive.channel)
                target = _target(archive, channel)
                summary.notes.append(archive.caveat)
                await _learn(store, target, archive, source.size is None, summary, show)
                if text.encoding == "cp1252":
                    summary.notes.append(f"{source.name} is not UTF-8, and was read as Windows-1252.")
    except BaseException:
        if summary.learned.total():
            summary.print(store.name)
        raise
    summary.print(store.name)


def _survey(paths: list[Path], summary: Summary) -> tuple[list[Source], list[Channel | None]]:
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
class _MergeGuard:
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


def _target(archive: Archive, key: str | None) -> Channel:
    origin = archive.channel
    if origin and key in (None, origin.key):
        return origin
    return Channel(key=key or DEFAULT_CHANNEL, thread=origin.thread if origin else "")


async def _learn(
    store: Store,
    channel: Channel,
    archive: Archive,
    live: bool,
    summary: Summary,
    show: Callable[[int], None],
) -> None:
    room, report = await store.room(channel), Report()
    feed = _Feed(archive.read(channel), summary.skipped, lambda: show(report.learned))
    try:
        while not feed.ended:
            messages = await _in_background(lambda: list(feed.take(live))) if live else feed.take(live)
            if channel != archive.channel:
                await room.expect_foreign()
            await room.learn(messages, archive=True, report=report)
            feed.show()
    finally:
        summary.add(channel.key, report)
        if room.lost is not None:
            summary.notes.append(
                f"The bot was removed from {channel.key}: invite it back, or all of this goes."
            )
    if feed.failure:
        raise feed.failure


@dataclass
class _Feed:
    """A reader's messages. A broken line ends it quietly, so that what came before is still learned."""

    items: Iterator[Item]
    skipped: Counter[str]
    show: Callable[[], None]
    ended: bool = False
    failure: BacktalkError | None = None

    def take(self, live: bool) -> Iterator[Message]:
        """All of a file, or what has arrived of a live feed."""
        characters = 0
        try:
            for item in self.items:
                if type(item) is Message:
                    yield item
                    characters += len(item.text) + 1
                elif item:
                    self.skipped[str(item)] += 1
                if characters >= STRETCH or (live and characters and item is None):
                    if live:
                        return
                    characters = 0
                    self.show()
        except BacktalkError as error:
            self.failure = error
        self.ended = True


async def _in_background(work: Callable[[], T]) -> T:
    """Like `asyncio.to_thread`, but Ctrl-C does not have to wait for a silent pipe."""
    outcome: Future[T] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(outcome)


@contextmanager
def _progress(sources: list[Source], summary: Summary) -> Iterator[Callable[[int], None]]:
    """A bar on a terminal, unless someone is typing the input there. It gives the function that moves it."""
    endless = any(source.size is None for source in sources)
    if not sys.stderr.isatty() or (endless and sys.stdin.isatty()):
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(
            "Importing", total=None if endless else sum(source.size or 0 for source in sources)
        )
        yield lambda lately: bar.update(
            task,
            completed=sum(source.position for source in sources),
            description=f"Learned {summary.learned.total() + lately:,}",
        )


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
