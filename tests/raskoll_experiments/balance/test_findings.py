import json
import re

import numpy as np
import pytest

import raskoll_env as rk
from raskoll_experiments.balance import balance, estimates_in
from raskoll_experiments.balance.comparisons import classify_changes, compare_estimates
from raskoll_experiments.balance.estimates import ToleranceBand, estimate_rate
from raskoll_experiments.balance.findings import EstimateGroup, VerdictTitles, derive_findings
from raskoll_experiments.balance.output.html_report import render_report

FACTIONS = tuple(rk.load_rules("race").factions)
BASE_STATS = {"health": 3, "move_dice": 1, "move_bonus": 1, "to_hit": 4, "chassis": "truck"}
SHORT_SCHEDULE = {"schedule": ["race", "skirmish"]}


def build_identical_factions():
    default_rows = rk.load_rules("race").factions
    shared_stats = BASE_STATS | {"stock": ["harpoon_gun"], "blast_damage": 0}
    rows = {name: shared_stats | {"effects": dict.fromkeys(default_rows[name].effects, 0)} for name in default_rows}
    return {"factions": rows}


def get_unbalanced_findings(report):
    return [finding for finding in report["findings"] if finding["verdict"] == "unbalanced"]


def test_overpowered_added_archetype_is_first_finding():
    ogre_archetype = {"move": 6, "brawl": 6, "resilience": 9}
    report = balance("league", {"team_size": 3, "archetypes.ogre": ogre_archetype}, games=300, seed=0)
    first_finding = report["findings"][0]
    assert (first_finding["subject"], first_finding["path"]) == ("ogre", "archetypes.ogre.worth")
    assert first_finding["title"] == "Ogre: too strong an archetype"
    assert report["archetypes"]["ogre"]["worth"]["verdict"] == "too_high"


@pytest.mark.parametrize(
    ("game", "rules", "faction", "faction_stats", "expected_verdict"),
    [
        ("race", {}, "desert_rogues", {"health": 20, "move_bonus": 9}, "too_high"),
        ("race", {}, "gearhead_goblins", {"health": 1, "move_bonus": -9}, "too_low"),
        ("race", {}, "salt_kings", BASE_STATS | {"health": 20, "move_bonus": 9}, "too_high"),
        ("skirmish", {}, "desert_rogues", {"effects": {"burning_touch": 3}}, "too_high"),
        ("campaign", SHORT_SCHEDULE, "desert_rogues", {"health": 20, "move_bonus": 9}, "too_high"),
    ],
)
def test_faction_with_extreme_stats_is_first_finding(game, rules, faction, faction_stats, expected_verdict):
    sections = ["first_mover", "seats", "draw_rate", "factions", "wares"]
    edited_rules = rules | {"factions": {faction: faction_stats}}
    game_count = 600 if game == "skirmish" else 120
    report = balance(game, edited_rules, games=game_count, sections=sections, seed=0)
    assert report["findings"][0]["subject"] == faction
    assert report["factions"][faction]["verdict"] == expected_verdict


@pytest.mark.parametrize(
    ("win_counts", "expected_subject"), [((900, 60, 39, 1), "a"), ((450, 300, 249, 1), "d"), ((800, 200), "a")]
)
def test_finding_subject_is_the_outlier_without_edits(win_counts, expected_subject):
    tolerance_band = ToleranceBand.from_margin(1 / len(win_counts), 0.05, len(win_counts))
    scores = {
        name: estimate_rate(np.arange(1000) < win_count, tolerance_band)
        for name, win_count in zip("abcd", win_counts, strict=False)
    }
    (finding,) = derive_findings(EstimateGroup("{}", scores, VerdictTitles("", "", "", ""), str, "", lambda *_: None))
    assert finding.subject == expected_subject


def test_identical_factions_are_balanced_and_unnamed():
    report = balance("race", build_identical_factions(), games=1600, sections=["factions"], seed=0)
    assert {estimate["verdict"] for estimate in report["factions"].values()} == {"balanced"}
    assert not any(name in json.dumps(report["findings"]) for name in FACTIONS)


