"""The validated arguments of a balance report."""

import os
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import raskoll_agents
import raskoll_env as rk
from raskoll_agents.training.budget import MAX_STEPS
from raskoll_env.core.rules.loader import RulesLike
from raskoll_env.core.serialization.files import PathLike
from raskoll_env.core.validation import arguments
from raskoll_env.core.validation.names import format_unknown_name
from raskoll_experiments.balance.adaptation import is_edited
from raskoll_experiments.balance.analyzer import GameAnalyzer
from raskoll_experiments.balance.registry import create_analyzer, get_sections
from raskoll_experiments.balance.sections.best_build import BEST_BUILD
from raskoll_experiments.balance.sections.spec import SectionSpec, SectionTier
from raskoll_experiments.balance.trials import get_trial_sizes
from raskoll_experiments.diagnostics import warn_ineffective_option
from raskoll_experiments.luck_adjustment import EXPERT_AGENT, choose_luck_network, find_value_network, is_search_agent

MIN_GAMES, MAX_GAMES = 2, 100_000  # a report holds every game of its trials in memory
MAX_AGENTS, MAX_SWEEP_POINTS = 8, 32


class AgentCheck(NamedTuple):
    """An agent that repeats some sections, to check the main agent's results."""

    agent_name: str
    game_count: int
    sections: Sequence[SectionSpec]


class SweepPoint(NamedTuple):
    """One value of a swept rule key."""

    key: str
    value: Any
    analyzer: GameAnalyzer
    sections: Sequence[SectionSpec]


class BalanceConfig:
    """What a report measures. The constructor validates the arguments of `balance`, and plays no games.

    Attributes:
        analyzer: The analyzer for the rules under test.
        old_analyzer: The analyzer for `old_rules`, if any.
        game_count: The size of the baseline trial.
        sections: The sections to measure, in report order.
        requested_names: The names of the sections that the caller asked for explicitly.
        compared_sections: The sections to measure under the old rules.
        sweep_points: The values to sweep.
        training_budget: The budget of each retraining, if any.
        agent_name: The main agent, or `None` if each set of rules trains its own.
        checks: The other agents.
        luck_adjusted: As for `choose_luck_network`.
        adaptation_step_count: As for `ExpertAdapter`.
    """

    def __init__(
        self,
        game: str,
        rules: RulesLike,
        agents: Sequence[PathLike] | PathLike,
        game_count: int | None,
        sections: Collection[str] | None,
        *,
        check_game_count: int | None = None,
        old_rules: RulesLike = None,
        sweeps: Mapping[str, Sequence[Any]] | None = None,
        includes_best_build: bool = False,
        retrain_minutes: float | None = None,
        adaptation_step_count: int | None = None,
        luck_adjusted: bool | None = None,
    ) -> None:
        agent_names = _validate_agent_names(agents)
        self.analyzer = create_analyzer(game, raskoll_agents.resolve_rules(game, agent_names, rules))
        self.old_analyzer = None if old_rules is None else create_analyzer(game, rk.load_rules(game, old_rules))
        self.training_budget = None if retrain_minutes is None else raskoll_agents.Budget(minutes=retrain_minutes)
        self.agent_name = None if self.training_budget else agent_names.pop(0)
        default_game_count = get_trial_sizes(self.analyzer, self.agent_name).game_count
        self.game_count = _validate_game_count(default_game_count if game_count is None else game_count, "games")
        check_game_count = None if check_game_count is None else _validate_game_count(check_game_count, "check_games")
        self.requested_names = [sections] if isinstance(sections, str) else list(sections or ())
        self.requested_names += [BEST_BUILD] * includes_best_build
        self.sections = self._select_sections(include_defaults=sections is None)
        self.compared_sections = self._filter_sections(SectionTier.COMPARED)
        self.sweep_points = self._build_sweep_points(sweeps or {}, has_explicit_sections=sections is not None)
        self.luck_adjusted, self.adaptation_step_count = luck_adjusted, adaptation_step_count
        if adaptation_step_count is not None:
            arguments.validate_integer(adaptation_step_count, "adapt", 0, MAX_STEPS)

        for name in agent_names:
            raskoll_agents.load(name, game, self.analyzer.rules)
            choose_luck_network(game, [name], luck_adjusted)
        self._validate_main_agent()
        self.checks = [check for name in agent_names if (check := self._build_check(name, check_game_count))]
        if check_game_count is not None and not self.checks:
            warn_ineffective_option("check_games (--check-games)", "no second agent checks the first")
        if self.old_analyzer and not self.compared_sections:
            warn_ineffective_option("against", self._describe_missing_sections(SectionTier.COMPARED))
            self.old_analyzer = None

    def needs_adaptation(self, analyzer: GameAnalyzer) -> bool:
        """Return whether the main agent is `expert`, and the rules of `analyzer` are edited."""
        return self.agent_name == EXPERT_AGENT and is_edited(analyzer)

    def _validate_main_agent(self) -> None:
        analyzers = [
            *filter(None, (self.analyzer, self.old_analyzer)),
            *(point.analyzer for point in self.sweep_points),
        ]
        if self.adaptation_step_count and not any(map(self.needs_adaptation, analyzers)):
            warn_ineffective_option("adapt", f"only {EXPERT_AGENT} adapts, as the first agent and to edited rules")
        if self.agent_name is not None:
            choose_luck_network(self.analyzer.game, [self.agent_name], self.luck_adjusted)
            for analyzer in analyzers:
                raskoll_agents.load(
                    self.agent_name, analyzer.game, None if self.needs_adaptation(analyzer) else analyzer.rules
                )

    def _select_sections(self, include_defaults: bool) -> list[SectionSpec]:
        game, available_sections = self.analyzer.game, get_sections(self.analyzer.game)
        if not (include_defaults or self.requested_names):
            raise ValueError(f"sections must name at least one of {', '.join(available_sections)}")
        for name in self.requested_names:
            if name == BEST_BUILD and name not in available_sections:
                raise ValueError(f"{game} has no rosters or builds to search")
            if name not in available_sections:
                message = format_unknown_name(f"section of a {game} report", name, available_sections)
                raise ValueError(f"{message.partition('; choose')[0]} (its sections: {', '.join(available_sections)})")
        return [
            section_spec
            for section_spec in available_sections.values()
            if section_spec.name in self.requested_names
            or (
                include_defaults
                and section_spec.tier >= SectionTier.DEFAULT
                and self.game_count >= section_spec.min_default_game_count
            )
        ]

    def _filter_sections(self, min_tier: SectionTier) -> list[SectionSpec]:
        return [section_spec for section_spec in self.sections if section_spec.tier >= min_tier]

    def _describe_missing_sections(self, min_tier: SectionTier) -> str:
        section_names = (
            name for name, section_spec in get_sections(self.analyzer.game).items() if section_spec.tier >= min_tier
        )
        return f"it applies only to the sections {', '.join(section_names)}"

    def _build_check(self, agent_name: str, game_count: int | None) -> AgentCheck | None:
        is_small_sample = is_search_agent(agent_name) if game_count is None else game_count < self.game_count
        min_tier = SectionTier.HEADLINE if is_small_sample else SectionTier.COMPARED
        if game_count is None:
            game_count = count_check_games(self.analyzer, self.agent_name, agent_name, self.game_count)
        if sections := self._filter_sections(min_tier):
            return AgentCheck(agent_name, game_count, sections)
        warn_ineffective_option(f"agents: the check by {agent_name}", self._describe_missing_sections(min_tier))
        return None

    def _build_sweep_points(self, sweeps: Mapping[str, Sequence[Any]], has_explicit_sections: bool) -> list[SweepPoint]:
        game, sweep_points = self.analyzer.game, []
        if (point_count := sum(map(len, sweeps.values()))) > MAX_SWEEP_POINTS:
            raise ValueError(f"the sweeps have {point_count} values, over the limit of {MAX_SWEEP_POINTS}")
        for rule_key, rule_values in sweeps.items():
            if rule_key == "base" or isinstance(rule_values, str) or not len(rule_values):
                raise ValueError(f"a sweep needs a rule key and a list of values, not {rule_key}={rule_values!r}")
            related_sections = [
                section_spec for section_spec in self.sections if rule_key.partition(".")[0] in section_spec.sweep_keys
            ]
            default_sections = self._filter_sections(SectionTier.HEADLINE) + related_sections
            sections = self.sections if has_explicit_sections else default_sections
            for rule_value in rule_values:
                rules = rk.load_rules(game, {"base": self.analyzer.rules, rule_key: rule_value})
                sweep_points.append(SweepPoint(rule_key, rule_value, create_analyzer(game, rules), sections))
        return sweep_points


