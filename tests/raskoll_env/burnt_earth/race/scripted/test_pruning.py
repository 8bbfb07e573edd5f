"""The scripted policy's SIMD tables, bounds and caches, against direct evaluation in plain Python."""

from functools import cache, partial

import numpy as np
import pytest

import raskoll_env as rk
from raskoll_env.burnt_earth.kernels.geometry import INCH, project_left
from raskoll_env.burnt_earth.race.kernels import trajectories
from raskoll_env.burnt_earth.race.kernels.rigs import get_pose, is_ceasefire, sort_rivals
from raskoll_env.burnt_earth.race.scripted import attack_evaluation, move_evaluation, weights
from raskoll_env.burnt_earth.race.scripted.move_bounds import MAX_VALUE, bound_move_values
from raskoll_env.burnt_earth.race.scripted.move_table import evaluate_pose
from raskoll_env.burnt_earth.race.scripted.objectives import assess_position, choose_route
from raskoll_env.burnt_earth.race.scripted.pathfinding import compute_route_progress
from raskoll_env.burnt_earth.race.scripted.policy import choose_scripted_action
from raskoll_env.burnt_earth.race.scripted.weights import MIN_VALUE
from raskoll_env.burnt_earth.race.scripted.workspace import Workspace
from raskoll_env.burnt_earth.race.state import Phase
from raskoll_env.core.jit.ctypes_records import create_record, view_first_record
from raskoll_env.core.jit.simd import get_lane_indices

RULE_VARIANTS = {
    "oval": {},
    "arena": {"mode": "last_rig", "loadout": "random", "players": 6},
    "random track": {"mode": "laps", "track": "random", "loadout": "random", "ceasefire_rounds": 0, "event_target": 2},
}
SPEEDS = (2, 5, 9)
ALL_RIGS = 0xFF


@pytest.fixture(params=RULE_VARIANTS)
def variant_name(request):
    return request.param


@cache
def sample_decisions(variant_name):
    """Return the rule record, and the state and compiled action at decisions from all stages of scripted games."""
    batch, decisions = rk.Batch("race", 4, RULE_VARIANTS[variant_name], seed=0), []
    for step_index in range(160):
        actions = batch.scripted()
        if step_index % 16 == 15:
            states = batch._engine.copy_slots(np.arange(len(batch))).states
            decisions += [(view_first_record(states[slot:]), actions[slot]) for slot in range(len(batch))]
        batch.step(actions)
    return view_first_record(batch._engine.rule_records), decisions


def create_routed_workspace(race, rules):
    workspace = create_record(Workspace)
    assess_position(race, rules, workspace)
    choose_route(race, rules, workspace)
    return workspace


def iterate_move_decisions(variant_name):
    """Yield the position, rules and routed workspace of each sampled decision of the Movement Phase."""
    rules, decisions = sample_decisions(variant_name)
    for race in (state.position for state, _ in decisions if state.position.phase == Phase.MOVE):
        yield race, rules, create_routed_workspace(race, rules)


def evaluate_each_manoeuvre(race, rules, workspace, speed):
    """Return the static value of each of the 16 manoeuvres, computed with scalars."""
    (x, y, heading), move_values = get_pose(race.rigs[race.player]), []
    nearby_objects = trajectories.find_nearby_objects(race, rules, race.player, x, y, speed * INCH)
    for manoeuvre in range(trajectories.STAY_MANOEUVRE + 1):
        move = trajectories.trace_manoeuvre(race, rules, race.player, nearby_objects, x, y, heading, speed, manoeuvre)
        path_value = move_evaluation.evaluate_path(race, rules, workspace, move, manoeuvre, 0)
        move_values.append(path_value + evaluate_pose(race, rules, workspace, move.x, move.y, move.heading))
    return move_values


def test_compiled_policy_matches_python_with_one_reused_workspace(variant_name):
    (rules, decisions), workspace = sample_decisions(variant_name), create_record(Workspace)
    actions = [choose_scripted_action(state.position, rules, state.context, workspace) for state, _ in decisions]
    assert actions == [action for _, action in decisions]


