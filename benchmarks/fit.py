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
from random import Random

import numpy as np

from backtalk import NothingToSayError
from backtalk.speech import choosing
from backtalk.speech.request import Cue
from backtalk_bots.cli.running import run
from benchmarks.driver import driver
from benchmarks.sheets import Trial, read_labels, write_sheet

Row = Mapping[str, str | float]
"""A candidate's features, its `marks`, and its `group`: the channel, and the kind of reply."""

LABELLED = Path(__file__).with_name("labelled.csv")
WEIGHTS = Path(choosing.__file__).with_name("weights.json")
VALUES = {"answer": (0.2, 0.1, 0.1, 0.6), "guided": (0.15, 0.35, 0.2, 0.3)}
"""By its kind, what a whole reply is worth: in itself, if sensible, if specific, and if worth reading."""
VALUES["say"] = VALUES["seed"] = (0.6, 0, 0, 0.4)
DISCOUNTS = {"said lately": 0.7, "filler": 0.3, "quotation": 0.2}
"""A reader of single rows cannot see that these wear thin, so each takes this share off a row's worth."""
RIDGE = 6
CANDIDATES, LABELLED_EACH = 16, 4


def worth(row: Row) -> float:
    """What a reply is worth, from 0 to 1, given the marks of `sheets.MARKS`."""
    whole, sensible, specific, fun = (mark in row["marks"] for mark in "WSPF")
    value = np.dot(VALUES[row["group"].split()[-1]], (1, sensible, specific, specific or fun))
    wear = [1 - share * float(row.get(name) or 0) for name, share in DISCOUNTS.items()]
    return whole * value * np.prod(wear)


def fitted(rows: Sequence[Row]) -> dict[str, float]:
    """Logistic regression by Newton's method. Each group has its own intercept, which is then dropped."""
    names = [name for name in rows[0] if name not in ("group", "marks")]
    groups = sorted({row["group"] for row in rows})
    features = np.array([[float(row[name] or 0) for name in names] for row in rows])
    inputs = np.hstack([features, [[row["group"] == group for group in groups] for row in rows]])
    targets = np.array(list(map(worth, rows)))
    penalty = np.diag([*RIDGE * features.var(axis=0), *[0.01] * len(groups)])
    weights = np.zeros(inputs.shape[1])
    for _ in range(20):
        chances = 1 / (1 + np.exp(-inputs @ weights))
        curvature = (inputs.T * chances * (1 - chances)) @ inputs + penalty
        weights += np.linalg.solve(curvature, inputs.T @ (targets - chances) - penalty @ weights)
    return {name: round(float(weight), 3) for name, weight in zip(names, weights, strict=False)}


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


async def sheet(path: Path, channel: str, trial: Trial, guide: str) -> None:
    """Each prompt gives its reply and some of that one's rivals. Every other one gives a remark too."""
    rng, texts, rows = Random(0), [], []
    async with driver(guide=guide) as bot:
        await bot.teach(trial.learned)
        speaker = (await bot.store.room(bot.channel)).speaker
        for at, prompt in enumerate(trial.prompts):
            reply, *rivals = await speaker.answers(Cue(prompt), CANDIDATES)
            chosen = [reply, *rng.sample(rivals, min(LABELLED_EACH - 1, len(rivals)))]
            kinds = ["guided" if choice.candidate.reading else "answer" for choice in chosen]
            texts += [(prompt, choice.sentence) for choice in chosen]
            if seed := {0: max(prompt.split(), key=len), 2: " "}.get(at % 4):
                with suppress(NothingToSayError):
                    chosen += await speaker.remarks(seed.strip())
                    kinds.append("seed" if seed.strip() else "say")
                    texts.append(("(no prompt: only W and F apply)", chosen[-1].sentence))
            rows += [
                {"group": f"{channel} {kind}", **one.features}
                for kind, one in zip(kinds, chosen, strict=True)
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
    if given.step == "sheet":
        await sheet(
            given.sheet, given.corpus.stem, Trial.of(given.corpus, given.prompts, given.count), given.guide
        )
    elif given.step == "add":
        add(given.sheet)
    else:
        WEIGHTS.write_text(json.dumps(fitted(read_rows()), indent=2) + "\n")
        print(WEIGHTS.read_text(), end="")


if __name__ == "__main__":
    run(main())
