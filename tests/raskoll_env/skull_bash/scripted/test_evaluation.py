"""The bound with which the evaluation function stops early."""

import numpy as np
import pytest

from raskoll_env.core.kernel.batch_loops import Bot
from raskoll_env.core.kernel.compiler import run_compiled
from raskoll_env.core.runtime.engine import Engine
from raskoll_env.skull_bash.scripted.evaluation import MIN_VALUE, evaluate_for_side
from tests.raskoll_env.skull_bash.helpers import SMALL_PIT_VARIANTS


def write_values(states, rule_records, side, min_values, values):
    for slot in range(len(states)):
        values[slot] = evaluate_for_side(states[slot].position, rule_records[0], side, False, min_values[slot])


def evaluate_slots(engine, side, min_values):
    values = np.zeros(len(engine), np.int64)
    run_compiled(write_values, engine.states, engine.rule_records, side, values + min_values, values)
    return values


@pytest.mark.parametrize("variant", SMALL_PIT_VARIANTS)
def test_min_value_changes_only_values_below_it(variant):
    name, rules = SMALL_PIT_VARIANTS[variant]
    engine, early_exit_count = Engine.create_empty(name, 64, rules, "vector", 1), 0
    engine.reseed_slots(0)
    engine.restart_slots(engine.all_slots)
    no_bots = np.full((len(engine), 2), Bot.NONE, np.int64)
    for step_index in range(60):
        bot = Bot.SCRIPTED if step_index % 3 else Bot.RANDOM
        engine.play_actions(engine.all_slots, engine.choose_actions(engine.all_slots, bot), no_bots)
        for side in range(2):
            exact_values = evaluate_slots(engine, side, MIN_VALUE)
            assert evaluate_slots(engine, side, exact_values).tolist() == exact_values.tolist()
            upper_bounds = evaluate_slots(engine, side, exact_values + 2000)
            assert np.all((exact_values <= upper_bounds) & (upper_bounds < exact_values + 2000))
            early_exit_count += np.count_nonzero(upper_bounds != exact_values)
    assert early_exit_count > 0
