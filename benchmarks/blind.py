"""Judge answers by reading them blind.

answer  learns one channel, and adds its answers to NAME.jsonl in the folder
sheet   shuffles every such file, another bot's included, into whole.tsv and replies.tsv
score   reads the labels that a reader has given to those two
"""

import json
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from random import Random
from statistics import fmean

from backtalk_bots.cli.running import run
from benchmarks.driver import driver
from benchmarks.measuring import Line, read_corpus, table, write_corpus
from benchmarks.sheets import Trial, read_labels, write_sheet

COLUMNS = ("Sensible", "Specific", "Fun", "SSA", "Worth reading", "Whole", "Two words or fewer", "Commonest")


async def answer(file: Path, channel: str, trial: Trial, guide: str) -> None:
    async with driver(guide=guide) as bot:
        await bot.teach(trial.learned)
        speaker = (await bot.store.room(bot.channel)).speaker
        rows = [
            {"channel": channel, "prompt": one, "reply": await speaker.answer(one)} for one in trial.prompts
        ]
    file.parent.mkdir(parents=True, exist_ok=True)
    earlier = [row for row in read_corpus(file) if row["channel"] != channel] if file.exists() else []
    write_corpus(earlier + rows, file)


def sheet(folder: Path) -> None:
    rows = [row | {"by": path.stem} for path in sorted(folder.glob("*.jsonl")) for row in read_corpus(path)]
    Random(0).shuffle(rows)
    (folder / "key.json").write_text(json.dumps(rows), "utf-8")
    write_sheet(folder / "whole.tsv", "W", [[row["reply"]] for row in rows])
    write_sheet(folder / "replies.tsv", "SPF", [[row["prompt"], row["reply"]] for row in rows])


def score(folder: Path) -> str:
    rows = json.loads((folder / "key.json").read_text("utf-8"))
    labels = [read_labels(folder / name, len(rows)) for name in ("whole.tsv", "replies.tsv")]
    groups = defaultdict(list)
    for row, *marks in zip(rows, *labels, strict=True):
        for channel in ("all", row["channel"]):
            groups[channel, row["by"]].append(row | {"marks": "".join(marks)})
    return table(
        ("Channel", "Answers by", "Rows", *COLUMNS),
        *((*name, len(some), *map("{:.0%}".format, shares(some))) for name, some in sorted(groups.items())),
    )


def shares(rows: Sequence[Line]) -> list[float]:
    """One for each of the columns."""

    def marked(letters: str) -> float:
        return fmean(any(letter in row["marks"] for letter in letters) for row in rows)

    [(_, commonest)] = Counter(row["reply"].lower() for row in rows).most_common(1)
    short = fmean(len(row["reply"].split()) <= 2 for row in rows)
    ssa = (marked("S") + marked("P")) / 2
    return [*map(marked, "SPF"), ssa, marked("PF"), marked("W"), short, commonest / len(rows)]


async def main() -> None:
    parser = ArgumentParser(
        "python -m benchmarks.blind", description=__doc__, formatter_class=RawDescriptionHelpFormatter
    )
    parser.add_argument("step", choices=("answer", "sheet", "score"))
    parser.add_argument("folder", type=Path)
    parser.add_argument("corpus", type=Path, nargs="?", help="JSON Lines with id, author, time and text")
    parser.add_argument("prompts", type=Path, nargs="?", help="things that people say to a bot, one a line")
    parser.add_argument("--count", type=int, default=60, help="how many prompts")
    parser.add_argument("--name", default="backtalk")
    parser.add_argument("--guide", default="off", help="as BACKTALK_GUIDE")
    given = parser.parse_args()
    if given.step == "answer":
        if not given.prompts:
            parser.error("answer needs a corpus and prompts")
        trial = Trial.of(given.corpus, given.prompts, given.count)
        await answer(given.folder / f"{given.name}.jsonl", given.corpus.stem, trial, given.guide)
    elif given.step == "sheet":
        sheet(given.folder)
    else:
        print(score(given.folder))


if __name__ == "__main__":
    run(main())
