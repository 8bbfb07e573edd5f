"""Control over inlining under CUDA."""

from numba import types

from raskoll_env.core.jit.intrinsics import CallSite, intrinsic


def disable_gpu_inlining() -> None:
    """Compile the calling kernel once under CUDA, and not into each of its callers. This does nothing on the CPU.

    A GPU thread runs the lanes of a SIMD vector one by one, so each copy of a SIMD kernel is very slow to compile.
    """


@intrinsic(disable_gpu_inlining, types.none)
def _emit_noinline_attribute(call_site: CallSite) -> None:
    if call_site.is_cuda:
        call_site.builder.function.attributes.add("noinline")