def test_faction_intervals_have_nominal_coverage_in_real_games():
    rules = build_identical_factions() | {"max_rounds": 2}
    reports = [balance("race", rules, games=60, sections=["factions"], seed=seed) for seed in range(30)]
    scores = [estimate for report in reports for estimate in report["factions"].values()]
    assert 0.92 <= np.mean([estimate["low"] <= 0.25 <= estimate["high"] for estimate in scores]) < 1
    assert not any(map(get_unbalanced_findings, reports))


def test_overpowered_weapon_has_fair_price_above_its_price():
    rules = {"weapons.shotgun": {"range": 30, "hits_on": 2, "damage": 9, "cost": 1}}
    report = balance("skirmish", rules, games=600, sections=["wares"], seed=0)
    shotgun_report = report["wares"]["shotgun"]
    assert report["findings"][0]["subject"] == "shotgun"
    assert shotgun_report["fair_price"]["low"] > shotgun_report["price"] == 1
    assert f"A fair price would be {shotgun_report['fair_price']['score']:.1f} Scrap" in report["findings"][0]["text"]
    assert "harpoon_gun" not in report["wares"]  # it has no effect in Skirmish


def test_star_above_budget_is_measured():
    rules = {"stars.veyra_the_veil.cost": 9}
    report = balance("skirmish", rules, games=200, sections=["wares"], seed=0)
    assert report["wares"]["veyra_the_veil"]["price"] == 9
    findings_by_title = {finding["title"]: finding for finding in report["findings"]}
    assert "The budget is 6 Scrap" in findings_by_title["Nobody can afford Veyra the Veil"]["text"]
    assert "wares.veyra_the_veil.surplus" in [finding["path"] for finding in report["findings"]]


def test_arena_first_mover_is_not_confounded_with_faction():
    rules = {"mode": "last_rig", "factions.gearhead_goblins": {"health": 1}}
    report = balance("race", rules, games=300, sections=["first_mover", "factions"], seed=0)
    assert report["factions"]["gearhead_goblins"]["high"] < report["first_mover"]["low"]


def test_stronger_roster_flags_seat_and_not_first_mover():
    rules = {
        "team_size": 2,
        "roster": [["brawler"] * 2, ["slicer"] * 2],
        "archetypes.slicer.move": 0,
    }
    report = balance("league", rules, games=200, sections=["first_mover", "seats"], seed=0)
    assert [finding["subject"] for finding in get_unbalanced_findings(report)] == ["player_0"]
    assert "its own team" in report["findings"][0]["text"]
    (matchup,) = report["matchups_covered"]["as_written"]["most_common"]
    assert matchup == {"teams": ["2 \N{MULTIPLICATION SIGN} Brawler", "2 \N{MULTIPLICATION SIGN} Slicer"], "share": 1}


def test_report_says_that_draft_gave_one_matchup_and_excuses_undrafted_skills():
    report = balance("league", {"team_size": 2}, games=60, sections=["seats", "mechanics"], seed=0)
    findings_by_path = {finding["path"]: finding for finding in report["findings"]}
    assert findings_by_path["matchups_covered"]["title"] == "All of the main games were the same match-up"
    assert (
        " against ".join(report["matchups_covered"]["as_written"]["most_common"][0]["teams"])
        in findings_by_path["matchups_covered"]["text"]
    )
    unused_count = sum(not any(rate["score"] for rate in rates.values()) for rates in report["mechanics"].values())
    assert findings_by_path["mechanics"]["title"].startswith(f"{unused_count} rule")
    assert unused_count < sum(not rates["as_written"]["score"] for rates in report["mechanics"].values())


@pytest.mark.parametrize(("win_count", "expected_phrase"), [(2064, "inside or outside"), (2044, "judged at once")])
def test_inconclusive_finding_makes_no_claim_and_explains_its_interval(win_count, expected_phrase):
    estimate = estimate_rate(np.arange(4000) < win_count, ToleranceBand.from_margin(0.5, 0.03, comparison_count=8))
    titles = VerdictTitles("", "", "", "")
    (finding,) = derive_findings(EstimateGroup("{}", {"a": estimate}, titles, str, "", lambda *_: None))
    assert (finding.verdict, expected_phrase in finding.text, "real" in finding.text) == ("cannot_tell", True, False)


