"""The envs' response to an action that the mask forbids."""

import warnings
from collections.abc import Callable
from pathlib import Path

from raskoll_env.core.rules.ruleset import Ruleset
from raskoll_env.core.validation.names import format_unknown_name

ILLEGAL_ACTION_MODES = ("forfeit", "raise", "random")


class IllegalActionHandler:
    """Implements the option `on_illegal` for one env."""

    def __init__(self, mode: str, ruleset: Ruleset) -> None:
        if mode not in ILLEGAL_ACTION_MODES:
            raise ValueError(format_unknown_name("on_illegal", mode, ILLEGAL_ACTION_MODES))
        self._mode = mode
        self._ruleset = ruleset
        self._has_warned = False

    def resolve_action[Replacement](
        self, action: int | None, error: ValueError, sample_replacement: Callable[[], Replacement]
    ) -> Replacement | None:
        """Return the replacement for an illegal action, or `None` if its player forfeits.

        Args:
            action: The illegal action id, or `None` if the action was not an integer.
            error: The error to raise in mode `"raise"`, and in every mode if `action` is outside the action space.
            sample_replacement: Samples a legal action. Called only in mode `"random"`.
        """
        if self._mode == "raise" or action is None or not 0 <= action < self._ruleset.action_count:
            raise error
        if self._mode == "random":
            return sample_replacement()
        if not self._has_warned:
            self._has_warned = True
            warnings.warn(
                f"Action {self._ruleset.format_action(action)} is illegal here, so its player forfeits the game. "
                "Choose among the actions that `action_mask` allows, or pass on_illegal='random' for an algorithm that "
                "cannot use masks.",
                skip_file_prefixes=(str(Path(__file__).parent),),
            )
        return None
