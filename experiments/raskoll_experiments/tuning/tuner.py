"""The stages of a study: validation, search, selection among the finalists, and confirmation."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, chdir
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import raskoll_agents
import raskoll_env as rk
from raskoll_env.core.rules.game_spec import get_spec
from raskoll_env.core.serialization.files import PathLike, expand_user
from raskoll_env.core.validation.errors import prefix_errors
from raskoll_experiments.balance import adaptation
from raskoll_experiments.balance.comparisons import find_disagreements
from raskoll_experiments.balance.config import MAX_GAMES, count_check_games
from raskoll_experiments.balance.registry import create_analyzer, get_analyzer_type
from raskoll_experiments.balance.retraining import RETRAINED_DIRECTORY
from raskoll_experiments.balance.trials import get_trial_sizes
from raskoll_experiments.diagnostics import warn_ineffective_option
from raskoll_experiments.jobs import Runner, job_for, seed_for
from raskoll_experiments.luck_adjustment import EXPERT_AGENT, choose_luck_network, find_value_network
from raskoll_experiments.rule_formatting import format_toml_value
from raskoll_experiments.terminal import print_message
from raskoll_experiments.tuning import goals
from raskoll_experiments.tuning.outputs import SUMMARY_HEADER, StudyDirectory
from raskoll_experiments.tuning.search import minimize_loss, rank_points
from raskoll_experiments.tuning.search_space import Point, SearchSpace
from raskoll_experiments.tuning.study_schema import Study, read_study

TRIAL_GAME_RATIO = 0.4  # a trial's default size, relative to a default balance report
VALUE_AGENT_TRIAL_GAME_RATIO = 0.1  # likewise for a value agent, which is slower and is adjusted for luck
PILOT_GAME_RATIO = 0.05  # likewise, for the pilot that finds which paths a report has
FINALIST_COUNT = 4
FINALIST_GAME_RATIO = 2.5  # the size of a finalist's sample and of the confirmation, relative to a trial
CONFIRMATION_STAGE = "confirmation"
DECIMAL_PLACES = 6


def tune(
    path: PathLike, out: PathLike | None = None, *, seed: int | None = None, runner: Runner | None = None
) -> dict[str, Any]:
    """Search for the smallest rule edit that meets the goals of a study.

    Args:
        path: The study's TOML file. Relative paths in it start from its directory.
        out: A directory for `rules.toml` and `summary.json`.
        seed: The random seed. The default is the study's, or else the seed stored by `runner`, or else a random one.
        runner: Runs the games. The default runs them in this process, and stores them in `out`.

    Returns:
        The content of `summary.json`.

    Raises:
        ValueError: The study is invalid, or `out` is in use or holds a file that would be overwritten.
    """
    path, study_directory = expand_user(path), None if out is None else StudyDirectory(out)
    study, runner = read_study(path), runner or Runner(out, workers=1)
    with ExitStack() as stack:
        stack.enter_context(chdir(path.parent))
        with prefix_errors(path):
            if study_directory:
                study_directory.validate_initial_rules(study.rules)
                stack.enter_context(study_directory)
            study = _apply_run_rules(study)
            tuner = Tuner(study, _choose_seed(study.seed if seed is None else seed, runner, study_directory), runner)
        work_directory = study_directory.path if study_directory else Path(stack.enter_context(TemporaryDirectory()))
        study_summary = tuner.run_study(work_directory / RETRAINED_DIRECTORY)
        if study_directory:
            study_directory.write_results(study.rules, study_summary)
    return study_summary


def _choose_seed(explicit_seed: int | None, runner: Runner, study_directory: StudyDirectory | None) -> int:
    seed = runner.seed(explicit_seed)
    summary_seed = study_directory.read_previous_seed() if study_directory and explicit_seed is None else None
    # In a directory written by version 0.1.0, the stored seed is that of the confirmation stage.
    if summary_seed is not None and seed == seed_for(summary_seed, CONFIRMATION_STAGE):
        return runner.seed(summary_seed)
    return seed


def _apply_run_rules(study: Study) -> Study:
    """Return `study`, with `rules` set to those of its agent if that is a run directory and `rules` is unset."""
    if study.rules is not None:
        return study
    run_rules = raskoll_agents.resolve_rules(study.game, [study.agent_name])
    rule_changes = _subtract_table(run_rules.model_dump(mode="json"), rk.load_rules(study.game).model_dump(mode="json"))
    if rk.load_rules(study.game, rule_changes, warn=False) != run_rules:
        raise ValueError(f"rules: the rules of {study.agent} cannot be written as changes; name a rules file")
    return study.model_copy(update={"rules": rule_changes})


def _subtract_table(table: Mapping[str, Any], default_table: Mapping[str, Any]) -> dict[str, Any]:
    """Return the entries of `table` that are set and differ from `default_table`, recursively."""
    return {
        key: _subtract_table(value, default_table.get(key) or {}) if isinstance(value, dict) else value
        for key, value in table.items()
        if value is not None and value != default_table.get(key)
    }


class Tuner:
    """Runs `study`. The constructor validates it with a short pilot sample, before any long work."""

    def __init__(self, study: Study, seed: int, runner: Runner) -> None:
        self._study, self._seed, self._runner = study, seed, runner
        game, initial_rules = study.game, rk.load_rules(study.game, study.rules)
        goals.validate_sections(game, study.goals)
        self._search_space = SearchSpace(game, initial_rules, study.vary)
        self._validate_agents()
        self._analyzer_type, self._trial_agent_name = get_analyzer_type(game), study.agent_name
        self._report_game_count = get_trial_sizes(self._analyzer_type, study.agent_name).game_count
        trial_game_ratio = VALUE_AGENT_TRIAL_GAME_RATIO if find_value_network(study.agent_name) else TRIAL_GAME_RATIO
        self._trial_game_count = study.games or round(self._report_game_count * trial_game_ratio)
        pilot_game_count = min(
            self._trial_game_count, round(self._analyzer_type.TRIAL_SIZES.game_count * PILOT_GAME_RATIO)
        )
        pilot_measurements = goals.measure_sections(
            game, initial_rules, study.goals, "scripted", pilot_game_count, seed=0, luck_adjusted=False
        )
        self._goals = goals.resolve_goals(study.goals, pilot_measurements)
        self._records_by_stage: dict[str, list[dict[str, Any]]] = {}
        for dimension in self._search_space.dimensions:
            if reason := self._search_space.find_ineffective_reason(dimension):
                warn_ineffective_option(f"vary.{dimension.key}", reason)
        if study.confirm.games and not study.confirmation_agents:
            warn_ineffective_option("confirm.games", "confirm.agents is empty")
        if study.adapt and study.agent_name != EXPERT_AGENT:
            warn_ineffective_option("adapt", f"only agent = {EXPERT_AGENT!r} adapts")

    def run_study(self, cache_directory: Path) -> dict[str, Any]:
        """Run every stage, and return the content of `summary.json`. Adapted agents are stored in `cache_directory`."""
        study, search_space = self._study, self._search_space
        for dimension in search_space.dimensions:
            print_message(f"Varying {dimension.key}: {', '.join(map(format_toml_value, dimension.values))}")
        adapter = adaptation.ExpertAdapter(study.adapt, self._seed, cache_directory)
        if study.agent_name == EXPERT_AGENT:
            self._trial_agent_name = self._adapt_to_search_space(adapter) or EXPERT_AGENT
        compute_trial_losses = partial(self._compute_losses, "trials", self._trial_game_count)
        losses = minimize_loss(search_space, study.trials, seed_for(self._seed, "sampler"), compute_trial_losses)
        # The minimum of many noisy losses is biased low, so the best points are measured again with a new seed.
        finalist_game_count = min(round(self._trial_game_count * FINALIST_GAME_RATIO), MAX_GAMES)
        if finalists := rank_points(losses)[:FINALIST_COUNT]:
            finalist_losses = self._compute_losses("finalists", finalist_game_count, finalists)
            finalists = rank_points(dict(zip(finalists, finalist_losses, strict=True)))
        if not finalists:
            raise ValueError(f"no edit that was tried can be measured: {self._describe_failure(next(iter(losses)))}")
        rule_changes = search_space.get_changes(finalists[0])
        confirmations, adaptation_summary = self._confirm_with_main_agent(rule_changes, finalist_game_count, adapter)
        for agent_name in study.confirmation_agents:
            game_count = study.confirm.games or min(
                count_check_games(self._analyzer_type, study.agent_name, agent_name, self._report_game_count),
                finalist_game_count,
            )
            confirmations.append(self._confirm_changes(rule_changes, agent_name, agent_name, game_count))
        return {
            **SUMMARY_HEADER,
            "game": study.game,
            "game_version": get_spec(study.game).version,
            "seed": self._seed,
            "changes": rule_changes,
            "were": {
                dimension.key: dimension.initial_value
                for dimension in search_space.dimensions
                if dimension.key in rule_changes
            },
            "verdict": _get_worst_verdict(confirmations),
            "levels": confirmations,
            **({adaptation.ADAPTATION: adaptation_summary} if study.agent_name == EXPERT_AGENT else {}),
            **self._records_by_stage,
        }

    def _adapt_to_search_space(self, adapter: adaptation.ExpertAdapter) -> str | None:
        """Return `expert` after a stage under every value of every key, so that one agent can play all the trials."""
        analyzer = create_analyzer(self._study.game, self._search_space.initial_rules)
        rule_variations = {dimension.key: dimension.values for dimension in self._search_space.dimensions}
        try:
            return adapter.train_stage(analyzer, rule_variations=rule_variations)
        except ValueError as error:  # the game rejects some combination of the values
            print_message(f"Adapting to the starting rules only: {error}")
            return adapter.train_stage(analyzer)

    def _confirm_with_main_agent(
        self, rule_changes: dict[str, Any], game_count: int, adapter: adaptation.ExpertAdapter
    ) -> tuple[list[dict[str, Any]], dict[str, Any]]:
        """Return the confirmations, and the summary's `adaptation`. An adapted `expert` first adapts to the edit."""
        trial_agent_name = self._trial_agent_name
        if trial_agent_name == self._study.agent_name:
            confirmation = self._confirm_changes(rule_changes, trial_agent_name, trial_agent_name, game_count)
            return [confirmation], {"steps": 0, "changed": []}
        analyzer = create_analyzer(self._study.game, self._search_space.build_rules(rule_changes))
        agent_names_by_label = {
            adaptation.ADAPTED_LABEL: str(adapter.train_stage(analyzer, trial_agent_name)),
            adaptation.HALF_ADAPTED_LABEL: trial_agent_name,
        }
        with warnings.catch_warnings(
            action="ignore", category=raskoll_agents.UnseenRulesWarning
        ):  # each plays both rules
            confirmations = [
                self._confirm_changes(rule_changes, agent_name, agent_label, game_count)
                for agent_label, agent_name in agent_names_by_label.items()
            ]
        adapted_estimates, half_adapted_estimates = (
            {path: goal["after"] for path, goal in confirmation["goals"].items()} for confirmation in confirmations
        )
        changed_paths = find_disagreements(half_adapted_estimates, adapted_estimates)
        return confirmations, {"steps": adapter.step_count, "changed": changed_paths}

    def _validate_agents(self) -> None:
        """Load each agent under every value of a shape key, and under one new value of each other key.

        That rejects an agent that cannot play, and makes a policy warn once for each key that it was not trained on.
        """
        study, search_space = self._study, self._search_space
        agent_names = [study.agent_name, *study.confirmation_agents]
        for agent_name in agent_names:
            choose_luck_network(study.game, [agent_name], study.luck_adjusted)
        if study.agent_name == EXPERT_AGENT and study.adapt != 0:  # it plays under any rules, and adapts to them
            raskoll_agents.load(agent_names.pop(0), study.game)
        change_sets: list[dict[str, Any]] = [{}]
        for dimension in search_space.dimensions:
            changed_values = [value for value in dimension.values if value != dimension.initial_value]
            is_shape_key = dimension.key in search_space.initial_rules.get_shape_keys()
            change_sets += [
                {dimension.key: value} for value in (changed_values if is_shape_key else changed_values[-1:])
            ]
        for rule_changes in change_sets:
            if not search_space.find_error(rule_changes):
                for agent_name in agent_names:
                    raskoll_agents.load(agent_name, study.game, search_space.build_rules(rule_changes))

    def _compute_losses(self, stage_name: str, game_count: int, points: Sequence[Point]) -> list[float]:
        """Return the loss of each point. All the points of one stage use common random numbers."""
        study, search_space = self._study, self._search_space
        job_fields = {
            "paths": list(self._goals),
            "games": game_count,
            "seed": seed_for(self._seed, stage_name),
            "luck_adjusted": study.luck_adjusted,
        }
        change_sets = [search_space.get_changes(point) for point in points]
        jobs = [
            job_for(study.game, search_space.build_rules(rule_changes), [self._trial_agent_name], **job_fields)
            for rule_changes in change_sets
        ]
        trial_records, losses = self._records_by_stage.setdefault(stage_name, []), []
        description = f"{stage_name.capitalize()} {len(trial_records) + 1} to {len(trial_records) + len(jobs)}"
        for point, job_result in zip(points, self._runner.map(goals.measure_job, jobs, description), strict=True):
            measurements = {path: goals.Measurement(*score_and_bounds) for path, score_and_bounds in job_result.items()}
            violation = goals.compute_total_violation(self._goals, measurements)
            losses.append(round(violation + study.penalty * search_space.compute_edit_size(point), DECIMAL_PLACES))
            trial_records.append(
                {
                    "changes": search_space.get_changes(point),
                    "loss": losses[-1] if len(measurements) == len(self._goals) else None,
                    "scores": {path: measurement.score for path, measurement in measurements.items()},
                }
            )
        if complete_records := [record for record in trial_records if record["loss"] is not None]:
            best_record = min(complete_records, key=lambda record: record["loss"])
            print_message(
                f"{description}: least loss {best_record['loss']:.2f}, with {format_toml_value(best_record['changes'])}"
            )
        return losses

    def _describe_failure(self, first_point: Point) -> str:
        """Return why one edit has no loss: a goal's path is missing from its report, or the game rejects it."""
        for trial_records in self._records_by_stage.values():
            for record in trial_records:
                if missing_paths := [path for path in self._goals if path not in record["scores"]]:
                    return f"with {format_toml_value(record['changes'])}, a report has no {', '.join(missing_paths)}"
        rule_changes = self._search_space.get_changes(first_point)
        return f"{format_toml_value(rule_changes)} is not allowed: {self._search_space.find_error(rule_changes)}"

    def _confirm_changes(
        self, rule_changes: dict[str, Any], agent_name: str, agent_label: str, game_count: int
    ) -> dict[str, Any]:
        """Measure the goals before and after `rule_changes`, with a seed that played no part in choosing them."""
        game, seed = self._study.game, seed_for(self._seed, CONFIRMATION_STAGE)
        print_message(f"Confirming with {agent_label}")

        def measure_goals(rules: rk.Rules) -> goals.Measurements:
            return goals.measure_sections(
                game, rules, self._goals, agent_name, game_count, seed, self._study.luck_adjusted, self._runner
            )

        measurements_before = measure_goals(self._search_space.initial_rules)
        measurements_after = (
            measure_goals(self._search_space.build_rules(rule_changes)) if rule_changes else measurements_before
        )
        goal_results: dict[str, dict[str, Any]] = {
            path: {
                "band": list(goal.band),
                "before": measurements_before[path]._asdict() if path in measurements_before else None,
                "after": measurements_after[path]._asdict() if path in measurements_after else None,
                "verdict": goals.classify_measurement(goal, measurements_after.get(path)),
            }
            for path, goal in self._goals.items()
        }
        return {
            "agent": agent_label,
            "games": game_count,
            "verdict": _get_worst_verdict(goal_results.values()),
            "goals": goal_results,
        }


def _get_worst_verdict(verdict_records: Iterable[Mapping[str, Any]]) -> str:
    return max((str(row["verdict"]) for row in verdict_records), key=goals.VERDICTS.index)
