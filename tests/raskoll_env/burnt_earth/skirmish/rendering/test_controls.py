"""Checks Skirmish's controls and SVG elements against the effects of the actions."""

import re

import pytest

import raskoll_env as rk
from raskoll_experiments.play.choices import compute_odds, list_choices
from tests.raskoll_env.burnt_earth.skirmish.helpers import (
    create_activated_game,
    iterate_steps,
    make_character,
    make_crew,
    play_actions,
)


def test_each_action_control_targets_its_svg_element():
    checked_types = set()
    for _, game in iterate_steps({"players": 3, "loadout": "random", "max_rounds": 4}, seed=0):
        position, legal_choices = game.position(), list_choices(game)
        element_ids = re.findall(r'data-spot="([^"]+)"', game.svg())
        assert {choice["spot"] for choice in legal_choices} <= {None, *element_ids}
        assert len({choice["label"] for choice in legal_choices}) == len(legal_choices)
        assert game.ruleset.spec.controls.format_prompt(game.ruleset.rules, position)
        for choice in (choice for choice in legal_choices if choice["spot"]):
            events = play_actions(game.copy(), choice["action"]).events
            event_details = next(event.details for event in events if event.kind not in ("swing", "break"))
            if choice["role"] == "place":
                assert position["places"][choice["action"]] == event_details["at"]
            else:
                keys = ("target", "target_role") if "target" in event_details else ("seat", "role")
                assert choice["spot"] == "character:{},{}".format(*map(event_details.get, keys))
            checked_types.add(choice["action"].split()[0])
    assert checked_types == {"place", "activate", "move", "shoot", "melee"}


def test_melee_odds_list_three_described_outcomes():
    game = create_activated_game(
        make_character("driver", 4, 2), make_crew(make_character("driver", 20, 20), make_character("gunner", 4, 4))
    )
    probabilities = {outcome["text"]: outcome["probability"] for outcome in compute_odds(game, "melee 1 gunner")}
    assert probabilities == pytest.approx(
        {
            "Nobody wins the melee.": 14 / 36,
            "Blue Gunner is Out of Action.": 13 / 36,
            "Red Driver takes 1 damage.": 9 / 36,
        }
    )


def test_glossary_uses_current_rule_values():
    game = rk.Game("skirmish", {"foot_salvage": 7, "weapons.whip_chain.drag": 2.5})
    glossary = game.ruleset.spec.controls.build_glossary(game.rules)
    assert "7 Scrap" in glossary["The game"]["Salvage"]
    assert "drags the target 2.5" in glossary["Weapons"]["Whip Chain"]


def test_svg_omits_emptied_pile():
    game = create_activated_game(
        make_character("mechanic", 4, 4), make_character("driver", 20, 20), rules={"field_piles": [[4, 4]]}
    )
    initial_token_count = game.svg().count("token:scrap_pile")
    assert play_actions(game, "salvage", dice=[6]).svg().count("token:scrap_pile") == initial_token_count - 1
