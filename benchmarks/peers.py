"""cobe and markovify, used as their own documentation shows."""

import tracemalloc
from collections.abc import Sequence
from pathlib import Path

import markovify
from cobe.brain import Brain

from benchmarks.measuring import Line, Timing


def cobe_from(lines: Sequence[Line], folder: Path) -> tuple[Brain, Timing]:
    timing = Timing()
    with timing.lap():
        brain = Brain(str(folder / "cobe.brain"))
        brain.start_batch_learning()
        for line in lines:
            brain.learn(line["text"])
        brain.stop_batch_learning()
    return brain, timing


def markovify_from(lines: Sequence[Line]) -> markovify.Text:
    return markovify.NewlineText("\n".join(line["text"] for line in lines))


def markovify_heap(lines: Sequence[Line]) -> int:
    tracemalloc.start()
    model = markovify_from(lines)
    size, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    del model
    return size
