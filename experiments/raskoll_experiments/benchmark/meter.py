"""The meter, which counts an algorithm's simulated decisions and enforces the rules of its track."""

from contextlib import AbstractContextManager
from math import inf

from raskoll_env.core.rules.game_spec import GameSpec, get_spec
from raskoll_env.core.runtime.monitoring import install_monitor

# The monitored features that the self-play track forbids, with their descriptions for error messages.
RESTRICTED_FEATURES = {
    "bot_opponent": "`scripted` or `random` as an opponent",
    "scripted": "`scripted`",
    "search": "`search`, which is built on `scripted`,",
    "optimal": "`optimal`",
    "expert": "`expert`, which was trained on these games,",
    "pretrained": "`pretrained`, which was trained to imitate `scripted`,",
}


class BudgetExceededError(RuntimeError):
    """An algorithm tried to simulate more decisions than its budget allows."""


class TrackViolationError(RuntimeError):
    """An algorithm on the self-play track used one of `RESTRICTED_FEATURES`."""


class Meter:
    """A runtime monitor for one game. It counts every decision except those of seated built-in opponents.

    Args:
        game: The game's name. Steps in other games are ignored.
        allow_bots: Whether `RESTRICTED_FEATURES` may be used.
        step_limit: The count beyond which a step raises `BudgetExceededError`.

    Attributes:
        step_count: The number of decisions so far.
        uses_shaping: Whether shaped rewards have been used.
        uses_imitation: Whether a built-in agent has been used other than as the opponent.
    """

    def __init__(self, game: str, allow_bots: bool, step_limit: float = inf) -> None:
        self._kernels = get_spec(game).kernels  # games that share kernels, such as two editions, count as one
        self._allow_bots, self._step_limit = allow_bots, step_limit
        self.step_count = 0
        self.uses_shaping = self.uses_imitation = False

    def activate(self) -> AbstractContextManager[None]:
        """Return a context manager within which this meter counts."""
        return install_monitor(self)

    def pause(self) -> AbstractContextManager[None]:
        """Return a context manager within which nothing is counted."""
        return install_monitor(None)

    def add_steps(self, step_count: int) -> None:
        """Count `step_count` decisions, or raise `BudgetExceededError` if they would exceed the limit."""
        if self.step_count + step_count > self._step_limit:
            raise BudgetExceededError(f"the algorithm went past its budget after {self.step_count:,} decisions")
        self.step_count += step_count

    def on_steps(self, spec: GameSpec, step_count: int) -> None:
        """Count `step_count` decisions if `spec` is the metered game."""
        if spec.kernels == self._kernels:
            self.add_steps(step_count)

    def on_use(self, spec: GameSpec | None, feature: str) -> None:
        """Record the use of `feature`, or raise `TrackViolationError` if the track forbids it."""
        if feature == "shaping":
            self.uses_shaping = True
        elif feature in RESTRICTED_FEATURES and (spec is None or spec.kernels == self._kernels):
            if not self._allow_bots:
                raise TrackViolationError(f"{RESTRICTED_FEATURES[feature]} is not allowed on the self_play track")
            self.uses_imitation |= feature != "bot_opponent"
