"""Symbolic tensors with NumPy's operators, which record each operation as a node of an ONNX graph."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike


class GraphBuilder:
    """Adds nodes and constants to `graph`."""

    def __init__(self, graph: onnx.GraphProto) -> None:
        self.graph = graph

    def add_constant(self, values: ArrayLike, dtype: type = np.float32) -> "SymbolicTensor":
        """Return a tensor that holds `values`."""
        name = f"raskoll_constant_{len(self.graph.initializer)}"
        self.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(values, dtype), name))
        return SymbolicTensor(self, name)

    def add_node(
        self, operator: str, *inputs: "SymbolicTensor | ArrayLike", output_name: str = "", **attributes: Any
    ) -> "SymbolicTensor":
        """Return the output of `operator`. Any of `inputs` that is not a tensor becomes a float32 constant."""
        input_names = [(item if isinstance(item, SymbolicTensor) else self.add_constant(item)).name for item in inputs]
        output_name = output_name or f"raskoll_{operator.lower()}_{len(self.graph.node)}"
        self.graph.node.append(onnx.helper.make_node(operator, input_names, [output_name], **attributes))
        return SymbolicTensor(self, output_name)


@dataclass(frozen=True)
class SymbolicTensor:
    """A value of a graph, with the operations that `DerivedFeatures.compute_active_indices` uses.

    A comparison gives float32 0 or 1.

    Attributes:
        builder: The builder of its graph.
        name: Its name in the graph.
        shape: The length of each axis, with `None` for the batch. Only iteration needs it.
    """

    builder: GraphBuilder
    name: str
    shape: tuple[int | None, ...] = ()

    __array_ufunc__ = None  # makes a NumPy array on the left defer to the reflected operators

    def apply(self, operator: str, *operands: Any, **attributes: Any) -> "SymbolicTensor":
        """Return the result of an `operator` that keeps this tensor's shape."""
        output = self.builder.add_node(operator, self, *operands, **attributes)
        return SymbolicTensor(self.builder, output.name, self.shape)

    def to_float(self) -> "SymbolicTensor":
        """Return this tensor as float32."""
        return self.apply("Cast", to=onnx.TensorProto.FLOAT)

    def unsqueeze(self, axis: int) -> "SymbolicTensor":
        """Return this tensor with a new `axis` of length 1."""
        return self.builder.add_node("Unsqueeze", self, self.builder.add_constant([axis], np.int64))

    def __add__(self, operand: Any) -> "SymbolicTensor":
        return self.apply("Add", operand)

    def __mul__(self, operand: Any) -> "SymbolicTensor":
        return self.apply("Mul", operand)

    __radd__, __rmul__ = __add__, __mul__

    def __sub__(self, operand: Any) -> "SymbolicTensor":
        return self.apply("Sub", operand)

    def __rsub__(self, operand: Any) -> "SymbolicTensor":
        return self.apply("Neg").apply("Add", operand)

    def __matmul__(self, operand: Any) -> "SymbolicTensor":
        return self.builder.add_node("MatMul", self, operand)

    def __abs__(self) -> "SymbolicTensor":
        return self.apply("Abs")

    def __le__(self, operand: Any) -> "SymbolicTensor":
        return self.apply("LessOrEqual", operand).to_float()

    def round(self) -> "SymbolicTensor":
        """Round half to even."""
        return self.apply("Round")

    def __getitem__(self, key: tuple[slice, Any]) -> "SymbolicTensor":
        """Return `self[:, column_indices]` of a matrix."""
        column_indices = key[1]
        output = self.builder.add_node("Gather", self, self.builder.add_constant(column_indices, np.int64), axis=1)
        return SymbolicTensor(self.builder, output.name, (None, *np.shape(column_indices)))

    def swapaxes(self, first_axis: int, second_axis: int) -> "SymbolicTensor":
        """Return this tensor with two axes exchanged."""
        axes = list(range(len(self.shape)))
        axes[first_axis], axes[second_axis] = second_axis, first_axis
        output = self.builder.add_node("Transpose", self, perm=axes)
        return SymbolicTensor(self.builder, output.name, tuple(self.shape[axis] for axis in axes))

    def __iter__(self) -> Iterator["SymbolicTensor"]:
        assert self.shape[0] is not None
        for index in range(self.shape[0]):
            yield self.builder.add_node("Gather", self, self.builder.add_constant(index, np.int64), axis=0)
