"""Running games: `Engine`, `Batch`, `Game`, agents, replays and the CUDA backend."""
