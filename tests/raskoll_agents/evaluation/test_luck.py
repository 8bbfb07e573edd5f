import json
from dataclasses import asdict, replace

import numpy as np
import pytest

import raskoll_env as rk
from raskoll_agents import load, match, solve
from raskoll_agents.evaluation import luck
from raskoll_agents.evaluation.luck import LuckMeter, LuckTracker, load_evaluator
from raskoll_agents.evaluation.scores import StratifiedMoments
from raskoll_agents.value.agent import ValueAgent
from raskoll_agents.value.network import PositionEvaluator
from raskoll_env.core.runtime.engine import Engine
from raskoll_env.core.runtime.seating import Seating

SOLVED_RULES = {"base": "tiny", "max_rounds": 4}


class HashEvaluator(PositionEvaluator):
    """An arbitrary function of every byte of the position, hidden cards included."""

    def estimate_slots(self, engine, slot_indices, seats, group_indices):
        position_bytes = engine.raw_states[slot_indices, engine.ruleset.position_bytes].astype(np.int64)
        hashes = position_bytes @ np.random.default_rng(0).integers(1, 101, position_bytes.shape[1])
        return ((hashes[:, None] + 31 * np.arange(engine.ruleset.player_count)) % 101 / 100).astype(np.float32)


def evaluate_game(evaluator, game):
    view = game.view()
    return evaluator.evaluate_slots(view.engine, view.slot_indices, view.player.astype(np.int64), view.slot_indices)[0]


def start_games(game, rules, game_count):
    engine = Engine.create_empty(game, game_count, rules, "vector", thread_count=1)
    engine.reseed_slots(0)
    engine.restart_slots(engine.all_slots)
    tracker = LuckTracker(engine, HashEvaluator())
    tracker.record_starts(engine.all_slots)
    return engine, tracker


def compute_z_scores(samples):
    return samples.mean(axis=0) / samples.std(axis=0) * np.sqrt(len(samples))


def test_step_luck_is_value_minus_exact_expectation(monkeypatch):
    monkeypatch.setattr(luck, "MIN_PROBABILITY", 0.0)
    evaluator, game, rolled_count = HashEvaluator(), rk.Game("pit_brawl", "tiny", seed=1), 0
    meter = LuckMeter(evaluator)
    while not game.done:
        game_before, action = game.copy(), game.ask("scripted")
        outcomes = game.outcomes(action)
        expectation = sum(probability * evaluate_game(evaluator, outcome) for probability, outcome in outcomes)
        game.step(action)
        step_luck = meter.measure_step(game_before, action, game)
        assert step_luck == pytest.approx(evaluate_game(evaluator, game) - expectation, abs=1e-6)
        rolled_count += len(outcomes) > 1
    assert rolled_count


@pytest.mark.parametrize("min_probability", [0.01, 0.3])
def test_luck_has_mean_zero_with_sampled_branches(monkeypatch, min_probability):
    monkeypatch.setattr(luck, "MIN_PROBABILITY", min_probability)
    engine, tracker = start_games("pit_brawl", SOLVED_RULES, 4000)
    seating = Seating(engine, ["scripted", "random"], tracker.record_actions)
    seating.assign_seats(engine.all_slots, np.tile([0, 1], (len(engine), 1)))
    seating.advance_games(engine.all_slots)
    assert tracker.total_luck.std() > 0.2
    assert abs(compute_z_scores(tracker.total_luck)).max() < 3.5


def test_luck_of_opening_rolls_and_dealt_cards_has_mean_zero():
    engine, tracker = start_games("race", {"cards": "hidden"}, 600)
    values = HashEvaluator().estimate_slots(engine, engine.all_slots, None, None)
    assert abs(compute_z_scores(tracker.total_luck)).max() < 3.5
    assert (values - tracker.total_luck).var() < 0.2 * values.var()


