"""Measuring a study's goals with balance reports, and scoring their violation."""

import warnings
from collections.abc import Collection, Iterator, Mapping
from math import inf
from typing import Any, NamedTuple

import raskoll_agents
import raskoll_env as rk
from raskoll_env.core.validation.names import format_unknown_name
from raskoll_experiments.balance.config import BalanceConfig
from raskoll_experiments.balance.formatting import is_count_path
from raskoll_experiments.balance.registry import get_sections
from raskoll_experiments.balance.report import ReportBuilder
from raskoll_experiments.diagnostics import warn_ineffective_option
from raskoll_experiments.jobs import Job, Result, Runner, rules_of
from raskoll_experiments.tuning.study_schema import Goal, is_number

MET, INCONCLUSIVE, NOT_MET = VERDICTS = "met", "cannot_tell", "missed"  # best first
WILDCARD = "*"  # matches any one segment of a path


class Measurement(NamedTuple):
    """A number from a balance report, with its 95% interval."""

    score: float
    low: float
    high: float


type Measurements = Mapping[str, Measurement]  # by dotted path


def measure_sections(
    game: str,
    rules: rk.Rules,
    paths: Collection[str],
    agent_name: str,
    game_count: int,
    seed: int,
    luck_adjusted: bool | None,
    runner: Runner | None = None,
) -> Measurements:
    """Return every number in the report sections that contain `paths`. The seed stored by `runner` is unchanged."""
    sections = {path.partition(".")[0] for path in paths}
    config = BalanceConfig(
        game, rules, [agent_name], game_count, sections, adaptation_step_count=0, luck_adjusted=luck_adjusted
    )
    report, _ = ReportBuilder(config, runner or Runner(workers=1, progress=False), seed).build_report()
    return dict(
        path_and_measurement
        for spec in config.sections
        for path_and_measurement in _iterate_measurements(report.get(spec.name), spec.name)
    )


def measure_job(job: Job) -> Result:
    """Return the measurement of each of the job's `paths` that its rules have."""
    (agent_name,), paths = job["agents"], job["paths"]
    with warnings.catch_warnings(action="ignore", category=raskoll_agents.UnseenRulesWarning):  # the tuner warns once
        measurements = measure_sections(
            job["game"], rules_of(job), paths, agent_name, job["games"], job["seed"], job["luck_adjusted"]
        )
    return {path: measurements[path] for path in paths if path in measurements}


def validate_sections(game: str, paths: Collection[str]) -> None:
    """Raise `ValueError` unless each of `paths` starts with a section of a report on `game`."""
    sections = get_sections(game)
    for path in paths:
        if (section_name := path.partition(".")[0]) not in sections:
            raise ValueError(f"goals: {format_unknown_name(f'section of a {game} report', section_name, sections)}")


def resolve_goals(goals: Mapping[str, Goal], measurements: Measurements) -> dict[str, Goal]:
    """Return the goal of each path in `measurements`, from the matching key of `goals` with the fewest wildcards."""
    paths_by_pattern = {pattern: _find_matching_paths(pattern, goal, measurements) for pattern, goal in goals.items()}
    goals_by_path, used_patterns = {}, set[str]()
    for path in measurements:
        if patterns := [pattern for pattern in goals if path in paths_by_pattern[pattern]]:
            min_wildcard_count = min(pattern.count(WILDCARD) for pattern in patterns)
            first_pattern, *other_patterns = (
                pattern for pattern in patterns if pattern.count(WILDCARD) == min_wildcard_count
            )
            for other_pattern in other_patterns:
                if goals[other_pattern] != goals[first_pattern]:
                    raise ValueError(
                        f"goals: {first_pattern} and {other_pattern} set different goals for {path}; "
                        f"give it exactly one"
                    )
            goals_by_path[path] = goals[first_pattern]
            used_patterns.update((first_pattern, *other_patterns))
    for pattern in sorted(goals.keys() - used_patterns):
        warn_ineffective_option(f"goals.{pattern}", "each path that it matches has a more specific goal")
    return goals_by_path


def compute_total_violation(goals: Mapping[str, Goal], measurements: Measurements) -> float:
    """Return the weighted distance by which intervals extend outside their bands, or `inf` if a path is missing."""
    if not goals.keys() <= measurements.keys():
        return inf
    total_violation = 0.0
    for path, goal in goals.items():
        lower_bound, upper_bound = _get_bounds(goal)
        total_violation += (
            goal.weight
            * max(lower_bound - measurements[path].low, measurements[path].high - upper_bound, 0)
            / goal.scale
        )
    return total_violation


def classify_measurement(goal: Goal, measurement: Measurement | None) -> str:
    """Return `MET` if the interval is inside the goal's band, `NOT_MET` if it is outside, or else `INCONCLUSIVE`."""
    lower_bound, upper_bound = _get_bounds(goal)
    if measurement is None:
        return INCONCLUSIVE
    if measurement.high < lower_bound or measurement.low > upper_bound:
        return NOT_MET
    return MET if lower_bound <= measurement.low and measurement.high <= upper_bound else INCONCLUSIVE


def _iterate_measurements(report_node: Any, path: str) -> Iterator[tuple[str, Measurement]]:
    if is_number(report_node):
        yield path, Measurement(report_node, report_node, report_node)
    elif isinstance(report_node, dict) and all(is_number(report_node.get(key)) for key in Measurement._fields):
        yield path, Measurement(*(report_node[key] for key in Measurement._fields))
    elif isinstance(report_node, dict):
        for key, child_node in report_node.items():
            yield from _iterate_measurements(child_node, f"{path}.{key}")


def _find_matching_paths(pattern: str, goal: Goal, measurements: Measurements) -> list[str]:
    """Return the paths that `pattern` matches. Raise `ValueError` if there are none, or `goal` is in percent."""
    pattern = pattern.removesuffix(".score")
    paths = [path for path in measurements if _is_match(pattern, path)]
    parent_path, _, last_segment = pattern.rpartition(".")
    if not paths and parent_path in measurements:
        raise ValueError(
            f"goals: {parent_path}: {format_unknown_name('key', last_segment, ['score', *Goal.model_fields])}"
        )
    if not measurements:
        raise ValueError(f"goals: under the starting rules, a report has no {pattern!r:.80}")
    if not paths:
        raise ValueError(f"goals: {format_unknown_name('path', pattern, measurements)}")
    is_rate = not is_count_path(paths[0]) and -1 <= measurements[paths[0]].low < measurements[paths[0]].high <= 1
    if is_rate and any(abs(bound or 0) > 1 for bound in (goal.target, goal.low, goal.high)):
        raise ValueError(f"goals: {paths[0]}: rates run from 0 to 1, so write 50% as 0.5")
    return paths


def _is_match(pattern: str, path: str) -> bool:
    if pattern.count(".") != path.count("."):
        return False
    return all(
        pattern_segment in (WILDCARD, path_segment)
        for pattern_segment, path_segment in zip(pattern.split("."), path.split("."), strict=True)
    )


def _get_bounds(goal: Goal) -> tuple[float, float]:
    lower_bound, upper_bound = goal.band
    return -inf if lower_bound is None else lower_bound, inf if upper_bound is None else upper_bound
