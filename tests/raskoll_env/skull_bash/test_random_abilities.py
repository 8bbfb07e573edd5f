"""Invariants of games under random abilities."""

import pytest

import raskoll_env as rk
from tests.raskoll_env.skull_bash.ability_examples import sample_ability_rules
from tests.raskoll_env.skull_bash.helpers import SMALL_PIT_VARIANTS, iterate_random_states

RULE_SEEDS = range(6)


@pytest.fixture(params=SMALL_PIT_VARIANTS)
def pit_variant(request):
    return SMALL_PIT_VARIANTS[request.param]


@pytest.mark.parametrize("seed", RULE_SEEDS)
def test_every_position_loads_again_and_has_a_valid_observation(pit_variant, seed):
    name, rules = pit_variant[0], sample_ability_rules(*pit_variant, seed)
    for game in iterate_random_states(name, rules, seed):
        position, layout = game.position(), game.ruleset.layout
        loaded_game = rk.Game(name, rules, 0, position)
        assert loaded_game.position() == position
        assert list(loaded_game.legal_actions()) == list(game.legal_actions())
        assert all(
            feature.low <= value <= feature.high
            for feature, value in zip(layout.features, game.observe(0), strict=True)
        )
        assert [event.kind for event in game.events].count("result") == game.done


@pytest.mark.parametrize("seed", RULE_SEEDS)
def test_the_scripted_bot_plays_legal_games_to_the_end(pit_variant, seed):
    batch, finished_count = rk.Batch(pit_variant[0], 8, rules=sample_ability_rules(*pit_variant, seed), seed=seed), 0
    for _ in range(150):
        batch.step(batch.scripted())
        finished_count += int(batch.done.sum())
    assert finished_count >= 4
