"""Abilities as data in the race, by exact odds and forced dice."""

from fractions import Fraction

import pytest

import raskoll_env as rk
from tests.raskoll_env.burnt_earth.race.helpers import (
    CHROME_FACTION,
    FULL_CREW,
    STAR_BUILDS,
    compute_distribution,
    find_target_number,
    get_damage_taken,
    get_event_details,
    get_event_kinds,
    get_legal_names,
    get_member,
    get_phase,
    get_pose,
    get_rig,
    get_rig_health_values,
    make_action_game,
    make_crew,
    make_far_rig,
    make_flat_game,
    make_oval_game,
    make_rig,
    make_rig_ahead,
    pass_turn,
    play_action,
)

FIRE = "fire mount 0 at rival 0"
HOLDER = "holder"


def make_rules(**ability):
    """Return rules in which the faction `HOLDER`, otherwise the same as "plain", has `ability`."""
    factions = {"plain": {"health": 9}, HOLDER: {"health": 9, "abilities": ["knack"]}}
    return {"factions": factions, "abilities": {"knack": ability}}


def make_duel(ability, attacker=HOLDER, defender="plain", gap=3, defender_keys=None, **attacker_keys):
    """Return a game in which seat 0 can fire a Nail Spitter (4+, 1 damage, 6") at seat 1."""
    rigs = (
        make_rig(attacker, **{"mounts": ["nail_spitter"]} | attacker_keys),
        make_rig_ahead(gap, defender, **defender_keys or {}),
        make_far_rig(),
    )
    return make_action_game(*rigs, rules=make_rules(**ability))


def get_damage_odds(game, action=FIRE):
    return compute_distribution(game, action, lambda next_game: get_damage_taken(next_game)[1])


def get_spin_probability(game, action="pivot left"):
    return compute_distribution(game, action, lambda next_game: "spin_out" in get_event_kinds(next_game)).get(True, 0)


def get_speed_odds(game):
    return compute_distribution(game, "roll", lambda next_game: next_game.position()["turn"]["speed"])


@pytest.mark.parametrize(
    ("ability", "expected_odds"),
    [
        ({"to_hit": 1}, {1: Fraction(2, 3), 0: Fraction(1, 3)}),
        ({"to_hit": 5}, {1: Fraction(5, 6), 0: Fraction(1, 6)}),
        ({"to_hit": -5}, {1: Fraction(1, 6), 0: Fraction(5, 6)}),
        ({"damage": 2}, {3: Fraction(1, 2), 0: Fraction(1, 2)}),
        ({"damage": -3}, {0: 1}),
        ({"reroll": ["to_hit"]}, {1: Fraction(3, 4), 0: Fraction(1, 4)}),
        ({"extra_die": ["to_hit"], "reroll": ["to_hit"]}, {1: Fraction(7, 8), 0: Fraction(1, 8)}),
        ({"reroll": ["skid"], "contest": 2}, {1: Fraction(1, 2), 0: Fraction(1, 2)}),
    ],
)
def test_modifiers_change_the_odds_of_a_shot(ability, expected_odds):
    assert get_damage_odds(make_duel(ability)) == expected_odds
    assert get_damage_odds(make_duel(ability, "plain", HOLDER)) == {1: Fraction(1, 2), 0: Fraction(1, 2)}


@pytest.mark.parametrize(
    ("keys", "rig_keys", "applies"),
    [
        ({"when": ["attacking"]}, {}, True),
        ({"when": ["damaged"]}, {}, False),
        ({"when": ["damaged"]}, {"health": 8}, True),
        ({"when": ["not_damaged"]}, {"health": 8}, False),
        ({"when": ["outnumbered"]}, {}, False),
        ({"when": ["near_enemy"], "near": 3}, {}, True),
        ({"when": ["near_enemy"], "near": 2}, {}, False),
        ({"when": ["leading"]}, {}, False),
        ({"when": ["leading"]}, {"damage_dealt": 1}, True),
        ({"when": ["last"]}, {}, False),
        ({"from_round": 4}, {}, True),
        ({"from_round": 5}, {}, False),
        ({"uses_per_game": 2}, {"uses_this_game": {"knack": 1}}, True),
        ({"uses_per_game": 2}, {"uses_this_game": {"knack": 2}}, False),
        ({"enabled": False}, {}, False),
    ],
)
def test_conditions_and_limits_gate_a_modifier(keys, rig_keys, applies):
    assert find_target_number(make_duel({"to_hit": 1} | keys, **rig_keys), FIRE) == 4 - applies


