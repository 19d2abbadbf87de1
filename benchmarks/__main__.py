"""Run the benchmark on a corpus of JSON Lines, and print its tables as Markdown."""

import gc
from argparse import ArgumentParser
from importlib import import_module
from pathlib import Path

from backtalk_bots.cli.running import collect_garbage_seldom, run
from benchmarks.measuring import read_corpus

PARTS = ("quality", "speed", "scale", "load", "worst", "discord_servers")


async def main() -> None:
    parser = ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("corpus", type=Path, help="JSON Lines with id, author, time and text; may be gzipped")
    parser.add_argument("--only", nargs="+", choices=(*PARTS, "guide"), default=PARTS)
    parser.add_argument(
        "--runs", type=int, default=1, help="how often to run `speed`, which prints the range"
    )
    arguments = parser.parse_args()
    lines = read_corpus(arguments.corpus)
    gc.freeze()  # The corpus is the benchmark's burden, and no contestant's.
    for part in arguments.only:
        options = {"runs": arguments.runs} if part == "speed" else {}
        print(await import_module(f"benchmarks.{part}").run(lines, **options), flush=True)


if __name__ == "__main__":
    collect_garbage_seldom()  # As the command line does.
    run(main())
