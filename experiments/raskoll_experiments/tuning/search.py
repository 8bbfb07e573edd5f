"""Minimization of a loss over a search space, with Optuna's tree-structured Parzen estimator (TPE)."""

from collections.abc import Callable, Sequence
from math import inf, isfinite

from raskoll_env.core.validation.extras import require_extra
from raskoll_experiments.tuning.search_space import Point, SearchSpace

with require_extra("lab"):
    import optuna

BATCH_SIZE = 8  # fixed, so that the number of workers does not affect the search
MAX_IDLE_BATCHES = 10  # consecutive batches without a new valid point, after which the search stops
MAX_SHRINK_STEPS = 16
MAX_HISTORY_LENGTH = 256  # trials kept for the sampler, whose time per sample grows with their number

type Losses = dict[Point, float]


def minimize_loss(
    search_space: SearchSpace, trial_count: int, seed: int, compute_losses: Callable[[Sequence[Point]], Sequence[float]]
) -> Losses:
    """Return the loss of each point that was tried, in order. An invalid point has an infinite loss.

    The search is a deterministic function of `seed` and the losses, so an interrupted study resumes by repeating it
    on stored results. `trial_count` points are sampled, and a local search then shrinks the best edit.
    """
    losses: Losses = {}

    def evaluate_points(points: Sequence[Point]) -> int:
        """Record the loss of each new point, and return the number of them that are valid."""
        new_points = [point for point in dict.fromkeys(points) if point not in losses]
        losses.update(dict.fromkeys(new_points, inf))
        if valid_points := [
            point for point in new_points if not search_space.find_error(search_space.get_changes(point))
        ]:
            losses.update(zip(valid_points, compute_losses(valid_points), strict=True))
        return len(valid_points)

    if search_space.point_count <= trial_count:
        evaluate_points(list(search_space.iterate_points()))
        return losses

    previous_verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed % 2**32, constant_liar=True))
        study.enqueue_trial(_build_parameters(search_space.find_smallest_edit()))
        remaining_count, idle_batch_count = trial_count, 0
        while remaining_count and idle_batch_count < MAX_IDLE_BATCHES:
            trials = [study.ask() for _ in range(min(BATCH_SIZE, remaining_count))]
            points = [_suggest_point(search_space, trial) for trial in trials]
            evaluated_count = evaluate_points(points)
            remaining_count -= evaluated_count
            idle_batch_count = 0 if evaluated_count else idle_batch_count + 1
            for trial, point in zip(trials, points, strict=True):
                study.tell(trial, losses[point])
            if trials[-1].number >= MAX_HISTORY_LENGTH:
                study = _truncate_history(study)
    finally:
        optuna.logging.set_verbosity(previous_verbosity)

    # TPE keeps changes that barely affect the loss, so try reverting each of them.
    for _ in range(MAX_SHRINK_STEPS):
        smaller_edits = [
            point for best_point in rank_points(losses)[:1] for point in search_space.iterate_smaller_edits(best_point)
        ]
        if not evaluate_points(smaller_edits):
            break
    return losses


def rank_points(losses: Losses) -> list[Point]:
    """Return the points with a finite loss, best first."""
    return sorted((point for point in losses if isfinite(losses[point])), key=losses.__getitem__)


def _truncate_history(study: optuna.Study) -> optuna.Study:
    """Return a copy of `study` with only its best trials and its most recent trials."""
    trials = study.get_trials(deepcopy=False)
    older_trials, recent_trials = trials[: -MAX_HISTORY_LENGTH // 2], trials[-MAX_HISTORY_LENGTH // 2 :]
    truncated_study = optuna.create_study(sampler=study.sampler)
    truncated_study.add_trials(
        [*sorted(older_trials, key=lambda trial: trial.values)[: MAX_HISTORY_LENGTH // 4], *recent_trials]
    )
    return truncated_study


def _suggest_point(search_space: SearchSpace, trial: optuna.Trial) -> Point:
    """Sample a point. Each key has a `keep` parameter, without which nearly every trial would change every key."""
    point = []
    for axis, dimension in enumerate(search_space.dimensions):
        initial_index, value_count = dimension.initial_index, len(dimension.values)
        if initial_index is not None and trial.suggest_categorical(f"keep {axis}", [True, False]):
            point.append(initial_index)
        elif dimension.is_ordered:
            point.append(trial.suggest_int(f"value {axis}", 0, value_count - 1))
        else:
            point.append(trial.suggest_categorical(f"value {axis}", range(value_count)))
    return tuple(point)


def _build_parameters(point: Point) -> dict[str, int]:
    keep_flags = {f"keep {axis}": True for axis in range(len(point))}
    return keep_flags | {f"value {axis}": index for axis, index in enumerate(point)}
