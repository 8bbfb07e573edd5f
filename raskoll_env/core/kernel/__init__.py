"""The contract between a game and the runtime, the kernels that all games share, and the batch loops."""
