"""Intrinsics that work on the addresses of records."""

from collections.abc import Callable
from math import ceil
from typing import Any

from llvmlite import ir
from numba import from_dtype, types
from numba.core import cgutils

from raskoll_env.core.jit.ctypes_records import get_structure_type
from raskoll_env.core.jit.intrinsics import CallSite, intrinsic
from raskoll_env.core.jit.records import Record, Row, get_dtype, kernel

CACHE_LINE_BYTES = 64
MAX_PREFETCH_BURST = 16  # in cache lines; a CPU drops the prefetches that overflow its queue of misses
PREFETCH_PART_COUNT = 4


def prefetch_record(record: Record) -> None:
    """Start loading `record` into the CPU's cache. This does nothing under CUDA or in plain Python."""


def prefetch_part(record: Record, part_index: int) -> None:
    """Like `prefetch_record`, for part `part_index` (a constant) of four. A small record has only part 0."""


@intrinsic(prefetch_record, types.none)
def _emit_prefetch_record(call_site: CallSite, record: Any) -> None:
    _emit_prefetches(call_site, record, _list_line_offsets(call_site))


@intrinsic(prefetch_part, types.none)
def _emit_prefetch_part(call_site: CallSite, record: Any, _: Any) -> None:
    offsets, part_index = _list_line_offsets(call_site), call_site.types[1].literal_value
    part_size = len(offsets) if len(offsets) <= MAX_PREFETCH_BURST else ceil(len(offsets) / PREFETCH_PART_COUNT)
    _emit_prefetches(call_site, record, offsets[part_index * part_size :][:part_size])


def _list_line_offsets(call_site: CallSite) -> list[int]:
    """Return an offset in each cache line that the record, the call's first argument, can overlap."""
    return [*range(0, call_site.types[0].size, CACHE_LINE_BYTES), call_site.types[0].size - 1]


def _emit_prefetches(call_site: CallSite, pointer: Any, offsets: list[int], is_write: bool = False) -> None:
    if call_site.is_cuda:  # which hides memory latency by switching threads
        return
    builder, int32_type, pointer_type = call_site.builder, ir.IntType(32), cgutils.voidptr_t
    signature = ir.FunctionType(ir.VoidType(), [pointer_type, int32_type, int32_type, int32_type])
    prefetch_intrinsic = builder.module.declare_intrinsic("llvm.prefetch", [pointer_type], signature)
    options = int32_type(int(is_write)), int32_type(3), int32_type(1)  # high locality, data cache
    for offset in offsets:
        address = builder.gep(builder.bitcast(pointer, pointer_type), [int32_type(offset)])
        builder.call(prefetch_intrinsic, [address, *options])


def prefetch_element(output_row: Row[int], index: int) -> None:
    """Like `prefetch_record`, for `output_row[index]`, which is about to be written."""


@intrinsic(prefetch_element, lambda output_row, _: types.none(output_row, types.int64))
def _emit_prefetch_element(call_site: CallSite, output_row: Any, index: Any) -> None:
    _emit_prefetches(call_site, call_site.get_element_pointer(output_row, index, 1), [0], is_write=True)


@kernel
def prefetch_output(output_row: Row[int]) -> None:
    """Call `prefetch_element` for the first cache lines of the int8 array `output_row`."""
    for index in range(0, min(len(output_row), MAX_PREFETCH_BURST * CACHE_LINE_BYTES), CACHE_LINE_BYTES):
        prefetch_element(output_row, index)


def define_record_accessor[RecordT: Record](record_class: type[RecordT]) -> Callable[[int, int], RecordT]:
    """Return a kernel `(address, index)` that gives element `index` of the `record_class` array at `address`.

    The access is never bounds-checked, and the array's owner must keep it alive.
    """
    dtype = get_dtype(record_class)
    record_type = from_dtype(dtype)

    def get_record(address: int, index: int) -> RecordT:
        return get_structure_type(dtype).from_address(address + index * dtype.itemsize)  # type: ignore[no-any-return]

    @intrinsic(get_record, lambda *_: record_type(types.int64, types.int64))
    def _emit_pointer(call_site: CallSite, address: Any, index: Any) -> Any:
        builder = call_site.builder
        element_address = builder.add(address, builder.mul(index, index.type(dtype.itemsize)))
        return builder.inttoptr(element_address, call_site.context.get_data_type(record_type).as_pointer())

    return get_record
