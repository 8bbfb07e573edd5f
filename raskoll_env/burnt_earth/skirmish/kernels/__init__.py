"""The rules of Skirmish as Numba kernels, one module per rules topic."""
