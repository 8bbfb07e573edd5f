"""An LLVM IR builder that gives the optimizer less to do."""

from typing import Any

from llvmlite import ir


class FoldingBuilder(ir.IRBuilder):  # type: ignore[misc]
    """Numba packs tuples and arrays into structures, and most of their members are extracted again at once."""

    def extract_value(self, aggregate: Any, indices: Any, name: str = "") -> Any:
        """Return the member of `aggregate` at `indices`, with no instruction if this function inserted it."""
        index, *inner_indices = indices if isinstance(indices, list | tuple) else [indices]
        source = aggregate
        while isinstance(source, ir.InsertValue) and source.indices[0] != index:
            source = source.aggregate
        if isinstance(source, ir.InsertValue) and len(source.indices) == 1:
            return self.extract_value(source.value, inner_indices) if inner_indices else source.value
        return super().extract_value(aggregate, indices, name)

    def disable_runtime_unrolling(self, back_edge: Any) -> None:
        """Let LLVM unroll the loop of the branch `back_edge` only if its iteration count is a constant."""
        option = self.module.add_metadata(["llvm.loop.unroll.runtime.disable"])
        loop_id = ir.MDValue(self.module, [], str(len(self.module.metadata)))
        loop_id.operands = loop_id, option  # LLVM requires a reference to the node itself
        back_edge.set_metadata("llvm.loop", loop_id)

    def allocate_slot(self, value_type: Any) -> Any:
        """Return an uninitialized stack slot for `value_type`, in the entry block."""
        with self.goto_entry_block():
            return self.alloca(value_type)

    def get_member_pointer(self, record: Any, byte_offset: int, member_type: Any) -> Any:
        """Return a pointer to the `member_type` at `byte_offset` of `record`."""
        pointer = self.gep(record, [ir.IntType(32)(0), ir.IntType(32)(byte_offset)], inbounds=True)
        pointer.type = member_type.as_pointer()  # only llvmlite tracks pointee types, so LLVM needs no cast
        return pointer
