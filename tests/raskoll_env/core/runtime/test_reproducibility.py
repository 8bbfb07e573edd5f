"""A seed determines every game, for any interface, batch size and thread count."""

import pickle
from collections import Counter
from copy import copy, deepcopy

import numpy as np
import pytest
from scipy import stats

import raskoll_env as rk
from tests.support.rule_variants import SHORT_GAME_RULES

SIGNIFICANCE_LEVEL = 1e-4  # the seeds are fixed, so these tests are deterministic


def copy_by_pickle(source_object):
    return pickle.loads(pickle.dumps(source_object))


def record_outputs(batch, step_count, slot_count=3):
    """Return the outputs of the first `slot_count` slots after each step. Play is mostly scripted so that games end."""
    rows = []
    for step_index in range(step_count):
        batch.step(batch.scripted() if step_index % 8 else batch.sample())
        output_arrays = batch.obs, batch.mask, batch.player, batch.rewards, batch.done
        rows.append(b"".join(array[:slot_count].tobytes() for array in output_arrays))
    return rows


def play_and_list_keys(game):
    keys = []
    while not game.done:
        game.step(game.ask("random"))
        keys.append(game.key())
    return keys


@pytest.mark.parametrize(("batch_size", "thread_count"), [(4, 1), (17, 1), (17, 2), (17, 5), (3, 8), (200, None)])
def test_games_are_independent_of_batch_size_and_threads(game_name, batch_size, thread_count):
    expected = record_outputs(rk.Batch(game_name, 3, seed=2), 700)
    assert record_outputs(rk.Batch(game_name, batch_size, seed=2, threads=thread_count), 700) == expected


def test_seed_determines_games_in_variants(variant):
    name, rules = variant
    expected = record_outputs(rk.Batch(name, 3, rules, seed=2), 400)
    assert record_outputs(rk.Batch(name, 5, rules, seed=2, threads=2), 400) == expected


def test_single_game_reproduces_any_slot_and_episode(game_name):
    batch = rk.Batch(game_name, 3, seed=2**64 - 1)
    for episode_index in range(3):
        single_game = rk.Game(game_name, seed=batch.seed, slot=2, episode=episode_index)
        assert play_and_list_keys(batch.game(2)) == play_and_list_keys(single_game)
        batch.reset([2])


def test_unseeded_game_exposes_generated_seed(game_name):
    game, other_game = rk.Game(game_name), rk.Game(game_name)
    assert game.seed != other_game.seed
    assert play_and_list_keys(rk.Game(game_name, seed=game.seed)) == play_and_list_keys(game)


def test_action_sampling_does_not_advance_dice(game_name):
    sampled_game, replayed_game = rk.Game(game_name, seed=0), rk.Game(game_name, seed=0)
    while not sampled_game.done:
        sampled_game.step(action := sampled_game.ask("random"))
        replayed_game.step(action)
        assert (replayed_game, replayed_game.events) == (sampled_game, sampled_game.events)


@pytest.mark.parametrize("copy_object", [copy, deepcopy, copy_by_pickle, rk.Game.copy])
def test_copied_game_continues_identically(game_name, copy_object):
    game = rk.Game(game_name, seed=0)
    for _ in range(60):
        game.restart() if game.done else game.step(game.ask("random"))
    game_copy = copy_object(game)
    assert game_copy.events == game.events
    assert play_and_list_keys(game) == play_and_list_keys(game_copy)


@pytest.mark.parametrize("copy_object", [deepcopy, copy_by_pickle])
def test_copied_batch_continues_identically(game_name, copy_object):
    batch = rk.Batch(game_name, 3, threads=2, shaping=0.5)
    record_outputs(batch, 60)
    batch_copy = copy_object(batch)
    assert record_outputs(batch, 500) == record_outputs(batch_copy, 500)


@pytest.mark.parametrize("parameter_name", ["seed", "slot", "episode"])
def test_dice_of_adjacent_games_are_uniform_and_independent(game_name, parameter_name):
    games = (rk.Game(game_name, **{"seed": 0, parameter_name: index}) for index in range(1500))
    first_rolls = (next(event.dice for event in game.events if event.dice) for game in games)
    faces = np.array([dice[0] for dice in first_rolls]) - 1
    face_count = faces.max() + 1
    pair_counts = np.bincount(face_count * faces[::2] + faces[1::2], minlength=face_count**2)
    assert face_count > 1
    assert stats.chisquare(pair_counts).pvalue > SIGNIFICANCE_LEVEL


def test_game_keys_are_unique_across_seeds_slots_and_forks(game_name):
    keys = []
    for seed in range(8):
        batch = rk.Batch(game_name, 64, seed=seed)
        for _ in range(8):
            keys += batch._engine.states["context"]["key"].tolist()
            batch.reset()
        forked_batch = rk.Batch.from_forked_states(batch.states(), seed)
        keys += forked_batch._engine.states["context"]["key"].tolist()
    assert len(set(keys)) == len(keys)


def test_sampling_is_uniform_over_the_legal_actions(game_name):
    game, batch = rk.Game(game_name, seed=0), rk.Batch(game_name, 4000)
    while len(game.legal_actions()) < 10 or game.legal_actions()[0] > 63:
        game.step(game.ask("random"))
    batch.load(game.states(), fork=True)
    action_counts = np.bincount(batch.sample(), minlength=batch.num_actions)
    assert action_counts.nonzero()[0].tolist() == game.legal_actions()
    assert stats.chisquare(action_counts[game.legal_actions()]).pvalue > SIGNIFICANCE_LEVEL


def test_sampled_frequencies_match_outcome_probabilities(game_name):
    game = rk.Game(game_name, SHORT_GAME_RULES.get(game_name), seed=0)
    batch, tested_count = rk.Batch(game_name, 1500, game.rules, autoreset=False), 0
    while tested_count < 4:
        if game.done:
            game.restart()
        action = game.ask("scripted")
        probabilities = Counter()  # by observation, since forks resample hidden hands
        for probability, next_game in game.outcomes(action):
            probabilities[next_game.observe(game.player).tobytes()] += probability
        if len(probabilities) > 2 and min(probabilities.values()) > 0.01:
            batch.load(game.states(), fork=True)
            batch.step(np.full(len(batch), action))
            observations = [observations.tobytes() for observations in batch.observe(game.player)]
            expected = len(batch) * np.array(list(probabilities.values()))
            assert stats.chisquare(list(map(observations.count, probabilities)), expected).pvalue > SIGNIFICANCE_LEVEL
            tested_count += 1
        game.step(action)
