"""The OpenSpiel games, against OpenSpiel's own checks and algorithms and against `Game`."""

import pickle
import subprocess
import sys
from collections import Counter
from itertools import chain, islice

import numpy as np
import pyspiel
import pytest
from open_spiel.python.algorithms import ismcts, mcts

import raskoll_env as rk
from raskoll_env.adapters.open_spiel import PERFECT_INFORMATION_GAMES

MAX_LEAVES = 100  # a step that sets up a race has billions
SHORT_RULES = {"campaign": 'schedule = ["race", "skirmish"]\nmax_rounds = 3', "race": "max_rounds = 4"}


@pytest.fixture
def load_game(tmp_path):
    def load_with_rules(name, rules_text="", **params):
        (tmp_path / "rules.toml").write_text(rules_text)
        return pyspiel.load_game(f"raskoll_{name}", {"rules": str(tmp_path / "rules.toml"), **params})

    return load_with_rules


def roll_dice(state, rng):
    while state.is_chance_node():
        outcomes, probabilities = zip(*state.chance_outcomes(), strict=True)
        state.apply_action(rng.choice(outcomes, p=probabilities))
    return state


def iterate_decisions(game, seed=0):
    rng = np.random.default_rng(seed)
    state = roll_dice(game.new_initial_state(), rng)
    while not state.is_terminal():
        yield state
        state = roll_dice(state.child(rng.choice(state.legal_actions())), rng)


def iterate_leaves(state, probability=1.0):
    if not state.is_chance_node():
        yield state, probability
    for outcome, outcome_probability in state.chance_outcomes():
        yield from iterate_leaves(state.child(outcome), probability * outcome_probability)


def test_passes_random_simulation_test(game_and_style, load_game):
    name, observation_style = game_and_style
    game = load_game(name, SHORT_RULES.get(name, ""), observation=observation_style)
    pyspiel.random_sim_test(game, num_sims=1, serialize=True, verbose=False)


def test_chance_nodes_give_the_distribution_of_outcomes(game_name, load_game):
    stochastic_step_count = 0
    for state in iterate_decisions(load_game(game_name, SHORT_RULES.get(game_name, ""))):
        for action in state.legal_actions()[-2:]:
            leaves = list(islice(iterate_leaves(state.child(action)), MAX_LEAVES))
            if len(leaves) in (1, MAX_LEAVES):
                continue
            actual = Counter()
            for leaf, probability in leaves:
                actual[leaf.to_game().key()] += probability
            expected = {game.key(): probability for probability, game in state.to_game().outcomes(action)}
            assert actual == pytest.approx(expected)
            stochastic_step_count += 1
        if stochastic_step_count >= 4:
            break
    assert stochastic_step_count


def test_declared_information_matches_determinization(game_name, load_game):
    games = (state.to_game() for state in iterate_decisions(load_game(game_name, SHORT_RULES.get(game_name, ""))))
    has_hidden_information = any(game.fork(seed=0) != game for game in games)
    assert has_hidden_information == (game_name not in PERFECT_INFORMATION_GAMES)


def test_information_state_hides_only_the_other_hands(load_game):
    game = load_game("race", 'loadout = "mirror"', players=2)
    state = next(iterate_decisions(game))
    history, player = state.history(), state.current_player()
    informed_seats = set()
    for index in range(len(history)):  # change one roll of the setup
        other_state = game.new_initial_state()
        for step_index, outcome in enumerate(history):
            other_state.apply_action((outcome + (step_index == index)) % len(other_state.chance_outcomes()))
            if not other_state.is_chance_node():
                is_informed = [
                    other_state.information_state_string(seat) != state.information_state_string(seat)
                    for seat in (0, 1)
                ]
                informed_seats.add(tuple(is_informed))
                break
    assert informed_seats >= {(True, False), (False, True), (True, True)}

    resampled_state = state.resample_from_infostate(player, lambda: 0.5)
    assert resampled_state.to_game() != state.to_game()
    assert resampled_state.information_state_string(player) == state.information_state_string(player)
    assert resampled_state.observation_tensor(player) == state.observation_tensor(player)
    assert resampled_state.information_state_string(1 - player) != state.information_state_string(1 - player)


