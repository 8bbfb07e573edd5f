"""The caps and the budget of a draft."""

import random
from collections import Counter
from itertools import combinations_with_replacement

import pytest

import raskoll_env as rk
from tests.raskoll_env.skull_bash.helpers import get_legal_names, get_phase

ARCHETYPE_NAMES = tuple(rk.load_rules("league").archetypes)


def sample_limits(seed):
    """Return random limits for teams of 4, and every roster that obeys them, by brute force."""
    rng = random.Random(seed)
    rows = {name: {"cost": rng.randint(0, 6), "cap": rng.randint(1, 3)} for name in ARCHETYPE_NAMES}
    roster_costs = {
        roster: sum(rows[name]["cost"] for name in roster)
        for roster in combinations_with_replacement(ARCHETYPE_NAMES, 4)
        if all(roster.count(name) <= rows[name]["cap"] for name in roster)
    }
    budget = min(roster_costs.values()) + seed % 6
    rules = rk.load_rules("league", {"team_size": 4, "budget": budget, "archetypes": rows}, warn=False)
    return rules, [Counter(roster) for roster, cost in roster_costs.items() if cost <= budget]


def get_roster(game, side):
    return [basher["archetype"] for basher in game.position()["bashers"][side]]


@pytest.mark.parametrize("seed", range(12))
def test_a_pick_is_legal_exactly_if_the_team_can_be_completed(seed):
    rules, legal_rosters = sample_limits(seed)
    game, rng = rk.Game("league", rules, seed), random.Random(seed)
    while get_phase(game) == "draft":
        roster = get_roster(game, game.player)
        expected_picks = [
            name for name in ARCHETYPE_NAMES if any(Counter([*roster, name]) <= legal for legal in legal_rosters)
        ]
        assert get_legal_names(game) == {f"draft {name}" for name in expected_picks}
        assert rules.list_legal_picks(roster) == expected_picks
        game.step(f"draft {rng.choice(expected_picks)}")


@pytest.mark.parametrize("seed", range(12))
def test_random_and_scripted_rosters_obey_the_limits(seed):
    rules, legal_rosters = sample_limits(seed)
    random_game = rk.Game("league", rk.load_rules("league", {"base": rules, "roster": "random"}), seed)
    scripted_game = rk.Game("league", rules, seed)
    while get_phase(scripted_game) == "draft":
        scripted_game.step(scripted_game.ask("scripted"))
    for game in (random_game, scripted_game):
        assert all(Counter(get_roster(game, side)) in legal_rosters for side in range(2))


def test_the_bot_prefers_several_good_bashers_to_one_slightly_better():
    stats = {"move": 4, "brawl": 2, "resilience": 3}
    rows = {name: {"enabled": name == "harrier"} for name in ARCHETYPE_NAMES}
    rows |= {"star": stats | {"move": 5, "cost": 9}, "regular": stats | {"cost": 3}}
    game = rk.Game("league", {"team_size": 3, "budget": 9, "archetypes": rows}, 0)
    while get_phase(game) == "draft":
        game.step(game.ask("scripted"))
    assert get_roster(game, 0) == ["regular"] * 3


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (
            {"budget": 6, "archetypes": {name: {"cost": 1} for name in ARCHETYPE_NAMES}},
            "the cheapest complete team of 7 costs 7, over budget = 6",
        ),
        (
            {"team_size": 8, "archetypes": {name: {"cap": 1} for name in ARCHETYPE_NAMES}},
            "the caps allow only 7 Bashers, but team_size = 8",
        ),
        (
            {"team_size": 2, "archetypes.slicer.cap": 1, "roster": [["slicer", "harrier"], ["slicer", "slicer"]]},
            "roster 1: it has 2 of slicer, over archetypes.slicer.cap = 1",
        ),
        (
            {"team_size": 1, "budget": 2, "archetypes.slicer.cost": 3, "roster": [["slicer"], ["harrier"]]},
            "roster 0: it costs 3, over budget = 2",
        ),
    ],
)
def test_impossible_limits_are_rejected(changes, message):
    with pytest.raises(ValueError, match=message):
        rk.load_rules("league", changes)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"budget": 10}, "budget has no effect: it affords every team"),
        ({"archetypes.slicer.cost": 3}, "slicer.cost has no effect: budget is not set"),
        (
            {"budget": 6, "archetypes.slicer.cost": 8},
            "no team can have slicer: the cheapest complete team of 7 costs 8",
        ),
    ],
)
def test_ineffective_limits_warn(changes, message):
    with pytest.warns(rk.IneffectiveRuleWarning, match=message):
        rk.load_rules("league", changes)


def test_a_draft_position_over_a_cap_is_rejected():
    position = {"phase": "draft", "bashers": [[], [{"archetype": "slicer"}] * 2]}
    with pytest.raises(ValueError, match="the team of side 1: it has 2 of slicer"):
        rk.Game("league", {"archetypes.slicer.cap": 1}, 0, position)


def test_limits_change_no_feature():
    limited_game = rk.Game("league", {"budget": 5, "archetypes.brawler.cost": 3}, 0)
    assert limited_game.observe(0).tolist() == rk.Game("league", seed=0).observe(0).tolist()
