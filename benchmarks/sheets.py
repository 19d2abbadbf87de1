"""Sheets of replies for a reader to label, and the prompts that they answer."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from random import Random
from typing import NamedTuple, Self

from benchmarks.measuring import Line, read_corpus

MOST_LEARNED = 20_000
TO_THE_BOT = 0.6
"""This share of the prompts are things that people say to a bot. The rest are later lines of the channel."""

MARKS = {
    "W": "Whole. The grammar holds, and it does not stop in mid-phrase. "
    "Typos, slang and fragments that people do send are fine.",
    "S": 'Sensible. It makes sense as a response to the prompt. "ok" counts only where a person could really '
    "answer so. In doubt, no.",
    "P": "Specific. It is sensible, and particular to the prompt: it would not serve as well after most "
    "other lines.",
    "F": "Fun. Friends who keep a silly bot would enjoy it, sensible or not. Filler and dull salad are not.",
}


class Trial(NamedTuple):
    """A channel's messages to learn, and prompts that it has not seen."""

    learned: Sequence[Line]
    prompts: list[str]

    @classmethod
    def of(cls, corpus: Path, to_the_bot: Path, count: int) -> Self:
        lines, rng = read_corpus(corpus), Random(corpus.name)
        learned = min(len(lines) * 9 // 10, MOST_LEARNED)
        later = list(dict.fromkeys(line["text"] for line in lines[learned:] if _is_talk(line["text"])))
        prompts = rng.sample(to_the_bot.read_text("utf-8").splitlines(), round(TO_THE_BOT * count))
        prompts += rng.sample(later, min(count - len(prompts), len(later)))
        rng.shuffle(prompts)
        return cls(lines[:learned], prompts)


def _is_talk(text: str) -> bool:
    has_markup = text[0] in "!>[" or any(mark in text for mark in ("`", "\n", "http"))
    return 12 <= len(text) <= 150 and not has_markup


def write_sheet(path: Path, marks: str, rows: Iterable[Sequence[str]]) -> None:
    """Number some rows, under instructions for giving each the marks that apply."""
    labels = path.with_suffix(".labels").name
    heading = [
        f"# In {labels}, write each row's number, a space, and the letters that apply, or - for none.",
        *(f"# {mark}: {MARKS[mark]}" for mark in marks),
    ]
    lines = ["\t".join([str(at), *(" ".join(cell.split()) for cell in row)]) for at, row in enumerate(rows)]
    path.write_text("\n".join([*heading, *lines, ""]), "utf-8")


def read_labels(sheet: Path, rows: int) -> list[str]:
    """The marks that a reader gave to each row of a sheet."""
    path = sheet.with_suffix(".labels")
    labels = dict(line.split()[:2] for line in path.read_text("utf-8").upper().splitlines() if line.strip())
    if missing := [number for number in range(rows) if str(number) not in labels]:
        raise SystemExit(f"{path} has no label for {len(missing)} rows. The first is {missing[0]}.")
    return [labels[str(number)] for number in range(rows)]