def test_lookahead_finds_best_eligible_manoeuvre(variant_name):
    for race, rules, workspace in iterate_move_decisions(variant_name):
        pose = get_pose(race.rigs[race.player])
        assert move_evaluation.write_lookahead(race, rules, workspace, pose, SPEEDS, ALL_RIGS, 0, MIN_VALUE)
        progress = compute_route_progress(race, rules, workspace, *pose)
        hard_skid = "hard left" if project_left(progress.dx, progress.dy, pose[2]) > 0 else "hard right"
        for roll_index, speed in enumerate(SPEEDS):
            move_values = evaluate_each_manoeuvre(race, rules, workspace, speed)
            values_by_name = dict(zip([*trajectories.MANOEUVRE_TEMPLATES, "stay"], move_values, strict=True))
            cutoff_value = progress.value + speed * workspace.distance_value * weights.SKID_CUTOFF_PERCENT
            prefixes = ("straight", "stay") + ("short", hard_skid) * int(values_by_name["straight"] < cutoff_value)
            expected_value = max(value for name, value in values_by_name.items() if name.startswith(prefixes))
            assert move_evaluation.evaluate_best_move(race, rules, workspace, roll_index, MIN_VALUE) == expected_value


@pytest.mark.parametrize(
    ("rig", "expected_min_turns"),
    [({"at": [21.5, 20.5], "heading": "W"}, 1), ({"at": [16, 4], "heading": "E", "lap": 0}, 2.5)],
    ids=["ramp", "finish line"],
)
def test_bound_covers_a_jump_and_the_finish_bonus(rig, expected_min_turns):
    rigs = [{"faction": "desert_rogues"} | rig, {"faction": "desert_rogues", "at": [32, 12]}]
    engine = rk.Game("race", {"players": 2}, position={"rigs": rigs}).view().engine
    race, rules = view_first_record(engine.states).position, view_first_record(engine.rule_records)
    workspace = create_routed_workspace(race, rules)
    bound = bound_move_values(race, rules, workspace, get_pose(race.rigs[0]), 0 * get_lane_indices() + 3, 0)[0]
    move_values = evaluate_each_manoeuvre(race, rules, workspace, 3)
    assert max(move_values) - move_values[trajectories.STAY_MANOEUVRE] > expected_min_turns * weights.TURN_VALUE
    assert 0 <= bound - max(move_values) < weights.TURN_VALUE // 2


def test_bound_is_at_least_every_move_value_and_often_close(variant_name):
    slacks = []
    for race, rules, workspace in iterate_move_decisions(variant_name):
        for speed in SPEEDS:
            pose, speeds = get_pose(race.rigs[race.player]), 0 * get_lane_indices() + speed
            bound = bound_move_values(race, rules, workspace, pose, speeds, 0)[0]
            if bound != MAX_VALUE:
                slacks.append(bound - max(evaluate_each_manoeuvre(race, rules, workspace, speed)))
    assert 0 <= min(slacks) < weights.TURN_VALUE // 10


@pytest.mark.parametrize("is_boosted", [0, 1])
def test_next_roll_is_exact_above_min_value_and_at_most_min_value_otherwise(variant_name, is_boosted):
    for race, rules, workspace in iterate_move_decisions(variant_name):
        pose = get_pose(race.rigs[race.player])
        evaluate_roll = partial(move_evaluation.evaluate_next_roll, race, rules, workspace, pose, is_boosted)
        exact_value = evaluate_roll(MIN_VALUE)
        assert evaluate_roll(exact_value - 1) == exact_value
        assert evaluate_roll(exact_value) <= exact_value


def test_stored_shot_values_equal_fresh_ones(variant_name):
    stored_count = 0
    for race, rules, workspace in iterate_move_decisions(variant_name):
        if is_ceasefire(race, rules):
            continue
        workspace.trial_state, workspace.rival_order = race, sort_rivals(race, rules, race.player)
        workspace.trial_state.phase, rig = Phase.ACT, workspace.trial_state.rigs[race.player]
        moves = trajectories.trace_all_manoeuvres(race, rules, *get_pose(rig), 6)
        for lane in range(0, trajectories.MANOEUVRE_COUNT, 2):
            rig.x, rig.y, rig.heading = trajectories.get_end_pose(moves, lane)
            fresh_workspace = type(workspace).from_buffer_copy(workspace)
            attack_evaluation.clear_shot_values(fresh_workspace.shot_cache)
            expected_value = attack_evaluation.evaluate_trial_attacks(rules, fresh_workspace)
            assert attack_evaluation.evaluate_trial_attacks(rules, workspace) == expected_value
        stored_count += np.count_nonzero(workspace.shot_cache.target_codes)
    assert stored_count > 10
