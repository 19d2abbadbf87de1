"""Showing how far an import has come, and what it did."""

import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from backtalk.learning.batch import Report
from backtalk.text.counting import counted
from backtalk_adapters.archives.sources import Source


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
            next(iter(self.learned)) if len(self.learned) == 1 else counted(len(self.learned), "channel")
        )
        into = f" into {channels}" if self.learned else ""
        yield f"Learned {counted(self.learned.total(), 'message')}{into}, in {store}."
        if len(self.learned) > 1:
            yield from (f"  {count:>9,}  {key}" for key, count in self.learned.items())
        if self.skipped:
            yield f"Skipped {self.skipped.total():,}:"
            yield from (f"  {count:>9,}  {reason}" for reason, count in self.skipped.most_common())
        if self.left_out:
            yield f"Left out {counted(len(self.left_out), 'file')}:"
            yield from (f"  {reason}" for reason in self.left_out[:5])
            if len(self.left_out) > 5:
                yield f"  And {len(self.left_out) - 5:,} more."
        yield from dict.fromkeys(filter(None, self.notes))


@contextmanager
def progress(sources: list[Source], summary: Summary) -> Iterator[Callable[[int], None]]:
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
