"""The scripted policy in positions with one clearly best action."""

import pytest

import raskoll_env as rk
from raskoll_env.burnt_earth.kernels.catalogue import NO_ID, Chassis
from raskoll_env.burnt_earth.kernels.crews import Crew
from raskoll_env.burnt_earth.kernels.garage import Build, reset_build
from raskoll_env.burnt_earth.kernels.shop import DONE_OFFSET, ShopState, apply_shop_action, list_shop_actions
from raskoll_env.burnt_earth.race.rule_packing import build_rule_record
from raskoll_env.burnt_earth.scripted.shopping import ScheduleOutlook, choose_shop_action
from raskoll_env.core.jit.ctypes_records import create_record
from raskoll_env.core.kernel.legal_actions import clear_legal_actions
from raskoll_env.core.kernel.step_context import StepContext
from tests.raskoll_env.burnt_earth.race.helpers import (
    CHROME_FACTION,
    CREWLESS_FIELDS,
    FULL_CREW,
    GOBLINS_FACTION,
    ROGUES_FACTION,
    SCORCHED_FACTION,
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
    make_token,
    play_action,
)

DISTANT_RIVAL = make_rig("plain", 4, 12, "S", lap=-1, crew=make_crew(driver={"gun": None}))


def get_scripted_action(game):
    return game.action_name(game.ask("scripted"))


def play_movement_phase(game):
    """Play the scripted policy's Movement Phase with forced sixes, and return the action names."""
    active_seat, round_number, actions = game.player, game.position()["round"], []
    while not game.done and (game.player, game.position()["round"]) == (active_seat, round_number):
        if get_phase(game) == "act":
            break
        actions.append(get_scripted_action(game))
        play_action(game, actions[-1], 6)
    return actions


def make_circuit_game(*args, speed=None, tokens=(), **overrides):
    return make_oval_game(make_rig(*args, **overrides), DISTANT_RIVAL, speed=speed, tokens=list(tokens))


def test_policy_drives_straight_on_inside_line():
    assert get_scripted_action(make_circuit_game("plain", 19, 7, speed=4)) == "straight"


def test_policy_turns_at_corner():
    game = make_circuit_game("plain", 28, 7, speed=4)
    play_movement_phase(game)
    x, y, heading = get_pose(game)
    assert x < 32
    assert y > 8
    assert heading in ("NE", "N")


def test_policy_avoids_crash():
    game = make_circuit_game("plain", 32, 4, speed=6, health=1)
    play_movement_phase(game)
    assert get_rig_health_values(game)[0] == 1


def test_policy_eases_off_before_corner():
    game = make_oval_game(make_rig("plain", 29, 7), DISTANT_RIVAL, speed=20, rules={"throttle": "up_to"})
    assert play_movement_phase(game)[0] == "ease off"
    assert get_pose(game)[1] > 10


def test_policy_tinkers_when_healing_is_an_action():
    game = make_action_game(make_rig(GOBLINS_FACTION, health=1), make_rig_ahead(0.5), rules={"goblin_heal": "action"})
    assert get_scripted_action(game) == "tinker"


def test_policy_pivots_away_from_wall():
    assert get_scripted_action(make_circuit_game("plain", 35.25, 10, speed=4)) == "pivot left"


def test_policy_avoids_lethal_spike_strip():
    game = make_circuit_game("plain", 19, 4, speed=4, health=1, tokens=[make_token("spike_strip", 24, 4)])
    play_movement_phase(game)
    assert get_rig_health_values(game)[0] == 1
    assert get_pose(game)[0] > 21


def test_policy_crosses_reachable_finish_line():
    game = make_circuit_game("plain", 15, 4, "NE", lap=0, speed=4)
    play_movement_phase(game)
    assert game.returns == (1, -1)


@pytest.mark.parametrize(("die_face", "expects_reroll"), [(1, True), (6, False)])
def test_policy_rerolls_only_low_die(die_face, expects_reroll):
    game = play_action(make_circuit_game(CHROME_FACTION, 19, 7), "roll", die_face)
    assert (get_scripted_action(game) == "reroll") == expects_reroll


