"""Temporary records for kernels, which cannot allocate on the heap."""

from collections.abc import Callable

from numba import from_dtype
from numba.core import cgutils

from raskoll_env.core.jit.ctypes_records import get_structure_type
from raskoll_env.core.jit.intrinsics import CallSite, intrinsic
from raskoll_env.core.jit.records import Record, get_dtype


def define_stack_allocator[Scratch: Record](record_class: type[Scratch]) -> Callable[[], Scratch]:
    """Return a kernel that allocates a zeroed `record_class` on the stack, valid until the kernel's caller returns."""
    dtype = get_dtype(record_class)
    record_type = from_dtype(dtype)

    def allocate_record() -> Scratch:
        return get_structure_type(dtype)()  # type: ignore[no-any-return]

    @intrinsic(allocate_record, record_type)
    def _emit_allocation(call_site: CallSite) -> object:
        builder = call_site.builder
        with builder.goto_entry_block():
            pointer = builder.alloca(call_site.context.get_data_type(record_type))
        pointer.align = 8
        cgutils.memset(builder, pointer, cgutils.intp_t(record_type.size), 0)
        return pointer

    return allocate_record
