"""Calls to the contract reach the kernels of the game that is being played."""

import warnings
from unittest.mock import patch

import numba
import pytest

import raskoll_env as rk
from raskoll_env.core.rules.game_spec import GAME_SPECS

NOTEBOOK_CELL = """
from enum import IntEnum
import raskoll_env as rk
from raskoll_env import sdk

class State(sdk.Position):
    total: sdk.Int8

Action = IntEnum("Action", "ADD", start=0)

class Features(sdk.Block):
    TOTAL = 0, 25, "The running total"

@sdk.kernel
def list_legal_actions(state, rules, context):
    sdk.allow_actions(context, Action.ADD, True)

@sdk.kernel
def apply_action(state, rules, context, action):
    state.total += INCREMENT
    state.over = state.total >= 20

@sdk.kernel
def write_observation(state, rules, seat, observation):
    observation[0] = state.total

@sdk.kernel
def compute_return(state, rules, seat):
    return 0.0

rk.register_game(sdk.define_game(
    "notebook_counter", position=State, actions=Action, features=Features, list_legal_actions=list_legal_actions,
    apply_action=apply_action, write_observation=write_observation, compute_return=compute_return,
))
"""


def test_game_redefined_without_a_source_file_runs_its_new_kernels():
    namespace, totals = {"__name__": "__main__"}, []
    with patch.dict(GAME_SPECS), warnings.catch_warnings(action="ignore"):  # Gymnasium warns about a repeated id
        for increment in (2, 5):
            exec(f"INCREMENT = {increment}{NOTEBOOK_CELL}", namespace)
            game = rk.Game("notebook_counter")
            game.step("add")
            totals.append(game.position()["total"])
    assert totals == [2, 5]


def test_kernel_is_compiled_on_first_use_or_by_compile_game():
    namespace = {"__name__": "__main__"}
    cell = NOTEBOOK_CELL.replace("return 0.0", "return state.missing_field")
    with patch.dict(GAME_SPECS), warnings.catch_warnings(action="ignore"):
        exec(f"INCREMENT = 3{cell}", namespace)
        game = rk.Game("notebook_counter")
        game.step("add")
        assert game.position()["total"] == 3
        with pytest.raises(numba.TypingError, match="missing_field"):
            rk.compile_game("notebook_counter")
