"""Trials: samples of games under modified rules, played as jobs and stored as columns."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pkgutil import resolve_name
from typing import Any, NamedTuple

import numpy as np

import raskoll_agents
import raskoll_env as rk
from raskoll_agents.evaluation.luck import load_evaluator
from raskoll_env.core.kernel.batch_loops import Bot
from raskoll_env.core.rules.game_spec import get_spec
from raskoll_env.core.runtime.agents import request_actions
from raskoll_env.core.runtime.engine import Engine
from raskoll_env.core.runtime.results import compute_win_shares
from raskoll_env.core.validation.arguments import Int64Array
from raskoll_experiments.balance.analyzer import GameAnalyzer, RuleChanges, TrialSizes
from raskoll_experiments.balance.estimates import ScoreSample
from raskoll_experiments.balance.event_collection import Array, Columns, RecordedGames, record_games
from raskoll_experiments.jobs import Job, Result, Runner, job_for, rules_of, seed_for
from raskoll_experiments.luck_adjustment import find_value_network, is_search_agent

BASELINE_TRIAL = "as_written"
MIN_SEARCH_JOB_COUNT = 12  # so that a small trial of a slow agent still uses every worker


class Trial(NamedTuple):
    """A sample of games to play.

    Attributes:
        name: Identifies the trial within an experiment, and determines its seed.
        game_count: The number of games.
        variants: Rule changes, each for an equal and consecutive range of the games.
        mistake_probability: The probability that one seat of each game replaces an action with a random one.
    """

    name: str
    game_count: int
    variants: Sequence[RuleChanges]
    mistake_probability: float = 0

    @property
    def variant_indices(self) -> Int64Array:
        """The index into `variants` of each game."""
        return np.arange(self.game_count) * len(self.variants) // self.game_count


def get_noisy_seats(game_indices: Int64Array, seat_count: int) -> Int64Array:
    """Return the seat to which `Trial.mistake_probability` applies in each game."""
    return game_indices % seat_count


def get_trial_sizes(analyzer: GameAnalyzer | type[GameAnalyzer], agent_name: str | None) -> TrialSizes:
    """Return the default sample sizes for `agent_name`. A value agent is slower, and its luck is always measured."""
    return analyzer.VALUE_AGENT_TRIAL_SIZES if agent_name and find_value_network(agent_name) else analyzer.TRIAL_SIZES


def apply_changes(game: str, rules: rk.Rules, rule_changes: RuleChanges) -> rk.Rules:
    """Return `rules` with `rule_changes` that the user did not write, and so without warnings about them."""
    return rk.load_rules(game, {"base": rules, **rule_changes}, warn=False)


def play_trial_job(job: Job) -> Result:
    """Play a range of a trial's games. Game n uses the dice of slot n, however the trial is split into jobs."""
    game, base_rules, first_slot = job["game"], rules_of(job), job["first_slot"]
    rule_variants = [
        (apply_changes(game, base_rules, rule_changes), game_count) for rule_changes, game_count in job["variants"]
    ]
    slot_rules = [rules for rules, game_count in rule_variants for _ in range(game_count)]
    engine = Engine.create_empty(game, len(slot_rules), slot_rules, "vector", thread_count=1)
    engine.reseed_slots(job["seed"], first_slot=first_slot)
    analyzer_type: type[GameAnalyzer] = resolve_name(job["analyzer"])
    analyzer = analyzer_type(game, slot_rules[0])
    noisy_seats = get_noisy_seats(first_slot + engine.all_slots, analyzer.rules.seats)
    rng = np.random.default_rng([job["seed"], first_slot])

    def choose_actions(slot_indices: Int64Array) -> Int64Array:
        actions = request_actions(agent, engine, slot_indices)
        if job["mistake_probability"]:
            is_mistake = engine.player[slot_indices] == noisy_seats[slot_indices]
            is_mistake &= rng.random(len(slot_indices)) < job["mistake_probability"]
            actions[is_mistake] = engine.choose_actions(slot_indices[is_mistake], Bot.RANDOM)
        return actions

    with warnings.catch_warnings(action="ignore", category=raskoll_agents.UnseenRulesWarning):  # see `run_trial`
        agent = raskoll_agents.load(job["agents"][0], game, analyzer.rules)
        luck_network = agent if job["luck_network"] == job["agents"][0] else job["luck_network"]
        recorded_games = record_games(
            engine,
            choose_actions,
            analyzer.is_setup_complete,
            analyzer.EVENT_FORMATS,
            analyzer.FIRST_MOVE_EVENT_TYPES,
            None if luck_network is None else load_evaluator(game, luck_network),
        )
    heat_map_areas = analyzer.heat_map_areas if job["has_heat_maps"] else {}
    coordinates = analyzer.extract_coordinates(recorded_games.events) if heat_map_areas else {}
    # Every trial reports the mechanics of the base rules, so that their columns align.
    is_triggered = _find_triggered_mechanics(analyzer_type(game, base_rules), recorded_games)
    return {
        "columns": analyzer.extract_columns(recorded_games)
        | _extract_outcomes(analyzer, recorded_games)
        | {"triggered": is_triggered},
        "heat_maps": {name: area.compute_histogram(*coordinates[name]) for name, area in heat_map_areas.items()},
    }


