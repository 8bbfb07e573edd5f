"""Describes the machine and the libraries of a benchmark run, and pins a run to one core."""

import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version

from raskoll_env.core.jit.host_cpu import get_target_cpu
from raskoll_env.core.runtime.threads import count_usable_cores

LIBRARIES = ("numba", "pgx", "jax", "pettingzoo", "gymnasium", "stable-baselines3")
INSTRUCTION_SETS = {
    "avx512f": "AVX-512",
    "avx2": "AVX2",
    "avx": "AVX",
    "sse4.2": "SSE4.2",
    "sve": "SVE",
    "neon": "NEON",
}


def describe_machine() -> dict[str, str]:
    """Return the CPU that kernels are compiled for, which `NUMBA_CPU_FEATURES` may restrict, and the versions."""
    cpu_name, features = get_target_cpu()
    instruction_sets = (name for feature, name in INSTRUCTION_SETS.items() if feature in features)
    return {
        "cpu": cpu_name,
        "instruction set": next(instruction_sets, f"the default of {cpu_name}"),
        "cores": str(count_usable_cores()),
        "platform": platform.platform(),
        "python": platform.python_version(),
    } | {name: version(name) for name in LIBRARIES}


@contextmanager
def pin_to_one_core() -> Iterator[None]:
    """Restrict the CPU affinity to one core, on Linux. Threads that start in the block inherit the restriction."""
    if not hasattr(os, "sched_setaffinity"):
        yield
        return
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)
