"""The `backtalk` command. Each subcommand imports what it needs only when it runs."""

import gc
import os
import sys
from io import TextIOWrapper
from pathlib import Path

from backtalk.errors import BacktalkError
from backtalk_bots.cli.app import add_platforms, app
from backtalk_bots.cli.running import collect_garbage_seldom


def main() -> None:
    collect_garbage_seldom()
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # Or it searches every installed package for them.
    if sys.stdin is None:  # Closed. The event loop would take its number, and abort on closing that.
        sys.stdin = Path(os.devnull).open()  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        add_platforms(sys.argv[1:2])
        app(prog_name="backtalk")
    except BacktalkError as failure:
        sys.exit(str(failure))
    except BrokenPipeError:
        os.dup2(
            os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno()
        )  # Python flushes once more as it exits.
        sys.exit(1)
    except OSError as failure:
        sys.exit(f"{failure.filename or 'The system said'}: {failure.strerror}.")
    finally:
        gc.freeze()  # Spares the interpreter a last collection as it exits.