@pytest.mark.parametrize(("health", "action"), [(2, "boost"), (1, "roll")])
def test_policy_boosts_to_finish_unless_lethal(health, action):
    game = make_circuit_game(GOBLINS_FACTION, 8, 4, lap=0, health=health, upgrades=["jury_rigged_booster"])
    assert get_scripted_action(game) == action


def test_policy_plays_nitro_to_finish():
    game = make_oval_game(make_rig("plain", 16, 4, lap=0, hand=["nitro"]), DISTANT_RIVAL, phase="act")
    assert get_scripted_action(game) == "play nitro"


def test_policy_plays_handbrake_only_when_misaligned():
    def get_action_at_heading(heading):
        return get_scripted_action(
            make_oval_game(make_rig("plain", 20, 7, heading, hand=["handbrake"]), DISTANT_RIVAL, phase="act")
        )

    assert get_action_at_heading("E") == "end"
    assert get_action_at_heading("N") == "play handbrake right 90"


def test_policy_stops_in_repair_bay_only_when_damaged():
    def get_action_at_bay(health):
        game = make_circuit_game("plain", 19, 7, speed=6, health=health, tokens=[make_token("repair_bay", 23, 7)])
        return get_scripted_action(play_action(game, "straight"))

    assert get_action_at_bay(1) == "stop"
    assert get_action_at_bay(9) == "drive on"


@pytest.mark.parametrize(
    ("overrides", "token_kind", "action"),
    [
        ({"health": 2}, "pit_zone", "repair"),
        ({"mounts": ["molotovs"], "spent": [0]}, "pit_zone", "reload mount 0"),
        (
            {"crew": make_crew("driver", gunner={"status": "out_of_action"}), "scrap": 1},
            "pit_zone",
            "recruit gunner",
        ),
        ({}, "scrap_pile", "salvage"),
    ],
)
def test_policy_uses_applicable_support_action(overrides, token_kind, action):
    assert get_scripted_action(make_action_game(make_rig(**overrides), tokens=[make_token(token_kind, 20)])) == action


def test_policy_prefers_lethal_shot():
    game = make_action_game(make_rig(), make_rig_ahead(2, crew=FULL_CREW), make_rig_ahead(0, left_offset=5, health=1))
    assert get_scripted_action(game) == "gunner shoots rival 1"


def test_policy_targets_last_crew_member():
    game = make_action_game(make_rig(), make_rig_ahead(2, crew=make_crew(driver={"health": 1})))
    assert get_scripted_action(game) == "gunner shoots driver of rival 0"


@pytest.mark.parametrize(("gap", "holds_fire"), [(1, True), (5, False)])
def test_policy_avoids_lethal_explosion(gap, holds_fire):
    game = make_action_game(make_rig(health=1), make_rig_ahead(gap, SCORCHED_FACTION, health=1), make_far_rig())
    assert (get_scripted_action(game) == "gunner shoots rival 0") != holds_fire


@pytest.mark.parametrize(("ally_left", "expects_fire"), [(0, False), (9, True)])
def test_policy_avoids_lethal_friendly_fire(ally_left, expects_fire):
    flamer_rig = make_rig(SCORCHED_FACTION, mounts=["flame_belcher"])
    rigs = make_rig_ahead(4, "kragg"), flamer_rig, make_rig_ahead(1, left_offset=ally_left, health=1)
    game = make_action_game(*rigs, rules={"scenario": "ambush_kragg"}, to_move=1)
    assert (get_scripted_action(game) == "fire mount 0") == expects_fire


def test_policy_aims_cone_at_enemy():
    game = make_flat_game(
        make_rig(SCORCHED_FACTION, mounts=["flame_belcher"]), make_rig_ahead(0, left_offset=7, health=1), speed=3
    )
    play_movement_phase(game)
    assert get_scripted_action(game) == "fire mount 0"


def test_policy_uses_lethal_ram_boost():
    game = make_action_game(make_rig(), make_rig_ahead(0, health=2), turn={"met": 1, "travelled": 3})
    assert get_scripted_action(game) == "ram boost"


