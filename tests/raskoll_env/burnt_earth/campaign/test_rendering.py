"""The campaign's picture, controls, glossary and text."""

import json
import re
from xml.etree import ElementTree

import pytest

import raskoll_env as rk
from raskoll_env.core.presentation.picture import Scene
from raskoll_experiments.play.choices import compute_odds, list_choices
from raskoll_experiments.play.session import Player, Session
from tests.raskoll_env.burnt_earth.campaign.builders import (
    OUT_OF_ACTION_FIELDS,
    finish_race,
    get_stage,
    iterate_steps,
    leave_shop,
    make_member,
    make_race_end_game,
    make_shop_game,
)
from tests.support.play_sessions import create_session

SHORT_RULES = {"schedule": ["race", "skirmish", "last_rig"], "max_rounds": 2, "loadout": "shop"}


def get_svg_labels(game, seat=None):
    elements = ElementTree.fromstring(game.svg(seat)).iterfind(".//*[@aria-label]")
    return {element.get("aria-label") for element in elements}


def test_every_decision_has_fixed_size_picture_prompt_and_controls():
    picture_sizes, stages = set(), set()
    for _, game in iterate_steps(SHORT_RULES | {"players": 2, "income": 4}, 0, ("scripted", "random")):
        picture, controls = game.picture(game.player), game.ruleset.spec.controls
        picture_sizes.add((picture.width, picture.height))
        stages.add(get_stage(game))
        for x, y, sprite in picture.layers:
            assert 0 <= x <= picture.width - sprite.width
            assert 0 <= y <= picture.height - sprite.height
        element_ids, offered_choices = set(re.findall(r'data-spot="([^"]+)"', picture.svg())), list_choices(game)
        assert {choice["spot"] for choice in offered_choices} <= {None, *element_ids}
        assert len({choice["label"] for choice in offered_choices}) == len(offered_choices)
        assert controls.format_prompt(game.ruleset.rules, game.position())
        assert controls.build_captions(game.ruleset.rules, game.position(), game.player)["garage:0"]
    assert (len(picture_sizes), len(stages)) == (1, 6)


def test_garage_picture_shows_standings_careers_and_schedule():
    members = [make_member("driver", xp=3, injuries=2), make_member("gunner", knocked_out=True)]
    game = make_shop_game(crew=members, destroyed=[0, 1, 0], position={"results": [0]})
    expected_labels = {"STANDINGS", "4 points, 1 win", "Driver 3/5 XP", "2 injuries", "Knocked out", "Next"}
    assert expected_labels <= get_svg_labels(game)
    assert "Red (4 points, 1 win)" in str(game)
    assert "has destroyed Blue" in str(game)


def test_shop_picture_omits_lost_star_driver():
    assert "Sister Ashara" in get_svg_labels(make_shop_game())
    assert "Sister Ashara" not in get_svg_labels(make_shop_game(position={"stars_lost": ["desert_rogues"]}))


def test_game_picture_shows_round_limit_and_standings():
    game = leave_shop(make_shop_game(rules={"max_rounds": 7}))
    assert {"ROUND 1 OF 7", "Now", "0 points, 0 wins"} <= get_svg_labels(game)


def test_seat_picture_hides_rival_hands():
    game = rk.Game("campaign", {"loadout": "stock"}, seed=0)
    assert "2 cards" in get_svg_labels(game, 0)
    assert "2 cards" not in get_svg_labels(game)


def test_draw_scene_ignores_unknown_keys():
    game = make_shop_game()
    rules = json.loads(game.rules.model_dump_json()) | {"weather": "hail"}
    assert game.ruleset.spec.draw_scene(Scene(rules, game.position() | {"crowd": 3}, [])).svg() == game.svg()


def test_post_game_events_have_commentary():
    veteran_crew = [make_member("driver", xp=4), make_member("gunner")]
    game = finish_race(make_shop_game(crew=veteran_crew), dice=[3], wrecks={2: 0}, gunner=OUT_OF_ACTION_FIELDS)
    event_texts = {str(event) for event in game.events}
    assert event_texts >= {
        "Game 2, Race, goes to Red.",
        "Red has the credit for destroying Yellow's rig.",
        "2 XP for Red's Driver.",
        "Red's Driver advances: Aim 3+.",
        "Red earns 3 Scrap, and has 3.",
    }


def test_action_odds_exclude_post_game_dice():
    game = make_race_end_game(make_shop_game(crew=[make_member("driver", xp=4)]))
    assert [outcome["probability"] for outcome in compute_odds(game, "end")] == pytest.approx([1])


def test_glossary_uses_rule_values_and_scheduled_modes():
    rules = rk.load_rules("campaign", {"schedule": ["skirmish"] * 2, "crippled_up_to": 3, "income": 7})
    glossary = rk.Game("campaign", rules).ruleset.spec.controls.build_glossary(rules)
    assert glossary["The campaign"]["Income"].startswith("7 Scrap")
    assert {"3: Crippled", "4-5: Knocked out"} <= set(glossary["Injury rolls"])
    assert ("Skirmish" in glossary, "Race" in glossary) == (True, False)


def test_scene_with_hundreds_of_events_shows_the_latest():
    game = make_shop_game()
    events = [{"kind": "game", "details": {}, "dice": [], "text": f"Event {index}"} for index in range(300)]
    scene = Scene(game.rules.model_dump(mode="json"), game.position(), events)
    assert "Event 299" in game.ruleset.spec.draw_scene(scene).svg()


def get_page_state(game):
    return create_session(game, ["scripted"] * game.num_players).get_state()


def test_standings_count_kills_of_the_game_in_progress():
    game = make_race_end_game(make_shop_game(), wrecks={2: 1})
    (standings,) = (panel for panel in get_page_state(game)["view"]["panels"] if panel["heading"] == "Campaign")
    assert (standings["cards"][0]["title"], standings["cards"][0]["detail"]) == ("1. Blue", "1 point, 0 wins")
    assert "1 point, 0 wins" in get_svg_labels(game)


def test_finished_game_has_a_result_screen():
    assert get_page_state(make_shop_game())["interlude"] is None
    interlude = get_page_state(finish_race(make_shop_game(), wrecks={2: 0}))["interlude"]
    assert interlude["heading"] == "Game 2, Race, goes to Red."
    assert "Red has the credit for destroying Yellow's rig." in interlude["note"].splitlines()


def test_page_agent_does_not_discard_what_it_has_just_bought():
    game = make_shop_game(scrap=6)
    planned_actions = iter(["buy nail_spitter", "discard mount 0"])
    agent = rk.policy(lambda features, mask: [game.action_id(next(planned_actions))])
    session = Session(game, [Player("wasteful", agent)] * game.num_players, agent)
    session.advance()
    session.advance()
    assert session.game.position()["garages"][0]["mounts"][0] == "nail_spitter"
