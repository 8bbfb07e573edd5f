"""The warning for a policy that plays under rules that it was not trained on."""

import json
import warnings

import raskoll_env as rk
from raskoll_env.core.rules.coverage import RuleCoverage
from raskoll_env.core.rules.game_spec import get_spec
from raskoll_env.core.rules.ruleset import Ruleset

MAX_CHECKED_RULESETS = 4096


class UnseenRulesWarning(UserWarning):
    """A trained policy is playing under rules, or a game version, that it was not trained on."""


class RuleCheck:
    """Compares the rules in play with a policy's training rules, and warns once about each differing key.

    Args:
        agent_name: The policy's name in messages.
        game: The game that the policy was trained on.
        coverage: The rules that the policy was trained under.
    """

    def __init__(self, agent_name: str, game: str, coverage: RuleCoverage) -> None:
        self.agent_name, self.game, self.coverage = agent_name, game, coverage
        self._checked_hashes = set[int]()
        self._reported_keys = set[str]()

    def require_compatible(self, ruleset: Ruleset) -> None:
        """Raise `ValueError` if `ruleset` is for another game, or differs in a key that sets the spaces' shapes."""
        self._require_game(ruleset)
        for rule_key in ruleset.rules.get_shape_keys():
            current_value = getattr(ruleset.rules, rule_key)
            if (trained_value := self.coverage.rules.get(rule_key, current_value)) != current_value:
                raise ValueError(
                    f"{self.agent_name} was trained with {rule_key} = {trained_value}, which sets the shapes of "
                    f"the spaces, so it cannot play with {rule_key} = {current_value}; "
                    "expert plays under any rules, also at a difficulty such as 0.2@expert"
                )

    def _require_game(self, ruleset: Ruleset) -> None:
        if ruleset.spec.name != self.game:
            raise ValueError(f"{self.agent_name} was trained to play {self.game}, not {ruleset.spec.name}")

    def check_view(self, view: rk.View) -> None:
        """Refuse a view of another game, and warn about the unseen rules of any of its games."""
        self._require_game(view.engine.ruleset)
        for ruleset in view.engine.rulesets:
            self.warn_if_unseen(ruleset)

    def warn_if_outdated(self, game_version: int) -> None:
        """Emit `UnseenRulesWarning` if the game's version is no longer `game_version`."""
        if game_version != (current_version := get_spec(self.game).version):
            message = f"{self.agent_name} was trained on {self.game} v{game_version}"
            warnings.warn(f"{message}, so it may be weaker in v{current_version}", UnseenRulesWarning, stacklevel=4)

    def warn_if_unseen(self, ruleset: Ruleset) -> None:
        """Emit `UnseenRulesWarning` if `ruleset` differs from the training rules in a key not yet reported."""
        if (rules_hash := hash(ruleset.rules_json)) in self._checked_hashes:
            return
        if len(self._checked_hashes) == MAX_CHECKED_RULESETS:
            self._checked_hashes.clear()
        self._checked_hashes.add(rules_hash)
        rule_differences = self.coverage.find_differences(
            json.loads(ruleset.rules_json), ruleset.rules.get_optional_keys()
        )
        if rule_differences.keys() - self._reported_keys:
            self._reported_keys.update(rule_differences)
            message = f"{self.agent_name} is playing under rules that it was not trained on, so it may be weaker"
            warnings.warn(f"{message}: {'; '.join(rule_differences.values())}", UnseenRulesWarning, stacklevel=2)
