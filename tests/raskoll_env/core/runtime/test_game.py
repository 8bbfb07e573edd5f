import json
from dataclasses import asdict

import numpy as np
import pytest

import raskoll_env as rk
from raskoll_env.core.runtime.agents import BUILT_IN_AGENTS
from tests.support.random_rules import generate_random_rules
from tests.support.rule_variants import SHORT_GAME_RULES


@pytest.fixture
def stochastic_step(game_name):
    """Return a game whose next scripted action has at least three outcomes, and that action."""
    game = rk.Game(game_name, SHORT_GAME_RULES.get(game_name), seed=0)
    while len(game.outcomes(action := game.ask("scripted"))) < 3:
        game.step(action)
    return game, action


def get_rolled_faces(game):
    return [die_face for event in game.events for die_face in event.dice]


def serialize_game(game):
    return game.states()._raw_states.tobytes(), game.player, game.events


def test_step_accepts_action_ids_and_names(stochastic_step):
    game, action = stochastic_step
    name, next_games = game.action_name(action), []
    for action_form in (action, np.uint8(action), np.array(action), name, f" {name.upper()}  "):
        next_games.append(game.copy())
        next_games[-1].step(action_form)
    assert all(next_game == next_games[0] != game for next_game in next_games)


def test_action_names_are_unique(game_name):
    game = rk.Game(game_name)
    actions = range(game.ruleset.action_count)
    assert [game.action_id(game.action_name(action)) for action in actions] == list(actions)


def test_forced_dice_reproduce_each_outcome(stochastic_step):
    game, action = stochastic_step
    for _, outcome in game.outcomes(action):
        forced_game = game.copy()
        forced_game.step(action, dice=get_rolled_faces(outcome))
        assert (forced_game, forced_game.events) == (outcome, outcome.events)


def test_forced_dice_apply_to_one_step(stochastic_step):
    game, action = stochastic_step
    game.step(action, dice=[1] * 60)
    later_faces = []
    while len(later_faces) < 20:
        game.restart() if game.done else game.step(game.ask("random"))
        later_faces += get_rolled_faces(game)
    assert set(later_faces) != {1}


def test_outcomes_are_sorted_and_leave_game_unchanged(stochastic_step):
    game, action = stochastic_step
    initial_snapshot = serialize_game(game)
    probabilities = [probability for probability, _ in game.outcomes(action)]
    assert probabilities == sorted(probabilities, reverse=True)
    assert serialize_game(game) == initial_snapshot


def test_fork_keeps_position_and_reseeds_dice(stochastic_step):
    game, action = stochastic_step

    def roll_in_fork(seed):
        fork = game.fork(game.player, seed)
        assert np.array_equal(fork.observe(), game.observe())
        fork.step(action)
        return tuple(get_rolled_faces(fork))

    rolls = [roll_in_fork(seed) for seed in range(20)]
    assert rolls == [roll_in_fork(seed) for seed in range(20)]
    assert len(set(rolls)) > 1


def test_equality_compares_rules_and_position_only(game_name):
    game = rk.Game(game_name, seed=0)
    assert rk.Game(game_name, seed=1, position=game.position()) == game
    assert rk.Game(game_name, generate_random_rules(game_name, 0, vary_shapes=False), seed=0) != game


def test_events_are_json_serializable(game_name):
    game, events = rk.Game(game_name, seed=0), []
    while not game.done:
        game.step(game.ask("scripted"))
        events += game.events
    assert len({event.kind for event in events}) > 3
    for event in events:
        assert json.loads(json.dumps(asdict(event)))["text"] == str(event) != ""
        assert set(event.audience) <= set(range(game.num_players))


def test_finished_game_rejects_actions(game_name):
    game = rk.Game(game_name, seed=0)
    while not game.done:
        assert not any(game.returns)
        game.step(game.ask("scripted"))
    for invalid_call in (lambda: game.step(0), lambda: game.ask("random"), lambda: game.outcomes(0)):
        with pytest.raises(ValueError, match="the game is over"):
            invalid_call()