@pytest.mark.parametrize(("condition", "expected_speeds"), [("leading", [3, 1]), ("last", [1, 3])])
def test_leading_and_last_follow_progress_on_a_circuit(condition, expected_speeds):
    rigs, rules = (make_rig(HOLDER, 26, 5), make_rig(HOLDER, 22, 5)), make_rules(move=2, when=[condition])
    games = (make_oval_game(*rigs, rules=rules, to_move=seat) for seat in range(2))
    assert [min(get_speed_odds(game)) for game in games] == expected_speeds


@pytest.mark.parametrize(("within", "expected_number"), [(3, 5), (2, 4)])
def test_aura_reaches_enemies_within_its_range(within, expected_number):
    game = make_duel({"to_hit": -1, "affects": "enemies", "within": within}, "plain", HOLDER)
    assert find_target_number(game, FIRE) == expected_number


def test_two_near_enemies_outnumber_a_rig():
    rigs = make_rig(HOLDER, mounts=["nail_spitter"]), make_rig_ahead(2), make_rig("plain", 20, 24)
    game = make_action_game(*rigs, rules=make_rules(to_hit=1, when=["outnumbered"]))
    assert find_target_number(game, FIRE) == 3


def test_aura_on_allies_applies_once_in_a_scenario():
    rules = make_rules(move=2, affects="allies", within=6) | {"scenario": "hunt", "track": "arena", "players": 4}
    rules["scenarios"] = {"hunt": {"star": "veyra_the_veil", "goal": "destroy", "rounds": 8}}
    rigs = [make_rig(faction, 4 + 2 * seat, 4) for seat, faction in enumerate(("veyra", "plain", HOLDER, HOLDER))]
    games = (rk.Game("race", rules, 0, {"rigs": rigs, "to_move": seat}) for seat in range(2))
    assert [min(get_speed_odds(game)) for game in games] == [1 + 2, 1 + 2]  # Veyra's own bonus, and one aura


def test_copy_of_always_in_cover_has_the_odds_of_veyra():
    copy = make_duel({"affects": "opponent", "when": ["defending"], "to_hit": -1}, "plain", HOLDER)
    assert get_damage_odds(copy) == get_damage_odds(make_duel({"move": 1}, "plain", "veyra"))
    assert get_damage_odds(copy)[1] == Fraction(1, 3)


@pytest.mark.parametrize("action", ["pivot left", "drift left"])
def test_copy_of_neural_link_rigging_has_its_odds(action):
    rules = make_rules(reroll=["skid"])
    copy = make_flat_game(make_rig(HOLDER), speed=8, rules=rules)
    original = make_flat_game(make_rig(upgrades=["neural_link_rigging"]), speed=8, rules=rules)
    plain = make_flat_game(make_rig(), speed=8, rules=rules)
    assert get_spin_probability(copy, action) == get_spin_probability(original, action)
    assert 0 < get_spin_probability(copy, action) < get_spin_probability(plain, action)


def test_copy_of_chrome_lords_has_their_move_and_reroll():
    def get_reroll_odds(faction):
        game = play_action(make_flat_game(make_rig(faction), rules=make_rules(move=1, reroll=["move"])), "roll", 2)
        assert game.position()["turn"]["speed"] == 3
        game = rk.Game("race", game.rules, 0, game.position())
        return compute_distribution(game, "reroll", lambda next_game: next_game.position()["turn"]["speed"])

    assert get_reroll_odds(HOLDER) == get_reroll_odds(CHROME_FACTION) == dict.fromkeys(range(2, 8), Fraction(1, 6))


def test_copy_of_sister_ashara_has_her_movement_roll():
    games = (make_flat_game(make_rig(name), rules=make_rules(extra_die=["move"])) for name in (HOLDER, "ashara"))
    copy_odds, original_odds = map(get_speed_odds, games)
    assert copy_odds == original_odds
    assert copy_odds[7] == Fraction(1, 6)


def test_copy_of_fuel_sacrifice_tanks_on_a_weapon_has_its_damage():
    rules = {"abilities": {"hot": {"damage": 1}}, "weapons": {"flame_belcher": {"abilities": ["hot"]}}}
    mounts = ["flame_belcher", "nail_spitter"]
    copy = make_action_game(make_rig(mounts=mounts), make_rig_ahead(3), rules=rules)
    original = make_action_game(make_rig(mounts=mounts, upgrades=["fuel_sacrifice_tanks"]), make_rig_ahead(3))
    assert get_damage_odds(copy, "fire mount 0") == get_damage_odds(original, "fire mount 0") == {2: 1}
    assert set(get_damage_odds(copy, "fire mount 1 at rival 0")) == {0, 1}


@pytest.mark.parametrize(("bonus", "expected"), [(1, Fraction(1, 6)), (3, 0), (-2, Fraction(2, 3))])
def test_skid_modifier_shifts_the_roll(bonus, expected):
    assert get_spin_probability(make_flat_game(make_rig(HOLDER), speed=3, rules=make_rules(skid=bonus))) == expected


