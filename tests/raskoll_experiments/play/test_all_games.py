"""The requirements of the play page on every game's controls."""

import json
import re
from xml.etree import ElementTree

import raskoll_env as rk
from raskoll_env.core.presentation.page_view import Panel
from raskoll_env.core.presentation.picture import Scene
from raskoll_experiments.play.choices import list_choices
from tests.support.play_sessions import create_session, iterate_decisions

SHORT_RULES = {"max_rounds": 2}


def find_element_ids(picture):
    return re.findall(r'data-spot="([^"]+)"', picture.svg())


def assert_playable(game):
    """Assert that the current decision can be shown and clicked, and return its choices."""
    controls, choices = game.ruleset.spec.controls, list_choices(game)
    scene = Scene(json.loads(game.ruleset.rules_json), game.position(), [], game.player)
    picture = game.ruleset.spec.draw_scene(scene)
    assert {choice["spot"] for choice in choices} <= {None, *find_element_ids(picture)}
    main = controls.build_page_view(game.ruleset.rules, scene, picture).main
    page_ids = (
        [card.spot for card in main.cards if not card.muted] if isinstance(main, Panel) else find_element_ids(main)
    )
    assert {choice["spot"] for choice in choices} <= {None, *page_ids}
    used_marks = {"friendly " * choice["friendly"] + choice["role"] for choice in choices if choice["spot"]}
    assert used_marks <= set(controls.marks)
    assert len({choice["label"] for choice in choices}) == len(choices)
    assert controls.format_prompt(game.ruleset.rules, game.position())
    for preview in (choice["preview"] for choice in choices if choice["preview"]):
        assert not ElementTree.fromstring(f"<g>{preview['markup']}</g>").findall(".//use")
    return choices


def test_every_decision_has_prompt_and_distinct_choices(game_name):
    for step_index, game in enumerate(iterate_decisions(game_name, SHORT_RULES)):
        if step_index < 40 or step_index % 5 == 0:
            assert_playable(game)


def test_human_finishes_game_after_save_and_resume(game_name, tmp_path):
    game = rk.Game(game_name, SHORT_RULES, seed=0)
    session = create_session(game, ["human"] + ["scripted"] * (game.num_players - 1))
    while not session.game.done:
        if session.revision == 5:
            session.fork_for_download().save(tmp_path / "saved.json")
            initial_observation = session.game.observe(0).tolist()
            session.resume(rk.Game.load(tmp_path / "saved.json"))
            assert session.game.observe(0).tolist() == initial_observation
        elif session.game.player:
            session.advance()
        else:
            session.act(session.get_hint())
    state = json.loads(json.dumps(session.get_state()))
    assert state["prompt"]
    assert all(state["glossary"].values())
    assert session.build_replay().simulate() == session.game
