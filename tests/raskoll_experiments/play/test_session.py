"""Play sessions: turns, reselection, undo, saves and hidden information."""

import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import raskoll_env as rk
from raskoll_experiments.play.screen import format_result
from raskoll_experiments.play.session import Player, Session
from tests.support.play_sessions import build_pit_game, create_session

TWO_HUMANS = ("human", "human")


def get_action_names(session):
    return {choice["action"] for choice in session.get_state()["choices"]}


def play_steps(session, step_count=10_000):
    for _ in range(step_count):
        if session.game.done:
            return
        if session.players[session.game.player].agent:
            session.advance()
        else:
            session.act(session.get_hint())


def test_reselecting_piece_has_no_effect_on_game():
    reselecting_session, direct_session = create_session(build_pit_game()), create_session(build_pit_game())
    reselecting_session.act("activate 0")
    assert get_action_names(reselecting_session) >= {"activate 1", "brawl N"}
    assert "activate 0" not in get_action_names(reselecting_session)
    for session in (reselecting_session, direct_session):
        session.act("activate 1")
    assert reselecting_session.game == direct_session.game
    assert reselecting_session.get_state()["commentary"] == direct_session.get_state()["commentary"]


def test_piece_cannot_be_reselected_after_acting():
    session = create_session(build_pit_game())
    session.act("activate 1")
    session.act("move N 1")
    with pytest.raises(ValueError, match="'activate 0' is not one of the choices"):
        session.act("activate 0")


def test_undo_reverts_agent_moves_and_rng_state():
    session = create_session(build_pit_game(), ("human", "random"))
    session.act("activate 0")
    original_game, commentaries = session.game, []
    for _ in range(2):
        session.act("brawl N")
        while session.game.player == 1:
            session.advance()
        commentaries.append(session.get_state()["commentary"])
        session.undo()
        assert session.game == original_game
    assert commentaries[0] == commentaries[1]


def test_undo_is_rejected_before_first_human_decision():
    session = create_session(build_pit_game(to_move=1))
    session.advance()
    assert not session.get_state()["can_undo"]
    with pytest.raises(ValueError, match="nothing to undo"):
        session.undo()


def test_queries_do_not_change_game():
    queried_session, control_session = (create_session(build_pit_game(), ("human", "random")) for _ in range(2))
    queried_session.adviser = queried_session.players[1].agent
    (
        queried_session.get_hint(),
        queried_session.compute_odds("activate 0"),
        queried_session.fork_for_download(),
        queried_session.get_state(),
    )
    queried_session.adviser = control_session.adviser
    for session in (queried_session, control_session):
        play_steps(session, 30)
    assert queried_session.get_state() == control_session.get_state()


def test_out_of_turn_requests_are_rejected():
    with pytest.raises(ValueError, match="it is a person's turn"):
        create_session(build_pit_game()).advance()
    session = create_session(build_pit_game(to_move=1))
    assert get_action_names(session) == set()
    for request in (session.get_hint, lambda: session.act("activate 0")):
        with pytest.raises(ValueError, match="it is an agent's turn"):
            request()


def test_viewer_follows_deciding_human():
    session = create_session(build_pit_game(), TWO_HUMANS)
    assert session.viewer == 0
    session.act("activate 1")
    session.act("end")
    assert session.viewer == 1
    assert create_session(build_pit_game(to_move=1)).viewer == 0
    assert create_session(build_pit_game(), ("random", "random")).viewer is None


def test_illegal_agent_action_keeps_state():
    illegal_agent = rk.policy(lambda features, mask: mask.argmin(axis=1))
    session = Session(build_pit_game(), [Player("cheat", illegal_agent), Player("human")], illegal_agent)
    initial_state = session.get_state()
    with pytest.raises(ValueError, match="illegal"):
        session.advance()
    assert session.get_state() == initial_state


def test_private_events_are_hidden_from_other_seats(monkeypatch):
    events = rk.Game.events.fget
    private_events = property(lambda game: [replace(event, audience=(1,)) for event in events(game)])
    monkeypatch.setattr(rk.Game, "events", private_events)
    session = create_session(build_pit_game())
    session.act("activate 0")
    assert session.get_state()["commentary"] == []
    assert session.compute_odds("brawl N") == [{"probability": 1, "text": ""}]


