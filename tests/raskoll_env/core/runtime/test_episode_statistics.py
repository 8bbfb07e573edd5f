"""Compares the statistics of `Batch` with those of the same games, played as `Game`s."""

import pickle
from collections import Counter

import numpy as np
import pytest

import raskoll_env as rk
from tests.support.episodes import EpisodeRecorder, drop_zero_counts

SHORT_RULES = {"base": "tiny", "max_rounds": 5}


def check_steps(batch, recorders, episode_count):
    """Step `batch` and one recorder per slot until `episode_count` games have been compared."""
    while episode_count > 0:
        actions = batch.sample()
        live_slots = [slot for slot, recorder in enumerate(recorders) if not recorder.game.done]
        batch.step(actions)
        for slot in live_slots:
            recorders[slot].step(actions[slot])
        statistics = batch.episode_statistics()
        assert statistics.slot.tolist() == [slot for slot in live_slots if recorders[slot].game.done]
        for row, slot in enumerate(statistics.slot):
            recorder, episode_count = recorders[slot], episode_count - 1
            assert (statistics.ending[row], statistics.rounds[row], statistics.length[row]) == recorder.get_summary()
            assert drop_zero_counts(statistics.event_counts, row) == recorder.event_counts
            for seat in range(batch.num_players):
                assert drop_zero_counts(statistics.seat_event_counts, (row, seat)) == recorder.seat_event_counts[seat]
            if batch.autoreset:
                recorder.game.restart()
                recorders[slot] = EpisodeRecorder(recorder.game)


def start_batch(game_name, slot_count, rules=None, **options):
    slot_rules = rules if isinstance(rules, list) else [rules] * slot_count
    recorders = [EpisodeRecorder(rk.Game(game_name, slot_rules[slot], 4, slot=slot)) for slot in range(slot_count)]
    return rk.Batch(game_name, slot_count, slot_rules, seed=4, **options), recorders


def test_statistics_match_the_games_events(game_name):
    check_steps(*start_batch(game_name, 2), episode_count=2)


def test_consecutive_games_under_different_rules():
    rules = [{"base": "tiny", "max_rounds": max_rounds} for max_rounds in (1, 4, 12)]
    check_steps(*start_batch("pit_brawl", 3, rules), episode_count=40)


def test_without_autoreset_each_game_is_reported_once():
    batch, recorders = start_batch("pit_brawl", 6, SHORT_RULES, autoreset=False)
    check_steps(batch, recorders, episode_count=6)
    batch.step(batch.sample())
    assert batch.done.all()
    assert batch.episode_statistics().slot.tolist() == []


@pytest.mark.parametrize("fork", [False, True])
def test_loaded_game_is_counted_from_its_load_and_survives_pickling(fork):
    batch, recorders = start_batch("pit_brawl", 3, SHORT_RULES)
    check_steps(batch, recorders, episode_count=2)
    batch.load(batch.states(2), [0, 1], fork=fork)
    recorders[:2] = EpisodeRecorder(batch.game(0)), EpisodeRecorder(batch.game(1))
    check_steps(pickle.loads(pickle.dumps(batch)), recorders, episode_count=12)


def test_count_events_predicts_the_next_step():
    batch = rk.Batch("pit_brawl", 3, SHORT_RULES)
    for _ in range(40):
        actions, games = batch.scripted(), [batch.game(slot) for slot in range(3)]
        counts_by_kind = dict(zip(batch.event_kinds, batch.count_events(actions).T, strict=True))
        for slot, game in enumerate(games):
            assert batch.game(slot) == game
            game.step(actions[slot])
            assert drop_zero_counts(counts_by_kind, slot) == Counter(event.kind for event in game.events)
        batch.step(actions)
    with pytest.raises(ValueError, match="is illegal in slot 0"):
        batch.count_events(np.argmin(batch.mask, axis=1))