def _find_triggered_mechanics(analyzer: GameAnalyzer, recorded_games: RecordedGames) -> Array:
    mechanics = analyzer.mechanics
    is_triggered = np.zeros((len(recorded_games), len(mechanics)), np.bool_)
    for index, (_, event_type, detail_name, detail_value) in enumerate(mechanics):
        events = recorded_games.events.select_events(event_type)
        row_selector = slice(None) if detail_name is None else events[detail_name] == detail_value
        is_triggered[events["game_index"][row_selector], index] = True
    return is_triggered


def _extract_outcomes(analyzer: GameAnalyzer, recorded_games: RecordedGames) -> Columns:
    summarize_outcomes = get_spec(analyzer.game).summarize_outcomes
    outcome_summaries = [summarize_outcomes(analyzer.rules, row) for row in recorded_games.final_positions[:, None]]
    columns: Columns = {
        "scores": compute_win_shares(recorded_games.returns, analyzer.rules.sides),
        "returns": recorded_games.returns,
        "rounds": np.array([summary.rounds for summary in outcome_summaries]),
        "ending": np.array([next(iter(summary.endings)) for summary in outcome_summaries]),
        "potentials": recorded_games.potentials.astype(np.float16),
        "decisions": recorded_games.decision_counts,
        "actions": recorded_games.actions,
    }
    if recorded_games.luck is not None:
        columns["luck"] = recorded_games.luck.astype(np.float32)
    return columns


