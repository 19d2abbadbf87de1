"""A language model as it is published: a configuration, a tokenizer, and weights in safetensors files."""

from pathlib import Path

import ml_dtypes  # noqa: F401  # Teaches numpy the bfloat16 type, which most weights have.
import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from tokenizers import Tokenizer
from tokenizers.models import BPE

from backtalk.errors import BacktalkError
from backtalk.guide.config import Config, DamagedError

Floats = NDArray[np.float32]


class Checkpoint:
    """Reads a model's folder, one tensor at a time."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.config = Config.read(folder / "config.json")
        try:
            self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        except Exception:  # The library raises nothing narrower.
            raise DamagedError(folder / "tokenizer.json") from None
        if not isinstance(self.tokenizer.model, BPE):
            raise BacktalkError("The guide runs only models whose tokenizer is of the BPE kind.")
        if self.tokenizer.get_vocab_size() > self.config.vocab_size:
            raise BacktalkError(f"The guide's tokenizer in {folder} has more tokens than its model.")
        self._files: dict[str, Path] = {}
        for path in sorted(folder.glob("model*.safetensors")):
            try:
                with safe_open(path, "numpy") as file:
                    self._files |= dict.fromkeys(file.keys(), path)
            except (OSError, SafetensorError):
                raise DamagedError(path) from None

    def __contains__(self, name: str) -> bool:
        return name in self._files

    def tensor(self, name: str, *shape: int, rows: slice = slice(None)) -> Floats:
        """Some or all rows of a tensor, which must have the given shape."""
        if name not in self:
            raise BacktalkError(f"The guide found no safetensors file in {self.folder} that holds {name}.")
        # Opened anew each time, since what was read of an open file stays in memory.
        with safe_open(self._files[name], "numpy") as file:
            stored = file.get_slice(name)
            if tuple(stored.get_shape()) != shape:
                raise BacktalkError(f"The guide's weights in {self.folder} do not fit their config.json.")
            start, stop, _ = rows.indices(shape[0])
            values: Floats = stored[start:stop].astype(np.float32)
        if not np.isfinite(values).all():
            raise DamagedError(self._files[name])
        return values
