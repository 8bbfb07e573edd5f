"""Adapting `expert` to edited rules by a short TD run, and testing whether more adaptation changes the results."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import raskoll_agents
import raskoll_env as rk
from raskoll_env.core.rules.variants import RuleVariations
from raskoll_env.core.validation.extras import MissingExtraError
from raskoll_experiments.balance.analyzer import GameAnalyzer
from raskoll_experiments.balance.comparisons import compare_estimates, describe_change
from raskoll_experiments.balance.estimates import INCONCLUSIVE
from raskoll_experiments.balance.findings import NOTE, Finding
from raskoll_experiments.balance.formatting import is_count_path
from raskoll_experiments.balance.retraining import train_cached_run
from raskoll_experiments.balance.trials import Experiment
from raskoll_experiments.jobs import seed_for
from raskoll_experiments.luck_adjustment import EXPERT_AGENT

ADAPTATION = "adaptation"
DEFAULT_STEP_COUNT = 400_000
STAGE_COUNT = 2
ADAPTED_LABEL, HALF_ADAPTED_LABEL = f"{EXPERT_AGENT} (adapted)", f"{EXPERT_AGENT} (half adapted)"
HALF_ADAPTED_GAME_RATIO = 0.25
MAX_USEFUL_MARGIN = 0.1  # a comparison that could miss a larger change is inconclusive
MAX_LISTED_CHANGES = 3
ADAPTATION_SEVERITY = 4  # doubt about the players sorts before the other notes


def is_edited(analyzer: GameAnalyzer) -> bool:
    """Return whether the analyzer's rules differ from the rulebook."""
    return analyzer.rules != rk.load_rules(analyzer.game)


class ExpertAdapter:
    """Fine-tunes `expert` in stages of equal length, and stores each stage in `cache_directory`.

    Args:
        step_count: The training decisions of `STAGE_COUNT` stages. With `None` it is `DEFAULT_STEP_COUNT`, and an
            install that cannot train gets a warning and not an error.
        seed: The root of each stage's seed.
        cache_directory: As for `train_cached_run`.

    Attributes:
        step_count: As above, or 0 once training has proved unavailable.
    """

    def __init__(self, step_count: int | None, seed: int, cache_directory: Path) -> None:
        self.step_count = DEFAULT_STEP_COUNT if step_count is None else step_count
        self._is_optional, self._seed, self._cache_directory = step_count is None, seed, cache_directory

    def train_stage(
        self, analyzer: GameAnalyzer, initial_agent: str = EXPERT_AGENT, rule_variations: RuleVariations | None = None
    ) -> str | None:
        """Return the name of `initial_agent` after one more stage, or `None` if there is no training."""
        if not self.step_count:
            return None
        budget = raskoll_agents.Budget(steps=-(-self.step_count // STAGE_COUNT))
        run_options = {
            "algorithm": "td",
            "init": initial_agent,
            "seed": seed_for(self._seed, ADAPTATION, initial_agent == EXPERT_AGENT),
            "vary": rule_variations or {},
        }
        description = f"Adapting {EXPERT_AGENT} for {budget.steps:,} {'more ' * (initial_agent != EXPERT_AGENT)}steps"
        try:
            return str(train_cached_run(analyzer, budget, run_options, self._cache_directory, description))
        except MissingExtraError as error:
            if not self._is_optional:
                raise
            self.step_count = 0
            message = f"{EXPERT_AGENT} plays the edited rules without adapting to them, because {error}"
            warnings.warn(message, raskoll_agents.UnseenRulesWarning, stacklevel=2)
            return None


def build_unadapted_finding(experiment: Experiment[Any]) -> Finding:
    """Return the finding that `expert` played edited rules as it was shipped."""
    text = (
        "It follows the edited rules and knows their odds, but judges positions as it learned to under other rules, "
        "so it may miss new tactics. Adapting needs Raskoll's train extra, and an --adapt above 0."
    )
    return _build_finding(experiment, NOTE, "The computer player did not practise the edited rules", text)


def summarize_adaptation(
    experiment: Experiment[Any],
    main_sections: Mapping[str, Any],
    half_adapted_report: Mapping[str, Any],
    step_count: int,
) -> Finding:
    """Return the finding on whether the last stage changed any rate. `half_adapted_report` is an entry of `levels`."""
    comparison = compare_estimates(main_sections, half_adapted_report)
    text = f"The computer player practised these rules for {step_count:,} decisions, and was also tested half-way. "
    if changed_paths := half_adapted_report["disagrees"]:
        changed_paths = sorted(changed_paths, key=lambda path: -abs(comparison[path]["change"]["score"]))
        text += " ".join(
            describe_change(path, comparison[path], experiment.analyzer) for path in changed_paths[:MAX_LISTED_CHANGES]
        )
        text += f" Try --adapt {4 * step_count}."
        return _build_finding(experiment, NOTE, "More practice still changes the answer", text)
    rate_changes = [row["change"] for path, row in comparison.items() if not is_count_path(path)]
    margin = max((change["corrected"][1] - change["score"] for change in rate_changes), default=1)
    if margin > MAX_USEFUL_MARGIN:
        text += "It would take more games to tell the two apart."
        return _build_finding(experiment, INCONCLUSIVE, "Would more practice change the answer?", text)
    text += (
        f"No figure clearly moved, though a move of under {max(100 * margin, 3):.0f} percentage points could be missed."
    )
    return _build_finding(experiment, NOTE, "Twice the practice did not change the answer", text, severity=0)


def _build_finding(
    experiment: Experiment[Any], verdict: str, title: str, text: str, severity: float = ADAPTATION_SEVERITY
) -> Finding:
    return Finding(
        verdict, title, text, ADAPTATION, experiment.game_count, experiment.select_example(), severity=severity
    )
