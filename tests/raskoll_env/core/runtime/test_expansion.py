"""`Batch.expand`: every outcome of every legal action."""

from collections import Counter

import numpy as np
import pytest

import raskoll_env as rk
from raskoll_env.core.runtime.expansion import iterate_successors

# Running north through both enemies takes two contests, so the rarest outcome has a probability of 15/36 * 6/36.
GAUNTLET = {"bashers": [[{"square": [5, 5]}], [{"square": [6, 7]}, {"square": [4, 10]}]]}


def create_advanced_batch(game_name, slot_count=4, step_count=40, **options):
    batch = rk.Batch(game_name, slot_count, seed=3, **options)
    for _ in range(step_count):
        batch.step(batch.sample())
    return batch


def create_gauntlet_batch(slot_count):
    game = rk.Game("pit_brawl", position=GAUNTLET, seed=0)
    game.step("activate 0")
    batch = rk.Batch("pit_brawl", slot_count, autoreset=False)
    batch.load(game.states())
    return batch, game, game.action_id("move N 6")


def sum_by_observation(observations, probabilities):
    totals = Counter()
    for observation, probability in zip(observations, probabilities, strict=True):
        totals[observation.tobytes()] += probability
    return dict(totals)


def test_exact_expansion_equals_game_outcomes(game_name):
    batch = create_advanced_batch(game_name, 2)
    successors = batch.expand(min_probability=0)
    for slot in range(2):
        game = batch.game(slot)
        assert sorted(set(successors.action[successors.slot == slot])) == game.legal_actions()
        for action in game.legal_actions()[::3]:
            is_selected = (successors.slot == slot) & (successors.action == action)
            probabilities, games = zip(*game.outcomes(action), strict=True)
            assert is_selected.sum() == len(games)
            assert sum_by_observation(
                successors.obs[is_selected], successors.probability[is_selected]
            ) == pytest.approx(sum_by_observation([outcome.observe() for outcome in games], probabilities))


@pytest.mark.parametrize("min_probability", [0.004, 0.2, 1])
def test_probabilities_of_each_legal_action_sum_to_one(game_name, min_probability):
    batch = create_advanced_batch(game_name, 16)
    successors, totals = batch.expand(min_probability=min_probability), np.zeros(batch.mask.shape)
    np.add.at(totals, (successors.slot, successors.action), successors.probability)
    np.testing.assert_allclose(totals, batch.mask, atol=1e-12)


def test_step_reaches_one_of_the_successors(game_and_style):
    game_name, style = game_and_style
    batch = create_advanced_batch(game_name, observation=style, autoreset=False)
    successors, actions = batch.expand(min_probability=0), batch.sample()
    batch.step(actions)
    for slot in set(successors.slot):
        is_match = (successors.slot == slot) & (successors.action == actions[slot])
        is_match &= (successors.obs == batch.obs[slot]).reshape(len(is_match), -1).all(axis=1)
        assert batch.player[slot] in successors.player[is_match]


def test_expansion_leaves_the_batch_unchanged():
    batch, expected_batch = create_advanced_batch("race"), create_advanced_batch("race")
    batch.expand()
    for _ in range(20):
        batch.step(batch.sample())
        expected_batch.step(expected_batch.sample())
    np.testing.assert_array_equal(batch.obs, expected_batch.obs)


def test_winning_successor_is_done_and_has_rewards():
    game = rk.Game("pit_brawl", position={"bashers": [[{"square": [5, 13], "carrying": True}], [{"square": [0, 0]}]]})
    game.step("activate 0")
    batch = rk.Batch("pit_brawl", 1, autoreset=False)
    batch.load(game.states())
    successors = batch.expand()
    (row,) = np.flatnonzero(successors.action == game.action_id("move N 1"))
    assert (successors.done[row], successors.rewards[row].tolist()) == (True, [1, -1])
    assert not successors.rewards[~successors.done].any()
    batch.step([successors.action[row]])
    assert batch.expand().obs.shape == (0, *batch.obs.shape[1:])


@pytest.mark.parametrize("min_probability", [0.18, 0.3, 1])
def test_sampled_branches_are_unbiased(min_probability):
    batch, game, action = create_gauntlet_batch(4000)
    successors = batch.expand(min_probability=min_probability)
    is_selected = successors.action == action
    probabilities, games = zip(*game.outcomes(action), strict=True)
    assert is_selected.sum() < len(batch) * len(games)
    assert sum_by_observation(successors.obs[is_selected], successors.probability[is_selected] / len(batch)) == (
        pytest.approx(sum_by_observation([outcome.observe() for outcome in games], probabilities), abs=0.025)
    )


def test_sampled_branches_do_not_depend_on_the_dice_of_the_game():
    batch, game, _ = create_gauntlet_batch(64)
    expected = batch.expand(min_probability=1)
    batch.load(game.fork(seed=1).states())
    np.testing.assert_array_equal(batch.expand(min_probability=1).obs, expected.obs)


def test_result_does_not_depend_on_threads_or_on_other_slots():
    expected = create_advanced_batch("league", 600).expand(min_probability=0.1)
    threaded_batch = create_advanced_batch("league", 600, threads=3)
    for array, expected_array in zip(threaded_batch.expand(min_probability=0.1), expected, strict=True):
        np.testing.assert_array_equal(array, expected_array)
    subset = threaded_batch.expand([417, 5], 0.1)
    rows = np.concatenate([np.flatnonzero(expected.slot == slot) for slot in (417, 5)])
    for array, expected_array in zip(subset, expected, strict=True):
        np.testing.assert_array_equal(array, expected_array[rows])


def test_buffer_grows_for_a_position_with_more_successors_than_a_chunk():
    batch, game, _ = create_gauntlet_batch(1)
    view = game.view()
    chunks = iterate_successors(view.engine, view.slot_indices, 0, chunk_size=2)
    assert sum(len(chunk.transitions) for chunk in chunks) == len(batch.expand(min_probability=0).slot)


def test_autoplayed_games_are_sampled_or_rejected():
    batch = rk.Batch("campaign", 1, {"autoplay": True, "schedule": ["race"], "players": 2})
    done_action = batch.game(0).action_id("done")
    with pytest.raises(ValueError, match=r"\(done\) has over 10,000 outcomes; raise min_probability"):  # noqa: PT012
        while not batch.done[0]:
            assert batch.expand().probability.sum() == pytest.approx(batch.mask.sum())
            batch.expand(min_probability=0)
            batch.step([done_action] if batch.mask[0, done_action] else batch.sample())


@pytest.mark.parametrize("min_probability", [-0.1, 1.5, float("nan"), "0.1", True, None])
def test_invalid_min_probability_is_rejected(min_probability):
    with pytest.raises(ValueError, match="min_probability must be a number from 0 to 1"):
        rk.Batch("pit_brawl", 1).expand(min_probability=min_probability)
