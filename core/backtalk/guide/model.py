"""A language model that scores many continuations of a text at once. Every call blocks."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from backtalk.errors import BacktalkError
from backtalk.guide import converted
from backtalk.guide.network import Network, Outputs

if TYPE_CHECKING:
    from tokenizers import Tokenizer

EXTRA = "filelock huggingface_hub ml_dtypes onnx onnxruntime safetensors tokenizers".split()
SPARE_SLOTS = 512  # How far a tree's cache grows beyond what it needs.


class Model:
    """A model of the Llama or Qwen2 family. Use it from one thread at a time."""

    def __init__(self, name: str, folder: Path) -> None:
        self.name = name
        self.fingerprint = converted.digest(folder / converted.EMBEDDINGS)[:16]
        """Tells one model from another, whatever name or folder it was loaded from."""
        self._tokenizer = _read_tokenizer(folder / converted.TOKENIZER)
        self._network = Network(folder)
        marked = self._tokenizer.encode("a")
        self.opening: list[int] = marked.ids[: marked.special_tokens_mask.index(0)]
        """The special tokens, if any, that this model expects at the start of a text."""

    @classmethod
    def load(cls, name_or_folder: str) -> Self:
        """Load a model by its name on the Hugging Face hub, or from a folder.

        The first time, this downloads the model and converts it into the user's cache.
        """
        if not all(map(find_spec, EXTRA)):
            raise BacktalkError("The guide needs Backtalk's extra `guide`: run with `uv run --extra guide`.")
        if not converted.is_ready(name_or_folder):
            _convert(name_or_folder)
        return cls(name_or_folder, converted.folder_for(name_or_folder))

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        """Each text's tokens. No special token is added, and text that spells one stays text."""
        valid = (text.encode(errors="replace").decode() for text in texts)
        return [self._tokenizer.encode(text, add_special_tokens=False).ids for text in valid]

    def tree(self) -> "Tree":
        """An empty tree."""
        return Tree(self._network)


class Tree:
    """Tokens that share one cache of keys and values. Each attends to its ancestors alone.

    Node n lies in slot n + 1. Slot 0 stays empty, since the runtime ignores positions when it has no past.
    """

    def __init__(self, network: Network) -> None:
        self._network = network
        self._cache = network.new_cache(1)
        self._paths: list[list[int]] = []  # For each node, the slots from its root down to itself.

    def __len__(self) -> int:
        return len(self._paths)

    def add(
        self, tokens: Sequence[int], parents: Sequence[int], wanted: Sequence[int] | None = None
    ) -> Outputs:
        """Add nodes in one forward pass, numbered from len(self) on.

        A parent is an earlier node, even of this call, or -1 for a root. The result has a row for each of
        the `wanted` places in `tokens`, by default for all of them.
        """
        vocabulary = self._network.config.vocab_size
        places = range(len(tokens))
        wanted = list(places) if wanted is None else [places[place] for place in wanted]
        paths = self._paths.copy()
        for token, parent in zip(tokens, parents, strict=True):
            if not (0 <= token < vocabulary and -1 <= parent < len(paths)):
                raise ValueError(f"Node {len(paths)} needs a known token and an earlier parent.")
            paths.append([*(paths[parent] if parent >= 0 else ()), len(paths) + 1])
        if not places:
            return self._network.new_outputs(0)
        slots = len(paths) + 1
        visible = np.zeros((len(tokens), slots), np.bool_)
        for row, path in zip(visible, paths[len(self) :], strict=True):
            row[path] = True
        if slots > self._cache.shape[-2]:
            self._cache = self._copy_cache(slots + SPARE_SLOTS)
        result = self._network.run(tokens, visible, self._cache, wanted)
        self._paths = paths
        return result

    def copy(self) -> "Tree":
        """A tree with the same nodes. What is added to either leaves no trace in the other."""
        twin = Tree(self._network)
        twin._cache, twin._paths = self._copy_cache(len(self) + 1 + SPARE_SLOTS), self._paths.copy()
        return twin

    def _copy_cache(self, slots: int) -> NDArray[np.float32]:
        cache, used = self._network.new_cache(slots), len(self) + 1
        cache[..., :used, :] = self._cache[..., :used, :]
        return cache


def _convert(name_or_folder: str) -> None:
    quiet = {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_VERBOSITY": "error", "PYTHONIOENCODING": "utf-8"}
    conversion = subprocess.run(
        [sys.executable, "-P", "-m", "backtalk.guide.convert", name_or_folder],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        env=os.environ | quiet | {"OPENBLAS_NUM_THREADS": "1"},
        encoding="utf-8",
    )
    if conversion.returncode:
        raise BacktalkError(conversion.stdout.strip() or f"Converting {name_or_folder} was interrupted.")


def _read_tokenizer(path: Path) -> "Tokenizer":
    from tokenizers import Tokenizer
    from tokenizers.models import BPE

    # By default a tokenizer remembers the words that it has seen, and only a new BPE can be told not to.
    description = json.loads(path.read_bytes())
    options = {key: value for key, value in description["model"].items() if value and key != "type"}
    options["merges"] = [tuple(pair) for pair in description["model"]["merges"]]
    description["model"]["merges"] = []
    tokenizer = Tokenizer.from_str(json.dumps(description))
    tokenizer.model = BPE(**options, cache_capacity=0)
    tokenizer.encode_special_tokens = True
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer
