"""The Numba types of `simd` vectors, and the lowering of their operators and functions to LLVM vector instructions."""

import operator
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typeconv import Conversion
from numba.extending import lower_cast, models, register_model

from raskoll_env.core.jit import simd
from raskoll_env.core.jit.intrinsics import CallSite, intrinsic
from raskoll_env.core.jit.simd import BYTE_LANE_COUNT, LANE_COUNT

SCALAR_TYPES = (types.Integer, types.Boolean, types.IntEnumMember)
SCALAR_TYPE = types.int64
IR_INT8, IR_INT32, IR_INT64 = ir.IntType(8), ir.IntType(32), ir.IntType(64)
IR_VECTOR, IR_BYTE_VECTOR = ir.VectorType(IR_INT32, LANE_COUNT), ir.VectorType(IR_INT8, BYTE_LANE_COUNT)
HALF_VECTOR_BYTES = BYTE_LANE_COUNT // 2  # AVX2 shuffles each half of a register separately
MAX_SHUFFLED_RECORD_BYTES = 16  # larger records are loaded one at a time


class SimdVectorType(types.Type):  # type: ignore[misc]
    """The Numba type of a vector. Integers convert to it implicitly, by broadcasting."""

    def __init__(self, lane_type: Any, lane_count: int) -> None:
        super().__init__(f"simd_vector_{lane_type}")
        self.lane_type, self.lane_count = lane_type, lane_count

    def can_convert_from(self, _: Any, other: Any) -> Any:
        """Allow the implicit conversion of `other` if it is an integer type."""
        return Conversion.safe if isinstance(other, SCALAR_TYPES) else None

    def unify(self, _: Any, other: Any) -> Any:
        """Return the vector type for a variable that is assigned both a vector and an integer of type `other`."""
        return self if isinstance(other, SCALAR_TYPES) else None


VECTOR_TYPE, BYTE_VECTOR_TYPE = SimdVectorType(types.int32, LANE_COUNT), SimdVectorType(types.int8, BYTE_LANE_COUNT)


@register_model(SimdVectorType)
class _SimdVectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, model_manager: Any, value_type: Any) -> None:
        lane_type = ir.IntType(value_type.lane_type.bitwidth)
        super().__init__(model_manager, value_type, ir.VectorType(lane_type, value_type.lane_count))


def _build_vector(builder: Any, elements: Iterable[Any]) -> Any:
    elements = list(elements)
    vector = ir.Constant(ir.VectorType(elements[0].type, len(elements)), ir.Undefined)
    for lane, element in enumerate(elements):
        vector = builder.insert_element(vector, element, IR_INT32(lane))
    return vector


def _extract_lanes(builder: Any, vector: Any) -> list[Any]:
    return [builder.extract_element(vector, IR_INT32(lane)) for lane in range(vector.type.count)]


def _shuffle_constant(builder: Any, vector: Any, indices: Iterable[int]) -> Any:
    """Return the lanes of `vector` at the constant `indices`. The index equal to the vector's length selects 0."""
    indices = list(indices)
    shuffle_mask = ir.VectorType(IR_INT32, len(indices))(indices)
    return builder.shuffle_vector(vector, vector.type(None), shuffle_mask)


def _pad_lanes(builder: Any, vector: Any, lane_count: int) -> Any:
    """Return `vector` extended with zeros to `lane_count` lanes."""
    if vector.type.count == lane_count:
        return vector
    return _shuffle_constant(builder, vector, (min(lane, vector.type.count) for lane in range(lane_count)))


def _broadcast_scalar(context: Any, builder: Any, source_type: Any, vector_type: Any, value: Any) -> Any:
    lane_value = context.cast(builder, value, source_type, vector_type.lane_type)
    return _shuffle_constant(builder, _build_vector(builder, [lane_value]), [0] * vector_type.lane_count)


for _scalar_type in SCALAR_TYPES:
    lower_cast(_scalar_type, SimdVectorType)(_broadcast_scalar)


def _unify_types(*args: Any) -> Any:
    """Return the one vector type among `args`, int64 if all are integers, and otherwise `None`."""
    value_type, *other_types = {arg for arg in args if not isinstance(arg, SCALAR_TYPES)} or {SCALAR_TYPE}
    return value_type if value_type in (SCALAR_TYPE, VECTOR_TYPE, BYTE_VECTOR_TYPE) and not other_types else None


def _build_uniform_signature(*args: Any) -> Any:
    return value_type(*[value_type] * len(args)) if (value_type := _unify_types(*args)) else None


# Operators on vectors. Numba already implements them for scalars.


def _build_vector_signature(*args: Any) -> Any:
    return _build_uniform_signature(*args) if any(isinstance(arg, SimdVectorType) for arg in args) else None


def _register_operator(function: Any, emit_code: Callable[..., Any], operand_count: int = 2) -> None:
    intrinsic(function, _build_vector_signature, *[SimdVectorType] * operand_count)(
        lambda call, *operands: emit_code(call.builder, *operands)
    )


def _emit_comparison(operator_symbol: str, builder: Any, left_operand: Any, right_operand: Any) -> Any:
    return builder.zext(builder.icmp_signed(operator_symbol, left_operand, right_operand), left_operand.type)


def _emit_extremum(operator_symbol: str, builder: Any, left_operand: Any, right_operand: Any) -> Any:
    return builder.select(
        builder.icmp_signed(operator_symbol, left_operand, right_operand), left_operand, right_operand
    )


_ARITHMETIC_METHODS = {"add": "add", "sub": "sub", "mul": "mul", "and": "and_", "or": "or_"}
for _operator_name, _builder_method in (_ARITHMETIC_METHODS | {"lshift": "shl", "rshift": "ashr"}).items():
    for _dunder_name in (f"__{_operator_name}__", f"__i{_operator_name}__"):
        _register_operator(getattr(operator, _dunder_name), getattr(ir.IRBuilder, _builder_method))
for _operator_name, _comparison_symbol in zip("lt le eq ne ge gt".split(), "< <= == != >= >".split(), strict=True):  # noqa: SIM905
    _register_operator(getattr(operator, _operator_name), partial(_emit_comparison, _comparison_symbol))
_register_operator(operator.neg, ir.IRBuilder.neg, 1)
_register_operator(abs, lambda builder, value: _emit_extremum(">", builder, value, builder.neg(value)), 1)


# Functions of both scalars and vectors.


def _emit_is_nonzero(builder: Any, value: Any) -> Any:
    return builder.icmp_signed("!=", value, value.type(None))


@intrinsic(simd.select_where, _build_uniform_signature)
def _emit_select_where(call_site: CallSite, condition: Any, if_true: Any, if_false: Any) -> Any:
    builder = call_site.builder
    selection = builder.select(_emit_is_nonzero(builder, condition), if_true, if_false)
    if not call_site.is_cuda:
        selection.set_metadata("unpredictable", builder.module.add_metadata([]))  # or LLVM may emit a branch
    return selection


@intrinsic(simd.select_min, _build_uniform_signature)
def _emit_select_min(call_site: CallSite, left_operand: Any, right_operand: Any) -> Any:
    return _emit_extremum("<", call_site.builder, left_operand, right_operand)


@intrinsic(simd.select_max, _build_uniform_signature)
def _emit_select_max(call_site: CallSite, left_operand: Any, right_operand: Any) -> Any:
    return _emit_extremum(">", call_site.builder, left_operand, right_operand)


def _call_float_intrinsic(call_site: CallSite, name: str, value: Any) -> Any:
    builder, is_vector = call_site.builder, isinstance(value.type, ir.VectorType)
    if is_vector and call_site.is_cuda:  # NVVM has no vector form of these intrinsics
        return _build_vector(
            builder,
            (_call_float_intrinsic(call_site, name, lane_value) for lane_value in _extract_lanes(builder, value)),
        )
    suffix = f"v{LANE_COUNT}{value.type.element.intrinsic_name}" if is_vector else value.type.intrinsic_name
    value_type = ir.FunctionType(value.type, [value.type])
    function = cgutils.get_or_insert_function(builder.module, value_type, f"llvm.{name}.{suffix}")
    return builder.call(function, [value])


@intrinsic(simd.ceil_sqrt, _build_uniform_signature)
def _emit_ceil_sqrt(call_site: CallSite, square: Any) -> Any:
    float_type = ir.VectorType(ir.FloatType(), LANE_COUNT) if square.type == IR_VECTOR else ir.FloatType()
    square_root = _call_float_intrinsic(call_site, "sqrt", call_site.builder.sitofp(square, float_type))
    return call_site.builder.fptosi(_call_float_intrinsic(call_site, "ceil", square_root), square.type)


@intrinsic(operator.floordiv, _build_vector_signature, SimdVectorType, SimdVectorType)
def _emit_floor_division(call_site: CallSite, dividend: Any, divisor: Any) -> Any:
    """CPUs have no integer vector division. The float64 quotient of 32-bit integers has the exact floor."""
    builder, float_type = call_site.builder, ir.VectorType(ir.DoubleType(), LANE_COUNT)
    quotient = builder.fdiv(builder.sitofp(dividend, float_type), builder.sitofp(divisor, float_type))
    return builder.fptosi(_call_float_intrinsic(call_site, "floor", quotient), IR_VECTOR)


@intrinsic(simd.reduce_max, lambda vector: SCALAR_TYPE(_unify_types(vector)))
def _emit_reduce_max(call_site: CallSite, lane_values: Any) -> Any:
    builder = call_site.builder
    if not isinstance(lane_values.type, ir.VectorType):
        return lane_values
    return builder.sext(_reduce_lanes(builder, lane_values, partial(_emit_extremum, ">", builder)), IR_INT64)


@intrinsic(simd.pack_lane_bits, lambda condition: SCALAR_TYPE(_unify_types(condition)))
def _emit_pack_lane_bits(call_site: CallSite, condition: Any) -> Any:
    builder, lane_flags = call_site.builder, _emit_is_nonzero(call_site.builder, condition)
    if isinstance(condition.type, ir.VectorType):
        lane_flags = builder.bitcast(lane_flags, ir.IntType(condition.type.count))
    return builder.zext(lane_flags, IR_INT64)


@intrinsic(simd.unpack_lane_bits, lambda _: BYTE_VECTOR_TYPE(SCALAR_TYPE))
def _emit_unpack_lane_bits(call_site: CallSite, bit_set: Any) -> Any:
    builder, lanes = call_site.builder, range(BYTE_LANE_COUNT)
    word_bytes = builder.bitcast(bit_set, ir.VectorType(IR_INT8, IR_INT64.width // 8))
    lane_bytes = _shuffle_constant(builder, word_bytes, (lane // 8 for lane in lanes))
    lane_bits = builder.and_(lane_bytes, IR_BYTE_VECTOR([1 << lane % 8 for lane in lanes]))
    return builder.zext(_emit_is_nonzero(builder, lane_bits), IR_BYTE_VECTOR)


def _has_avx2(call_site: CallSite) -> bool:
    """Return whether AVX2 instructions may be named. LLVM often fails to select them for the portable form."""
    return not call_site.is_cuda and "+avx2" in call_site.context.codegen().magic_tuple()[-1].split(",")


def _call_avx2_intrinsic(builder: Any, name: str, result_type: Any, *operands: Any) -> Any:
    function_type = ir.FunctionType(result_type, [operand.type for operand in operands])
    return builder.call(
        cgutils.get_or_insert_function(builder.module, function_type, f"llvm.x86.avx2.{name}"), operands
    )


def _reduce_lanes(builder: Any, vector: Any, combine: Callable[[Any, Any], Any]) -> Any:
    """Apply `combine` to the two halves of `vector` until one lane remains, and return that lane."""
    while half_count := vector.type.count // 2:
        vector = combine(
            *(_shuffle_constant(builder, vector, range(first, first + half_count)) for first in (0, half_count))
        )
    return builder.extract_element(vector, IR_INT32(0))


@intrinsic(simd.sum_lanes, lambda vector: SCALAR_TYPE(vector if vector == BYTE_VECTOR_TYPE else SCALAR_TYPE))
def _emit_sum_lanes(call_site: CallSite, lane_values: Any) -> Any:
    builder = call_site.builder
    if lane_values.type != IR_BYTE_VECTOR:
        return lane_values
    if _has_avx2(call_site):
        sums_type = ir.VectorType(IR_INT64, BYTE_LANE_COUNT // 8)
        partial_sums = _call_avx2_intrinsic(builder, "psad.bw", sums_type, lane_values, IR_BYTE_VECTOR(None))
    else:
        partial_sums = builder.zext(lane_values, ir.VectorType(ir.IntType(16), BYTE_LANE_COUNT))
    return builder.zext(_reduce_lanes(builder, partial_sums, builder.add), IR_INT64)


@intrinsic(simd.gather_elements, lambda table, index: _unify_types(index)(table, _unify_types(index)))
def _emit_gather_elements(call_site: CallSite, lookup_table: Any, index: Any) -> Any:
    builder = call_site.builder

    def load_element(index: Any, value_type: Any) -> Any:
        element = builder.load(call_site.get_element_pointer(lookup_table, builder.sext(index, IR_INT64), 1))
        return call_site.context.cast(builder, element, call_site.types[0].dtype, value_type)

    if index.type != IR_VECTOR:
        return load_element(index, SCALAR_TYPE)
    return _build_vector(builder, (load_element(index, types.int32) for index in _extract_lanes(builder, index)))


# Loads and stores.


@intrinsic(simd.get_lane_indices, VECTOR_TYPE)
def _emit_lane_indices(_: CallSite) -> Any:
    return IR_VECTOR(list(range(LANE_COUNT)))


@intrinsic(simd.get_byte_lane_indices, BYTE_VECTOR_TYPE)
def _emit_byte_lane_indices(_: CallSite) -> Any:
    return IR_BYTE_VECTOR(list(range(BYTE_LANE_COUNT)))


@intrinsic(simd.narrow_lanes, lambda _: BYTE_VECTOR_TYPE(VECTOR_TYPE))
def _emit_narrow_lanes(call_site: CallSite, lane_values: Any) -> Any:
    builder = call_site.builder
    return _pad_lanes(builder, builder.trunc(lane_values, ir.VectorType(IR_INT8, LANE_COUNT)), BYTE_LANE_COUNT)


@intrinsic(simd.extract_lane, lambda vector, _: SCALAR_TYPE(vector, SCALAR_TYPE))
def _emit_extract_lane(call_site: CallSite, lane_values: Any, lane: Any) -> Any:
    return call_site.builder.sext(call_site.builder.extract_element(lane_values, lane), IR_INT64)


def _shuffle_dynamic(builder: Any, lane_values: Any, sources: Any) -> Any:
    """Emit a shuffle by run-time indices. LLVM reduces this pattern to one instruction where the CPU has one."""
    source_lanes = _extract_lanes(builder, builder.and_(sources, sources.type(sources.type.count - 1)))
    return _build_vector(builder, (builder.extract_element(lane_values, source) for source in source_lanes))


@intrinsic(simd.shuffle_lanes, _build_uniform_signature)
def _emit_shuffle_lanes(call_site: CallSite, lane_values: Any, source_lanes: Any) -> Any:
    builder = call_site.builder
    if lane_values.type != IR_BYTE_VECTOR or not _has_avx2(call_site):
        return _shuffle_dynamic(builder, lane_values, source_lanes)
    source_lanes = builder.and_(source_lanes, IR_BYTE_VECTOR(BYTE_LANE_COUNT - 1))
    halves = (
        _shuffle_constant(builder, lane_values, [*range(first, first + HALF_VECTOR_BYTES)] * 2)
        for first in (0, HALF_VECTOR_BYTES)
    )
    low_values, high_values = (
        _call_avx2_intrinsic(builder, "pshuf.b", IR_BYTE_VECTOR, half, source_lanes) for half in halves
    )
    return builder.select(
        builder.icmp_signed("<", source_lanes, IR_BYTE_VECTOR(HALF_VECTOR_BYTES)), low_values, high_values
    )


@intrinsic(simd.load_lanes, lambda input_row, _: VECTOR_TYPE(input_row, SCALAR_TYPE))
def _emit_load_lanes(call_site: CallSite, input_row: Any, first_index: Any) -> Any:
    builder, lane_count = call_site.builder, min(LANE_COUNT, call_site.types[0].nitems)
    start_pointer = call_site.get_element_pointer(input_row, first_index, lane_count)
    loaded_type = ir.VectorType(ir.IntType(call_site.types[0].dtype.bitwidth), lane_count)
    elements = builder.load(builder.bitcast(start_pointer, loaded_type.as_pointer()), align=1)
    return builder.sext(_pad_lanes(builder, elements, LANE_COUNT), IR_VECTOR)


def _load_field_words(call_site: CallSite, records: Any, first_index: Any, lane_count: int) -> Any:
    """Load the items that hold the field named by the second argument, from `lane_count` consecutive records."""
    builder, record, field_name = call_site.builder, call_site.types[0].dtype, call_site.types[1].literal_value
    load_type = _get_load_type(call_site)
    stride, offset = 8 * record.size // load_type.width, 8 * record.offset(field_name) // load_type.width
    start_pointer, indices = (
        call_site.get_element_pointer(records, first_index, lane_count),
        range(offset, stride * lane_count, stride),
    )
    if record.size > MAX_SHUFFLED_RECORD_BYTES or call_site.is_cuda:
        words_pointer = builder.bitcast(start_pointer, load_type.as_pointer())
        pointers = (builder.gep(words_pointer, [IR_INT32(index)]) for index in indices)
        alignment = _get_field_bits(call_site) // 8
        loaded_block = _build_vector(builder, (builder.load(pointer, align=alignment) for pointer in pointers))
        indices = range(lane_count)
    else:  # one wide load and a shuffle are much faster than a gather
        block_pointer_type = ir.VectorType(load_type, stride * lane_count).as_pointer()
        loaded_block = builder.load(builder.bitcast(start_pointer, block_pointer_type), align=1)
    return builder.zext(
        _shuffle_constant(builder, loaded_block, [*indices, *[loaded_block.type.count] * (LANE_COUNT - lane_count)]),
        IR_VECTOR,
    )


def _get_field_bits(call_site: CallSite) -> int:
    field_type = call_site.types[0].dtype.typeof(call_site.types[1].literal_value)
    return int(call_site.context.get_data_type(field_type).width)


def _get_load_type(call_site: CallSite) -> Any:
    """Return the IR type in which to load a field. Fields within one 32-bit word then share a single shuffle.

    Such a word may be misaligned, which is a fault on a GPU.
    """
    is_word = call_site.types[0].dtype.size % 4 == 0 and not call_site.is_cuda
    return IR_INT32 if is_word else ir.IntType(_get_field_bits(call_site))


def _extract_field(call_site: CallSite, elements: Any) -> Any:
    """Shift the field out of the loaded `elements`, with sign extension."""
    bit_offset = 8 * call_site.types[0].dtype.offset(call_site.types[1].literal_value) % _get_load_type(call_site).width
    left_aligned = call_site.builder.shl(
        elements, IR_VECTOR([32 - _get_field_bits(call_site) - bit_offset] * LANE_COUNT)
    )
    return call_site.builder.ashr(left_aligned, IR_VECTOR([32 - _get_field_bits(call_site)] * LANE_COUNT))


@intrinsic(simd.load_field, lambda records, field, _, *count: VECTOR_TYPE(records, field, SCALAR_TYPE, *count))
def _emit_load_field(call_site: CallSite, records: Any, _: Any, first_index: Any, *optional_count: Any) -> Any:
    lane_count = min(call_site.types[3].literal_value if optional_count else LANE_COUNT, call_site.types[0].nitems)
    return _extract_field(call_site, _load_field_words(call_site, records, first_index, lane_count))


def _load_block(builder: Any, array_start: Any, offset: int, byte_count: int) -> Any:
    """Load a vector of `byte_count` bytes, from `offset` bytes after the pointer `array_start`."""
    pointer = builder.gep(builder.bitcast(array_start, IR_INT8.as_pointer()), [IR_INT64(offset)])
    return builder.load(builder.bitcast(pointer, ir.VectorType(IR_INT8, byte_count).as_pointer()), align=1)


@intrinsic(simd.load_bytes, BYTE_VECTOR_TYPE)
def _emit_load_bytes(call_site: CallSite, input_row: Any) -> Any:
    builder, byte_count = call_site.builder, call_site.types[0].nitems
    row_start = call_site.get_element_pointer(input_row, IR_INT64(0), byte_count)
    return _pad_lanes(builder, _load_block(builder, row_start, 0, byte_count), BYTE_LANE_COUNT)


def _interleave_bytes(builder: Any, first_vector: Any, second_vector: Any, group_size: int, first_byte: int) -> Any:
    """Alternate groups of bytes of two byte vectors, from `first_byte` (0 or 8) of each half. It is one instruction."""
    indices = [
        vector_start + half_start + first_byte + group_start + index
        for half_start in (0, HALF_VECTOR_BYTES)
        for group_start in range(0, HALF_VECTOR_BYTES // 2, group_size)
        for vector_start in (0, BYTE_LANE_COUNT)
        for index in range(group_size)
    ]
    return builder.shuffle_vector(first_vector, second_vector, ir.VectorType(IR_INT32, BYTE_LANE_COUNT)(indices))


def _load_byte_column(call_site: CallSite, records: Any, byte_offset: int) -> Any:
    """Return the byte vector of byte `byte_offset` of each of `records`.

    This is one column of a matrix transposition. LLVM shares the loads and interleaves between the columns of a record.
    """
    builder, record_count, record_size = call_site.builder, call_site.types[0].nitems, call_site.types[0].dtype.size
    array_start = call_site.get_element_pointer(records, IR_INT64(0), record_count)
    offsets = range(0, record_count * record_size, record_size)
    if call_site.is_cuda:
        blocks = (_load_block(builder, array_start, offset + byte_offset, 1) for offset in offsets)
        column = _build_vector(builder, (builder.extract_element(block, IR_INT32(0)) for block in blocks))
        return _pad_lanes(builder, column, BYTE_LANE_COUNT)
    halves = [ir.VectorType(IR_INT8, HALF_VECTOR_BYTES)(None)] * BYTE_LANE_COUNT
    for index, offset in enumerate(offsets):
        block = _load_block(builder, array_start, offset, min(HALF_VECTOR_BYTES, offsets.stop - offset))
        halves[index] = _pad_lanes(builder, block, HALF_VECTOR_BYTES)
    concatenation = ir.VectorType(IR_INT32, BYTE_LANE_COUNT)(list(range(BYTE_LANE_COUNT)))
    rows = [
        builder.shuffle_vector(*halves[index::HALF_VECTOR_BYTES], concatenation) for index in range(HALF_VECTOR_BYTES)
    ]
    for group_size in (1, 2, 4, 8):
        first_byte = byte_offset * group_size & HALF_VECTOR_BYTES // 2
        rows = [
            _interleave_bytes(builder, *pair, group_size, first_byte)
            for pair in zip(rows[::2], rows[1::2], strict=True)
        ]
    return rows[0]


@intrinsic(simd.load_byte_field, BYTE_VECTOR_TYPE)
def _emit_load_byte_field(call_site: CallSite, records: Any, _: Any, *optional_bit: Any) -> Any:
    builder, field_offset = call_site.builder, call_site.types[0].dtype.offset(call_site.types[1].literal_value)
    byte_offset, bit_offset = divmod(8 * field_offset + (call_site.types[2].literal_value if optional_bit else 0), 8)
    low_bytes = _load_byte_column(call_site, records, byte_offset)
    if not bit_offset:
        return low_bytes
    high_bits = builder.shl(_load_byte_column(call_site, records, byte_offset + 1), IR_BYTE_VECTOR(8 - bit_offset))
    return builder.or_(high_bits, builder.lshr(low_bytes, IR_BYTE_VECTOR(bit_offset)))


@intrinsic(simd.are_records_equal, types.boolean)
def _emit_are_records_equal(call_site: CallSite, *records: Any) -> Any:
    builder, last_offset = call_site.builder, call_site.types[0].size - BYTE_LANE_COUNT
    differences = cgutils.alloca_once_value(builder, IR_BYTE_VECTOR(None))
    with cgutils.for_range(builder, IR_INT64(-(-call_site.types[0].size // BYTE_LANE_COUNT))) as loop:
        offset = _emit_extremum("<", builder, builder.mul(loop.index, IR_INT64(BYTE_LANE_COUNT)), IR_INT64(last_offset))
        pointers = (builder.gep(builder.bitcast(record, IR_INT8.as_pointer()), [offset]) for record in records)
        blocks = (_load_block(builder, pointer, 0, BYTE_LANE_COUNT) for pointer in pointers)
        builder.store(builder.or_(builder.load(differences), builder.xor(*blocks)), differences)
    lane_bits = builder.bitcast(_emit_is_nonzero(builder, builder.load(differences)), ir.IntType(BYTE_LANE_COUNT))
    return builder.not_(_emit_is_nonzero(builder, lane_bits))


def _store_lanes(call_site: CallSite, output_row: Any, first_index: Any, stored_vector: Any) -> None:
    builder, lane_count = call_site.builder, call_site.types[3].literal_value
    if call_site.types[0].layout != "C":  # observations on the GPU are column-major
        for index in range(lane_count):
            element_pointer = call_site.get_element_pointer(output_row, builder.add(first_index, IR_INT64(index)), 1)
            builder.store(builder.extract_element(stored_vector, IR_INT32(index)), element_pointer)
        return
    stored_vector = _shuffle_constant(builder, stored_vector, range(lane_count))
    start_pointer = builder.bitcast(
        call_site.get_element_pointer(output_row, first_index, lane_count), stored_vector.type.as_pointer()
    )
    builder.store(stored_vector, start_pointer, align=1)


def _type_write_lanes(output_row: Any, _: Any, vector: Any, lane_count: Any) -> Any:
    return types.none(output_row, SCALAR_TYPE, vector if vector == BYTE_VECTOR_TYPE else VECTOR_TYPE, lane_count)


@intrinsic(simd.write_lanes, _type_write_lanes)
def _emit_write_lanes(call_site: CallSite, output_row: Any, first_index: Any, lane_values: Any, _: Any) -> None:
    stored_type = ir.VectorType(ir.IntType(call_site.types[0].dtype.bitwidth), lane_values.type.count)
    _store_lanes(call_site, output_row, first_index, call_site.builder.trunc(lane_values, stored_type))
