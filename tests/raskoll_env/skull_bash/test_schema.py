import json
import re

import numpy as np
import pytest

import raskoll_env as rk

ARCHETYPE_STATS = {"move": 4, "brawl": 0, "resilience": 2}
BLOCKER_ROSTER = ["blocker"] * 7


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"width": 10}, "width: must be odd"),
        ({"length": 3}, "length: input should be greater than or equal to 5"),
        ({"width": 27}, "width: input should be less than or equal to 25"),
        ({"team_size": 0}, "team_size"),
        ({"team_size": True}, "expected a number, not true"),
        ({"width": 3, "start_rows": 1}, "does not fit a start zone of 3"),
        ({"free_zones": 6}, "free_zones: input should be 4 or 8"),
        ({"deploy": "anywhere"}, "'choose', 'fixed' or 'random'"),
        ({"max_round": 5}, "did you mean 'max_rounds'"),
    ],
    ids=str,
)
def test_invalid_pit_rules_raise_with_cause(edition, rules, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        rk.load_rules(edition.name, rules)


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"roster": [BLOCKER_ROSTER, BLOCKER_ROSTER[:6]]}, "roster 1 names 6 Bashers, but team_size is 7"),
        ({"roster": [["blokker"] * 7, BLOCKER_ROSTER]}, "roster 0: unknown archetype 'blokker'; did you"),
        ({"roster": [BLOCKER_ROSTER, BLOCKER_ROSTER], "archetypes.blocker.enabled": False}, "is not enabled"),
        ({"roster": BLOCKER_ROSTER}, "a list of archetype names for each side"),
        ({"roster": "auction"}, '"draft", "random"'),
        ({"rubble": 5}, "rubble must be even"),
        ({"rubble": 26}, "24 at most"),
        ({"rubble": -2}, "rubble"),
        ({"rubble": [[11, 5]]}, "rubble at [11, 5] is off the 11 x 15 Pit"),
        ({"rubble": [[1, 5], [1, 5]]}, "twice"),
        ({"width": 5, "length": 5, "rubble": 8}, "rubble is 8, but midfield has room for 4"),
        ({"width": 3, "team_size": 8, "grid": "hex"}, "does not fit a start zone of 7"),
        ({"guard_dice": 3}, "guard_dice = 3 is more than the 2 brawl_dice"),
        ({"archetypes.ogre": {"move": 3}}, "archetypes.ogre.brawl: Field required"),
        ({"archetypes.ogre": ARCHETYPE_STATS | {"skill": "flight"}}, "archetypes.ogre.skill"),
        ({"archetypes.blocker.resilience": 0}, "archetypes.blocker.resilience"),
        ({"archetypes": {f"ogre_{index}": ARCHETYPE_STATS for index in range(8)}}, "over the limit of 14"),
        ({"archetypes.slicer.move": 9, "movement": "straight"}, "no move may be over 8"),
        ({"activation": "free_choice"}, "unknown key 'activation'"),
    ],
    ids=lambda rule_value: rule_value if isinstance(rule_value, str) else "",
)
def test_invalid_roster_or_rubble_raises_with_cause(rules, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        rk.load_rules("league", rules)


def test_default_rubble_is_clamped_to_midfield():
    assert len(rk.Game("league", {"width": 5, "length": 5}).position()["rubble"]) == 4


def test_sorted_rules_json_keeps_draft_action_order():
    rules = rk.load_rules("league")
    restored_rules = type(rules).model_validate_json(json.dumps(rules.model_dump(), sort_keys=True))
    assert list(restored_rules.archetypes) == list(rules.archetypes)


def test_disabling_all_archetypes_raises():
    all_disabled = {name: {"enabled": False} for name in rk.load_rules("league").archetypes}
    with pytest.raises(ValueError, match="at least one must be enabled"):
        rk.load_rules("league", {"archetypes": all_disabled})


def test_pit_brawl_rejects_league_keys():
    with pytest.raises(ValueError, match="unknown key 'grid'"):
        rk.load_rules("pit_brawl", {"grid": "hex"})


def test_rules_accept_numpy_values_and_tuples():
    numpy_rules = {
        "width": np.int64(9),
        "free_zones": np.int64(8),
        "rubble": np.array([[4, 4]]),
        "catch_scores": np.True_,
        "roster": (tuple(BLOCKER_ROSTER), np.array(BLOCKER_ROSTER)),
    }
    plain_rules = {
        "width": 9,
        "free_zones": 8,
        "rubble": [[4, 4]],
        "catch_scores": True,
        "roster": [BLOCKER_ROSTER, BLOCKER_ROSTER],
    }
    assert rk.load_rules("league", numpy_rules) == rk.load_rules("league", plain_rules)
    assert rk.load_rules("league", {"rubble": np.int64(4)}).rubble == 4


def test_new_archetype_keeps_shapes_of_spaces():
    default_game, edited_game = rk.Game("league", seed=0), rk.Game("league", {"archetypes.ogre": ARCHETYPE_STATS}, 0)
    assert (edited_game.observe().shape, len(edited_game.action_mask())) == (
        default_game.observe().shape,
        len(default_game.action_mask()),
    )


@pytest.mark.parametrize(
    ("game", "other_changes", "key", "rule_value", "message"),
    [
        ("pit_brawl", {"length": 7}, "start_rows", 4, "length = 7 limits each start zone to 3 rows"),
        ("pit_brawl", {"pass_range": 0}, "pass_target", 2, "pass_range = 0"),
        ("pit_brawl", {"team_size": 1}, "free_zones", 8, "team_size = 1"),
        ("pit_brawl", {"team_size": 1}, "activation", "free_choice", "team_size = 1"),
        ("league", {"pass_range": 0}, "mark_move", 3, "pass_range = 0"),
        ("league", {"grid": "hex"}, "free_zones", 8, "hex"),
        ("league", {"grid": "hex"}, "scatter", "d8", "hex"),
        ("league", {"rubble": []}, "rubble_cost", 3, "no rubble"),
        ("league", {"width": 3, "length": 5, "team_size": 2}, "rubble", 4, "room for only 2"),
        ("league", {"dominion_points": 0}, "dominion", "single_square", "dominion_points = 0"),
        ("league", {"archetypes.slicer.enabled": False}, "archetypes.slicer.move", 3, "enabled = false"),
        (
            "league",
            {"roster": [BLOCKER_ROSTER, BLOCKER_ROSTER]},
            "archetypes.slicer.move",
            3,
            "roster does not list slicer",
        ),
        ("league", {"roster": [BLOCKER_ROSTER, BLOCKER_ROSTER]}, "defender_adds_br", True, "brawl = 0"),
        ("league", {"roster": [BLOCKER_ROSTER, BLOCKER_ROSTER]}, "immovable_penalty", 2, "no brawler"),
        ("league", {"roster": [["slicer"] * 7] * 2}, "stunned_contest", True, "resilience = 1"),
        ("league", {"archetypes.skull_runner.skill": "none"}, "dash_move", 3, "evasive_dash"),
        ("league", {"immovable_penalty": 0}, "immovable", "anyone", "immovable_penalty = 0"),
    ],
)
@pytest.mark.filterwarnings("error")
def test_ineffective_key_warns_with_reason(game, other_changes, key, rule_value, message):
    rk.load_rules(game, {key: rule_value})
    rk.load_rules(game, other_changes)
    with pytest.warns(rk.IneffectiveRuleWarning, match=f"^{key} has no effect: .*{message}"):
        rk.load_rules(game, other_changes | {key: rule_value})
