"""Times every game through every interface and feature, and the peer libraries in the same run."""

import sys
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

import raskoll_env as rk
from benchmarks import agents, cases, memory, peers, report, startup
from benchmarks.cases import BATCH, INTERFACE_TABLE, PETTINGZOO, PGX, THREAD_TABLE, BenchmarkCase
from benchmarks.machine import describe_machine, pin_to_one_core
from benchmarks.meter import Throughput, measure_throughput
from benchmarks.report import GAME_RATE_COLUMN, PEER_TABLE, RATIO_TABLE, STEP_RATE_COLUMN, Measurement
from raskoll_agents import UnseenRulesWarning

TD_LABEL = "train --algorithm td"
FIRST_STEP_TABLE, COMMAND_TABLE, MEMORY_TABLE = "Seconds to the first step", "Command", "Memory"


class RunSettings(NamedTuple):
    """The extent of a run."""

    seconds: float  # of one timing
    repeats: int  # timings of each case
    command_repeats: int  # runs of each command, of which the first may compile
    td_step_count: int
    memory_step_count: int
    cold_interfaces: Sequence[str]  # those whose first step is timed with an empty kernel cache
    include_large_batch: bool


FULL_RUN = RunSettings(0.5, 3, 2, 100_000, 100_000_000, list(startup.FIRST_STEP_CODE), include_large_batch=True)
QUICK_RUN = RunSettings(0.1, 2, 1, 5000, 1_000_000, [startup.DEFAULT_VECTOR_ENV], include_large_batch=False)


def _create_ratio(label: str, baseline: str, game: str, ratio: float) -> Measurement:
    return Measurement(RATIO_TABLE, f"{label} to {baseline}", game, ratio)


def _measure_cases(
    game_cases: Iterable[tuple[str, BenchmarkCase]], settings: RunSettings, include_peers: bool = False
) -> Iterator[Measurement]:
    """Interleave the timings of `game_cases`, which are pairs of a game and a case, and yield the rates and ratios."""
    cases_by_key = {(game, case.table, case.label): case for game, case in game_cases}
    workloads = {key: case.create_workload() for key, case in cases_by_key.items()}
    if include_peers:
        workloads["", PEER_TABLE, PGX] = peers.run_pgx_game("connect_four")
        workloads["", PEER_TABLE, PETTINGZOO] = peers.run_pettingzoo_connect_four()
    rates = measure_throughput(workloads, settings.seconds, settings.repeats)
    peer_rates: dict[str, Throughput] = {
        label: rate for (_, table, label), rate in rates.items() if table == PEER_TABLE
    }
    for peer, rate in peer_rates.items():
        yield Measurement(PEER_TABLE, peer, STEP_RATE_COLUMN, rate.steps_per_second)
        yield Measurement(PEER_TABLE, peer, GAME_RATE_COLUMN, rate.games_per_second)
    for (game, table, label), case in cases_by_key.items():
        rate = rates[game, table, label]
        if case.baseline is not None:
            baseline_rate = peer_rates.get(case.baseline) or rates[game, table, case.baseline]
            yield _create_ratio(label, case.baseline, game, rate.steps_per_second / baseline_rate.steps_per_second)
        yield Measurement(table, label, game, rate.steps_per_second)
        if (table, label) == (INTERFACE_TABLE, BATCH):
            yield Measurement(table, f"{label}: games a second", game, rate.games_per_second)


def measure_interfaces(games: Sequence[str], settings: RunSettings) -> Iterator[Measurement]:
    """Time each interface and the peers on one core."""
    game_cases = [(game, case) for game in games for case in cases.list_interface_cases(game)]
    with pin_to_one_core():
        yield from _measure_cases(game_cases, settings, include_peers=True)


def measure_features(games: Sequence[str], settings: RunSettings) -> Iterator[Measurement]:
    """Time each agent and each stored format on one core. Their steps vary in cost, so each has one long timing."""
    settings = settings._replace(seconds=settings.seconds * settings.repeats, repeats=1)
    with pin_to_one_core(), warnings.catch_warnings(action="ignore", category=UnseenRulesWarning):
        for game in games:
            yield from _measure_cases([(game, case) for case in cases.list_feature_cases(game)], settings)


