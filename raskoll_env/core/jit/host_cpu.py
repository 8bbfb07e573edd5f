"""The instruction set extensions of the host CPU, as LLVM detects them."""

from llvmlite.binding import get_host_cpu_features
from numba.core.registry import cpu_target


def has_cpu_feature(name: str) -> bool:
    """Return whether the host CPU has the LLVM target feature `name`, such as `avx512bf16`."""
    return bool(get_host_cpu_features().get(name, False))


def get_target_cpu() -> tuple[str, set[str]]:
    """Return the name and the features of the CPU that Numba compiles for, which its settings may restrict."""
    _, cpu_name, feature_text = cpu_target.target_context.codegen().magic_tuple()
    return cpu_name, {feature[1:] for feature in feature_text.split(",") if feature.startswith("+")}