def test_best_roster_is_never_one_that_the_report_shows_beaten():
    archetypes = {name: {"enabled": False} for name in rk.load_rules("league").archetypes}
    archetypes |= {"ogre": {"move": 1, "brawl": 6, "resilience": 9}, "hare": {"move": 3, "brawl": -2, "resilience": 2}}
    report = balance("league", {"team_size": 3, "archetypes": archetypes}, games=240, sections=["rosters"], seed=0)
    best_challenge = max(report["rosters"]["places"].values(), key=lambda estimate: estimate["score"])
    assert report["rosters"]["best"] == best_challenge["roster"]


def test_dominated_archetype_is_not_viable():
    default_rows = rk.load_rules("league").archetypes
    archetypes = {name: {"enabled": name in ("brawler", "slicer")} for name in default_rows}
    archetypes["slicer"] |= {"move": 0, "brawl": -9}
    rules = {"team_size": 2, "archetypes": archetypes}
    report = balance("league", rules, games=400, sections=["rosters"], best_build=True, seed=0)
    roster_shares = report["rosters"]["places"]
    assert (roster_shares["brawler"]["verdict"], roster_shares["slicer"]["verdict"]) == ("balanced", "too_low")
    assert report["rosters"]["nash"]["only_brawler"]["score"] == 1
    assert report["best_build"]["number_1"]["roster"] == ["brawler", "brawler"]


def test_best_build_finds_overpowered_weapon_and_is_legal():
    rules = {"weapons.ray_gun": {"delivery": "crew_gun", "range": 30, "damage": 9, "cost": 3}}
    report = balance("skirmish", rules, games=100, sections=[], best_build=True, seed=0)
    build = report["best_build"]["number_1"]["build"]
    assert "ray_gun" in build["weapons"]
    assert rk.load_rules("skirmish", rules | {"loadout": [build, {"faction": "desert_rogues"}]})


@pytest.mark.parametrize(
    ("rules", "catch_count", "has_finding"),
    [
        ({}, [0, 1, 3, 6, 10, 15, 21, 26], True),
        ({"grid": "hex"}, [0, 1, 3, 6, 10, 15, 21, 26], True),
        ({"pass_rule": "at_least_range"}, [36, 36, 35, 33, 30, 26, 21, 15], False),
    ],
)
def test_pass_probabilities_are_exact_at_each_range(rules, catch_count, has_finding):
    report = balance("league", rules, games=4, sections=["passes"], seed=0)
    odds = [estimate["odds"] * 36 for estimate in report["passes"].values()]
    assert odds == pytest.approx(catch_count, abs=1e-3)
    assert bool(report["findings"]) == has_finding


def test_untriggered_mechanic_is_reported():
    report = balance("pit_brawl", {"pass_range": 0}, games=20, sections=["mechanics"], seed=0)
    assert report["mechanics"]["pass"]["as_written"]["score"] == 0
    assert report["mechanics"]["pick_up"]["as_written"]["score"] > 0.9
    assert "Pass" in report["findings"][0]["text"]


def test_high_win_income_causes_snowballing():
    rules = {"schedule": ["skirmish"] * 3, "players": 2, "budget": 0, "income": 0, "win_income": 9}
    report = balance("campaign", rules, games=200, sections=["snowballing"], seed=0)
    assert report["findings"][0]["title"] == "An early win snowballs"


def test_disagreement_between_agents_is_flagged():
    agents, sections = ["scripted", "random"], ["draw_rate", "seats"]
    report = balance("pit_brawl", agents=agents, games=60, sections=sections, seed=0)
    disputed_by_path = {finding["path"]: finding["disputed"] for finding in report["findings"]}
    assert disputed_by_path == {"draw_rate": True, "seats": False}
    assert {finding["players"] for finding in report["findings"]} == {"scripted"}
    assert report["levels"][0]["disagrees"] == ["draw_rate"]


def test_against_marks_only_affected_estimates_as_significant():
    sections = ["first_mover", "endings"]
    report = balance("skirmish", {"max_rounds": 2}, against="rulebook", games=300, sections=sections, seed=0)
    rate_changes = report["against"]["changes"]
    assert report["against"]["edits"] == {"max_rounds": 2}
    assert rate_changes["endings.points"]["change"]["low"] > 0.5
    assert not rate_changes["first_mover"]["change"]["real"]


