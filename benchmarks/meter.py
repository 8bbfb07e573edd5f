"""Measures the throughput of workloads."""

import time
from dataclasses import dataclass
from typing import Any, NamedTuple

from rich.console import Console
from rich.progress import track

from benchmarks.interfaces import Workload


class Throughput(NamedTuple):
    """The rates of one workload."""

    steps_per_second: float
    games_per_second: float


@dataclass
class ThroughputMeter:
    """Accumulates the timings of one workload."""

    workload: Workload
    step_count: int = 0
    game_count: int = 0
    best_step_rate: float = 0

    def run_timing(self, seconds: float) -> None:
        """Run the workload for at least `seconds`, and update `best_step_rate`."""
        initial_step_count, start_time = self.step_count, time.perf_counter()
        while (elapsed := time.perf_counter() - start_time) < seconds:
            step_count, game_count = next(self.workload)
            self.step_count += step_count
            self.game_count += game_count
        self.best_step_rate = max(self.best_step_rate, (self.step_count - initial_step_count) / elapsed)

    def compute_throughput(self) -> Throughput:
        """Return the best rates. Game endings are correlated in a batch, so the game length is over all timings."""
        return Throughput(self.best_step_rate, self.best_step_rate * self.game_count / self.step_count)


def measure_throughput[Key](workloads: dict[Key, Workload], seconds: float, repeats: int) -> dict[Key, Throughput]:
    """Return each workload's best of `repeats` timings. They are interleaved, so that other load affects all alike."""
    console = Console(stderr=True)
    progress_options: dict[str, Any] = {"console": console, "transient": True, "disable": not console.is_terminal}
    meters = {key: ThroughputMeter(workload) for key, workload in workloads.items()}
    for meter in track(meters.values(), "Warming up", **progress_options):
        next(meter.workload)
    for meter in track([*meters.values()] * repeats, "Timing", **progress_options):
        meter.run_timing(seconds)
    return {key: meter.compute_throughput() for key, meter in meters.items()}
