"""The rules of Skull-Bash as Numba kernels, one module per rules topic."""
