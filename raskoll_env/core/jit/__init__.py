"""Kernel compilation: records, the linker, the disk cache and intrinsics. Only this package uses Numba's internals."""
