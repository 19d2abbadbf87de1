"""Fit a model's judge: the weights that read how good an answer is from the model's hidden states.

It reads every answer in judged.tsv, in about ten minutes, and writes core/backtalk/guide/judges.json.
Those answers are the guide's own, from made-up chat, and their marks are model-labelled.
"""

import json
from argparse import ArgumentParser
from collections.abc import Iterator
from math import log
from pathlib import Path

import numpy as np

from backtalk.guide.guide import DEFAULT_MODEL
from backtalk.guide.model import Model
from backtalk.guide.reader import JUDGES, Primer, Reader
from benchmarks.fit import Row, regression

JUDGED = Path(__file__).with_name("judged.tsv")
"""Each line has a prompt, and then the marks of `sheets.MARKS` and an answer, as often as it has answers."""
RIDGE = 30_000


def readings(primer: Primer) -> Iterator[tuple[Row, list[float], np.ndarray]]:
    """For each answer: its labels, what is known of it without a judge, and its summary."""
    for contest, line in enumerate(JUDGED.read_text("utf-8").splitlines()):
        prompt, *cells = line.split("\t")
        reader, answers = Reader(primer, prompt), cells[1::2]
        ends = reader.advance([(reader.start, reader.tokens(f" {one.rstrip('?')}")) for one in answers])
        for marks, answer, at in zip(cells[::2], answers, ends, strict=True):
            *known, _ = reader.reading(at, answer.endswith("?"))
            row = {"kind": "guided", "contest": contest, "marks": marks}
            yield row, [*known, log(len(answer.split()))], at.summary


def main() -> None:
    parser = ArgumentParser("python -m benchmarks.judge", description=__doc__)
    parser.add_argument("model", nargs="?", default=DEFAULT_MODEL, help="a hub name or a folder")
    model = Model.load(parser.parse_args().model)
    rows, known, summaries = zip(*readings(Primer(model)), strict=True)
    # The other features are fitted too, and dropped, so that the judge learns only what they miss.
    ridge = np.repeat([1, RIDGE], [len(known[0]), len(summaries[0])])
    weights = regression(np.hstack([known, summaries]), rows, ridge)[len(known[0]) :]
    judges = json.loads(JUDGES.read_bytes()) | {model.fingerprint: weights.round(4).tolist()}
    JUDGES.write_text(json.dumps(judges, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
