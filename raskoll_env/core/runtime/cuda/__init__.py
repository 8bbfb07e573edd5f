"""The CUDA backend of `Batch`, which is imported only for `device="cuda"`."""

import numpy as np
from numba import cuda


def require_gpu() -> None:
    """Raise `RuntimeError` unless numba-cuda can compile kernels and run them on a GPU."""
    if cuda.config.ENABLE_CUDASIM:
        raise RuntimeError(
            "device 'cuda' does not run under Numba's CUDA simulator, whose integers overflow "
            "differently. Unset NUMBA_ENABLE_CUDASIM, or use device='cpu'"
        )
    if not cuda.is_available():
        raise RuntimeError(
            "device 'cuda' needs an NVIDIA GPU and its driver, and none was found. device='cpu' plays the same games"
        )
    if not hasattr(np, "row_stack"):
        raise RuntimeError(
            f"device 'cuda' needs numpy<2.5, as the 'cuda' extra requires, but NumPy {np.__version__} is installed: "
            'numba-cuda uses numpy.row_stack, which NumPy 2.5 removed. Run: pip install "numpy<2.5"'
        )