@pytest.mark.parametrize(("own_health", "action"), [(1, "switch"), (9, "keep")])
def test_policy_switches_only_to_better_rig(own_health, action):
    game = make_action_game(
        make_rig(crew=FULL_CREW, health=own_health), make_rig_ahead(1, **CREWLESS_FIELDS), make_far_rig()
    )
    assert get_scripted_action(play_action(game, "board rival 0", 6, 6)) == action


def test_policy_approaches_in_arena_and_retreats_in_survival():
    def get_gap_after_move(rules):
        game = make_flat_game(make_rig("kragg", 20, 30, "N"), make_rig(), speed=5, to_move=1, rules=rules)
        play_movement_phase(game)
        return 30 - get_pose(game, 1)[1]

    assert get_gap_after_move({}) < 10 < get_gap_after_move({"scenario": "survive_kragg"})


def get_purchased_rig(rules):
    game = rk.Game("race", {"loadout": "shop", "players": 2} | rules, seed=0)
    while get_phase(game) == "shop":
        game.step(game.ask("scripted"))
    return get_rig(game)


def test_policy_buys_speed_for_race_and_health_for_arena():
    added_rules = {"factions": {"hare": {"health": 1, "move_bonus": 9}, "ox": {"health": 15}}}
    assert get_purchased_rig(added_rules)["faction"] == "hare"
    assert get_purchased_rig(added_rules | {"mode": "last_rig"})["faction"] == "ox"


def test_policy_buys_strong_custom_weapon():
    gun = {"chassis": "truck", "range": 12, "hits_on": 2, "damage": 5, "cost": 4}
    purchased_rig = get_purchased_rig({"mode": "last_rig", "weapons": {"peashooter": gun}})
    assert "peashooter" in purchased_rig["mounts"]


@pytest.mark.parametrize(("income", "expects_saving"), [(2, True), (0, False)])
def test_shop_policy_saves_for_star_only_with_income(income, expects_saving):
    catalogue = build_rule_record(rk.load_rules("race")).catalogue
    context = create_record(StepContext)
    build = create_record(Build)
    crew = create_record(Crew)
    shop_state = create_record(ShopState)
    reset_build(catalogue, build, crew, list(rk.load_rules("race").factions).index(ROGUES_FACTION))
    build.chassis, crew.scrap, shop_state.pending_weapon = Chassis.TRUCK, 3, NO_ID
    shop_arguments = context, 0, catalogue, build, crew, shop_state
    list_shop_actions(*shop_arguments)
    while (shop_action := choose_shop_action(*shop_arguments, ScheduleOutlook(6, 0, 0, income))) != DONE_OFFSET:
        apply_shop_action(context, 0, shop_action, *shop_arguments[2:])
        clear_legal_actions(context)
        list_shop_actions(*shop_arguments)
    assert (crew.scrap == 3) == expects_saving


EDITED_RULES = {
    "throttle": "up_to",
    "goblin_heal": "action",
    "finish": "end_of_round",
    "rig_radius": 0.5,
    "factions": {GOBLINS_FACTION: {"move_dice": 3, "move_bonus": 9}, SCORCHED_FACTION: {"move_bonus": -6}},
}


@pytest.mark.parametrize(
    "rules",
    [
        {"loadout": "random", "players": 8, "track": "random"},
        {"loadout": "random", "players": 8, "mode": "last_rig", "track": "switchback"},
        {"loadout": "shop", "mode": "laps", "budget": 20, "players": 2},
        {"loadout": "random"} | EDITED_RULES,
        {"scenario": "ambush_kragg"},
    ],
)
def test_policy_is_legal_stateless_and_ignores_hidden_state(rules):
    """Forking resamples the dice and hidden hands, and reversing the slots exposes state kept between decisions."""
    batch = rk.Batch("race", 24, rules, seed=0, autoreset=False)
    while not batch.done.all():
        actions = batch.scripted()
        reversed_states = batch.states()[list(range(len(batch)))[::-1]]
        assert (rk.Batch.from_forked_states(reversed_states, seed=1).scripted()[::-1] == actions).all()
        batch.step(actions)