@dataclass(frozen=True, eq=False)
class TrialResult:
    """The games of a trial. Indexing by name gives a column: `result["scores"]` has shape (games, seats)."""

    experiment: "Experiment[Any]"
    trial: Trial
    seed: int
    columns: Columns
    heat_maps: Columns

    def __getitem__(self, column_name: str) -> Array:
        return self.columns[column_name]

    def __len__(self) -> int:
        return self.trial.game_count

    @cached_property
    def variant_indices(self) -> Int64Array:
        """The index into `trial.variants` of each game."""
        return self.trial.variant_indices

    def get_rules(self, variant_index: int = 0) -> rk.Rules:
        """Return the complete rules of one of the trial's variants."""
        analyzer = self.experiment.analyzer
        return apply_changes(analyzer.game, analyzer.rules, self.trial.variants[variant_index])

    @cached_property
    def scores(self) -> ScoreSample:
        """The score and the luck of each seat, shape (games, seats). Select games only by their setup."""
        return ScoreSample(self["scores"], self.columns.get("luck", np.zeros_like(self["scores"])).astype(np.float64))

    def get_seat_scores(self, seats: Array) -> ScoreSample:
        """Return the score of seat `seats[i]` in each game `i`."""
        return self.scores[np.arange(len(self)), seats]

    def select_example(self, mask: Array | bool = True) -> "ExampleGame":
        """Return the game of median length among those in `mask`, or among all games if `mask` is empty."""
        game_indices = np.flatnonzero(np.broadcast_to(mask if np.any(mask) else True, len(self)))
        sorted_indices = game_indices[np.argsort(self["decisions"][game_indices], kind="stable")]
        return ExampleGame(self, int(sorted_indices[len(game_indices) // 2]))


class ExampleGame(NamedTuple):
    """One game of a trial, which illustrates a finding."""

    trial_result: TrialResult
    game_index: int

    def record_replay(self) -> rk.Replay:
        """Return the game's replay, simulated again from its seed and actions."""
        trial_result, game_index = self
        experiment, rules = trial_result.experiment, trial_result.get_rules(trial_result.variant_indices[game_index])
        game = rk.Game(experiment.analyzer.game, rules, trial_result.seed, slot=game_index)
        first_action_index = int(trial_result["decisions"][:game_index].sum())
        actions = trial_result["actions"][
            first_action_index : first_action_index + trial_result["decisions"][game_index]
        ].tolist()
        player_names = [experiment.agent_label] * game.num_players
        if probability := trial_result.trial.mistake_probability:
            player_names[get_noisy_seats(np.array(game_index), len(player_names))] += f", {probability:.0%} at random"
        return rk.Replay.record(game, actions, player_names)


@dataclass(frozen=True, eq=False)
class Experiment[Analyzer: GameAnalyzer]:
    """The trials of one agent under one set of rules. Each trial runs once, however many sections use it.

    Attributes:
        analyzer: Holds the game and its rules.
        agent_name: The agent in every seat, as `raskoll_agents.load` takes it.
        agent_label: The agent's name in the report.
        game_count: The size of the baseline trial. Other trials are proportional to it.
        seed: The root of every trial's seed.
        runner: Runs the jobs.
        rules_label: Names the rules if the report compares several.
        luck_network: The value network that measures each game's luck, if any.
        results: The finished trials, by name.
    """

    analyzer: Analyzer
    agent_name: str
    agent_label: str
    game_count: int
    seed: int
    runner: Runner
    rules_label: str = ""
    luck_network: str | None = None
    results: dict[str, TrialResult] = field(default_factory=dict)

    @cached_property
    def trial_sizes(self) -> TrialSizes:
        """The default sample sizes for the agent."""
        return get_trial_sizes(self.analyzer, self.agent_name)

    def scale_game_count(self, game_count_ratio: float) -> int:
        """Return `game_count_ratio` times `game_count`, and at least 2."""
        return max(round(self.game_count * game_count_ratio), 2)

    def select_example(self) -> ExampleGame | None:
        """Return a typical game of the first trial that was played, if any."""
        return next((trial_result.select_example() for trial_result in self.results.values()), None)

    def run_baseline(self) -> TrialResult:
        """Return the trial under the unchanged rules."""
        return self.run_trial(Trial(BASELINE_TRIAL, self.game_count, [{}]))

    def run_variant(self, trial_name: str, rule_changes: RuleChanges, game_count_ratio: float = 1) -> TrialResult:
        """Return a trial of `game_count_ratio * game_count` games under `rule_changes`, or the equivalent baseline."""
        base_values = dict(self.analyzer.rules)
        if game_count_ratio <= 1 and all(base_values[key] == value for key, value in rule_changes.items()):
            return self.run_baseline()
        return self.run_trial(Trial(trial_name, self.scale_game_count(game_count_ratio), [rule_changes]))

    def run_mirror(self) -> TrialResult:
        """Return the trial in which the first move and the starting positions are independent of the teams."""
        return self.run_variant("mirror", self.analyzer.mirror_changes, self.trial_sizes.mirror_ratio)

    def run_random_teams(self) -> TrialResult | None:
        """Return the trial with random teams, or `None` if teams cannot differ."""
        if (rule_changes := self.analyzer.random_team_changes) is None:
            return None
        return self.run_variant("random_teams", rule_changes, self.trial_sizes.random_teams_ratio)

    def run_trial(self, trial: Trial) -> TrialResult:
        """Return the result of `trial`, playing it unless a trial of that name has been played."""
        if trial.name not in self.results:
            game, seed = self.analyzer.game, seed_for(self.seed, trial.name)
            if not find_value_network(self.agent_name):
                # A policy warns about unseen rules here, once for the trial instead of once for each variant.
                raskoll_agents.load(self.agent_name, game, apply_changes(game, self.analyzer.rules, trial.variants[0]))
            description = ", ".join(filter(None, (self.rules_label, self.agent_label, trial.name)))
            job_results = self.runner.map(play_trial_job, list(self._generate_jobs(trial, seed)), description)
            job_columns, job_heat_maps = (
                [job_result[key] for job_result in job_results] for key in ("columns", "heat_maps")
            )
            columns = {name: np.concatenate([chunk[name] for chunk in job_columns]) for name in job_columns[0]}
            heat_maps = {name: np.sum([chunk[name] for chunk in job_heat_maps], axis=0) for name in job_heat_maps[0]}
            self.results[trial.name] = TrialResult(self, trial, seed, columns, heat_maps)
        return self.results[trial.name]

    def _generate_jobs(self, trial: Trial, seed: int) -> Iterator[Job]:
        analyzer, analyzer_type = self.analyzer, type(self.analyzer)
        base_job = job_for(
            analyzer.game,
            analyzer.rules,
            [self.agent_name],
            analyzer=f"{analyzer_type.__module__}:{analyzer_type.__qualname__}",
            seed=seed,
            mistake_probability=trial.mistake_probability,
            luck_network=self.luck_network,
            has_heat_maps=trial.name == BASELINE_TRIAL,
        )
        games_per_job, variant_indices = self.trial_sizes.games_per_job, trial.variant_indices
        if is_search_agent(self.agent_name):
            games_per_job = min(games_per_job, -(-trial.game_count // MIN_SEARCH_JOB_COUNT))
        elif find_value_network(self.agent_name):  # an even number of equal jobs keeps two workers busy
            job_count = 2 * -(-trial.game_count // (2 * games_per_job))
            games_per_job = -(-trial.game_count // job_count)
        for first_slot in range(0, trial.game_count, games_per_job):
            unique_variant_indices, game_counts = np.unique(
                variant_indices[first_slot : first_slot + games_per_job], return_counts=True
            )
            rule_variants = [
                (trial.variants[index], int(game_count))
                for index, game_count in zip(unique_variant_indices, game_counts, strict=True)
            ]
            yield {**base_job, "first_slot": first_slot, "variants": rule_variants}
