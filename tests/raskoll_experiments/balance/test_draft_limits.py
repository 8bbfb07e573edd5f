"""League's roster sections under caps, a budget and an ability."""

import numpy as np

import raskoll_env as rk
from raskoll_experiments.balance import balance
from raskoll_experiments.balance.games.skull_bash.sections import _compute_baseline_weights

COSTS = {"skull_runner": 1, "brawler": 4, "blocker": 3, "all_rounder": 2, "slicer": 1, "overwatcher": 2, "harrier": 9}
RULES = {
    "width": 5,
    "length": 7,
    "team_size": 3,
    "max_rounds": 2,
    "deploy": "fixed",
    "budget": 7,
    "abilities.long_arm": {"who": "everyone", "range": 2, "move": 1},
    "archetypes": {name: {"cost": cost, "cap": 2} for name, cost in COSTS.items()},
}


def test_every_roster_in_a_report_obeys_the_limits():
    rules = rk.load_rules("league", RULES, warn=False)
    report = balance("league", rules, games=200, agents=["scripted"], seed=0)
    teams = report["rosters"]["teams"]
    assert sorted(teams["most_brawler"]) == ["all_rounder", "brawler", "skull_runner"]
    assert not any(rules.find_roster_error(roster) for roster in teams.values())
    assert report["archetypes"].keys() == COSTS.keys() - {"harrier"}
    assert report["archetypes"]["brawler"]["cost"] == 4
    assert report["edits"]["abilities.long_arm"] == RULES["abilities.long_arm"]
    assert report["mechanics"]["ability_long_arm"]["random_teams"]["score"] > 0.9


def test_effects_that_are_linear_in_cost_are_all_fair():
    costs = [1, 2, 2, 5]
    effects = 0.1 * np.array(costs) - 0.3
    assert np.allclose(_compute_baseline_weights(costs) @ effects, effects)
    assert np.allclose(_compute_baseline_weights([0, 0, 0]), 1 / 3)
