"""The contract of every game's `get_turn_index` and `evaluate_position`."""

import numpy as np

from raskoll_env.core.jit.records import get_dtype
from raskoll_env.core.kernel import value_function
from raskoll_env.core.kernel.batch_loops import Bot
from raskoll_env.core.kernel.compiler import compile_function
from raskoll_env.core.runtime.engine import Engine
from raskoll_env.core.runtime.results import compute_win_shares


def evaluate_slots(states, rules, workspaces, turn_indices, probabilities):
    for slot_index in range(len(states)):
        position = states[slot_index].position
        turn_indices[slot_index] = (
            value_function.MID_TURN if position.over else value_function.get_turn_index(position, rules[0])
        )
        if position.over or turn_indices[slot_index] != value_function.MID_TURN:
            value_function.evaluate_position(position, rules[0], workspaces[0], probabilities[slot_index])


def check_value_function(name, rules):
    engine = Engine.create_empty(name, 4, rules, "vector", 1)
    engine.reseed_slots(0)
    engine.restart_slots(engine.all_slots)
    turn_indices, latest_turns = np.zeros(4, np.int64), np.zeros(4, np.int64)
    probability_records = np.zeros(4, get_dtype(value_function.WinProbabilities))
    arguments = engine.states, engine.rule_records, engine.workspaces, turn_indices, probability_records
    compiled_function = compile_function(evaluate_slots, arguments, engine.ruleset.spec.kernels)
    sides = engine.ruleset.rules.sides
    probabilities, first_seat_of_each_side = probability_records["seats"][:, : len(sides)], np.unique(sides, True)[1]
    no_bots = np.full(probabilities.shape, Bot.NONE, np.int64)
    while not engine.over.all():
        engine.play_actions(engine.all_slots, engine.choose_actions(engine.all_slots, Bot.SCRIPTED), no_bots)
        compiled_function(*arguments)
        assert (turn_indices >= latest_turns)[turn_indices > 0].all()
        latest_turns = np.maximum(latest_turns, turn_indices)
        evaluated_probabilities = probabilities[turn_indices != value_function.MID_TURN]
        assert (evaluated_probabilities >= 0).all()
        assert np.allclose(evaluated_probabilities[:, first_seat_of_each_side].sum(axis=1), 1)
    assert np.allclose(probabilities, compute_win_shares(engine.compute_scores(engine.all_slots), sides))


def test_turn_index_is_monotonic_and_probabilities_sum_to_one(game_name):
    check_value_function(game_name, None)


def test_value_function_contract_holds_in_variants(variant):
    check_value_function(*variant)
