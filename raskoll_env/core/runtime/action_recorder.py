"""Recording of the actions that are taken in an engine's slots."""

from raskoll_env.core.kernel.batch_loops import START_GAME
from raskoll_env.core.runtime.engine import Engine
from raskoll_env.core.runtime.game import Game
from raskoll_env.core.validation.arguments import Int64Array


class ActionRecorder:
    """Keeps each slot's actions since its last checkpoint, from which their events can be reproduced.

    Pass `record_actions` as `on_actions` to `Seating` or `Engine.play`.
    """

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._checkpoints = engine.raw_states.copy()
        self._actions: list[list[int]] = [[] for _ in range(len(engine))]

    def set_checkpoint(self, slot_indices: Int64Array, *, before_restart: bool = False) -> None:
        """Forget these slots' actions. Pass `before_restart` if `Engine.restart` is called next."""
        self._checkpoints[slot_indices] = self._engine.raw_states[slot_indices]
        for slot in slot_indices.tolist():
            self._actions[slot] = [START_GAME] if before_restart else []

    def record_actions(self, slot_indices: Int64Array, actions: Int64Array) -> None:
        """Append one action to each of these slots."""
        for slot, action in zip(slot_indices.tolist(), actions.tolist(), strict=True):
            self._actions[slot].append(action)

    def copy_game(self, slot: int, seed: int) -> Game:
        """Return a copy of a slot's game whose `events` are all those since the checkpoint."""
        states = self._engine.raw_states[slot].tobytes() + self._checkpoints[slot].tobytes()
        return Game.from_bytes(self._engine.get_slot_ruleset(slot), states, seed, tuple(self._actions[slot]))
