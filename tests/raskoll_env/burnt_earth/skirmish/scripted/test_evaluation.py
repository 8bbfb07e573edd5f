"""The bound with which the bot skips the simulation of a move."""

import numpy as np
import pytest

from raskoll_env.burnt_earth.skirmish.scripted.evaluation import choose_stationary_action, evaluate_locations
from raskoll_env.burnt_earth.skirmish.state import Phase
from raskoll_env.core.jit.simd import extract_lane, get_lane_indices
from raskoll_env.core.kernel.batch_loops import Bot
from raskoll_env.core.kernel.compiler import run_compiled
from raskoll_env.core.runtime.engine import Engine


def write_gains_and_bounds(states, rule_records, results):
    for slot in range(len(states)):
        state, rules, zeros = states[slot].position, rule_records[0], 0 * get_lane_indices()
        if state.phase == Phase.ACT:
            fighter_index = state.activation.fighter_index
            x, y = zeros + state.fighters[fighter_index].x, zeros + state.fighters[fighter_index].y
            results[0, slot] = choose_stationary_action(state, rules)[0]
            results[1, slot] = extract_lane(evaluate_locations(state, rules, fighter_index, x, y, False)[1], 0)


@pytest.mark.parametrize("rules", [None, {"players": 4, "loadout": "random"}], ids=["standard", "random crews"])
def test_gain_bound_is_at_least_best_stationary_value(rules):
    engine, exact_shot_count = Engine.create_empty("skirmish", 128, rules, "vector", 1), 0
    engine.reseed_slots(0)
    engine.restart_slots(engine.all_slots)
    no_bots = np.full((len(engine), engine.ruleset.player_count), Bot.NONE, np.int64)
    for step_index in range(100):
        bot = Bot.SCRIPTED if step_index % 3 else Bot.RANDOM
        engine.play_actions(engine.all_slots, engine.choose_actions(engine.all_slots, bot), no_bots)
        gains, bounds = results = np.zeros((2, len(engine)), np.int64)
        run_compiled(write_gains_and_bounds, engine.states, engine.rule_records, results)
        assert np.all(gains <= bounds)
        exact_shot_count += np.count_nonzero((gains == bounds) & (gains > 0))
    assert exact_shot_count > 0
