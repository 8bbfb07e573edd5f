"""Points, experience, advancement, income and the injury table, with forced dice."""

import pytest

from tests.raskoll_env.burnt_earth.campaign.builders import (
    OUT_OF_ACTION_FIELDS,
    finish_race,
    get_crew,
    get_garage,
    get_legal_names,
    get_stage,
    leave_shop,
    list_event_kinds,
    make_member,
    make_race_end_game,
    make_shop_game,
    reload_with_position,
)

DRIVER_STATS = {"move": 6, "health": 2, "aim": 4, "melee": 4, "salvage": 5}
FOUR_RACE_RULES = {"schedule": ["race"] * 4}


def list_garage_values(game, key):
    return [crew_member[key] for crew_member in game.position()["garages"]]


def get_xp(game, seat=0):
    return {role: crew_member["xp"] for role, crew_member in get_crew(game, seat).items()}


def roll_injury(dice, role="driver", rules=None, **keys):
    other_members = [make_member(other_role) for other_role in ("driver", "gunner") if other_role != role]
    game = make_shop_game("salvage", rules, crew=[make_member(role, **OUT_OF_ACTION_FIELDS, **keys), *other_members])
    return leave_shop(game, dice)


def test_win_scores_three_points_and_kill_scores_one():
    game = finish_race(make_shop_game(), winner=0, wrecks={2: 1})
    assert list_garage_values(game, "points") == [3, 1, 0]
    assert list_garage_values(game, "wins") == [1, 0, 0]
    assert game.position()["results"] == [None, 0]


def test_kill_counts_are_stored_and_observed():
    game = finish_race(make_shop_game(rivals=({"destroyed": [0, 0, 1]}, {})), wrecks={2: 1})
    assert list_garage_values(game, "destroyed") == [[0, 0, 0], [0, 0, 2], [0, 0, 0]]
    names = [feature.name for feature in game.ruleset.layout.features]
    for seat in range(3):
        features = dict(zip(names, game.observe(seat), strict=True))
        kill_features = {name: value for name, value in features.items() if name.endswith("].destroyed")}
        assert {name for name in kill_features if kill_features[name] == 2} == {
            f"garage[{(1 - seat) % 3}].rival[1].destroyed"
        }


def test_unattributed_wreck_scores_no_points():
    assert list_garage_values(finish_race(make_shop_game(), wrecks={2: None}), "points") == [3, 0, 0]


def test_tied_game_has_no_winner():
    game = finish_race(make_shop_game(), winner=None)
    assert list_garage_values(game, "points") == [0, 0, 0]
    assert list_garage_values(game, "scrap") == [2, 2, 2]
    assert get_xp(game) == {"driver": 1, "gunner": 1}


