"""The data of a benchmark report, computed from run results."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from raskoll_env.core.validation.errors import require
from raskoll_env.tasks import TASKS, Task, get_task
from raskoll_experiments.benchmark import statistics
from raskoll_experiments.benchmark.marks import load_expert_marks
from raskoll_experiments.benchmark.results import MAX_SEEDS, Result
from raskoll_experiments.benchmark.statistics import Estimate, Float64Array

FORMAT, FORMAT_VERSION = "raskoll-benchmark-report", 1
MAX_ALGORITHMS = 16  # each track and revision counts separately
MAX_TASKS = 64  # each budget counts separately
BUDGET_FRACTIONS = np.linspace(0, 1, 9)[1:]  # at which learning curves are sampled
THRESHOLD_COUNT = 61  # of a performance profile

type RunsByTask = dict[str, list[Result]]


def build_report(results: Sequence[Result]) -> dict[str, Any]:
    """Return the content of `report.json` for `results`. Aggregates cover the tasks that every algorithm has run."""
    if not results:
        raise ValueError("there are no runs to report on")
    runs_by_algorithm = _group_runs(results)
    _check_report_size(runs_by_algorithm)
    sorted_results = sorted(results, key=lambda run: (list(TASKS).index(run.task_name), run.task, -run.budget))
    tasks_by_label = {_format_task_label(run): get_task(run.task) for run in sorted_results}
    shared_tasks = _select_shared_tasks(tasks_by_label, runs_by_algorithm.values())
    expert_marks = load_expert_marks()
    scores = [result.score for result in results]
    thresholds = np.linspace(min(*scores, 0), max(*scores, 1), THRESHOLD_COUNT)
    algorithm_summaries = [
        _summarize_algorithm(algorithm_name, runs, shared_tasks, thresholds)
        for algorithm_name, runs in runs_by_algorithm.items()
    ]
    algorithm_summaries.sort(key=lambda algorithm: -algorithm["iqm"]["score"] if shared_tasks else 0)
    return {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "tasks": list(tasks_by_label),
        "shared_tasks": shared_tasks,
        "superseded_tasks": [label for label, task in tasks_by_label.items() if task.is_superseded],
        "expert_scores": {
            label: expert_marks[task.label].score
            for label, task in tasks_by_label.items()
            if task.label in expert_marks
        },
        "shares": BUDGET_FRACTIONS.tolist(),
        "thresholds": thresholds.round(4).tolist(),
        "algorithms": algorithm_summaries,
        "improvements": _compare_algorithms(
            {algorithm["name"]: runs_by_algorithm[algorithm["name"]] for algorithm in algorithm_summaries},
            tasks_by_label,
        ),
    }


def _select_shared_tasks(tasks_by_label: dict[str, Task], algorithm_runs: Iterable[RunsByTask]) -> list[str]:
    """Return the labels that are in all of `algorithm_runs`, keeping only the latest version of each task."""
    shared_labels = set(tasks_by_label).intersection(*algorithm_runs)
    shared_tasks = {label: task for label, task in tasks_by_label.items() if label in shared_labels}
    return [
        label
        for label, task in shared_tasks.items()
        if not any(other.name == task.name and other.version > task.version for other in shared_tasks.values())
    ]


def _check_report_size(runs_by_algorithm: dict[str, RunsByTask]) -> None:
    task_runs = [task_and_runs for runs_by_task in runs_by_algorithm.values() for task_and_runs in runs_by_task.items()]
    for actual_count, max_count, noun in (
        (len(runs_by_algorithm), MAX_ALGORITHMS, "algorithms"),
        (len(dict(task_runs)), MAX_TASKS, "tasks"),
        (max(len(runs) for _, runs in task_runs), MAX_SEEDS, "seeds of a task"),
    ):
        require(
            actual_count <= max_count,
            f"a report holds at most {max_count} {noun}, not {actual_count:,}; use another --out for new runs",
        )


def _format_task_label(result: Result) -> str:
    """Return the task's label, with any non-standard budget, so that different budgets are never pooled."""
    is_standard = result.budget == get_task(result.task).budget
    return result.task if is_standard else f"{result.task} at {result.budget:,} steps"


