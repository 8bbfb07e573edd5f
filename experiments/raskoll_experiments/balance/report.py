"""Running the experiments of a balance report, and assembling its data."""

import json
from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import raskoll_env as rk
from raskoll_env.core.rules.game_spec import get_spec
from raskoll_env.core.rules.loader import RulesLike, export_rules
from raskoll_env.core.serialization.files import PathLike
from raskoll_env.core.validation.extras import require_extra
from raskoll_experiments.balance import adaptation, comparisons
from raskoll_experiments.balance.analyzer import GameAnalyzer
from raskoll_experiments.balance.config import AgentCheck, BalanceConfig
from raskoll_experiments.balance.estimates import Estimate, estimates_in
from raskoll_experiments.balance.findings import UNBALANCED, Finding
from raskoll_experiments.balance.formatting import format_rule_value
from raskoll_experiments.balance.matchup_coverage import MATCHUPS_COVERED, measure_coverage
from raskoll_experiments.balance.output import FORMAT, FORMAT_VERSION
from raskoll_experiments.balance.retraining import RETRAINED_DIRECTORY, retrain_policy
from raskoll_experiments.balance.sections.spec import SectionSpec, SectionTier
from raskoll_experiments.balance.trials import Experiment
from raskoll_experiments.diagnostics import warn_ineffective_option
from raskoll_experiments.jobs import Runner
from raskoll_experiments.luck_adjustment import choose_luck_network

DECIMAL_PLACES = 6


def balance(
    game: str,
    rules: RulesLike = None,
    *,
    agents: Sequence[PathLike] = ("scripted",),
    games: int | None = None,
    check_games: int | None = None,
    sections: Collection[str] | None = None,
    against: RulesLike = None,
    sweeps: Mapping[str, Sequence[Any]] | None = None,
    best_build: bool = False,
    retrain: float | None = None,
    adapt: int | None = None,
    luck_adjusted: bool | None = None,
    seed: int | None = None,
    out: PathLike | None = None,
    runner: Runner | None = None,
) -> dict[str, Any]:
    """Measure the balance of a game.

    Args:
        game: The name of a registered game.
        rules: Anything that `load_rules` accepts. The default is the rules of the first run directory in `agents`,
            or else the rulebook.
        agents: Up to 8 agent names. The first plays every seat of every trial, and the others check its results.
            The command `raskoll balance` passes `("expert", "scripted")`.
        games: The number of games under the unchanged rules. Other trials are proportional to it.
        check_games: The same number for each checking agent.
        sections: The top-level keys of the report to measure. The default omits the slowest searches.
        against: Other rules to compare with.
        sweeps: The values to measure, for each dotted rule key.
        best_build: Whether to search for the best roster or build.
        retrain: Minutes of self-play training for each set of rules. The trained policy is then the main agent.
        adapt: The training steps with which `expert`, as the first agent, adapts to each set of edited rules. The
            default is 400,000, or 0 with a warning if the `train` extra is not installed.
        luck_adjusted: Whether to subtract the luck of the dice from scores. By default that is done wherever it
            narrows an interval for the time spent.
        seed: The random seed. The default is the seed stored by `runner`, or else a random one.
        out: A directory for `report.html`, `report.json`, `games.csv` and the replays.
        runner: Runs the games. The default runs them in this process, and stores them in `out`.

    Returns:
        The content of `report.json`.

    Raises:
        ValueError: An argument is invalid, or `out` is in use or holds a file that would be overwritten.
    """
    with ExitStack() as stack:
        report_directory = None
        if out is not None:
            with require_extra("lab"):
                from raskoll_experiments.balance.output.report_directory import ReportDirectory
            report_directory = stack.enter_context(ReportDirectory(out))
        config = BalanceConfig(
            game,
            rules,
            agents,
            games,
            sections,
            check_game_count=check_games,
            old_rules=against,
            sweeps=sweeps,
            includes_best_build=best_build,
            retrain_minutes=retrain,
            adaptation_step_count=adapt,
            luck_adjusted=luck_adjusted,
        )
        runner = runner or stack.enter_context(Runner(out, workers=1))
        work_directory = report_directory.path if report_directory else Path(stack.enter_context(TemporaryDirectory()))
        report_builder = ReportBuilder(config, runner, runner.seed(seed), work_directory)
        report, findings = report_builder.build_report()
        if report_directory:
            report_directory.write_report(report, [finding.example for finding in findings], report_builder.experiments)
    for section_name in config.requested_names:
        if section_name not in report:
            warn_ineffective_option(
                f"sections: {section_name}", "these rules have nothing to measure, or games is too small"
            )
    return report


