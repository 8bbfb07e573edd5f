"""Event details, commentary and the text render."""

import json
import re
from pathlib import Path

import pytest

import raskoll_env as rk
from raskoll_env.skull_bash.positions.schema import BasherSchema, PitActivationSchema, PitPositionSchema
from raskoll_env.skull_bash.rendering.commentary import EVENT_FORMATS
from raskoll_env.skull_bash.state import EventType
from tests.raskoll_env.skull_bash.helpers import (
    LEAGUE,
    PIT_BRAWL,
    SMALL_PIT_VARIANTS,
    iterate_random_states,
    make_basher,
    play_actions,
)

POSITIONS_PAGE = Path(__file__).parents[4] / "docs/reference/positions.md"
TINY_PIT_RULES = {"width": 3, "length": 5, "team_size": 2}


def get_event_texts(game):
    return [str(event) for event in game.events]


def test_docs_list_every_event_type_with_details():
    rows = re.findall(r"^\| `(\w+)` \|(.*?)\|", POSITIONS_PAGE.read_text().partition("## Events")[2], re.M)
    documented_names = {event_kind: re.findall(r"\w+", event_details) for event_kind, event_details in rows}
    assert documented_names == {
        event_kind.name.lower(): EVENT_FORMATS[event_kind][0].split() for event_kind in EventType
    }


def test_docs_list_every_position_key():
    documented_names = re.findall(r"^\| `(\w+)` \|", POSITIONS_PAGE.read_text().partition("## Events")[0], re.M)
    models = (PitPositionSchema, BasherSchema, PitActivationSchema)
    assert sorted(documented_names) == sorted(key for model in models for key in model.model_fields)


@pytest.mark.parametrize("variant", SMALL_PIT_VARIANTS)
def test_events_have_text_json_details_and_public_audience(variant):
    for game in iterate_random_states(*SMALL_PIT_VARIANTS[variant], 0):
        for event in game.events:
            assert re.fullmatch(r"[A-Z][^{}]+\.", str(event))
            assert (json.loads(json.dumps(event.details)), event.audience) == (event.details, (0, 1))


def test_brawl_text_shows_both_rolls_and_modifier():
    game = LEAGUE.create_activated_game([make_basher(5, 6, "brawler")], [make_basher(5, 7, guarding=True)])
    assert get_event_texts(play_actions(game, ("brawl N", [4, 2, 3]))) == [
        "Dog 0 attacks Blighter 0 and ties (4, modified by +1, against 2+3).",
        "Dog 0 is stunned (1 token).",
        "Blighter 0 is stunned (1 token).",
    ]


def test_pass_text_labels_each_roll():
    game = LEAGUE.create_activated_game(
        [make_basher(5, 2, "slicer", carrying=True), make_basher(5, 7)], [make_basher(8, 7)]
    )
    assert get_event_texts(play_actions(game, ("pass 1", [6, 2, 5, 3, 3]))) == [
        "Dog 0 uses Precise Pass after rolling 6+2: it keeps the 2 and re-rolls the 6.",
        "Dog 0 passes to Dog 1 at range 5: missed (re-rolled a 5, added to the die that it kept).",
        "The Skull scatters from (5, 7) to (8, 7) (rolled 3 for direction, 3 for distance).",
        "Blighter 0 snatches the Skull.",
    ]


@pytest.mark.parametrize(
    ("dice", "expected_suffix"), [([2, 2, 1, 5], "(5 against 1)"), ([2, 2, 3, 3, 1], "after a repeated tie")]
)
def test_initiative_text_shows_deciding_roll(dice, expected_suffix):
    game = PIT_BRAWL.create_activated_game(
        [make_basher(5, 3)], [make_basher(5, 11, activated=True)], add_reserves=False
    )
    assert get_event_texts(play_actions(game, ("end", dice))) == [
        f"Round 2: the Billabong Blighters win the initiative {expected_suffix}."
    ]


def test_text_render_shows_board_and_prompt():
    first_team, second_team = (
        [make_basher(1, 1, "brawler"), {"scrapped": True}],
        [make_basher(1, 2, "blocker", tokens=2)],
    )
    game = LEAGUE.create_activated_game(
        first_team, second_team, TINY_PIT_RULES | {"rubble": [[0, 3]]}, add_reserves=False, round=9
    )
    assert str(play_actions(game, ("brawl N", LEAGUE.loss_dice))).splitlines() == [
        "Round 9, a tie-break: Billabong Blighters to Push or Stun",
        "Blighter 0 has won the Brawl with Dog 0",
        " 4   =     =     =",
        " 3   ^     .     .",
        " 2   .    b0*    .",
        " 1   .     D0    .",
        " 0   =     =     =",
        "     0     1     2",
        "D Dog, B Blighter (lower case if stunned), * Skull, = goal, ^ rubble",
        "Dogs attack the top row, and their N is up, E right. Blighters' N is down, E left.",
        "Dog 0: Brawler, activated",
        "Dog 1: Plain, scrapped",
        "Blighter 0: Blocker, stunned, 2 tokens",
    ]


def test_short_rows_of_hexagons_are_indented():
    lines = str(rk.Game("league", TINY_PIT_RULES | {"grid": "hex", "rubble": 0}, 0)).splitlines()
    assert lines[1:4] == [" 4   =     =     =", " 3      .     .", " 2   .     *     ."]


def test_text_render_shows_remaining_movement_and_action():
    game = PIT_BRAWL.create_activated_game([make_basher(5, 7)], [])
    assert "Dog 0 has 6 movement left; its Action is unspent" in str(game)
    assert "Dog 0 has 4 movement left; its Action is spent" in str(play_actions(game, "pick up", "move N 2"))