def test_step_without_dice_is_not_evaluated():
    engine, tracker = start_games("pit_brawl", {"deploy": "choose"}, 4)
    initial_luck, tracker._meter = tracker.total_luck.copy(), None
    actions = engine.observe_slots(engine.all_slots)[1].argmax(axis=1)
    Seating(engine, [], tracker.record_actions).advance_games(engine.all_slots, actions)
    assert (tracker.total_luck == initial_luck).all()


def test_adjusted_intervals_cover_exact_score():
    exact_score, expert = solve("pit_brawl", SOLVED_RULES).score("scripted", "random"), load("expert", "pit_brawl")
    options = {"rules": SOLVED_RULES, "threads": 1, "luck_adjusted": True, "value": expert}
    intervals = [
        match("pit_brawl", ["scripted", "random"], 100, seed=seed, **options).agents[0].adjusted for seed in range(200)
    ]
    assert 0.91 <= np.mean([interval.low <= exact_score <= interval.high for interval in intervals]) <= 0.99
    assert abs(compute_z_scores(np.array([interval.score for interval in intervals]) - exact_score)) < 3.5


def test_exact_value_function_removes_all_variance():
    solution = solve("pit_brawl", SOLVED_RULES)

    class ExactEvaluator(PositionEvaluator):
        def estimate_slots(self, engine, slot_indices, seats, group_indices):
            position_ids = solution._graph.find_position_ids(engine, slot_indices)
            return (1 + solution._graph.transitions.value[position_ids, None] * [1, -1]) / 2

    options = {"rules": SOLVED_RULES, "seed": 0, "threads": 1, "luck_adjusted": True}
    match_result = match("pit_brawl", ["optimal"] * 2, 200, value=ValueAgent(ExactEvaluator()), **options)
    assert match_result.seats[0].adjusted.score == pytest.approx((1 + solution.value) / 2, abs=1e-3)
    assert match_result.seats[0].variance_ratio > 50


def test_adjustment_changes_no_game_and_ignores_thread_count():
    raw_result, *adjusted_results = (
        match("pit_brawl", ["scripted", "random"], 30, rules="tiny", seed=0, **options)
        for options in ({}, {"luck_adjusted": True, "threads": 1}, {"luck_adjusted": True, "threads": 3})
    )
    assert adjusted_results[0] == adjusted_results[1]
    assert replace(adjusted_results[0], agents=raw_result.agents, seats=raw_result.seats) == raw_result
    assert asdict(raw_result.agents[0]).items() < asdict(adjusted_results[0].agents[0]).items()
    assert sum(score.adjusted.score for score in adjusted_results[0].agents) == pytest.approx(1)
    json.dumps(asdict(adjusted_results[0]), allow_nan=False)


def test_stratified_interval_excludes_variance_between_strata():
    moments = StratifiedMoments(stratum_count=2, column_count=1)
    moments.add_games(np.arange(100) % 2, (np.arange(100) % 2)[:, None].astype(float))
    interval = moments.estimate_mean(0)
    assert (interval.score, interval.high - interval.low) == (0.5, pytest.approx(0.02, abs=0.001))


def test_single_game_has_uninformative_interval():
    interval = match("pit_brawl", ["random"] * 2, 1, rules="tiny", luck_adjusted=True).agents[0].adjusted
    assert (interval.low, interval.high) == (0, 1)


def test_invalid_value_agent_is_rejected():
    with pytest.raises(ValueError, match="not by scripted"):
        load_evaluator("pit_brawl", "scripted")
    with pytest.raises(ValueError, match="needs luck_adjusted"):
        match("pit_brawl", ["random"] * 2, 1, value="expert")


def test_game_without_expert_uses_value_agent_that_plays(monkeypatch):
    monkeypatch.setattr(luck, "has_expert", lambda game: False)
    agent = ValueAgent(HashEvaluator())
    assert load_evaluator("pit_brawl", None, [load("random", "pit_brawl"), agent]) is agent.evaluator
    with pytest.raises(ValueError, match="has no expert to measure luck"):
        load_evaluator("pit_brawl", None)
