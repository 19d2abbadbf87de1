"""Writes an ONNX graph whose large matrix products run on 8-bit integers."""

import math
from collections.abc import Sequence
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from backtalk.guide.checkpoint import Floats

FUSED = "com.microsoft"  # The domain of ONNX Runtime's own operators.
ROTATED_TOGETHER = 64

Operand = str | NDArray[Any] | np.generic  # The name of a value in the graph, or a constant.


class Graph:
    """A graph under construction. Weights go straight to a file, so memory holds only one at a time."""

    def __init__(self, weights: BinaryIO, location: str) -> None:
        self._weights = weights
        self._location = location
        self._nodes: list[NodeProto] = []
        self._inputs: list[ValueInfoProto] = []
        self._constants: list[TensorProto] = []

    def input(self, name: str, dtype: type[np.generic] = np.float32) -> str:
        element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._inputs.append(helper.make_tensor_value_info(name, element, None))
        return name

    def node(self, operator: str, operands: Sequence[Operand], outputs: list[str], **attributes: Any) -> None:
        inputs = [one if isinstance(one, str) else self._constant(np.asarray(one)) for one in operands]
        self._nodes.append(helper.make_node(operator, inputs, outputs, **attributes))

    def apply(self, operator: str, *operands: Operand, **attributes: Any) -> str:
        """Add a node with one output, and return that output's name."""
        output = f"value{len(self._nodes)}"
        self.node(operator, operands, [output], **attributes)
        return output

    def linear(self, x: str, weight: Floats, bias: Floats | None = None) -> str:
        """Compute `x @ weight.T + bias`, for x of shape [1, tokens, features].

        Each token has its own scale, so its result does not depend on the others in the pass.
        """
        x, weight = self._spread(x, weight)
        integers, scales = quantise(weight)
        largest = self.apply("ReduceMax", self.apply("Abs", x), np.array([-1]))
        zero = np.uint8(128)
        x = self.apply("QuantizeLinear", self.apply("Div", x, largest), np.float32(1 / 127), zero)
        y = self.apply("MatMulIntegerToFloat", x, integers.T, largest, scales / 127, zero, domain=FUSED)
        return y if bias is None else self.apply("Add", y, bias)

    def _spread(self, x: str, weight: Floats) -> tuple[str, Floats]:
        """Rescale and rotate the features of both factors, in a way that leaves their product as it was.

        A few features are far larger than the rest, and would leave those only a bit or two of the eight.
        """
        features = weight.shape[1]
        balance = np.square(weight).mean(axis=0) ** 0.25 + 1e-8
        size = math.gcd(features, ROTATED_TOGETHER)
        rotation = hadamard(size)
        blocks = self.apply("Reshape", self.apply("Mul", x, balance), np.array([-1, size]))
        x = self.apply("Reshape", self.apply("MatMul", blocks, rotation), np.array([1, -1, features]))
        return x, ((weight / balance).reshape(-1, size) @ rotation).reshape(weight.shape)

    def _constant(self, array: NDArray[Any]) -> str:
        tensor = numpy_helper.from_array(array, f"constant{len(self._constants)}")
        if array.nbytes > 1 << 16:
            self._weights.write(bytes(-self._weights.tell() % 4096))
            place = {"location": self._location, "offset": self._weights.tell(), "length": array.nbytes}
            self._weights.write(tensor.raw_data)
            tensor = TensorProto(
                name=tensor.name,
                dims=tensor.dims,
                data_type=tensor.data_type,
                data_location=TensorProto.EXTERNAL,
                external_data=[{"key": key, "value": str(value)} for key, value in place.items()],
            )
        self._constants.append(tensor)
        return str(tensor.name)

    def finish(self, outputs: list[str]) -> ModelProto:
        results = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs]
        return helper.make_model(
            helper.make_graph(self._nodes, "guide", self._inputs, results, self._constants),
            ir_version=10,
            opset_imports=[helper.make_opsetid("", 21), helper.make_opsetid(FUSED, 1)],
        )


def hadamard(size: int) -> Floats:
    """A rotation that spreads each feature evenly over all of them. The size is a power of two."""
    matrix = np.ones((1, 1))
    while len(matrix) < size:
        matrix = np.block([[matrix, matrix], [matrix, -matrix]])
    # Without these signs, whatever the features share would pile up in the first one.
    signs = np.random.default_rng(0).choice([-1, 1], (size, 1))
    return np.asarray(matrix * signs / math.sqrt(size), np.float32)


def quantise(weight: Floats) -> tuple[NDArray[np.int8], Floats]:
    """Round a matrix to 8-bit integers, with one scale for each row."""
    # Many x86 processors add two neighbouring products in 16 bits, so each pair's sum must fit as well.
    pairs = weight[:, :-1:2] + weight[:, 1::2]
    scales = np.maximum(np.abs(weight).max(axis=1), np.abs(pairs).max(axis=1)) / 127 + 1e-30
    return np.rint(weight / scales[:, None]).astype(np.int8), scales
