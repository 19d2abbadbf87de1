"""`backtalk backup` and `backtalk restore`."""

import glob
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryFile
from typing import BinaryIO, cast

from backtalk import BacktalkError, Store, counted
from backtalk.upkeep import backup_file
from backtalk.upkeep.backup import Totals, back_up
from backtalk.upkeep.restore import restore as restore_from

STANDARD = Path("-")


async def backup(store: Store, path: Path) -> None:
    if path == STANDARD and sys.stdout.isatty():
        raise BacktalkError("A backup is not text: name a file, or redirect the output.")
    with nullcontext(sys.stdout.buffer) if path == STANDARD else _replacing(path) as file:
        totals = await back_up(store, file)
        file.flush()
    print(f"Backed up {_counted(totals)} from {store.name}.", file=sys.stderr)


async def restore(store: Store, path: Path, replace: bool) -> None:
    if path == STANDARD and sys.stdin.isatty():
        raise BacktalkError("Name the backup's file, or redirect the input.")
    with nullcontext(sys.stdin.buffer) if path == STANDARD else path.open("rb") as file:
        totals = await restore_from(store, file, replace=replace)
    await store.jobs.do_due()
    print(f"Restored {_counted(totals)} to {store.name}.")
    if replace:
        print("Erasures were kept, apart from wipes, and so were rules that are stricter than the backup's.")


@contextmanager
def _replacing(path: Path) -> Iterator[BinaryIO]:
    """A private file, which takes an earlier backup's place only once it is whole and on the disk."""
    if path.exists() and not _is_replaceable(path):
        raise BacktalkError(f"{path} exists and is not a backup, so choose another name.")
    if not path.parent.is_dir():
        raise BacktalkError(f"There is no folder {path.parent}.")
    path = path.resolve()
    for abandoned in path.parent.glob(f"{glob.escape(path.name)}.????????.part"):
        abandoned.unlink(missing_ok=True)
    # It has no name until it is whole, so a backup that is stopped or killed leaves nothing.
    with TemporaryFile(dir=path.parent) as unnamed:
        yield cast(BinaryIO, unnamed)
        unnamed.seek(0)
        with NamedTemporaryFile(
            dir=path.parent, prefix=f"{path.name}.", suffix=".part", delete=False
        ) as part:
            try:
                shutil.copyfileobj(unnamed, part)
                part.flush()
                os.fsync(part.fileno())
                part.close()
                Path(part.name).replace(path)
            finally:
                Path(part.name).unlink(missing_ok=True)


def _is_replaceable(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return not path.stat().st_size or backup_file.is_backup(file)


def _counted(totals: Totals) -> str:
    channels, messages = totals
    return f"{counted(messages, 'message')} in {counted(channels, 'channel')}"
