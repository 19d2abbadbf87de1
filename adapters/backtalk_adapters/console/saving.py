"""Saving the bot's files in the working folder."""

import os
from functools import partial
from itertools import count
from pathlib import Path

from backtalk import BacktalkError, File


def save(file: File) -> Path:
    """Write it under its name, with a number if that is taken, for its owner alone to read."""
    name = wanted = Path(file.name)
    numbered = (Path(f"{wanted.stem}-{number}{wanted.suffix}") for number in count(2))
    while True:
        try:
            with open(name, "xb", opener=partial(os.open, mode=0o600)) as new:
                new.write(file.data)
            return name.absolute()
        except FileExistsError:
            name = next(numbered)
        except OSError as failure:
            raise BacktalkError(f"I could not save {name} in this folder: {failure.strerror}.") from None
