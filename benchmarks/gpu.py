"""Checks that the GPU's results equal the CPU's, then times Raskoll and Pgx on that GPU."""

import json
import os
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
from rich import box
from rich.console import Console
from rich.table import Table

import raskoll_env as rk
from benchmarks import peers
from benchmarks.interfaces import Workload, skip_warmup
from benchmarks.meter import measure_throughput

OUTPUT_NAMES = ("obs", "mask", "player", "rewards", "done")
PEERS = ("connect_four", "backgammon")
COMPARISON_SLOT_COUNT, COMPARISON_STEP_COUNT = 1000, 1000


def assert_bitwise_equal(cpu: Any, gpu: Any, description: str) -> None:
    """Assert that the arrays `cpu` and `gpu` have equal dtypes, shapes and bytes."""
    expected, actual = np.asarray(cpu), np.asarray(gpu)
    if (expected.dtype, expected.shape, expected.tobytes()) != (actual.dtype, actual.shape, actual.tobytes()):
        raise AssertionError(f"the CPU and the GPU differ in {description}")


def assert_outputs_equal(cpu: rk.Batch, gpu: rk.Batch, step_description: str = "now") -> None:
    """Assert that the output arrays of the two batches are bitwise equal."""
    for name in OUTPUT_NAMES:
        assert_bitwise_equal(getattr(cpu, name), getattr(gpu, name), f"{name}, {step_description}")


def step_and_compare(cpu: rk.Batch, gpu: rk.Batch, step_count: int) -> int:
    """Step both batches with alternating random and scripted actions, and return the number of finished games."""
    finished_count = 0
    for step in range(step_count):
        cpu_actions, gpu_actions = (batch.scripted() if step % 2 else batch.sample() for batch in (cpu, gpu))
        assert_bitwise_equal(cpu_actions, gpu_actions, f"actions, at step {step}")
        cpu.step(cpu_actions)
        gpu.step(gpu_actions)
        assert_outputs_equal(cpu, gpu, f"after step {step}")
        finished_count += int(cpu.done.sum())
    assert_bitwise_equal(cpu.state(), gpu.state(), "every seat's features")
    return finished_count


def run_gpu_batch(game: str, num_envs: int) -> Workload:
    """Step a GPU batch with random actions. Finished games are not counted, as that needs a copy to the host."""
    batch = rk.Batch(game, num_envs, device="cuda")
    while True:
        batch.step(batch.sample())
        yield num_envs, 0


def main(
    num_envs: Annotated[int, typer.Option(min=1, help="Games in each timed batch")] = 1 << 20,
    seconds: Annotated[float, typer.Option(min=0.01, help="The duration of one timing")] = 1,
    repeats: Annotated[int, typer.Option(min=1, help="Timings of each case")] = 3,
    out: Annotated[Path | None, typer.Option(help="Also write the figures here, as JSON")] = None,
) -> None:
    """Compare every game between the CPU and the GPU, then time random play on the GPU."""
    for game in rk.GAMES:
        try:
            gpu = rk.Batch(game, COMPARISON_SLOT_COUNT, device="cuda", shaping=1)
        except (ImportError, RuntimeError) as error:
            raise SystemExit(str(error)) from None
        finished_count = step_and_compare(rk.Batch(game, COMPARISON_SLOT_COUNT, shaping=1), gpu, COMPARISON_STEP_COUNT)
        print(
            f"{game}: equal over {COMPARISON_SLOT_COUNT * COMPARISON_STEP_COUNT:,} steps and {finished_count:,} games"
        )

    # By default JAX silently falls back to the CPU, and preallocates most of the GPU's memory.
    os.environ.update(JAX_PLATFORMS="cuda", XLA_PYTHON_CLIENT_PREALLOCATE="false")
    workloads = {f"Pgx {peer}": peers.run_pgx_game(peer, num_envs) for peer in PEERS}
    workloads |= {game: skip_warmup(run_gpu_batch(game, num_envs)) for game in rk.GAMES}
    rates = {}
    for name in list(workloads):  # one at a time, so that GPU memory holds a single batch
        (rate,) = measure_throughput({(name, "GPU"): workloads.pop(name)}, seconds, repeats).values()
        rates[name] = rate.steps_per_second

    table = Table("Game", "Steps/s", *(f"x {peer}" for peer in PEERS), box=box.MARKDOWN)
    for name, step_rate in rates.items():
        ratios = (f"{step_rate / rates[f'Pgx {peer}']:.3g}" for peer in PEERS)
        table.add_row(name, f"{step_rate:,.0f}", *ratios)
    Console(width=120).print(table)
    if out:
        out.write_text(json.dumps({"num_envs": num_envs, "steps": rates}, indent=2) + "\n", "utf-8")


if __name__ == "__main__":
    typer.run(main)