@pytest.mark.parametrize(
    ("kill_count", "ending", "expected_returns"),
    [(4, "points", (0, 1, -1)), (3, "wins", (1, 0, -1)), (2, "points", (1, 0, -1))],
)
def test_campaign_ranks_by_points_then_wins(kill_count, ending, expected_returns):
    rival_garage = {"destroyed": [kill_count // 2, 0, kill_count - kill_count // 2]}
    game = finish_race(make_shop_game(rules=FOUR_RACE_RULES, played_count=3, rivals=(rival_garage, {})))
    assert (game.done, game.position()["ending"], game.returns) == (True, ending, expected_returns)


def test_equal_points_and_wins_draw():
    start_game = make_shop_game(rules=FOUR_RACE_RULES, played_count=3, position={"results": [1, None, None]})
    game = finish_race(start_game)
    assert (game.position()["ending"], game.returns) == ("draw", (0.5, 0.5, -1))


def test_xp_depends_on_survival_and_win():
    game = finish_race(make_shop_game(), wrecks={2: 1}, gunner=OUT_OF_ACTION_FIELDS)
    assert get_xp(game, 0) == {"driver": 2, "gunner": 0}
    assert get_xp(game, 1) == {"driver": 1, "gunner": 1}
    assert get_xp(game, 2) == {"driver": 0, "gunner": 0}


def test_adrift_member_counts_as_survivor():
    game = finish_race(make_shop_game(), winner=1, gunner={"status": "adrift"})
    assert (get_crew(game)["gunner"]["status"], get_xp(game)["gunner"]) == ("fit", 1)


@pytest.mark.parametrize(
    ("die_face", "expected_change", "reroll_count"),
    [
        (1, {"move": 7}, 0),
        (2, {"health": 3}, 0),
        (3, {"aim": 3}, 0),
        (4, {"melee": 3}, 0),
        (5, {"salvage": 4}, 0),
        (6, {}, 1),
    ],
)
def test_five_xp_triggers_advancement(die_face, expected_change, reroll_count):
    game = finish_race(make_shop_game(crew=[make_member("driver", xp=4)]), dice=[die_face])
    driver = get_crew(game)["driver"]
    assert (driver["stats"], driver["rerolls"], driver["xp"]) == (DRIVER_STATS | expected_change, reroll_count, 1)
    assert driver["health"] == driver["stats"]["health"]


def test_four_xp_triggers_no_advancement():
    game = finish_race(make_shop_game(crew=[make_member("driver", xp=2)]))
    assert (get_crew(game)["driver"]["stats"], get_xp(game)) == (DRIVER_STATS, {"driver": 4})


def test_advancement_clamps_target_number_at_two():
    game = finish_race(make_shop_game(crew=[make_member("driver", xp=3, stats={"aim": 2})]), dice=[3])
    assert (get_crew(game)["driver"]["stats"]["aim"], get_xp(game)) == (2, {"driver": 0})


def test_advancements_are_equiprobable():
    outcomes = make_race_end_game(make_shop_game(crew=[make_member("driver", xp=4)])).outcomes("end")
    assert [probability for probability, _ in outcomes] == pytest.approx([1 / 6] * 6)


def test_scrap_adds_income_win_bonus_and_salvage():
    game = finish_race(make_shop_game(scrap=1), changes={"scrap": 3})
    assert list_garage_values(game, "scrap") == [6, 2, 2]


def test_post_game_steps_follow_rulebook_order():
    veteran_crew = [make_member("driver", xp=4), make_member("gunner")]
    game = finish_race(make_shop_game(crew=veteran_crew), gunner=OUT_OF_ACTION_FIELDS)
    event_kinds = list(dict.fromkeys(list_event_kinds(game)))
    assert event_kinds == ["game_result", "experience", "advancement", "income"]
    assert get_stage(game) == "salvage"
    assert list_event_kinds(leave_shop(game, [6])) == ["injury"]
    assert get_stage(game) == "recovery"
    assert list_event_kinds(leave_shop(game)) == ["game"]


@pytest.mark.parametrize("die_face", [1, 2])
@pytest.mark.parametrize(
    ("stat_die", "expected_change"),
    [(1, {"move": 5}), (2, {"aim": 5}), (3, {"melee": 5}), (4, {"salvage": 6})],
)
def test_permanent_injury_worsens_one_stat(die_face, stat_die, expected_change):
    driver = get_crew(roll_injury([die_face, stat_die]))["driver"]
    assert (driver["stats"], driver["injuries"], driver["status"]) == (DRIVER_STATS | expected_change, 1, "fit")


@pytest.mark.parametrize(("stat_die", "stats"), [(1, {"move": 1}), (2, {"aim": 6})])
def test_injury_clamps_move_and_target_numbers(stat_die, stats):
    assert get_crew(roll_injury([1, stat_die], stats=stats))["driver"]["stats"] == DRIVER_STATS | stats


@pytest.mark.parametrize("die_face", [3, 4])
def test_crippled_reduces_max_health(die_face):
    driver = get_crew(roll_injury([die_face]))["driver"]
    assert (driver["stats"], driver["health"]) == (DRIVER_STATS | {"health": 1}, 1)


def test_member_at_zero_max_health_dies_and_is_replaceable():
    downed_member = make_member("gunner", **OUT_OF_ACTION_FIELDS, gun="rifle", xp=3)
    game = make_shop_game("salvage", crew=[make_member("driver"), downed_member], scrap=1)
    assert "hire gunner" not in get_legal_names(game)
    assert set(get_crew(leave_shop(game, [3]))) == {"driver"}
    game.step("hire gunner")
    recruit = get_crew(game)["gunner"]
    assert (recruit["xp"], recruit["gun"], get_garage(game)["scrap"]) == (0, "pistol", 0)


def test_dead_driver_is_replaced_at_no_cost():
    game = roll_injury([4], stats={"health": 1, "aim": 2}, xp=3, injuries=1, gun="rifle")
    driver = get_crew(game)["driver"]
    assert list_event_kinds(game) == ["injury", "death", "new_driver"]
    assert (driver["stats"], driver["xp"], driver["injuries"]) == (DRIVER_STATS, 0, 0)
    assert driver["gun"] == "pistol"


def test_knocked_out_member_misses_one_game_without_xp():
    game = leave_shop(roll_injury([5], "gunner"))
    assert [crew_member["role"] for crew_member in game.position()["race"]["rigs"][0]["crew"]] == ["driver"]
    game = finish_race(game)
    assert get_xp(game) == {"driver": 2, "gunner": 0}
    position = leave_shop(leave_shop(game)).position()
    assert [crew_member["role"] for crew_member in position["race"]["rigs"][0]["crew"]] == ["driver", "gunner"]


def test_knocked_out_driver_gets_independent_stand_in():
    game = leave_shop(roll_injury([5], stats={"aim": 2}, gun="rifle", xp=1))
    stand_in = game.position()["race"]["rigs"][0]["crew"][0]
    assert (stand_in["stats"], stand_in["gun"]) == (DRIVER_STATS, "pistol")
    driver = get_crew(finish_race(game, driver=OUT_OF_ACTION_FIELDS))["driver"]
    assert (driver["status"], driver["xp"], driver["gun"]) == ("fit", 1, "rifle")


def test_heros_return_awards_one_xp():
    driver = get_crew(roll_injury([6], xp=2))["driver"]
    assert (driver["stats"], driver["xp"], driver["injuries"]) == (DRIVER_STATS, 3, 0)


def test_fallen_gunner_dies_with_probability_one_third():
    game = make_shop_game("salvage", crew=[make_member("driver"), make_member("gunner", **OUT_OF_ACTION_FIELDS)])
    game = reload_with_position(game, game.position() | {"to_move": 2})
    death_probabilities = [
        probability for probability, next_game in game.outcomes("done") if "gunner" not in get_crew(next_game)
    ]
    assert sum(death_probabilities) == pytest.approx(1 / 3)


def test_injury_table_follows_rule_keys():
    rules = {"permanent_up_to": 0, "crippled_up_to": 0, "knocked_out_up_to": 0, "hero_xp": 4}
    assert get_xp(roll_injury([1], rules=rules))["driver"] == 4