def test_range_modifier_changes_the_legal_shots():
    assert FIRE not in get_legal_names(make_duel({"range": 2}, gap=8.01))
    assert FIRE in get_legal_names(make_duel({"range": 2}, gap=8))
    assert FIRE not in get_legal_names(make_duel({"range": -4}))


def test_ram_takes_the_to_hit_and_damage_modifiers():
    rigs, turn = (make_rig(HOLDER), make_rig_ahead(0)), {"met": 1, "travelled": 6}
    game = make_action_game(*rigs, rules=make_rules(to_hit=1, damage=2), turn=turn)
    assert get_damage_odds(game, "ram") == {game.rules.ram_damage + 2: Fraction(2, 3), 0: Fraction(1, 3)}


@pytest.mark.parametrize(
    ("resilience", "defender_keys", "expected_health"),
    [
        (1, {"health": 1}, 1),
        (1, {"health": 1, "absorbed_damage": 1}, 0),
        (-1, {"health": 2}, 0),
        (-1, {"health": 3}, 2),
    ],
)
def test_resilience_changes_the_damage_that_destroys_a_rig(resilience, defender_keys, expected_health):
    game = play_action(make_duel({"resilience": resilience}, "plain", HOLDER, defender_keys=defender_keys), FIRE, 6)
    assert get_rig(game, 1)["health"] == expected_health
    assert get_rig(game, 1).get("absorbed_damage", 0) == (resilience > 0)


def test_reroll_is_spent_only_by_a_failure_and_returns_each_round():
    game = make_duel({"reroll": ["to_hit"], "uses_per_round": 1, "uses_per_game": 3})
    assert "uses_this_game" not in get_rig(play_action(game.copy(), FIRE, 4))
    play_action(game, FIRE, 1, 4)
    assert [event.dice for event in game.events if event.kind == "attack"] == [(1, 4)]
    assert "Red's Knack takes effect." in map(str, game.events)
    assert (get_rig(game)["uses_this_round"], get_rig(game)["uses_this_game"]) == ({"knack": 1}, {"knack": 1})
    pass_turn(pass_turn(game))
    assert ("uses_this_round" in get_rig(game), get_rig(game)["uses_this_game"]) == (False, {"knack": 1})


@pytest.mark.parametrize(
    ("ability", "expected_wins"),
    [
        ({"damage": 1}, 12),
        ({"wins_ties": ["contest"]}, 15),
        ({"contest": 1}, 18),
        ({"contest": 1, "when": ["defending"]}, 12),
    ],
)
def test_melee_modifiers_apply_to_a_boarder(ability, expected_wins):
    """Both sides need 4+, so the boarder wins 12 of 36 rolls and ties 3 between successes."""
    rigs = make_rig(HOLDER, crew=FULL_CREW), make_rig_ahead(0.5, crew=make_crew("driver"))
    game = make_action_game(*rigs, rules=make_rules(**ability))
    rolls = [(own_face, other_face) for own_face in range(1, 7) for other_face in range(1, 7)]
    games = [play_action(game.copy(), "board rival 0", 6, *faces) for faces in rolls]
    assert sum(get_event_details(next_game, "melee")[0]["margin"] > 0 for next_game in games) == expected_wins
    assert get_member(games[30], 1, "driver")["health"] == (0 if "damage" in ability else 2)  # a 6 against a 1


def test_win_trigger_applies_each_effect_to_the_opponent():
    ability = {"on": "win", "affects": "opponent", "push": 2, "stun": True, "damage": 2, "scrap": 1}
    game = make_duel(ability)
    assert get_damage_odds(game) == {3: Fraction(1, 2), 0: Fraction(1, 2)}
    play_action(game, FIRE, 4)
    assert get_event_kinds(game)[:8] == ["attack", "damage", "ability", "push", "stun", "damage", "scrap", "lost_turn"]
    assert (get_pose(game, 1), get_rig(game, 1)["scrap"], game.player) == ((26.5, 20, "E"), 1, 2)


@pytest.mark.parametrize(("trigger", "face", "holder_seat"), [("lose", 1, 0), ("hit", 6, 1)])
def test_lose_and_hit_triggers_give_a_bonus_move(trigger, face, holder_seat):
    game = make_duel({"on": trigger, "bonus_move": 2}, HOLDER, HOLDER)
    start_x = get_pose(game, holder_seat)[0]
    assert get_pose(play_action(game.copy(), FIRE, 7 - face), holder_seat)[0] == start_x
    assert get_pose(play_action(game, FIRE, face), holder_seat)[0] == start_x + 2


