import json

import pytest

import raskoll_env as rk
from tests.raskoll_env.burnt_earth.skirmish.helpers import (
    create_game,
    get_character,
    iterate_steps,
    make_character,
    make_crew,
    make_downed_character,
)

FIRST_DRIVER, SECOND_DRIVER = make_character("driver", 4, 4), make_character("driver", 20, 20)
UNDEPLOYED_GUNNER = {"role": "gunner"}


@pytest.mark.parametrize("rules", [{}, {"players": 4, "loadout": "random", "max_rounds": 4}])
def test_every_position_round_trips_through_json(rules):
    for _, game in iterate_steps(rules, seed=3):
        position = json.loads(json.dumps(game.position()))
        assert rk.Game("skirmish", game.ruleset.rules, position=position) == game


def test_minimal_position_defaults_to_round_one_and_standard_guns():
    game = create_game(FIRST_DRIVER, make_character("gunner", 20, 20))
    assert (game.position()["round"], game.position()["phase"]) == (1, "activate")
    assert get_character(game, 1, "gunner")["gun"] == "rifle"
    assert [crew["edge"] for crew in game.position()["crews"]] == ["south", "north"]


@pytest.mark.parametrize(
    ("first_crew", "overrides", "message"),
    [
        (make_character("driver", 0.4, 4), {}, "off the table"),
        (make_character("driver", 1e300, 4), {}, "off the table"),
        (FIRST_DRIVER, {"rules": {"field_walls": [[4, 4, 5, 5]]}}, "overlaps a wall"),
        (FIRST_DRIVER, {"rules": {"field_wreck": [5, 4]}}, "or the wreck"),
        (make_character("driver", 20, 20.9), {}, "driver of crew 0 overlaps the driver of crew 1"),
        (make_crew(FIRST_DRIVER, make_character("driver", 8, 8)), {}, "one member in each role"),
        (make_crew(FIRST_DRIVER, UNDEPLOYED_GUNNER), {}, "the gunner requires `at`"),
        (make_crew(FIRST_DRIVER, make_downed_character("gunner", at=[8, 8])), {}, "cannot have `at`"),
        (make_crew(FIRST_DRIVER, make_downed_character("gunner", downed_by=0)), {}, "downed by seat 0"),
        (make_crew(FIRST_DRIVER, make_downed_character("gunner", downed_by=2)), {}, "downed by seat 2"),
        (make_character("driver", 4, 4, status="boarding"), {}, "must be `fit`"),
        (make_character("driver", 4, 4, health=3), {}, "cannot have 3"),
        (make_character("driver", 4, 4, gun="whip_chain"), {}, "not a crew gun"),
        (make_character("driver", 4, 4, activated=True), {}, "no character ready"),
        (make_crew(FIRST_DRIVER, edge="north"), {}, "same `edge`"),
        (make_crew(FIRST_DRIVER, build={"faction": None}), {}, "requires a `faction`"),
        (make_crew(FIRST_DRIVER, fell=1), {}, "wiped out"),
        (make_crew(FIRST_DRIVER, salvaged=54), {"rules": {"field_piles": [[9, 9]]}}, "over 54 Scrap"),
        (make_crew(make_downed_character("driver")), {}, "fewer than two crews"),
        (FIRST_DRIVER, {"to_move": 3}, "no character ready"),
        (FIRST_DRIVER, {"piles": [0]}, "no pile 0"),
        (FIRST_DRIVER, {"round": 9}, "over max_rounds = 8"),
        (FIRST_DRIVER, {"round": 0}, "must be 0 in phase `deploy`"),
        (FIRST_DRIVER, {"phase": "over"}, "requires a wipe-out or round 8"),
        (FIRST_DRIVER, {"phase": "act"}, "`activation` is required"),
        (make_crew(FIRST_DRIVER, UNDEPLOYED_GUNNER), {"phase": "deploy"}, "deployment points"),
        (FIRST_DRIVER, {"activation": {"role": "gunner"}}, "no gunner on the table"),
        (
            FIRST_DRIVER,
            {"activation": {"role": "driver", "actions_left": 3}},
            "`actions_left=3` is over foot_actions = 2",
        ),
        (FIRST_DRIVER, {"rules": {"players": 3}}, "3 players, but 2 crews"),
    ],
)
def test_invalid_position_raises_with_cause(first_crew, overrides, message):
    with pytest.raises(ValueError, match=f"^position: .*{message}"):
        create_game(first_crew, SECOND_DRIVER, **overrides)
