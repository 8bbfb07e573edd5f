"""Lowering of typed kernels to compact LLVM IR.

Numba's general lowering spills most values to the stack, and copies a record as one load that LLVM splits into bytes.
Building that IR in Python, and removing it in LLVM, would be most of the compile time.
"""

import operator
from collections import Counter
from typing import Any

from llvmlite import ir as llvm_ir
from numba import types
from numba.core import analysis, cgutils, errors, ir

from raskoll_env.core.jit.ir_builder import FoldingBuilder
from raskoll_env.core.jit.range_lowering import RangeLowering
from raskoll_env.core.jit.type_inference import is_scalar_extremum

COMPILED_HELPERS: dict[Any, Any] = {}
"""The compile result of each helper, by its entry point."""

_SCALAR_TYPES = (types.Integer, types.Float, types.Boolean)
_EXTREMUM_COMPARISONS = {min: operator.lt, max: operator.gt}
_OPERATOR_IMPLEMENTATIONS: dict[tuple[Any, ...], Any] = {}
_INFALLIBLE_SYMBOLS: set[str] = set()  # the functions whose status is always 0


class KernelLowering(RangeLowering):
    """Lowers a function whose Numba IR was in SSA form before its phi nodes became assignments."""

    def _find_singly_assigned_variable(self) -> None:
        """A variable with one assignment needs no stack slot, because that assignment dominates its uses."""
        assignment_counts = Counter(
            assignment.target.name for block in self.blocks.values() for assignment in block.find_insts(ir.Assign)
        )
        register_names = {name for name, assignment_count in assignment_counts.items() if assignment_count == 1}
        self._singly_assigned_vars = register_names - analysis.must_use_alloca(self.func_ir.blocks)
        self._blk_local_varmap: dict[str, Any] = {}

    def setup_function(self, description: Any) -> None:
        """Declare the function, and create its builder."""
        super().setup_function(description)
        self.builder = FoldingBuilder(self.entry_block)
        self.call_helper = self.call_conv.init_call_helper(self.builder)

    def lower_function_body(self) -> Any:
        """Lower each block after those that dominate it, and return the entry block."""
        self.blkmap = {label: self.function.append_basic_block(f"B{label}") for label in self.blocks}
        self.pre_lower()
        entry_block, flow_graph = self.builder.basic_block, analysis.compute_cfg_from_blocks(self.func_ir.blocks)
        for label in flow_graph.topo_order():
            self.builder.position_at_end(self.blkmap[label])
            with errors.new_error_context("lowering {name}", name=self.fndesc.qualname):  # type: ignore[attr-defined]
                for statement in self.blocks[label].body:
                    self.loc = statement.loc
                    self._lower_statement(statement)
            if any(successor in flow_graph.dominators()[label] for successor, _ in flow_graph.successors(label)):
                self.builder.disable_runtime_unrolling(self.builder.block.terminator)  # the rules' loops are short
        self.post_lower()
        exits = (block.terminator for block in self.function.blocks if isinstance(block.terminator, llvm_ir.Ret))
        if all(getattr(instruction.return_value, "constant", None) == 0 for instruction in exits):
            _INFALLIBLE_SYMBOLS.add(self.function.name)
        return entry_block

    def _lower_statement(self, statement: Any) -> None:
        match statement:
            case ir.Assign(target=target):
                self._assign_variable(target.name, self.lower_assign(self.typeof(target.name), statement))
            case ir.StaticSetItem(target=array, index_var=index) if self._is_element_access(array, index):
                self.lower_setitem(array, index, statement.value, None)
            case ir.SetAttr(target=record, attr=field_name, value=value) if self._is_aligned_record(record):
                field_type = self.typeof(record.name).typeof(field_name)
                if isinstance(field_type, types.NestedArray):
                    self.lower_inst(statement)
                else:
                    self._store_value(self._get_field_pointer(record, field_name), field_type, value)
            case _:
                self.lower_inst(statement)

    def _assign_variable(self, name: str, value: Any) -> None:
        if name in self._singly_assigned_vars:
            self._blk_local_varmap[name] = value
            return
        if name not in self.varmap:
            self.varmap[name] = self.builder.allocate_slot(value.type)
        self.builder.store(value, self.varmap[name])

    def lower_expr(self, result_type: Any, expression: Any) -> Any:
        """Return the LLVM value of `expression`, as `result_type`."""
        if expression.op == "getattr" and self._is_aligned_record(expression.value):
            field_type = self.typeof(expression.value.name).typeof(expression.attr)
            field_pointer = self._get_field_pointer(expression.value, expression.attr)
            return self._load_value(field_pointer, field_type, result_type)
        if expression.op == "static_getitem" and self._is_element_access(expression.value, expression.index_var):
            return self.lower_getitem(result_type, expression, expression.value, expression.index_var, None)
        return super().lower_expr(result_type, expression)

    def lower_binop(self, result_type: Any, expression: Any, operation: Any) -> Any:
        """Return the LLVM value of a binary `operation`."""
        signature = self.fndesc.calltypes[expression]
        has_constant_exponent = expression.static_rhs is not ir.UNDEFINED
        if has_constant_exponent or not all(isinstance(operand_type, _SCALAR_TYPES) for operand_type in signature.args):
            return super().lower_binop(result_type, expression, operation)
        operands = tuple(map(self._cast_var, (expression.lhs, expression.rhs), signature.args))
        value = self._emit_operator(operation, signature.args, operands)
        return self.context.cast(self.builder, value, signature.return_type, result_type)

    def _emit_operator(self, operation: Any, operand_types: tuple[Any, ...], operands: tuple[Any, ...]) -> Any:
        """Emit Numba's implementation of `operation`. Finding it takes longer than that, so it is memoized."""
        key = operation, *operand_types
        if key not in _OPERATOR_IMPLEMENTATIONS:
            function_type = self.context.typing_context.resolve_value_type(operation)
            signature = function_type.get_call_type(self.context.typing_context, operand_types, {})
            _OPERATOR_IMPLEMENTATIONS[key] = self.context.get_function(function_type, signature)._imp, signature
        implementation, signature = _OPERATOR_IMPLEMENTATIONS[key]
        self.context.add_linking_libs(getattr(implementation, "libs", ()))
        return implementation(self.context, self.builder, signature, operands, loc=self.loc)

    def lower_getitem(self, result_type: Any, expression: Any, array: Any, index: Any, signature: Any) -> Any:
        """Return the LLVM value of `array[index]`."""
        if not self._is_element_access(array, index):
            return super().lower_getitem(result_type, expression, array, index, signature)
        return self._load_value(self._get_element_pointer(array, index), self.typeof(array.name).dtype, result_type)

    def lower_setitem(self, array: Any, index: Any, value: Any, signature: Any) -> Any:
        """Emit `array[index] = value`."""
        if not self._is_element_access(array, index):
            return super().lower_setitem(array, index, value, signature)
        return self._store_value(self._get_element_pointer(array, index), self.typeof(array.name).dtype, value)

    def _is_element_access(self, array: Any, index: Any) -> bool:
        array_type = self.typeof(array.name)
        return (
            isinstance(array_type, types.Array)
            and (array_type.ndim, array_type.layout, array_type.aligned) == (1, "C", True)
            and index is not None
            and isinstance(self.typeof(index.name), types.Integer)
        )

    def _get_element_pointer(self, array: Any, index: Any) -> Any:
        builder, array_type, array_value = self.builder, self.typeof(array.name), self.loadvar(array.name)
        array_model = self.context.data_model_manager[array_type]
        if isinstance(array_type, types.NestedArray):
            length = cgutils.intp_t(array_type.nitems)
        else:
            length = builder.extract_value(array_value, [array_model.get_field_position("shape"), 0])
        offset = self._cast_var(index, types.intp)
        if self.typeof(index.name).signed:
            offset = builder.select(
                builder.icmp_signed("<", offset, offset.type(0)), builder.add(offset, length), offset
            )
        if self.context.enable_boundscheck:
            cgutils.do_boundscheck(self.context, builder, offset, length, 0)
        return builder.gep(array_model.get(builder, array_value, "data"), [offset])

    def _is_aligned_record(self, variable: Any) -> bool:
        variable_type = self.typeof(variable.name)
        return isinstance(variable_type, types.Record) and bool(variable_type.aligned)

    def _get_field_pointer(self, record: Any, field_name: str) -> Any:
        record_type = self.typeof(record.name)
        field_type = record_type.typeof(field_name)
        item_type = field_type.dtype if isinstance(field_type, types.NestedArray) else field_type
        data_type, offset = self.context.get_data_type(item_type), record_type.offset(field_name)
        return self.builder.get_member_pointer(self.loadvar(record.name), offset, data_type)

    def _build_array(self, array_type: Any, pointer: Any) -> Any:
        """Return the array structure of a record's field of `array_type` at `pointer`."""
        array_model = self.context.data_model_manager[array_type]
        constants = {
            "nitems": array_type.nitems,
            "itemsize": array_type.size,
            "shape": array_type.shape,
            "strides": array_type.strides,
        }
        structure = array_model.get_value_type()([constants.get(name) for name in array_model._fields])
        return self.builder.insert_value(structure, pointer, array_model.get_field_position("data"))

    def _load_value(self, pointer: Any, stored_type: Any, result_type: Any) -> Any:
        if isinstance(stored_type, types.NestedArray):
            value = self._build_array(stored_type, pointer)
        elif stored_type == types.boolean:  # Numba's conversion from a byte takes two branches
            value = cgutils.is_not_null(self.builder, self.builder.load(pointer))
        else:
            value = self.context.unpack_value(self.builder, stored_type, pointer)
        return self.context.cast(self.builder, value, stored_type, result_type)

    def _store_value(self, pointer: Any, stored_type: Any, variable: Any) -> None:
        value = self._cast_var(variable, stored_type)
        if isinstance(stored_type, types.Record):
            cgutils.raw_memcpy(self.builder, pointer, value, cgutils.intp_t(stored_type.size), 1)
        else:
            self.context.pack_value(self.builder, stored_type, value, pointer)

    def _lower_call_normal(self, function_type: Any, expression: Any, signature: Any) -> Any:
        if type(function_type) is not types.Function or isinstance(signature.return_type, types.Optional):
            return super()._lower_call_normal(function_type, expression, signature)
        values = self.fold_call_args(function_type, signature, expression.args, expression.vararg, expression.kws)
        if function_type.typing_key is range:
            return self.build_range(signature.return_type, values)
        if is_scalar_extremum(function_type, signature.args):
            (first, second), comparison = values, _EXTREMUM_COMPARISONS[function_type.typing_key]
            return self.builder.select(self._emit_operator(comparison, signature.args, (second, first)), second, first)
        if (callee := COMPILED_HELPERS.get(function_type.get_impl_key(signature))) is not None:
            return self._emit_helper_call(callee, values)
        return self.context.get_function(function_type, signature)(self.builder, values, self.loc)

    def _emit_helper_call(self, callee: Any, values: Any) -> Any:
        """Call the compile result `callee`. If it fails, which a bounds check may do, return its status."""
        builder, calling_convention, description = self.builder, self.call_conv, callee.fndesc
        self.library.add_linking_library(callee.library)
        function = self.module.globals.get(description.mangled_name)
        if function is None:
            function_signature = calling_convention.get_function_type(description.restype, description.argtypes)
            function = llvm_ir.Function(self.module, function_signature, description.mangled_name)
        arguments = self.context.get_arg_packer(description.argtypes).as_arguments(builder, values)
        return_slot = builder.allocate_slot(function.args[0].type.pointee)
        status = builder.call(function, [return_slot, self.function.args[1], *arguments])
        if function.name not in _INFALLIBLE_SYMBOLS:
            with cgutils.if_unlikely(builder, cgutils.is_not_null(builder, status)):
                builder.ret(status)
        if description.restype == types.none:
            return self.context.get_dummy_value()
        if description.restype == types.boolean:
            return self._load_value(return_slot, types.boolean, types.boolean)
        return self.context.get_returned_value(builder, description.restype, builder.load(return_slot))
