"""Judge replies by reading them blind.

answer  learns each corpus, and writes NAME.jsonl and people.jsonl, with a prompt and a reply on each line
sheet   shuffles every such file in the folder, another bot's included, into whole.tsv and fits.tsv
score   reads whole.labels and fits.labels, in which a reader has put a row's number and y or n on each line
"""

import json
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from random import Random
from statistics import fmean

from backtalk_bots.cli.running import run
from benchmarks.driver import driver
from benchmarks.measuring import Line, read_corpus, table, write_corpus
from benchmarks.quality import LEARNED, addresses_someone, echoes

SMALL_TALK = Path(__file__).with_name("small_talk.txt")
LATER_LINES = 50
"""For each corpus. Half as many prompts again are small talk."""
FOLLOWING = 5
QUESTIONS = {
    "whole": "Is it whole? The grammar does not go wrong, and it does not stop in mid-phrase. "
    "Typos, slang and fragments that people do send are fine.",
    "fits": "Does the reply fit? It is whole, a person could have sent it in answer, and it does not just "
    "say or ask the same thing back. A greeting for a greeting fits; thanks for thanks does not.",
}


def exchanges(lines: Sequence[Line]) -> list[Line]:
    """Later lines, each with what someone else said next: to its author by name, if anyone did."""
    found = []
    for at in range(LEARNED, min(2 * LEARNED, len(lines))):
        line = lines[at]
        following = lines[at + 1 : at + 1 + FOLLOWING]
        others = [
            one for one in following if one["author"] != line["author"] and one["channel"] == line["channel"]
        ]
        text = line["text"]
        if others and 3 <= len(text.split()) <= 60 and text[0] not in "!>" and "```" not in text:
            reply = max(others, key=lambda one: line["author"] in one["text"])
            found.append({"kind": "later line", "prompt": text, "reply": reply["text"]})
    return Random(0).sample(found, min(LATER_LINES, len(found)))


async def answer(folder: Path, corpora: Sequence[Path], name: str) -> None:
    talk = SMALL_TALK.read_text("utf-8").splitlines()
    people, replies = [], []
    for number, path in enumerate(corpora):
        lines = read_corpus(path)
        later = exchanges(lines)
        people += later
        start = number * LATER_LINES // 2 % len(talk)
        rows = later + [
            {"kind": "small talk", "prompt": text} for text in talk[start : start + LATER_LINES // 2]
        ]
        Random(0).shuffle(rows)
        async with driver() as bot:
            await bot.teach(lines[:LEARNED])
            authors = {line["author"].lower() for line in lines[:LEARNED]}
            for row in rows:
                reply = await bot.answer(row["prompt"])
                replies.append(
                    row | {"reply": reply, "absent": "y" if addresses_someone(reply, authors) else "n"}
                )
    folder.mkdir(parents=True, exist_ok=True)
    write_corpus(people, folder / "people.jsonl")
    write_corpus(replies, folder / f"{name}.jsonl")


def sheet(folder: Path) -> None:
    rows = [row | {"by": path.stem} for path in sorted(folder.glob("*.jsonl")) for row in read_corpus(path)]
    Random(0).shuffle(rows)
    (folder / "key.json").write_text(json.dumps(rows), "utf-8")
    for name, columns in (("whole", ["reply"]), ("fits", ["prompt", "reply"])):
        lines = [
            "\t".join([str(number), *(" ".join(row[column].split()) for column in columns)])
            for number, row in enumerate(rows)
        ]
        (folder / f"{name}.tsv").write_text("\n".join([f"# {QUESTIONS[name]}", *lines, ""]), "utf-8")


def score(folder: Path) -> str:
    rows = json.loads((folder / "key.json").read_text("utf-8"))
    whole, fits = (_labels(folder / f"{name}.labels", len(rows)) for name in QUESTIONS)
    groups = defaultdict(list)
    for number, row in enumerate(rows):
        is_echo = echoes(row["prompt"], row["reply"])
        marks = (whole[number], whole[number] and fits[number], is_echo, row.get("absent") == "y")
        for kind in ("all", row["kind"]):
            groups[row["by"], kind].append(marks)
    return table(
        ("Replies by", "Prompts", "Rows", "Whole", "Fits", "Echoes", "Absent names"),
        *(
            (*group, len(marks), *(f"{fmean(column):.0%}" for column in zip(*marks, strict=True)))
            for group, marks in sorted(groups.items())
        ),
    )


def _labels(path: Path, rows: int) -> list[bool]:
    labels = dict(line.split()[:2] for line in path.read_text("utf-8").lower().splitlines() if line.strip())
    if missing := [number for number in range(rows) if labels.get(str(number)) not in ("y", "n")]:
        raise SystemExit(f"{path} has no y or n for {len(missing)} rows. The first is {missing[0]}.")
    return [labels[str(number)] == "y" for number in range(rows)]


async def main() -> None:
    parser = ArgumentParser(
        "python -m benchmarks.blind", description=__doc__, formatter_class=RawDescriptionHelpFormatter
    )
    parser.add_argument("step", choices=("answer", "sheet", "score"))
    parser.add_argument("folder", type=Path)
    parser.add_argument("corpora", type=Path, nargs="*", help="JSON Lines with channel, author and text")
    parser.add_argument("--name", default="backtalk")
    arguments = parser.parse_args()
    if arguments.step == "answer":
        await answer(arguments.folder, arguments.corpora, arguments.name)
    elif arguments.step == "sheet":
        sheet(arguments.folder)
    else:
        print(score(arguments.folder))


if __name__ == "__main__":
    run(main())