class ReportBuilder:
    """Runs the experiments of `config`. They all use `seed`, so that comparisons have common random numbers.

    Attributes:
        experiments: The experiments that have been started.
    """

    def __init__(self, config: BalanceConfig, runner: Runner, seed: int, work_directory: Path = Path()) -> None:
        self._config, self._runner, self._seed = config, runner, seed
        self._policy_directory = work_directory / RETRAINED_DIRECTORY
        self._adapter = adaptation.ExpertAdapter(config.adaptation_step_count, seed, self._policy_directory)
        self.experiments: list[Experiment[GameAnalyzer]] = []

    def build_report(self) -> tuple[dict[str, Any], list[Finding]]:
        """Return the content of `report.json`, and its findings in the same order."""
        config, analyzer = self._config, self._config.analyzer
        experiment = self._create_main_experiment(analyzer)
        section_data, findings = _measure_sections(experiment, config.sections)
        check_reports = [self._run_check(check, check.agent_name, section_data) for check in config.checks]
        if config.needs_adaptation(analyzer):
            section_data[adaptation.ADAPTATION], finding = self._test_adaptation(
                experiment, section_data, check_reports
            )
            findings.append(finding)
        coverage_data, coverage_findings = measure_coverage(experiment)
        section_data |= {MATCHUPS_COVERED: coverage_data} if coverage_data else {}
        findings += coverage_findings
        if config.old_analyzer is not None:
            section_data["against"], finding = self._compare_rules(experiment, section_data, config.old_analyzer)
            findings.append(finding)
        for rule_key, rule_value, point_analyzer, sections in config.sweep_points:
            point_experiment = self._create_main_experiment(
                point_analyzer, f"{rule_key} = {format_rule_value(rule_value)}"
            )
            point_data, point_findings = _measure_sections(point_experiment, sections)
            fault_titles = [finding.title for finding in point_findings if finding.verdict == UNBALANCED]
            section_data.setdefault("sweeps", {}).setdefault(rule_key, []).append(
                {"value": rule_value, "faults": fault_titles, **point_data}
            )
        for rule_key, sweep_points in section_data.get("sweeps", {}).items():
            findings.append(comparisons.summarize_sweep(experiment, rule_key, sweep_points))

        estimates = dict(estimates_in(section_data))
        findings.sort(key=lambda finding: finding.sort_key)
        report = {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            "game": analyzer.game,
            "game_version": get_spec(analyzer.game).version,
            "seed": self._seed,
            "players": experiment.agent_label,
            "luck_adjusted": experiment.luck_network is not None,
            "games": config.game_count,
            "games_played": sum(
                len(trial_result)
                for played_experiment in self.experiments
                for trial_result in played_experiment.results.values()
            ),
            "findings": [
                _serialize_finding(finding, experiment.agent_label, estimates, check_reports) for finding in findings
            ],
            **section_data,
            "levels": check_reports,
            "edits": comparisons.diff_rules(rk.load_rules(analyzer.game), analyzer.rules),
            "rules": _serialize_rules(analyzer),
        }
        return json.loads(json.dumps(report), parse_float=_parse_rounded_float), findings

    def _run_check(self, check: AgentCheck, agent_label: str, main_data: Mapping[str, Any]) -> dict[str, Any]:
        """Return an entry of the report's `levels`."""
        experiment = self._create_experiment(self._config.analyzer, check.agent_name, agent_label, check.game_count)
        check_data, _ = _measure_sections(experiment, check.sections)
        disagreements = comparisons.find_disagreements(check_data, main_data)
        return {"players": agent_label, "games": check.game_count, "disagrees": disagreements, **check_data}

    def _test_adaptation(
        self, experiment: Experiment[GameAnalyzer], main_data: Mapping[str, Any], check_reports: list[dict[str, Any]]
    ) -> tuple[dict[str, Any], Finding]:
        """Return the report's `adaptation` and its finding, and add the half-adapted agent to `check_reports`."""
        if (agent_name := self._adapter.train_stage(experiment.analyzer)) is None:
            return {"steps": 0, "changed": []}, adaptation.build_unadapted_finding(experiment)
        sections = [
            spec for spec in self._config.sections if spec.tier >= SectionTier.HEADLINE
        ] or self._config.sections
        check = AgentCheck(agent_name, experiment.scale_game_count(adaptation.HALF_ADAPTED_GAME_RATIO), sections)
        check_reports.append(check_report := self._run_check(check, adaptation.HALF_ADAPTED_LABEL, main_data))
        finding = adaptation.summarize_adaptation(experiment, main_data, check_report, self._adapter.step_count)
        return {"steps": self._adapter.step_count, "changed": check_report["disagrees"]}, finding

    def _compare_rules(
        self, experiment: Experiment[GameAnalyzer], main_data: Mapping[str, Any], old_analyzer: GameAnalyzer
    ) -> tuple[dict[str, Any], Finding]:
        """Return the report's `against` and its finding."""
        sections = self._config.compared_sections
        old_data, _ = _measure_sections(self._create_main_experiment(old_analyzer, "old rules"), sections)
        new_data = {spec.name: main_data[spec.name] for spec in sections if spec.name in main_data}
        estimate_changes = comparisons.compare_estimates(new_data, old_data)
        against_section = {
            "edits": comparisons.diff_rules(old_analyzer.rules, experiment.analyzer.rules),
            **comparisons.classify_changes(new_data, estimate_changes),
            "changes": estimate_changes,
        }
        return against_section, comparisons.summarize_comparison(experiment, new_data, against_section)

    def _create_main_experiment(self, analyzer: GameAnalyzer, rules_label: str = "") -> Experiment[GameAnalyzer]:
        config = self._config
        agent_name = agent_label = str(config.agent_name)
        if (budget := config.training_budget) is not None:
            agent_name = str(retrain_policy(analyzer, budget, self._seed, self._policy_directory))
            agent_label = f"retrained for {budget.minutes:g} min"
        elif config.needs_adaptation(analyzer) and (half_adapted_name := self._adapter.train_stage(analyzer)):
            agent_name = str(self._adapter.train_stage(analyzer, half_adapted_name))
            agent_label = adaptation.ADAPTED_LABEL
        return self._create_experiment(analyzer, agent_name, agent_label, config.game_count, rules_label)

    def _create_experiment(
        self, analyzer: GameAnalyzer, agent_name: str, agent_label: str, game_count: int, rules_label: str = ""
    ) -> Experiment[GameAnalyzer]:
        luck_network = choose_luck_network(analyzer.game, [agent_name], self._config.luck_adjusted)
        self.experiments.append(
            Experiment(
                analyzer, agent_name, agent_label, game_count, self._seed, self._runner, rules_label, luck_network
            )
        )
        return self.experiments[-1]


