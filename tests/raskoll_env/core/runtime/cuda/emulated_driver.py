"""An emulated NVIDIA driver, for testing `Batch(device="cuda")` without a GPU.

numba-cuda runs unmodified: it types and lowers each kernel, compiles it to PTX and to H100 machine code, and packs its
arguments. Device memory is host memory, and a launch runs the kernel's LLVM IR on the CPU, one thread at a time, at the
next synchronization or copy. As on a GPU, a misaligned access is an error. The H100 machine code is built but never
executed.
"""

import ctypes
import re
import weakref
from collections import Counter
from contextlib import nullcontext
from types import SimpleNamespace

import llvmlite.binding as llvm
import numpy as np
from numba import cuda
from numba.cuda import codegen, dispatcher
from numba.cuda.cudadrv import devices, driver

from raskoll_env.core.runtime.cuda import launcher

DEFAULT_STREAM_QUEUE, OTHER_STREAM_QUEUE = [], []  # callables that the next `synchronize` runs
FREED_MEMORY = []  # a driver frees memory only after the queued launches have run
CALL_COUNTS = Counter()  # of the driver calls that make the host wait
PTX_BY_KERNEL = {}  # the PTX of each launched kernel, by entry name
REGISTERS = {name: ctypes.c_int32() for name in ("tid", "ctaid", "ntid", "nctaid")}
SHIFT_FUNCTIONS_IR = "".join(  # a CPU takes the shift amount modulo 64, but a GPU clamps it to 64
    f"""
    define linkonce_odr i64 @gpu_{shift}(i64 %word, i64 %amount) {{
      %in_range = icmp ult i64 %amount, 64
      %shifted = {shift} i64 %word, %amount
      %shifted_63 = {shift} i64 %word, 63
      %shifted_64 = {shift} i64 %shifted_63, 1
      %result = select i1 %in_range, i64 %shifted, i64 %shifted_64
      ret i64 %result
    }}"""
    for shift in ("shl", "lshr", "ashr")
)
MISALIGNED_BITS = ctypes.c_int64()  # nonzero after a misaligned access
ALIGNMENT_CHECK_IR = f"""
    define linkonce_odr void @check_alignment(ptr %pointer, i64 %alignment) {{
      %address = ptrtoint ptr %pointer to i64
      %remainder = urem i64 %address, %alignment
      %flag = inttoptr i64 {ctypes.addressof(MISALIGNED_BITS)} to ptr
      %previous = load i64, ptr %flag
      %bits = or i64 %previous, %remainder
      store i64 %bits, ptr %flag
      ret void
    }}"""
SCALAR_SIZES = {"i16": 2, "i32": 4, "float": 4, "i64": 8, "double": 8}
SCALAR_ACCESS = re.compile(
    rf"(?m)^.* (?:load|store) (?P<type>{'|'.join(SCALAR_SIZES)})[ ,]"
    r'.*\* (?P<pointer>%"[^"]+")(?:, align (?P<align>\d+))?.*'
)


def run_queue(queue):
    while queue:
        queue.pop(0)()


def synchronize():
    CALL_COUNTS["synchronize"] += 1
    run_queue(DEFAULT_STREAM_QUEUE)
    run_queue(OTHER_STREAM_QUEUE)
    FREED_MEMORY.clear()


def allocate_memory(size):
    CALL_COUNTS["allocate"] += 1
    memory = np.full(size, 0xA5, np.uint8)  # so that nothing relies on zeros
    owner = memory.view()
    weakref.finalize(owner, FREED_MEMORY.append, memory)
    return driver.MemoryPointer(CONTEXT, ctypes.c_void_p(memory.ctypes.data), size, owner=owner)


def copy_memory(target, source, size):
    CALL_COUNTS["copy"] += 1
    run_queue(DEFAULT_STREAM_QUEUE)
    ctypes.memmove(int(target), int(source), size)


CONTEXT = SimpleNamespace(
    device=SimpleNamespace(id=0, compute_capability=(9, 0)),
    memalloc=allocate_memory,
    synchronize=synchronize,
)


