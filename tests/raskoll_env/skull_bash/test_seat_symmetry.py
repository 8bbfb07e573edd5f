"""Seat symmetry: rotating the Pit by 180 degrees and swapping the sides gives an equivalent game."""

import json
import random

import numpy as np
import pytest

import raskoll_env as rk
from tests.raskoll_env.skull_bash.helpers import SMALL_PIT_VARIANTS, iterate_random_states
from tests.raskoll_env.skull_bash.reference_geometry import ReferenceBoard, rotate_position


def to_distribution(outcomes, transform_game):
    return {
        json.dumps(transform_game(next_game.position()), sort_keys=True): probability
        for probability, next_game in outcomes
    }


@pytest.mark.parametrize("observation_style", ["vector", "planes"])
@pytest.mark.parametrize("variant", SMALL_PIT_VARIANTS)
def test_rotated_position_has_same_observation_actions_and_outcomes(variant, observation_style):
    name, rules = SMALL_PIT_VARIANTS[variant]
    rng, board = random.Random(0), ReferenceBoard.from_game(rk.Game(name, rules, 0))
    for seed in range(3) if observation_style == "vector" else range(3, 6):
        for game in iterate_random_states(name, rules, seed, observation_style):
            mirrored_game = rk.Game(
                name, game.rules, 0, rotate_position(board, game.position()), observation=observation_style
            )
            for seat in (0, 1):
                np.testing.assert_array_equal(game.observe(seat), mirrored_game.observe(1 - seat))
            assert game.legal_actions() == mirrored_game.legal_actions()
            assert game.returns == mirrored_game.returns[::-1]
            if not game.done:
                action = game.legal_actions()[-1 - rng.randrange(3) % len(game.legal_actions())]
                expected = to_distribution(game.outcomes(action), lambda next_game: rotate_position(board, next_game))
                assert expected == to_distribution(mirrored_game.outcomes(action), dict)
