"""`backtalk import`: learning files, folders and live feeds."""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from functools import partial
from itertools import chain
from pathlib import Path

from backtalk.errors import StoreUnavailableError
from backtalk.events import Channel
from backtalk.learning.batch import Report
from backtalk.store import Store
from backtalk_adapters.archives.archive import Archive, Skipped
from backtalk_adapters.archives.contents import contents_of
from backtalk_adapters.archives.recognise import recognise
from backtalk_adapters.archives.text import Text
from backtalk_bots.importing.feed import Feed, in_background
from backtalk_bots.importing.routing import DEFAULT_CHANNEL, MergeGuard, destination
from backtalk_bots.importing.summary import Summary, progress


async def import_paths(
    store: Store, paths: list[Path], channel: str | None, merge: bool, pool: Executor | None = None
) -> None:
    """Learn files, folders or `-`. The summary is printed even if the import stops partway."""
    channel = None if channel is None else (await store.room_named(channel)).channel.key
    found = await in_background(lambda: [contents_of(path) for path in paths])
    sources = [source for contents in found for source in contents.sources]
    summary = Summary(left_out=[reason for contents in found for reason in contents.left_out])
    if merge:
        channel = channel or DEFAULT_CHANNEL
    guard = MergeGuard(None if merge else channel)
    for origin in chain.from_iterable(contents.origins for contents in found):
        guard.admit(origin)
    try:
        with progress(sources, summary) as show:
            for source in sources:
                text = Text(source)
                archives = _archives(text)
                while archive := await in_background(partial(next, archives, None)):
                    guard.admit(archive.channel)
                    target = destination(archive, channel)
                    summary.notes.append(archive.caveat)
                    await _learn(store, target, archive, source.size is None, summary, show, pool)
                if text.encoding == "cp1252":
                    summary.notes.append(f"{source.name} is not UTF-8, and was read as Windows-1252.")
    except StoreUnavailableError:  # Nobody can say how much of it was saved.
        raise
    except BaseException:
        if summary.learned.total():
            summary.print(store.name)
        raise
    summary.print(store.name)


def _archives(text: Text) -> Iterator[Archive]:
    yield from recognise(text).archives(text)


async def _learn(
    store: Store,
    channel: Channel,
    archive: Archive,
    live: bool,
    summary: Summary,
    show: Callable[[int], None],
    pool: Executor | None,
) -> None:
    room, report = await store.room(channel), Report()
    blank_before = summary.skipped[Skipped.NO_TEXT]
    feed = Feed(archive.read(channel), summary.skipped, lambda: show(report.learned))
    try:
        while not feed.ended:
            messages = iter(await in_background(lambda: list(feed.take(live)))) if live else feed.take(live)
            if (first := next(messages, None)) is None:
                continue  # A file with no messages must leave no empty channel behind.
            if channel != archive.channel:
                await room.expect_foreign()
            await room.learn(chain([first], messages), archive=True, report=report, pool=pool)
            feed.show()
    finally:
        if report.learned or report.skipped:
            summary.add(channel.key, report)
        elif summary.skipped[Skipped.NO_TEXT] > blank_before:
            summary.notes.append(archive.if_blank)
        if room.lost is not None:
            summary.notes.append(
                f"The bot was removed from {channel.key}: invite it back, or all of this goes."
            )
    if feed.failure:
        raise feed.failure
