"""Running algorithms on tasks, with one job for each seed."""

from collections.abc import Sequence
from typing import Any, cast, get_args

import raskoll_env as rk
from raskoll_agents.importing import IMPORT_PATH, explain_import_errors, import_object
from raskoll_env.core.validation import arguments
from raskoll_env.core.validation.extras import require_extra
from raskoll_env.core.validation.names import format_unknown_name, to_snake_case
from raskoll_env.tasks import get_task
from raskoll_experiments.benchmark.results import MAX_SEEDS, MAX_STEPS, Result, Track
from raskoll_experiments.benchmark.trial import TrainFunction, Trial
from raskoll_experiments.jobs import Job, Runner
from raskoll_experiments.jobs.fingerprints import hash_agent

BASELINES: dict[str, Track] = {  # each reference algorithm's track
    "maskable_ppo": "versus",
    "ppo": "versus",
    "dqn": "versus",
    "self_play": "self_play",
    "td": "self_play",
}
REVISION_LENGTH = 8  # hexadecimal digits of the source hash


def run(
    algorithms: Sequence[str],
    tasks: Sequence[str],
    seeds: int = 3,
    *,
    first_seed: int = 0,
    track: str | None = None,
    steps: int | None = None,
    runner: Runner | None = None,
) -> list[Result]:
    """Train and evaluate each algorithm on each task.

    Args:
        algorithms: Names from `BASELINES`, or `module:name` of functions `(task, seed, report) -> agent`.
        tasks: Task names, or labels such as `tiny-v0` for earlier versions.
        seeds: The number of runs of each algorithm on each task.
        first_seed: The first of their consecutive seeds.
        track: `"versus"` or `"self_play"`. By default a baseline's own track, and otherwise `"versus"`.
        steps: A budget that replaces each task's.
        runner: The job runner. By default, runs execute in this process and are not stored.

    Returns:
        One result for each task, algorithm and seed, in that order.

    Raises:
        ValueError: If an argument is invalid, or an algorithm raises. The message names its file and line.
    """
    seeds = arguments.validate_integer(seeds, "seeds", 1, MAX_SEEDS)
    first_seed = arguments.validate_integer(first_seed, "seed", 0, 2**32 - MAX_SEEDS)
    steps = steps if steps is None else arguments.validate_integer(steps, "steps", 1, MAX_STEPS // 2)
    tasks_by_label = {task.label: task for task in map(get_task, tasks)}
    tracks_by_algorithm = {
        algorithm_name: _resolve_track(algorithm_name, track) for algorithm_name in map(_validate_algorithm, algorithms)
    }
    revisions_by_algorithm = {
        algorithm_name: hash_agent(algorithm_name)[:REVISION_LENGTH]
        for algorithm_name in tracks_by_algorithm
        if algorithm_name not in BASELINES
    }
    for game in dict.fromkeys(task.game for task in tasks_by_label.values()):
        rk.compile_game(game)  # compile once, so that the workers load the kernels from the cache
    jobs = [
        # Listing the algorithm in `agents` makes its source part of the job's hash.
        {
            "task": task.label,
            "agents": [algorithm_name],
            "track": tracks_by_algorithm[algorithm_name],
            "seed": seed,
            "budget": steps or task.budget,
        }
        for task in tasks_by_label.values()
        for algorithm_name in tracks_by_algorithm
        for seed in range(first_seed, first_seed + seeds)
    ]
    job_results = (runner or Runner(workers=1)).map(_run_job, jobs, "Training")
    return [
        Result.model_validate(job_result | {"revision": revisions_by_algorithm.get(job_result["algorithm"])})
        for job_result in job_results
    ]


def _run_job(job: Job) -> dict[str, Any]:
    (algorithm_name,) = job["agents"]
    trial = Trial(get_task(job["task"]), job["track"], job["budget"], job["seed"])
    return trial.run_algorithm(algorithm_name, _load_algorithm(algorithm_name)).model_dump()


def _validate_algorithm(algorithm: str) -> str:
    """Return the canonical name of `algorithm`, or raise `ValueError` if it cannot be loaded."""
    algorithm_name = algorithm.strip() if ":" in algorithm else to_snake_case(algorithm)
    _load_algorithm(algorithm_name)
    return algorithm_name


def _load_algorithm(algorithm_name: str) -> TrainFunction:
    if algorithm_name in BASELINES:
        with require_extra("train"):
            from raskoll_experiments.benchmark import baselines
        return cast(TrainFunction, getattr(baselines, f"train_{algorithm_name}"))
    if not IMPORT_PATH.fullmatch(algorithm_name):
        raise ValueError(f"{format_unknown_name('algorithm', algorithm_name, BASELINES)} (or module:name)")
    with explain_import_errors(f"algorithm {algorithm_name}"):
        train_function = import_object(algorithm_name)
    if not callable(train_function):
        raise ValueError(f"algorithm {algorithm_name} must be a function of (task, seed, report)")
    return cast(TrainFunction, train_function)


def _resolve_track(algorithm: str, requested_track: str | None) -> str:
    track: str = to_snake_case(requested_track) or BASELINES.get(algorithm, "versus")
    if track not in get_args(Track):
        raise ValueError(format_unknown_name("track", requested_track, get_args(Track)))
    if BASELINES.get(algorithm, track) != track:
        raise ValueError(f"{algorithm} runs on the {BASELINES[algorithm]} track, not on {track}")
    return track