def count_check_games(
    analyzer: GameAnalyzer | type[GameAnalyzer], main_agent_name: str | None, check_agent_name: str, game_count: int
) -> int:
    """Return the default number of games with which an agent checks `game_count` games of the main agent."""
    main_sizes = get_trial_sizes(analyzer, main_agent_name)
    if is_search_agent(check_agent_name):
        return max(analyzer.TRIAL_SIZES.check_game_count * game_count // main_sizes.game_count, MIN_GAMES)
    if not any(map(find_value_network, (main_agent_name or "", check_agent_name))):
        return game_count
    default_count = analyzer.VALUE_AGENT_TRIAL_SIZES.check_game_count
    return min(game_count, max(default_count, default_count * game_count // main_sizes.game_count))


def _validate_game_count(game_count: int, parameter_name: str) -> int:
    return arguments.validate_integer(game_count, parameter_name, MIN_GAMES, MAX_GAMES)


def _validate_agent_names(agents: Sequence[PathLike] | PathLike) -> list[str]:
    agent_names = [str(agents)] if isinstance(agents, str | os.PathLike) else [*map(str, agents)]
    unique_names = list(dict.fromkeys(agent_names))
    if not 0 < len(unique_names) <= MAX_AGENTS:
        raise ValueError(f"agents must name from 1 to {MAX_AGENTS} players, not {len(unique_names)}")
    for name in unique_names:
        if agent_names.count(name) > 1:
            warn_ineffective_option(f"agents: repeating {name}", "each agent plays in every seat")
    return unique_names