def measure_threads(games: Sequence[str], settings: RunSettings) -> Iterator[Measurement]:
    """Time two threads against one."""
    for game in games:
        for case_group in cases.list_thread_cases(game, settings.include_large_batch):
            yield from _measure_cases([(game, case) for case in case_group], settings)
        agents.measure_td_rate(game, 1, 1, num_envs=8)  # loads the kernels
        one_thread_rate, two_thread_rate = (agents.measure_td_rate(game, n, settings.td_step_count) for n in (1, 2))
        yield Measurement(THREAD_TABLE, TD_LABEL, game, one_thread_rate)
        yield Measurement(THREAD_TABLE, f"{TD_LABEL}, 2 threads", game, two_thread_rate)
        yield _create_ratio(f"{TD_LABEL}, 2 threads", TD_LABEL, game, two_thread_rate / one_thread_rate)


def measure_first_steps(games: Sequence[str], settings: RunSettings) -> Iterator[Measurement]:
    """Time a new process's first step on one core, with a full kernel cache and with an empty one."""
    with pin_to_one_core():
        for game in games:
            rk.compile_game(game)
            seconds = min(startup.measure_first_step(game, "Batch", is_cached=True) for _ in range(settings.repeats))
            yield Measurement(FIRST_STEP_TABLE, "Batch", game, seconds)
            for interface in settings.cold_interfaces:
                seconds = startup.measure_first_step(game, interface, is_cached=False)
                yield Measurement(FIRST_STEP_TABLE, f"Compiling, {interface}", game, seconds)


def measure_commands(_: Sequence[str], settings: RunSettings) -> Iterator[Measurement]:
    """Time the smallest run of each command."""
    for command_line in startup.COMMAND_LINES:
        seconds = min(startup.measure_command(command_line) for _ in range(settings.command_repeats))
        yield Measurement(COMMAND_TABLE, f"`raskoll {command_line}`", "Seconds", seconds)


def measure_memory(games: Sequence[str], settings: RunSettings) -> Iterator[Measurement]:
    """Measure the size of each game, and the growth of the process over a long run."""
    growth_label = f"Bytes of growth over {report.format_si_number(settings.memory_step_count)} steps"
    for game in games:
        yield Measurement(MEMORY_TABLE, "Bytes a game", game, memory.measure_game_bytes(game))
        yield Measurement(
            MEMORY_TABLE, growth_label, game, memory.measure_memory_growth(game, settings.memory_step_count)
        )


SECTIONS: dict[str, Callable[[Sequence[str], RunSettings], Iterator[Measurement]]] = {
    "interfaces": measure_interfaces,
    "features": measure_features,
    "threads": measure_threads,
    "first-step": measure_first_steps,
    "commands": measure_commands,
    "memory": measure_memory,
}


def main(
    games: Annotated[list[str] | None, typer.Argument(help="By default, all of them")] = None,
    quick: Annotated[bool, typer.Option(help="Shorten every timing, and skip the largest batches")] = False,
    section: Annotated[list[str] | None, typer.Option(help=f"Run only this of: {', '.join(SECTIONS)}")] = None,
    seconds: Annotated[float | None, typer.Option(min=0.01, help="The duration of one timing")] = None,
    repeats: Annotated[int | None, typer.Option(min=1, help="Timings of each case")] = None,
    long_run: Annotated[int | None, typer.Option(min=1, help="Steps over which memory growth is measured")] = None,
    cold: Annotated[bool, typer.Option(help="Also time each game's first compile")] = True,
    out: Annotated[Path, typer.Option(help="The output directory")] = Path("results"),
) -> None:
    """Write speed.json, speed.md and speed.svg after each section, and finally print the tables."""
    for names, valid_names in ((games, rk.GAMES), (section, SECTIONS)):
        if unknown_names := set(names or ()).difference(valid_names):
            raise typer.BadParameter(f"{min(unknown_names)!r} is not one of {', '.join(valid_names)}")
    defaults = QUICK_RUN if quick else FULL_RUN
    settings = defaults._replace(
        seconds=seconds or defaults.seconds,
        repeats=repeats or defaults.repeats,
        memory_step_count=long_run or defaults.memory_step_count,
        cold_interfaces=defaults.cold_interfaces if cold else [],
    )
    machine, measurements = describe_machine(), list[Measurement]()
    for name in section or SECTIONS:
        start_time = time.perf_counter()
        measurements += SECTIONS[name](games or rk.GAMES, settings)
        report.write_results(machine, measurements, out)
        print(f"{name}: {time.perf_counter() - start_time:.0f} s", file=sys.stderr)
    print(report.format_markdown(machine, measurements))


if __name__ == "__main__":
    typer.run(main)