def _group_runs(results: Sequence[Result]) -> dict[str, RunsByTask]:
    """Group runs by algorithm and task. A name gains its revision or track if the algorithm has several."""
    track_counts = Counter(algorithm_name for algorithm_name, _ in {(run.algorithm, run.track) for run in results})
    revision_counts = Counter(
        algorithm_name for algorithm_name, _ in {(run.algorithm, run.revision) for run in results}
    )
    runs_by_algorithm: dict[str, RunsByTask] = {}
    for run in sorted(results, key=lambda run: run.key):
        algorithm_name = run.algorithm
        if run.revision and revision_counts[run.algorithm] > 1:
            algorithm_name += f" [{run.revision}]"
        if track_counts[run.algorithm] > 1:
            algorithm_name += f" ({run.track})"
        runs_by_algorithm.setdefault(algorithm_name, {}).setdefault(_format_task_label(run), []).append(run)
    return runs_by_algorithm


def _summarize_algorithm(
    algorithm_name: str, runs_by_task: RunsByTask, shared_tasks: list[str], thresholds: Float64Array
) -> dict[str, Any]:
    all_runs = [run for runs in runs_by_task.values() for run in runs]
    algorithm_summary = {
        "name": algorithm_name,
        "track": all_runs[0].track,
        "shaping": any(run.shaping for run in all_runs),
        "imitation": any(run.imitation for run in all_runs),
        "lookahead": max(run.lookahead for run in all_runs),
        "tasks": {task: _summarize_task(runs) for task, runs in runs_by_task.items()},
    }
    if not shared_tasks:
        return algorithm_summary | dict.fromkeys(("iqm", "curve", "profile"))
    scores = [_get_scores(runs_by_task[task]) for task in shared_tasks]
    curves = [_interpolate_curves(runs_by_task[task]) for task in shared_tasks]
    return algorithm_summary | {
        "iqm": _serialize_estimate(statistics.estimate_interquartile_mean(scores)),
        "curve": _serialize_estimate(statistics.estimate_interquartile_mean(curves)),
        "profile": _serialize_estimate(statistics.estimate_performance_profile(scores, thresholds)),
    }


def _summarize_task(runs: list[Result]) -> dict[str, Any]:
    scores, curves = _get_scores(runs), _interpolate_curves(runs)
    curve_range = Estimate(curves.mean(axis=1), curves.min(axis=1), curves.max(axis=1))
    return _serialize_estimate(statistics.estimate_mean(scores)) | {
        "runs": scores.tolist(),
        "curve": _serialize_estimate(curve_range),
    }


def _compare_algorithms(
    runs_by_algorithm: dict[str, RunsByTask], tasks_by_label: dict[str, Task]
) -> list[dict[str, Any]]:
    """Return the probability of improvement for each pair of algorithms, over the tasks that both have run."""
    comparisons = []
    for (algorithm_name, runs), (other_name, other_runs) in combinations(runs_by_algorithm.items(), 2):
        if shared_tasks := _select_shared_tasks(tasks_by_label, (runs, other_runs)):
            scores = ([_get_scores(runs_by_task[task]) for task in shared_tasks] for runs_by_task in (runs, other_runs))
            probability = _serialize_estimate(statistics.estimate_improvement_probability(*scores))
            comparisons.append(
                {"algorithm": algorithm_name, "over": other_name, "tasks": len(shared_tasks), **probability}
            )
    return comparisons


def _get_scores(runs: list[Result]) -> Float64Array:
    return np.array([run.score for run in runs])


def _interpolate_curves(runs: list[Result]) -> Float64Array:
    """Return scores of shape `(len(BUDGET_FRACTIONS), len(runs))`. A curve starts at 0, and keeps its final score."""
    curves = []
    for run in runs:
        step_counts, scores = zip((0, 0.0), *run.curve, (min(run.steps, run.budget), run.score), strict=True)
        curves.append(np.interp(BUDGET_FRACTIONS * run.budget, np.minimum(step_counts, run.budget), scores))
    return np.transpose(curves)


def _serialize_estimate(estimate: Estimate) -> dict[str, Any]:
    return {key: value if value is None else np.round(value, 4).tolist() for key, value in estimate._asdict().items()}
