"""No kernel indexes out of bounds under random Skull-Bash abilities."""

import pytest

import raskoll_env as rk
from tests.raskoll_env.skull_bash.ability_examples import sample_ability_rules
from tests.raskoll_env.skull_bash.helpers import SMALL_PIT_VARIANTS

SLOT_COUNT = 32


def count_finished_games(variant_name):
    name, base_rules = SMALL_PIT_VARIANTS[variant_name]
    rules = [sample_ability_rules(name, base_rules | {"deploy": "random"}, seed) for seed in range(SLOT_COUNT)]
    batch, finished_count = rk.Batch(name, SLOT_COUNT, rules=rules), 0
    for step in range(300):
        scripted_actions = batch.scripted()
        batch.step(scripted_actions if step % 2 else batch.sample())
        finished_count += int(batch.done.sum())
    return finished_count


@pytest.mark.parametrize("variant_name", SMALL_PIT_VARIANTS)
def test_games_finish_with_bounds_checks(run_with_bounds_checks, variant_name):
    assert run_with_bounds_checks(count_finished_games, variant_name) > SLOT_COUNT
