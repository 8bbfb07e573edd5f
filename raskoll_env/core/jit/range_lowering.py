"""Lowering of `for` loops over ranges to the counted loops that LLVM expects.

Numba's own iterator takes about 90 instructions for each loop, including a division for its length.
"""

from typing import Any

from numba import types
from numba.core import cgutils, lowering

_SIGNED_RANGE_TYPES = (types.range_state32_type, types.range_state64_type)
_SIGNED_ITERATOR_TYPES = (types.range_iter32_type, types.range_iter64_type)


class RangeLowering(lowering.Lower):  # type: ignore[misc]
    """Lowers signed ranges. Its iterators have no remaining count, and so must not reach Numba's `iternext`."""

    def init(self) -> None:
        """Leave all loops to Numba if one takes an explicit iterator, which Numba has created."""
        super().init()
        self._lowers_iterators = not any(
            getattr(expression, "op", None) == "getiter" and signature.args[0] in _SIGNED_ITERATOR_TYPES
            for expression, signature in self.fndesc.calltypes.items()
        )

    def lower_expr(self, result_type: Any, expression: Any) -> Any:
        """Return the LLVM value of `expression`, as `result_type`."""
        if expression.op in ("getiter", "iternext", "pair_first", "pair_second") and self._lowers_iterators:
            operand_type, operand = self.typeof(expression.value.name), self.loadvar(expression.value.name)
            if operand_type in _SIGNED_RANGE_TYPES:
                return self._create_iterator(result_type, operand)
            if operand_type in _SIGNED_ITERATOR_TYPES:
                return self._advance_iterator(result_type, operand)
            if isinstance(operand_type, types.Pair):
                return self.builder.extract_value(operand, int(expression.op == "pair_second"))
        return super().lower_expr(result_type, expression)

    def build_range(self, range_type: Any, bounds: Any) -> Any:
        """Return the `range_type` that `range` gives for the LLVM values `bounds`."""
        start, stop, *steps = bounds if len(bounds) > 1 else (bounds[0].type(0), *bounds)
        step = steps[0] if steps else stop.type(1)
        if not getattr(step, "constant", 0):
            with cgutils.if_unlikely(self.builder, cgutils.is_null(self.builder, step)):
                self.return_exception(ValueError, ("range() arg 3 must not be zero",), self.loc)
        return self._build_structure(range_type, start, stop, step)

    def _build_structure(self, structure_type: Any, *members: Any) -> Any:
        return cgutils.make_anonymous_struct(self.builder, members, self.context.get_value_type(structure_type))

    def _create_iterator(self, iterator_type: Any, range_value: Any) -> Any:
        start, stop, step = cgutils.unpack_tuple(self.builder, range_value, 3)
        index_pointer = self.builder.allocate_slot(start.type)
        self.builder.store(start, index_pointer)
        return self._build_structure(iterator_type, index_pointer, stop, step)

    def _advance_iterator(self, pair_type: Any, iterator: Any) -> Any:
        """Return the pair of the next index and whether it is in the range."""
        builder = self.builder
        index_pointer, stop, step = cgutils.unpack_tuple(builder, iterator, 3)
        index = builder.load(index_pointer)
        builder.store(builder.add(index, step, flags=["nsw"]), index_pointer)
        is_ascending = builder.icmp_signed(">", step, step.type(0))
        is_valid = builder.select(is_ascending, *(builder.icmp_signed(symbol, index, stop) for symbol in "<>"))
        return self._build_structure(pair_type, index, is_valid)
