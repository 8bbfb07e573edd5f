from collections import Counter

import numpy as np
import pytest
from scipy.stats import binom, binomtest

import raskoll_env as rk
from raskoll_agents import Score, load, match
from raskoll_agents.evaluation import matches
from raskoll_env.core.runtime.results import compute_win_shares
from tests.support.rule_variants import SHORT_GAME_RULES

SMALL_RULES = {"width": 5, "length": 7, "team_size": 2, "max_rounds": 4}


class SeatRecorder:
    """Plays the first legal action, and records its seats."""

    def __init__(self):
        self.seats = set()

    def act(self, view):
        self.seats.update(view.player.tolist())
        return view.mask.argmax(axis=1)


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(matches, "BATCH_SIZE", 7)


def test_win_shares_split_a_draw():
    game_returns = np.array([[1, 0, -1], [0.5, -1, 0.5], [0, 0, 0]], np.float32)
    assert np.allclose(compute_win_shares(game_returns, (0, 1, 2)), [[1, 0, 0], [0.5, 0, 0.5], [1 / 3] * 3])


def test_win_shares_count_in_full_for_each_ally():
    game_returns = np.array([[1, -0.5, -0.5], [-1, 0.5, 0.5], [0, 0, 0]], np.float32)
    assert np.allclose(compute_win_shares(game_returns, (0, 1, 1)), [[1, 0, 0], [0, 1, 1], [0.5] * 3])


@pytest.mark.parametrize(
    "rules",
    [
        {"players": 2},
        {"players": 8, "mode": "last_rig", "max_rounds": 1},
        {"scenario": "ambush_kragg"},
        {"scenario": "survive_ashara", "players": 5},
    ],
    ids=str,
)
def test_multiplayer_match_rotates_seats_and_scores_sides(rules, small_batches):
    sides = rk.load_rules("race", rules).sides
    seat_count, game_count = len(sides), 24
    names = ["scripted", *["random"] * (seat_count - 1)]
    match_result = match("race", names, game_count, rules=rules, seed=3)

    agent_wins, seat_wins, draw_count = np.zeros(seat_count), np.zeros(seat_count), 0
    for game_index in range(game_count):
        game = rk.Game("race", rules, 3, slot=game_index % 7, episode=game_index // 7)
        while not game.done:
            game.step(game.ask(names[(game.player + game_index) % seat_count]))
        winners = game.position()["winners"]
        winning_side_count = len({sides[seat] for seat in winners})
        for seat in winners:
            seat_wins[seat] += 1 / winning_side_count
            agent_wins[(seat + game_index) % seat_count] += 1 / winning_side_count
        draw_count += winning_side_count > 1

    assert [agent.score for agent in match_result.agents] == pytest.approx(agent_wins / game_count)
    assert [seat.score for seat in match_result.seats] == pytest.approx(seat_wins / game_count)
    assert match_result.draw_rate == draw_count / game_count


@pytest.mark.parametrize(("win_count", "game_count"), [(0, 1), (1, 1), (7, 20), (2000, 2000), (0, 50)])
def test_interval_without_draws_is_clopper_pearson(win_count, game_count):
    score = Score.from_wins("x", win_count, game_count)
    assert (score.low, score.high) == pytest.approx(binomtest(win_count, game_count).proportion_ci())
    assert 0 <= score.low <= score.score <= score.high <= 1
    assert score.low < score.high


@pytest.mark.parametrize(("win_rate", "draw_rate"), [(0.98, 0), (0.9, 0.09), (0.2, 0.6), (0.01, 0.02)])
def test_interval_coverage_is_at_least_95_percent(win_rate, draw_rate):
    game_count, coverage = 40, 0
    for win_count in range(game_count + 1):
        for draw_count in range(game_count - win_count + 1):
            score = Score.from_wins("x", win_count + draw_count / 2, game_count)
            if score.low <= win_rate + draw_rate / 2 <= score.high:
                probability = binom.pmf(draw_count, game_count - win_count, draw_rate / (1 - win_rate))
                coverage += probability * binom.pmf(win_count, game_count, win_rate)
    assert coverage >= 0.95


@pytest.mark.parametrize("game_count", [1, 7, 17])
def test_match_result_equals_individually_played_games(game_count, small_batches):
    names = ["scripted", "random"]
    match_result = match("pit_brawl", names, game_count, rules=SMALL_RULES, seed=3)

    agent_wins, seat_wins, draw_count, round_count, ending_counts = np.zeros(2), np.zeros(2), 0, 0, Counter()
    for game_index in range(game_count):
        game = rk.Game("pit_brawl", SMALL_RULES, 3, slot=game_index % 7, episode=game_index // 7)
        while not game.done:
            game.step(game.ask(load(names[(game.player + game_index) % 2], "pit_brawl")))
        score_shares = (np.array(game.returns) + 1) / 2
        seat_wins += score_shares
        agent_wins += np.roll(score_shares, game_index)
        draw_count += score_shares[0] == score_shares[1]
        round_count += game.position()["round"]
        ending_counts[game.position()["ending"]] += 1

    assert match_result.games == game_count
    assert [agent.name for agent in match_result.agents] == names
    assert [agent.score for agent in match_result.agents] == pytest.approx(agent_wins / game_count)
    assert [seat.score for seat in match_result.seats] == pytest.approx(seat_wins / game_count)
    assert match_result.draw_rate == draw_count / game_count
    assert match_result.mean_rounds == round_count / game_count
    assert match_result.endings == {ending: ending_count / game_count for ending, ending_count in ending_counts.items()}


@pytest.mark.parametrize(("fixed_seats", "expected_seats"), [(False, {0, 1}), (True, {1})])
def test_seats_rotate_unless_fixed(fixed_seats, expected_seats):
    recorder = SeatRecorder()
    match("pit_brawl", ["random", recorder], 2, rules=SMALL_RULES, fixed_seats=fixed_seats)
    assert recorder.seats == expected_seats


@pytest.mark.parametrize("game", rk.GAMES)
def test_match_result_depends_on_seed_but_not_thread_count(game):
    rules = SHORT_GAME_RULES.get(game)

    def play_match(seed, thread_count):
        agents = ["scripted"] + ["random"] * (rk.load_rules(game).seats - 1)
        return match(game, agents, 30, rules=rules, seed=seed, threads=thread_count)

    assert play_match(1, thread_count=1) == play_match(1, thread_count=3)
    assert len({play_match(seed, thread_count=1).mean_rounds for seed in range(5)}) > 1


def test_long_match_allocates_one_batch(small_batches):
    batch_sizes = []

    def record_size(batch):
        batch_sizes.append((len(batch.engine), len(batch.slot_indices)))

    match("pit_brawl", ["random", "random"], 16, rules=SMALL_RULES, on_heat=record_size)
    assert batch_sizes == [(7, 7), (7, 7), (7, 2)]


def test_illegal_action_stops_the_match():
    illegal_agent = rk.policy(lambda features, mask: mask.argmin(axis=1))
    with pytest.raises(ValueError, match="illegal"):
        match("pit_brawl", [illegal_agent, "random"], 2)
