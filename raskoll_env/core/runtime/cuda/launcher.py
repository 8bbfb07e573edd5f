"""Compiles and launches batch loops as CUDA kernels. No other module uses numba-cuda's internals."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any
from unittest.mock import patch

from llvmlite import ir
from numba import cuda, types
from numba.core import cgutils
from numba.cuda.codegen import CUDACodeLibrary
from numba.cuda.core import event
from numba.cuda.core.compiler_lock import global_compiler_lock
from numba.cuda.cudadrv import nvvm
from numba.cuda.extending import overload
from numba.cuda.target import CUDATargetContext
from numba.np.numpy_support import as_dtype

from raskoll_env.core.jit.dispatch import select_implementations
from raskoll_env.core.jit.fingerprint import compute_fingerprint, hash_module_source
from raskoll_env.core.jit.linker import CompileNotice, copy_function
from raskoll_env.core.jit.records import get_dtype, memoize
from raskoll_env.core.kernel import batch_loops, contract
from raskoll_env.core.kernel.compiler import get_compile_notice, list_played_kernels
from raskoll_env.core.kernel.contract import Kernels

THREADS_PER_BLOCK = 128
MIN_BLOCK_COUNT = 128  # numba-cuda warns about a smaller grid, and a GPU starts this many blocks at once
MAX_BLOCK_COUNT = 2048  # about the resident threads of the largest GPUs; larger batches use a grid-stride loop

_SOURCE_HASH = hash_module_source(__name__)
_KERNELS_BY_LAYOUT: dict[Any, Kernels] = {}


def _get_thread_rows(row_count: int) -> range:
    return range(cuda.grid(1), row_count, cuda.gridsize(1))


def _get_thread_workspace(workspaces: Any) -> Any:
    return workspaces[cuda.grid(1)]


overload(batch_loops.get_thread_rows, target="cuda", strict=False)(lambda row_count: _get_thread_rows)
overload(batch_loops.get_thread_workspace, target="cuda", strict=False)(lambda workspaces: _get_thread_workspace)
event.Listener.register(CompileNotice)  # numba-cuda has its own copy of Numba's events


def _list_unique_modules(library: Any) -> list[Any]:
    libraries = [library]
    for linked_library in libraries:
        libraries += linked_library._linking_libraries.difference(libraries)
    return [linked_library._module for linked_library in libraries]


def _pack_value(context: Any, builder: Any, value_type: Any, value: Any, pointer: Any, align: Any = None) -> None:
    """Store `value` at `pointer`. Copy a record in the widest words that its alignment allows."""
    if not isinstance(value_type, types.Record):
        super(CUDATargetContext, context).pack_value(builder, value_type, value, pointer, align)
        return
    word_size = align or as_dtype(value_type).alignment
    target, source = (builder.bitcast(record, ir.IntType(8 * word_size).as_pointer()) for record in (pointer, value))
    cgutils.memcpy(builder, target, source, cgutils.intp_t(value_type.size // word_size))


@contextmanager
def _patch_compiler(kernels: Kernels) -> Iterator[None]:
    """Override four numba-cuda behaviors that have no option, while it compiles `kernels`."""
    with (
        global_compiler_lock,
        event.install_listener(
            "numba-cuda:run_pass", get_compile_notice(kernels, "CUDA kernels, each on its first use")
        ),
        # A fused `a * b + c` rounds differently from the CPU's.
        patch.object(nvvm, "compile_ir", partial(nvvm.compile_ir, fma=False)),
        # Constant memory holds only 64 KB of lookup tables, and serializes a warp's reads of different addresses.
        patch.object(nvvm, "ADDRSPACE_CONSTANT", nvvm.ADDRSPACE_GLOBAL),
        # The original property lists a module once for every call path that reaches it.
        patch.object(CUDACodeLibrary, "modules", property(_list_unique_modules)),
        # The original method copies a record byte by byte.
        patch.object(CUDATargetContext, "pack_value", _pack_value),
    ):
        for played_kernels in list_played_kernels(kernels):
            select_implementations(played_kernels)
        yield


def _compute_loop_fingerprint(loop: Callable[..., None], kernels: Kernels) -> str:
    """Return the cache key of `loop`. It covers every game that `kernels` plays, because CUDA compiles callees in."""
    game_kernels = list_played_kernels(kernels)
    for game in game_kernels:  # numba-cuda compiles each helper once for its argument types
        if _KERNELS_BY_LAYOUT.setdefault(get_dtype(game.position), game) != game:
            raise ValueError(
                f"device 'cuda' cannot run two games with the layout of {game.position.__name__} in one process"
            )
    functions = [getattr(game, name) for game in game_kernels for name in contract.get_kernel_signatures(game)]
    return compute_fingerprint([loop, *functions], _SOURCE_HASH, str(contract.get_kernel_signatures(kernels)))


@memoize
def _build_cuda_kernel(loop: Any, kernels: Kernels) -> Any:
    renamed_loop = copy_function(loop, f"cuda_{loop.__name__}_{_compute_loop_fingerprint(loop, kernels)}")
    dispatcher = cuda.jit(renamed_loop, lto=False)  # link-time optimization would fuse `a * b + c` again
    dispatcher.compile = _patch_compiler(kernels)(dispatcher.compile)
    with suppress(RuntimeError):  # no cache directory is writable
        dispatcher.enable_caching()
    return dispatcher


def compute_block_count(row_count: int) -> int:
    """Return the number of thread blocks for a loop over `row_count` rows."""
    return min(max(-(-row_count // THREADS_PER_BLOCK), MIN_BLOCK_COUNT), MAX_BLOCK_COUNT)


def launch_loop(loop: Callable[..., None], kernels: Kernels, block_count: int, *arguments: Any) -> None:
    """Queue `loop(*arguments)` on the default stream for the game with `kernels`, compiling it on first use."""
    _build_cuda_kernel(loop, kernels)[block_count, THREADS_PER_BLOCK](*arguments)


@contextmanager
def synchronize_streams() -> Iterator[None]:
    """Wait for every stream before and after a block that writes arrays which the caller can see.

    Torch tensors do not report their stream, so any stream may still be reading those arrays, or may read them next.
    """
    cuda.synchronize()
    yield
    cuda.synchronize()
