"""Pig's state, rule keys and kernels."""

from enum import IntEnum
from typing import Annotated

from raskoll_env import sdk

MAX_GOAL = 100
MAX_ROUNDS = 50
HOLD_THRESHOLD = 20  # the pot at which another roll's expected gain is 0


class Action(IntEnum):
    ROLL = 0
    HOLD = 1


class Features(sdk.Block):
    OWN_SCORE = 0, MAX_GOAL, "The observer's banked points"
    OPPONENT_SCORE = 0, MAX_GOAL, "The opponent's banked points"
    POT = 0, MAX_GOAL, "The points at stake in this turn"
    IS_OWN_TURN = 0, 1, "Whether the observer decides next"
    TURNS_LEFT = 0, 2 * MAX_ROUNDS, "The turns until the game is drawn"
    GOAL = 0, MAX_GOAL, "The rule `goal`"


class PigRules(sdk.Rules):
    goal: sdk.StrictInteger = sdk.define_rule(50, "Points that win", ge=2, le=MAX_GOAL)
    max_rounds: sdk.StrictInteger = sdk.define_rule(20, "Rounds before the game is drawn", ge=1, le=MAX_ROUNDS)


class PigState(sdk.Position):
    banked: Annotated[sdk.Row[sdk.Int8], 2]  # points, by seat
    pot: sdk.Int8  # points rolled in this turn
    turns: sdk.Int8  # completed, by both seats together


@sdk.kernel
def is_over(state: PigState, rules: PigRules) -> bool:
    return max(state.banked[0], state.banked[1]) == rules.goal or state.turns == 2 * rules.max_rounds


@sdk.kernel
def start_game(state: PigState, rules: PigRules, context: sdk.StepContext) -> None:
    state.player = sdk.roll_index(context, 2)


@sdk.kernel
def list_legal_actions(state: PigState, rules: PigRules, context: sdk.StepContext) -> None:
    sdk.allow_actions(context, Action.ROLL, True)
    sdk.allow_actions(context, Action.HOLD, state.pot > 0)


@sdk.kernel
def apply_action(state: PigState, rules: PigRules, context: sdk.StepContext, action: int) -> None:
    seat = state.player
    if action == Action.ROLL:
        face = 1 + sdk.roll_index(context, 6)
        state.pot = 0 if face == 1 else state.pot + face
    sdk.emit_event(context, action, seat, state.pot)
    if action == Action.HOLD or state.pot == 0 or state.banked[seat] + state.pot >= rules.goal:
        state.banked[seat] = min(state.banked[seat] + state.pot, rules.goal)
        state.pot, state.turns = 0, state.turns + 1
        state.over = is_over(state, rules)
        state.player = 0 if state.over else 1 - seat


@sdk.kernel
def write_observation(state: PigState, rules: PigRules, seat: int, observation: sdk.Row[int]) -> None:
    observation[Features.OWN_SCORE.value] = state.banked[seat]
    observation[Features.OPPONENT_SCORE.value] = state.banked[1 - seat]
    observation[Features.POT.value] = state.pot
    observation[Features.IS_OWN_TURN.value] = state.player == seat and not state.over
    observation[Features.TURNS_LEFT.value] = 2 * rules.max_rounds - state.turns
    observation[Features.GOAL.value] = rules.goal


@sdk.kernel
def compute_return(state: PigState, rules: PigRules, seat: int) -> float:
    return 1.0 * (state.banked[seat] == rules.goal) - 1.0 * (state.banked[1 - seat] == rules.goal)


@sdk.kernel
def compute_potential(state: PigState, rules: PigRules, seat: int) -> float:
    return (state.banked[seat] - state.banked[1 - seat]) / rules.goal


@sdk.kernel
def choose_scripted_action(state: PigState, rules: PigRules, context: sdk.StepContext, workspace: sdk.Record) -> int:
    return Action.HOLD.value if state.pot >= HOLD_THRESHOLD else Action.ROLL.value
