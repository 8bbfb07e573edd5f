"""Measures a game's memory use."""

import psutil

import raskoll_env as rk

BATCH_SIZE = 4096


def measure_game_bytes(game: str) -> int:
    """Return the size of one game's state, observation and mask."""
    ruleset = rk.Game(game).ruleset
    return ruleset.state_dtype.itemsize + ruleset.size + ruleset.action_count


def measure_memory_growth(game: str, step_count: int) -> int:
    """Return the bytes by which resident memory grows over `step_count` steps of `game`."""
    batch = rk.Batch(game, BATCH_SIZE, threads=2)
    batch.step(batch.sample())
    initial_rss = psutil.Process().memory_info().rss
    for _ in range(step_count // len(batch)):
        batch.step(batch.sample())
    return int(psutil.Process().memory_info().rss - initial_rss)
