"""One-ply expectimax: the value of each action is its exact expectation over the dice."""

import numpy as np

from raskoll_agents.value.inputs import to_default_observation
from raskoll_agents.value.network import PositionEvaluator
from raskoll_env.core.jit.records import Row
from raskoll_env.core.kernel.compiler import run_compiled
from raskoll_env.core.kernel.expansion import Transition
from raskoll_env.core.runtime.engine import Engine, Float32Array
from raskoll_env.core.runtime.expansion import iterate_successors
from raskoll_env.core.validation.arguments import Int64Array

_HASH_MULTIPLIERS = np.random.PCG64(0).random_raw(1 << 16) | np.uint64(1)


def determinize_slots(engine: Engine, slot_indices: Int64Array, seed: int = 0) -> Engine:
    """Return copies of these games that depend only on what their current players see, and on `seed`.

    Hidden hands are dealt again, and sampled dice are drawn, from a hash of the observation.
    """
    engine_copy = to_default_observation(engine.copy_slots(slot_indices))
    observations = engine_copy.observe_slots(engine_copy.all_slots)[0].view(np.uint8)
    hash_multipliers = np.resize(_HASH_MULTIPLIERS[: observations.shape[1]], observations.shape[1])
    engine_copy.slots["stream"], engine_copy.slots["episode"] = observations @ hash_multipliers + np.uint64(seed), 0
    engine_copy.fork_slots(engine_copy.all_slots)
    return engine_copy


def compute_action_values(evaluator: PositionEvaluator, engine: Engine, min_probability: float) -> Float32Array:
    """Return each seat's chance of winning after each action, as the current player of each game estimates it.

    Args:
        evaluator: Evaluates the successors.
        engine: The result of `determinize_slots`.
        min_probability: Branches of the dice that are rarer than this are sampled.

    Returns:
        An array of shape (slots, actions, players), which is NaN for illegal actions.
    """
    action_values = np.full((len(engine), engine.ruleset.action_count, engine.ruleset.player_count), np.nan, np.float32)
    seats = engine.player.astype(np.int64)
    for successor_chunk in iterate_successors(engine, engine.all_slots, min_probability, evaluator.chunk_size):
        parent_rows = successor_chunk.transitions["row"]
        successor_values = evaluator.evaluate_slots(
            successor_chunk.engine, successor_chunk.slot_indices, seats[parent_rows], parent_rows
        )
        run_compiled(_write_expectations, successor_chunk.transitions, successor_values, action_values)
    return action_values


def _write_expectations(
    transitions: Row[Transition], successor_values: Row[Row[float]], action_values: Row[Row[Row[float]]]
) -> None:
    for index in range(len(transitions)):
        transition = transitions[index]
        seat_expectations = action_values[transition.row][transition.action]
        for seat in range(len(seat_expectations)):
            partial_sum = (
                seat_expectations[seat] if seat_expectations[seat] >= 0 else 0.0
            )  # NaN until the action's first outcome
            seat_expectations[seat] = partial_sum + transition.probability * successor_values[index][seat]
