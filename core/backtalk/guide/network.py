"""Runs a converted model in ONNX Runtime, on one thread."""

import math
import mmap
import os
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from backtalk.guide import converted
from backtalk.guide.config import Config


class Outputs(NamedTuple):
    """A row for each of some tokens."""

    likely: NDArray[np.float32]
    """The log probability of each token that could come next."""
    states: NDArray[np.float32]
    """The model's hidden state at a middle layer, scaled to a length of 1."""


class Network:
    """The model's arithmetic. It keeps nothing from one pass to the next."""

    def __init__(self, folder: Path) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # The runtime reads it on import, and reports by default.
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.enable_cpu_mem_arena = options.enable_mem_pattern = False  # Both hold on to memory.
        self._session = onnxruntime.InferenceSession(
            folder / converted.GRAPH, options, providers=["CPUExecutionProvider"]
        )
        self.config = Config.read(folder / converted.CONFIG)
        # Few of the embeddings are ever needed, so they stay on disk.
        self._embeddings = (folder / converted.EMBEDDINGS).open("rb", buffering=0)
        weakref.finalize(self, self._embeddings.close)

    def new_cache(self, slots: int) -> NDArray[np.float32]:
        """Room for each layer's keys and values, as [2 * layers, 1, heads, slots, features]."""
        config = self.config
        shape = 2 * config.num_hidden_layers, 1, config.num_key_value_heads, slots, config.head_dim
        # Mapped memory costs nothing until it is used, and goes back to the system when it is dropped.
        memory = mmap.mmap(-1, 4 * math.prod(shape), access=mmap.ACCESS_COPY)
        return np.frombuffer(memory, np.float32).reshape(shape)

    def new_outputs(self, rows: int) -> Outputs:
        widths = self.config.vocab_size, self.config.hidden_size
        return Outputs(*[np.empty((rows, width), np.float32) for width in widths])

    def run(
        self, tokens: Sequence[int], visible: NDArray[np.bool_], cache: NDArray[np.float32], wanted: list[int]
    ) -> Outputs:
        """Run one pass, and return the outputs for the wanted tokens.

        `visible` says which slots of the cache each token attends to. Its last columns are the tokens' own
        slots, which this fills in place.
        """
        slots, features = visible.shape[1], self.config.head_dim
        angles = np.outer(np.arange(slots), self.config.rope_theta ** -(np.arange(0, features, 2) / features))
        inputs = {
            "embeddings": self._embed(tokens)[None],
            "mask": np.where(visible, np.float32(0), np.float32(-1e30))[None, None],
            "positions": visible.sum(axis=1, dtype=np.int64)[None] - 1,
            "cos": np.cos(angles).astype(np.float32),
            "sin": np.sin(angles).astype(np.float32),
            "last_slot": np.array([slots - 1], np.int32),
            "slots": np.array([slots], np.int32),
            "wanted": np.array(wanted, np.int64),
        }
        result = self.new_outputs(len(wanted))
        outputs = {"logits": result.likely[None], "states": result.states[None]}
        for number, part in enumerate(cache):
            inputs[f"cache{number}"] = outputs[f"new_cache{number}"] = part
        binding = self._session.io_binding()
        for name, array in inputs.items():
            binding.bind_cpu_input(name, array)
        for name, array in outputs.items():
            binding.bind_output(name, "cpu", 0, np.float32, array.shape, array.ctypes.data)
        self._session.run_with_iobinding(binding)
        for row in result.likely:  # In place, since a copy would be a pass's largest use of memory.
            row -= row.max()
            row -= np.log(np.exp(row).sum())
        return result

    def _embed(self, tokens: Sequence[int]) -> NDArray[np.float32]:
        rows = np.empty((len(tokens), self.config.hidden_size), np.float16)
        for token, row in zip(tokens, rows, strict=True):
            self._embeddings.seek(int(token) * row.nbytes)
            self._embeddings.readinto(row.data)
        return rows.astype(np.float32)
