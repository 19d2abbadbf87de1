"""Corpora and stopwatches."""

import gzip
import json
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from inspect import isawaitable
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any

Line = dict[str, str]


def read_corpus(path: Path) -> list[Line]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
        return [json.loads(line) for line in file]


def write_corpus(lines: Iterable[Line], path: Path) -> Path:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(line) + "\n" for line in lines)
    return path


def spread(items: Sequence[Any], count: int) -> list[Any]:
    """Some items from all over a list."""
    return list(items[:: max(len(items) // count, 1)][:count])


@dataclass
class Timing:
    seconds: list[float] = field(default_factory=list)

    @contextmanager
    def lap(self) -> Iterator[None]:
        start = perf_counter()
        yield
        self.seconds.append(perf_counter() - start)

    @property
    def median(self) -> float:
        return median(self.seconds)

    @property
    def p99(self) -> float:
        return sorted(self.seconds)[int(0.99 * (len(self.seconds) - 1) + 0.5)]

    def __str__(self) -> str:
        return duration(self.median) + (f" (p99 {duration(self.p99)})" if len(self.seconds) >= 20 else "")


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1000:.3g} ms"


def whole(number: float) -> str:
    return f"{number:,.0f}"


def extremes(values: Sequence[float], show: Callable[[float], str]) -> str:
    """The range of some runs, or one figure if they agree."""
    return " to ".join(dict.fromkeys([show(min(values)), show(max(values))]))


async def timed(work: Callable[[Any], Awaitable[object] | object], inputs: Sequence[Any]) -> Timing:
    """Time each call. The first tenth of the inputs only warm up."""
    timing = Timing()
    for given in inputs:
        with timing.lap():
            if isawaitable(result := work(given)):
                await result
    return Timing(timing.seconds[len(inputs) // 10 :])


def table(*rows: Sequence[object]) -> str:
    lines = ["| " + " | ".join(map(str, row)) + " |" for row in rows]
    return "\n".join([lines[0], "|" + "---|" * len(rows[0]), *lines[1:]]) + "\n"