def _serialize_rules(analyzer: GameAnalyzer) -> dict[str, Any]:
    """Return the complete rules, with `row_order` if sorting the keys would renumber rows that the user added."""
    row_order = export_rules(analyzer.game, analyzer.rules).get("row_order")
    return analyzer.rules.model_dump(mode="json") | ({"row_order": row_order} if row_order else {})


def _parse_rounded_float(text: str) -> float:
    return round(float(text), DECIMAL_PLACES) + 0.0  # the addition turns -0.0 into 0.0


def _measure_sections(
    experiment: Experiment[GameAnalyzer], section_specs: Sequence[SectionSpec]
) -> tuple[dict[str, Any], list[Finding]]:
    section_results = {spec.name: spec.measure(experiment) for spec in section_specs}
    section_data = {
        name: section_result.data for name, section_result in section_results.items() if section_result.data
    }
    return section_data, [finding for section_result in section_results.values() for finding in section_result.findings]


def _serialize_finding(
    finding: Finding, agent_label: str, estimates: Mapping[str, Estimate], check_reports: Sequence[Mapping[str, Any]]
) -> dict[str, Any]:
    checks = [
        check
        for check_report in check_reports
        if (check := comparisons.check_finding(finding, estimates, check_report))
    ]
    return {
        "verdict": finding.verdict,
        "subject": finding.subject,
        "title": finding.title,
        "text": finding.text,
        "players": agent_label,
        "games": finding.game_count,
        "path": finding.path,
        "gravity": float(finding.severity),
        "checks": checks,
        "disputed": any(check["disagrees"] for check in checks),
        "replay": None,  # set when the report is written
    }
