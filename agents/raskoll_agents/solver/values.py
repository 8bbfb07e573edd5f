"""Position values by backward induction (expectiminimax), or by strategy iteration if the game has cycles."""

from typing import Any, NamedTuple

import numpy as np

from raskoll_agents.solver.transitions import Transitions
from raskoll_env.core.jit.records import Row, kernel
from raskoll_env.core.kernel.compiler import run_compiled

TIE_TOLERANCE = 1e-12  # move values this close differ only by rounding
CONVERGENCE_TOLERANCE = 1e-15
CYCLE_DISCOUNT = 1 - 1e-9  # for each step, while strategies are compared in a cyclic game


class StrategyProfile(NamedTuple):
    """The strategies of both seats, and the resulting values."""

    is_fixed: tuple[bool, bool]  # by seat: whether it follows `move_weights`; otherwise it plays a best response
    move_weights: Any  # by move
    choices: Any  # by position: the offset of the best response's move
    values: Any  # by position: the first seat's expected return


@kernel
def compute_move_value(transitions: Transitions, position_values: Row[float], move_index: int) -> float:
    """Return the expectation of `position_values` over the outcomes of `move_index`."""
    expected_value = 0.0
    for outcome_index in range(transitions.first_outcome[move_index], transitions.first_outcome[move_index + 1]):
        expected_value += transitions.probability[outcome_index] * position_values[transitions.target[outcome_index]]
    return expected_value


@kernel
def _improve_choice(transitions: Transitions, profile: StrategyProfile, position_id: int) -> bool:
    """Switch to the best move at `position_id`, and return whether the choice changed."""
    first_move, previous_choice = transitions.first_move[position_id], profile.choices[position_id]
    sign = -1 if transitions.player[position_id] else 1
    best_value = sign * compute_move_value(transitions, profile.values, first_move + previous_choice)
    for move_index in range(first_move, transitions.first_move[position_id + 1]):
        move_value = sign * compute_move_value(transitions, profile.values, move_index)
        if move_value > best_value + TIE_TOLERANCE:
            best_value, profile.choices[position_id] = move_value, move_index - first_move
    return bool(profile.choices[position_id] != previous_choice)


@kernel
def _compute_position_value(transitions: Transitions, profile: StrategyProfile, position_id: int) -> float:
    first_move = transitions.first_move[position_id]
    if not profile.is_fixed[transitions.player[position_id]]:
        return compute_move_value(transitions, profile.values, first_move + profile.choices[position_id])
    value_sum = weight_sum = 0.0
    for move_index in range(first_move, transitions.first_move[position_id + 1]):
        value_sum += profile.move_weights[move_index] * compute_move_value(transitions, profile.values, move_index)
        weight_sum += profile.move_weights[move_index]
    return value_sum / weight_sum


def sweep_values(
    transitions: Transitions, profile: StrategyProfile, position_order: Row[int], updates_choices: bool, discount: float
) -> float:
    """Apply one Bellman backup to each position in `position_order`, and return the largest change in value."""
    max_change = 0.0
    for row in range(len(position_order)):
        position_id = position_order[row]
        if updates_choices and not profile.is_fixed[transitions.player[position_id]]:
            _improve_choice(transitions, profile, position_id)
        position_value = discount * _compute_position_value(transitions, profile, position_id)
        max_change = max(max_change, abs(position_value - profile.values[position_id]))
        profile.values[position_id] = position_value
    return max_change


def improve_strategy(transitions: Transitions, profile: StrategyProfile, position_order: Row[int], seat: int) -> bool:
    """Make the choices of `seat` greedy at the positions in `position_order`, and return whether any changed."""
    has_changed = False
    for row in range(len(position_order)):
        if transitions.player[position_order[row]] == seat and not profile.is_fixed[seat]:
            has_changed |= _improve_choice(transitions, profile, position_order[row])
    return has_changed


def solve_values(transitions: Transitions, profile: StrategyProfile, position_order: Any, is_cyclic: bool) -> None:
    """Compute the choices and values of `profile` for the postorder `position_order`. Infinite play draws."""
    nonterminal_ids = position_order[
        transitions.first_move[position_order] < transitions.first_move[position_order + 1]
    ]
    if not is_cyclic:
        run_compiled(sweep_values, transitions, profile, nonterminal_ids, True, 1.0)
        return

    def evaluate_profile(discount: float) -> None:
        profile.values[nonterminal_ids] = 0
        while (
            run_compiled(sweep_values, transitions, profile, nonterminal_ids, False, discount) > CONVERGENCE_TOLERANCE
        ):
            pass

    # Hoffman-Karp strategy iteration: the first seat improves only after the second has a best response. Plain value
    # iteration would let a cycle keep a stale value.
    evaluate_profile(CYCLE_DISCOUNT)
    while any(run_compiled(improve_strategy, transitions, profile, nonterminal_ids, seat) for seat in (1, 0)):
        evaluate_profile(CYCLE_DISCOUNT)
    evaluate_profile(1.0)


def build_optimal_profile(transitions: Transitions, move_choices: Any) -> StrategyProfile:
    """Return a profile in which neither seat is fixed, and which writes to `move_choices` and `transitions.value`."""
    return StrategyProfile((False, False), np.zeros(0, np.float32), move_choices, transitions.value)