def insert_alignment_checks(code):
    """Return `code` with a check of the declared alignment before each scalar access, except to local variables."""
    variables = set(re.findall(r'(%"[^"]+") = alloca', code))

    def format_checked_access(match):
        if match["pointer"] in variables:
            return match[0]
        alignment = match["align"] or SCALAR_SIZES[match["type"]]
        return f"  call void @check_alignment(ptr {match['pointer']}, i64 {alignment})\n{match[0]}"

    return SCALAR_ACCESS.sub(format_checked_access, code)


def translate_ir_for_cpu(code):
    """Return the NVVM IR `code` as a CPU module that reads `REGISTERS` and has a GPU's shifts and alignment faults."""

    def format_register_load(match):
        return f"load i32, ptr inttoptr (i64 {ctypes.addressof(REGISTERS[match[1]])} to ptr)"

    code = "\ndefine ".join(map(insert_alignment_checks, code.split("\ndefine "))) + ALIGNMENT_CHECK_IR
    code = re.sub(r'call i32 @"llvm\.nvvm\.read\.ptx\.sreg\.(\w+)\.x"\(\)', format_register_load, code)
    code = re.sub(r"= (shl|lshr|ashr) i64 (.+), (%.+)", r"= call i64 @gpu_\1(i64 \2, i64 \3)", code)
    code = re.sub(r"(?m)^target (triple|datalayout).*", "", code)
    return llvm.parse_assembly(code.replace('@"__nv_', '@"') + SHIFT_FUNCTIONS_IR)  # libm replaces libdevice


def load_kernel(library):
    if not hasattr(library, "emulated"):
        library.get_cubin()
        PTX_BY_KERNEL[library._entry_name] = library.get_asm_str()
        module, *callees = map(translate_ir_for_cpu, library.llvm_strs)
        for callee in callees:
            for function in callee.functions:
                if not function.is_declaration:
                    function.linkage = llvm.Linkage.weak_odr
            module.link_in(callee)
        machine = llvm.Target.from_default_triple().create_target_machine(opt=0, jit=True)
        engine = llvm.create_mcjit_compiler(module, machine)
        engine.finalize_object()
        kernel = ctypes.CFUNCTYPE(None)(engine.get_function_address(library._entry_name))
        loaded_module = SimpleNamespace(initialized=True, engine=engine)
        library.emulated = SimpleNamespace(kernel=kernel, module=loaded_module)
    return library.emulated


def launch_kernel(stream, config, kernel, *arguments):
    c_arguments = [ctypes.c_int64(argument) if isinstance(argument, int) else argument for argument in arguments]
    block_count, threads_per_block = config.grid[0], config.block[0]

    def run_threads():
        REGISTERS["nctaid"].value, REGISTERS["ntid"].value = block_count, threads_per_block
        for thread in reversed(range(block_count * threads_per_block)):
            REGISTERS["ctaid"].value, REGISTERS["tid"].value = divmod(thread, threads_per_block)
            kernel(*c_arguments)
        is_misaligned, MISALIGNED_BITS.value = MISALIGNED_BITS.value, 0
        assert not is_misaligned, "CUDA_ERROR_MISALIGNED_ADDRESS"

    DEFAULT_STREAM_QUEUE.append(run_threads)


def install_driver(patch):
    llvm.load_library_permanently("libm.so.6")
    patch.setattr(cuda, "is_available", lambda: True)
    patch.setattr(cuda.config, "CUDA_LOW_OCCUPANCY_WARNINGS", False)
    patch.setattr(launcher, "MAX_BLOCK_COUNT", 2)  # so that each thread processes several slots
    patch.setattr(launcher, "THREADS_PER_BLOCK", 3)
    patch.setattr(devices._runtime, "get_or_create_context", lambda _: CONTEXT)
    patch.setattr(devices._runtime, "ensure_context", nullcontext)
    patch.setitem(vars(driver.driver), "cuMemcpyHtoD", copy_memory)
    patch.setitem(vars(driver.driver), "cuMemcpyDtoH", copy_memory)
    patch.setattr(driver, "_to_core_stream", lambda stream: stream)
    patch.setattr(codegen.CUDACodeLibrary, "get_cufunc", load_kernel)
    patch.setattr(dispatcher, "LaunchConfig", SimpleNamespace)
    patch.setattr(dispatcher, "launch", launch_kernel)