def test_comparison_leads_with_what_the_edit_fixed_or_broke():
    short_rules, options = {"base": "tiny", "max_rounds": 1}, {"games": 400, "luck_adjusted": False, "seed": 0}
    options["sections"] = ["draw_rate", "endings", "comebacks"]
    long_rules = {"base": "tiny", "max_rounds": 40}
    fixed_report = balance("pit_brawl", long_rules, against=short_rules, **options)
    broken_report = balance("pit_brawl", short_rules, against=long_rules, **options)
    assert (fixed_report["against"]["fixed"], broken_report["against"]["broke"]) == (["draw_rate"], ["draw_rate"])
    assert fixed_report["findings"][0]["title"].startswith("The edit fixed the number of draws (from 100% to ")
    assert fixed_report["findings"][0]["text"].startswith("Now fair: Draws fell from 100.0% to ")
    assert [finding["verdict"] for finding in broken_report["findings"][:2]] == ["note", "unbalanced"]
    assert broken_report["findings"][0]["title"].startswith("The edit broke the number of draws")


@pytest.mark.parametrize(
    ("old_rate", "new_rate", "expected_outcome"),
    [
        (0.64, 0.51, "fixed"),
        (0.64, 0.53, "improved"),
        (0.64, 0.57, "improved"),
        (0.5, 0.6, "broke"),
        (0.6, 0.4, "broke"),
        (0.6, 0.7, "worsened"),
        (0.6, 0.605, "remains"),
        (0.53, 0.545, "remains"),
        (0.48, 0.52, None),
    ],
)
def test_change_is_classified_by_verdicts_and_direction(old_rate, new_rate, expected_outcome):
    old_report, new_report = (
        {"first_mover": estimate_rate(np.arange(6000) < 6000 * rate, ToleranceBand.from_margin(0.5, 0.03))}
        for rate in (old_rate, new_rate)
    )
    paths_by_outcome = classify_changes(new_report, compare_estimates(new_report, old_report))
    assert next((outcome for outcome, paths in paths_by_outcome.items() if paths), None) == expected_outcome


def test_headline_is_contradicted_only_if_verdict_differs():
    report = balance("pit_brawl", agents=["scripted", "random"], games=60, sections=["draw_rate"], seed=0)
    (check,) = report["findings"][0]["checks"]
    assert (report["levels"][0]["draw_rate"]["verdict"], check["contradicts"]) == ("too_high", True)
    assert "depends on who plays" in render_report(report)


def test_text_has_no_private_terms():
    report = balance("skirmish", {"max_rounds": 3}, games=60, against="rulebook", agents=["scripted", "random"], seed=0)
    page_text = re.sub(r"<style>.*?</style>|<[^>]*>", " ", render_report(report), flags=re.DOTALL)
    assert not re.findall(r"(?i)\b(?:lots?|wares?|band|levels?|nash|as written|surplus)\b", page_text)


def test_against_identical_rules_gives_zero_changes():
    report = balance("skirmish", against="rulebook", games=50, seed=0)
    assert {estimate["change"]["score"] for estimate in report["against"]["changes"].values()} == {0}


def test_sweep_point_equals_separate_report():
    options = {"games": 100, "sections": ["length"], "seed": 0}
    short_game_point, long_game_point = balance("skirmish", sweeps={"max_rounds": [1, 4]}, **options)["sweeps"][
        "max_rounds"
    ]
    assert (short_game_point["value"], short_game_point["length"]["rounds"]["score"]) == (1, 1)
    assert long_game_point["length"] == balance("skirmish", {"max_rounds": 4}, **options)["length"]


def test_single_section_equals_same_section_of_full_report():
    full_report = balance("skirmish", games=60, seed=3)
    partial_report = balance("skirmish", games=60, seed=3, sections=["first_mover"])
    assert partial_report["first_mover"] == full_report["first_mover"]
    assert (partial_report["games_played"], list(dict(estimates_in(partial_report)))) == (60, ["first_mover"])