def test_state_is_independent_of_future_dice():
    first_session, second_session = (create_session(build_pit_game().fork(seed=seed)) for seed in (1, 2))
    for session in (first_session, second_session):
        session.act("activate 0")
    assert json.dumps(first_session.get_state()) == json.dumps(second_session.get_state())


def read_rng_state(game, path):
    game.save(path)
    saved_document = json.loads(path.read_text())
    return {
        saved_document["seed"],
        *(saved_document["dice"][field_name] for field_name in ("key", "dice", "whim", "stream")),
    }


def test_download_and_resume_replace_rng_state(tmp_path):
    session, path = create_session(build_pit_game()), tmp_path / "game.json"
    saved_game = session.fork_for_download()
    for _ in range(2):
        assert saved_game == session.game
        assert read_rng_state(saved_game, path).isdisjoint(read_rng_state(session.game, path))
        session.resume(saved_game)


def test_save_incompatible_with_agent_is_rejected():
    game = build_pit_game()

    def act_with_fixed_input_size(features, mask):
        scores = features @ np.zeros((game.features().size, mask.shape[1]))
        return (scores + mask).argmax(axis=1)

    agent = rk.policy(act_with_fixed_input_size)
    session = Session(game, [Player("human"), Player("network", agent)], agent)
    with pytest.raises(ValueError, match="mismatch"):
        session.resume(rk.Game("pit_brawl", {"team_size": 2}))
    assert session.game == game


def test_replay_requires_finished_game_and_omits_reselections():
    session = create_session(build_pit_game(rules={"max_rounds": 2}))
    with pytest.raises(ValueError, match="once the game is over"):
        session.build_replay()
    session.act("activate 0")
    session.act("activate 1")
    play_steps(session)
    assert session.build_replay().simulate() == session.game
    assert session.build_replay().players == ("human", "scripted")


def test_restart_keeps_rules_and_changes_seed():
    session = create_session(rk.Game("league", {"rubble": 12}, seed=0))
    first_rubble = session.game.position()["rubble"]
    session.restart()
    assert len(session.game.position()["rubble"]) == 12
    assert session.game.position()["rubble"] != first_rubble


def test_autosave_tracks_changes_and_failed_write_keeps_state(tmp_path):
    session, path = create_session(build_pit_game()), tmp_path / "games" / "kept.json"
    path.parent.mkdir()
    session.enable_autosave(path)
    for change_session in (lambda: session.act("activate 0"), session.undo):
        change_session()
        assert rk.Game.load(path) == session.game
    before = session.get_state()
    path.parent.rename(tmp_path / "moved")
    with pytest.raises(ValueError, match="cannot save to"):
        session.act("activate 0")
    assert session.get_state() == before


def test_resumed_game_counts_as_in_progress():
    session = create_session(build_pit_game())
    assert not session.get_state()["in_progress"]
    session.resume(build_pit_game())
    assert session.get_state()["in_progress"]
    session.restart()
    assert not session.get_state()["in_progress"]


@pytest.mark.parametrize(
    ("returns", "sides", "human_seats", "expected_headline"),
    [
        ((0.5, -1, 0.5), (0, 1, 2), [0], "You draw for first place"),
        ((0.5, -1, 0.5), (0, 1, 2), [0, 1], "A draw between Red and Yellow"),
        ((-1, 0.5, 0.5), (0, 1, 1), [1], "You win!"),
        ((-1, 0.5, 0.5), (0, 1, 1), [], "Victory: Blue and Yellow"),
        ((-1, 0.5, 0.5), (0, 1, 1), [0], "You lose"),
        ((0, 1, -1), (0, 1, 2), [0], "You come 2nd"),
        ((0, 0, 0), (0, 1, 2), [0], "A draw"),
    ],
)
def test_headline_separates_draws_from_allied_wins(returns, sides, human_seats, expected_headline):
    game = SimpleNamespace(returns=returns, ruleset=SimpleNamespace(rules=SimpleNamespace(sides=sides)))
    assert format_result(game, ["Red", "Blue", "Yellow"], human_seats) == expected_headline
