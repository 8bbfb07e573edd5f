"""Result files, with one entry for each run of an algorithm on a task."""

import json
from collections.abc import Iterable, Sequence
from itertools import count
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from raskoll_env.core.serialization.files import PathLike, expand_user, read_versioned_json, write_atomically
from raskoll_env.core.validation.models import FailFast, Model, SnakeCase, StrictInteger, limit_length, validate_model
from raskoll_env.core.validation.names import normalize_keys
from raskoll_env.tasks import get_task

FORMAT, FORMAT_VERSION = "raskoll-benchmark", 1
FILE_NAME = "results.json"
MAX_BYTES, MAX_RUNS, MAX_CURVE_POINTS, MAX_STEPS = 50_000_000, 20_000, 1000, 10**15
MAX_SEEDS = 200  # of one algorithm on one task
BUDGET_TOLERANCE = 1.05  # the factor by which a run may exceed its budget, so that its last rollout can finish

Track = Literal["versus", "self_play"]
StepCount = Annotated[StrictInteger, Field(ge=0, le=MAX_STEPS)]
NormalizedScore = Annotated[float, Field(ge=-100, le=100)]
type RunKey = tuple[str, str, str, str, int, int]


class Result(Model):
    """One run of an algorithm on one version of a task.

    Attributes:
        task: The task's name and version, such as `tiny-v1`. A bare name means the current version.
        algorithm: The algorithm's name.
        revision: The version of the algorithm. `run` sets it to a hash of a `module:name`'s source.
        track: `"versus"` or `"self_play"`.
        seed: The run's seed.
        budget: The number of decisions allowed, by default the task's.
        steps: The number of decisions simulated.
        shaping: Whether training used shaped rewards.
        imitation: Whether training or play used an existing agent, weights or data.
        score: The final mean return, normalized so that `random` is 0 and `scripted` is 1.
        wins: The share of evaluation games won.
        lookahead: The mean number of steps that the agent simulated for each decision in evaluation.
        seconds: The CPU time of training.
        curve: `(steps, score)` pairs in order of `steps`.
    """

    task: str
    algorithm: str = Field(min_length=1, max_length=200)
    revision: str | None = Field(default=None, min_length=1, max_length=64)
    track: Annotated[Track, SnakeCase]
    seed: StrictInteger = Field(ge=0, lt=2**64)
    budget: Annotated[StepCount, Field(ge=1)]
    steps: StepCount
    shaping: bool
    imitation: bool
    score: NormalizedScore
    wins: float | None = Field(None, ge=0, le=1)
    lookahead: float = Field(0, ge=0, le=MAX_STEPS)
    seconds: float | None = Field(None, ge=0, le=MAX_STEPS)
    curve: Annotated[tuple[tuple[StepCount, NormalizedScore], ...], limit_length(MAX_CURVE_POINTS)] = ()

    @model_validator(mode="before")
    @classmethod
    def _resolve_task(cls, raw_fields: Any) -> Any:
        raw_fields = normalize_keys(raw_fields) if isinstance(raw_fields, dict) else raw_fields
        if not (isinstance(raw_fields, dict) and isinstance(task_name := raw_fields.get("task"), str)):
            return raw_fields
        task = get_task(task_name)
        return {"budget": task.budget, **raw_fields, "task": task.label}

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        if self.steps > self.budget * BUDGET_TOLERANCE:
            raise ValueError(f"{self.steps:,} steps are over the budget of {self.budget:,}")
        curve_steps = [step_count for step_count, _ in self.curve]
        if curve_steps != sorted(curve_steps) or max(curve_steps, default=0) > self.steps:
            raise ValueError(f"the steps in `curve` must be ascending and at most steps={self.steps}")
        task = get_task(self.task)
        min_score, max_score = task.normalize_return(-1), task.normalize_return(1)
        if not min_score - 1e-3 <= self.score <= max_score + 1e-3:
            raise ValueError(f"score must be from {min_score:z.2f} to {max_score:.2f} on {self.task}, not {self.score}")
        return self

    @property
    def task_name(self) -> str:
        """The task's name without its version."""
        return self.task.rpartition("-v")[0]

    @property
    def key(self) -> RunKey:
        """The fields that identify the run."""
        return self.algorithm, self.revision or "", self.track, self.task, self.budget, self.seed


class _ResultFile(Model):
    format: str
    format_version: int
    runs: Annotated[list[Result], FailFast, limit_length(MAX_RUNS)]


def load_results(path: PathLike) -> list[Result]:
    """Return the runs in the result file `path`, or in the `results.json` of the directory `path`."""
    results_path = expand_user(path)
    results_path = results_path / FILE_NAME if results_path.is_dir() else results_path
    return validate_model(
        _ResultFile, read_versioned_json(results_path, FORMAT, FORMAT_VERSION, MAX_BYTES), str(results_path)
    ).runs


def save_results(path: PathLike, results: Iterable[Result]) -> None:
    """Atomically write a result file, with one line for each run so that diffs are short.

    Args:
        path: The file to create or replace.
        results: The runs.
    """
    result_lines = ",\n".join(json.dumps(result.model_dump(exclude_none=True)) for result in results)
    header = f'"format": "{FORMAT}", "format_version": {FORMAT_VERSION}'
    write_atomically(expand_user(path), f'{{{header}, "runs": [\n{result_lines}\n]}}\n')


def load_result_files(paths: Iterable[Path]) -> list[Result]:
    """Return the runs in all of `paths`, each once. Raises `ValueError` if two copies of a run differ in score."""
    runs_by_key: dict[RunKey, tuple[Result, Path]] = {}
    for path in paths:
        for result in load_results(path):
            earlier_result, earlier_path = runs_by_key.setdefault(result.key, (result, path))
            if earlier_result.score != result.score:
                raise ValueError(
                    f"{earlier_path} and {path} give different scores for seed {result.seed} of "
                    f"{result.algorithm} on {result.task}; give one of them another `algorithm` or `revision`"
                )
    return [result for result, _ in runs_by_key.values()]


def merge_results(stored_results: Sequence[Result], new_results: Sequence[Result]) -> list[Result]:
    """Return the union of both lists, in which no stored run is replaced.

    The same source can score differently, for example after a library upgrade or an edit of a data file. All the new
    runs of that algorithm then get a numbered revision, so that they are reported separately.
    """
    results_by_key = {result.key: result for result in stored_results}
    for algorithm in dict.fromkeys(result.algorithm for result in new_results):
        runs = [result for result in new_results if result.algorithm == algorithm]
        for revision_number in count(1):
            revised_runs = [_number_revision(run, revision_number) for run in runs]
            if all(results_by_key.get(run.key, run).score == run.score for run in revised_runs):
                results_by_key |= {run.key: run for run in revised_runs if run.key not in results_by_key}
                break
    return list(results_by_key.values())


def _number_revision(result: Result, revision_number: int) -> Result:
    if revision_number == 1:
        return result
    return result.model_copy(update={"revision": f"{result.revision or 'rerun'}.{revision_number}"})