def test_bonus_move_after_the_action_can_finish_the_race():
    rigs = make_rig(HOLDER, 17, 5, lap=0, mounts=["nail_spitter"]), make_rig("plain", 14, 5)
    game = make_oval_game(*rigs, rules=make_rules(on="win", bonus_move=3), phase="act")
    assert (play_action(game, FIRE, 6).position()["ending"], game.position()["winners"]) == ("finish_line", [0])


def test_winning_a_skid_triggers_in_the_middle_of_a_move():
    games = [
        play_action(
            make_flat_game(make_rig(name), speed=8, rules=make_rules(on="win", bonus_move=2)), "hard left 1/2", 6
        )
        for name in ("plain", HOLDER)
    ]
    assert [get_pose(game) for game in games] == [(24, 24, "N"), (24, 26, "N")]


def test_activation_heal_is_not_spent_at_full_health():
    def start_turn_with(health):
        rigs = make_rig(), make_far_rig(HOLDER, health=health)
        game = make_action_game(*rigs, rules=make_rules(on="activation", heal=2, uses_per_game=1))
        rig = get_rig(play_action(game, "end"), 1)
        return rig["health"], rig.get("uses_this_game")

    assert [start_turn_with(health) for health in (9, 5)] == [(9, None), (7, {"knack": 1})]


def test_activation_damage_can_end_the_game():
    rules = make_rules(on="activation", affects="enemies", damage=9)
    game = play_action(make_action_game(make_rig(), make_rig_ahead(2, HOLDER), rules=rules), "end")
    assert (get_phase(game), game.position()["winners"], get_rig(game, 1)["kills"]) == ("over", [1], 1)


@pytest.mark.parametrize("effect", [{"stun": True}, {"affects": "enemies", "within": 30, "damage": 9}])
def test_activation_trigger_cannot_end_the_game_before_a_decision(effect):
    rules = {"abilities": {"knack": {"who": "everyone", "on": "activation"} | effect}, "events": False}
    game = rk.Game("race", rules, 0)
    assert (game.done, get_phase(game), "ability" in get_event_kinds(game)) == (False, "roll", False)
    assert play_action(game, "roll").done


def test_first_turn_resolves_its_activation_trigger_once():
    game = rk.Game("race", {"abilities": {"knack": {"who": "everyone", "on": "activation", "scrap": 1}}}, 0)
    assert get_event_kinds(play_action(game, "roll")) == ["ability", "scrap", "roll"]


def test_stun_of_a_stunned_rig_spends_no_use():
    ability = {"on": "win", "affects": "opponent", "stun": True, "uses_per_game": 1}
    assert "uses_this_game" not in get_rig(play_action(make_duel(ability, defender_keys={"stunned": True}), FIRE, 6))


def test_copy_of_explosive_salvage_chains_like_the_blast():
    rules = make_rules(on="removed", affects="enemies", within=4, damage=1)

    def get_health_values(**build):
        wrecks = [make_rig_ahead(gap, health=1, **build) for gap in (3, 8)]
        game = make_action_game(make_rig(mounts=["nail_spitter"]), *wrecks, make_rig_ahead(13), rules=rules)
        return get_rig_health_values(play_action(game, FIRE, 6))

    assert get_health_values(faction=HOLDER) == get_health_values(upgrades=["explosive_salvage"]) == [8, 0, 0, 8]


def test_removal_trigger_reaches_the_killer():
    ability = {"on": "removed", "affects": "opponent", "damage": 2}
    game = make_duel(ability, "plain", HOLDER, defender_keys={"health": 1})
    assert get_rig_health_values(play_action(game, FIRE, 6)) == [7, 0, 9]


@pytest.mark.parametrize(("starred", "expected_number"), [(True, 2), (False, 3)])
def test_abilities_of_a_star_driver_leave_with_the_star(starred, expected_number):
    rules = {"abilities": {"knack": {"to_hit": 1}}, "stars": {"veyra_the_veil": {"abilities": ["knack"]}}}
    rig = make_rig(mounts=["nail_spitter"], starred=starred) | STAR_BUILDS["veyra"]
    assert find_target_number(make_action_game(rig, make_rig_ahead(2), rules=rules), FIRE) == expected_number


def test_scripted_bot_prefers_the_weapon_whose_ability_is_better():
    def choose_action(weapon):
        rules = {"abilities": {"hot": {"damage": 3}}, "weapons": {weapon: {"abilities": ["hot"]}}}
        game = make_action_game(make_rig(mounts=["nail_spitter", "harpoon_gun"]), make_rig_ahead(3), rules=rules)
        return game.action_name(game.ask("scripted"))

    assert [choose_action(name) for name in ("nail_spitter", "harpoon_gun")] == [FIRE, "fire mount 1 at rival 0"]
