"""Fit the weights that choose replies.

fit     (the default) fits core/backtalk/speech/weights.json to the rows of labelled.csv
sheet   learns one channel, and writes some of its candidates to a sheet for a reader to label
add     adds that sheet's features and labels to labelled.csv, which holds no text
"""

import csv
import json
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from backtalk import NothingToSayError
from backtalk.speech import choosing
from backtalk.speech.request import Cue
from backtalk_bots.cli.running import run
from benchmarks.driver import driver
from benchmarks.sheets import Trial, read_labels, write_sheet

Row = Mapping[str, str | float]
"""A candidate's features, its `marks`, its `kind`, and its `contest`, which it shares with its rivals."""

LABELLED = Path(__file__).with_name("labelled.csv")
WEIGHTS = Path(choosing.__file__).with_name("weights.json")
VALUES = {"answer": (0.25, 0.1, 0.1, 0.55), "guided": (0.1, 0.3, 0.25, 0.35), "remark": (0.6, 0, 0, 0.4)}
"""By its kind, what a whole reply is worth: in itself, if sensible, if specific, and if worth reading."""
DISCOUNTS = {"said lately": 0.7, "filler": 0.3, "quotation": 0.2}
"""A reader of single rows cannot see that these wear thin, so each takes this share off a row's worth."""
LABELS = ("kind", "contest", "marks")
RIDGE, LUCK = 30, 0.7
"""`LUCK` is the share of a contest's mean that is put down to its prompt and its reader."""
CANDIDATES = 7
NO_PROMPT = "(no prompt: only W and F apply)"


def worth(row: Row) -> float:
    """What a reply is worth, from 0 to 1, given the marks of `sheets.MARKS`."""
    whole, sensible, specific, fun = (mark in row["marks"] for mark in "WSPF")
    value = np.dot(VALUES[row["kind"]], (1, sensible, specific, specific or fun))
    wear = [1 - share * float(row.get(name) or 0) for name, share in DISCOUNTS.items()]
    return whole * value * np.prod(wear)


def regression(inputs: np.ndarray, rows: Sequence[Row], ridge: float | np.ndarray) -> np.ndarray:
    """The weight of each column, in a ridge regression that mostly compares a reply with its rivals."""
    data = np.column_stack([inputs, list(map(worth, rows))])
    for label, share in ("kind", 1), ("contest", LUCK):
        _, groups, sizes = np.unique([row[label] for row in rows], return_inverse=True, return_counts=True)
        sums = np.zeros((len(sizes), data.shape[1]))
        np.add.at(sums, groups, data)
        data -= share * (sums / sizes[:, None])[groups]
    x, y = data[:, :-1], data[:, -1]
    return np.linalg.solve(x.T @ x + np.diag(ridge * x.var(axis=0)), x.T @ y)


def fitted(rows: Sequence[Row]) -> dict[str, float]:
    names = [name for name in rows[0] if name not in LABELS]
    weights = regression(np.array([[float(row[name] or 0) for name in names] for row in rows]), rows, RIDGE)
    return {name: round(float(weight), 4) for name, weight in zip(names, weights, strict=True)}


def read_rows() -> list[Row]:
    with LABELLED.open(newline="") as file:
        return list(csv.DictReader(file))


def write_rows(rows: Iterable[Row]) -> None:
    short = [{name: _short(value) for name, value in row.items()} for row in rows]
    with LABELLED.open("w", newline="") as file:
        writer = csv.DictWriter(
            file, list(dict.fromkeys(name for row in short for name in row)), lineterminator="\n"
        )
        writer.writeheader()
        writer.writerows(short)


def _short(value: str | float) -> str:
    return value if isinstance(value, str) else f"{value:.3g}" if value else ""


async def sheet(path: Path, trial: Trial, guide: str) -> None:
    """Each prompt gives a contest of answers. Every other one gives a contest of remarks too."""
    texts, rows = [], []
    async with driver(guide=guide) as bot:
        await bot.teach(trial.learned)
        speaker = (await bot.store.room(bot.channel)).speaker
        for at, prompt in enumerate(trial.prompts):
            answers = await speaker.answers(Cue(prompt), CANDIDATES)
            contests = {"guided" if answers[0].candidate.reading else "answer": answers}
            if at % 2:
                with suppress(NothingToSayError):
                    seed = max(prompt.split(), key=len) if at % 4 == 1 else ""
                    contests["remark"] = await speaker.remarks(seed, count=CANDIDATES)
            for kind, choices in contests.items():
                texts += [(NO_PROMPT if kind == "remark" else prompt, one.sentence) for one in choices]
                rows += [
                    {"kind": kind, "contest": f"{path.stem} {at} {kind}", **one.features} for one in choices
                ]
    write_sheet(path, "WSPF", texts)
    path.with_suffix(".json").write_text(json.dumps(rows))


def add(path: Path) -> None:
    rows = json.loads(path.with_suffix(".json").read_text())
    labelled = [row | {"marks": marks} for row, marks in zip(rows, read_labels(path, len(rows)), strict=True)]
    write_rows([*read_rows(), *labelled])


async def main() -> None:
    parser = ArgumentParser(
        "python -m benchmarks.fit", description=__doc__, formatter_class=RawDescriptionHelpFormatter
    )
    parser.add_argument("step", choices=("fit", "sheet", "add"), nargs="?", default="fit")
    parser.add_argument("sheet", type=Path, nargs="?", help="a file such as sheet.tsv, outside the project")
    parser.add_argument("corpus", type=Path, nargs="?", help="JSON Lines with id, author, time and text")
    parser.add_argument("prompts", type=Path, nargs="?", help="things that people say to a bot, one a line")
    parser.add_argument("--count", type=int, default=100, help="how many prompts")
    parser.add_argument("--guide", default="off", help="as BACKTALK_GUIDE")
    given = parser.parse_args()
    if {"sheet": given.prompts, "add": given.sheet}.get(given.step, True) is None:
        parser.error(f"{given.step} needs more paths")
    if given.step == "sheet":
        await sheet(given.sheet, Trial.of(given.corpus, given.prompts, given.count), given.guide)
    elif given.step == "add":
        add(given.sheet)
    else:
        WEIGHTS.write_text(json.dumps(fitted(read_rows()), indent=2) + "\n")
        print(WEIGHTS.read_text(), end="")


if __name__ == "__main__":
    run(main())
