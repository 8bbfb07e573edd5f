"""A mutated position, saved game, track, replay or rules mapping is either rejected or safe to play."""

import json
from functools import cache

from hypothesis import given
from hypothesis import strategies as st

import raskoll_env as rk
from raskoll_env.burnt_earth.tracks.schema import SHIPPED_TRACKS
from raskoll_env.core.serialization.replay_format import compute_checksum
from tests.support.invariants import is_accepted_and_safe, render_and_simulate_replay
from tests.support.mutations import configure_hypothesis, mutate_json
from tests.support.random_rules import generate_extreme_rules
from tests.support.rule_variants import RULE_VARIANTS


@cache
def collect_game_states(name):
    """Return a game at each type of decision and at its end, under the rulebook and under other rules."""
    games_by_decision = {}
    for rules in (None, generate_extreme_rules(name, 0, use_maximum=False), *RULE_VARIANTS.get(name, {}).values()):
        for seed in range(4):
            game = rk.Game(name, rules, seed)
            while not game.done:
                action_types = {game.action_name(action).split()[0] for action in game.legal_actions()}
                games_by_decision[rules is None, frozenset(action_types)] = game.copy()
                game.step(game.ask("scripted" if seed % 2 else "random"))
            games_by_decision[rules is None, None] = game
    return list(games_by_decision.values())


def test_mutated_position_is_rejected_or_safe(run_with_bounds_checks, game_name, observed_outcomes):
    games = [(game.rules, game.position()) for game in collect_game_states(game_name)]

    @configure_hypothesis(120)
    @given(st.data())
    def check_example(data_strategy):
        rules, position = games[data_strategy.draw(st.integers(0, len(games) - 1))]
        position = mutate_json(data_strategy, position, [other_position for _, other_position in games])
        observed_outcomes.add(run_with_bounds_checks(is_accepted_and_safe, rk.Game, game_name, rules, 0, position))

    check_example()


def test_mutated_saved_game_is_rejected_or_safe(run_with_bounds_checks, game_name, observed_outcomes, tmp_path):
    path, saved_documents = tmp_path / "game.json", []
    for game in collect_game_states(game_name)[::3]:
        game.save(path)
        saved_documents.append(json.loads(path.read_text()))

    @configure_hypothesis(120)
    @given(st.data())
    def check_example(data_strategy):
        path.write_text(
            json.dumps(
                mutate_json(data_strategy, data_strategy.draw(st.sampled_from(saved_documents)), saved_documents)
            )
        )
        observed_outcomes.add(run_with_bounds_checks(is_accepted_and_safe, rk.Game.load, path))

    check_example()


def test_mutated_rules_are_rejected_or_safe(run_with_bounds_checks, game_name, observed_outcomes):
    extreme_rules = [generate_extreme_rules(game_name, 0, use_maximum) for use_maximum in (False, True)]
    base_documents = [rules.model_dump(mode="json") for rules in (rk.load_rules(game_name), *extreme_rules)]

    @configure_hypothesis(60)
    @given(st.data())
    def check_example(data_strategy):
        rules = mutate_json(data_strategy, data_strategy.draw(st.sampled_from(base_documents)), base_documents)
        observed_outcomes.add(run_with_bounds_checks(is_accepted_and_safe, rk.Game, game_name, rules, 0))

    check_example()


def test_mutated_track_is_rejected_or_safe(run_with_bounds_checks, observed_outcomes):
    tracks = list(SHIPPED_TRACKS.values())

    @configure_hypothesis(40)
    @given(st.data())
    def check_example(data_strategy):
        track = mutate_json(data_strategy, data_strategy.draw(st.sampled_from(tracks)), tracks)
        mode = "laps" if track.get("gates") else "last_rig"
        rules = {"mode": mode, "track": "mine", "tracks": {"mine": track}}
        observed_outcomes.add(run_with_bounds_checks(is_accepted_and_safe, rk.Game, "race", rules, 0))

    check_example()


def test_mutated_replay_with_valid_checksum_is_rejected_or_safe(
    run_with_bounds_checks, game_name, observed_outcomes, tmp_path
):
    path, replays = tmp_path / "replay.json", []
    for start_game in [game for game in collect_game_states(game_name) if not game.done][::7]:
        game, actions = start_game.copy(), []
        while len(actions) < 2 and not game.done:
            actions.append(game.ask("random"))
            game.step(actions[-1])
        rk.Replay.record(start_game, actions).save(path)
        replays.append(json.loads(path.read_text()))

    @configure_hypothesis(40)
    @given(st.data())
    def check_example(data_strategy):
        replay = data_strategy.draw(st.sampled_from(replays))
        # Mutate one section at a time, or nearly all mutations would fall in the rules.
        mutated_keys = data_strategy.draw(st.sampled_from([["rules"], ["start"], ["steps"], list(replay)[:7]]))
        unchanged_fields = {key: value for key, value in replay.items() if key not in mutated_keys}
        replay = unchanged_fields | mutate_json(data_strategy, {key: replay[key] for key in mutated_keys}, replays)
        path.write_text(json.dumps(replay | {"checksum": compute_checksum(replay)}))
        observed_outcomes.add(run_with_bounds_checks(is_accepted_and_safe, render_and_simulate_replay, path))

    check_example()