def test_policy_receives_current_player_features_and_mask(stochastic_step):
    game, action = stochastic_step

    def choose_actions(features, mask):
        assert np.array_equal(features, [game.features()])
        assert np.array_equal(mask, [game.action_mask()])
        return [action]

    assert game.ask(rk.policy(choose_actions)) == action


def test_built_in_agents_return_probabilities(stochastic_step):
    game, action = stochastic_step

    class Asker:
        def act(self, view):
            self.given = {name: bot.probabilities(view)[0] for name, bot in BUILT_IN_AGENTS.items()}
            return [action]

    game.ask(agent := Asker())
    assert agent.given["random"] == pytest.approx(game.action_mask() / game.action_mask().sum())
    assert agent.given["scripted"][action] == agent.given["scripted"].sum() == 1


INVALID_CALLS = [
    (lambda game, _: game.step(game.action_mask().argmin()), r"is illegal: player \d may choose"),
    (lambda game, _: game.step(game.action_mask().argmin(), dice=[1]), "is illegal"),
    (lambda game, _: game.step(-1), "actions run from 0"),
    (lambda game, action: game.step(2**64 + action), "actions run from 0"),
    (lambda game, action: game.step(float(action)), "an integer or a name"),
    (lambda game, _: game.step(True), "an integer or a name"),
    (lambda game, action: game.step([action]), "an integer or a name"),
    (lambda game, action: game.step(game.action_name(action) + "x"), "did you mean"),
    (lambda game, action: game.step(action, dice=[100]), r"a d\d+ does not have"),
    (lambda game, action: game.step(action, dice=[0]), "a forced die must be"),
    (lambda game, action: game.step(action, dice=[2**16 + 1]), "a forced die must be"),
    (lambda game, action: game.step(action, dice=[1.5]), "a forced die must be"),
    (lambda game, action: game.step(action, dice=6), "dice must be a list"),
    (lambda game, _: game.outcomes(game.action_mask().argmin()), "is illegal"),
    (lambda game, _: game.observe(game.num_players), "player must be"),
    (lambda game, _: game.features(-1), "player must be"),
    (lambda game, _: game.fork(8), "player must be"),
    (lambda game, _: game.fork(0, seed=-1), "seed must be"),
    (lambda game, _: game.restart(seed=0.5), "seed must be"),
    (lambda game, _: game.action_name(-1), "action must be"),
    (lambda game, _: game.ask("grandmaster"), "unknown built-in agent"),
    (lambda game, _: game.ask(rk.policy(lambda _, mask: mask.argmin(1))), "agent Policy: .* illegal"),
    (lambda game, _: game.ask(rk.policy(lambda _, mask: mask)), "agent Policy: .* shape"),
]


@pytest.mark.parametrize(("invalid_call", "message"), INVALID_CALLS, ids=[text for _, text in INVALID_CALLS])
def test_invalid_call_raises_and_leaves_game_unchanged(stochastic_step, invalid_call, message):
    game, action = stochastic_step
    initial_snapshot = serialize_game(game)
    with pytest.raises(ValueError, match=message):
        invalid_call(game, action)
    assert serialize_game(game) == initial_snapshot


def test_misspelled_game_name_gets_suggestion(game_name):
    with pytest.raises(ValueError, match=f"did you mean '{game_name}'"):
        rk.Game(game_name + "s")


def test_reader_never_sees_an_incomplete_mask(monkeypatch):
    game = rk.Game("pit_brawl", seed=0)
    expected_actions, loops, concurrent_actions = game.copy().legal_actions(), game.ruleset.loops, []

    def read_before_write(states, mask):  # as another thread can, while the kernel has released the GIL
        monkeypatch.undo()
        concurrent_actions.extend(game.legal_actions())
        loops.write_single_mask(states, mask)

    monkeypatch.setattr(loops, "write_single_mask", read_before_write)
    assert game.legal_actions() == concurrent_actions == expected_actions