def test_observation_tensor_is_the_features():
    state = next(iterate_decisions(pyspiel.load_game("raskoll_pit_brawl(observation=planes,rules=tiny)")))
    expected = state.to_game().features(1)
    assert state.get_game().observation_tensor_shape() == list(expected.shape)
    np.testing.assert_array_equal(state.observation_tensor(1), expected.ravel())


def test_mcts_finds_a_certain_win():
    game, rng = pyspiel.load_game("raskoll_pit_brawl(rules=tiny)"), np.random.RandomState(0)
    for state in chain.from_iterable(iterate_decisions(game, seed) for seed in range(50)):
        player, legal_actions = state.current_player(), state.legal_actions()
        if winning_actions := [action for action in legal_actions if state.child(action).returns()[player] > 0]:
            break
    bot = mcts.MCTSBot(game, 1.5, 40, mcts.RandomRolloutEvaluator(1, rng), random_state=rng)
    assert 0 < len(winning_actions) < len(legal_actions) / 2
    assert bot.step(state) in winning_actions


def test_mcts_plays_each_game(game_name, load_game):
    game, rng = load_game(game_name), np.random.RandomState(0)
    bot = mcts.MCTSBot(game, 1.5, 4, mcts.RandomRolloutEvaluator(1, rng, max_length=5), random_state=rng)
    for state in islice(iterate_decisions(game), 0, 30, 10):
        assert bot.step(state) in state.legal_actions()


def test_sampling_agent_varies_between_decisions():
    states = islice(iterate_decisions(pyspiel.load_game("raskoll_pit_brawl")), 8)
    assert len({state.to_game().view().random()[0] for state in states}) == 8


def test_state_and_game_can_be_pickled(load_game):
    state = next(iterate_decisions(load_game("race", players=2)))
    restored_state = pickle.loads(pickle.dumps(state))
    assert (restored_state.history(), restored_state.to_game()) == (state.history(), state.to_game())
    assert restored_state.information_state_string(0) == state.information_state_string(0)
    assert restored_state.get_game().new_initial_state().num_players() == 2


def test_information_set_mcts_decides_in_the_race(load_game):
    game, rng = load_game("race", 'loadout = "mirror"\nmax_rounds = 2', players=2), np.random.RandomState(0)
    state = next(state for state in iterate_decisions(game) if len(state.legal_actions()) > 1)
    bot = ismcts.ISMCTSBot(game, mcts.RandomRolloutEvaluator(1, rng), 1.5, 30, random_state=rng)
    assert bot.step(state) in state.legal_actions()


@pytest.mark.parametrize(
    ("game_string", "message"),
    [
        ("raskoll_pit_brawl(rules=tinny)", "tiny"),
        ("raskoll_pit_brawl(players=3)", "players"),
        ("raskoll_race(observation=planes)", "unknown observation"),
    ],
)
def test_invalid_parameter_is_rejected(game_string, message):
    with pytest.raises(ValueError, match=message):
        pyspiel.load_game(game_string)


def test_invalid_action_is_rejected_and_leaves_the_state_unchanged():
    state = pyspiel.load_game("raskoll_pit_brawl").new_initial_state()
    with pytest.raises(ValueError, match="no chance outcome 2"):
        state.apply_action(2)
    with pytest.raises(ValueError, match="a chance node has no position"):
        state.to_game()
    state.apply_action(0)
    with pytest.raises(ValueError, match="is illegal"):
        state.apply_action(rk.Game("pit_brawl").action_id("block"))
    assert state.history() == [0]


def test_autoplay_is_rejected(load_game):
    with pytest.raises(ValueError, match="turn off `autoplay`"):
        list(iterate_decisions(load_game("campaign", "autoplay = true")))


def test_process_exits_cleanly_with_a_live_game():
    program = "import raskoll_env.adapters.open_spiel, pyspiel; game = pyspiel.load_game('raskoll_pit_brawl')"
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
